"""The figures that a page can show of some people: whom each rests on, and its equation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairpolicy.evidence.metrics.formulas import Calibration
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import BIAS, ECE, MEASURES, OVERRIDES, RATES
from fairpolicy.evidence.metrics.sums import (
    APPROVED,
    APPROVED_UNKNOWN,
    APPROVED_WITH_OUTCOME,
    BAD,
    DECLINED,
    DECLINED_BAD,
    DECLINED_GOOD,
    DECLINED_UNKNOWN,
    EVERYONE,
    GOOD,
    KINDS,
    SCORE,
    WITH_OUTCOME,
    WITHOUT_OUTCOME,
    Kinds,
)
from fairpolicy.evidence.metrics.sums import FEWEST_PEOPLE as FEWEST_PEOPLE
from fairpolicy.reports.suppression.equations import Equation, combined

TOO_FEW = f"fewer than {FEWEST_PEOPLE}"
NOT_KNOWN = ""
"""Stands for the applicants whose group is not known. No group has this name."""

COUNTS = {"rows": EVERYONE, "approved": APPROVED, "declined": DECLINED, "good": GOOD, "bad": BAD}
FIGURES = (*COUNTS, *MEASURES)

Span = tuple[int, int]
"""The first day, and the first that is left out, counted from the quarter's start."""
Part = str | Span | None
"""A segment, some days, or all of the data."""

# Where a score errs the same way in every bin, the ECE is the size of the bias. So the two share an unknown.
_MEANS = [name for name in MEASURES if name not in RATES and name != ECE]
_MEAN_SCORE = f"mean_{SCORE}"
_UP, _DOWN = OVERRIDES
OF_KNOWN_BASE = tuple(name for name in _MEANS if not isinstance(MEASURES[name].formula, Calibration))
"""A reader is taken to know how many a mean or a rate of overrides rests on: among a few, she could try each number."""
UNKNOWNS_EACH = len(KINDS) + len(_MEANS)
_SEEN_IF_EMPTY = (GOOD, BAD, APPROVED, DECLINED, APPROVED_WITH_OUTCOME, (DECLINED_GOOD, DECLINED_BAD))


class People(NamedTuple):
    """One group of an attribute or, with no attribute, all applicants."""

    attribute: str | None = None
    group: str = NOT_KNOWN
    part: Part = None

    @property
    def is_period(self) -> bool:
        return isinstance(self.part, tuple)


def too_few(*counts: float) -> bool:
    """Whether any of them is some people, but not enough."""
    return any(0 < count < FEWEST_PEOPLE for count in counts)


def people_behind(counts: GroupCounts, figure: str) -> float:
    """How many a figure rests on. That nobody is a bad payer is a fact about all who have an outcome."""
    if figure in ("good", "bad"):
        return float(counts.rows_of(COUNTS[figure]) or counts.rows_of(WITH_OUTCOME))
    return float(counts.rows_of() if figure in COUNTS else MEASURES[figure].formula.base(counts).rows)


def rests_on_few(counts: GroupCounts, figure: str) -> bool:
    return too_few(counts.rows_of(), people_behind(counts, figure))


def rest_on_few(together: Sequence[GroupCounts], figure: str) -> bool:
    """For the figure of several groups as one."""
    return too_few(sum(each.rows_of() for each in together), sum(people_behind(each, figure) for each in together))


def exact(amount: float) -> int:
    """In millionths, since estimated groups divide applicants."""
    return round(amount * 1_000_000)


class Unknowns:
    """The numbers of applicants of each kind among some people, and their sums of each error of the score."""

    def __init__(self, first: int, counts: GroupCounts, everybody: GroupCounts) -> None:
        self.counts, self._first = counts, first
        # A page shows that a sum is 0, and then each of its terms is 0 too.
        self._empty = _empty_kinds(everybody) | _empty_kinds(counts)
        self._empty |= {_unknown_of(name) for name in _MEANS if not MEASURES[name].formula.base(everybody).rows}
        self.has_overrides = any(everybody.value(each) for each in OVERRIDES)
        if not self.has_overrides:
            self._empty |= set(map(_unknown_of, OVERRIDES))
        self._is_calibrated = bool(everybody.bins)
        if everybody.bins and self._empty >= set(WITHOUT_OUTCOME):
            self._empty.add(_unknown_of(_MEAN_SCORE))

    def sum_of(self, kinds: Kinds) -> Equation:
        return {self._first + kind: 1 for kind in kinds if kind not in self._empty}

    def numerator(self, figure: str) -> Equation:
        own = self.sum_of(_fraction(figure)[0])
        if figure == _UP and own:
            # The approved are those within the cut-off, less the overrides down, plus the overrides up.
            return self.sum_of((*APPROVED, _unknown_of(_DOWN)))
        if figure != _MEAN_SCORE or not self._is_calibrated:
            return own
        # The scores of those with an outcome add up to the good payers less the bias. Only the rest are unknown.
        return combined([(1, own), (1, self.sum_of(GOOD)), (-1, self.sum_of((_unknown_of(BIAS),)))])


def _unknown_of(measure: str) -> int:
    return len(KINDS) + _MEANS.index(BIAS if measure == ECE else measure)


def _empty_kinds(counts: GroupCounts) -> set[int]:
    if too_few(counts.rows_of()):
        return set()
    seen = [(APPROVED_UNKNOWN,), (DECLINED_UNKNOWN,)]
    kinds = [*seen, *((APPROVED, DECLINED) if too_few(counts.rows_of(WITH_OUTCOME)) else _SEEN_IF_EMPTY)]
    return {kind for each in kinds if not counts.rows_of(each) for kind in each}


def sum_over(people: Sequence[Unknowns], kinds: Kinds) -> Equation:
    return {unknown: 1 for each in people for unknown in each.sum_of(kinds)}


def _fraction(figure: str) -> tuple[Kinds, Kinds]:
    """The unknowns of a measure's numerator, and those of its denominator."""
    if figure in RATES:
        return RATES[figure].counted, RATES[figure].among
    return (_unknown_of(figure),), WITH_OUTCOME


def equation_of(people: Sequence[Unknowns], figure: str) -> Equation:
    """Weights are taken to be equal, which is when a rate gives away the most."""
    if figure in COUNTS:
        return sum_over(people, COUNTS[figure])
    if figure in OF_KNOWN_BASE:
        return combined((1, each.numerator(figure)) for each in people)
    counted, among = _fraction(figure)
    if figure in RATES:
        above = sum(exact(each.counts.rows_of(counted)) for each in people)
    else:
        formula = MEASURES[BIAS if figure == ECE else figure].formula
        above = sum(exact(sum(formula.terms(each.counts))) for each in people)
    below = sum(exact(each.counts.rows_of(among)) for each in people)
    return combined([*((below, each.numerator(figure)) for each in people), (-above, sum_over(people, among))])


def numerators(figure: str) -> Iterator[Kinds]:
    """The sums that tell as much as the figure does: how many were approved, say, and how many were not."""
    if figure in COUNTS:
        yield COUNTS[figure]
        return
    counted, among = _fraction(figure)
    yield (*APPROVED, _unknown_of(_DOWN)) if figure == _UP else counted
    if figure in RATES:
        yield tuple(kind for kind in among if kind not in counted)
