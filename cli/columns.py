"""COLUMNS: the options that say what the data's columns mean, the same for every command."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from fairpolicy.core.errors import SettingError
from fairpolicy.core.messages import Setting, as_option

_SELECTION = "COL=V[,V]"
# By field of Columns: the option's placeholder, and its help.
_OPTIONS = {
    "preset": ("hmda", "The settings of a standard format: the public HMDA register."),
    "approved": (_SELECTION, "The values that mean approved."),
    "declined": (
        _SELECTION,
        "The values that mean declined. With both, the rest are left out.",
    ),
    "good_payer": (_SELECTION, "The values that mean repaid. Blank means not known."),
    "bad_payer": (_SELECTION, "The values that mean not repaid."),
    "score": ("COL", "The model's score."),
    "score_means": ("repay|default|points", "A probability, or points (higher is better)."),
    "cutoff": ("X", "Decides by the score where no decision is recorded. X itself is approved."),
    "groups": (
        "COL[:25,62]",
        "A protected attribute, as is or in bands; A+B crosses two. Repeatable.",
    ),
    "group_probabilities": (
        "NAME=COL,COL,...",
        "An estimated attribute (BISG): a column of probabilities for each group. Repeatable.",
    ),
    "unknown": (_SELECTION, "Values that mean the group is not known. Repeatable."),
    "count": ("COL", "How many applicants each row stands for."),
    "weight": ("COL", "A weight of a sample or for reject inference. It adds no support."),
    "weight_means": ("sample|outcomes", "Weights count in every figure, or not in approval rates."),
    "decimal_mark": ("point|comma", "Settles what 1,234 and 1.234 mean."),
}
_REPEATABLE = ("groups", "group_probabilities", "unknown")
_CONFIRM = typer.Option("--confirm-direction", help="The score or decision truly runs against the outcome.")


def with_columns(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of COLUMNS, which it gets together as its parameter `columns`.

    Typer reads options from a signature, so the signature is what has to be extended.
    """
    signature = inspect.signature(command)
    added: dict[str, tuple[Any, Any]] = {
        field: (
            Annotated[list[str] | None, typer.Option(as_option(Setting(field)), metavar=placeholder, help=help)],
            None,
        )
        for field, (placeholder, help) in _OPTIONS.items()
    }
    added["confirm_direction"] = (Annotated[bool, _CONFIRM], False)

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {field: _once(field, arguments.pop(field)) for field in _OPTIONS}
        command(columns=given | {"confirm_direction": arguments.pop("confirm_direction") or None}, **arguments)

    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [each.replace(kind=keyword) for name, each in signature.parameters.items() if name != "columns"]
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
        cause = "{option} is given {times} times. Give it once: {option:{placeholder}}"
        raise SettingError(cause, option=Setting(field), times=len(values), placeholder=_OPTIONS[field][0])
    return values[0]
