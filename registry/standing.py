"""Good standing: whether a version may be in production today. Every command and page asks this one definition."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from fairpolicy.core.formatting import capitalised, quoted
from fairpolicy.core.time import readable
from fairpolicy.engine.judge import judge, overall_outcome
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.engine.rules.production import strictest, validation_due
from fairpolicy.engine.rules.results import failed_figures
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.checks import (
    Check,
    checks_like,
    checks_of,
    contradiction,
    deciding_check,
    newer_checks,
    validations,
)
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import EVIDENCE_FILE, read_dossier
from fairpolicy.registry.lineage import with_lineage, with_scores_seen
from fairpolicy.registry.reproductions import reproductions_of
from fairpolicy.registry.stored_policies import policy_content, stored_policies
from fairpolicy.registry.verdicts import judgement_files
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier, Hold
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Incident
from fairpolicy.schemas.results.versions import Period, Reproduction, Standing, VersionSummary
from fairpolicy.schemas.verdict import Result, Verdict

_NOT_ADOPTED = "The configured policies are looser than the shipped ones, which count until `fairpolicy policy adopt`."
_WAY_OUT = (
    "A failure on newer data stands until a waiver covers it, or this version passes on that data, or on dated"
    " applications of the same or a later period."
)


class Assessment(NamedTuple):
    standing: Standing
    policies: Sequence[Policy] = ()
    verdict: Verdict | None = None
    """The deciding evidence, judged again by those policies and today's dossier."""

    @property
    def files(self) -> dict[str, bytes]:
        """For the record of a deployment."""
        return judgement_files(self.policies, self.standing.dossier, self.verdict)

    @property
    def rests_on(self) -> list[int]:
        standing = self.standing
        others = [standing.verdict.index if standing.verdict else None, standing.adoption]
        return [*standing.dossier.records, *filter(None, others), *(each.record for each in standing.reproductions)]


def assess(
    ledger: Reader, model: str, version: str, in_force: PolicySet, now: datetime, history: list[Period] | None = None
) -> Assessment:
    """A version is in good standing when nothing holds it back, its deciding evidence passes with today's dossier,
    no failure on newer data stands against it, and its validation is not overdue.

    Whoever assesses many versions reads the model's `history` once.
    """
    history = production_history(ledger, model) if history is None else history
    checks = checks_of(ledger, model, version)
    dossier = with_lineage(ledger, read_dossier(ledger, model, version), history, checks)
    is_live = bool(history) and history[-1].version == version
    bars = [*map(_held, dossier.holds)] if dossier.registration else ["It is not registered."]
    bars += _firing_unheld(ledger, model, version, dossier) if is_live else ()
    standing = Standing(
        model=model,
        version=version,
        live=is_live,
        good_standing=False,
        reasons=bars,
        bars_rollback=bars,
        unchecked=[],
        verdict=None,
        adoption=in_force.adoption,
        waivers=[each for each in dossier.waivers if each.state_at(now) == "in force"],
        validation_due=None,
        reproductions=[],
        earlier_failures=_earlier_failures(ledger, model, version, dossier),
        dossier=dossier,
        production=history,
    )
    if deciding := deciding_check(checks, dossier):
        return _with_evidence(ledger, standing, deciding, checks, in_force, now)
    bars = [*bars, "It has no recorded verdict. Run `fairpolicy check` on its evidence."]
    return Assessment(standing.but(reasons=bars, bars_rollback=bars))


