"""Verifier keys, signed notes and checkpoints, in the C2SP formats.

A verifier key is `name+id+base64(0x01, Ed25519 public key)`, where the id is the first four bytes,
in hex, of SHA-256(name, 0x0A, 0x01, public key).

A signed note is its text, an empty line, and for each signature a line of an em dash, the key's
name and base64(id, signature of the text), with spaces between.

A checkpoint is a signed note of three lines: the ledger's origin, its size, and its root in base64.

What is malformed raises ValueError.
"""

import re
from base64 import b64decode, b64encode
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from fairpolicy.ledger.crypto.merkle import HASH_SIZE

_ED25519 = b"\x01"
_KEY = re.compile(r"([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")
_SIGNATURE_LINE = re.compile("\u2014 ([^\\s+]+) (\\S+)")
_CHECKPOINT = re.compile(r"([^\n]+)\n(0|[1-9][0-9]{0,18})\n([^\n]+)\n(?:[^\n]+\n)*")


def to_base64(content: bytes) -> str:
    return b64encode(content).decode()


def from_base64(text: str) -> bytes:
    """Takes only the one spelling of each value, so that no changed character goes unnoticed."""
    content = b64decode(text, validate=True)
    if to_base64(content) != text:
        raise ValueError("its base64 is not canonical")
    return content


class VerifierKey(NamedTuple):
    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _KEY.fullmatch(text)
        if not found:
            raise ValueError("it should be one line of NAME+ID+KEY")
        key = cls(found[1], from_base64(found[3])[1:])
        if str(key) != text:
            raise ValueError("its id does not match the rest, so a character is wrong")
        return key

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(_ED25519 + self.public)}"

    def signed(self, message: bytes, signature: bytes) -> bool:
        verifies = _remembered if len(message) <= _MOST_BYTES_REMEMBERED else _verifies
        return verifies(self.public, message, signature)


def _verifies(public: bytes, message: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, message)
    except InvalidSignature:
        return False
    return True


# One command reads the same records many times. One with a changed byte is verified afresh.
_remembered = lru_cache(maxsize=1024)(_verifies)
_MOST_BYTES_REMEMBERED = 10_000


class Signer(NamedTuple):
    name: str
    private: Ed25519PrivateKey

    @property
    def key(self) -> VerifierKey:
        return VerifierKey(self.name, self.private.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> bytes:
        return self.private.sign(message)


class SignedNote(NamedTuple):
    text: str
    signatures: tuple[tuple[str, bytes], ...]
    """Each key's name, and its id followed by its signature."""

    @classmethod
    def sign(cls, text: str, signer: Signer) -> Self:
        return cls(text, ((signer.name, signer.key.id + signer.sign(text.encode())),))

    @classmethod
    def parse(cls, note: str) -> Self:
        text, gap, lines = note.rpartition("\n\n")
        found = [_SIGNATURE_LINE.fullmatch(line) for line in lines.removesuffix("\n").split("\n")]
        if not (gap and lines.endswith("\n") and all(found)):
            raise ValueError("it should end in an empty line and a signature line")
        return cls(text + "\n", tuple((each[1], from_base64(each[2])) for each in found if each))

    def __str__(self) -> str:
        lines = (f"\u2014 {name} {to_base64(signature)}\n" for name, signature in self.signatures)
        return f"{self.text}\n{''.join(lines)}"

    def is_signed_by(self, key: VerifierKey) -> bool:
        return any(
            name == key.name and signature[:4] == key.id and key.signed(self.text.encode(), signature[4:])
            for name, signature in self.signatures
        )


class Checkpoint(NamedTuple):
    origin: str
    size: int
    root: bytes
    note: SignedNote

    @classmethod
    def sign(cls, size: int, root: bytes, signer: Signer) -> Self:
        return cls(signer.name, size, root, SignedNote.sign(f"{signer.name}\n{size}\n{to_base64(root)}\n", signer))

    @classmethod
    def parse(cls, text: str) -> Self:
        note = SignedNote.parse(text)
        found = _CHECKPOINT.fullmatch(note.text)
        if not found or len(root := from_base64(found[3])) != HASH_SIZE:
            raise ValueError("it should start with three lines: the origin, the size and the root hash")
        return cls(found[1], int(found[2]), root, note)

    def __str__(self) -> str:
        return str(self.note)
