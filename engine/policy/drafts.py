"""A draft of one policy: changing it, placing its mistakes, and putting it among the policies in force. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fairpolicy.core.errors import InputError, NotFoundError, Problem, RefusedError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.differences import counterpart, counterparts
from fairpolicy.engine.policy.explain import subject_of
from fairpolicy.engine.policy.load import load_documents
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.written import Chain, PlacedDocument
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.results.drafts import MetricTerms, Mistake


class Attempt(NamedTuple):
    chain: Chain
    policy: Policy | None
    """None where there are mistakes."""
    mistakes: list[Mistake]


def all_of(policies: PolicySet) -> list[Policy]:
    """With the shipped policy for production, where that is the one that applies."""
    return list({each.name: each for each in (*policies.release, *policies.monitor, *policies.production)}.values())


def named(policies: PolicySet, name: str) -> Policy:
    found = {each.name: each for each in all_of(policies)}
    if name not in found:
        raise NotFoundError(f"no policy called {quoted(name)} is in force. {suggestion(name, found)}")
    return found[name]


def replaced_by(draft: Policy, policies: PolicySet, name: str | None) -> Policy | None:
    """The one of that name or, where that is no longer in force, the one that is most like the draft."""
    chosen = next((each for each in all_of(policies) if each.name == name), None)
    return chosen or counterpart(draft, _replaceable(policies, [draft]))


def _replaceable(policies: PolicySet, drafts: Sequence[Policy]) -> list[Policy]:
    """Limits that only the monitor goes by give way to their namesake alone: any other draft is for a release."""
    names = {each.name for each in (*policies.release, *drafts)}
    return [each for each in all_of(policies) if each.monitoring or each.name in names]


def with_draft(policies: PolicySet, draft: Policy, replaced: Policy | None) -> PolicySet:
    """All the others stay."""
    release, monitor = ([draft if replaced and it.name == replaced.name else it for it in side] for side in policies)
    if draft not in (*release, *monitor):
        (monitor if draft.monitoring else release).append(draft)
    return PolicySet(release, monitor)


def with_drafts(policies: PolicySet, drafts: Sequence[Policy], *, only: bool = False) -> PolicySet:
    """What adopting them puts in force. With `only`, they replace all the policies of their kind."""
    names = [each.name for each in drafts]
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise RefusedError(f"two of the policies are called {quoted(twice)}")
    if only:
        release, monitor = ([it for it in drafts if bool(it.monitoring) == kind] for kind in (False, True))
        return PolicySet(release or policies.release, monitor or policies.monitor)
    for draft, replaced in counterparts(drafts, _replaceable(policies, drafts)):
        if misfit := next(misfits(draft, policies, replaced), None):
            raise RefusedError(misfit.cause)
        policies = with_draft(policies, draft, replaced)
    return policies


def misfits(draft: Policy, policies: PolicySet, replaced: Policy | None) -> Iterator[Mistake]:
    if any(each.name == draft.name and each != replaced for each in all_of(policies)):
        yield Mistake(place=("policy",), cause=f"another policy in force is called {quoted(draft.name)}")
    if replaced and bool(replaced.monitoring) != bool(draft.monitoring):
        kinds = ("a release", "production") if draft.monitoring else ("production", "a release")
        yield Mistake(
            place=(), cause=f"{replaced.name} is for {kinds[0]}, and one for {kinds[1]} cannot take its place"
        )


def metric_terms() -> dict[str, MetricTerms]:
    return {
        name: MetricTerms(
            subject=subject_of(name).rstrip(","),
            limits=list(each.limits),
            is_measured=each.is_measured,
            is_by_attribute=each.is_by_attribute,
            is_for_production=each.kind == "production",
        )
        for name, each in METRICS.items()
    }


def own_rules(document: PlacedDocument) -> list[str]:
    return [each["id"] for each in document.data.get("rules", []) if "metric" in each]


def attempt(chain: Chain, changes: Mapping[str, Any], add: Mapping[str, Any] | None) -> Attempt:
    """Every mistake at once, each by its key. The rules that find them are those that load any policy."""
    mistakes, added = [], None
    if add:
        added = str(add.get("id") or "").strip()
        taken = {each.id for each in policy.rules} if (policy := attempt(chain, {}, None).policy) else set()
        if not added or added in taken:
            cause = f"there is a rule {quoted(added)} already" if added else "a new rule needs a short name"
            mistakes.append(Mistake(place=("add", "id"), cause=cause))
            added = "\N{HORIZONTAL ELLIPSIS}"  # its other mistakes are still looked for
        if not add.get("metric"):
            mistakes.append(Mistake(place=("add", "metric"), cause="a new rule needs something to measure"))
        else:
            changes = {**changes, "rules": {**changes.get("rules", {}), added: {**add, "id": added}}}
    if changes:
        from fairpolicy.engine.policy.editing import edited

        chain = [edited(chain[0], changes), *chain[1:]]
    documents: list[PlacedDocument] = []
    try:
        documents += map(PlacedDocument, chain)
        policy = load_documents(documents)
    except InputError as error:
        placed = _placed(documents[0], added) if documents and changes else []
        return Attempt(
            chain, None, [*mistakes, *(placed or [Mistake(place=(), cause=str(it)) for it in error.problems])]
        )
    mistakes += _still_inherited(policy, changes.get("rules", {}), added)
    return Attempt(chain, None if mistakes else policy, mistakes)


def _placed(document: PlacedDocument, added: str | None) -> list[Mistake]:
    found = []
    for location, cause in document.placed:
        place = [str(each) for each in location]
        if place[:1] == ["rules"] and place[1:]:
            name = document.data["rules"][location[1]].get("id")
            place[:2] = ["add"] if name == added else ["rules", str(name)]
        found.append(Mistake(place=tuple(place), cause=Problem(cause).cause))
    return found


def _still_inherited(policy: Policy, changes: Mapping[str, Any], added: str | None) -> Iterator[Mistake]:
    """What is taken out of this file comes back from the one that it extends, which is not what was asked."""
    source = f"comes from {policy.extends[0] if policy.extends else policy.name}"
    for rule in (each for each in policy.rules if each.id in changes and each.id != added):
        place, change = ("rules", rule.id), changes[rule.id]
        if change is None:
            yield Mistake(place=place, cause=f"the rule {source}, so it cannot be removed. It can be made a warning")
            continue
        for key in ("at_least", "at_most", "attributes"):
            if change.get(key, "") is None and getattr(rule, key) is not None:
                what = "list of attributes" if key == "attributes" else "limit"
                yield Mistake(place=(*place, key), cause=f"the {what} {source}, so it can be changed but not removed")
        for attribute, limit in (change.get("limit_for") or {}).items():
            if limit is None and name_key(attribute) in map(name_key, rule.limit_for):
                cause = f"the limit for {attribute} {source}, so it can be changed but not removed"
                yield Mistake(place=(*place, "limit_for", attribute), cause=cause)