def _with_evidence(
    ledger: Reader, standing: Standing, deciding: Check, checks: list[Check], in_force: PolicySet, now: datetime
) -> Assessment:
    evidence, applied = deciding.evidence, stored_policies(ledger, deciding.record)
    others = checks_like(ledger, evidence, checks)
    dossier = with_scores_seen(ledger, standing.dossier, evidence, others)
    contents = [*map(policy_content, applied)]
    lacking = [each for each in in_force.release if policy_content(each) not in contents]
    # Until some are adopted, whatever a version was checked under is asked of it too.
    policies = in_force.release if in_force.adoption else [*applied, *lacking]
    verdict, promotion = judge(evidence, policies, dossier, now), _last_promotion(ledger, standing)
    inherited = [check for each in dossier.same_artefact for check in checks_of(ledger, each.model, each.version)]

    def shortfalls(asked: Sequence[Policy], *, of_format_1_too: bool = True) -> list[str]:
        found = _shortfalls(verdict if asked == policies else judge(evidence, asked, dossier, now))
        return found + _failures_on_newer_data(deciding, [*inherited, *checks], asked, dossier, now, of_format_1_too)

    reasons, as_promoted = shortfalls(policies), _as_promoted(ledger, promotion, policies)
    bars = shortfalls(as_promoted, of_format_1_too=False) if reasons else []
    unchecked = [_not_checked_under(each, deciding.record, applied) for each in lacking]
    shipped = [] if in_force.adoption else PolicySet.shipped().release
    if loosenings(in_force.release, shipped) and (more := [it for it in shortfalls(shipped) if it not in reasons]):
        # Whoever is judged does not set the test. Only a pass from before that held keeps its standing.
        went_live_on = ledger.record(promotion.body["verdict"]) if promotion and promotion.outcome == "pass" else None
        is_of_format_1 = promotion is not None and "evidence" not in promotion.body
        if (
            is_of_format_1
            and went_live_on
            and went_live_on.files[EVIDENCE_FILE] == deciding.record.files[EVIDENCE_FILE]
        ):
            unchecked += [_NOT_ADOPTED, *more]
        else:
            reasons += [_NOT_ADOPTED, *more]
            bars += shortfalls(_as_promoted(ledger, promotion, shipped), of_format_1_too=False)

    reproductions = reproductions_of(ledger, deciding.record)
    doubts = [*_doubts(contradiction(ledger, evidence, others), reproductions)]
    due, overdue = _validation(standing.dossier, deciding, checks, in_force, now)
    reasons = [*dict.fromkeys([*standing.reasons, *reasons, *bars, *doubts, *overdue])]
    found = standing.but(
        good_standing=not reasons,
        reasons=reasons,
        bars_rollback=[*dict.fromkeys([*standing.bars_rollback, *bars, *doubts])],
        unchecked=unchecked,
        verdict=deciding.record,
        validation_due=due,
        reproductions=reproductions,
        dossier=dossier,
    )
    return Assessment(found, policies, verdict)


def _doubts(contradicted: str | None, reproductions: Sequence[Reproduction]) -> Iterator[str]:
    if contradicted:
        yield f"{capitalised(contradicted)}."
    for each in reproductions:
        if each.same_data and not each:
            yield f"Measured again by {each.by} (record {each.record}), its data differs: {each.differences[0]}."


def _last_promotion(ledger: Reader, standing: Standing) -> Record | None:
    own = [each.record for each in standing.production if each.version == standing.version and each.by != "rollback"]
    return ledger.record(own[-1]) if own else None


def _held(hold: Hold) -> str:
    whose = f" of {hold.of}, which has the same artefact," if hold.of else ""
    when = f"{'on' if hold.of else 'of'} {readable(hold.since)} UTC (record {hold.record})"
    return f"No review has cleared the {hold.cause}{whose} {when}: {hold.reason}"


def _firing_unheld(ledger: Reader, model: str, version: str, dossier: Dossier) -> list[str]:
    """A review can be cleared while its breach cannot be measured, and that does not end the breach."""
    if any(hold.cause == "incident" for hold in dossier.holds):
        return []
    incidents = (
        each.read(Incident) for each in ledger.records(kind=kinds.INCIDENT, model=model, version=[version, None])
    )
    return [
        f"A breach is firing: {it.message}" for it in {each.key: each for each in incidents}.values() if it.holds_back
    ]


