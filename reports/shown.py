"""A bundle and its verdict as a page may show them: as they are, unless a group is too small (see `privacy`)."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fairpolicy.engine.fairness import judge_sample
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.wording import joined
from fairpolicy.evidence.figures import describe_gaps
from fairpolicy.evidence.sample import Sample
from fairpolicy.evidence.tally import INTERSECTION, UNIT, GroupTally, Slot, Sums, Tally
from fairpolicy.evidence.totals import Totals
from fairpolicy.remediation.comparison import undistorted
from fairpolicy.reports.privacy import FEWEST_PEOPLE, NOT_KNOWN, applicants, payers, to_pool, too_few
from fairpolicy.schemas.catalog import MEASURES, METRICS
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.evidence import Attribute, Cell, Evidence, Group
from fairpolicy.schemas.policy import EvidenceNeeds, Policy, Rule
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.verdict import Obstacle, Result, Verdict

TOO_FEW = f"fewer than {FEWEST_PEOPLE}"
Sizes = Callable[[Totals], tuple[float, ...]]
_SMALL_COUNT = re.compile(r"(?<=is not known for )\d applicants \([^)]*\)|(?<=\()\d applicants(?=\): )")


class Breakdown(NamedTuple):
    """The groups of one attribute, with the pool in place of its members."""

    attribute: Attribute
    pooled: tuple[str, ...] = ()

    @property
    def groups(self) -> list[Group]:
        """With those whose group is not known last."""
        return [*self.attribute.groups, *filter(None, [self.attribute.unknown])]

    @property
    def note(self) -> str:
        return pool_note(self.pooled)


def pool_note(pooled: Sequence[str]) -> str:
    names = joined([quoted(name) if name else "the not known" for name in pooled], 12)
    return f"Shown only together, so that no figure rests on {TOO_FEW} people: {names}." if pooled else ""


def pool_name(largest_first: Sequence[str]) -> str:
    first, *others = (name or "not known" for name in largest_first)
    return f"{first} and {others[0] if len(others) == 1 else f'{len(others)} more'} (pooled)"


def group_tally(cells: Iterable[Cell]) -> GroupTally:
    tally = GroupTally()
    for cell in cells:
        weights = (cell.rows, cell.rows) if cell.weight is None else (cell.weight, cell.squared_weight or 0)
        amounts = (cell.rows, *weights, cell.score_sum, cell.squared_score_sum)
        tally.weighs_outcomes_only |= cell.weighs_outcomes_only
        tally.add(Slot(cell.decision, cell.outcome, cell.bin), Sums(*(round(amount * UNIT) for amount in amounts)))
    return tally


def groups_of(attribute: Attribute) -> dict[str, Group]:
    return {group.name: group for group in attribute.groups} | (
        {NOT_KNOWN: attribute.unknown} if attribute.unknown else {}
    )


def _breakdown(evidence: Evidence, attribute: Attribute, sizes_of: Sizes, pooled: Iterable[str] = ()) -> Breakdown:
    groups = groups_of(attribute)
    sizes = {name: sizes_of(Totals.of(group.cells)) for name, group in groups.items()}
    members = sorted(to_pool(sizes, pooled), key=lambda name: (-groups[name].counts.rows, name))
    if not members:
        return Breakdown(attribute)
    cells = [cell for name in members for cell in groups.pop(name).cells]
    unknown, known = groups.pop(NOT_KNOWN, None), list(groups.values())
    # Only a page that pools draws intervals of its own, so only then is NumPy loaded.
    from fairpolicy.evidence.bootstrap import draw_intervals
    from fairpolicy.evidence.measuring import measure_tally

    if not too_few(*sizes_of(Totals.of(cells))):
        measured = measure_tally(Tally(group_tally(cells)), evidence.settings, evidence.data, evidence.model)
        pool = measured.overall.but(name=pool_name(members))
        unknown, known = (pool, known) if members[0] == NOT_KNOWN else (unknown, [*known, pool])
    totals = {group.name: Totals.of(group.cells) for group in known}
    widening = draw_intervals(totals, evidence.settings.seed, evidence.settings.resamples).widening
    shown = attribute.but(groups=known, unknown=unknown, widening=widening)
    return Breakdown(shown.but(gaps=describe_gaps(Sample.of(shown))), tuple(members))


def _breakdowns(evidence: Evidence, sizes_of: Sizes, pooled: Sequence[Sequence[str]]) -> list[Breakdown]:
    """An intersection also pools every cell of a group that its parts pool, or its cells would add up to that group."""
    parts = {each.name: [name_key(part.column) for part in each.parts] for each in evidence.settings.columns.groupings}
    found: dict[str, Breakdown] = {}
    pairs = zip(evidence.attributes, pooled, strict=True)
    for attribute, already in sorted(pairs, key=lambda pair: len(parts.get(pair[0].name, ()))):
        hidden = [found[key].pooled if key in found else () for key in parts.get(attribute.name, ())]
        inherited = [
            name
            for name in groups_of(attribute)
            if any(part in members for part, members in zip(name.split(INTERSECTION), hidden, strict=False))
            or (name == NOT_KNOWN and any(NOT_KNOWN in members for members in hidden))
        ]
        found[name_key(attribute.name)] = _breakdown(evidence, attribute, sizes_of, [*already, *inherited])
    return [found[name_key(each.name)] for each in evidence.attributes]


def needs_outcomes(metric: str) -> bool:
    measures = METRICS[metric].measures
    return not measures or any(MEASURES[each].needs != "decisions" for each in measures)


class Shown:
    """A group with 500 applicants and 5 bad payers is shown among the decisions, and pooled among the outcomes."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.decisions = _breakdowns(evidence, applicants, [()] * len(evidence.attributes))
        self.outcomes = _breakdowns(evidence, payers, [each.pooled for each in self.decisions])
        everybody = Totals.of(evidence.overall.cells)
        self.hides_decisions = too_few(*applicants(everybody))
        self.hides_outcomes = too_few(*payers(everybody))
        self.has_outcomes = bool(evidence.overall.counts.good or evidence.overall.counts.bad)

    def hides(self, metric: str) -> bool:
        """Whether even the figure of all applicants rests on too few."""
        return self.hides_outcomes if needs_outcomes(metric) else self.hides_decisions

    def breakdown(self, attribute: str, metric: str) -> Breakdown | None:
        level = self.outcomes if needs_outcomes(metric) else self.decisions
        return next((each for each in level if name_key(each.attribute.name) == name_key(attribute)), None)

    def has_small_group(self, attribute: str, metric: str) -> bool:
        """Whether a gap that was measured elsewhere, over all groups, may be that of one that is too small."""
        sizes_of = payers if metric not in METRICS or needs_outcomes(metric) else applicants
        named = (each for each in self.evidence.attributes if name_key(each.name) == name_key(attribute))
        return any(too_few(*sizes_of(Totals.of(group.cells))) for each in named for group in each.groups)

    def for_comparison(self, needs: EvidenceNeeds) -> Evidence:
        """With only the gaps and overall figures that may be shown, and that missing outcomes do not distort."""
        attributes = []
        for fine, coarse in zip(self.decisions, self.outcomes, strict=True):
            gaps = {name: gap for name, gap in fine.attribute.gaps.items() if not needs_outcomes(name)}
            gaps |= {name: gap for name, gap in coarse.attribute.gaps.items() if needs_outcomes(name)}
            attributes.append(fine.attribute.but(gaps=gaps))
        overall = self.evidence.overall
        metrics = {name: each for name, each in overall.metrics.items() if not self.hides(name)}
        ranking = None if self.hides_outcomes else self.evidence.ranking
        visible = self.evidence.but(attributes=attributes, overall=overall.but(metrics=metrics), ranking=ranking)
        return undistorted(visible, needs)

    def verdict(self, verdict: Verdict, policies: Sequence[Policy]) -> Verdict:
        """Every outcome stays as it was judged. Only the figures beside it change."""
        rules = {(policy.name, rule.id): (policy, rule) for policy in policies for rule in policy.rules}
        results = [
            self._result(each, *rules[each.policy, each.rule]) if is_measured(each) else each
            for each in verdict.results
        ]
        notes = [_SMALL_COUNT.sub(f"{TOO_FEW} applicants", note) for note in verdict.notes]
        return verdict.but(results=results, notes=notes)

    def _result(self, result: Result, policy: Policy, rule: Rule) -> Result:
        breakdown = self.breakdown(result.attribute, rule.metric) if result.attribute else None
        pooled = set(breakdown.pooled if breakdown else ())
        if not pooled and not self.hides(rule.metric):
            return result
        obstacles = [_without_counts(each) if pooled & set(each.groups) else each for each in result.obstacles]
        why = [each.message for each in obstacles if each.cause != "noise"]
        bare = result.but(value=None, interval=None, marginal=False, groups=[], obstacles=obstacles)
        if result.value is None or (why and METRICS[rule.metric].kind == "support"):
            return bare.but(message=" ".join(why))
        again = judge_sample(policy, rule, Sample.of(breakdown.attribute)) if breakdown and pooled else None
        if again is None or again.value is None or _misleads(rule, result, again.value):
            return bare.but(message=" ".join([f"The figure is withheld: it turns on {TOO_FEW} people.", *why]))
        # The engine's first sentences give the figures, and those after them what stands in the way.
        figures = again.message
        for obstacle in again.obstacles:
            figures = figures.replace(obstacle.message, "") if obstacle.cause != "noise" else figures
        message = " ".join([f"With small groups pooled: {figures[0].lower()}{figures[1:].strip()}", *why])
        return bare.but(
            value=again.value, interval=again.interval, marginal=again.marginal, groups=again.groups, message=message
        )


def is_measured(result: Result) -> bool:
    """Whether the rule is about figures of the evidence."""
    return result.metric in METRICS and METRICS[result.metric].kind not in ("governance", "production")


def _misleads(rule: Rule, result: Result, pooled_value: float) -> bool:
    """Whether the pooled figure lies on the other side of the limit from the one that settled the result."""
    assert result.value is not None
    return result.outcome != "inconclusive" and breaches(rule, pooled_value) != breaches(rule, result.value)


def _without_counts(obstacle: Obstacle) -> Obstacle:
    names = joined([quoted(name) for name in obstacle.groups])
    if obstacle.cause == "small-group":
        advice = "Gather more data, merge groups, or set the group aside in the policy."
        return obstacle.but(message=f"{obstacle.message.partition(':')[0]} in {names}. {advice}")
    if obstacle.cause == "one-sided-outcomes":
        return obstacle.but(message=f"Outcomes are not known alike for the approved and the declined in {names}.")
    return obstacle
