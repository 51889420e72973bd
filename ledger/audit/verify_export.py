"""Verification of an export alone: offline, with no private key, and with nothing unpacked to disk.

1. The archive is within the limits, and holds no name twice.
2. Each record and its files pass the steps of `verify`.
3. The export's checkpoint is signed by the ledger's last key, and its root is that of the records.
   In a partial export each record's inclusion proof leads to that root, and so do the leaves.
4. The manifest is signed by that key, and lists exactly the archive's files, with their hashes.
5. The auditor's keys and checkpoints pass the steps of `verify`.
"""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from io import BufferedReader
from itertools import zip_longest
from pathlib import Path
from typing import IO, Any, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic_core import from_json

from fairpolicy.core.errors import LimitError, ReadError
from fairpolicy.core.files import MEGABYTE
from fairpolicy.core.formatting import quoted
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.readme import PARTIAL_PROVES, describe_scope
from fairpolicy.ledger.audit.verify import Audit, Trust
from fairpolicy.ledger.crypto.dsse import IN_TOTO, Envelope
from fairpolicy.ledger.crypto.merkle import is_included
from fairpolicy.ledger.crypto.signed_note import Checkpoint, from_base64
from fairpolicy.ledger.log.records import MOST_FILE_BYTES, MOST_RECORD_BYTES, BrokenError
from fairpolicy.ledger.log.transactions import bad_file
from fairpolicy.schemas.records.entry import ExportFacts, Manifest, Record
from fairpolicy.schemas.results.audit import Verification

_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError, OverflowError)
_SIZE_LIMITS = {
    layout.MANIFEST: layout.MOST_MANIFEST_BYTES,
    layout.POLICIES: MOST_FILE_BYTES,
    layout.CHECKPOINT: MEGABYTE,
}

Keep = Callable[[Record, bytes, bytes], None]
"""Is given each sound record, with its entry and its signature."""


def verify_export(path: Path, trust: Trust) -> Verification:
    """Raises InputError for what is not an export at all, or is past the limits."""
    audit = Audit(trust)
    with open_zip(path) as zip_file:
        try:
            check_archive(Archive(zip_file, path), audit)  # 1
            return audit.conclude()  # 5
        except BrokenError as error:
            return audit.failure(error)


def check_archive(archive: "Archive", audit: Audit, keep: Keep | None = None) -> ExportFacts:
    """Steps 2 to 4. Raises BrokenError."""
    envelope, manifest = _read_manifest(archive)
    checkpoint = _read_checkpoint(archive)
    scope = manifest.predicate.scope
    _check_records(archive, audit, checkpoint, keep, whole=scope.whole)  # 2
    _check_checkpoint(audit, checkpoint)  # 3
    _check_manifest(archive, audit, envelope, manifest)  # 4
    if not scope.whole:
        held = f"{audit.records:,} of {checkpoint.size:,}"
        audit.notes.append(f"This export is partial ({held}): {describe_scope(scope)}. {PARTIAL_PROVES}")
    return manifest.predicate


def open_zip(path: Path) -> ZipFile:
    try:
        if path.stat().st_size > layout.MOST_BYTES:
            raise LimitError(f"is past {layout.LIMITS}", path)
        return ZipFile(path)
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror}", path) from error
    except _DAMAGE as error:
        cause = "is not an export: it is not a whole ZIP file. To verify a database, set FAIRPOLICY_LEDGER to it"
        raise ReadError(cause, path) from error


class Archive:
    def __init__(self, zip_file: ZipFile, path: Path) -> None:
        self._zip_file = zip_file
        self._hashes: dict[str, str] = {}
        # Other ZIP programs add an entry for each folder.
        folders = (layout.STORED, layout.PAGES)
        members = [each for each in zip_file.infolist() if each.filename not in folders or each.file_size]
        self.names = {each.orig_filename for each in members}
        if not self.names & {layout.MANIFEST, layout.RECORDS}:
            raise ReadError(f"is not an export: it has neither {layout.MANIFEST} nor {layout.RECORDS}", path)
        if len(members) > layout.MOST_FILES or sum(each.file_size for each in members) > layout.MOST_BYTES:
            raise LimitError(f"is past {layout.LIMITS}", path)
        for each in members:
            name = each.filename
            most = MOST_FILE_BYTES if name.startswith(layout.STORED) else _SIZE_LIMITS.get(name)
            if most and each.file_size > most:
                raise LimitError(f"{quoted(name)} is larger than the limit of {most // MEGABYTE} MB", path)
            # With other methods, zipfile unpacks any amount before it looks at the declared size.
            if each.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BrokenError(f"the file {quoted(name, 90)} was packed again, by a method other than Deflate")
        if len(self.names) < len(members):
            [(twice, _)] = Counter(each.orig_filename for each in members).most_common(1)
            raise BrokenError(f"the file {quoted(twice, 90)} is in the export twice")

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self.names:
            raise BrokenError(f"the file {quoted(name, 90)} is missing from the export")
        try:
            with self._zip_file.open(name) as file:
                yield file
        except (*_DAMAGE, KeyError) as error:
            raise BrokenError(f"the file {quoted(name, 90)} was changed: it does not unpack") from error

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read(_SIZE_LIMITS.get(name, MOST_FILE_BYTES))

    def lines(self, name: str) -> Iterator[bytes]:
        """A line that is too long comes in pieces, none of which is a valid line."""
        with self.open(name) as file:
            buffered = BufferedReader(cast(Any, file), MEGABYTE)
            while line := buffered.readline(MOST_RECORD_BYTES + 1):
                yield line.removesuffix(b"\n")

    def sha256(self, name: str) -> str:
        if name not in self._hashes:
            digest = sha256()
            with self.open(name) as file:
                while piece := file.read(MEGABYTE):
                    digest.update(piece)
            self._hashes[name] = digest.hexdigest()
        return self._hashes[name]


