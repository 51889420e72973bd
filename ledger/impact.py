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
from fairpolicy.ledger.verdicts import EVIDENCE_FILE, VERDICT_FILE, stored_policies
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.verdict import Result, Verdict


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

    names, ids = {each.name for each in drafts}, {rule.id for each in drafts for rule in each.rules}
    judged, effects, size = 0, [], ledger.size
    for record in ledger.records(kind=kinds.VERDICT, model=model, since=since):
        applied = stored_policies(ledger, record)
        replaced = names | {each.name for each in applied if any(rule.id in ids for rule in each.rules)}
        before = ledger.parsed(record, VERDICT_FILE, Verdict).results
        # The bundle was checked against its counts when it was recorded, and its hash was checked just now.
        evidence, dossier = ledger.parsed(record, EVIDENCE_FILE, Evidence), ledger.parsed(record, DOSSIER_FILE, Dossier)
        after = judge(evidence, drafts, dossier, record.event_at).results
        outcome = overall_outcome([*(each for each in before if each.policy not in replaced), *after])
        changes = _changes([each for each in before if each.policy in replaced], after)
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
