"""The rows that an analysis must hold in memory: just those that the tally counts, as arrays. None is ever stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpolicy.core.errors import SettingError
from fairpolicy.core.normalise import column_key, name_key
from fairpolicy.evidence.tally.settings import require_complete
from fairpolicy.schemas.columns import Columns, GroupColumn, Selection

Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Codes = NDArray[np.signedinteger[Any]]

GOOD, BAD, NOT_KNOWN = 1, 0, -1
"""The outcomes."""
MOST_FEATURES = 500
_AT_ONCE = 500_000


class Categories(NamedTuple):
    codes: Codes
    """For each row, a place in `names`, or -1 where the value is not known."""
    names: list[str]

    def holds(self, name: str) -> Flags:
        found: Flags = self.codes == (self.names.index(name) if name in self.names else -2)
        return found


Feature = Floats | Categories
"""Numbers have NaN where the value is not known."""


@dataclass(frozen=True)
class Rows:
    """Each array has an entry for each row that has a decision. What the columns do not name is None."""

    approved: Flags
    """The recorded decision or else that of the cut-off. All true where the columns name neither."""
    outcome: Codes
    score: Floats | None
    """As it is written, whichever way it runs."""
    price: Floats | None
    amount: Floats | None
    count: Floats | None
    """The applicants that each row stands for."""
    weight: Floats | None
    weighs_outcomes_only: bool
    """The weights are for reject inference: they count only in figures that need an outcome."""
    groups: dict[str, Categories]
    """By attribute, with the names that the tally gives."""
    probabilities: dict[str, dict[str, Floats]]
    """By estimated attribute and group. They add up to 1, or to 0 where they are not known."""
    segment: Categories | None
    features: dict[str, Feature]
    """By the name that was asked for."""
    share: float = 1
    """Each row's chance of being among these. Below 1, they are a sample."""

    def __len__(self) -> int:
        return len(self.approved)


def require_settings(columns: Columns, features: Iterable[GroupColumn], *, decisions: bool = True) -> None:
    """As `require_complete`, where `unknown` may also name a feature."""
    names = {name_key(each.column) for each in features}
    others = [each for each in columns.unknown if name_key(Selection.parse(each).column) not in names]
    require_complete(columns.but(unknown=others), decisions=decisions)


def totals_by_code(codes: Codes, size: int, *factors: NDArray[Any] | None) -> Floats:
    """For each code from -1, the sum over its rows of the product of the factors. It works in parts, to save memory."""
    totals = np.zeros(size + 1)
    for start in range(0, len(codes), _AT_ONCE):
        rows, product = slice(start, start + _AT_ONCE), None
        for factor in (each for each in factors if each is not None):
            product = factor[rows] if product is None else product * factor[rows]
        totals += np.bincount(codes[rows].astype(np.intp) + 1, product, size + 1)
    return totals


def feature_columns(texts: str | Iterable[str] | None) -> list[GroupColumn]:
    """From COL, COL:BANDS or COL,COL,... as users give them. A column that is named twice alike counts once."""
    parts: dict[str, GroupColumn] = {}
    for text in [texts] if isinstance(texts, str) else texts or ():
        try:
            part = GroupColumn.parse(text)
        except ValueError as error:
            raise SettingError("{cause}", cause=str(error)) from None
        several = [part] if part.edges else map(GroupColumn, filter(None, Selection.parse(f"_={text}").values))
        for each in several:
            if parts.setdefault(column_key(each.column), each).edges != each.edges:
                cause = "the column {name!q} is named twice, in different ways. Give it once, with bands or without"
                raise SettingError(cause, name=each.column)
    return list(parts.values())