def _read_manifest(archive: Archive) -> tuple[Envelope, Manifest]:
    content = archive.read(layout.MANIFEST)
    try:
        envelope = Envelope.parse(content)
        # Nothing signs the envelope's own bytes, so they have one allowed form.
        if envelope.payload_type == IN_TOTO and envelope.to_json() == content:
            return envelope, Manifest.model_validate_json(envelope.payload)
    except ValueError:
        pass
    raise BrokenError(f"the file {quoted(layout.MANIFEST)} was changed: it is not a manifest of format 1")


def _read_checkpoint(archive: Archive) -> Checkpoint:
    content = archive.read(layout.CHECKPOINT)
    try:
        return Checkpoint.parse(content.decode())
    except ValueError as error:
        raise BrokenError(f"the file {quoted(layout.CHECKPOINT)} was changed: it is malformed") from error


def _check_records(archive: Archive, audit: Audit, checkpoint: Checkpoint, keep: Keep | None, *, whole: bool) -> None:
    index = -1
    lines = zip_longest(archive.lines(layout.RECORDS), archive.lines(layout.SIGNATURES))
    for entry, line in audit.looking_ahead(lines, _entry_and_signature):
        before = index
        index, signature, proof = _signature_line(line, before + 1)
        if index <= before or (whole and index != before + 1):
            cause = f"record {index} stands in its place: one was removed, repeated, moved or changed"
            raise BrokenError(cause, before + 1)
        if entry is None:
            raise BrokenError(f"it is missing from {layout.RECORDS}", index)
        record = audit.add_record(index, entry, signature)
        leaf = bytes.fromhex(record.hash)
        if whole:
            audit.add_leaf(leaf)
        elif not is_included(leaf, index, checkpoint.size, proof, checkpoint.root):
            raise BrokenError("its inclusion proof does not lead to the export's checkpoint", index)
        _check_files(archive, record)
        if keep:
            keep(record, entry, signature)
    if not audit.records:
        raise BrokenError(f"it is missing from {layout.RECORDS}", 0)
    if not whole:
        _add_leaves(archive, audit)


def _entry_and_signature(lines: tuple[bytes | None, bytes | None]) -> tuple[bytes, bytes]:
    try:
        return lines[0] or b"", _signature_line(lines[1], 0)[1]
    except BrokenError:  # it is reported in its turn
        return b"", b""


def _signature_line(line: bytes | None, expected: int) -> tuple[int, bytes, list[bytes]]:
    try:
        match fields := from_json(line or b"null"):
            case {"index": int(index), "signature": str(signature)}:
                return index, from_base64(signature), [from_base64(node) for node in fields.get("proof", ())]
    except (ValueError, TypeError):
        pass
    raise BrokenError(f"its line in {layout.SIGNATURES} is missing or was changed", expected)


def _check_files(archive: Archive, record: Record) -> None:
    for name, digest in record.files.items():
        path = layout.stored_path(name, digest)
        try:
            sound = archive.sha256(path) == digest
        except BrokenError:
            sound = False
        if not sound:
            raise bad_file(record, name, missing=path not in archive.names)


def _add_leaves(archive: Archive, audit: Audit) -> None:
    for line in archive.lines(layout.LEAVES):
        if len(line) != 64 or line.strip(b"0123456789abcdef"):
            raise BrokenError(f"the file {quoted(layout.LEAVES)} was changed: a line is not a hash")
        audit.add_leaf(bytes.fromhex(line.decode()))


def _check_checkpoint(audit: Audit, checkpoint: Checkpoint) -> None:
    key, size = audit.keys.current, audit.tree.size
    if size < checkpoint.size:
        raise BrokenError(f"it is missing: the export's checkpoint has {checkpoint.size:,} records", size)
    if checkpoint.origin != key.name or not checkpoint.note.is_signed_by(key):
        raise BrokenError(f"the file {quoted(layout.CHECKPOINT)} was changed: its signature does not match")
    if (checkpoint.size, checkpoint.root) != (size, audit.tree.root()):
        raise BrokenError("the records are not those of the export's checkpoint")


def _check_manifest(archive: Archive, audit: Audit, envelope: Envelope, manifest: Manifest) -> None:
    key = audit.keys.current
    if not envelope.is_signed_by(key) or manifest.predicate.origin != key.name:
        raise BrokenError(f"the file {quoted(layout.MANIFEST)} was changed: its signature does not match")
    listed = {each.name: each.digest.sha256 for each in manifest.subject}
    for name in sorted(archive.names - listed.keys() - {layout.MANIFEST}):
        raise BrokenError(f"the file {quoted(name, 90)} was added to the export")
    for name, digest in listed.items():
        if archive.sha256(name) != digest:
            raise BrokenError(f"the file {quoted(name, 90)} was changed: the manifest has another hash")
