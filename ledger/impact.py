"""What a draft policy would have changed: each recorded release judged again, as of its own day."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from fairpolicy.engine.judge import judge, overall_outcome
from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader
from fairpolicy.ledger.dossiers import DOSSIER_FILE
from fairpolicy.ledger.history import production_history
from fairpolicy.ledger.verdicts import EVIDENCE_FILE, VERDICT_FILE, policy_content, stored_policies
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.verdict import Result, Verdict

_NOT_POLICIES = (EVIDENCE_FILE, DOSSIER_FILE, VERDICT_FILE)


class RuleChange(NamedTuple):
    was: Result | None
    """None for a rule that the draft adds."""
    would_be: Result | None
    """None for one that it drops."""


class Effect(NamedTuple):
    record: Record
    would_be: str
    is_live: bool
    """Its version is in production now."""
    changes: list[RuleChange]

    @property
    def changes_verdict(self) -> bool:
        return self.would_be != self.record.outcome


class Impact(NamedTuple):
    judged: int
    effects: list[Effect]
    """On the verdicts in which any rule's outcome would change, oldest first."""


class _Plan(NamedTuple):
    """How drafts bear on the verdicts that were got under one set of policies."""

    replaced: set[str]
    unchanged: set[tuple[str, str]]
    """By policy and id, the rules that a draft keeps as they are. Their results stand as recorded."""
    to_judge: list[Policy]

    def divide(self, results: list[Result]) -> tuple[list[Result], list[Result]]:
        """Those that stand, and those that are replaced."""
        sides: tuple[list[Result], list[Result]] = ([], [])
        for each in results:
            sides[each.policy in self.replaced and (each.policy, each.rule) not in self.unchanged].append(each)
        return sides


def _plan(applied: list[Policy], drafts: Sequence[Policy]) -> _Plan:
    names, ids = {each.name for each in drafts}, {rule.id for each in drafts for rule in each.rules}
    replaced = [each for each in applied if each.name in names or any(rule.id in ids for rule in each.rules)]
    applied_names = [each.name for each in applied]
    unchanged, to_judge = set(), []
    for draft in drafts:
        asked = policy_content(draft)["rules"]
        same = {
            (policy.name, name)
            for policy in replaced
            if policy.evidence == draft.evidence and applied_names.count(policy.name) == 1
            for name, rule in policy_content(policy)["rules"].items()
            if asked.get(name) == rule
        }
        unchanged |= same
        to_judge.append(draft.but(rules=[rule for rule in draft.rules if all(rule.id != name for _, name in same)]))
    return _Plan({each.name for each in replaced}, unchanged, to_judge)


def impact_of(
    ledger: Reader,
    drafts: Sequence[Policy],
    model: str | None = None,
    since: datetime | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Impact:
    """A draft takes the place of each policy with which it shares a name or a rule. The others' results stand."""
    if any(each.monitoring for each in drafts):
        raise InputError("a policy for production is not judged at release. Try it with `monitor run --backtest`")

    @cache
    def live_version(name: str | None) -> str | None:
        history = production_history(ledger, name) if name else []
        return history[-1].version if history else None

    plans: dict[tuple[str, ...], _Plan] = {}
    judged, effects, size = 0, [], ledger.size
    for record in ledger.records(kind=kinds.VERDICT, model=model, since=since):
        applied = tuple(digest for name, digest in record.files.items() if name not in _NOT_POLICIES)
        if applied not in plans:
            plans[applied] = _plan(stored_policies(ledger, record), drafts)
        standing, replaced = plans[applied].divide(ledger.parsed(record, VERDICT_FILE, Verdict).results)
        # The bundle was checked against its counts when it was recorded, and its hash was checked just now.
        evidence, dossier = ledger.parsed(record, EVIDENCE_FILE, Evidence), ledger.parsed(record, DOSSIER_FILE, Dossier)
        after = judge(evidence, plans[applied].to_judge, dossier, record.event_at).results
        outcome, changes = overall_outcome([*standing, *after]), _changes(replaced, after)
        if changes or outcome != record.outcome:
            is_live = record.version is not None and record.version == live_version(record.model)
            effects.append(Effect(record, outcome, is_live, changes))
        judged += 1
        progress(record.index / size)
    if not judged:
        raise InputError("no recorded verdict matches, so there is nothing to try the draft on", ledger.store.location)
    return Impact(judged, effects)


def _changes(before: list[Result], after: list[Result]) -> list[RuleChange]:
    """A rule that is added or dropped is a change only where it does not pass."""

    def standing(result: Result | None) -> tuple[str, bool]:
        return (result.outcome, result.warning) if result and result.outcome != "pass" else ("pass", False)

    old, new = ({(each.rule, each.attribute): each for each in results} for results in (before, after))
    pairs = (RuleChange(old.get(key), new.get(key)) for key in old | new)
    return [each for each in pairs if standing(each.was) != standing(each.would_be)]
