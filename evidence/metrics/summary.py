"""The readable part of a bundle, from counts and intervals. Writing a bundle and checking one both use it."""

from fairpolicy.evidence.metrics.arithmetic import score_interval
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import ALL_PAIRS, Pairs
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import EVIDENCE_FORMAT, GAPS, MEASURES
from fairpolicy.evidence.metrics.sums import APPROVED, BAD, DECLINED, EVERYONE, GOOD
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Cell, Counts, Evidence, Figure, Gap, Group, ReliabilityPoint


def describe_group(
    name: str, cells: list[Cell], counts: GroupCounts, intervals: dict[str, Interval], version: int = EVIDENCE_FORMAT
) -> Group:
    kinds = {"rows": EVERYONE, "approved": APPROVED, "declined": DECLINED, "good": GOOD, "bad": BAD}
    return Group(
        name=name,
        counts=Counts(**{label: counts.rows_of(each) for label, each in kinds.items()}),
        metrics={
            name: Figure(value=value, interval=intervals[name]) for name, value in values_of(counts, version).items()
        },
        ece_noise_floor=counts.ece_noise_floor(),
        reliability=reliability_of(counts),
        cells=cells,
    )


def reliability_of(counts: GroupCounts) -> list[ReliabilityPoint]:
    reliability = []
    for number, each in counts.bins.items():
        both = each.both
        observed, predicted = each.good.weight / both.weight, both.total / both.weight
        interval = score_interval(observed, both.size)
        reliability.append(
            ReliabilityPoint(bin=number, rows=both.rows, predicted=predicted, observed=observed, interval=interval)
        )
    return reliability


def values_of(counts: GroupCounts, version: int) -> dict[str, float]:
    """The measures that a bundle of this format has for a group."""
    values = {name: counts.value(name) for name, each in MEASURES.items() if each.since <= version}
    return {name: float(value) for name, value in values.items() if value is not None}


def describe_gaps(
    attribute: AttributeCounts, version: int = EVIDENCE_FORMAT, compared: Pairs = ALL_PAIRS
) -> dict[str, Gap]:
    gaps = {}
    for name, metric in GAPS.items():
        pairs = [
            attribute.gap(metric, it, attribute.figures(it), attribute.widening(it), compared) for it in metric.measures
        ]
        if metric.since <= version and all(each and each.interval for each in pairs):
            worst = max(filter(None, pairs), key=lambda each: each.value)
            lows, highs = zip(*(each.interval for each in pairs if each and each.interval), strict=True)
            first, second = (figure.group for figure in worst.figures)
            gaps[name] = Gap(value=float(worst.value), interval=(max(lows), max(highs)), groups=(first, second))
    return gaps


def with_newer_gaps(evidence: Evidence) -> Evidence:
    """An older bundle, with the gaps that came after it and that its counts can give."""
    if evidence.format_version == EVIDENCE_FORMAT:
        return evidence
    attributes = [each.but(gaps=describe_gaps(AttributeCounts.of(each))) for each in evidence.attributes]
    return evidence.but(attributes=attributes)
