"""One investigation: count the applicants, compare the groups, and then read rows for the controls and the drivers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy.analysis.investigation.attribution import Attribution, find_drivers, proxies_among
from fairpolicy.analysis.investigation.comparisons import (
    choose_references,
    compare_groups,
    measures_of,
    ordinary_groups,
    sound_groups,
    with_adjusted_p,
)
from fairpolicy.analysis.investigation.controls import FEWEST_APPLICANTS, Regressions, Target, refuse_codes
from fairpolicy.analysis.investigation.segments import split_by_segment
from fairpolicy.analysis.row_reading import read_rows
from fairpolicy.analysis.rows import Rows
from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.judge import judge_figures
from fairpolicy.engine.messages.caveats import notes_on_evidence
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.engine.rules.pairs import pairs_among
from fairpolicy.engine.rules.results import failed_figures
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.attribute import AttributeCounts, attributes_of
from fairpolicy.evidence.metrics.registry import FPR, MEASURES, OVERRIDES, TPR
from fairpolicy.evidence.metrics.sums import AMOUNT, PRICE
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.model import Tally
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, GroupColumn
from fairpolicy.schemas.evidence import Evidence, ModelIdentity, Settings
from fairpolicy.schemas.policy import EvidenceNeeds, Policy
from fairpolicy.schemas.results.investigation import APPROVALS, GroupComparison, Investigation, Pair, SegmentSplit

MOST_ROWS_FOR_DRIVERS = 250_000
_MOST_VALUES_FOR_DRIVERS = 10_000_000


class Request(NamedTuple):
    references: Mapping[str, str]
    controls: Sequence[GroupColumn]
    features: Sequence[GroupColumn]
    contributions: str | None
    """What stands before a feature's name in that of the column of its contributions."""

    @property
    def for_drivers(self) -> list[GroupColumn]:
        given = [GroupColumn(f"{self.contributions}{each.column}") for each in self.features if self.contributions]
        return [*self.features, *given]


def references_named(given: str | Iterable[str] | Mapping[str, str] | None) -> dict[str, str]:
    """From a mapping, or from ATTRIBUTE=GROUP."""
    if isinstance(given, Mapping):
        return {str(attribute): str(group) for attribute, group in given.items()}
    references: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given or ():
        attribute, _, group = (each.strip() for each in text.partition("="))
        if not attribute or not group:
            raise SettingError("{@reference} should be ATTRIBUTE=GROUP, such as race=White, not {text!q}", text=text)
        if name_key(attribute) in map(name_key, references):
            raise SettingError("{@reference} names {attribute!q} twice", attribute=attribute)
        references[attribute] = group
    return references


