"""An investigation as a page may show it. It withholds whatever the pages of the same release would."""

from fairpolicy.analysis.investigation import words
from fairpolicy.evidence.metrics.registry import FPR, TPR
from fairpolicy.evidence.metrics.sums import SCORE
from fairpolicy.reports.suppression.redacted_verdict import redacted_caveats
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence, ShownGroup
from fairpolicy.schemas.results.investigation import APPROVALS, GroupComparison, Investigation, Pair, SegmentSplit

_COUNTED = {TPR: "good", FPR: "bad"}
"""A shortfall over its gap gives this count."""


def redacted_investigation(found: Investigation, shown: RedactedEvidence) -> Investigation:
    def groups_of(pair: Pair, view: RedactedEvidence) -> list[ShownGroup]:
        groups = breakdown.groups if (breakdown := view.breakdown(pair.attribute)) else {}
        return [groups[name] for name in (pair.group, pair.reference) if name in groups]

    def shows(pair: Pair, measure: str, view: RedactedEvidence = shown) -> bool:
        return all(each.shows(measure) and not each.is_small for each in groups_of(pair, view))

    def redacted(each: GroupComparison) -> GroupComparison | None:
        view = shown if each.segment is None else shown.segments[each.segment]
        if not shows(each, each.measure, view):
            return None
        return each if shows(each, _COUNTED.get(each.measure, "rows"), view) else each.but(shortfall=None)

    def shows_split(split: SegmentSplit) -> bool:
        """It is one more equation in the rates of the segments."""
        return all(shows(split, split.measure, view) for view in (shown, *shown.segments.values()))

    fit = found.driver_fit
    explained = (
        [each for each in fit.gaps if shows(each, APPROVALS if fit.target == "decision" else f"mean_{SCORE}")]
        if fit
        else []
    )
    kept = {(each.attribute, each.group) for each in explained}
    visible = found.but(
        comparisons=list(filter(None, map(redacted, found.comparisons))),
        segment_splits=list(filter(shows_split, found.segment_splits)),
        drivers=[each for each in found.drivers if (each.attribute, each.group) in kept],
        driver_fit=fit and fit.but(gaps=explained),
        caveats=redacted_caveats(found.caveats, shown),
    )
    notes = dict.fromkeys(words.note_text(each, commands=False) for each in visible.caveats)
    return visible.but(finding=words.finding(visible), notes=list(notes))
