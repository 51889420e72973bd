"""A version's dossier, folded from its records.

To add to it, give `schemas.dossier.Dossier` a field with a default, and `FOLDS` a step for the kind
of record that fills it.
"""

import json
from collections.abc import Callable

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader
from fairpolicy.schemas.dossier import Attachment, Dossier, Hold
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.registration import MitigationNote, Registration
from fairpolicy.schemas.split import MANIFEST_FILE, Split
from fairpolicy.schemas.waiver import Waiver

REGISTRATION_FILE = "registration.json"
DOSSIER_FILE = "dossier.json"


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
    return dossier.but(registration=registration, registration_record=record.index, mitigation=registration.mitigation)


def _attached(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    kind, name = record.body["kind"], record.body["name"]
    attachment = Attachment(
        record=record.index, kind=kind, name=name, sha256=record.files[name], attached_at=record.event_at
    )
    dossier = dossier.but(attachments=[*dossier.attachments, attachment])
    if "content" not in record.body:
        return dossier
    content = json.loads(ledger.file(record, record.body["content"]))
    if kind == "mitigation" and dossier.mitigation:
        note, before = MitigationNote.model_validate(content), dossier.mitigation
        reason, cost = note.reason or before.reason, note.cost_in_utility or before.cost_in_utility
        trade_off = note.trade_off or before.trade_off
        return dossier.but(mitigation=before.but(reason=reason, cost_in_utility=cost, trade_off=trade_off))
    return dossier.but(documents=dossier.documents | {kind: content})


def _rolled_back(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    hold = Hold(record=record.index, cause="rollback", since=record.event_at, reason=record.body["reason"])
    return dossier.but(holds=[*dossier.holds, hold])


def _fired(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    if record.outcome != "firing" or record.body["warning"]:
        return dossier
    hold = Hold(record=record.index, cause="incident", since=record.event_at, reason=record.body["message"])
    return dossier.but(holds=[*dossier.holds, hold])


def _reviewed(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    cleared = record.body.get("clears", [])
    return dossier.but(holds=[hold for hold in dossier.holds if hold.record not in cleared])


def _waived(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    waiver = Waiver.model_validate(record.body | {"record": record.index, "granted_at": record.event_at})
    return dossier.but(waivers=[*dossier.waivers, waiver])


def _revoked(dossier: Dossier, record: Record, ledger: Reader) -> Dossier:
    number, at = record.body["revokes"], record.event_at
    return dossier.but(waivers=[each.but(revoked_at=at) if each.record == number else each for each in dossier.waivers])


FOLDS: dict[str, Callable[[Dossier, Record, Reader], Dossier]] = {
    kinds.REGISTRATION: _registered,
    kinds.ATTACHMENT: _attached,
    kinds.ROLLBACK: _rolled_back,
    kinds.INCIDENT: _fired,
    kinds.REVIEW: _reviewed,
    kinds.WAIVER: _waived,
    kinds.WAIVER_REVOKED: _revoked,
}
