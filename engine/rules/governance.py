"""Governance rules: the evidence against what the ledger knows of its model version."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import is_written, name_key
from fairpolicy.core.shell import command_line
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.rules.holdout import is_validation, why_not_held_out, worst_imbalance
from fairpolicy.engine.rules.model_documents import judge_document
from fairpolicy.engine.rules.narrowing import narrowings
from fairpolicy.engine.rules.prohibited_inputs import prohibited_inputs
from fairpolicy.engine.rules.registration_match import differences
from fairpolicy.engine.rules.results import inconclusive, new_reason, new_result
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.model_documents import ProseKind
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.verdict import Result


class _Release(NamedTuple):
    """A rule, and the evidence of a version that is registered."""

    rule: Rule
    evidence: Evidence
    dossier: Dossier
    registration: Registration
    format_version: int
    now: datetime | None


class _Check(NamedTuple):
    holds: bool
    statements: list[Note]
    value: float | None = None


def judge_governance(
    policy: Policy, rule: Rule, evidence: Evidence, dossier: Dossier | None, now: datetime | None
) -> Result:
    registration, name, version = dossier and dossier.registration, evidence.model.name, evidence.model.version
    if not dossier or not registration or (registration.name, registration.version) != (name, version):
        note = (
            Note.of("not-registered", model=name, version=version) if name and version else Note.of("unnamed-version")
        )
        return inconclusive(policy, rule, None, new_reason("not-registered", note))
    release = _Release(rule, evidence, dossier, registration, policy.format_version, now)
    holds, statements, value = CHECKS[rule.metric](release)
    return new_result(policy, rule, "pass" if holds else "fail", statements, value=value)


def _matches_registration(release: _Release) -> _Check:
    found = [*differences(release.evidence, release.registration, release.dossier, release.format_version)]
    return _Check(not found, found or [Note.of("as-registered")])


def _counted(rule: Rule, found: list[Note], if_none: Note, *advice: Note) -> _Check:
    return _Check(not breaches(rule, len(found)), [*found, *advice] if found else [if_none], len(found))


def _prohibited_inputs(release: _Release) -> _Check:
    found = [*prohibited_inputs(release.rule, release.registration)]
    return _counted(release.rule, found, Note.of("no-prohibited-input", features=len(release.registration.features)))


def _narrowings(release: _Release) -> _Check:
    found, rule = narrowings(release.registration, release.dossier), release.rule
    advice = Note.of("narrower-needs-waiver", version=_typed_name(release), rule=rule.id, worst=len(found))
    return _counted(rule, found, Note.of("no-narrower"), advice)


def _waiver_days(release: _Release) -> _Check:
    waivers = (each for each in release.dossier.waivers if release.now and each.state_at(release.now) == "in force")
    longest = max(waivers, key=lambda each: each.days_from(each.granted_at), default=None)
    if longest is None:
        return _Check(True, [Note.of("no-waiver")], 0)
    days = longest.days_from(longest.granted_at)
    return _Check(not breaches(release.rule, days), [Note.of("waiver-days", record=longest.record, days=days)], days)


def _alternatives_searched(release: _Release) -> _Check:
    dossier = release.dossier
    # The first trial is the baseline, and a search that was stopped before any other has tried nothing.
    if candidates := max((len(each.trials) - 1 for each in dossier.searches), default=0):
        return _Check(True, [Note.of("search-on-record", candidates=candidates)])
    waived = [
        it.rule
        for it in dossier.waivers
        if it.metric in METRICS and METRICS[it.metric].is_measured and not it.revoked_at
    ]
    causes = [Note.of("unfair-before", versions=[*map(str, dossier.unfair_before)])] if dossier.unfair_before else []
    causes += [Note.of("fairness-waived", rules=[*dict.fromkeys(waived)])] if waived else []
    return _Check(not causes, [*causes, Note.of("no-search" if causes else "no-search-needed")])


def _typed_name(release: _Release) -> str:
    return command_line(release.registration.name, release.registration.version)


def _mitigation_documented(release: _Release) -> _Check:
    mitigation = release.dossier.mitigation or release.registration.mitigation
    missing = [] if is_written(mitigation.reason) else ["reason"]
    # "None" is an answer to what it cost, though not to why it was chosen.
    costed = is_written(mitigation.cost_in_utility) or name_key(mitigation.cost_in_utility) == "none"
    if not (mitigation.is_none or costed):
        missing.append("cost_in_utility")
    if missing:
        about = {"kind": "mitigation", "version": _typed_name(release)}
        lacking = " and no ".join(map(quoted, missing))
        return _Check(False, [Note.of("mitigation-unexplained", **about, method=mitigation.method, missing=lacking)])
    recorded = "its reason" if mitigation.is_none else "its reason and its cost in utility"
    return _Check(True, [Note.of("mitigation-recorded", method=mitigation.method, recorded=recorded)])


def _retention(release: _Release) -> _Check:
    # A registration cannot be made without features, thresholds and mitigation settings.
    months = release.dossier.retention_months
    if months is None:
        return _Check(False, [Note.of("no-retention")])
    holds = not breaches(release.rule, months)
    return _Check(
        holds, [Note.of("retention" if holds else "short-retention", months=months, least=release.rule.limit)], months
    )


def _held_out_split(release: _Release) -> _Check:
    split, period = release.dossier.split, release.evidence.period
    if period and is_validation(release.evidence, release.dossier):
        dates = {"first": str(period.first), "last": str(period.last), "ended": str(release.dossier.training_ended)}
        return _Check(True, [Note.of("after-training", **dates)])
    if release.dossier.live_since and not release.evidence.data.held_out_of:
        return _Check(False, [Note.of("not-after-training", ended=str(release.dossier.training_ended))])
    if split is None:
        return _Check(False, [Note.of("no-split")])
    if cause := why_not_held_out(release.evidence, release.registration, split):
        return _Check(False, [cause])
    imbalance, who = worst_imbalance(split)
    if breaches(release.rule, imbalance):
        return _Check(False, [who], imbalance)
    strata = ["outcome", *split.columns.attribute_names]
    return _Check(True, [Note.of("held-out", rows=split.held_out.counts.rows, strata=strata)], imbalance)


def _document(kind: ProseKind, release: _Release) -> _Check:
    holds, note = judge_document(kind, release.dossier, release.registration)
    return _Check(holds, [note])


CHECKS: dict[str, Callable[[_Release], _Check]] = {
    "matches_registration": _matches_registration,
    "held_out_split": _held_out_split,
    "mitigation_documented": _mitigation_documented,
    "model_card": partial(_document, "model-card"),
    "datasheet": partial(_document, "datasheet"),
    "retention_months": _retention,
    "prohibited_inputs": _prohibited_inputs,
    "narrowings_of_test": _narrowings,
    "waiver_days": _waiver_days,
    "alternatives_searched": _alternatives_searched,
}
"""By metric."""
