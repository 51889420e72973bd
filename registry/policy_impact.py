"""What a draft policy would have changed: each recorded release judged again, as of its own day."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, lru_cache, partial
from typing import NamedTuple

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.formatting import joined
from fairpolicy.engine.judge import judge, overall_outcome
from fairpolicy.engine.policy.load import looser_than_shipped
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.adoptions import models_with_own_policies
from fairpolicy.registry.deployment_history import live_version
from fairpolicy.registry.dossier import DOSSIER_FILE, EVIDENCE_FILE, VERDICT_FILE
from fairpolicy.registry.stored_policies import policy_content, stored_policies
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Loosening, Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.policies import ChangedVerdict, PolicyImpact, RuleChange
from fairpolicy.schemas.verdict import Result, Verdict, VerdictOutcome

_NOT_POLICIES = (EVIDENCE_FILE, DOSSIER_FILE, VERDICT_FILE)


class _Plan(NamedTuple):
    """Which results the drafts replace, in the verdicts of one set of policies."""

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


class Replacement(NamedTuple):
    """A change to the policies in force, as it bears on those of a past verdict.

    One that is no longer in force gives way to a draft with which it shares a name or a rule.
    """

    drafts: Sequence[Policy]
    dropped: Sequence[str] = ()
    kept: Sequence[str] = ()
    """With `dropped`, the names of all the policies in force."""

    def replaced(self, applied: Sequence[Policy]) -> list[Policy]:
        names = {*self.dropped, *(each.name for each in self.drafts)}
        ids = {rule.id for each in self.drafts for rule in each.rules}
        others = (each for each in applied if each.name not in self.kept)
        return [each for each in others if each.name in names or any(rule.id in ids for rule in each.rules)]

    def result(self, applied: Sequence[Policy]) -> list[Policy]:
        replaced = {each.name for each in self.replaced(applied)}
        return [*self.drafts, *(each for each in applied if each.name not in replaced)]


def _plan(applied: list[Policy], replacement: Replacement) -> _Plan:
    replaced = replacement.replaced(applied)
    applied_names = [each.name for each in applied]
    unchanged, to_judge = set(), []
    for draft in replacement.drafts:
        asked = policy_content(draft)["rules"]
        same = {
            (policy.name, name)
            for policy in replaced
            if (policy.format_version, policy.evidence) == (draft.format_version, draft.evidence)
            and applied_names.count(policy.name) == 1
            for name, rule in policy_content(policy)["rules"].items()
            if asked.get(name) == rule
        }
        unchanged |= same
        to_judge.append(draft.but(rules=[rule for rule in draft.rules if all(rule.id != name for _, name in same)]))
    return _Plan({each.name for each in replaced}, unchanged, to_judge)


class _Effect(NamedTuple):
    would_be: VerdictOutcome
    changes: tuple[RuleChange, ...]


@lru_cache(maxsize=16)
def _effects_so_far(*asked: tuple[str, ...]) -> dict[str, _Effect]:
    """By the hash of a verdict's record, which with what is `asked` fixes all the inputs, so that none goes stale.

    A console shows a draft's impact when it is tried, saved and submitted, and again to whoever approves it.
    """
    return {}


def _effect(ledger: Reader, record: Record, plan: _Plan) -> _Effect:
    standing, replaced = plan.divide(ledger.parsed(record, VERDICT_FILE, Verdict).results)
    # The bundle was checked against its counts when it was recorded, and its hash is checked now.
    evidence, dossier = ledger.parsed(record, EVIDENCE_FILE, Evidence), ledger.parsed(record, DOSSIER_FILE, Dossier)
    after = judge(evidence, plan.to_judge, dossier, record.event_at).results if plan.to_judge else []
    return _Effect(overall_outcome([*standing, *after]), tuple(_changes(replaced, after)))


def _replacement(asked: Sequence[Policy], in_force: Sequence[Policy], named: Sequence[Policy]) -> Replacement:
    """The drafts are those that are new or, if none is, those that are named."""
    # A file of the configuration is in force as soon as it is edited, so being in force does not make it old.
    settled = [(it.name, policy_content(it)) for it in in_force if it.adopted_in is not None or it not in named]
    drafts = [it.but(adopted_in=None) for it in asked if (it.name, policy_content(it)) not in settled] or named
    kept = {each.name for each in asked} - {each.name for each in drafts}
    return Replacement(drafts, [each.name for each in in_force if each.name not in kept], sorted(kept))


def impact_of_adopting(
    ledger: Reader,
    asked: Sequence[Policy],
    in_force: Sequence[Policy],
    now: datetime,
    model: str | None,
    *,
    named: Sequence[Policy] = (),
    since: datetime | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> PolicyImpact:
    """Of a whole set of policies for a release, in place of those in force. `named` are those that were asked about.

    The results of the policies that stay as they are stand as recorded.
    """
    drafts, dropped, kept = replacement = _replacement(asked, in_force, named)
    live_version_of = cache(partial(live_version, ledger))
    left_out = [] if model else models_with_own_policies(ledger, now)

    known = _effects_so_far(tuple(each.model_dump_json() for each in drafts), tuple(dropped), tuple(kept))
    plans: dict[tuple[str, ...], _Plan] = {}
    judged, effects, size = 0, [], ledger.size
    for record in ledger.records(kind=kinds.VERDICT, model=model, since=since):
        if record.model in left_out:
            continue
        if record.hash not in known:
            applied = tuple(digest for name, digest in record.files.items() if name not in _NOT_POLICIES)
            if applied not in plans:
                plans[applied] = _plan(stored_policies(ledger, record), replacement)
            known[record.hash] = _effect(ledger, record, plans[applied])
        outcome, changes = known[record.hash]
        if changes or outcome != record.outcome:
            is_live = bool(record.model and record.version and record.version == live_version_of(record.model))
            about = {"record": record.index, "at": record.event_at, "model": record.model, "version": record.version}
            change = {"in_production": is_live, "was": record.outcome, "would_be": outcome, "results": changes}
            effects.append(ChangedVerdict.model_validate(about | change))
        judged += 1
        progress(record.index / size)
    if not judged:
        but = f", but for models with policies of their own ({joined(left_out)})" if left_out else ""
        cause = f"no recorded verdict matches{but}, so there is nothing to try the draft on"
        raise NotFoundError(cause, ledger.store.location)
    return PolicyImpact(
        judged=judged,
        changed=[each for each in effects if each.would_be != each.was],
        changed_in_rules_only=[each for each in effects if each.would_be == each.was],
        looser=_looser(asked, in_force),
        left_out=left_out,
        drafts=[each.name for each in named or asked],
        asked=list(asked),
    )


def _looser(together: Sequence[Policy], in_force: Sequence[Policy]) -> list[Loosening]:
    found = [*loosenings(together, in_force), *looser_than_shipped(together)]
    return list({(each.rule, each.change): each for each in reversed(found)}.values())[::-1]


def _changes(before: list[Result], after: list[Result]) -> list[RuleChange]:
    """A rule that is added or dropped is a change only where it does not pass."""

    def standing(result: Result | None) -> tuple[str, bool]:
        return (result.outcome, result.warning) if result and result.outcome != "pass" else ("pass", False)

    old, new = ({(each.rule, each.scope): each for each in results} for results in (before, after))
    pairs = ((old.get(key), new.get(key)) for key in old | new)
    return [RuleChange(was=was, would_be=now) for was, now in pairs if standing(was) != standing(now)]
