"""The ways into production: promotion, rollback, and the record of a version that was live before the ledger."""

from collections.abc import Sequence
from datetime import datetime

from fairpolicy.core.errors import RefusedError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import require_real
from fairpolicy.core.time import readable
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import EVIDENCE_FILE
from fairpolicy.registry.requests import NewRecord, submit
from fairpolicy.registry.standing import Assessment, assess
from fairpolicy.registry.versions import registration_of, registrations
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Deployment, Override, Promoted, RolledBack
from fairpolicy.schemas.results.versions import Promotion, Rollback, Standing


def promote(
    ledger: Writer, model: str, version: str, in_force: PolicySet, override: Override | None = None
) -> Promotion:
    """Records that a version goes live, if it is in good standing and, in a team, an approver has signed."""
    if override:
        # In a team nobody acts in another's name, and the approver answers for it too.
        override = override.but(by=ledger.actor) if ledger.team.has_started else override
        require_real("an override", override.reason, override=override.by)
    registration_of(ledger, model, version)
    found = assess(ledger, model, version, in_force, ledger.now)
    objections, failures = found.standing.unchecked + found.standing.reasons, found.standing.earlier_failures
    promotion = Promotion(outcome="pass", record=None, objections=objections, earlier_failures=failures)
    if objections and not override:
        return promotion.but(outcome="fail")
    if found.standing.live:
        return promotion

    body, summary = _promoted(found.standing, in_force), f"Version {version} live, {_basis(found.standing)}"
    if objections and override:
        body = body.but(override=override.but(objections=objections_on_record(found.standing)))
        summary = f"OVERRIDE by {override.by}: {override.reason.removesuffix('.')}. {summary}"
    if failures:
        summary += f". Verdicts that did not pass: {len(failures)}"
    return _submitted(ledger, promotion, found, summary, body, "override" if objections else "pass")


def objections_on_record(standing: Standing) -> list[str]:
    """Those that an override sets aside, cut to what a record can hold."""
    return [each[:1000] for each in [*standing.unchecked, *standing.reasons][:100]]


def record_live(ledger: Writer, model: str, version: str, in_force: PolicySet, since: datetime) -> Promotion:
    """States a fact, so the version need not be in good standing. Several are recorded oldest first."""
    registration_of(ledger, model, version)
    found, began = assess(ledger, model, version, in_force, ledger.now), ledger.record(0).recorded_at
    standing, history = found.standing, found.standing.production
    promotion = Promotion(outcome="pass", record=None, objections=[], earlier_failures=standing.earlier_failures)
    if any((each.version, each.start) == (version, since) for each in history):
        return promotion
    if since >= began:
        cause = f"only what was live before the ledger began, on {readable(began)} UTC, can be recorded late"
        raise RefusedError(f"{cause}. Use `fairpolicy model promote`")
    if history and (history[-1].by != "recorded late" or history[-1].start >= since):
        last = history[-1]
        raise RefusedError(
            f"version {quoted(last.version)} is on record as live from {readable(last.start)} UTC already"
        )
    if holds := standing.dossier.holds:
        raise RefusedError(f"its artefact is held back by the {holds[0].cause} in record {holds[0].record}")
    body = _promoted(standing, in_force).but(live_since=since)
    summary = f"RECORDED LATE: version {version} live since {readable(since)} UTC, {_basis(standing)}"
    return _submitted(ledger, promotion, found, summary, body, "recorded late")


def _promoted(standing: Standing, in_force: PolicySet) -> Promoted:
    return Promoted(
        **vars(_deployment(standing, in_force.release)),
        earlier_failures=[each.index for each in standing.earlier_failures],
        evidence=standing.verdict.files[EVIDENCE_FILE] if standing.verdict else None,
        adoption=in_force.adoption,
    )


def _submitted(
    ledger: Writer, promotion: Promotion, found: Assessment, summary: str, body: Promoted, outcome: str
) -> Promotion:
    about, rests_on = (found.standing.model, body.live, outcome), [*found.rests_on, *body.earlier_failures]
    record = submit(ledger, NewRecord(kinds.PROMOTION, summary, body, *about, found.files, rests_on, body.live_since))
    if record.kind == kinds.REQUEST:
        return promotion.but(outcome="fail", request=record.index)
    return promotion.but(record=record)


def plan_rollback(
    ledger: Reader, model: str, required: Sequence[Policy], now: datetime
) -> tuple[Rollback, Assessment | None]:
    """To the last version that was in production and is still in good standing, under today's policies.

    An overdue validation does not count here, nor a rule or default that came with an upgrade after the promotion.
    """
    history = production_history(ledger, model)
    if not history:
        registrations(ledger, model)
        raise RefusedError(f"no version of {quoted(model)} is in production")
    live, *earlier = dict.fromkeys(period.version for period in reversed(history))
    refused = Rollback(outcome="fail", withdrawn=live, restored=None, record=None, passed_over={})
    for version in earlier:
        found = assess(ledger, model, version, PolicySet(list(required), []), now, history)
        if not found.standing.bars_rollback:
            return refused.but(outcome="pass", restored=version), found
        refused.passed_over[version] = found.standing.bars_rollback
    return refused, None


def roll_back(ledger: Writer, model: str, required: Sequence[Policy], reason: str) -> Rollback:
    """Records the rollback, if one is possible. The version withdrawn then needs a review."""
    if not reason.strip():
        raise SettingError("a rollback needs a reason")
    rollback, target = plan_rollback(ledger, model, required, ledger.now)
    if target is None:
        return rollback
    standing, withdrawn = target.standing, rollback.withdrawn
    record = ledger.append(
        kinds.ROLLBACK,
        f"Version {standing.version} live again, {_basis(standing)}. Version {withdrawn} withdrawn: {reason}",
        RolledBack(**vars(_deployment(standing, required)), reason=reason, passed_over=[*rollback.passed_over]),
        model=model,
        version=withdrawn,
        files=target.files,
        # An export then has the approval on which the version first went live.
        refers_to=[*target.rests_on, max(it.record for it in standing.production if it.version == standing.version)],
    )
    return rollback.but(record=record)


def _deployment(standing: Standing, required: Sequence[Policy]) -> Deployment:
    return Deployment(
        live=standing.version,
        replaced=standing.production[-1].version if standing.production else None,
        verdict=standing.verdict.index if standing.verdict else None,
        required_policies=[policy.name for policy in required],
    )


def _basis(standing: Standing) -> str:
    return f"on the verdict in record {standing.verdict.index}" if standing.verdict else "with no verdict"
