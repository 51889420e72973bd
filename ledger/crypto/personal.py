"""A person's own signature of a record.

It stands inside the entry, in `body.signed.signature`, in base64. The signed bytes are the line
"fairpolicy-person-1" and then the entry with that text taken out of its quotes. The entry holds the ledger's name,
its own index and the hash of the record before, so a signature cannot be used in any other place.
"""

from typing import NamedTuple

from fairpolicy.ledger.crypto.signed_note import Signer, VerifierKey, from_base64, to_base64

KEY_NAME = "person"
_PREFIX = b"fairpolicy-person-1\n"


class PersonalSigner(NamedTuple):
    signer: Signer
    console: str | None = None
    """Its name, where the key is a console's."""

    def sign(self, unsigned_entry: bytes) -> str:
        return to_base64(self.signer.sign(_PREFIX + unsigned_entry))


def is_signed_by(key: str, entry: bytes, signature: str) -> bool:
    try:
        before, after = entry.split(signature.encode())
        return VerifierKey.parse(key).signed(_PREFIX + before + after, from_base64(signature))
    except ValueError:
        return False
