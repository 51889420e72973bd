"""COLUMNS: the options that say what the data's columns mean, the same for every command."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from fairpolicy.cli.options import ConfigOption
from fairpolicy.schemas.configuration import load_configuration
from fairpolicy.schemas.errors import InputError

_SELECTION = "COL=V[,V]"
# By field of Columns: the option, its placeholder, and its help.
_OPTIONS = {
    "preset": ("--preset", "hmda", "The settings of a standard format: the public HMDA register."),
    "approved": ("--approved", _SELECTION, "The values that mean approved."),
    "declined": (
        "--declined",
        _SELECTION,
        "The values that mean declined. With both, the rest are left out.",
    ),
    "good_payer": ("--good-payer", _SELECTION, "The values that mean repaid. Blank means not known."),
    "bad_payer": ("--bad-payer", _SELECTION, "The values that mean not repaid."),
    "score": ("--score", "COL", "The model's score."),
    "score_means": ("--score-means", "repay|default|points", "A probability, or points (higher is better)."),
    "cutoff": ("--cutoff", "X", "Decides by the score where no decision is recorded. X itself is approved."),
    "groups": (
        "--group",
        "COL[:25,62]",
        "A protected attribute, as is or in bands; A+B crosses two. Repeatable.",
    ),
    "group_probabilities": (
        "--group-probabilities",
        "NAME=COL,COL,...",
        "An estimated attribute (BISG): a column of probabilities for each group. Repeatable.",
    ),
    "unknown": ("--unknown", _SELECTION, "Values that mean the group is not known. Repeatable."),
    "count": ("--count", "COL", "How many applicants each row stands for."),
    "weight": ("--weight", "COL", "A weight of a sample or for reject inference. It adds no support."),
    "weight_means": ("--weight-means", "sample|outcomes", "Weights count in every figure, or not in approval rates."),
    "decimal_mark": ("--decimal-mark", "point|comma", "Settles what 1,234 and 1.234 mean."),
}
_REPEATABLE = ("groups", "group_probabilities", "unknown")
_CONFIRM = typer.Option("--confirm-direction", help="The score or decision truly runs against the outcome.")


def with_columns(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command COLUMNS and --config, in place of its parameter `configuration`."""
    signature = inspect.signature(command)
    added: dict[str, tuple[Any, Any]] = {
        field: (Annotated[list[str] | None, typer.Option(option, metavar=placeholder, help=help)], None)
        for field, (option, placeholder, help) in _OPTIONS.items()
    }
    added |= {"confirm_direction": (Annotated[bool, _CONFIRM], False), "config": (ConfigOption, None)}

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {field: _once(field, arguments.pop(field)) for field in _OPTIONS}
        given["confirm_direction"] = arguments.pop("confirm_direction") or None
        configuration = load_configuration(arguments.pop("config"))
        columns = configuration.columns.overridden_by(given)
        command(configuration=configuration.but(columns=columns), **arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [each.replace(kind=keyword) for name, each in signature.parameters.items() if name != "configuration"]
    new = [
        inspect.Parameter(name, keyword, default=default, annotation=kind) for name, (kind, default) in added.items()
    ]
    run.__signature__ = signature.replace(parameters=own + new)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + new}
    return run


def _once(field: str, values: list[str] | None) -> list[str] | str | None:
    """A second --approved would otherwise replace the first in silence."""
    if not values or field in _REPEATABLE:
        return values or None
    if len(values) > 1:
        option, placeholder, _ = _OPTIONS[field]
        raise InputError(f"{option} is given {len(values)} times. Give it once: {option} {placeholder}")
    return values[0]
