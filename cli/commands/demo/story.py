"""Runs the demo's commands for real, in a folder with a ledger, keys and a calendar of its own."""

import io
import os
import shlex
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path

import typer

from fairpolicy.cli.terminal import WIDTH, paragraph, show
from fairpolicy.core.errors import InputError, WriteError
from fairpolicy.core.time import parse_span
from fairpolicy.demo_data import Portfolio, Scorer
from fairpolicy.project.base import USUAL_CLOCK

MODEL = "card-scorer"


class Story:
    def __init__(self) -> None:
        self.now = datetime(2026, 7, 1, 9, tzinfo=UTC)
        self.training: Portfolio = {}
        self.held_out: Portfolio = {}
        self.scorers: dict[str, Scorer] = {}
        self.cutoffs: dict[str, float] = {}
        """These two are by version."""
        self._who = ""

    @classmethod
    @contextmanager
    def in_folder(cls, folder: Path) -> Iterator["Story"]:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WriteError(f"cannot be made: {error.strerror}", folder) from error
        if any(folder.iterdir()):
            raise WriteError("is not empty. Name a new folder for the demo", folder)
        before, story = os.environ.copy(), cls()
        with chdir(folder):
            os.environ.pop("FAIRPOLICY_LEDGER", None)
            os.environ |= {"FAIRPOLICY_KEY": str(Path("demo.key").resolve()), "FAIRPOLICY_ACTOR": "Credit Modelling"}
            usual = USUAL_CLOCK.set(lambda: story.now)
            try:
                yield story
            finally:
                USUAL_CLOCK.reset(usual)
                os.environ.clear()
                os.environ.update(before)

    def on(self, when: str) -> None:
        """Moves the story's clock."""
        self.now = parse_span(when)[0]

    def act_as(self, role: str) -> None:
        """With that role's own key."""
        os.environ["FAIRPOLICY_PERSON_KEY"], self._who = f"keys/{role}.pem", role

    def chapter(self, title: str, text: str) -> None:
        show(["", typer.style(f"== {title} ".ljust(WIDTH, "="), bold=True), *paragraph(text)])

    def say(self, text: str) -> None:
        show(["", *paragraph(text)])

    def run(self, command: str, *, expect: int = 0, quiet: bool = False) -> str:
        """Shows a command and, unless quiet, what it prints. Returns its standard output."""
        from fairpolicy.cli.app import app

        typed = " \\\n".join(paragraph(f"fairpolicy {command}", lead=f"{self._who}$ ", width=WIDTH - 2))
        show(["", typer.style(typed, fg="cyan")])
        printed, messages = io.StringIO(), io.StringIO()
        with redirect_stdout(printed), redirect_stderr(messages):
            code = app(shlex.split(command), prog_name="fairpolicy", standalone_mode=False) or 0
        self.now += timedelta(seconds=1)
        if code != expect:
            raise InputError(f"the demo's command exited with {code}, not {expect}: {messages.getvalue()}")
        if not quiet:
            typer.echo(printed.getvalue() or messages.getvalue(), nl=False)
        return printed.getvalue()
