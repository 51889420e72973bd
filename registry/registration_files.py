"""Reading a registration, with the files that it names."""

import os
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.core.strict_yaml import Document, load_document
from fairpolicy.evidence.holdout.manifest import read_split
from fairpolicy.registry.attachments import AttachmentFile, load_attachment
from fairpolicy.schemas.records.bodies import AttachmentKind
from fairpolicy.schemas.records.registration import MitigationFile, Registration, RegistrationFile

_DOCUMENTS: dict[str, AttachmentKind] = {"model_card": "model-card", "datasheet": "datasheet"}


class LoadedRegistration(NamedTuple):
    registration: Registration
    checked: list[str]
    """The hashes that were worked out from files."""
    documents: list[AttachmentFile]


def load_registration(document: Document, folder: Path) -> LoadedRegistration:
    """The files that it names are looked for in `folder`."""
    data: dict[str, Any] = document.data if isinstance(document.data, dict) else {}
    if isinstance(named := data.get("mitigation"), str) and named.lower().endswith((".yaml", ".yml")):
        data["mitigation"] = load_document(folder / named, MitigationFile).mitigation
    hashes = data["hashes"] if isinstance(data.get("hashes"), dict) else {}
    checked = [key for key, name in hashes.items() if isinstance(name, str) and name and _exists(folder / name)]
    hashes |= {key: _hash_of(folder / hashes[key]) for key in checked}
    manifest = data.get("split")
    if isinstance(manifest, str) and (manifest.lower().endswith(".json") or _exists(folder / manifest)):
        split = read_split(folder / manifest)
        data["split"] = split.sha256
        hashes.setdefault("training_data", split.training.data.sha256)
    written = document.validate(RegistrationFile)
    for key, cause in written.mistakes() if written else ():
        document.complain((key,), cause)
    if written is None or document.problems:
        raise InputError(document.problems)
    files = {kind: folder / name for key, kind in _DOCUMENTS.items() if (name := getattr(written, key))}
    registration = Registration.model_construct(**{key: getattr(written, key) for key in Registration.model_fields})
    return LoadedRegistration(registration, checked, [load_attachment(path, kind) for kind, path in files.items()])


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (a hash or a commit may be no possible name of a file)


def _hash_of(path: Path) -> str:
    """For a folder, the hash of the lines that `sha256sum` prints for all its files, in the order of their paths."""
    if path.is_dir():
        names = sorted(each.relative_to(path).as_posix() for each in path.rglob("*") if each.is_file())
        names = [name for name in names if not {".git", "__pycache__"} & set(name.split("/"))]
        if not names:
            raise ReadError("is a folder with no file to hash", path)
        return sha256("".join(f"{_hash_of(path / name)}  {name}\n" for name in names).encode()).hexdigest()
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror}", path) from error
