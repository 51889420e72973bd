"""How much of a gap lies within segments, and how much comes from their mix (Kitagawa, 1955).

Within: each segment's gap, weighted by the two groups' mean share in it. Mix: the difference in their
shares of each segment, weighted by its mean rate. A segment with only one of the groups is all mix.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import fsum
from typing import Any

from fairpolicy.engine.obstacles import lacking_outcomes, set_aside
from fairpolicy.evidence.counting import count_in_parts
from fairpolicy.evidence.gaps import worst_pair
from fairpolicy.evidence.labels import name_groups, refuse_identifiers, written
from fairpolicy.evidence.sample import Sample
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally import UNIT, Tally, add_up, reading_order
from fairpolicy.evidence.totals import RATES, Totals, among
from fairpolicy.remediation.keys import value_key
from fairpolicy.schemas.columns import Columns, GroupColumn
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.remediation import Breakdown, Segment
from fairpolicy.schemas.spelling import name_key

NOT_KNOWN = "(not known)"


def break_down(source: Source, columns: Columns, by: str, needs: EvidenceNeeds) -> Iterator[Breakdown]:
    """For each attribute, the approval gap and the gap for good payers, between the worst pair that is judged."""
    part = GroupColumn.parse(by)
    segments = _count_segments(source, columns, part)
    for attribute, groups in add_up(segments.values()).attributes.items():
        sample = Sample(attribute, {name: Totals.of(each.cells()) for name, each in groups.items() if name})
        compared = sorted(sample.groups.keys() - set_aside(sample, needs), key=reading_order)
        with_outcomes = [name for name in compared if not lacking_outcomes(sample.groups[name], needs)]
        for measure, names in (("approval_rate", compared), ("true_positive_rate", with_outcomes)):
            readings = sample.readings(measure, names)
            large = [each for each in readings if each.support >= needs.group_size_at_least]
            if finding := worst_pair("difference", measure, large if len(large) > 1 else readings):
                first, second = (each.group for each in finding.readings)
                rows = list(_segments(segments, sample, measure, (first, second)))
                within = fsum(map(_within, rows))
                yield Breakdown(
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
    parts = count_in_parts(source, columns, keys=[value_key(source, part, set())])
    found = Counter[Any](
        {key: sum(sums.rows for sums in each.overall.values()) // UNIT for (key,), each in parts.items()}
    )
    if not found.total():
        raise InputError("has no application with a decision", source.name)
    distinct = {name_key(written(value)) for value in found} - {""}
    refuse_identifiers(part.column, len(distinct), found.total(), source.name)
    names = name_groups(found, part, set())
    if not any(names[value] for value in found):
        cause = "holds no number, which bands need" if part.edges else "is empty"
        raise InputError(cause, source.name, f"column {quoted(part.column)}")
    alike = defaultdict(list)
    for (value,), tally in parts.items():
        alike[names[value] or NOT_KNOWN].append(tally)
    return {name: add_up(alike[name]) for name in sorted(alike, key=reading_order)}


def _segments(segments: dict[str, Tally], whole: Sample, measure: str, pair: tuple[str, str]) -> Iterator[Segment]:
    counted, everyone = RATES[measure]
    for name, tally in segments.items():
        groups = tally.attributes[whole.name]
        shares, rates, rows = [], [], []
        for group in pair:
            totals = Totals.of(groups[group].cells() if group in groups else []).basis(measure)
            weight = among(totals.weight, everyone)
            shares.append(weight / among(whole.groups[group].basis(measure).weight, everyone))
            rates.append(among(totals.weight, counted) / weight if weight else None)
            rows.append(among(totals.rows, everyone))
        if any(shares):
            yield Segment.model_validate({"name": name, "shares": shares, "rates": rates, "applicants": rows})


def _within(segment: Segment) -> float:
    first, second = segment.rates
    return 0 if first is None or second is None else (second - first) * sum(segment.shares) / 2
