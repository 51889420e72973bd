"""A bundle as a page may show it. Every figure is the bundle's own, or is withheld."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from fairpolicy.analysis.comparison import undistorted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.messages.causes import is_measured
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.pairs import pairs_among
from fairpolicy.engine.rules.sufficiency import missing_outcomes, set_aside
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import GAPS, METRICS, OVERRIDES
from fairpolicy.evidence.metrics.summary import describe_gaps
from fairpolicy.evidence.metrics.sums import BAD
from fairpolicy.reports.suppression.figures import FIGURES, NOT_KNOWN, People, rests_on_few, too_few
from fairpolicy.reports.suppression.layout import Counts, counts_of, groups_of, withheld_figures
from fairpolicy.reports.suppression.withholding import FigureOf
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Attribute, Evidence, Gap, Group
from fairpolicy.schemas.policy import EvidenceNeeds, Policy
from fairpolicy.schemas.verdict import Result


class ShownGroup(NamedTuple):
    people: People
    measured: Group
    counts: GroupCounts
    withheld: frozenset[str]
    """The names of counts and measures."""

    @property
    def name(self) -> str:
        return self.measured.name

    @property
    def is_small(self) -> bool:
        """Then a page does not name it: beside a failure that is withheld, its name would tell the rest."""
        return too_few(self.counts.rows_of())

    @property
    def is_not_known(self) -> bool:
        return self.people.attribute is not None and self.people.group == NOT_KNOWN

    def shows(self, *figures: str) -> bool:
        return self.withheld.isdisjoint(figures)

    def rests_on_few(self, figure: str) -> bool:
        return rests_on_few(self.counts, figure)


class Breakdown(NamedTuple):
    attribute: Attribute
    groups: dict[str, ShownGroup]
    """With those whose group is not known last."""

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def named(self) -> list[ShownGroup]:
        return [each for each in self.groups.values() if not each.is_small and not each.is_not_known]

    @property
    def unnamed(self) -> list[ShownGroup]:
        return [each for each in self.groups.values() if each.is_small and not each.is_not_known]

    def any_rests_on_few(self, measures: Collection[str], apart_from: Collection[str] = ()) -> bool:
        """Then so may the interval of the widest gap, which holds for every pair."""
        compared = (each for name, each in self.groups.items() if name != NOT_KNOWN and name not in apart_from)
        return any(each.rests_on_few(it) and it in each.measured.metrics for each in compared for it in measures)


@dataclass(frozen=True)
class RedactedEvidence:
    evidence: Evidence
    results: Sequence[Result]
    """As they were judged, with every figure."""
    counts: Counts
    withheld: Collection[FigureOf]
    segment: str | None = None

    def _shown(self, people: People, group: Group) -> ShownGroup:
        withheld = frozenset(each for each in FIGURES if (people, each) in self.withheld)
        return ShownGroup(people, group, self.counts[people], withheld)

    @cached_property
    def everybody(self) -> ShownGroup:
        return self._shown(People(part=self.segment), self.evidence.overall)

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        return [
            Breakdown(
                each,
                {name: self._shown(People(each.name, name, self.segment), it) for name, it in groups_of(each).items()},
            )
            for each in self.evidence.attributes
        ]

    @cached_property
    def segments(self) -> dict[str, "RedactedEvidence"]:
        return {
            each.name: replace(self, evidence=self.evidence.of_segment(each.name), segment=each.name)
            for each in self.evidence.segments
        }

    @cached_property
    def withholds_overrides(self) -> bool:
        """Then their total, less those that are shown, would give the rest."""
        return any(figure in OVERRIDES for _, figure in self.withheld)

    def is_estimated(self, attribute: str) -> bool:
        return any(name_key(each.column) == name_key(attribute) for each in self.evidence.settings.columns.proxies)

    def breakdown(self, attribute: str | None) -> Breakdown | None:
        return next((each for each in self.breakdowns if name_key(each.name) == name_key(attribute)), None)

    def group(self, attribute: str | None, name: str) -> ShownGroup:
        """One that a result names. With no attribute, that is all applicants."""
        found = self.breakdown(attribute) if attribute else None
        return found.groups[name] if found else self.everybody

    @property
    def has_outcomes(self) -> bool:
        return bool(self.evidence.overall.counts.good or self.evidence.overall.counts.bad)

    @property
    def shows_auc(self) -> bool:
        ranking = self.evidence.ranking
        return ranking is not None and not any(map(self.everybody.rests_on_few, ("good", "bad")))

    def gaps(self, breakdown: Breakdown, needs: EvidenceNeeds) -> dict[str, Gap]:
        """Between the groups that the policy compares, withheld or not. A gap that a rule judges is the verdict's."""
        counts = AttributeCounts.of(breakdown.attribute)
        aside = set_aside(counts, needs)
        compared = {name: each for name, each in counts.groups.items() if name not in aside}
        gaps = describe_gaps(counts.among(compared), compared=pairs_among(counts.name, compared, needs))
        if missing_outcomes(compared, needs):
            gaps = {metric: gap for metric, gap in gaps.items() if not METRICS[metric].needs_outcomes}
        for metric in gaps:
            judged = {
                (each.value, each.interval, *each.groups)
                for each in self.results
                if (each.metric, each.attribute, each.segment) == (metric, breakdown.name, self.segment)
                and each.interval
            }
            if len(judged) == 1:
                ((value, interval, *pair),) = judged
                gaps[metric] = Gap.model_validate({"value": value, "interval": interval, "groups": pair})
        return gaps

    def for_comparison(self, needs: EvidenceNeeds) -> Evidence:
        """With only the gaps and overall figures that may be shown, and that missing outcomes do not distort."""
        attributes = [
            each.attribute.but(
                gaps={metric: gap for metric, gap in self.gaps(each, needs).items() if shows_gap(each, metric, gap)}
            )
            for each in self.breakdowns
        ]
        overall = self.evidence.overall
        metrics = {name: each for name, each in overall.metrics.items() if self.everybody.shows(name)}
        ranking = self.evidence.ranking if self.shows_auc else None
        visible = self.evidence.but(attributes=attributes, overall=overall.but(metrics=metrics), ranking=ranking)
        return undistorted(visible, needs)


