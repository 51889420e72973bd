"""Who is enrolled, and which records count. No I/O. docs/ledger-format.md specifies these rules.

Whoever holds the ledger's key can append anything. Once a ledger is a team's, a record that lacks the signatures
that it needs is void: readers pass over it, verification names it, and a writer refuses to append it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pydantic import ValidationError

from fairpolicy.core.errors import LedgerError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.core.time import readable
from fairpolicy.ledger.crypto.personal import is_signed_by
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Adopted, Promoted
from fairpolicy.schemas.records.entry import APPROVED_IN, SIGNED, Record
from fairpolicy.schemas.records.monitoring import LogPlace, Review
from fairpolicy.schemas.records.team import Approval, Decision, Person, PersonChange, Request, Signed
from fairpolicy.schemas.records.waiver import WaiverTerms

GUARDED_KINDS = frozenset(
    {
        *(kinds.PERSON, kinds.REQUEST, kinds.APPROVAL, kinds.REGISTRATION, kinds.REPRODUCTION, kinds.ADOPTION),
        *(kinds.PROMOTION, kinds.ROLLBACK, kinds.WAIVER, kinds.REVIEW, kinds.LOG),
    }
)
"""Those that the rules read."""

RECOVERY_WAIT = timedelta(days=7)
"""A recovery takes only the ledger's key, so the team gets time to notice one that nobody agreed to."""

_NEED_A_SECOND = ("admin", "approver", "console")
# What is filled in only when the record is written, and so is no part of what is approved.
_FILLED_IN: dict[str, dict[str, object]] = {
    kinds.WAIVER: {"approver": "whoever approves"},
    kinds.PROMOTION: {"verdict": None, "earlier_failures": []},
}
_BODIES: dict[str, type[Model]] = {
    kinds.PROMOTION: Promoted,
    kinds.WAIVER: WaiverTerms,
    kinds.REVIEW: Review,
    kinds.ADOPTION: Adopted,
    kinds.LOG: LogPlace,
    kinds.PERSON: PersonChange,
}


class _VoidError(Exception):
    """With the reason."""


@dataclass
class RequestState:
    record: Record
    asked: Request
    decision: Decision | None = None
    decided_in: Record | None = None
    carried_out_in: int | None = None
    recovered_in: int | None = None
    """The recovery that gave the requester, or whoever decided, their key."""


def terms_of(kind: str, body: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in body.items() if key not in _FILLED_IN.get(kind, ())}


def body_asked_for(request: Request) -> Model:
    return _BODIES[request.kind].model_validate(request.terms | _FILLED_IN.get(request.kind, {}))


def recovery_text(record: Record) -> str:
    change = record.read(PersonChange)
    who = record.actor if SIGNED in record.body else f"somebody who gave the name {quoted(record.actor)}"
    return (
        f"At record {record.index} ({readable(record.recorded_at)} UTC), {who} enrolled {change.person.name}"
        f" as {change.person.role} with nobody's approval, to recover from lost keys: {quoted(change.reason, 300)}"
    )


