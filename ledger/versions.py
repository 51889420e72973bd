"""Registering a model version, and attaching to it what is written later."""

import json
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader, Writer
from fairpolicy.ledger.dossiers import REGISTRATION_FILE, read_dossier
from fairpolicy.ledger.records import MOST_FILE_BYTES
from fairpolicy.ledger.splits import find_split
from fairpolicy.schemas import documents
from fairpolicy.schemas.documents import Document
from fairpolicy.schemas.dossier import AttachmentKind
from fairpolicy.schemas.errors import InputError, listed, quoted, suggestion
from fairpolicy.schemas.files import decode, read_bytes
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.prose import Datasheet, ModelCard
from fairpolicy.schemas.registration import MitigationFile, MitigationNote, Registration
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.split import read_split


def load_registration(path: Path) -> Registration:
    document = Document.read(path)
    named = document.data.get("mitigation") if isinstance(document.data, dict) else None
    if isinstance(named, str) and named.lower().endswith((".yaml", ".yml")):
        document.data["mitigation"] = documents.load_document(path.parent / named, MitigationFile).mitigation
    manifest = document.data.get("split") if isinstance(document.data, dict) else None
    if isinstance(manifest, str) and (manifest.lower().endswith(".json") or (path.parent / manifest[:200]).is_dir()):
        document.data["split"] = read_split(path.parent / manifest).sha256
    registration = document.validate(Registration)
    for key, cause in registration.mistakes() if registration else ():
        document.complain((key,), cause)
    if registration is None or document.problems:
        raise InputError(document.problems)
    return registration


def register(ledger: Writer, registration: Registration, at: datetime | None = None) -> Record:
    """Records a version. The same again changes nothing; anything else under its name is refused."""
    name, version = registration.name, registration.version
    dossier = read_dossier(ledger, name, version)
    if dossier.registration and dossier.registration_record is not None:
        changed = [key for key, value in dossier.registration if value != getattr(registration, key)]
        if changed:
            raise InputError(
                f"version {quoted(version)} of {quoted(name)} is registered in record"
                f" {dossier.registration_record}, and its {listed(changed)} cannot change. Register a new"
                " version, or give a mitigation's reason and cost to `fairpolicy model attach`"
            )
        return ledger.record(dossier.registration_record)
    split = find_split(ledger, registration.split) if registration.split else None
    if registration.split and split is None:
        raise InputError(f"the split {registration.split} is not in this ledger. Record it with `fairpolicy split`")
    cutoff = registration.thresholds.cutoff
    summary = (
        f"Registered with {len(registration.features)} features,"
        f" cut-off {'none' if cutoff is None else f'{cutoff:.15g}'},"
        f" mitigation {registration.mitigation.method[:60]}"
    )
    files = {REGISTRATION_FILE: registration.model_dump_json(indent=2).encode()}
    body = {"owner": registration.owner}
    return ledger.append(
        kinds.REGISTRATION,
        summary,
        body,
        model=name,
        version=version,
        files=files,
        event_at=at,
        refers_to=[split.index] if split else [],
    )


def registrations(ledger: Reader, model: str | None = None) -> list[Record]:
    """Of one model, which must have some, or of all."""
    found = list(ledger.records(kind=kinds.REGISTRATION, model=model))
    if model is not None and not found:
        models = [each.model or "" for each in registrations(ledger)]
        hint = suggestion(model, models) if models else "Run `fairpolicy model register FILE`."
        raise InputError(f"no model {quoted(model)} is registered. {hint}")
    return found


def registration_of(ledger: Reader, model: str, version: str) -> Record:
    record = ledger.latest(kind=kinds.REGISTRATION, model=model, version=version)
    if record is None:
        known = listed(each.version for each in reversed(registrations(ledger, model)))
        raise InputError(f"version {quoted(version)} of {quoted(model)} is not registered. These are: {known}")
    return record


class Paper(NamedTuple):
    """A file that is ready to be attached."""

    kind: AttachmentKind
    name: str
    content: bytes
    parsed: dict[str, Any] | None
    """What a structured kind says. It is stored too, so that old files are never parsed again."""


def _mitigation(document: Document) -> dict[str, Any]:
    if isinstance(document.data, dict) and list(document.data) == ["mitigation"]:
        document.data = document.data["mitigation"]
    note = document.parse(MitigationNote)
    if not (note.reason or note.cost_in_utility):
        raise InputError('should give "reason", "cost_in_utility" or both', document.file)
    return note.model_dump(mode="json", exclude_defaults=True)


PARSERS: dict[AttachmentKind, Callable[[Document], dict[str, Any]]] = {
    "mitigation": _mitigation,
    "model-card": ModelCard.content_of,
    "datasheet": Datasheet.content_of,
}


def load_paper(path: Path, kind: AttachmentKind) -> Paper:
    parser = PARSERS.get(kind)
    content = read_bytes(path, documents.MOST_BYTES if parser else MOST_FILE_BYTES)
    if not content.strip():
        raise InputError("is empty", path)
    if b"PRIVATE KEY-----" in content:
        raise InputError("holds a private key, and nothing can be taken out of the ledger again", path)
    parsed = parser(Document(decode(content, path), str(path))) if parser else None
    return Paper(kind, path.name, content, parsed)


def attach(ledger: Writer, model: str, version: str, paper: Paper, at: datetime | None = None) -> Record:
    registration = registration_of(ledger, model, version)
    files, body = {paper.name: paper.content}, {"kind": paper.kind, "name": paper.name}
    if paper.kind == "mitigation":
        registered = ledger.parsed(registration, REGISTRATION_FILE, Registration).mitigation
        note = MitigationNote.model_validate(paper.parsed)
        other_method = name_key(note.method or registered.method) != name_key(registered.method)
        if other_method or note.settings not in ({}, registered.settings):
            cause = f"its method or settings are not those registered for {quoted(registered.method)}"
            raise InputError(f"{cause}, which cannot change. Leave them out, or register a new version", paper.name)
    if paper.parsed is not None:
        body["content"] = "parsed.json" if paper.name == "content.json" else "content.json"
        files[body["content"]] = json.dumps(paper.parsed, indent=2).encode()
    return ledger.append(
        kinds.ATTACHMENT,
        f"Attached {paper.name} ({paper.kind})",
        body,
        model=model,
        version=version,
        files=files,
        event_at=at,
        refers_to=[registration.index],
    )
