"""Two bundles side by side: each gap and each measure of utility, and whether it moved beyond noise.

A bundle holds no rows, so it cannot say who is in both. The interval of a change is then built from the two figures'
own intervals (Zou and Donner's MOVER), as if the samples were independent. On the same applicants that errs towards
calling a change noise, and `contest` pairs them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeVar

from fairpolicy.analysis.intervals import interval_of_difference
from fairpolicy.analysis.notes import with_notes
from fairpolicy.analysis.profit import UTILITY_LABELS, profit
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.sufficiency import is_distorted, worst_scores_coded_bad
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import ECE, GAPS, METRICS, TPR
from fairpolicy.evidence.metrics.sums import APPROVED
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Attribute, Evidence, Figure, Gap, Group
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.results.comparison import Change, ComparedBundle, Comparison
from fairpolicy.schemas.results.remediation import Stakes

T = TypeVar("T")
PairedReach = Callable[[str, str | None, list[str]], float | None]
"""From a metric, its attribute and the groups of its gap, to half the width of its change's interval."""

_BAD_RATE = "bad_rate_among_approved"
# Whether more of each is better for the lender.
_UTILITY = {
    "approval_rate": None,
    "accuracy": True,
    _BAD_RATE: False,
    "profit": True,
    "auc": True,
    "brier_score": False,
    ECE: False,
}


def compare_evidence(
    before: Evidence,
    after: Evidence,
    needs: EvidenceNeeds,
    stakes: Stakes | None = None,
    paired: PairedReach | None = None,
) -> Comparison:
    """A figure that only one bundle has, or that missing outcomes distort in the other, is listed with no change."""
    lacking = [is_one_sided(side, needs) for side in (before, after)]
    if any(lacking):
        before, after = map(_priced_if_known, (before, after))
    before, after = (undistorted(side, needs, alike=lacking[0] == lacking[1]) for side in (before, after))
    old, new = ({name_key(each.name): each for each in side.attributes} for side in (before, after))

    def change(metric: str, more_is_better: bool | None, figures: list[Figure | None], of: str | None = None) -> Change:
        groups = [name for each in figures if isinstance(each, Gap) for name in each.groups]
        reach = paired(metric, of, groups) if paired and all(figures) else None
        first, second = (each and Figure(value=each.value, interval=each.interval) for each in figures)
        return _change(metric, more_is_better, first, second, reach).but(attribute=of, paired=reach is not None)

    gaps = [
        change(metric, gap.kind == "ratio", figures, attribute.name)
        for key, attribute in (old | new).items()
        for metric, gap in GAPS.items()
        if any(figures := [_gap(side, key, metric) for side in (old, new)])
    ]
    worth = [_utility(side, stakes) for side in (before, after)]
    utility = [
        change(metric, more_is_better, figures)
        for metric, more_is_better in _UTILITY.items()
        if any(figures := [side.get(metric) for side in worth])
    ]
    notes = [*_notes_on_attributes(old, new), *([Note.of("paired")] if paired else _notes_on_data(before, after))]
    if any(lacking):
        which = "Both bundles know" if all(lacking) else f"The {'earlier' if lacking[0] else 'later'} bundle knows"
        notes.append(Note.of("one-sided-bundles", which=which))
    if any(lacking) and not all(_BAD_RATE in side for side in worth):
        notes.append(Note.of("approves-unknown"))
    if stakes and not all(side["profit"] for side in worth):
        notes.append(Note.of("no-profit"))
    first, second = (_side(each) for each in (before, after))
    return with_notes(Comparison(before=first, after=second, paired=bool(paired), gaps=gaps, utility=utility), notes)


def _side(evidence: Evidence) -> ComparedBundle:
    named, used = evidence.settings.columns, evidence.rows.used
    return ComparedBundle(
        model=evidence.model, data=evidence.data, applicants=used, score=named.score, cutoff=named.cutoff
    )


def _lacks_outcomes(groups: Sequence[Group], needs: EvidenceNeeds) -> bool:
    return any(is_distorted(TPR, GroupCounts.of(each.cells), needs) for each in groups)


def is_one_sided(evidence: Evidence, needs: EvidenceNeeds) -> bool:
    """Whether true outcomes are known mostly for one decision."""
    return _lacks_outcomes([evidence.overall], needs) or worst_scores_coded_bad(evidence)


def without_cost(evidence: Evidence) -> Evidence:
    """Without the bad rate and the accuracy, and so without a profit."""
    kept = {name: each for name, each in evidence.overall.metrics.items() if name not in (_BAD_RATE, "accuracy")}
    return evidence.but(overall=evidence.overall.but(metrics=kept))


