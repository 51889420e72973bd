"""Looking after the ledger itself: its key, its declared retention and its checkpoints."""

from collections.abc import Iterator
from pathlib import Path

from fairpolicy.ledger.access import Reader, Writer, read_ledger, write_ledger
from fairpolicy.ledger.keyfile import read_key, read_or_make_key
from fairpolicy.ledger.location import Location
from fairpolicy.ledger.merkle import Frontier
from fairpolicy.ledger.notes import Checkpoint, Signer
from fairpolicy.ledger.records import (
    KEY_REPLACED,
    KEY_ROTATED,
    RETENTION_DECLARED,
    BrokenError,
    check_columns,
    check_link,
    parse,
)
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.ledger import Record


def rotate_key(new_key_file: Path, location: Location | None = None) -> Record:
    """Hands the ledger over to the key in a file, which is made if it is absent. Both keys sign."""
    with write_ledger(location, create=False) as ledger:
        signer = _unused_key(ledger, new_key_file)
        summary = f"Key {ledger.keys.current.id.hex()} rotated to {signer.key.id.hex()}"
        return ledger.append_own(KEY_ROTATED, summary, {"key": str(signer.key)}, signer)


def replace_lost_key(reason: str, location: Location | None = None) -> Record:
    """Carries on under the configured key, made if it is absent, for which the lost key cannot vouch."""
    if not reason.strip():
        raise InputError("carrying on without the key needs a reason")
    with read_ledger(location) as reader, reader.store.locked():
        signer = _unused_key(reader, reader.store.location.key_file)
        summary = f"BREAK: key {reader.keys.current.id.hex()} lost, and replaced by {signer.key.id.hex()}"
        body = {"key": str(signer.key), "reason": reason}
        return Writer(reader.store, signer).append_own(KEY_REPLACED, summary, body)


def _unused_key(ledger: Reader, file: Path) -> Signer:
    keys = ledger.keys
    signer = Signer(keys.current.name, read_or_make_key(file))
    if signer.key == keys.current:
        raise InputError("holds the key that the ledger is under already", file)
    if any(signer.key == period.key for period in keys.periods):
        raise InputError("holds a key that the ledger has retired. Name a new file", file)
    return signer


def holds_another_key(ledger: Reader) -> bool:
    """Whether the configured key is there, and is not the ledger's."""
    key = ledger.keys.current
    try:
        return Signer(key.name, read_key(ledger.store.location.key_file)).key != key
    except InputError:
        return False


def declare_retention(ledger: Writer, months: int) -> Record:
    if not 1 <= months <= 1200:
        raise InputError("the retention period should be from 1 to 1,200 months")
    summary = f"Retention declared as {months} months"
    return ledger.append_own(RETENTION_DECLARED, summary, {"retention_months": months})


def signer_at_head(ledger: Reader) -> tuple[Signer, int]:
    """The signing key, and a size of the ledger at which that key is in force."""
    size = ledger.size
    signer = ledger.signer()
    return signer, max(size, ledger.keys.periods[-1].record.index + 1)


def linked_records(ledger: Reader, size: int) -> Iterator[Record]:
    """Each record up to a size. The last one's signature and the chain of hashes vouch for them all."""
    head, before = ledger.record(size - 1), None
    for index, row in enumerate(ledger.store.all_rows(size)):
        record = parse(row.entry, index)
        check_link(record, before)
        check_columns(record, row)
        yield (before := record)
    if before != head:
        raise BrokenError("it changed while it was being read", head.index)


def checkpoint(ledger: Reader) -> Checkpoint:
    """Signs the ledger as it stands. Refuses if its chain is broken."""
    signer, size = signer_at_head(ledger)
    tree = Frontier()
    for record in linked_records(ledger, size):
        tree.add(bytes.fromhex(record.hash))
    return Checkpoint.sign(size, tree.root(), signer)
