"""Reading and appending the records of a ledger that is open.

A new kind of record needs no change here, nor to export or verification. Whatever is read has had
its signature or hash checked; only `verify` can tell that nothing is missing.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from typing import Any, TypedDict, TypeVar, Unpack

from pydantic import BaseModel, ValidationError

from fairpolicy.core.errors import LedgerError, LimitError, NotFoundError, SettingError
from fairpolicy.core.files import MEGABYTE
from fairpolicy.core.formatting import quoted
from fairpolicy.ledger.crypto.keyfile import read_key, read_or_make_key
from fairpolicy.ledger.crypto.signed_note import Signer
from fairpolicy.ledger.log.records import (
    CREATED,
    KEY_KINDS,
    LEDGER_KINDS,
    MOST_FILE_BYTES,
    RETENTION_DECLARED,
    BrokenError,
    KeyHistory,
    StoredRecord,
    check_columns,
    parse,
    seal,
)
from fairpolicy.ledger.log.store import Store
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.records.bodies import KeyChange, Retention
from fairpolicy.schemas.records.entry import MOST_NAME_LENGTH, Entry, Record

M = TypeVar("M", bound=Model)

FIRST_RETENTION_MONTHS = 25
"""What a new ledger declares: the period for which Regulation B has application records kept."""


class Search(TypedDict, total=False):
    """What to look for. None means any; a collection means any of these."""

    kind: str | Collection[str] | None
    model: str | None
    version: str | Collection[str | None] | None
    """In a collection, None stands for a record with no version."""
    outcome: str | Collection[str] | None
    since: datetime | None
    """By event time, from this moment on."""
    until: datetime | None
    """By event time, before this moment."""


class Reader:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._keys = KeyHistory()
        self._keys_known_below = 0

    @property
    def size(self) -> int:
        return self.store.size()

    @property
    def keys(self) -> KeyHistory:
        self._learn_keys()
        return self._keys

    @property
    def retention_months(self) -> int:
        *_, declaration = self.records(kind=(CREATED, RETENTION_DECLARED))
        body = declaration.read(KeyChange) if declaration.kind == CREATED else declaration.read(Retention)
        return body.retention_months or 0

    def records(self, *, last: int | None = None, **search: Unpack[Search]) -> Iterator[Record]:
        """The records that match, or only the last so many, in the order in which they were written."""
        since, until = search.pop("since", None), search.pop("until", None)
        given: dict[str, Any] = {name: value for name, value in search.items() if value is not None}
        among = {name: [value] if isinstance(value, str) else list(value) for name, value in given.items()}
        for values in among.values():
            values[:] = [each for each in values if each is None or _is_searchable(each)]
        return map(self._checked, self.store.rows(self.store.positions(among, since, until, last)))

    def latest(self, **search: Unpack[Search]) -> Record | None:
        return next(self.records(last=1, **search), None)

    def record(self, index: int) -> Record:
        for row in self.store.rows([index] if 0 <= index < 2**53 else []):
            return self._checked(row)
        raise NotFoundError(f"there is no record {index}. The last is {self.size - 1}", self.store.location)

    def file(self, record: Record, name: str) -> bytes:
        digest = record.files[name]
        content = dict(self.store.files([digest])).get(digest)
        if content is None or sha256(content).hexdigest() != digest:
            raise bad_file(record, name, missing=content is None)
        return content

    def parsed(self, record: Record, name: str, model: type[M]) -> M:
        """A record's JSON file, as the model that it was written from."""
        try:
            return model.model_validate_json(self.file(record, name))
        except ValidationError as error:
            cause = f"its {name} is from a later fairpolicy than this one. Upgrade to read it"
            raise LedgerError(cause, self.store.location, f"record {record.index}") from error

    def signer(self) -> Signer:
        """The signing key, which must be the one that the ledger is under."""
        key, path = self.keys.current, self.store.location.key_file
        signer = Signer(key.name, read_key(path)) if os.path.lexists(path) else None
        if signer and signer.key == key:
            return signer
        if signer is None:
            found = "there is no key in this file"
        elif any(signer.key == period.key for period in self._keys.periods):
            found = f"this key was retired in record {self._retirement(signer)}"
        else:
            found = "this is another key"
        raise LedgerError(
            f"the ledger is signed with key {key.id.hex()}, but {found}."
            f" Set {self.store.location.key_setting} to the team's key."
            " If that is lost for good, `fairpolicy ledger key --lost --reason TEXT` carries on"
            " under a new one, and every verification will report the break",
            path,
        )

    def _retirement(self, signer: Signer) -> int:
        periods = self._keys.periods
        return periods[[each.key for each in periods].index(signer.key) + 1].record.index

    def _learn_keys(self) -> None:
        size = self.size
        if size > self._keys_known_below:
            known = self._keys.periods[-1].record.index if self._keys.periods else -1
            self._keys_known_below = size
            named = self.store.positions({"kind": KEY_KINDS})
            for row in self.store.rows([position for position in named if position > known]):
                self._checked(row)
        if not self._keys.periods:
            raise BrokenError("it is missing, or its search columns were changed", 0)

    def _checked(self, row: StoredRecord) -> Record:
        if row.position >= self._keys_known_below:
            self._learn_keys()
        record = parse(row.entry, row.position)
        self._keys.check(record, row.entry, row.signature)
        check_columns(record, row)
        return record


