"""Reading and appending the records of a ledger that is open.

A new kind of record needs no change here, nor to export or verification. Whatever is read has had
its signature or hash checked; only `verify` can tell that nothing is missing.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import Any, TypedDict, TypeVar, Unpack, cast

from pydantic import BaseModel, ValidationError

from fairpolicy.core.errors import LedgerError, LimitError, NotFoundError, RefusedError, SettingError
from fairpolicy.core.files import MEGABYTE
from fairpolicy.core.formatting import counted, quoted
from fairpolicy.ledger.crypto.keyfile import read_key, read_or_make_key
from fairpolicy.ledger.crypto.personal import PersonalSigner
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
from fairpolicy.ledger.log.team import GUARDED_KINDS, Team
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import KeyChange, Retention
from fairpolicy.schemas.records.entry import APPROVED_IN, MOST_NAME_LENGTH, Entry, Record
from fairpolicy.schemas.records.team import Person

M = TypeVar("M", bound=Model)

FIRST_RETENTION_MONTHS = 25
"""What a new ledger declares: the period for which Regulation B has application records kept."""

_last_team: tuple[object, Team] | None = None
"""With the keys and rows that it was learnt from. Readers in any thread share it, so nothing is ever added to it."""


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
    holding: str | None
    """Some text, such as a hash, that stands somewhere in the entry, in any case."""
    before: int | None
    """Below this number."""
    with_void: bool
    """Also the records that count for nothing in a team's ledger."""