def _priced_if_known(evidence: Evidence) -> Evidence:
    """For one-sided outcomes. A cut-off that approves those once declined would be judged on its safest loans alone."""
    known = GroupCounts.of(evidence.overall.cells).outcome_share(APPROVED)
    return evidence if evidence.settings.columns.decision_column or known == 1 else without_cost(evidence)


def undistorted(evidence: Evidence, needs: EvidenceNeeds, *, alike: bool = True) -> Evidence:
    """Without the figures that missing outcomes distort. Calibration and AUC stay only if set beside their like."""
    distorted = {"outcomes of both decisions", *(() if alike else ("probabilities",))}
    coded_bad = worst_scores_coded_bad(evidence)

    def sound(figures: dict[str, T], groups: Sequence[Group]) -> dict[str, T]:
        if not coded_bad and not _lacks_outcomes(groups, needs):
            return figures
        return {name: figure for name, figure in figures.items() if distorted.isdisjoint(METRICS[name].needs)}

    overall = evidence.overall
    return evidence.but(
        attributes=[each.but(gaps=sound(each.gaps, each.groups)) for each in evidence.attributes],
        overall=overall.but(metrics=sound(overall.metrics, [overall])),
        ranking=evidence.ranking if alike or not is_one_sided(evidence, needs) else None,
    )


def _gap(attributes: dict[str, Attribute], key: str, metric: str) -> Figure | None:
    return attributes[key].gaps.get(metric) if key in attributes else None


def utility_figures(
    evidence: Evidence, needs: EvidenceNeeds, stakes: Stakes | None, *, one_sided: bool
) -> dict[str, Figure | None]:
    """Those that missing outcomes do not distort. `one_sided` is what other decisions on these rows have shown."""
    if one_sided or is_one_sided(evidence, needs):
        evidence = _priced_if_known(evidence)
    return _utility(undistorted(evidence, needs), stakes)


def _utility(evidence: Evidence, stakes: Stakes | None) -> dict[str, Figure | None]:
    is_priced = "accuracy" in evidence.overall.metrics
    return {
        **evidence.overall.metrics,
        "auc": evidence.ranking.auc if evidence.ranking else None,
        "profit": profit(GroupCounts.of(evidence.overall.cells), stakes) if stakes and is_priced else None,
    }


def _change(
    metric: str, more_is_better: bool | None, before: Figure | None, after: Figure | None, reach: float | None
) -> Change:
    row = Change(metric=metric, label=UTILITY_LABELS.get(metric) or METRICS[metric].label, before=before, after=after)
    if before is None or after is None:
        return row
    change = after.value - before.value
    low, high = interval_of_difference(after.value, after.interval, before.value, before.interval)
    if reach is not None:
        low, high = change - reach, change + reach
    direction = _direction(change, more_is_better)
    beyond_noise = direction != "same" and (low > 0 or high < 0)
    return row.but(change=change, interval=(low, high), beyond_noise=beyond_noise, direction=direction)


def _direction(change: float, more_is_better: bool | None) -> Literal["better", "worse", "higher", "lower", "same"]:
    if abs(change) < 1e-12:
        return "same"
    if more_is_better is None:
        return "higher" if change > 0 else "lower"
    return "better" if (change > 0) == more_is_better else "worse"


def _notes_on_attributes(old: dict[str, Attribute], new: dict[str, Attribute]) -> Iterator[Note]:
    for key, attribute in (old | new).items():
        if key not in old or key not in new:
            yield Note.of("attribute-once", attribute=attribute.name, when="before" if key in old else "after")
            continue
        first, second = ({name_key(group.name): group.name for group in side[key].groups} for side in (old, new))
        if odd := [quoted(name) for each, name in (first | second).items() if each not in first or each not in second]:
            yield Note.of("other-groups", attribute=attribute.name, groups=odd)


def _notes_on_data(before: Evidence, after: Evidence) -> Iterator[Note]:
    def applicants(evidence: Evidence) -> set[tuple[str, float, float, float]]:
        groups = [evidence.overall, *(group for attribute in evidence.attributes for group in attribute.groups)]
        return {(name_key(each.name), each.counts.rows, each.counts.good, each.counts.bad) for each in groups}

    first, second = applicants(before), applicants(after)
    yield Note.of("same-applicants" if first <= second or second <= first else "other-applicants")
    if before.settings.bins != after.settings.bins:
        yield Note.of("other-bins", before=before.settings.bins, after=after.settings.bins)
