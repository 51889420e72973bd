"""What takes a second person. With nobody enrolled it is recorded at once; in a team it is asked for."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from fairpolicy.ledger.log.team import RequestState, terms_of
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import APPROVED_IN, Record
from fairpolicy.schemas.records.team import Request


class NewRecord(NamedTuple):
    """A record that is not written yet."""

    kind: str
    summary: str
    body: Model
    model: str | None = None
    version: str | None = None
    outcome: str | None = None
    files: Mapping[str, bytes] = {}
    refers_to: Sequence[int] = ()
    event_at: datetime | None = None


def submit(ledger: Writer, new: NewRecord) -> Record:
    """The record itself, or else a request, whose kind tells it apart. The same request is not made twice."""
    body = new.body.model_dump(mode="json")
    if not ledger.team.needs_approval(new.kind, new.model, body):
        return append_new(ledger, new)
    asked = Request(kind=new.kind, terms=terms_of(new.kind, body), summary=new.summary, outcome=new.outcome)
    # A promotion's files are made anew when it is carried out, and its terms name the evidence and the policies.
    files = {} if new.kind == kinds.PROMOTION else new.files
    content = (new.kind, new.model, new.version, asked.terms, {name: _hash(it) for name, it in files.items()})
    alike = [each for each in ledger.team.requests.values() if _content(each) == content and not each.carried_out_in]
    for request in alike:
        if request.decision == "approved" and request.decided_in:
            return append_new(ledger, new, request.decided_in.index)
    if waiting := [each.record for each in alike if each.decision is None]:
        return waiting[0]
    return append_new(
        ledger,
        new._replace(
            kind=kinds.REQUEST,
            summary=f"Asks for: {new.summary}",
            body=asked,
            outcome=None,
            files=files,
            event_at=None,
        ),
    )


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()


def _content(request: RequestState) -> tuple[object, ...]:
    record = request.record
    return request.asked.kind, record.model, record.version, request.asked.terms, record.files


def append_new(ledger: Writer, new: NewRecord, approval: int | None = None) -> Record:
    return ledger.append(**new._asdict(), approval=approval)


class WhoActed(NamedTuple):
    actor: str
    """Who recorded it or, in a team, asked for it."""
    approved_by: str | None = None
    approval: int | None = None


def who_acted(ledger: Reader, record: Record) -> WhoActed:
    """From the signatures, and not from any name that was typed."""
    request = ledger.team.request_behind(record) if record.body.get(APPROVED_IN) is not None else None
    if request is None or request.decided_in is None:
        return WhoActed(record.actor)
    broken = f" (with a key that was recovered in record {request.recovered_in})" if request.recovered_in else ""
    return WhoActed(request.record.actor, request.decided_in.actor + broken, request.decided_in.index)


def carried_out_for(ledger: Reader, name: str, among: Sequence[str] | None = None) -> dict[int, str]:
    """The kind of each record, by its number, whose requester or approver has this text in their name."""
    return {
        each.carried_out_in: each.asked.kind
        for each in ledger.team.requests.values()
        if each.carried_out_in and each.decided_in and (among is None or each.asked.kind in among)
        if any(name.casefold() in signed.actor.casefold() for signed in (each.record, each.decided_in))
    }
