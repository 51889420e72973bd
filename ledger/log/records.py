"""Records, and the rules by which they are trusted. No I/O.

A record is an entry and a signature. The entry is a `schemas.records.entry.Entry` in canonical JSON
(RFC 8785). Its bytes are stored, signed with Ed25519 and hashed as they are, and never serialised
again. The record's hash is its Merkle leaf hash, SHA-256(0x00, entry).

Three kinds of record name a key in `body.key`, which signs all records after them:

    ledger-created   record 0, signed by that key
    key-rotated      signed by the key before it and then by that key, 128 bytes in all
    key-replaced     signed by that key alone: a break, since the key before does not vouch for it
"""

from typing import NamedTuple

import rfc8785
from pydantic_core import from_json

from fairpolicy.core.errors import LedgerError, LimitError, RefusedError
from fairpolicy.core.files import MEGABYTE
from fairpolicy.core.formatting import quoted
from fairpolicy.core.time import timestamp
from fairpolicy.ledger.crypto.merkle import leaf_hash
from fairpolicy.ledger.crypto.personal import PersonalSigner
from fairpolicy.ledger.crypto.signed_note import Signer, VerifierKey
from fairpolicy.schemas.records.bodies import KeyChange
from fairpolicy.schemas.records.entry import SIGNED, Entry, Record

CREATED = "ledger-created"
KEY_ROTATED = "key-rotated"
KEY_REPLACED = "key-replaced"
RETENTION_DECLARED = "retention-declared"
KEY_KINDS = (CREATED, KEY_ROTATED, KEY_REPLACED)
LEDGER_KINDS = (*KEY_KINDS, RETENTION_DECLARED)

MOST_RECORD_BYTES = MEGABYTE
MOST_FILE_BYTES = 200 * MEGABYTE
_SIGNATURE_SIZE = 64


class BrokenError(LedgerError):
    """The ledger or export is not as it was written."""

    code = "ledger-broken"

    def __init__(self, cause: str, index: int | None = None) -> None:
        self.cause, self.index = cause, index
        self.finding = cause if index is None else f"record {index}: {cause}"
        super().__init__(f"the ledger does not verify: {self.finding}")


class StoredRecord(NamedTuple):
    """A record as the database holds it. All but the entry and the signature are there for searching."""

    entry: bytes
    signature: bytes
    position: int
    kind: str
    model: str | None
    version: str | None
    outcome: str | None
    event_at: str


def as_stored(record: Entry, entry: bytes, signature: bytes) -> StoredRecord:
    searched = (record.index, record.kind, record.model, record.version, record.outcome)
    return StoredRecord(entry, signature, *searched, timestamp(record.event_at))


def seal(entry: Entry, *signers: Signer, person: PersonalSigner | None = None) -> StoredRecord:
    if person:

        def signed(signature: str) -> Entry:
            return entry.but(body=entry.body | {SIGNED: {"signature": signature, "console": person.console}})

        entry = signed(person.sign(_canonical(signed(""))))
    content = _canonical(entry)
    if len(content) > MOST_RECORD_BYTES:
        raise LimitError(f"the {entry.kind} is larger than a record's limit of 1 MB")
    return as_stored(entry, content, b"".join(signer.sign(content) for signer in signers))


def _canonical(entry: Entry) -> bytes:
    times = {"recorded_at": timestamp(entry.recorded_at), "event_at": timestamp(entry.event_at)}
    try:
        return rfc8785.dumps(dict(entry) | times)
    except (rfc8785.CanonicalizationError, UnicodeError) as error:
        raise RefusedError(f"the {entry.kind} cannot be recorded: {error}") from error


def parse(entry: bytes, index: int) -> Record:
    """The record that should have this index. Its signature is not checked."""
    try:
        record = Record.model_validate(from_json(entry) | {"hash": leaf_hash(entry).hex()})
    except (ValueError, TypeError) as error:
        raise BrokenError("it was changed: it is not a record of format 1", index) from error
    if record.index != index:
        cause = f"record {record.index} stands in its place: one was removed, repeated, moved or changed"
        raise BrokenError(cause, index)
    return record


def check_columns(record: Record, row: StoredRecord) -> None:
    signed = as_stored(record, row.entry, row.signature)
    if signed != row:
        name, found, right = next(
            each for each in zip(StoredRecord._fields, row, signed, strict=True) if each[1] != each[2]
        )
        cause = f"its search column {quoted(name)} was changed from {quoted(right)} to {quoted(found)}"
        raise BrokenError(cause, record.index)


class KeyPeriod(NamedTuple):
    key: VerifierKey
    record: Record
    """The record that brought the key in."""


class KeyHistory:
    """The keys of a ledger, learnt from its records."""

    def __init__(self) -> None:
        self.periods: list[KeyPeriod] = []
        self.proven: set[tuple[VerifierKey, bytes, bytes]] = set()
        """Keys, entries and signatures that were found to match ahead of their turn."""

    @property
    def current(self) -> VerifierKey:
        return self.periods[-1].key

    def key_after(self, index: int) -> VerifierKey:
        """The key that is in force once the record with this index is written."""
        return next(each.key for each in reversed(self.periods) if each.record.index <= index)

    def check(self, record: Record, entry: bytes, signature: bytes) -> None:
        """Checks a record's signature and learns its key. Those that name a key must come in order."""
        if (record.kind == CREATED) != (record.index == 0) or (record.index > 0 and not self.periods):
            raise BrokenError("the ledger does not start with its one record of creation", record.index)
        if self.periods and record.origin != self.current.name:
            cause = f"it was changed, or comes from another ledger: its origin is {quoted(record.origin)}"
            raise BrokenError(cause, record.index)
        named = [_named_key(record)] if record.kind in KEY_KINDS else []
        before = [] if record.kind in (CREATED, KEY_REPLACED) else [self.key_after(record.index - 1)]
        parts = [signature[at : at + _SIGNATURE_SIZE] for at in range(0, len(signature), _SIGNATURE_SIZE)]
        keys = before + named
        matches = (
            (key, entry, part) in self.proven or key.signed(entry, part) for key, part in zip(keys, parts, strict=True)
        )
        if len(parts) != len(keys) or not all(matches):
            cause = "its signature does not match: it was changed, or signed with another key"
            raise BrokenError(cause, record.index)
        if named and not (self.periods and record.index <= self.periods[-1].record.index):
            self.periods.append(KeyPeriod(named[0], record))


def _named_key(record: Record) -> VerifierKey:
    try:
        key = VerifierKey.parse(record.read(KeyChange).key)
    except ValueError as error:
        raise BrokenError("it was changed: the key that it names is malformed", record.index) from error
    if key.name != record.origin:
        raise BrokenError("it was changed: the key that it names is for another ledger", record.index)
    return key


def check_link(record: Record, before: Record | None) -> None:
    if record.previous != (before.hash if before else None):
        raise BrokenError("it does not follow the record before it: one of the two was replaced", record.index)
