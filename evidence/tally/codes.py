"""Codes among real numbers, such as 9999 for no score, 8888 for no age and -9 for no record at a bureau."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import TallyRow
from fairpolicy.schemas.columns import Columns

_MANY = 5
"""The applicants who must share a value. Fewer are outliers, and change no figure."""
_MOST_CODES = 6


class Bucket(NamedTuple):
    """Some neighbouring values of a column."""

    lowest: float
    highest: float
    applicants: int


def may_hold_codes(lowest: float, highest: float, edges: Sequence[float]) -> bool:
    """Whether a banded column reaches so far beyond its bands that a closer look is worth a query."""
    return edges[0] <= 0 or lowest < edges[0] / 10 or highest > 2 * edges[-1]


def find_codes(buckets: Iterable[Bucket], *, is_score: bool) -> list[Bucket]:
    """The values at either end that many share, and that lie far from the rest. A cap has values right up to it."""
    rising = sorted(buckets)
    high = _codes_at_the_end(rising, is_score)
    rest = [each for each in rising if not high or each < min(high)]
    return sorted(high + _codes_at_the_end(rest[::-1], is_score))


def _codes_at_the_end(ordered: list[Bucket], is_score: bool) -> list[Bucket]:
    # Several codes may lie together, or beyond a slip of the pen, so the longest run counts.
    for length in range(min(_MOST_CODES, len(ordered) - 1), 0, -1):
        rest, shared = ordered[:-length], [each for each in ordered[-length:] if each.applicants >= _MANY]
        codes = [it for it in shared if it.lowest == it.highest and (is_score or not _is_round(it.lowest))]
        if codes and codes[0] == shared[0] and _stands_apart(codes[0].lowest, rest):
            return codes
    return []


def _stands_apart(value: float, rest: list[Bucket]) -> bool:
    low, high = min(each.lowest for each in rest), max(each.highest for each in rest)
    if value != int(value):
        return False
    gap, spread, is_varied = max(value - high, low - value), high - low, len(rest) >= 10
    if value < 0 <= low:
        # A scale that runs through 0, such as -2, -1, 0, 1, has no hole there.
        return gap > 2 and (is_varied or gap > spread)
    step = max((abs(one.lowest - other.lowest) for one, other in pairwise(rest[-5:])), default=0)
    if 0 <= value < min(10, low / 10):
        return is_varied and gap > max(spread / 5, 5 * step)
    if re.fullmatch(r"-?(\d)\1\1+\d?|-?99\d", f"{value:.0f}") and abs(value) > max(-low, high):
        return gap > max(spread / 5, 5 * step)
    return (is_varied or 96 <= value <= 99) and gap > 2 * max(spread, abs(high), abs(low)) and gap > 20 * step


def _is_round(value: float) -> bool:
    """Such as a loan of 50,000, which many ask for. Nobody asks for a score."""
    digits = f"{value:.0f}"
    return value > 0 and digits.endswith("0") and len(digits.rstrip("0")) <= 3


def refuse_codes(source: Source, query: TallyQuery, columns: Columns, rows: list[TallyRow]) -> None:
    banded = (*(part for each in columns.groupings for part in each.parts), columns.segment_column)
    edges = {part.column: part.edges for part in banded if part and part.edges}
    doubtful = {}
    for column, alias in query.numbers.items():
        extremes = ((*query.extremes(alias, row), row) for row in rows)
        found = [
            (low, high, row.applicants, row.fine_score)
            for low, high, row in extremes
            if low is not None and high is not None
        ]
        if column == columns.score:
            # The tally has the score in narrow ranges already.
            ranges = defaultdict(list)
            for low, high, applicants, fine in found:
                ranges[fine].append((low, high, applicants))
            buckets = [
                Bucket(min(lows), max(highs), sum(counts))
                for lows, highs, counts in (zip(*it, strict=True) for it in ranges.values())
            ]
            _refuse(buckets, column, columns, source)
        elif found and may_hold_codes(min(it[0] for it in found), max(it[1] for it in found), edges[column]):
            doubtful[column] = alias
    for column, histogram in query.histograms(doubtful).items():
        buckets = [Bucket(low, high, int(applicants or 0)) for low, high, applicants in histogram]
        if all(each.lowest > 2 * edges[column][-1] for each in buckets):
            # In a column of ranges, codes may be the only numbers. The bands show where the rest lie.
            buckets.append(Bucket(edges[column][0], edges[column][-1], 0))
        _refuse(buckets, column, columns, source)


def refuse_codes_in_terms(
    source: Source, query: TallyQuery, columns: Columns, is_approved: Callable[[Any, bool | None], bool | None]
) -> None:
    """In a price or an amount. The declined may have any, such as 0, since theirs is not used."""
    for column, histogram in query.histograms(query.terms, by_decision=True).items():
        applicants: Counter[tuple[float, float]] = Counter()
        for low, high, count, decision, within in histogram:
            if count and is_approved(decision, within):
                applicants[low, high] += int(count)
        _refuse([Bucket(*ends, count) for ends, count in applicants.items()], column, columns, source)


def _refuse(buckets: list[Bucket], column: str, columns: Columns, source: Source) -> None:
    confirmed = columns.confirmed_values(column)
    if codes := [
        each for each in find_codes(buckets, is_score=column == columns.score) if f"{each.lowest:.15g}" not in confirmed
    ]:
        cause = (
            "{applicants:#applicant has|applicants have} {values!j}, far from all other values, so it looks like"
            " a code. If it"
            " means not known, give {@unknown:{named}}. If it is real, give {@confirm_value:{named}}"
        )
        values = [f"{each.lowest:.15g}" for each in codes]
        fields = {
            "applicants": sum(it.applicants for it in codes),
            "values": values,
            "named": f"{column}={','.join(values)}",
        }
        raise DataError(Message(cause, **fields), source.name, f"column {quoted(column)}")
