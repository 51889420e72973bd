"""Every way in which policies differ from those before. Which way is looser is for `relaxations` to say."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from fairpolicy.core.formatting import bound_text, joined, quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.explain import explain_rule
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.engine.policy.selection import limits_a_gap
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.results.policies import PolicyChange

Direction = Literal["looser", "stricter", "other"]

_TOLD_APART = ("id", "at_least", "at_most", "limit_for", "limit_from")
_SWITCHES = {
    "warning": ("it counts towards the verdict, and is no longer only a warning", "it is only a warning"),
    "roll_back": ("a breach in production rolls nothing back", "a breach in production may roll back"),
}
"""What is said when each is turned off, and on."""


def differences(now: PolicySet, before: PolicySet) -> list[PolicyChange]:
    """The looser ones first."""
    found = [*_of_lists(now.release, before.release)]
    has_own_limits = any(map(limits_a_gap, [*now.monitor, *before.monitor]))
    for each in _of_lists(_for_the_monitor(now, has_own_limits), _for_the_monitor(before, has_own_limits)):
        if each not in found:
            found.append(each.but(change=f"in production, {each.change}") if has_own_limits else each)
    # Some loosenings show only in the whole, as when the monitor is given other policies to go by.
    told = {each.subject for each in found if each.direction == "looser"}
    unseen = [
        it for it in now.looser_than(before) if (it.rule not in told if it.rule else not _is_told(it.change, found))
    ]
    found += [PolicyChange(direction="looser", subject=it.rule or "Every rule", change=it.change) for it in unseen]
    once = {(each.subject, each.change): each for each in found}.values()
    return sorted(once, key=lambda each: ("looser", "stricter", "other").index(each.direction))


def _is_told(change: str, found: list[PolicyChange]) -> bool:
    return any(change in (each.change, f"in production, {each.change}") for each in found)


def _for_the_monitor(policies: PolicySet, with_borrowed: bool) -> list[Policy]:
    """A monitor with no limits on gaps of its own borrows those for a release, which then are not left out."""
    own = [*policies.monitor, *(it for it in policies.production if it not in (*policies.monitor, *policies.release))]
    borrows = with_borrowed and not any(map(limits_a_gap, own))
    return [*filter(limits_a_gap, policies.release), *own] if borrows else own


def counterpart(policy: Policy, others: Sequence[Policy]) -> Policy | None:
    """The one whose place it takes: of the same name, or else with the most rules in common and the fewest others."""

    def shared(other: Policy) -> int:
        return len({each.id for each in other.rules} & {each.id for each in policy.rules})

    of_its_kind = (each for each in others if bool(each.monitoring) == bool(policy.monitoring))
    alike = [each for each in of_its_kind if each.name == policy.name or shared(each) or policy.monitoring]
    return max(alike, key=lambda each: (each.name == policy.name, shared(each), -len(each.rules)), default=None)


def counterparts(policies: Sequence[Policy], others: Sequence[Policy]) -> Iterator[tuple[Policy, Policy | None]]:
    """No two take the place of the same one, and a namesake has the first claim."""
    left, names = list(others), {each.name for each in others}
    for policy in sorted(policies, key=lambda each: each.name not in names):
        if earlier := counterpart(policy, left):
            left.remove(earlier)
        yield policy, earlier


def _of_lists(now: Sequence[Policy], before: Sequence[Policy]) -> Iterator[PolicyChange]:
    left = list(before)
    for policy, earlier in counterparts(now, before):
        if earlier is None:
            yield from (_added(policy, rule) for rule in policy.rules)
        else:
            left.remove(earlier)
            yield from _of_policy(policy, earlier)
    yield from (_left_out(rule) for policy in left for rule in policy.rules)


def _added(policy: Policy, rule: Rule) -> PolicyChange:
    return PolicyChange(
        direction="stricter", subject=rule.id, change=f"it is new. {' '.join(explain_rule(policy, rule))}"
    )


def _left_out(rule: Rule) -> PolicyChange:
    return PolicyChange(direction="looser", subject=rule.id, change="it is left out")


def _direction(now: Policy, before: Policy) -> Direction:
    is_looser, is_stricter = bool(loosenings([now], [before])), bool(loosenings([before], [now]))
    return "other" if is_looser == is_stricter else "looser" if is_looser else "stricter"


def _of_policy(now: Policy, before: Policy) -> Iterator[PolicyChange]:
    earlier = {each.id: each for each in before.rules}
    for rule in now.rules:
        old = earlier.pop(rule.id, None)
        if old is None:
            yield _added(now, rule)
            continue
        for is_now, was, change in _of_rule(rule, old):
            direction = _direction(before.but(rules=[is_now]), before.but(rules=[was]))
            yield PolicyChange(direction=direction, subject=rule.id, change=change)
    yield from map(_left_out, earlier.values())

    # The version of one policy says nothing of another's.
    keys = [each for each in _OF_A_POLICY if each != "version" or now.name == before.name]
    steps = [(before.but(**{key: new}), key, new, old) for key, new, old in _unequal(now, before, keys)]
    for part in ("evidence", "monitoring"):
        settings, were = getattr(now, part), getattr(before, part)
        for key, new, old in _unequal(settings, were) if settings and were else ():
            steps.append((before.but(**{part: were.but(**{key: new})}), key, new, old))
    for step, key, new, old in steps:
        yield PolicyChange(direction=_direction(step, before), subject=now.name, change=_is_not(key, new, old))


_OF_A_POLICY = ("name", "version", "title", "require_attributes", "format_version")


def _of_rule(now: Rule, before: Rule) -> Iterator[tuple[Rule, Rule, str]]:
    """Each change on its own: the rule with it, the rule without it, and the words."""
    plain = before.but(limit_for={})
    if (now.bound, now.limit) != (before.bound, before.limit):
        yield _with_limit_of(now, plain), plain, _limits(now, before)
    for attribute in {name_key(name): name for name in (*before.limit_for, *now.limit_for)}.values():
        new, old = now.for_attribute(attribute), before.for_attribute(attribute)
        if (new.bound, new.limit) != (old.bound, old.limit):
            yield _with_limit_of(new, plain), _with_limit_of(old, plain), f"for {attribute}, {_limits(new, old)}"
    for key, value, was in _unequal(now, before, [each for each in Rule.model_fields if each not in _TOLD_APART]):
        if key == "attributes":
            words = f"it applies to {_attributes(value)}, and applied to {_attributes(was)}"
        else:
            words = _SWITCHES[key][value] if key in _SWITCHES else _is_not(key, value, was)
        yield plain.but(**{key: value}), plain, words


def _with_limit_of(rule: Rule, other: Rule) -> Rule:
    return other.but(at_least=rule.at_least, at_most=rule.at_most)


def _limits(now: Rule, before: Rule) -> str:
    new, old = (bound_text(each.bound, each.limit) if each.bound else "none" for each in (now, before))
    return f"the limit is {new}, not {old}"


def _attributes(names: list[str] | None) -> str:
    return f"{joined(names, len(names))} only" if names else "every attribute"


def _unequal(now: Model, before: Model, keys: Sequence[str] = ()) -> Iterator[tuple[str, Any, Any]]:
    for key in keys or type(now).model_fields:
        if (new := getattr(now, key)) != (old := getattr(before, key)):
            yield key, new, old


def _is_not(key: str, new: Any, old: Any) -> str:
    return f"{key} is {_shown(new)}, not {_shown(old)}"


def _shown(value: Any) -> str:
    if isinstance(value, Model | dict):
        return "; ".join(f"{key}: {_shown(each)}" for key, each in dict(value).items()) or "empty"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]" if value else "empty"
    if isinstance(value, bool):
        return str(value).lower()
    return "empty" if value is None else quoted(value, len(value)) if isinstance(value, str) else f"{value:.12g}"