def _earlier_failures(ledger: Reader, model: str, version: str, dossier: Dossier) -> list[Record]:
    names = [(model, version), *((each.model, each.version) for each in dossier.same_artefact)]
    found = (ledger.records(kind=kinds.VERDICT, model=m, version=v, outcome=("fail", "inconclusive")) for m, v in names)
    return sorted((record for records in found for record in records), key=lambda record: record.index)


def _as_promoted(ledger: Reader, promotion: Record | None, policies: Sequence[Policy]) -> Sequence[Policy]:
    """Without the rules and defaults that came with an upgrade, after the version's last promotion."""
    then = (
        min((each.format_version for each in stored_policies(ledger, promotion)), default=None) if promotion else None
    )
    kept = [each.as_of_format(then or each.format_version) for each in policies]
    return [each for each in kept if each.rules] or policies


def _shortfalls(verdict: Verdict) -> list[str]:
    if verdict.outcome == "pass":
        return []
    short = (each for each in verdict.results if each.outcome in ("fail", "inconclusive") and not each.warning)
    return [*map(_shortfall, short)] or [f"Its verdict is {verdict.outcome}."]


def _shortfall(result: Result) -> str:
    outcome = "fails" if result.outcome == "fail" else "is inconclusive"
    return f"{result.rule} {outcome}{f' for {result.scope}' if result.scope else ''}: {result.message}"


def _failures_on_newer_data(
    deciding: Check,
    checks: Sequence[Check],
    policies: Sequence[Policy],
    dossier: Dossier,
    now: datetime,
    of_format_1_too: bool,
) -> list[str]:
    """Those of the same artefact are this version's too. In format 1 none stood, so none from then bars a rollback."""

    def figures(check: Check) -> list[Result]:
        results = judge(check.evidence.but(model=deciding.evidence.model), policies, dossier, now).results
        return [each for each in results if each.metric in METRICS and METRICS[each.metric].is_measured]

    found = []
    for check in newer_checks(deciding, checks, dossier, lambda each: overall_outcome(figures(each)) == "pass"):
        record = check.record
        if of_format_1_too or "data_sha256" in record.body:
            where = f"On newer data (record {record.index}, of {record.model} {record.version})"
            found += [f"{where}, {_shortfall(each)}" for each in failed_figures(figures(check))]
    return [*found, _WAY_OUT] if found else []


def _validation(
    dossier: Dossier, deciding: Check, checks: Sequence[Check], in_force: PolicySet, now: datetime
) -> tuple[datetime | None, list[str]]:
    """The clock starts when a period is first checked, so checking it again gains nothing."""
    rule = strictest(in_force.production, "months_between_validations")
    if rule is None or dossier.live_since is None:
        return None, []
    period = deciding.evidence.period
    latest = [
        it
        for it in validations(checks, dossier)
        if period and it.evidence.period and it.evidence.period.last >= period.last
    ]
    due = validation_due(rule, max(dossier.live_since, min(each.first.event_at for each in latest or checks)))
    overdue = f"{rule.id} fails: a validation on newer applications was due by {readable(due)[:10]}."
    return due, [overdue] * (now > due and not rule.warning)


def _not_checked_under(policy: Policy, verdict: Record, applied: Sequence[Policy]) -> str:
    how = "under other rules than those of" if any(each.name == policy.name for each in applied) else "without"
    return (
        f"Its verdict (record {verdict.index}) was got {how} the required policy {quoted(policy.name)}."
        " Run `fairpolicy check` again."
    )


def version_summary(standing: Standing, registered_at: datetime) -> VersionSummary:
    history = standing.production
    states = {it.version: "rolled back" if after.by == "rollback" else "replaced" for it, after in pairwise(history)}
    states |= {each.version: "live, by override" if each.override else "live" for each in history[-1:]}
    shared = {name: getattr(standing, name) for name in ("model", "version", "good_standing", "reasons", "waivers")}
    found = {
        "verdict": standing.verdict and standing.verdict.outcome,
        "state": states.get(standing.version, "registered"),
    }
    return VersionSummary.model_validate(shared | found | {"registered_at": registered_at})
