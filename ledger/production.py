"""Good standing, and the two ways into production: promotion and rollback."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from fairpolicy.engine.judge import judge
from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader, Writer
from fairpolicy.ledger.dossiers import read_dossier
from fairpolicy.ledger.history import production_history
from fairpolicy.ledger.times import readable
from fairpolicy.ledger.verdicts import judgement_files, policy_content, stored_evidence, stored_policies
from fairpolicy.ledger.versions import registration_of, registrations
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.verdict import Verdict


class Standing(NamedTuple):
    version: str
    reasons: list[str]
    """Why the version is not in good standing. Empty when it is."""
    verdict: Record | None
    """Its latest release verdict."""
    unchecked: list[str]
    """What keeps it from promotion besides: required policies that this verdict was not got under."""
    dossier: Dossier
    files: dict[str, bytes]
    """The dossier, and the verdict judged again with it, for the record of a change."""

    @property
    def rests_on(self) -> list[int]:
        return [*self.dossier.records, *([self.verdict.index] if self.verdict else [])]

    @property
    def good(self) -> bool:
        return not self.reasons


def standing(ledger: Reader, model: str, version: str, required: Sequence[Policy], now: datetime) -> Standing:
    """A version is in good standing when nothing holds it back, and the evidence of its latest verdict
    passes today's dossier, under both that verdict's policies and those that are required."""
    dossier = read_dossier(ledger, model, version)
    reasons = [] if dossier.registration else ["It is not registered."]
    reasons += [
        f"No review has cleared the {hold.cause} of {readable(hold.since)} UTC (record {hold.record}): {hold.reason}"
        for hold in dossier.holds
    ]
    record = ledger.latest(kind=kinds.VERDICT, model=model, version=version)
    if record is None:
        reasons.append("It has no recorded verdict. Run `fairpolicy check` on its evidence.")
        return Standing(version, reasons, None, [], dossier, judgement_files([], dossier, None))

    evidence, applied = stored_evidence(ledger, record), stored_policies(ledger, record)
    verdict = judge(evidence, applied, dossier, now)
    reasons += _shortfalls(verdict)
    contents = [policy_content(policy) for policy in applied]
    unchecked = []
    for policy in required:
        if policy_content(policy) not in contents:
            reasons += _shortfalls(judge(evidence, [policy], dossier, now))
            namesake = any(each.name == policy.name for each in applied)
            how = "under other rules than those of" if namesake else "without"
            unchecked.append(
                f"Its latest verdict (record {record.index}) was got {how} the required policy"
                f" {quoted(policy.name)}. Run `fairpolicy check` again."
            )
    files = judgement_files(applied, dossier, verdict)
    return Standing(version, [*dict.fromkeys(reasons)], record, unchecked, dossier, files)


def _shortfalls(verdict: Verdict) -> list[str]:
    if verdict.outcome == "pass":
        return []
    return [
        f"{each.rule} {'fails' if each.outcome == 'fail' else 'is inconclusive'}"
        f"{f' for {each.attribute}' if each.attribute else ''}: {each.message}"
        for each in verdict.results
        if each.outcome in ("fail", "inconclusive") and not each.warning
    ] or [f"Its verdict is {verdict.outcome}."]


class Override(NamedTuple):
    by: str
    """The person who answers for it."""
    reason: str


class Promotion(NamedTuple):
    refused: bool
    record: Record | None
    """None where it was refused, or the version was live already."""
    objections: list[str]
    """Why it was refused, or what the override set aside."""
    earlier_failures: list[Record]
    """The version's verdicts that did not pass."""


def promote(
    ledger: Writer,
    model: str,
    version: str,
    required: Sequence[Policy],
    override: Override | None = None,
    at: datetime | None = None,
) -> Promotion:
    """Records that a version goes live, if it is in good standing under the required policies."""
    if override and not all(part.strip() for part in override):
        raise InputError("an override needs a person's name and a reason")
    registration_of(ledger, model, version)
    found = standing(ledger, model, version, required, at or ledger.now)
    objections = found.unchecked + found.reasons
    not_passed = ("fail", "inconclusive")
    failures = list(ledger.records(kind=kinds.VERDICT, model=model, version=version, outcome=not_passed))
    if objections and not override:
        return Promotion(True, None, objections, failures)
    history = production_history(ledger, model)
    replaced = history[-1].version if history else None
    if replaced == version:
        return Promotion(False, None, objections, failures)

    body = _change(found, replaced, required) | {"earlier_failures": [each.index for each in failures]}
    summary = f"Version {version} live, {_basis(found)}"
    if objections and override:
        body["override"] = {**override._asdict(), "objections": [each[:1000] for each in objections[:100]]}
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
        event_at=at,
        refers_to=[*found.rests_on, *body["earlier_failures"]],
    )
    return Promotion(False, record, objections, failures)


class Fallback(NamedTuple):
    live: str
    target: Standing | None
    """The last version that was in production and is still in good standing."""
    passed_over: list[Standing]
    """Those in production since then, latest first, which are not."""


def find_fallback(ledger: Reader, model: str, required: Sequence[Policy], now: datetime) -> Fallback:
    """Where a rollback would go. A policy that has changed since is applied to the old evidence."""
    history = production_history(ledger, model)
    if not history:
        registrations(ledger, model)
        raise InputError(f"no version of {quoted(model)} is in production")
    live, *earlier = dict.fromkeys(period.version for period in reversed(history))
    passed_over: list[Standing] = []
    for version in earlier:
        found = standing(ledger, model, version, required, now)
        if found.good:
            return Fallback(live, found, passed_over)
        passed_over.append(found)
    return Fallback(live, None, passed_over)


def roll_back(
    ledger: Writer, model: str, required: Sequence[Policy], reason: str, at: datetime | None = None
) -> tuple[Fallback, Record | None]:
    """Records a return to the fallback, if there is one. The version withdrawn then needs a review."""
    if not reason.strip():
        raise InputError("a rollback needs a reason")
    fallback = find_fallback(ledger, model, required, at or ledger.now)
    target = fallback.target
    if target is None:
        return fallback, None
    details = {"reason": reason, "passed_over": [each.version for each in fallback.passed_over]}
    return fallback, ledger.append(
        kinds.ROLLBACK,
        f"Version {target.version} live again, {_basis(target)}. Version {fallback.live} withdrawn: {reason}",
        _change(target, fallback.live, required) | details,
        model=model,
        version=fallback.live,
        files=target.files,
        event_at=at,
        refers_to=target.rests_on,
    )


def _change(found: Standing, replaced: str | None, required: Sequence[Policy]) -> dict[str, Any]:
    return {
        "live": found.version,
        "replaced": replaced,
        "verdict": found.verdict.index if found.verdict else None,
        "required_policies": [policy.name for policy in required],
    }


def _basis(found: Standing) -> str:
    return f"on the verdict in record {found.verdict.index}" if found.verdict else "with no verdict"
