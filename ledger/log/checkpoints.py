"""Signing the ledger's size and Merkle root.

A timestamp stands in a checkpoint as one more signature line, which a verifier of signed notes passes over.
"""

from collections.abc import Iterator

from fairpolicy.ledger.crypto.merkle import Frontier
from fairpolicy.ledger.crypto.signed_note import Checkpoint, Signer
from fairpolicy.ledger.log.records import BrokenError, check_columns, check_link, parse
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.schemas.records.entry import Record

STAMP_NAME, _STAMP_ID = "rfc3161", bytes(4)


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


def stamped(signed: Checkpoint, url: str) -> Checkpoint:
    """With an authority's timestamp of its three lines."""
    from fairpolicy.ledger.crypto.timestamps import fetch_stamp

    line = (STAMP_NAME, _STAMP_ID + fetch_stamp(url, signed.note.text.encode()))
    return signed._replace(note=signed.note._replace(signatures=(*signed.note.signatures, line)))


def stamps_of(signed: Checkpoint) -> list[bytes]:
    return [content[len(_STAMP_ID) :] for name, content in signed.note.signatures if name == STAMP_NAME]
