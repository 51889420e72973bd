"""Warnings about policies that load, but that cannot mean what their author meant."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from fairpolicy.core.errors import Problem
from fairpolicy.core.formatting import bound_text, counted, limit_text
from fairpolicy.core.normalise import name_key
from fairpolicy.core.strict_yaml import Document
from fairpolicy.engine.limits import as_written
from fairpolicy.engine.policy.load import is_policy_file, load_policies, load_policy, looser_than_shipped, shipped_names
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.policy import Loosening, Policy, Rule

_COMPLEMENTS = {"bad_rate_among_approved": "precision"}


class _Placed(NamedTuple):
    rule: Rule
    file: str
    line: int | None
    """None for a rule that the file only inherits."""

    def warning(self, cause: str) -> Problem:
        return Problem(cause, self.file, f"line {self.line}" if self.line else None)


def lint(references: Sequence[str]) -> list[Problem]:
    """Mistakes are raised, exactly as when a check loads these policies."""
    references = list(dict.fromkeys(references))
    loaded = dict(zip(references, load_policies(references), strict=True))
    warnings: list[Problem] = []
    placed: list[_Placed] = []
    for reference, policy in loaded.items():
        lines = _rule_lines(Document.read(Path(reference))) if is_policy_file(reference) else {}
        own = [_Placed(rule, reference, lines.get(rule.id)) for rule in policy.rules]
        warnings += _of_file(policy, own, reference)
        warnings += [_loosening(each, own, reference) for each in policy.looser]
        placed += own
    for each in looser_than_shipped(list(loaded.values())):
        if not any((each.rule, each.change) == (it.rule, it.change) for one in loaded.values() for it in one.looser):
            warnings.append(_loosening(each, placed, ", ".join(references)))
    warnings += [warning for pair in permutations(placed, 2) for warning in _contradiction(*pair)]
    return list(dict.fromkeys(warnings))


def lint_document(policy: Policy, document: Document) -> list[Problem]:
    """Without the ways in which it is looser, for a caller that lists those itself."""
    lines = _rule_lines(document)
    placed = [_Placed(rule, document.file, lines.get(rule.id)) for rule in policy.rules]
    contradictions = [warning for pair in permutations(placed, 2) for warning in _contradiction(*pair)]
    return list(dict.fromkeys([*_of_file(policy, placed, document.file), *contradictions]))


def _of_file(policy: Policy, own: list[_Placed], file: str) -> Iterator[Problem]:
    yield from (each.warning(cause) for each in own for cause in _of_rule(each.rule, policy))
    yield from (Problem(cause, file) for cause in _of_policy(policy))
    yield from (warning for pair in permutations(own, 2) for warning in _outdone(*pair))


def _loosening(found: Loosening, placed: list[_Placed], file: str) -> Problem:
    cause = f"{found.rule or 'every rule'} is looser than in {found.than}: {found.change}"
    written = next((each for each in placed if each.rule.id == found.rule and each.line), None)
    if written and written.rule.attributes:
        cause += ". To give one attribute a limit of its own and keep the rule for the others, write limit_for"
    return written.warning(cause) if written else Problem(cause, file)


def _rule_lines(document: Document) -> dict[str, int]:
    return {rule["id"]: document.line(("rules", index)) for index, rule in enumerate(document.data.get("rules", []))}


def _of_rule(rule: Rule, policy: Policy) -> Iterator[str]:
    metric = METRICS[rule.metric]
    if rule.limit is None:
        shipped = rule.limit_from in shipped_names() and any(
            (each.id, each.metric) == (rule.id, rule.metric) for each in load_policy(rule.limit_from).rules
        )
        if metric.limits and not shipped:
            yield f"{rule.id} can never fail: it has no limit, so it only reports. Give it {' or '.join(metric.limits)}"
        return
    if metric.highest == 1 and metric.kind != "governance":
        easiest, hardest = (metric.lowest, 1) if rule.at_most is None else (1, metric.lowest)
        if rule.limit == easiest:
            yield f"{rule.id} can never fail: {rule.metric} is always {_limit(rule)}"
        elif rule.limit == hardest:
            yield f"{rule.id} will hardly ever pass: real data does not give exactly {rule.limit:g}"
    if metric.kind == "support" and rule.limit < policy.evidence.group_size_at_least:
        least = policy.evidence.group_size_at_least
        yield (
            f"{rule.id} is content with {limit_text(rule.limit)} good and bad payers, but group_size_at_least asks for"
            f" {least:,}, so other rules will be inconclusive where it passes"
        )


def _of_policy(policy: Policy) -> Iterator[str]:
    if all(rule.warning for rule in policy.rules):
        yield "nothing can fail it: every rule is only a warning"
    needs = policy.evidence
    if needs.unknown_share_at_most == 1:
        yield "unknown_share_at_most is 1, so an attribute can pass though it is known for hardly anybody"
    if needs.set_aside_below > needs.group_size_at_least:
        yield (
            f"set_aside_below is {needs.set_aside_below:,}, so groups that are large enough to be judged"
            f" ({counted(needs.group_size_at_least, 'applicant')}) can never fail"
        )


def _limit(rule: Rule) -> str:
    return bound_text(rule.bound, rule.limit)


def _covers(wide: Rule, narrow: Rule) -> bool:
    if wide.attributes is None:
        return True
    return narrow.attributes is not None and {*map(name_key, wide.attributes)} >= {*map(name_key, narrow.attributes)}


def _outdone(weak: _Placed, strong: _Placed) -> Iterator[Problem]:
    """A rule that is added beside a stricter one was usually meant to replace it."""
    rule, other = weak.rule, strong.rule
    if rule.limit is None or other.limit is None or (other.warning and not rule.warning):
        return
    if rule.limit_for or other.limit_for:
        return
    if rule.metric != other.metric or (rule.at_least is None) != (other.at_least is None) or not _covers(other, rule):
        return
    looser = rule.limit > other.limit if rule.at_least is None else rule.limit < other.limit
    same_noise = (rule.marginal_breach, rule.marginal_pass) == (other.marginal_breach, other.marginal_pass)
    if weak.line and same_noise and (looser or (rule.limit == other.limit and weak.line > (strong.line or 0))):
        yield weak.warning(
            f"{rule.id} can never fail on its own: {other.id} already keeps {rule.metric} {_limit(other)}."
            f" To change that limit, use the id {other.id}"
        )


def _contradiction(first: _Placed, second: _Placed) -> Iterator[Problem]:
    """A floor above a ceiling. What holds for every group holds for all applicants together."""
    floor, ceiling = _bound(first.rule, floor=True), _bound(second.rule, floor=False)
    if floor is None or ceiling is None or floor[0] != ceiling[0] or floor[1] <= ceiling[1]:
        return
    one, other = first.rule, second.rule
    yield (second if second.line else first).warning(
        f"{one.id} and {other.id} contradict each other: no model keeps {one.metric} {_limit(one)}"
        f" and {other.metric} {_limit(other)}"
    )


def _bound(rule: Rule, *, floor: bool) -> tuple[str, float] | None:
    """The measure that a rule puts a floor or a ceiling on, and where."""
    metric = METRICS[rule.metric]
    if metric.kind not in ("model", "group") or not metric.measures or rule.limit is None or rule.warning:
        return None
    [measure] = metric.measures
    if measure in _COMPLEMENTS:
        return (_COMPLEMENTS[measure], float(1 - as_written(rule.limit))) if (rule.at_least is None) == floor else None
    return (measure, rule.limit) if (rule.at_most is None) == floor else None
