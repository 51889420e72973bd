"""The verdict: a pure function of its inputs. It does no I/O and reads no clock."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from fairpolicy.engine.fairness import judge_auc, judge_sample
from fairpolicy.engine.notes import notes_on_evidence, notes_on_groups_set_aside
from fairpolicy.engine.waivers import apply_waivers
from fairpolicy.engine.wording import new_result
from fairpolicy.evidence.sample import Sample
from fairpolicy.schemas.catalog import METRICS
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.verdict import AppliedPolicy, Obstacle, Result, Verdict, VerdictOutcome

if TYPE_CHECKING:
    from fairpolicy.schemas.dossier import Dossier

REQUIRED_ATTRIBUTES = "required-attributes"


def judge(evidence: Evidence, policies: Sequence[Policy], dossier: "Dossier | None", now: datetime) -> Verdict:
    """`dossier` is what the ledger knows of the evidence's version, as of `now`, or None where there is no ledger."""
    if not policies:
        raise InputError("there is no policy to judge by")
    samples = {name_key(attribute.name): Sample.of(attribute) for attribute in evidence.attributes}
    results: list[Result] = []
    notes = list(notes_on_evidence(evidence))
    for policy in policies:
        results += _required_attributes(policy, samples)
        for rule in policy.rules:
            results += _judge_rule(policy, rule, evidence, dossier, samples)
        notes += notes_on_groups_set_aside(list(samples.values()), policy)
    if dossier is not None:
        name, version = evidence.model.name, evidence.model.version
        results = [apply_waivers(result, dossier.waivers, name, version, now) for result in results]
    if all(result.warning for result in results):
        notes.append("Every rule is only a warning, so nothing was required of the model.")
    return Verdict(
        outcome=overall_outcome(results),
        model=evidence.model,
        data=evidence.data,
        policies=[AppliedPolicy(name=each.name, version=each.version, looser=each.looser) for each in policies],
        notes=notes,
        results=results,
    )


def overall_outcome(results: Sequence[Result]) -> VerdictOutcome:
    outcomes = {result.outcome for result in results if not result.warning}
    return "fail" if "fail" in outcomes else "inconclusive" if "inconclusive" in outcomes or not outcomes else "pass"


def _judge_rule(
    policy: Policy, rule: Rule, evidence: Evidence, dossier: "Dossier | None", samples: dict[str, Sample]
) -> Iterator[Result]:
    kind = METRICS[rule.metric].kind
    if kind == "governance":
        # The models of a version's papers take a tenth of a check to load, and fairness rules need none of them.
        from fairpolicy.engine.governance import judge_governance

        yield judge_governance(policy, rule, evidence, dossier)
    elif kind == "production":
        obstacle = Obstacle(cause="not-measured", message="This rule is judged by the monitor, not at release.")
        yield _inconclusive(policy, rule, None, obstacle)
    elif rule.metric == "auc":
        yield judge_auc(policy, rule, evidence.ranking)
    elif kind == "model":
        yield judge_sample(policy, rule, Sample.of_groups("", [evidence.overall]))
    elif not samples:
        message = "The evidence has no protected attribute. Make it again with --group COL."
        yield _inconclusive(policy, rule, None, Obstacle(cause="missing-attribute", message=message))
    else:
        for name in rule.attributes or samples:
            sample = samples.get(name_key(name))
            yield judge_sample(policy, rule, sample) if sample else _missing(policy, rule, name)


def _required_attributes(policy: Policy, samples: dict[str, Sample]) -> Iterator[Result]:
    rule = Rule.model_construct(
        id=REQUIRED_ATTRIBUTES,
        title="The evidence has every attribute that the policy requires",
        metric="required_attributes",
        limit_from=policy.name,
    )
    for name in policy.require_attributes:
        if name_key(name) not in samples:
            yield _missing(policy, rule, name)


def _missing(policy: Policy, rule: Rule, attribute: str) -> Result:
    message = f"The evidence has no attribute {quoted(attribute)}. Make it again with --group {attribute}."
    return _inconclusive(policy, rule, attribute, Obstacle(cause="missing-attribute", message=message))


def _inconclusive(policy: Policy, rule: Rule, attribute: str | None, obstacle: Obstacle) -> Result:
    return new_result(
        policy,
        rule,
        attribute=attribute,
        outcome="inconclusive",
        message=obstacle.message,
        obstacles=[obstacle],
    )