def investigate(
    source: Source, settings: Settings, request: Request, policies: Sequence[Policy], model: ModelIdentity
) -> tuple[Investigation, Evidence]:
    """The result has no words yet. The evidence is that which `evidence` would give."""
    columns, seed, needs = settings.columns, settings.seed, strictest_needs(policies)
    source.require([*columns.names_read, *(each.column for each in (*request.controls, *request.for_drivers))])
    identity = source.identify()
    tally = count_applications(source, columns)
    evidence = measure_tally(tally, settings, model=model)
    refuse_backwards(evidence, source.name)
    attributes = list(attributes_of(evidence).values())
    references = choose_references(attributes, request.references, needs)
    overall = list(_compare(attributes, references, evidence, needs))
    if not overall:
        raise DataError("has no attribute with two groups to compare", source.name)
    parts = {each.name: attributes_of(evidence.of_segment(each.name)) for each in evidence.segments}
    within = [it for name, each in parts.items() for it in _compare(each.values(), references, evidence, needs, name)]
    caveats = [*_failed_rules(evidence, policies), *notes_on_evidence(evidence)]
    caveats += _caveats(attributes, overall, columns, needs)

    estimated = {each.name for each in attributes if each.estimated}
    known = [each for each in overall if each.attribute not in estimated]
    if request.controls and known:
        overall, remarks = _with_controls(overall, source, columns, tally, request.controls, seed)
        caveats += remarks
    attribution = Attribution([], None, [])
    if request.features and known:
        most = min(MOST_ROWS_FOR_DRIVERS, _MOST_VALUES_FOR_DRIVERS // len(request.for_drivers))
        unread = ("price", "amount", "segment")
        rows = read_rows(source, columns, tally, request.for_drivers, most=most, seed=seed, without=unread)
        pairs = [_pair(each) for each in known if each.measure == APPROVALS]
        names = [each.column for each in request.features]
        attribution = find_drivers(rows, columns, names, request.contributions, pairs, seed)
    if source.is_remote and known and (request.controls or request.features):
        caveats.append(Note.of("rows-fetched"))

    ordinary = {(each.name, group) for each in attributes for group in ordinary_groups(each, needs)}

    def is_ordinary(each: GroupComparison) -> bool:
        return (each.attribute, each.group) in ordinary

    evidence = evidence.but(data=identity())
    found = Investigation(
        model=model,
        data=evidence.data,
        rows=evidence.rows,
        references=references,
        controls=[each.column for each in request.controls],
        comparisons=[*with_adjusted_p(overall, is_ordinary), *with_adjusted_p(within, is_ordinary)],
        segment_splits=list(_splits(known, parts, columns)),
        drivers=attribution.drivers,
        driver_fit=attribution.fit,
        caveats=[*caveats, *attribution.caveats],
    )
    return found, evidence


def _failed_rules(evidence: Evidence, policies: Sequence[Policy]) -> Iterator[Note]:
    """Those that `check` fails on the same data, before any waiver."""
    for each in failed_figures(judge_figures(evidence, policies)):
        figure = next(it.fields for it in each.statements if it.code == "figure" and it.fields["side"])
        where = {"attribute": each.attribute, "segment": each.segment, "groups": each.groups}
        yield Note.of("rule-fails", policy=each.policy, rule=each.rule, measure=figure["measure"], **where)


def _pair(of: Pair) -> Pair:
    return Pair(attribute=of.attribute, group=of.group, reference=of.reference)


def _compare(
    attributes: Iterable[AttributeCounts],
    references: Mapping[str, str],
    whole: Evidence,
    needs: EvidenceNeeds,
    segment: str | None = None,
) -> Iterator[GroupComparison]:
    for attribute in attributes:
        ordinary = ordinary_groups(attribute, needs)
        favoured = pairs_among(attribute.name, ordinary, needs).favoured
        for measure in measures_of(whole) if attribute.name in references else ():
            for each in compare_groups(attribute, references[attribute.name], measure, needs, segment):
                yield each.but(is_aside=each.group not in ordinary or (each.group in favoured and each.gap < 0))


def _are_enough(each: GroupComparison) -> bool:
    """For an interval that rests on the normal distribution."""
    return min(each.applicants, each.reference_applicants) >= FEWEST_APPLICANTS


def _splits(
    overall: Sequence[GroupComparison], parts: Mapping[str, Mapping[str, AttributeCounts]], columns: Columns
) -> Iterator[SegmentSplit]:
    for each in overall:
        if columns.segment_column and each.measure in (APPROVALS, TPR) and _are_enough(each):
            segments = [part[name_key(each.attribute)] for part in parts.values()]
            yield split_by_segment(each, segments, columns.segment_column.column)


def _with_controls(
    overall: Sequence[GroupComparison],
    source: Source,
    columns: Columns,
    tally: Tally,
    controls: Sequence[GroupColumn],
    seed: int,
) -> tuple[list[GroupComparison], list[Note]]:
    """The rows are let go on return, before those for the drivers are read."""
    rows = read_rows(source, columns, tally, controls, seed=seed, without=("score", "outcome", "segment"))
    if rows.share < 1 and rows.count is not None:
        return list(overall), [Note.of("counts-too-many")]
    refuse_codes(rows.features, rows.count, columns, source.name)
    regressions = Regressions(rows.features, None if rows.weighs_outcomes_only else rows.weight, rows.count)
    targets = _targets(rows)
    wanted = dict.fromkeys((it.attribute, it.reference, it.measure) for it in overall if it.attribute in rows.groups)
    gaps = {
        (attribute, measure): regressions.gaps(rows.groups[attribute], reference, targets[measure])
        for attribute, reference, measure in wanted
        if measure in targets
    }

    def with_gap(each: GroupComparison) -> GroupComparison:
        found = gaps.get((each.attribute, each.measure), {}).get(each.group)
        return each.but(not_controlled=found) if isinstance(found, Note) else each.but(controlled=found)

    remarks = [Note.of("controls-can-be-proxies")]
    if idle := [each.name for each in regressions.controls if not each.terms]:
        remarks.append(Note.of("constant-controls", controls=idle))
    comparisons = list(map(with_gap, overall))
    remarks += proxies_among(rows, [each for each in comparisons if each.controlled], seed)
    if regressions.has_certain_rows:
        remarks.append(Note.of("deciding-levels", controls=list(regressions.deciding)))
    if rows.share < 1:
        remarks.append(Note.of("controls-sampled", rows=len(rows), seed=seed))
    return comparisons, remarks


def _targets(rows: Rows) -> dict[str, Target]:
    """Only the approved have a price or an amount."""
    targets = {APPROVALS: Target(rows.approved)}
    for measure, values in ((f"mean_{PRICE}", rows.price), (f"mean_{AMOUNT}", rows.amount)):
        if values is not None:
            values[~rows.approved] = np.nan
            targets[measure] = Target(values, -1 if MEASURES[measure].higher_is_worse else 1)
    return targets


def _caveats(
    attributes: Sequence[AttributeCounts],
    overall: Sequence[GroupComparison],
    columns: Columns,
    needs: EvidenceNeeds,
) -> Iterator[Note]:
    for each in attributes:
        if not any(it.attribute == each.name for it in overall):
            yield Note.of("nobody-to-compare", attribute=each.name)
        elif columns.has_outcomes and any(len(sound_groups(each, it, needs)) < len(each.groups) for it in (TPR, FPR)):
            yield Note.of("unsound-outcomes", attribute=each.name)
        if each.estimated:
            yield Note.of("estimated-not-explained", attribute=each.name)
    if any(each.test == "fisher-effective" for each in overall):
        yield Note.of("effective-counts")
    if columns.score and columns.decision_column and columns.cutoff is None:
        yield Note.of("no-cutoff-for-overrides")
    if columns.can_show_overrides and not any(each.measure in OVERRIDES for each in overall):
        yield Note.of("no-overrides")
    if columns.score and not columns.higher_score_is_better:
        yield Note.of("points-turned" if columns.score_is_points else "score-turned", score=columns.score)
