"""How much of a gap lies within segments, and how much comes from their mix (Kitagawa, 1955).

Within: each segment's gap, weighted by the two groups' mean share in it. Mix: the difference in their
shares of each segment, weighted by its mean rate. A segment with only one of the groups is all mix.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import fsum
from typing import Any

from fairpolicy.analysis.cutoffs.sql import value_key
from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.sufficiency import has_support, is_distorted, set_aside
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import worst_pair
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import RATES, TPR
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.labels import name_groups, rare_labels, refuse_identifiers, written
from fairpolicy.evidence.tally.model import UNIT, Tally, add_up, reading_order
from fairpolicy.evidence.tally.run import count_in_parts
from fairpolicy.schemas.columns import Columns, GroupColumn
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.results.remediation import Segment, SegmentBreakdown

NOT_KNOWN = "(not known)"


def break_down(source: Source, columns: Columns, by: str, needs: EvidenceNeeds) -> Iterator[SegmentBreakdown]:
    """For each attribute, the approval gap and the gap for good payers, between the worst pair that is judged."""
    part = GroupColumn.parse(by)
    segments = _count_segments(source, columns, part)
    for attribute, groups in add_up(segments.values()).attributes.items():
        sample = AttributeCounts(
            attribute, {name: GroupCounts.of(each.cells()) for name, each in groups.items() if name}
        )
        compared = sorted(sample.groups.keys() - set_aside(sample, needs), key=reading_order)
        for measure in ("approval_rate", TPR):
            names = [name for name in compared if not is_distorted(measure, sample.groups[name], needs)]
            figures = sample.figures(measure, names)
            large = [each for each in figures if has_support(each.support, needs)]
            if finding := worst_pair("difference", measure, large if len(large) > 1 else figures):
                first, second = (each.group for each in finding.figures)
                rows = list(_segments(segments, sample, measure, (first, second)))
                within = fsum(map(_within, rows))
                yield SegmentBreakdown(
                    by=part.column,
                    attribute=attribute,
                    measure=measure,
                    groups=(first, second),
                    gap=float(finding.value),
                    within=within,
                    mix=float(finding.value) - within,
                    segments=rows,
                )


def _count_segments(source: Source, columns: Columns, part: GroupColumn) -> dict[str, Tally]:
    # The score is read only where it decides: its fine bins would multiply the result for nothing.
    columns = columns if columns.cutoff is not None else columns.but(score=None, score_means=None)
    parts = count_in_parts(source, columns.but(by=None), keys=[value_key(source, part, set())])
    found = Counter[Any]({key: each.overall.rows() // UNIT for (key,), each in parts.items()})
    if not found.total():
        raise DataError("has no application with a decision", source.name)
    distinct = {name_key(written(value)) for value in found} - {""}
    refuse_identifiers(part.column, len(distinct), found.total(), source.name)
    names = name_groups(found, part, set())
    among = found.total() + sum(rows for each in parts.values() for rows in each.left_out.values()) // UNIT
    rare = {} if part.edges else rare_labels(found, names, columns.confirmed_values(part.column), among)
    names = {value: name and rare.get(name, name) for value, name in names.items()}
    if not any(names[value] for value in found):
        cause = "holds no number, which bands need" if part.edges else "is empty"
        raise DataError(cause, source.name, f"column {quoted(part.column)}")
    alike = defaultdict(list)
    for (value,), tally in parts.items():
        alike[names[value] or NOT_KNOWN].append(tally)
    return {name: add_up(alike[name]) for name in sorted(alike, key=reading_order)}


def _segments(
    segments: dict[str, Tally], whole: AttributeCounts, measure: str, pair: tuple[str, str]
) -> Iterator[Segment]:
    rate = RATES[measure]
    for name, tally in segments.items():
        groups = tally.attributes[whole.name]
        shares, rates, rows = [], [], []
        for group in pair:
            counts = GroupCounts.of(groups[group].cells() if group in groups else [])
            base = rate.base(counts)
            shares.append(base.weight / rate.base(whole.groups[group]).weight)
            rates.append(float(counts.estimate(measure)) if base.weight else None)
            rows.append(base.rows)
        if any(shares):
            yield Segment.model_validate({"name": name, "shares": shares, "rates": rates, "applicants": rows})


def _within(segment: Segment) -> float:
    first, second = segment.rates
    return 0 if first is None or second is None else (second - first) * sum(segment.shares) / 2
