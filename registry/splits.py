"""Recorded splits. A split belongs to no model: any version that was trained on it names it."""

from fairpolicy.core.errors import NotFoundError
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.split import MANIFEST_FILE, Split


def record_split(ledger: Writer, split: Split) -> Record:
    """The same split again changes nothing."""
    summary = f"Split into {split.training.counts.rows:,} training and {split.held_out.counts.rows:,} held-out rows"
    return find_split(ledger, split.sha256) or ledger.append(
        kinds.SPLIT, summary, files={MANIFEST_FILE: split.as_bytes()}
    )


def find_split(ledger: Reader, sha256: str) -> Record | None:
    return next((each for each in ledger.records(kind=kinds.SPLIT) if each.files.get(MANIFEST_FILE) == sha256), None)


def stored_split(ledger: Reader, sha256: str) -> Split:
    if (record := find_split(ledger, sha256)) is None:
        raise NotFoundError(f"the split {sha256} is not in this ledger. Record it with `fairpolicy split`")
    return ledger.parsed(record, MANIFEST_FILE, Split)
