"""Figures, dates and names as every page writes them."""

from datetime import UTC, date, datetime

from fairpolicy.engine.wording import figure_text, limit_text
from fairpolicy.evidence.totals import RATES
from fairpolicy.reports.blocks import Cell
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Figure

NO_FIGURE = "\N{EN DASH}"
OUTCOMES = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", "waived": "Waived"}


def count(amount: float) -> str:
    return f"{amount:,.0f}"


def counted(amount: float, noun: str, plural: str = "") -> str:
    return f"{count(amount)} {noun if amount == 1 else plural or noun + 's'}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def percent_tick(share: float) -> str:
    return f"{round(share * 100, 4):g}%"


def interval_text(interval: Interval, measure: str = "") -> str:
    return " to ".join(figure_text(measure, end) for end in interval)


def figure_cell(measure: str, figure: Figure | None) -> Cell:
    if figure is None:
        return Cell(NO_FIGURE)
    return Cell(figure_text(measure, figure.value), interval_text(figure.interval, measure))


def change_text(measure: str, change: float) -> str:
    return f"{round(change * 100, 1) + 0:+.1f} points" if measure in RATES else f"{round(change, 3) + 0:+.3f}"


def bound_text(bound: str | None, limit: float | None) -> str:
    return f"{bound.replace('_', ' ')} {limit_text(limit)}" if bound and limit is not None else "no limit"


def day_text(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def moment_text(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"