class Writer(Reader):
    """The ledger within one transaction. It reads what it has appended, and nobody else can append."""

    def __init__(self, store: Store, actor: str, now: datetime, signer: Signer | None = None) -> None:
        super().__init__(store)
        self._actor, self.now = actor, now
        """The recorded time of all that this transaction appends."""
        size = self.size
        self._head = self.record(size - 1) if size else None
        if self._head:
            self._signer = signer or self.signer()
        else:
            origin = f"fairpolicy/{os.urandom(12).hex()}"
            self._signer = Signer(origin, read_or_make_key(store.location.key_file))
            body = KeyChange(key=str(self._signer.key), retention_months=FIRST_RETENTION_MONTHS)
            self.append_own(CREATED, f"Ledger created under key {self._signer.key.id.hex()}", body)

    def append(
        self,
        kind: str,
        summary: str,
        body: BaseModel | None = None,
        *,
        model: str | None = None,
        version: str | None = None,
        outcome: str | None = None,
        files: Mapping[str, bytes] | None = None,
        event_at: datetime | None = None,
        refers_to: Iterable[int] = (),
    ) -> Record:
        """Appends a record, and stores those of its files that are new. See `Entry`."""
        if kind in LEDGER_KINDS:
            raise ValueError(f"only the ledger itself writes records of kind {kind}")
        for name in (kind, model, version, outcome, *(files or ())):
            if name is not None and not _is_searchable(name):
                cause = f"a name in the ledger has 1 to {MOST_NAME_LENGTH} characters, and no control character"
                raise LedgerError(f"{quoted(name)} cannot be recorded: {cause}")
        entry = self._next_entry(kind, summary, body)
        earlier = sorted(set(refers_to))
        if not all(0 <= index < entry.index for index in earlier):
            raise ValueError("a record can refer only to earlier records")
        hashes, new_files = self._hash_files(files or {})
        entry = entry.but(model=model, version=version, outcome=outcome, files=hashes, refers_to=earlier)
        return self._write(entry.but(event_at=event_at or self.now), [self._signer], new_files)

    def append_own(self, kind: str, summary: str, body: Model, new_key: Signer | None = None) -> Record:
        """Appends a record about the ledger itself. A new key signs it too, and all that follows."""
        signers = [self._signer, new_key] if new_key else [self._signer]
        record = self._write(self._next_entry(kind, summary, body), signers, {})
        self._signer = signers[-1]
        return record

    def declare_retention(self, months: int) -> Record:
        if not 1 <= months <= 1200:
            raise SettingError("the retention period should be from 1 to 1,200 months")
        summary = f"Retention declared as {months} months"
        return self.append_own(RETENTION_DECLARED, summary, Retention(retention_months=months))

    def _next_entry(self, kind: str, summary: str, body: BaseModel | None) -> Entry:
        return Entry.model_construct(
            format_version=1,
            origin=self._signer.name,
            index=self._head.index + 1 if self._head else 0,
            previous=self._head.hash if self._head else None,
            recorded_at=self.now,
            event_at=self.now,
            actor=self._actor,
            kind=kind,
            model=None,
            version=None,
            outcome=None,
            summary=summary,
            refers_to=[],
            files={},
            body=body.model_dump(mode="json") if body else {},
        )

    def _hash_files(self, files: Mapping[str, bytes]) -> tuple[dict[str, str], dict[str, bytes]]:
        """The hash of each file by its name, and by hash the content that is not stored yet."""
        for name, content in files.items():
            if len(content) > MOST_FILE_BYTES:
                raise LimitError(f"is larger than the limit of {MOST_FILE_BYTES // MEGABYTE} MB", name)
        hashes = {name: sha256(content).hexdigest() for name, content in files.items()}
        new = {hashes[name]: content for name, content in files.items()}
        for digest, stored in self.store.files(list(new)):
            if new.pop(digest) != stored:
                raise BrokenError(f"the stored file {digest} was changed")
        return hashes, new

    def _write(self, entry: Entry, signers: Sequence[Signer], new_files: Mapping[str, bytes]) -> Record:
        row = seal(entry, *signers)
        # Parsed first: what could not be read back must never go in, since it could never come out.
        record = parse(row.entry, row.position)
        self.store.insert([row], new_files)
        self._head = record
        return record


def _is_searchable(name: str) -> bool:
    return 0 < len(name) <= MOST_NAME_LENGTH and not any(c < " " or "\ud800" <= c <= "\udfff" for c in name)


def bad_file(record: Record, name: str, *, missing: bool) -> BrokenError:
    return BrokenError(f"its file {quoted(name)} {'is missing' if missing else 'was changed'}", record.index)
