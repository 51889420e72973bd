"""A bundle and its verdict as a page may show them: as they are, unless a group is too small (see `privacy`)."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fairpolicy.analysis.comparison import undistorted
from fairpolicy.core.formatting import joined, quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.messages.verdict import reworded
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.results import new_reason, statements_of
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.summary import describe_gaps, with_newer_gaps
from fairpolicy.evidence.tally.model import INTERSECTION, GroupTally, Tally
from fairpolicy.reports.suppression.small_cells import FEWEST_PEOPLE, NOT_KNOWN, applicants, payers, to_pool, too_few
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Attribute, Evidence, Group
from fairpolicy.schemas.policy import EvidenceNeeds, Policy, Rule
from fairpolicy.schemas.verdict import InconclusiveReason, Result, Verdict

TOO_FEW = f"fewer than {FEWEST_PEOPLE}"
Sizes = Callable[[GroupCounts], tuple[float, ...]]
_COUNT_PEOPLE = ("not-known", "set-aside", "small-groups", "one-sided-outcomes")
"""The notes that give a number of one group. Each has a twin without it."""


class PooledGroups(NamedTuple):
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


def groups_of(attribute: Attribute) -> dict[str, Group]:
    return {group.name: group for group in attribute.groups} | (
        {NOT_KNOWN: attribute.unknown} if attribute.unknown else {}
    )


def _breakdown(evidence: Evidence, attribute: Attribute, sizes_of: Sizes, pooled: Iterable[str] = ()) -> PooledGroups:
    groups = groups_of(attribute)
    sizes = {name: sizes_of(GroupCounts.of(group.cells)) for name, group in groups.items()}
    members = sorted(to_pool(sizes, pooled), key=lambda name: (-groups[name].counts.rows, name))
    if not members:
        return PooledGroups(attribute)
    cells = [cell for name in members for cell in groups.pop(name).cells]
    unknown, known = groups.pop(NOT_KNOWN, None), list(groups.values())
    # Only a page that pools draws intervals of its own, so only then is NumPy loaded.
    from fairpolicy.evidence.measure import measure_tally
    from fairpolicy.evidence.metrics.bootstrap import draw_intervals

    if not too_few(*sizes_of(GroupCounts.of(cells))):
        measured = measure_tally(Tally(GroupTally.of(cells)), evidence.settings, evidence.data, evidence.model)
        pool = measured.overall.but(name=pool_name(members))
        unknown, known = (pool, known) if members[0] == NOT_KNOWN else (unknown, [*known, pool])
    totals = {group.name: GroupCounts.of(group.cells) for group in known}
    widening = draw_intervals(totals, evidence.settings.seed, evidence.settings.resamples).widening
    shown = attribute.but(groups=known, unknown=unknown, widening=widening)
    return PooledGroups(shown.but(gaps=describe_gaps(AttributeCounts.of(shown))), tuple(members))


def _breakdowns(evidence: Evidence, sizes_of: Sizes, pooled: Sequence[Sequence[str]]) -> list[PooledGroups]:
    """An intersection also pools every cell of a group that its parts pool, or its cells would add up to that group."""
    parts = {each.name: [name_key(part.column) for part in each.parts] for each in evidence.settings.columns.groupings}
    found: dict[str, PooledGroups] = {}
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


class RedactedEvidence:
    """A group with 500 applicants and 5 bad payers is shown among the decisions, and pooled among the outcomes."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence = with_newer_gaps(evidence)
        self.decisions = _breakdowns(evidence, applicants, [()] * len(evidence.attributes))
        self.outcomes = _breakdowns(evidence, payers, [each.pooled for each in self.decisions])
        everybody = GroupCounts.of(evidence.overall.cells)
        self.hides_decisions = too_few(*applicants(everybody))
        self.hides_outcomes = too_few(*payers(everybody))
        self.has_outcomes = bool(evidence.overall.counts.good or evidence.overall.counts.bad)

    def hides(self, metric: str) -> bool:
        """Whether even the figure of all applicants rests on too few."""
        return self.hides_outcomes if METRICS[metric].needs_outcomes else self.hides_decisions

    def breakdown(self, attribute: str, metric: str) -> PooledGroups | None:
        level = self.outcomes if METRICS[metric].needs_outcomes else self.decisions
        return next((each for each in level if name_key(each.attribute.name) == name_key(attribute)), None)

    def has_small_group(self, attribute: str, metric: str) -> bool:
        """Whether a gap that was measured elsewhere, over all groups, may be that of one that is too small."""
        sizes_of = payers if metric not in METRICS or METRICS[metric].needs_outcomes else applicants
        named = (each for each in self.evidence.attributes if name_key(each.name) == name_key(attribute))
        return any(too_few(*sizes_of(GroupCounts.of(group.cells))) for each in named for group in each.groups)

    def for_comparison(self, needs: EvidenceNeeds) -> Evidence:
        """With only the gaps and overall figures that may be shown, and that missing outcomes do not distort."""
        attributes = []
        for fine, coarse in zip(self.decisions, self.outcomes, strict=True):
            gaps = {name: gap for name, gap in fine.attribute.gaps.items() if not METRICS[name].needs_outcomes}
            gaps |= {name: gap for name, gap in coarse.attribute.gaps.items() if METRICS[name].needs_outcomes}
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
        caveats = [
            _withheld(it) if it.code in _COUNT_PEOPLE and too_few(it.fields["rows"]) else it for it in verdict.caveats
        ]
        # A committee needs the finding, not what to type next.
        return reworded(verdict.but(results=results, caveats=caveats), commands=False)

    def _result(self, result: Result, policy: Policy, rule: Rule) -> Result:
        breakdown = self.breakdown(result.attribute, rule.metric) if result.attribute else None
        pooled = set(breakdown.pooled if breakdown else ())
        if not pooled and not self.hides(rule.metric):
            return result
        reasons = [_without_counts(each) if pooled & set(each.groups) else each for each in result.obstacles]
        why = statements_of(each for each in reasons if each.cause != "noise")
        bare = result.but(value=None, interval=None, marginal=False, groups=[], obstacles=reasons)
        if result.value is None or (why and METRICS[rule.metric].kind == "support"):
            return bare.but(statements=why)
        again = judge_attribute(policy, rule, AttributeCounts.of(breakdown.attribute)) if breakdown and pooled else None
        if again is None or again.value is None or _misleads(rule, result, again.value):
            return bare.but(statements=[Note.of("withheld", fewest=FEWEST_PEOPLE), *why])
        in_the_way = statements_of(each for each in again.obstacles if each.cause != "noise")
        figures = [Note.of("pooled"), *(each for each in again.statements if each not in in_the_way)]
        shown = {name: getattr(again, name) for name in ("value", "interval", "marginal", "groups")}
        return bare.but(**shown, statements=[*figures, *why])


def _misleads(rule: Rule, result: Result, pooled_value: float) -> bool:
    """Whether the pooled figure lies on the other side of the limit from the one that settled the result."""
    assert result.value is not None
    return result.outcome != "inconclusive" and breaches(rule, pooled_value) != breaches(rule, result.value)


def _withheld(note: Note, **fields: object) -> Note:
    return Note(code=f"{note.code}-withheld", fields=note.fields | fields | {"fewest": FEWEST_PEOPLE})


def _without_counts(reason: InconclusiveReason) -> InconclusiveReason:
    names = list(map(quoted, reason.groups))
    notes = (_withheld(each, names=names) if each.code in _COUNT_PEOPLE else each for each in reason.statements)
    return new_reason(reason.cause, *notes, groups=reason.groups)


def is_measured(result: Result) -> bool:
    """Whether the rule is about figures of the evidence. That on required attributes has no metric."""
    return result.metric in METRICS and METRICS[result.metric].is_measured
