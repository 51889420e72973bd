"""The sums behind a mean score, price or amount, and the applicants on each side of the cut-off."""

from typing import NamedTuple

from fairpolicy.evidence.metrics.sums import SIDES_OF_CUTOFF
from fairpolicy.evidence.tally.model import UNIT, GroupTally, Sums
from fairpolicy.evidence.tally.result_rows import SumPlaces, TallyRow

BLOCK = 2**20
"""A term can be too large to count in UNITs, so its whole blocks of this size are added up apart."""
MOST_TERM = 9e24
_UNWEIGHTED = "unweighted:"


class QuantityPlaces(NamedTuple):
    """Which of a row's sums are those of one quantity. Its totals stand in place of the score's."""

    places: SumPlaces
    total_blocks: int | None = None
    squared_blocks: int | None = None

    @property
    def all_places(self) -> tuple[int | None, ...]:
        return *self.places, self.total_blocks, self.squared_blocks

    def sums(self, row: TallyRow) -> Sums | None:
        """None where none of the row's applicants has a value."""
        total, squared = (row.sums[place] for place in self.places[-2:] if place is not None)
        if total is None:
            return None
        total, squared = int(total), int(squared)
        if self.total_blocks is not None and self.squared_blocks is not None:
            total += int(row.sums[self.total_blocks]) * BLOCK * UNIT
            squared += int(row.sums[self.squared_blocks]) * BLOCK * UNIT
        return Sums(*self.places.sizes(row), total, squared)


def unweighted(name: str) -> str:
    """The name of a quantity's twin, which is kept until it is known what the weights mean."""
    return _UNWEIGHTED + name


def settle_quantities(group: GroupTally, *, weighted: bool) -> None:
    """These quantities need no outcome, so weights for reject inference do not count in them."""
    for name in list(group.quantities):
        if name.startswith(_UNWEIGHTED):
            twin = group.quantities.pop(name)
            if not weighted:
                group.quantities[name.removeprefix(_UNWEIGHTED)] = twin
        elif name in SIDES_OF_CUTOFF.values() and not weighted:
            side = group.quantities[name]
            side.update({slot: Sums(sums.rows, sums.rows, sums.rows) for slot, sums in side.items()})
