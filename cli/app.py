"""The commands of `fairpolicy`, and their exit codes. Only the one that is run is imported."""

import atexit
import os
import sys
from functools import cache
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fairpolicy.cli.signals import code_of_stop, stopping_at_signal
from fairpolicy.cli.streams import prepare_streams
from fairpolicy.cli.terminal import UNUSABLE, say_problems
from fairpolicy.core import VERSION
from fairpolicy.core.errors import InputError, NotFoundError
from fairpolicy.core.formatting import suggestion

# Each is a module of `commands` that has a Typer `app`.
COMMANDS = (
    "demo",
    "init",
    "status",
    "serve",
    "split",
    "evidence",
    "check",
    "investigate",
    "reproduce",
    "remediate",
    "alternatives",
    "compare",
    "policy",
    "waiver",
    "model",
    "monitor",
    "review",
    "people",
    "approval",
    "ledger",
    "report",
)


@cache
def _command(name: str) -> Any:
    command = typer.main.get_command(import_module(f"fairpolicy.cli.commands.{name}").app)
    command.name = name
    return command


class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            raise NotFoundError(f'there is no command "{cmd_name}". {suggestion(cmd_name, COMMANDS)}')
        return _command(cmd_name)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            if not code_of_stop():
                say_problems(error.problems)
            raise typer.Exit(UNUSABLE) from error


app = typer.Typer(
    cls=_LazyCommands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fairpolicy {VERSION}")
        raise typer.Exit


@app.callback()
def fairpolicy(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Show that a credit model treats protected groups alike.

    Exit codes: 0 pass or done, 1 fail, 2 unusable input, 3 inconclusive.
    """


def _run() -> int:
    try:
        with stopping_at_signal():
            app(prog_name="fairpolicy")
    except SystemExit as ending:
        # A server takes a signal as its cue to finish, and ends with 0.
        return (code_of_stop() or int(ending.code)) if ending.code else 0
    except InputError as error:  # the help or the version could not be written
        say_problems(error.problems)
    except Exception:
        if not code_of_stop():
            sys.excepthook(*sys.exc_info())
    # Python's own exit code for a crash is 1, which scripts would read as a verdict.
    return code_of_stop() or UNUSABLE


def run_and_exit() -> None:
    code = UNUSABLE

    def leave() -> None:
        """Spares the interpreter's teardown, which takes time, and aborts if a thread is still inside a library."""
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(code)

    atexit.register(leave)  # so it runs after all that the command registers
    prepare_streams()
    code = _run()
    sys.exit(code)