class Reader:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._keys = KeyHistory()
        self._keys_known_below = 0
        self._team, self._team_known_below = Team(), 0
        self._team_is_shared = False

    @property
    def size(self) -> int:
        return self.store.size()

    @property
    def keys(self) -> KeyHistory:
        self._learn_keys()
        return self._keys

    @property
    def team(self) -> Team:
        self._learn_team(self.size)
        return self._team

    @property
    def retention_months(self) -> int:
        *_, declaration = self.records(kind=(CREATED, RETENTION_DECLARED))
        body = declaration.read(KeyChange) if declaration.kind == CREATED else declaration.read(Retention)
        return body.retention_months or 0

    def records(self, *, last: int | None = None, **search: Unpack[Search]) -> Iterator[Record]:
        """The records that match, or only the last so many, in the order in which they were written."""
        since, until = search.pop("since", None), search.pop("until", None)
        holding, with_void = search.pop("holding", None), search.pop("with_void", False)
        before = search.pop("before", None)
        given: dict[str, Any] = {name: value for name, value in search.items() if value is not None}
        among = {name: [value] if isinstance(value, str) else list(value) for name, value in given.items()}
        for values in among.values():
            values[:] = [each for each in values if each is None or _is_searchable(each)]
        positions = self.store.positions(among, since, until, last, holding=holding, before=before)
        if positions and not with_void and GUARDED_KINDS.intersection(among.get("kind", GUARDED_KINDS)):
            void = self._team.void if positions[-1] < self._team_known_below else self.team.void
            if void.keys() & positions:
                every = self.store.positions(among, since, until, holding=holding, before=before)
                positions = [each for each in every if each not in void][-last if last else 0 :]
        return map(self._checked, self.store.rows(positions))

    def latest(self, **search: Unpack[Search]) -> Record | None:
        return next(self.records(last=1, **search), None)

    def record(self, index: int) -> Record:
        for row in self.store.rows([index] if 0 <= index < 2**53 else []):
            return self._checked(row)
        raise NotFoundError(f"there is no record {index}. The last is {self.size - 1}", self.store.location)

    def file(self, record: Record, name: str) -> bytes:
        digest = record.files[name]
        return _sound_file(record, name, dict(self.store.files([digest])).get(digest))

    def parsed(self, record: Record, name: str, model: type[M]) -> M:
        """A record's JSON file, as the model that it was written from."""
        return self.parsed_each([record], name, model)[0]

    def parsed_each(self, records: Sequence[Record], name: str, model: type[M], *, shared: bool = False) -> list[M]:
        """The same of many records, in few queries. A file that several have is parsed once.

        With `shared`, the next caller who reads the same bytes may get the same object, so it must not reach a user.
        """
        named = {record.files[name]: record for record in reversed(records)}
        stored = dict(self.store.files(list(named)))
        parsed = {digest: self._parse(it, name, stored.get(digest), model, shared) for digest, it in named.items()}
        return [parsed[record.files[name]] for record in records]

    def _parse(self, record: Record, name: str, content: bytes | None, model: type[M], shared: bool) -> M:
        content = _sound_file(record, name, content)
        try:
            if shared and len(content) <= MEGABYTE:
                return cast(M, _remembered(model, content))
            return model.model_validate_json(content)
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

    def _learn_team(self, size: int) -> None:
        """A ledger in which nobody was ever enrolled has no rule to apply, and is not read."""
        known = self._team_known_below if self._team.people else 0
        if size > self._team_known_below and (known or self.store.positions({"kind": [kinds.PERSON]}, last=1)):
            guarded = [position for position in self.store.positions({"kind": GUARDED_KINDS}) if position < size]
            if not known:
                self._team, self._team_is_shared = self._shared_team(tuple(self.store.rows(guarded))), True
            elif guarded[-1] >= known and self._team_is_shared:
                self._team, self._team_is_shared = self._fed(Team(), self.store.rows(guarded)), False
            else:
                self._fed(self._team, self.store.rows([position for position in guarded if position >= known]))
        self._team_known_below = max(size, self._team_known_below)

    def _shared_team(self, rows: tuple[StoredRecord, ...]) -> Team:
        """A console reads the same rows for every page. They are checked again as soon as one byte of them differs."""
        global _last_team
        source = (tuple(each.record.hash for each in self.keys.periods), rows)
        last = _last_team
        if last is None or last[0] != source:
            last = _last_team = (source, self._fed(Team(), rows))
        return last[1]

    def _fed(self, team: Team, rows: Iterable[StoredRecord]) -> Team:
        for row in rows:
            team.add(self._checked(row), row.entry)
        return team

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
        self.actor, self.now = actor, now
        """The recorded time of all that this transaction appends."""
        self._person: PersonalSigner | None = None
        size = self.size
        self._head = self.record(size - 1) if size else None
        if self._head:
            self._signer = signer or self.signer()
        else:
            origin = f"fairpolicy/{os.urandom(12).hex()}"
            self._signer = Signer(origin, read_or_make_key(store.location.key_file))
            body = KeyChange(key=str(self._signer.key), retention_months=FIRST_RETENTION_MONTHS)
            self.append_own(CREATED, f"Ledger created under key {self._signer.key.id.hex()}", body)

    def act_as(self, person: Person, signer: PersonalSigner) -> None:
        """What is appended from here on bears this person's name and signature."""
        if person.role == "reader":
            raise RefusedError(f"{quoted(person.name)} has the role reader, and so records nothing")
        if cause := self.team.why_not_yet(self.now, person.name, signer.console):
            raise RefusedError(cause)
        self.actor, self._person = person.name, signer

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
        approval: int | None = None,
    ) -> Record:
        """Appends a record, and stores those of its files that are new. See `Entry`.

        Raises RefusedError, which undoes the transaction, for one that would count for nothing.
        """
        if kind in LEDGER_KINDS:
            raise ValueError(f"only the ledger itself writes records of kind {kind}")
        for name in (kind, model, version, outcome, *(files or ())):
            if name is not None and not _is_searchable(name):
                cause = f"a name in the ledger has 1 to {MOST_NAME_LENGTH} characters, and no control character"
                raise LedgerError(f"{quoted(name)} cannot be recorded: {cause}")
        entry = self._next_entry(kind, summary, body)
        if approval is not None:
            entry, refers_to = entry.but(body=entry.body | {APPROVED_IN: approval}), [*refers_to, approval]
        earlier = sorted(set(refers_to))
        if not all(0 <= index < entry.index for index in earlier):
            raise ValueError("a record can refer only to earlier records")
        hashes, new_files = self._hash_files(files or {})
        entry = entry.but(model=model, version=version, outcome=outcome, files=hashes, refers_to=earlier)
        record = self._write(entry.but(event_at=event_at or self.now), [self._signer], new_files, self._person)
        if kind in GUARDED_KINDS and (reason := self.team.void.get(record.index)):
            raise RefusedError(reason)
        return record

    def append_own(self, kind: str, summary: str, body: Model, new_key: Signer | None = None) -> Record:
        """Appends a record about the ledger itself. A new key signs it too, and all that follows."""
        signers = [self._signer, new_key] if new_key else [self._signer]
        record = self._write(self._next_entry(kind, summary, body), signers, {})
        self._signer = signers[-1]
        return record

    def declare_retention(self, months: int) -> Record:
        if not 1 <= months <= 1200:
            raise SettingError("the retention period should be from 1 to 1,200 months")
        summary = f"Retention declared as {counted(months, 'month')}"
        return self.append_own(RETENTION_DECLARED, summary, Retention(retention_months=months))

    def _next_entry(self, kind: str, summary: str, body: BaseModel | None) -> Entry:
        return Entry.model_construct(
            format_version=1,
            origin=self._signer.name,
            index=self._head.index + 1 if self._head else 0,
            previous=self._head.hash if self._head else None,
            recorded_at=self.now,
            event_at=self.now,
            actor=self.actor,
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

    def _write(
        self,
        entry: Entry,
        signers: Sequence[Signer],
        new_files: Mapping[str, bytes],
        person: PersonalSigner | None = None,
    ) -> Record:
        row = seal(entry, *signers, person=person)
        # Parsed first: what could not be read back must never go in, since it could never come out.
        record = parse(row.entry, row.position)
        self.store.insert([row], new_files)
        self._head = record
        return record


@lru_cache(maxsize=16)
def _remembered(model: type[Model], content: bytes) -> Model:
    return model.model_validate_json(content)


def _is_searchable(name: str) -> bool:
    return 0 < len(name) <= MOST_NAME_LENGTH and not any(c < " " or "\ud800" <= c <= "\udfff" for c in name)


def _sound_file(record: Record, name: str, content: bytes | None) -> bytes:
    if content is None or sha256(content).hexdigest() != record.files[name]:
        raise bad_file(record, name, missing=content is None)
    return content


def bad_file(record: Record, name: str, *, missing: bool) -> BrokenError:
    return BrokenError(f"its file {quoted(name)} {'is missing' if missing else 'was changed'}", record.index)
