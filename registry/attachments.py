"""Attaching to a version what is written after its registration."""

import json
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, get_args

from fairpolicy.core import strict_yaml
from fairpolicy.core.errors import InputError, RefusedError, SettingError
from fairpolicy.core.files import decode, read_bytes
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.core.strict_yaml import Document
from fairpolicy.ledger.log.records import MOST_FILE_BYTES
from fairpolicy.ledger.log.transactions import Writer
from fairpolicy.registry.dossier import REGISTRATION_FILE
from fairpolicy.registry.versions import registration_of
from fairpolicy.schemas.model_documents import Datasheet, ModelCard
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Attached, AttachmentKind
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.registration import MitigationNote, Registration


class AttachmentFile(NamedTuple):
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


_PARSERS: dict[AttachmentKind, Callable[[Document], dict[str, Any]]] = {
    "mitigation": _mitigation,
    "model-card": ModelCard.content_of,
    "datasheet": Datasheet.content_of,
}


def load_attachment(path: Path, kind: AttachmentKind) -> AttachmentFile:
    if kind not in get_args(AttachmentKind):
        hint = suggestion(kind, get_args(AttachmentKind))
        raise SettingError("{@kind} cannot be {kind!q}. {hint}", kind=kind, hint=hint)
    parser = _PARSERS.get(kind)
    content = read_bytes(path, strict_yaml.MOST_BYTES if parser else MOST_FILE_BYTES)
    if not content.strip():
        raise InputError("is empty", path)
    if b"PRIVATE KEY-----" in content:
        raise RefusedError("holds a private key, and nothing can be taken out of the ledger again", path)
    parsed = parser(Document(decode(content, path), str(path))) if parser else None
    return AttachmentFile(kind, path.name, content, parsed)


def attach(ledger: Writer, model: str, version: str, file: AttachmentFile, *, again: bool = True) -> Record:
    """Unless `again`, a file that was attached before is not attached anew."""
    registration, digest = registration_of(ledger, model, version), sha256(file.content).hexdigest()
    for earlier in () if again else ledger.records(kind=kinds.ATTACHMENT, model=model, version=version, holding=digest):
        return earlier
    files, body = {file.name: file.content}, Attached(kind=file.kind, name=file.name)
    if file.kind == "mitigation":
        registered = ledger.parsed(registration, REGISTRATION_FILE, Registration).mitigation
        note = MitigationNote.model_validate(file.parsed)
        other_method = name_key(note.method or registered.method) != name_key(registered.method)
        if other_method or note.settings not in ({}, registered.settings):
            cause = f"its method or settings are not those registered for {quoted(registered.method)}"
            raise RefusedError(f"{cause}, which cannot change. Leave them out, or register a new version", file.name)
    if file.parsed is not None:
        name = "parsed.json" if file.name == "content.json" else "content.json"
        body, files[name] = body.but(content=name), json.dumps(file.parsed, indent=2).encode()
    return ledger.append(
        kinds.ATTACHMENT,
        f"Attached {file.name} ({file.kind})",
        body,
        model=model,
        version=version,
        files=files,
        refers_to=[registration.index],
    )
