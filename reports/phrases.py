"""Figures, dates and names as every page writes them."""

import re
from datetime import UTC, date, datetime

from fairpolicy.engine.wording import figure_text, limit_text
from fairpolicy.evidence.totals import RATES
from fairpolicy.reports.blocks import Cell
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Figure

NO_FIGURE = "\N{EN DASH}"
OUTCOMES = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", "waived": "Waived"}
_COMMAND = re.compile(r"`fairpolicy |\s--[a-z]")


def count(amount: float) -> str:
    return f"{amount:,.0f}"


def counted(amount: float, noun: str, plural: str = "") -> str:
    return f"{count(amount)} {noun if amount == 1 else plural or noun + 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def has_command(text: str) -> bool:
    return bool(_COMMAND.search(text))


def without_commands(message: str) -> str:
    """A committee needs the finding, not what to type next."""
    first, *others = re.split(r"(?<=\.) (?=[A-Z])", message)
    return " ".join([first, *(each for each in others if not has_command(each))])


def percent_tick(share: float) -> str:
    return f"{round(share * 100, 4):g}%"


def interval_text(interval: Interval, measure: str = "") -> str:
    return " to ".join(figure_text(measure, end) for end in interval)


def figure_cell(measure: str, figure: Figure | None) -> Cell:
    if figure is None:
        return Cell(NO_FIGURE)
    return Cell(figure_text(measure, figure.value), interval_text(figure.interval, measure))


def change_text(measure: str, before: float, after: float) -> str:
    """Between the figures as they are printed, so that a reader's own sum agrees."""
    change = round(after, 3) - round(before, 3)
    if not change:
        return "no change"
    return f"{change * 100:+.1f} points" if measure in RATES else f"{change:+.3f}"


def bound_text(bound: str | None, limit: float | None) -> str:
    return f"{bound.replace('_', ' ')} {limit_text(limit)}" if bound and limit is not None else "no limit"


def day_text(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def moment_text(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"
