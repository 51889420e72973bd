"""What the tally's query gives back."""

from functools import lru_cache
from typing import Any, NamedTuple

from fairpolicy.core.messages import Message
from fairpolicy.evidence.tally.model import UNIT, Slot, Sums


class TallyRow(NamedTuple):
    """One row of the query's result. Decision and outcome are as the source writes them."""

    grouping_set: int | None
    """None for the model as a whole."""
    applicants: int
    decision: Any
    outcome: Any
    within_cutoff: bool | None
    score_bin: float | None
    state: int | None
    """Why the row does not simply count. See `selection`."""
    segment: Any
    fine_score: float | None
    fault: int | None
    """The index of the first check that failed."""
    keys: tuple[Any, ...]
    labels: tuple[Any, ...]
    """The parts of each attribute in turn."""
    sums: tuple[Any, ...]
    """Those that scores, weights, group probabilities and a fingerprint need."""


class Check(NamedTuple):
    """A kind of value that makes the data unusable."""

    column: str
    value: str
    condition: str
    cause: str | Message
    wants_whole_number: bool = False


class SumPlaces(NamedTuple):
    """Which of a row's sums are those of all its applicants, or of one estimated group. None where none is needed."""

    rows: int | None = None
    weight: int | None = None
    squared_weight: int | None = None
    whole_squared_weight: int | None = None
    """A square can be too large to count in UNITs, so its whole part is added up apart."""
    score_sum: int | None = None
    squared_score_sum: int | None = None

    def sums(self, row: TallyRow, slot: Slot) -> Sums:
        if self.rows is None and self.weight is None:
            # The usual case, which a year of days goes through some 300,000 times.
            if slot.bin is None or self.score_sum is None or self.squared_score_sum is None:
                return _plain_sums(row.applicants)
            rows = row.applicants * UNIT
            return Sums(rows, rows, rows, int(row.sums[self.score_sum]), int(row.sums[self.squared_score_sum]))
        if slot.bin is None:
            return Sums(*self.sizes(row))
        return Sums(*self.sizes(row), _at(row, self.score_sum), _at(row, self.squared_score_sum))

    def sizes(self, row: TallyRow) -> tuple[int, int, int]:
        """The rows, their weight and its square."""
        rows = _at(row, self.rows, row.applicants * UNIT)
        squared = _at(row, self.squared_weight, rows) + _at(row, self.whole_squared_weight) * UNIT
        return rows, _at(row, self.weight, rows), squared


@lru_cache(maxsize=4096)
def _plain_sums(applicants: int) -> Sums:
    """Hours have few different counts, so they share these."""
    return Sums(*[applicants * UNIT] * 3)


def _at(row: TallyRow, place: int | None, otherwise: int = 0) -> int:
    return otherwise if place is None else int(row.sums[place] or 0)
