"""The readable part of a bundle, from counts and intervals. Writing a bundle and checking one both use it."""

from fairpolicy.evidence.gaps import worst_pair
from fairpolicy.evidence.sample import Sample
from fairpolicy.evidence.totals import (
    APPROVED,
    BAD,
    DECLINED,
    EVERYONE,
    GOOD,
    Totals,
    among,
    effective_size,
    score_interval,
)
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.catalog import GAPS, MEASURES
from fairpolicy.schemas.evidence import Cell, Counts, Figure, Gap, Group, ReliabilityPoint


def describe_group(name: str, cells: list[Cell], totals: Totals, intervals: dict[str, Interval]) -> Group:
    kinds = {"rows": EVERYONE, "approved": APPROVED, "declined": DECLINED, "good": GOOD, "bad": BAD}
    reliability = []
    for number, each in totals.bins.items():
        both = each.both
        observed = each.good.weight / both.weight
        point = ReliabilityPoint(
            bin=number,
            rows=both.rows,
            predicted=both.score_sum / both.weight,
            observed=observed,
            interval=score_interval(observed, effective_size(*both[:3])),
        )
        reliability.append(point)
    return Group(
        name=name,
        counts=Counts(**{label: among(totals.rows, each) for label, each in kinds.items()}),
        metrics={
            measure: Figure(value=float(value), interval=intervals[measure])
            for measure in MEASURES
            if (value := totals.value(measure)) is not None
        },
        ece_noise_floor=totals.ece_noise_floor(),
        reliability=reliability,
        cells=cells,
    )


def describe_gaps(sample: Sample) -> dict[str, Gap]:
    gaps = {}
    for name, metric in GAPS.items():
        findings = [
            finding
            for each in metric.measures
            if (finding := worst_pair(metric.kind, each, sample.readings(each), sample.widening(each)))
        ]
        if len(findings) == len(metric.measures):
            worst = max(findings, key=lambda finding: finding.value)
            lows, highs = zip(*(finding.interval for finding in findings if finding.interval), strict=True)
            first, second = (reading.group for reading in worst.readings)
            gaps[name] = Gap(value=float(worst.value), interval=(max(lows), max(highs)), groups=(first, second))
    return gaps
