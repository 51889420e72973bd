"""Whether a bundle's cut-off is one that could have given its counts."""

from collections.abc import Iterator

from fairpolicy.core.formatting import as_typed, counted
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import ROUNDING, SIDES_OF_CUTOFF
from fairpolicy.schemas.columns import Columns, Odds
from fairpolicy.schemas.evidence import Cell, Evidence

_SLACK = 1e-6
_NEAR_AN_EDGE = 1e-9


def against_cutoff(evidence: Evidence) -> Iterator[str]:
    """What contradicts it."""
    columns = evidence.settings.columns
    yield from _of_nearest_scores(evidence, columns)
    if columns.cutoff is not None and columns.has_probabilities:
        yield from _of_bins(evidence, columns, columns.cutoff)
    yield from _of_overrides(evidence)


def _of_overrides(evidence: Evidence) -> Iterator[str]:
    sides = GroupCounts.of(evidence.overall.cells).quantities
    if sides.keys().isdisjoint(SIDES_OF_CUTOFF.values()):
        return
    overridden = (SIDES_OF_CUTOFF["approved", False], SIDES_OF_CUTOFF["declined", True])
    found, stated = sum(sides[name].rows for name in overridden if name in sides), evidence.rows.against_cutoff
    if not evidence.settings.columns.can_show_overrides:
        yield "recorded decisions were set against a cut-off, and the settings name no such thing"
    elif abs(found - stated) > _SLACK:
        yield f"by the cells, {_differ(found)} from what it gives, and the bundle counts {stated:,.0f}"


def _of_nearest_scores(evidence: Evidence, columns: Columns) -> Iterator[str]:
    around, cutoff = evidence.around_cutoff, columns.cutoff
    if around is None:
        # Whatever takes a fingerprint of the scores also notes those next to its cut-off.
        if cutoff is not None and evidence.data.scores_sha256:
            yield f"the decisions were not measured at a cut-off of {as_typed(cutoff)}"
        return
    if cutoff is None:
        yield "the decisions were measured at a cut-off, and none is named"
        return
    sign = 1 if columns.higher_score_is_better else -1
    if around.worst_within is not None and sign * around.worst_within < sign * cutoff:
        yield f"{as_typed(cutoff)} declines scores of {as_typed(around.worst_within)}, which were within the cut-off"
    if around.best_beyond is not None and sign * around.best_beyond >= sign * cutoff:
        yield f"{as_typed(cutoff)} approves scores of {as_typed(around.best_beyond)}, which were beyond the cut-off"


def _of_bins(evidence: Evidence, columns: Columns, cutoff: float) -> Iterator[str]:
    least, bins, rows = _probability_at(cutoff, columns), evidence.settings.bins, evidence.rows
    # Only a recorded decision can differ from the cut-off's.
    allowed = rows.against_cutoff if columns.decision_column else 0
    differing = sum(cell.rows for cell in evidence.overall.cells if _is_on_other_side(cell, least, bins))
    if differing > allowed + _SLACK:
        yield (
            f"by the score bins, {_differ(differing)} from what {as_typed(cutoff)} gives,"
            f" and the bundle counts {allowed:,.0f}"
        )
    groups = [evidence.overall, *(group for each in evidence.attributes for group in each.groups)]
    cells = (cell for group in groups for cell in group.cells)
    if not allowed and not all(_could_be_on_its_side(cell, least, bins, rows.used) for cell in cells):
        yield f"the scores in the bin that holds {as_typed(cutoff)} are not on the side of it that their decisions are"


def _probability_at(cutoff: float, columns: Columns) -> float:
    """The least probability of repaying that the cut-off approves."""
    if columns.odds:
        return Odds.parse(columns.odds).probability(cutoff, higher_is_better=columns.higher_score_is_better)
    return cutoff if columns.higher_score_is_better else 1 - cutoff


def _differ(decisions: float) -> str:
    return counted(decisions, "decision differs", "decisions differ")


def _is_on_other_side(cell: Cell, least: float, bins: int) -> bool:
    if cell.bin is None:
        return False
    if cell.decision == "approved":
        return cell.bin / bins < least - _NEAR_AN_EDGE
    return (cell.bin - 1) / bins > least + _NEAR_AN_EDGE


def _could_be_on_its_side(cell: Cell, least: float, bins: int, all_rows: float) -> bool:
    """For scores x between two ends, the sum of (x - low)(high - x) is not negative (Bhatia and Davis)."""
    if cell.bin is None:
        return True
    low, high = (least, cell.bin / bins) if cell.decision == "approved" else ((cell.bin - 1) / bins, least)
    weight = cell.rows if cell.weight is None else cell.weight
    room = (low + high) * cell.score_sum - cell.squared_score_sum - low * high * weight
    return room >= -_NEAR_AN_EDGE * weight - ROUNDING * all_rows
