"""The verdict: a pure function of its inputs. It does no I/O and reads no clock."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from fairpolicy.core.errors import NotFoundError, SettingError
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.messages.caveats import notes_on_evidence, notes_on_groups
from fairpolicy.engine.rules.fairness import is_skipped, judge_attribute, judge_auc
from fairpolicy.engine.rules.results import inconclusive, new_reason
from fairpolicy.engine.rules.sufficiency import judged_segments, worst_scores_coded_bad
from fairpolicy.engine.waivers import apply_waivers
from fairpolicy.evidence.metrics.attribute import AttributeCounts, attributes_of
from fairpolicy.evidence.metrics.registry import METRICS, unknown_metric
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.verdict import AppliedPolicy, Result, Verdict, VerdictOutcome, worst_outcome

if TYPE_CHECKING:
    from fairpolicy.schemas.records.dossier import Dossier

REQUIRED_ATTRIBUTES = "required-attributes"


def judge(evidence: Evidence, policies: Sequence[Policy], dossier: "Dossier | None", now: datetime) -> Verdict:
    """`dossier` is what the ledger knows of the evidence's version, as of `now`, or None where there is no ledger."""
    if not policies:
        raise SettingError("there is no policy to judge by")
    attributes = attributes_of(evidence)
    results = _results(evidence, policies, attributes, dossier, now)
    caveats = list(notes_on_evidence(evidence))
    caveats += [note for policy in policies for note in notes_on_groups([*attributes.values()], policy)]
    caveats = list({repr(each): each for each in caveats}.values())
    if dossier is not None:
        name, version = evidence.model.name, evidence.model.version
        results = [apply_waivers(result, dossier.waivers, name, version, now) for result in results]
    if all(result.warning for result in results):
        caveats.append(Note.of("only-warnings"))
    return Verdict(
        outcome=overall_outcome(results),
        model=evidence.model,
        data=evidence.data,
        policies=list(map(AppliedPolicy.of, policies)),
        notes=[in_words(each) for each in caveats],
        caveats=caveats,
        results=results,
    )


def judge_figures(evidence: Evidence, policies: Sequence[Policy]) -> list[Result]:
    """For evidence of no version in particular, to which no waiver applies."""
    return _results(evidence, policies, attributes_of(evidence))


def _results(
    evidence: Evidence,
    policies: Sequence[Policy],
    attributes: dict[str, AttributeCounts],
    dossier: "Dossier | None" = None,
    now: datetime | None = None,
) -> list[Result]:
    parts = {each.name: evidence.of_segment(each.name) for each in evidence.segments}
    counts = {name: attributes_of(part) for name, part in parts.items()}
    results: list[Result] = []
    for policy in policies:
        results += _required_attributes(policy, attributes)
        for rule in policy.rules:
            if rule.metric not in METRICS:
                raise NotFoundError(f"{rule.id} has an {unknown_metric(rule.metric)} It may be from a later fairpolicy")
            if METRICS[rule.metric].kind == "governance":
                # The models of registrations and splits take a tenth of a check to load, and other rules need none.
                from fairpolicy.engine.rules.governance import judge_governance

                results.append(judge_governance(policy, rule, evidence, dossier, now))
                continue
            if is_skipped(rule, evidence.settings.columns, overridden=evidence.rows.against_cutoff > 0):
                continue
            results += _judge_rule(policy, rule, evidence, attributes)
            for name in judged_segments(evidence, policy.evidence) if METRICS[rule.metric].is_measured else ():
                results += (it.but(segment=name) for it in _judge_rule(policy, rule, parts[name], counts[name]))
    return results


def overall_outcome(results: Iterable[Result]) -> VerdictOutcome:
    return worst_outcome(result.outcome for result in results if not result.warning)


def _judge_rule(
    policy: Policy, rule: Rule, evidence: Evidence, attributes: dict[str, AttributeCounts]
) -> Iterator[Result]:
    kind = METRICS[rule.metric].kind
    coded_bad = METRICS[rule.metric].needs_outcomes and worst_scores_coded_bad(evidence)
    if kind == "production":
        yield inconclusive(policy, rule, None, new_reason("not-measured", Note.of("judged-in-production")))
    elif rule.metric == "auc":
        yield judge_auc(policy, rule, evidence)
    elif kind == "model":
        yield judge_attribute(policy, rule, AttributeCounts.of_groups("", [evidence.overall]), coded_bad=coded_bad)
    elif not attributes:
        yield inconclusive(policy, rule, None, new_reason("missing-attribute", Note.of("no-attribute")))
    else:
        # An attribute with a limit of its own must be there, or a misspelling would leave the looser limit in force.
        for key, name in {name_key(it): it for it in [*(rule.attributes or attributes), *rule.limit_for]}.items():
            counts, own = attributes.get(key), rule.for_attribute(name)
            yield judge_attribute(policy, own, counts, coded_bad=coded_bad) if counts else _missing(policy, own, name)


def _required_attributes(policy: Policy, attributes: dict[str, AttributeCounts]) -> Iterator[Result]:
    rule = Rule.model_construct(
        id=REQUIRED_ATTRIBUTES,
        title="The evidence has every attribute that the policy requires",
        metric="required_attributes",
        limit_from=policy.name,
    )
    for name in policy.require_attributes:
        if name_key(name) not in attributes:
            yield _missing(policy, rule, name)


def _missing(policy: Policy, rule: Rule, name: str) -> Result:
    return inconclusive(policy, rule, name, new_reason("missing-attribute", Note.of("missing-attribute", name=name)))
