"""Changing the key that signs the ledger."""

from pathlib import Path

from fairpolicy.core.errors import InputError, RefusedError
from fairpolicy.core.normalise import require_real
from fairpolicy.ledger.crypto.keyfile import read_key, read_or_make_key
from fairpolicy.ledger.crypto.signed_note import Signer
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.records import (
    KEY_REPLACED,
    KEY_ROTATED,
)
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.schemas.records.bodies import KeyChange
from fairpolicy.schemas.records.entry import Record


def rotate_key(ledger: Ledger, new_key_file: Path) -> Record:
    """Hands the ledger over to the key in a file, which is made if it is absent. Both keys sign."""
    with ledger.write(create=False) as writer:
        signer = _unused_key(writer, new_key_file)
        summary = f"Key {writer.keys.current.id.hex()} rotated to {signer.key.id.hex()}"
        return writer.append_own(KEY_ROTATED, summary, KeyChange(key=str(signer.key)), signer)


def replace_lost_key(ledger: Ledger, reason: str) -> Record:
    """Carries on under the configured key, made if it is absent, for which the lost key cannot vouch."""
    require_real("carrying on without the key", reason)
    with ledger.read() as reader, reader.store.locked():
        signer = _unused_key(reader, ledger.location.key_file)
        summary = f"BREAK: key {reader.keys.current.id.hex()} lost, and replaced by {signer.key.id.hex()}"
        writer = Writer(reader.store, ledger.actor, ledger.clock(), signer)
        return writer.append_own(KEY_REPLACED, summary, KeyChange(key=str(signer.key), reason=reason))


def _unused_key(ledger: Reader, file: Path) -> Signer:
    keys = ledger.keys
    signer = Signer(keys.current.name, read_or_make_key(file))
    if signer.key == keys.current:
        raise RefusedError("holds the key that the ledger is under already", file)
    if any(signer.key == period.key for period in keys.periods):
        raise RefusedError("holds a key that the ledger has retired. Name a new file", file)
    return signer


def holds_another_key(ledger: Reader) -> bool:
    """Whether the configured key is there, and is not the ledger's."""
    key = ledger.keys.current
    try:
        return Signer(key.name, read_key(ledger.store.location.key_file)).key != key
    except InputError:
        return False
