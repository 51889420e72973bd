"""Figures, dates and names as every page writes them."""

from datetime import UTC, date, datetime

from fairpolicy.engine.messages.results import figure_text
from fairpolicy.evidence.metrics.registry import BIAS, FPR, RATES, TPR
from fairpolicy.reports.render.blocks import TableCell
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Figure

NO_FIGURE = "\N{EN DASH}"
OUTCOMES = {"pass": "Pass", "fail": "Fail", "inconclusive": "Inconclusive", "waived": "Waived", "reported": "Reported"}
TITLES = {
    "approval_rate": "Approval rate",
    TPR: "Good payers approved (TPR)",
    FPR: "Bad payers approved (FPR)",
    BIAS: "Observed minus predicted",
}
"""Of a column or a chart."""


def percent_tick(share: float) -> str:
    return f"{round(share * 100, 4):g}%"


def interval_text(interval: Interval, measure: str = "") -> str:
    return " to ".join(figure_text(measure, end) for end in interval)


def figure_cell(measure: str, figure: Figure | None) -> TableCell:
    if figure is None:
        return TableCell(NO_FIGURE)
    return TableCell(figure_text(measure, figure.value), interval_text(figure.interval, measure))


def change_text(measure: str, before: float, after: float) -> str:
    """Between the figures as they are printed, so that a reader's own sum agrees."""
    change = round(after, 3) - round(before, 3)
    if not change:
        return "no change"
    return f"{change * 100:+z.1f} points" if measure in RATES else f"{change:+z.3f}"


def day_text(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def moment_text(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"
