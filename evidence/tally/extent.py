"""The fingerprint of the scores, the period and the scores next to the cut-off, from the rows of the query's result."""

from datetime import date, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from fairpolicy.evidence.sources.fingerprint import fingerprint_of_scores
from fairpolicy.evidence.tally.model import Extent
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import TallyRow
from fairpolicy.evidence.tally.selection import NOT_SELECTED
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import AroundCutoff, Period


def extent_of(query: TallyQuery, columns: Columns, read: list[TallyRow], used: list[TallyRow]) -> Extent:
    """The fingerprint covers rows with no decision and repeats too: which those are depends on other settings."""
    selected = [row for row in read if row.state != NOT_SELECTED]
    return Extent(_fingerprint(query, selected), _period(query, used), _around_cutoff(query, columns, used))


def _fingerprint(query: TallyQuery, rows: list[TallyRow]) -> str | None:
    scored = [row for row in rows if row.fine_score is not None and row.applicants]
    if query.score_hashes is None or not scored:
        return None
    total = sum(int(row.sums[query.score_hashes]) for row in scored)
    return fingerprint_of_scores(sum(row.applicants for row in scored), total)


def _extremes(query: TallyQuery, alias: str, rows: list[TallyRow]) -> list[float]:
    return [float(end) for row in rows for end in query.extremes(alias, row) if end is not None]


def _period(query: TallyQuery, rows: list[TallyRow]) -> Period | None:
    if not query.clock or not (clocks := _extremes(query, query.clock, rows)):
        return None
    first, last = (date(1970, 1, 1) + timedelta(days=end(clocks) // 86_400) for end in (min, max))
    return Period(first=first, last=last)


def _around_cutoff(query: TallyQuery, columns: Columns, rows: list[TallyRow]) -> AroundCutoff | None:
    if not (alias := query.score):
        return None

    def nearest(*, within: bool) -> float | None:
        scores = _extremes(query, alias, [row for row in rows if row.within_cutoff is within])
        lies_above = within == columns.higher_score_is_better
        if not scores:
            return None
        return _rounded(min(scores) if lies_above else max(scores), columns, up=lies_above)

    return AroundCutoff(worst_within=nearest(within=True), best_beyond=nearest(within=False))


def _rounded(score: float, columns: Columns, *, up: bool) -> float:
    """Points to four significant digits. A probability to three, counted from 0 or 1, whichever is nearer."""
    exact = Decimal(repr(score))
    if not columns.score_is_points and score > 0.5:
        return float(1 - Context(3, ROUND_FLOOR if up else ROUND_CEILING).plus(1 - exact))
    return float(Context(4 if columns.score_is_points else 3, ROUND_CEILING if up else ROUND_FLOOR).plus(exact))
