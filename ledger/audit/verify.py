"""Verification of a ledger, and the steps that it shares with that of an export.

1. Each record stands at its own index, and names the hash of the one before.
2. Each is signed by the key in force, and each change of key is signed as it must be.
3. Each file that a record names is there, with that hash.
4. In a database, the search columns say what the signed entry says.
5. The keys that the auditor pinned are the ledger's, and every break is bridged by one.
6. The auditor's checkpoints are signed by the ledger, and their roots are those of its first records.
7. In a team's ledger, each record has the signatures and the approval that it needs.
8. A checkpoint's timestamp is by an authority that the auditor pinned, and no record's time contradicts it.

Memory grows only with the number of people, versions and requests.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import TypeVar

from fairpolicy.core.errors import InputError, ReadError
from fairpolicy.core.files import MEGABYTE, decode, read_bytes
from fairpolicy.core.formatting import counted, joined, quoted
from fairpolicy.core.time import readable
from fairpolicy.ledger.audit.stamped_times import StampedTimes, read_authorities
from fairpolicy.ledger.crypto.merkle import Frontier
from fairpolicy.ledger.crypto.signed_note import Checkpoint, VerifierKey
from fairpolicy.ledger.log.records import (
    KEY_REPLACED,
    BrokenError,
    KeyHistory,
    check_columns,
    check_link,
    parse,
)
from fairpolicy.ledger.log.store import Store
from fairpolicy.ledger.log.team import Team, recovery_text
from fairpolicy.ledger.log.transactions import Reader, bad_file
from fairpolicy.schemas.records.bodies import KeyChange
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.audit import Verification
from fairpolicy.schemas.verdict import VerdictOutcome

T = TypeVar("T")

_RECORDS_AT_ONCE = 50


@dataclass(frozen=True)
class Trust:
    """What the auditor holds from outside the ledger."""

    keys: Sequence[VerifierKey] = ()
    checkpoints: Sequence[Checkpoint] = ()
    authorities: Sequence[bytes] = ()
    """The certificates of timestamp authorities, in DER."""

    @classmethod
    def read(
        cls, key_files: Iterable[Path] = (), checkpoint_files: Iterable[Path] = (), authority_files: Iterable[Path] = ()
    ) -> "Trust":
        return cls(
            [key for path in key_files for key in _read_keys(path)],
            [*map(_read_checkpoint, checkpoint_files)],
            [certificate for path in authority_files for certificate in read_authorities(path)],
        )


class Audit:
    """The state of one verification. It is fed records and leaves in order, and does no I/O."""

    def __init__(self, trust: Trust) -> None:
        self.trust = trust
        self.keys = KeyHistory()
        self.team = Team()
        self.times = StampedTimes(trust.checkpoints, trust.authorities)
        self.tree = Frontier()
        self.records = 0
        self.notes: list[str] = []
        self._before: Record | None = None
        self._roots = {each.size: self.tree.root() for each in trust.checkpoints}

    def looking_ahead(self, items: Iterator[T], signed: Callable[[T], tuple[bytes, bytes]]) -> Iterator[T]:
        """Yields the items, while a second core tries the signatures of the next few under the present key.

        `signed` gives an item's entry and signature. What does not match is checked again in its turn.
        """

        def prove(key: VerifierKey, batch: list[T]) -> set[tuple[VerifierKey, bytes, bytes]]:
            return {(key, *pair) for pair in map(signed, batch) if key.signed(*pair)}

        yield from islice(items, 1)
        batch: list[T] = []
        with ThreadPoolExecutor(1) as worker:
            while (following := list(islice(items, _RECORDS_AT_ONCE))) or batch:
                proving = worker.submit(prove, self.keys.current, following)
                yield from batch
                batch, self.keys.proven = following, proving.result()

    def add_record(self, index: int, entry: bytes, signature: bytes) -> Record:
        record = parse(entry, index)  # 1
        self.keys.check(record, entry, signature)  # 2
        if self._before is None or self._before.index == index - 1:
            check_link(record, self._before)  # 1
        self.team.add(record, entry)  # 7
        self.times.add(record)  # 8
        self._before = record
        self.records += 1
        return record

    def add_leaf(self, leaf: bytes) -> None:
        self.tree.add(leaf)
        if self.tree.size in self._roots:
            self._roots[self.tree.size] = self.tree.root()

    def conclude(self) -> Verification:
        """Steps 5 to 8, once all is fed. Raises BrokenError."""
        unvouched = self._check_pinned_keys()  # 5
        for checkpoint in self.trust.checkpoints:  # 6
            self._check_checkpoint(checkpoint)
        covered = max((each.size for each in self.trust.checkpoints), default=None)
        if covered is None:
            self.notes.append(
                "No earlier checkpoint was given. Without one, records cut from the end,"
                " or rewritten by the key's holder, would not show."
            )
        else:
            self.notes.append(
                f"The first {counted(covered, 'record is the one', 'records are those')} that the checkpoint saw."
            )
        self.notes += self.times.notes()  # 8
        if self.team.has_started:
            founders = joined([f"{each.name} ({each.role})" for each in self.team.founders], most=20)
            self.notes.append(f"The ledger is a team's from record {self.team.started_in} on, founded by {founders}.")
        if void := self.team.void:
            counts = "1 counts" if len(void) == 1 else f"{len(void):,} count"
            return self._verification(
                "fail", f"The records are as they were written, but {counts} for nothing.", min(void)
            )
        if (first := self.times.first_contradicted) is not None:
            message = "The records are as they were written, but a timestamp contradicts the times that they give."
            return self._verification("fail", message, first)
        if unvouched:
            return self._verification("inconclusive", f"The records are consistent, but {unvouched}.")
        return self._verification("pass", "The records and their files are as the pinned key signed them.")

    def failure(self, error: BrokenError) -> Verification:
        if error.index is not None:
            self.records = min(self.records, max(error.index, 0))
        found = self._verification("fail", f"{error.finding[0].upper()}{error.finding[1:]}.", error.index)
        return found.but(is_intact=False)

    def _check_pinned_keys(self) -> str | None:
        """Why the signer is not vouched for, if it is not. A rotation carries trust both ways."""
        pinned, periods = self.trust.keys, self.keys.periods
        if not pinned:
            return "no key from outside was given, so anybody could have signed them"
        for key in pinned:
            if all(key != period.key for period in periods):
                cause = f"the pinned key {key.id.hex()} never signed these records. They were signed again"
                raise BrokenError(f"{cause} with another key, are another ledger's, or predate the key", 0)
        starts = [each.record.index for each in periods if each.record.kind == KEY_REPLACED]
        vouched = {sum(start <= each.record.index for start in starts) for each in periods if each.key in pinned}
        for stretch, start in enumerate(starts, 1):
            if stretch > min(vouched) and stretch not in vouched:
                cause = "the ledger carries on under a key for which no pinned key vouches. If its owner"
                raise BrokenError(f"{cause} confirms the break, pin the new key as well", start)
        if min(vouched) > 0:
            return f"no pinned key vouches for those before the break at record {starts[min(vouched) - 1]}"
        return None

    def _check_checkpoint(self, checkpoint: Checkpoint) -> None:
        size = self.tree.size
        if checkpoint.origin != self.keys.current.name:
            raise BrokenError(f"the checkpoint is of another ledger, {quoted(checkpoint.origin)}")
        if checkpoint.size > size:
            cause = f"it is missing. The checkpoint saw {counted(checkpoint.size, 'record')}, and there are {size:,}:"
            raise BrokenError(f"{cause} the end was cut off, or this is an older copy", size)
        if not any(checkpoint.note.is_signed_by(period.key) for period in self.keys.periods):
            raise BrokenError("the checkpoint is not signed by any key of this ledger")
        if self._roots[checkpoint.size] != checkpoint.root:
            cause = f"the first {checkpoint.size:,} records are not those that the checkpoint saw:"
            raise BrokenError(f"{cause} they were rewritten, or an old backup was restored and added to")

    def _verification(self, outcome: VerdictOutcome, message: str, bad: int | None = None) -> Verification:
        periods = self.keys.periods
        origin = self.keys.current.name if periods else None
        keys = [str(period.key) for period in periods]
        return Verification(
            outcome=outcome,
            message=message,
            first_bad_record=bad,
            is_intact=True,
            origin=origin,
            records=self.records,
            keys=keys,
            breaks=break_texts(self.keys, self.team),
            void=[f"Record {index}: {reason}." for index, reason in self.team.void.items()],
            false_times=self.times.contradictions(),
            notes=self.notes,
        )


def break_texts(keys: KeyHistory, team: Team) -> list[str]:
    lost = [
        f"At record {record.index} ({readable(record.recorded_at)} UTC), {record.actor} declared the key"
        f" lost and carried on under key {key.id.hex()}: {quoted(record.read(KeyChange).reason, 300)}"
        for key, record in keys.periods
        if record.kind == KEY_REPLACED
    ]
    return [*lost, *map(recovery_text, team.recoveries)]


def verify_ledger(ledger: Reader, trust: Trust) -> Verification:
    audit = Audit(trust)
    files = _FileCheck(ledger.store)
    try:
        try:
            for record in _sound_records(ledger, audit):
                files.add(record)
        finally:
            files.finish()  # a bad file of an earlier record comes before a later bad record
        return audit.conclude()
    except BrokenError as error:
        return audit.failure(error)


def _sound_records(ledger: Reader, audit: Audit) -> Iterator[Record]:
    size = ledger.size
    rows = audit.looking_ahead(ledger.store.all_rows(size), lambda row: (row.entry or b"", row.signature or b""))
    for index, row in enumerate(rows):
        if row.position > index:
            raise BrokenError(f"it is missing: the next in the database is record {row.position}", index)
        record = audit.add_record(index, row.entry, row.signature)
        check_columns(record, row)  # 4
        audit.add_leaf(bytes.fromhex(record.hash))
        yield record
    # With the primary key dropped, a repeated row could lie between two pages, or at no position.
    if ledger.store.count(size) != size:
        raise BrokenError("a record is repeated: the database has more rows than positions")


class _FileCheck:
    """Step 3, for many records in one query."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[Record] = []
        self._sound: dict[str, bool] = {}

    def add(self, record: Record) -> None:
        if record.files:
            self._waiting.append(record)
        if len(self._waiting) == _RECORDS_AT_ONCE:
            self.finish()

    def finish(self) -> None:
        waiting, self._waiting = self._waiting, []
        named = {digest for record in waiting for digest in record.files.values()}
        # A policy is named by record after record, and is hashed once.
        self._sound = {digest: True for digest in named if self._sound.get(digest)}
        for digest, content in self._store.files(list(named - self._sound.keys())):
            self._sound[digest] = sha256(content).hexdigest() == digest
        for record in waiting:
            for name, digest in record.files.items():
                if not self._sound.get(digest):
                    raise bad_file(record, name, missing=digest not in self._sound)


def _lines(path: Path) -> list[str]:
    """Of a file that may have been through a mail program or another system's editor."""
    text = decode(read_bytes(path, MEGABYTE), path)
    if "PRIVATE KEY" in text:
        raise ReadError("is the private key, which stays with its owner. `ledger key` prints the public one", path)
    return [line.strip() for line in text.splitlines() if line.strip()]


def _read_keys(path: Path) -> list[VerifierKey]:
    try:
        return [VerifierKey.parse(line) for line in _lines(path) or [""]]
    except InputError:
        raise
    except ValueError as error:
        raise ReadError(f"is not a key as `fairpolicy ledger key` prints it: {error}", path) from error


def _read_checkpoint(path: Path) -> Checkpoint:
    lines = [f"{line}\n" for line in _lines(path)]
    signatures = [line for line in lines if line.startswith("\u2014")]
    try:
        return Checkpoint.parse("".join([*lines[: len(lines) - len(signatures)], "\n", *signatures]))
    except ValueError as error:
        cause = f"is not a checkpoint as `fairpolicy ledger checkpoint` prints it: {error}"
        raise ReadError(cause, path) from error
