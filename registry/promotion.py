"""Good standing, and the two ways into production: promotion and rollback."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from fairpolicy.core.errors import RefusedError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import require_real
from fairpolicy.core.time import readable
from fairpolicy.engine.judge import judge
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.registry.verdicts import judgement_files, policy_content, stored_evidence, stored_policies
from fairpolicy.registry.versions import registration_of, registrations
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Deployment, Override, Promoted, RolledBack
from fairpolicy.schemas.results.versions import Period, Promotion, Rollback, Standing
from fairpolicy.schemas.verdict import Verdict


class Assessment(NamedTuple):
    standing: Standing
    files: dict[str, bytes]
    """The dossier, and the verdict judged again with it, for the record of a deployment."""

    @property
    def rests_on(self) -> list[int]:
        dossier, verdict = self.standing.dossier, self.standing.verdict
        return [*dossier.records, *([verdict.index] if verdict else [])]


def assess(ledger: Reader, model: str, version: str, required: Sequence[Policy], now: datetime) -> Assessment:
    """A version is in good standing when nothing holds it back, and the evidence of its latest verdict
    passes today's dossier, under both that verdict's policies and those that are required."""
    dossier, history = read_dossier(ledger, model, version), production_history(ledger, model)
    reasons = [] if dossier.registration else ["It is not registered."]
    reasons += [
        f"No review has cleared the {hold.cause} of {readable(hold.since)} UTC (record {hold.record}): {hold.reason}"
        for hold in dossier.holds
    ]
    unchecked, newer, files = [], [], judgement_files([], dossier, None)
    if record := ledger.latest(kind=kinds.VERDICT, model=model, version=version):
        evidence, applied = stored_evidence(ledger, record), stored_policies(ledger, record)
        verdict, promoted_under = judge(evidence, applied, dossier, now), _format_at_promotion(ledger, history, version)
        as_promoted = [each.as_of_format(promoted_under or each.format_version) for each in applied]
        newer += _shortfalls(verdict)
        reasons += _shortfalls(verdict if as_promoted == applied else judge(evidence, as_promoted, dossier, now))
        contents, files = [policy_content(policy) for policy in applied], judgement_files(applied, dossier, verdict)
        for policy in (each for each in required if policy_content(each) not in contents):
            today = _shortfalls(judge(evidence, [policy], dossier, now))
            then = policy.as_of_format(promoted_under or policy.format_version)
            reasons += (
                today if then is policy else _shortfalls(judge(evidence, [then], dossier, now)) if then.rules else []
            )
            newer += today
            how = "under other rules than those of" if any(each.name == policy.name for each in applied) else "without"
            unchecked.append(
                f"Its latest verdict (record {record.index}) was got {how} the required policy"
                f" {quoted(policy.name)}. Run `fairpolicy check` again."
            )
    else:
        reasons.append("It has no recorded verdict. Run `fairpolicy check` on its evidence.")
    standing = Standing(
        version=version,
        live=bool(history) and history[-1].version == version,
        good_standing=not (reasons or newer),
        reasons=[*dict.fromkeys(reasons + newer)],
        bars_rollback=[*dict.fromkeys(reasons)],
        unchecked=unchecked,
        verdict=record,
        dossier=dossier,
        production=history,
    )
    return Assessment(standing, files)


def _format_at_promotion(ledger: Reader, history: Sequence[Period], version: str) -> int | None:
    """That of the policies under which the version was last promoted, if it ever was."""
    promotions = [each.record for each in history if each.version == version and each.by != "rollback"]
    applied = stored_policies(ledger, ledger.record(promotions[-1])) if promotions else []
    return min((each.format_version for each in applied), default=None)


def _shortfalls(verdict: Verdict) -> list[str]:
    if verdict.outcome == "pass":
        return []
    return [
        f"{each.rule} {'fails' if each.outcome == 'fail' else 'is inconclusive'}"
        f"{f' for {each.scope}' if each.scope else ''}: {each.message}"
        for each in verdict.results
        if each.outcome in ("fail", "inconclusive") and not each.warning
    ] or [f"Its verdict is {verdict.outcome}."]


def promote(
    ledger: Writer, model: str, version: str, required: Sequence[Policy], override: Override | None = None
) -> Promotion:
    """Records that a version goes live, if it is in good standing under the required policies."""
    if override:
        require_real("an override", override.reason, override=override.by)
    registration_of(ledger, model, version)
    found = assess(ledger, model, version, required, ledger.now)
    objections = found.standing.unchecked + found.standing.reasons
    failures = list(ledger.records(kind=kinds.VERDICT, model=model, version=version, outcome=("fail", "inconclusive")))
    promotion = Promotion(outcome="pass", record=None, objections=objections, earlier_failures=failures)
    if objections and not override:
        return promotion.but(outcome="fail")
    if found.standing.live:
        return promotion

    body = Promoted(**vars(_deployment(found.standing, required)), earlier_failures=[each.index for each in failures])
    summary = f"Version {version} live, {_basis(found.standing)}"
    if objections and override:
        body = body.but(override=override.but(objections=[each[:1000] for each in objections[:100]]))
        summary = f"OVERRIDE by {override.by}: {override.reason}. {summary}"
    if failures:
        summary += f". Verdicts that did not pass: {len(failures)}"
    record = ledger.append(
        kinds.PROMOTION,
        summary,
        body,
        model=model,
        version=version,
        outcome="override" if objections else "pass",
        files=found.files,
        refers_to=[*found.rests_on, *body.earlier_failures],
    )
    return promotion.but(record=record)


def plan_rollback(
    ledger: Reader, model: str, required: Sequence[Policy], now: datetime
) -> tuple[Rollback, Assessment | None]:
    """To the last version that was in production and is still in good standing, under today's policies.

    A rule or default that came with an upgrade, after a version was promoted, does not count here.
    """
    history = production_history(ledger, model)
    if not history:
        registrations(ledger, model)
        raise RefusedError(f"no version of {quoted(model)} is in production")
    live, *earlier = dict.fromkeys(period.version for period in reversed(history))
    refused = Rollback(outcome="fail", withdrawn=live, restored=None, record=None, passed_over={})
    for version in earlier:
        found = assess(ledger, model, version, required, now)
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
        refers_to=target.rests_on,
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
