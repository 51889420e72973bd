"""From a tally to an evidence bundle."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from fairpolicy.core import VERSION
from fairpolicy.evidence.metrics.arithmetic import area_under_curve
from fairpolicy.evidence.metrics.attribute import AttributeCounts, Intervals
from fairpolicy.evidence.metrics.bootstrap import draw_auc_interval, draw_intervals
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import EVIDENCE_FORMAT
from fairpolicy.evidence.metrics.summary import describe_gaps, describe_group
from fairpolicy.evidence.metrics.sums import WITH_OUTCOME
from fairpolicy.evidence.tally.few_values import without_few_values
from fairpolicy.evidence.tally.model import GroupTally, Tally, amount, reading_order
from fairpolicy.schemas.evidence import (
    Attribute,
    DataIdentity,
    Evidence,
    Figure,
    Group,
    LeftOut,
    ModelIdentity,
    Ranking,
    RowCounts,
    Segment,
    Settings,
)

_MOST_RANKING_BINS = 1001
_GROUPS_WORTH_THREADS = 50
UNIDENTIFIED = DataIdentity.model_construct(source="counts", kind="rows", sha256="0" * 64)
"""For evidence that is judged at once, and never stored."""


def measure_tally(
    tally: Tally, settings: Settings, data: DataIdentity = UNIDENTIFIED, model: ModelIdentity | None = None
) -> Evidence:
    return _measure(without_few_values(tally), settings, data, model)


def _measure(
    tally: Tally, settings: Settings, data: DataIdentity = UNIDENTIFIED, model: ModelIdentity | None = None
) -> Evidence:
    overall = _lone_group("all applicants", tally.overall, settings)
    named = {name: {group: it for group, it in groups.items() if group} for name, groups in tally.attributes.items()}
    measured = _measured(named, settings)
    return Evidence(
        format="fairpolicy-evidence",
        format_version=EVIDENCE_FORMAT,
        fairpolicy_version=VERSION,
        model=model or ModelIdentity(),
        data=data.but(scores_sha256=tally.extent.scores_sha256),
        settings=settings,
        period=tally.extent.period,
        around_cutoff=tally.extent.around_cutoff,
        rows=row_counts(tally),
        overall=overall,
        attributes=[_attribute(*each, tally.attributes[name].get(None), settings) for name, each in measured.items()],
        ranking=_ranking(tally, GroupCounts.of(overall.cells), settings),
        segments=[_segment(name, tally.segments[name], settings) for name in sorted(tally.segments, key=reading_order)],
    )


def row_counts(tally: Tally) -> RowCounts:
    used = tally.overall.rows()
    return RowCounts(
        read=amount(used + tally.left_out.total()),
        used=amount(used),
        left_out=[LeftOut(reason=reason, rows=amount(rows)) for reason, rows in sorted(tally.left_out.items())],
        without_outcome=amount(tally.overall.rows("unknown")),
        **{name: amount(rows) for name, rows in tally.notable.items()},
    )


def _segment(name: str, tally: Tally, settings: Settings) -> Segment:
    alone = _measure(tally, settings)
    return Segment(name=name, overall=alone.overall, attributes=alone.attributes, ranking=alone.ranking)


def _measured(
    attributes: dict[str, dict[str, GroupTally]], settings: Settings
) -> dict[str, tuple[AttributeCounts, list[Group]]]:
    cells = [{group: it[group].cells() for group in sorted(it, key=reading_order)} for it in attributes.values()]
    totals = [{group: GroupCounts.of(it) for group, it in each.items()} for each in cells]
    measured = {}
    for name, own, counts, intervals in zip(attributes, cells, totals, _intervals(totals, settings), strict=True):
        groups = [describe_group(group, own[group], counts[group], intervals.by_group[group]) for group in own]
        measured[name] = AttributeCounts(name, counts, intervals=intervals), groups
    return measured


def _intervals(attributes: list[dict[str, GroupCounts]], settings: Settings) -> list[Intervals]:
    draw = partial(draw_intervals, seed=settings.seed, resamples=settings.resamples)
    if sum(map(len, attributes)) < _GROUPS_WORTH_THREADS:
        return list(map(draw, attributes))
    # NumPy draws without the interpreter's lock. More than two threads would only wait for it.
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(draw, attributes))


def _lone_group(name: str, tally: GroupTally, settings: Settings) -> Group:
    _, [group] = _measured({name: {name: tally}}, settings)[name]
    return group


def _attribute(
    sample: AttributeCounts, groups: list[Group], not_known: GroupTally | None, settings: Settings
) -> Attribute:
    unknown = None if not_known is None else _lone_group("not known", not_known, settings)
    return Attribute(
        name=sample.name,
        gaps=describe_gaps(sample._replace(unknown=GroupCounts.of(unknown.cells if unknown else []))),
        widening=sample.intervals.widening if sample.intervals else {},
        groups=groups,
        unknown=unknown,
    )


def _ranking(tally: Tally, totals: GroupCounts, settings: Settings) -> Ranking | None:
    scores = sorted({score for score, _ in tally.ranking})
    step = -(-len(scores) // _MOST_RANKING_BINS) or 1
    merged = [scores[start : start + step] for start in range(0, len(scores), step)]
    good = [amount(sum(tally.ranking[score, "good"] for score in each)) for each in merged]
    bad = [amount(sum(tally.ranking[score, "bad"] for score in each)) for each in merged]
    if not any(good) or not any(bad):
        return None
    auc, error = area_under_curve(good, bad)
    size = (sum(good) + sum(bad)) * totals.sums_of(WITH_OUTCOME).size / totals.weight_of(WITH_OUTCOME)
    interval = draw_auc_interval(good, bad, size, settings.seed, settings.resamples)
    return Ranking(auc=Figure(value=auc, interval=interval), auc_binning_error_at_most=error, good=good, bad=bad)