def shows_gap(breakdown: Breakdown, metric: str, gap: Gap) -> bool:
    """A gap and the figure of one of its groups give that of the other."""
    pair = [breakdown.groups[name] for name in gap.groups]

    def distance(measure: str) -> float:
        first, second = (float(each.counts.value(measure) or 0) for each in pair)
        return abs(first - second)

    widest = max(GAPS[metric].measures, key=distance)
    return all(each.shows(widest) for each in pair)


def redact(
    evidence: Evidence,
    results: Sequence[Result],
    policies: Sequence[Policy],
    periods: Counts | None = None,
    charted: Sequence[FigureOf] = (),
    harmed: Sequence[FigureOf] = (),
) -> RedactedEvidence:
    """A dashboard also gives the counts of its days and weeks, what it would draw, and whom its incidents harmed."""
    counts = counts_of(evidence) | (periods or {})
    for segment in evidence.segments:
        counts |= counts_of(evidence.of_segment(segment.name), segment.name)
    by_name = {policy.name: policy for policy in policies}
    judged: list[FigureOf] = []
    for result in sorted(results, key=_importance):
        part = evidence.of_segment(result.segment) if result.segment else evidence
        judged += _figures_of(result, part, by_name[result.policy], counts)
    judged += [each for each in harmed if each[0] in counts]
    withheld = withheld_figures(counts, evidence.settings.columns, judged, charted)
    return RedactedEvidence(evidence, results, counts, withheld)


def is_on_support(result: Result) -> bool:
    return is_measured(result) and METRICS[result.metric].kind == "support"


def scarcer_payers(counts: GroupCounts, result: Result) -> str:
    """The count that is the figure of a result on support."""
    return "bad" if counts.sums_of(BAD).size == result.value else "good"


def _importance(result: Result) -> tuple[bool, bool, bool, str, str, str, str]:
    """Failures first. The order in which policies are given changes nothing."""
    rank = result.outcome not in ("fail", "waived"), result.limit is None, is_on_support(result)
    return *rank, result.segment or "", result.metric, result.attribute or "", result.policy


def breach_among(
    result: Result, evidence: Evidence, policy: Policy, measure: str, is_shown: Callable[[str, str], bool]
) -> Note | None:
    """The figure that the result's rule finds among the groups whose measure is shown, if they fail it too."""
    attribute = next((each for each in evidence.attributes if each.name == result.attribute), None)
    if attribute is None or result.outcome not in ("fail", "waived"):
        return None
    rule, counts = next(each for each in policy.rules if each.id == result.rule), AttributeCounts.of(attribute)
    among = judge_attribute(policy, rule, counts.among(name for name in counts.groups if is_shown(name, measure)))
    notes = among.statements if among.outcome == "fail" else []
    figures = (each for each in notes if each.code == "figure" and each.fields["measure"] == measure)
    return next((each for each in figures if breaches(rule, each.fields["value"])), None)


def _figures_of(result: Result, evidence: Evidence, policy: Policy, counts: Counts) -> Iterator[FigureOf]:
    def people(group: str) -> People:
        return People(result.attribute, group if result.attribute else NOT_KNOWN, result.segment)

    def rests_on_enough(group: str, measure: str) -> bool:
        return not rests_on_few(counts[people(group)], measure)

    if is_on_support(result):
        yield from ((people(name), scarcer_payers(counts[people(name)], result)) for name in result.groups)
    for note in (each for each in result.statements if each.code == "figure"):
        measure = note.fields["measure"]
        can_be_shown = all(rests_on_enough(name, measure) for name in note.fields["groups"])
        if told := note if can_be_shown else breach_among(result, evidence, policy, measure, rests_on_enough):
            yield from ((people(name), measure) for name in told.fields["groups"])
