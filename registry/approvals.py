"""Listing requests, and deciding them."""

from collections.abc import Callable
from datetime import datetime

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.normalise import require_real
from fairpolicy.ledger.log.team import RequestState, body_asked_for
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.adoptions import changes_asked_for, latest_adoption
from fairpolicy.registry.dossier import EVIDENCE_FILE
from fairpolicy.registry.promotion import objections_on_record
from fairpolicy.registry.requests import NewRecord, append_new
from fairpolicy.registry.reviews import why_not_cleared
from fairpolicy.registry.waivers import shortfall_of
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.team import Approval, Decision
from fairpolicy.schemas.records.waiver import WaiverTerms
from fairpolicy.schemas.results.team import Action, RequestItem
from fairpolicy.schemas.results.versions import Standing

StandingOf = Callable[[str, str], Standing | None]
"""Today's, by model and version. None for one that is not registered."""

_ACTIONS: dict[str, Action] = {
    kinds.PROMOTION: "promotion",
    kinds.WAIVER: "waiver",
    kinds.REVIEW: "review",
    kinds.ADOPTION: "adoption",
    kinds.LOG: "log",
    kinds.PERSON: "enrolment",
}


def request_items(ledger: Reader, standing_of: StandingOf, now: datetime, *, closed: bool) -> list[RequestItem]:
    """Oldest first. One is open while it is waiting, or approved and still to be carried out."""
    wanted = [each for each in ledger.team.requests.values() if closed or _is_unfinished(each)]
    return [it for each in wanted if not (it := _item(ledger, each, standing_of, now)).outdated or closed]


def request_item(ledger: Reader, number: int, standing_of: StandingOf, now: datetime) -> RequestItem:
    if number not in ledger.team.requests:
        raise NotFoundError(f"there is no request {number}. `fairpolicy approval list` shows those that are waiting")
    return _item(ledger, ledger.team.requests[number], standing_of, now)


def _is_unfinished(request: RequestState) -> bool:
    return request.decision in (None, "approved") and request.carried_out_in is None


def _item(ledger: Reader, request: RequestState, standing_of: StandingOf, now: datetime) -> RequestItem:
    record, terms, decided, team = request.record, request.asked.terms, request.decided_in, ledger.team
    action: Action | None = "already live" if "live_since" in terms else "override" if "override" in terms else None
    item = RequestItem(
        request=record.index,
        hash=record.hash,
        state=request.decision or "waiting",
        action=action or _ACTIONS[request.asked.kind],
        model=record.model,
        version=record.version,
        by=record.actor,
        at=record.recorded_at,
        terms=terms,
        changes=changes_asked_for(ledger, request, now) if request.asked.kind == kinds.ADOPTION else [],
        decided_by=decided.actor if decided else None,
        decided_at=decided.recorded_at if decided else None,
        reason=decided.read(Approval).reason if decided else None,
        carried_out_in=request.carried_out_in,
    )
    if not _is_unfinished(request):
        return item
    standing = standing_of(record.model, record.version) if record.model and record.version else None
    if cause := _why_outdated(ledger, request, standing, now):
        return item.but(state="outdated", outdated=cause)
    approvers = [it.name for it in team.people.values() if not decided and team.why_not_approver(it, request) is None]
    body = body_asked_for(request.asked)
    shortfall = shortfall_of(ledger, body, now) if isinstance(body, WaiverTerms) else None
    rejections = [
        f"Request {it.record.index}, by {it.decided_in.actor}: {it.decided_in.read(Approval).reason}"
        for it in team.requests.values()
        if it.decision == "rejected" and it.decided_in and _subject(it) == _subject(request)
    ]
    return item.but(standing=standing, approvers=approvers, shortfall=shortfall, rejected_before=rejections)


def _subject(request: RequestState) -> tuple[str | None, ...]:
    return request.asked.kind, request.record.model, request.record.version


def _why_outdated(ledger: Reader, request: RequestState, standing: Standing | None, now: datetime) -> str | None:
    kind, terms = request.asked.kind, request.asked.terms
    if kind == kinds.PROMOTION:
        if standing is None:
            return "the version is not registered"
        today = {
            "replaced": (standing.production[-1].version if standing.production else None, "another version went live"),
            "evidence": (standing.verdict and standing.verdict.files[EVIDENCE_FILE], "other evidence was checked"),
            "adoption": (standing.adoption, "other policies came into force"),
        }
        if (override := terms.get("override")) and override["objections"] != objections_on_record(standing):
            today["override"] = (None, "the objections that it sets aside have changed")
        return next((f"{what} since it was made" for key, (it, what) in today.items() if terms.get(key) != it), None)
    if isinstance(body := body_asked_for(request.asked), WaiverTerms) and body.expires_at <= now:
        return "the waiver would have expired already"
    if kind == kinds.ADOPTION and terms.get("follows") != latest_adoption(ledger, request.record.model):
        return "other policies were adopted since it was made"
    return why_not_cleared(ledger, terms.get("clears", ())) if kind == kinds.REVIEW else None


def decide(ledger: Writer, number: int, decision: Decision, reason: str | None, standing_of: StandingOf) -> RequestItem:
    """What is approved counts at once. Only a promotion waits to be run again, since that is when it is deployed."""
    item = request_item(ledger, number, standing_of, ledger.now)
    request = ledger.team.requests[number]
    if decision == "rejected":
        require_real("a rejection", reason)
        decision = "withdrawn" if ledger.actor == item.by else decision
    elif item.outdated:
        raise RefusedError(f"request {number} is outdated: {item.outdated}. It has to be made again")
    record, asked = request.record, request.asked
    approval = ledger.append(
        kinds.APPROVAL,
        f"Request {number} {decision} by {ledger.actor}: {asked.summary}",
        Approval(request=number, request_hash=record.hash, decision=decision, reason=reason),
        model=record.model,
        version=record.version,
        outcome=decision,
        refers_to=[number],
    )
    if decision == "approved" and asked.kind != kinds.PROMOTION:
        body = body_asked_for(asked)
        body = body.but(approver=ledger.actor) if isinstance(body, WaiverTerms) else body
        files = {name: ledger.file(record, name) for name in record.files}
        new = NewRecord(
            asked.kind, asked.summary, body, record.model, record.version, asked.outcome, files, record.refers_to
        )
        append_new(ledger, new, approval.index)
    return request_item(ledger, number, standing_of, ledger.now)