class Team:
    """It is fed the records in order."""

    def __init__(self) -> None:
        self.started_in: int | None = None
        self.founders: list[Person] = []
        self.people: dict[str, Person] = {}
        """Those who are enrolled now, by the key of their name."""
        self.requests: dict[int, RequestState] = {}
        self.recoveries: list[Record] = []
        self.void: dict[int, str] = {}
        """Why each record that counts for nothing does so."""
        self._owners: dict[str, str] = {}
        """Of each key and sign-in name that was ever enrolled."""
        self._recovered: dict[str, Record] = {}
        """By name, for those whose present enrolment is a recovery."""
        self._approved: dict[int, RequestState] = {}
        self._registered_by: dict[tuple[str | None, str | None], str] = {}
        self._were_live: set[tuple[str | None, str]] = set()
        self._withdrawn: dict[int, tuple[str | None, str | None]] = {}
        """By the record of each rollback that no review has cleared."""
        self._with_a_log: set[str | None] = set()

    @property
    def has_started(self) -> bool:
        return self.started_in is not None

    def add(self, record: Record, entry: bytes) -> None:
        if record.kind not in GUARDED_KINDS and SIGNED not in record.body:
            return
        try:
            self._admit(record, self._signer(record, entry))
        except _VoidError as reason:
            self.void[record.index] = str(reason)
        except (LedgerError, ValidationError):
            self.void[record.index] = "its body is not that of its kind"

    def request_behind(self, record: Record) -> RequestState | None:
        """The one that a record carries out."""
        number = record.body.get(APPROVED_IN)
        found = self._approved.get(number) if isinstance(number, int) else None
        return found if found and found.carried_out_in == record.index else None

    def needs_approval(self, kind: str, model: str | None, body: Mapping[str, Any]) -> bool:
        if not self.has_started:
            return False
        if kind == kinds.PERSON:
            change = PersonChange.model_validate(body)
            return change.change == "enrolled" and change.person.role in _NEED_A_SECOND
        if kind == kinds.REVIEW:
            return bool(body.get("clears")) or body.get("decision") != "upheld"
        if kind == kinds.LOG:
            return model in self._with_a_log or body.get("judge_from") is not None
        return kind in (kinds.PROMOTION, kinds.WAIVER, kinds.ADOPTION)

    def why_not_approver(self, person: Person, request: RequestState) -> str | None:
        """Why somebody may neither approve nor reject a request, if so."""
        record, name = request.record, quoted(person.name)
        if name_key(person.name) == name_key(record.actor):
            return f"{name} made the request, and it takes a second person"
        if name_key(person.name) == self._registered_by.get((record.model, record.version)):
            return f"{name} registered the version, and it takes a second person"
        if person.role != "approver" and (person.role, request.asked.kind) != ("admin", kinds.PERSON):
            return f"{name} has the role {person.role}, and it takes an approver"
        return None

    def _signer(self, record: Record, entry: bytes) -> Person | None:
        if SIGNED not in record.body:
            return None
        signed, person = Signed.model_validate(record.body[SIGNED]), self.people.get(name_key(record.actor))
        if person is None or person.role == "console":
            raise _VoidError(f"its signer {quoted(record.actor)} is not enrolled at that place in the ledger")
        key = person.key
        if signed.console is not None:
            console = self.people.get(name_key(signed.console))
            key = console.key if console and console.role == "console" and person.sign_in else None
        if key is None or not is_signed_by(key, entry, signed.signature):
            raise _VoidError(f"the signature is not that of {quoted(record.actor)} on this record")
        if cause := self.why_not_yet(record.recorded_at, record.actor, signed.console):
            raise _VoidError(cause)
        return person

    def why_not_yet(self, at: datetime, *names: str | None) -> str | None:
        """Why a person, or the console that signs for them, cannot sign at this time, if so."""
        recovery = self._recovery_of(*names)
        if recovery is None or at >= (start := recovery.recorded_at + RECOVERY_WAIT):
            return None
        return f"a key that was recovered in record {recovery.index} signs nothing before {readable(start)} UTC"

    def _recovery_of(self, *names: str | None) -> Record | None:
        found = (self._recovered.get(name_key(name)) for name in names)
        return max(filter(None, found), key=lambda each: each.index, default=None)

    def _admit(self, record: Record, signer: Person | None) -> None:
        """Changes nothing unless the record counts."""
        kind, version, approved = record.kind, (record.model, record.version), None
        if APPROVED_IN in record.body or self.needs_approval(kind, record.model, record.content):
            approved = self._approval_of(record)
        if kind == kinds.PERSON:
            self._change_person(record, signer, is_approved=approved is not None)
        elif kind == kinds.REQUEST:
            self._add_request(record, _writer(signer))
        elif kind == kinds.APPROVAL:
            self._decide(record, _writer(signer))
        elif kind == kinds.REPRODUCTION and self.has_started:
            _writer(signer)
        elif kind == kinds.REGISTRATION:
            if self.has_started and _writer(signer) and version in self._registered_by:
                raise _VoidError("the version is registered already")
            self._registered_by[version] = name_key(record.actor)
        elif kind in kinds.PRODUCTION_KINDS:
            live = (record.model, str(record.body.get("live")))
            if self.has_started and kind == kinds.ROLLBACK and live not in self._were_live:
                raise _VoidError("it goes back to a version that was never live")
            if self.has_started and kind == kinds.ROLLBACK and live in self._withdrawn.values():
                raise _VoidError("it goes back to a version that was rolled back, and no review has cleared that")
            self._were_live.add(live)
            self._withdrawn |= {record.index: version} if kind == kinds.ROLLBACK else {}
        elif kind == kinds.REVIEW:
            for number in record.read(Review).clears:
                self._withdrawn.pop(number, None)
        elif kind == kinds.LOG:
            self._with_a_log.add(record.model)
        if approved:
            approved.carried_out_in = record.index

    def _approval_of(self, record: Record) -> RequestState:
        number = record.body.get(APPROVED_IN)
        request = self._approved.get(number) if isinstance(number, int) else None
        if request is None:
            raise _VoidError("it rests on no approval that counts")
        if request.carried_out_in is not None:
            raise _VoidError(f"its approval was used already, in record {request.carried_out_in}")
        asked = (request.asked.kind, request.record.model, request.record.version, request.asked.terms)
        same_files = record.kind == kinds.PROMOTION or record.files == request.record.files
        if (
            asked != (record.kind, record.model, record.version, terms_of(record.kind, record.content))
            or not same_files
        ):
            raise _VoidError(f"it is not what was approved in request {request.record.index}")
        return request

    def _add_request(self, record: Record, signer: Person) -> None:
        asked = record.read(Request)
        if not self.needs_approval(asked.kind, record.model, asked.terms):
            raise _VoidError("it asks for nothing that needs an approval")
        body = body_asked_for(asked)
        # An approver is shown the version of the request, so its terms can be about no other.
        if (isinstance(body, Promoted) and body.live != record.version) or (
            isinstance(body, WaiverTerms) and (body.model, body.version) != (record.model, record.version)
        ):
            raise _VoidError("its terms are about another version than it is")
        if isinstance(body, PersonChange):
            _admin(signer)
            self._check_newcomer(body.person)
        recovery = self._recovery_of(record.actor, record.body[SIGNED].get("console"))
        self.requests[record.index] = RequestState(record, asked, recovered_in=recovery.index if recovery else None)

    def _decide(self, record: Record, signer: Person) -> None:
        approval = record.read(Approval)
        request = self.requests.get(approval.request)
        if request is None or request.record.hash != approval.request_hash:
            raise _VoidError(f"record {approval.request} is not the request that it signs")
        if request.decision:
            raise _VoidError(f"request {approval.request} was {request.decision} already")
        if approval.decision == "withdrawn":
            if name_key(signer.name) != name_key(request.record.actor):
                raise _VoidError(f"only {quoted(request.record.actor)} can withdraw the request")
        elif reason := self.why_not_approver(signer, request):
            raise _VoidError(reason)
        request.decision, request.decided_in = approval.decision, record
        if recovery := self._recovery_of(record.actor, record.body[SIGNED].get("console")):
            request.recovered_in = recovery.index
        if approval.decision == "approved":
            self._approved[record.index] = request

    def _change_person(self, record: Record, signer: Person | None, *, is_approved: bool) -> None:
        change = record.read(PersonChange)
        person, name = change.person, name_key(change.person.name)
        if change.change in ("enrolled", "removed") and self.has_started and not is_approved:
            _admin(signer)
        if change.change == "enrolled":
            self._check_newcomer(person)
        elif change.change == "removed":
            self._check_leaver(name)
        elif change.change == "rotated":
            is_own = signer and record.body[SIGNED].get("console") is None and signer.but(key=person.key) == person
            if not is_own:
                raise _VoidError("a key is rotated by its owner alone, with the key before")
            self._check_credentials(person)
        else:
            self._check_recovery(person)
            self.recoveries.append(record)
            self._recovered[name] = record
        if change.change == "removed":
            del self.people[name]
            self._recovered.pop(name, None)
        else:
            self.people[name] = person
            self._owners |= dict.fromkeys(_credentials(person), name)
        if not self.has_started and {"admin", "approver"} <= {each.role for each in self.people.values()}:
            self.started_in, self.founders = record.index, list(self.people.values())

    def _check_newcomer(self, person: Person) -> None:
        if name_key(person.name) in self.people:
            raise _VoidError(f"{quoted(person.name)} is enrolled already. For another role, remove them first")
        self._check_credentials(person)

    def _check_credentials(self, person: Person) -> None:
        if person.service and person.role in ("admin", "approver"):
            raise _VoidError("a service can be neither an admin nor an approver")
        if person.key is None and (person.sign_in is None or person.service or person.role == "console"):
            raise _VoidError(f"{quoted(person.name)} has no public key")
        for credential in _credentials(person):
            if (owner := self._owners.get(credential, name_key(person.name))) != name_key(person.name):
                raise _VoidError(f"the key or the sign-in name is that of {quoted(owner)}")

    def _check_leaver(self, name: str) -> None:
        if name not in self.people:
            raise _VoidError(f"{quoted(name)} is not enrolled")
        if self.has_started and not self._has_admin_besides(name):
            raise _VoidError("the last admin cannot be removed")

    def _check_recovery(self, person: Person) -> None:
        if not self.has_started:
            raise _VoidError("the ledger is not a team's yet, so there is nothing to recover")
        if person.role != "admin" and not self._has_admin_besides(name_key(person.name)):
            raise _VoidError("the last admin cannot be given another role")
        self._check_credentials(person)

    def _has_admin_besides(self, name: str) -> bool:
        return any(each.role == "admin" for key, each in self.people.items() if key != name)


def _credentials(person: Person) -> list[str]:
    return [each for each in (person.key, person.sign_in and f"sign-in {person.sign_in.casefold()}") if each]


def _writer(signer: Person | None) -> Person:
    if signer is None:
        raise _VoidError("no enrolled person signed it")
    if signer.role == "reader":
        raise _VoidError(f"{quoted(signer.name)} has the role reader")
    return signer


def _admin(signer: Person | None) -> None:
    if (person := _writer(signer)).role != "admin":
        raise _VoidError(f"{quoted(person.name)} has the role {person.role}, and it takes an admin")
