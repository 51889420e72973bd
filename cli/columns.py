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
    "score_means": ("repay|default|points|risk", "A probability, points (higher is better) or risk (lower is)."),
    "odds": ("POINTS:ODDS:DOUBLING", "A scorecard's scale, such as 600:30:20, which gives it probabilities."),
    "cutoff": ("X", "Decides by the score where no decision is recorded. X itself is approved."),
    "price": ("COL", "A number that is better for the applicant when lower: a rate or a fee."),
    "amount": ("COL", "A number that is better for the applicant when higher: a credit limit."),
    "groups": (
        "COL[:25,62]",
        "A protected attribute, as is or in bands; A+B crosses two. Repeatable.",
    ),
    "group_probabilities": (
        "NAME=COL,COL,...",
        "An estimated attribute (BISG): a column of probabilities for each group. Repeatable.",
    ),
    "unknown": (_SELECTION, "Values that mean not known, in any column that is read. Repeatable."),
    "confirm_value": (_SELECTION, "Values that are real, though they look like codes or slips. Repeatable."),
    "where": (_SELECTION, "Only these rows. Repeatable."),
    "by": ("COL[:A,B]", "Segments, such as products. Each rule is also judged in each."),
    "id": ("COL", "The applicant. One who has several rows counts once."),
    "date": ("COL", "The application's date, which gives the period that the evidence covers."),
    "booked": (_SELECTION, "The approved who took the loan. Only they can have an outcome."),
    "opened": ("COL", "The date on which the loan was opened."),
    "matures_after": ("MONTHS", "Outcomes of younger loans are not known yet, whatever the data says."),
    "as_of": ("DATE", "The day on which the outcomes were recorded. Default: today."),
    "date_order": ("dmy|mdy|ymd", "How to read 03/04/2026."),
    "count": ("COL", "How many applicants each row stands for."),
    "weight": ("COL", "A weight of a sample or for reject inference. It adds no support."),
    "weight_means": ("sample|outcomes", "Weights count in every figure, or not in approval rates."),
    "decimal_mark": ("point|comma", "Settles what 1,234 and 1.234 mean."),
    "column_names": ("A,B,...", "The names of all the columns, for a file that has no header."),
}
_REPEATABLE = ("groups", "group_probabilities", "unknown", "confirm_value", "where")
_FLAGS = {
    "outcomes_sampled": "The loans that have an outcome are a random sample.",
    "confirm_direction": "The score or decision truly runs against the outcome.",
}


def with_columns(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of COLUMNS, which it gets together as its parameter `columns`.

    Typer reads options from a signature, so the signature is what has to be extended.
    """
    signature = inspect.signature(command)
    options = {field: each for field, each in _OPTIONS.items() if field not in signature.parameters}
    added: dict[str, tuple[Any, Any]] = {
        field: (
            Annotated[list[str] | None, typer.Option(as_option(Setting(field)), metavar=placeholder, help=help)],
            None,
        )
        for field, (placeholder, help) in options.items()
    }
    added |= {
        field: (Annotated[bool, typer.Option(as_option(Setting(field)), help=help)], False)
        for field, help in _FLAGS.items()
    }

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {field: _once(field, arguments.pop(field)) for field in options}
        flags = {field: arguments.pop(field) or None for field in _FLAGS}
        command(columns=given | flags, **arguments)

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
