"""A version's dossier, folded from its records.

To add to it, give `Dossier` a field with a default, and `FOLDS` a step for the kind
of record that fills it.
"""

import json
from collections.abc import Callable

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.requests import who_acted
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Attached, Registered, Revoked, RolledBack
from fairpolicy.schemas.records.dossier import Attachment, Dossier, Hold
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Incident, Review
from fairpolicy.schemas.records.registration import MitigationNote, Registration
from fairpolicy.schemas.records.search import SEARCH, SEARCH_FILE, Search
from fairpolicy.schemas.records.waiver import Waiver, WaiverTerms
from fairpolicy.schemas.split import MANIFEST_FILE, Split

REGISTRATION_FILE = "registration.json"
DOSSIER_FILE = "dossier.json"
EVIDENCE_FILE = "evidence.json"
VERDICT_FILE = "verdict.json"


def read_dossier(ledger: Reader, model: str | None, version: str | None) -> Dossier:
    """A record counts if it is of this version, or of the model and no version in particular."""
    dossier = Dossier(retention_months=ledger.retention_months)
    if model is not None:
        for record in ledger.records(kind=FOLDS.keys(), model=model, version=[version, None]):
            folded = FOLDS[record.kind](dossier, record, ledger)
            if folded != dossier:
                dossier = folded.but(records=[*folded.records, record.index])
    return dossier


def _registered(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    registration = ledger.parsed(record, REGISTRATION_FILE, Registration)
    for split in map(ledger.record, record.refers_to):
        dossier = dossier.but(split=ledger.parsed(split, MANIFEST_FILE, Split), records=[*dossier.records, split.index])
    dossier = _with_search_of(registration.mitigation, dossier)
    dossier = dossier.but(registered_by=record.actor, checked_hashes=record.read(Registered).checked)
    return dossier.but(registration=registration, registration_record=record.index, mitigation=registration.mitigation)


def _attached(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    body = record.read(Attached)
    kind, name = body.kind, body.name
    attachment = Attachment(
        record=record.index, kind=kind, name=name, sha256=record.files[name], attached_at=record.event_at
    )
    dossier = dossier.but(attachments=[*dossier.attachments, attachment])
    if body.content is None:
        return dossier
    content = json.loads(ledger.file(record, body.content))
    if kind == "mitigation" and dossier.mitigation:
        note, before = MitigationNote.model_validate(content), dossier.mitigation
        reason, cost = note.reason or before.reason, note.cost_in_utility or before.cost_in_utility
        trade_off = note.trade_off or before.trade_off
        dossier = _with_search_of(note, dossier)
        return dossier.but(mitigation=before.but(reason=reason, cost_in_utility=cost, trade_off=trade_off))
    return dossier.but(documents=dossier.documents | {kind: content})


def _with_search_of(mitigation: MitigationNote, dossier: Dossier) -> Dossier:
    search = mitigation.trade_off and mitigation.trade_off.search
    return _with_search(search, dossier) if search else dossier


def _with_search(search: Search, dossier: Dossier) -> Dossier:
    """One that is both recorded and in the mitigation counts once."""
    # A mitigation's YAML gives the settings back as text.
    new, *known = (
        each.model_dump(exclude={"trials": {"__all__": {"settings"}}}) for each in (search, *dossier.searches)
    )
    return dossier if new in known else dossier.but(searches=[*dossier.searches, search])


def _searched(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    return _with_search(ledger.parsed(record, SEARCH_FILE, Search), dossier)


def _rolled_back(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    hold = Hold(record=record.index, cause="rollback", since=record.event_at, reason=record.read(RolledBack).reason)
    return dossier.but(holds=[*dossier.holds, hold])


def _fired(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    if not (incident := record.read(Incident)).holds_back:
        return dossier
    hold = Hold(record=record.index, cause="incident", since=record.event_at, reason=incident.message)
    return dossier.but(holds=[*dossier.holds, hold])


def _reviewed(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    cleared = record.read(Review).clears
    return dossier.but(holds=[hold for hold in dossier.holds if hold.record not in cleared])


def _waived(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    waiver = Waiver(**vars(record.read(WaiverTerms)), record=record.index, granted_at=record.event_at)
    who = who_acted(ledger, record)
    waiver = waiver.but(recorded_by=who.actor, approver=who.approved_by or waiver.approver, approval=who.approval)
    return dossier.but(waivers=[*dossier.waivers, waiver])


def _revoked(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    number, at = record.read(Revoked).revokes, record.event_at
    return dossier.but(waivers=[each.but(revoked_at=at) if each.record == number else each for each in dossier.waivers])


FOLDS: dict[str, Callable[[Dossier, Record, Reader], Dossier]] = {
    kinds.REGISTRATION: _registered,
    kinds.ATTACHMENT: _attached,
    SEARCH: _searched,
    kinds.ROLLBACK: _rolled_back,
    kinds.INCIDENT: _fired,
    kinds.REVIEW: _reviewed,
    kinds.WAIVER: _waived,
    kinds.WAIVER_REVOKED: _revoked,
}
