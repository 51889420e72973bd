"""DSSE envelopes.

The signed bytes are `DSSEv1`, the length of the payload's type, the type, the length of the payload
and the payload, joined by single spaces.
"""

import json
from typing import NamedTuple, Self

from pydantic_core import from_json

from fairpolicy.ledger.crypto.signed_note import Signer, VerifierKey, from_base64, to_base64

IN_TOTO = "application/vnd.in-toto+json"


def signed_bytes(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


class Envelope(NamedTuple):
    payload_type: str
    payload: bytes
    key_id: str
    signature: bytes

    @classmethod
    def sign(cls, payload: bytes, signer: Signer) -> Self:
        return cls(IN_TOTO, payload, signer.key.id.hex(), signer.sign(signed_bytes(IN_TOTO, payload)))

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """Raises ValueError unless it is an envelope with one signature."""
        match from_json(content):
            case {
                "payloadType": str(kind),
                "payload": str(payload),
                "signatures": [{"sig": str(sig)} as one],
            }:
                return cls(kind, from_base64(payload), one.get("keyid", ""), from_base64(sig))
        raise ValueError("it is not a DSSE envelope with one signature")

    def to_json(self) -> bytes:
        signatures = [{"keyid": self.key_id, "sig": to_base64(self.signature)}]
        fields = {
            "payloadType": self.payload_type,
            "payload": to_base64(self.payload),
            "signatures": signatures,
        }
        return json.dumps(fields).encode()

    def is_signed_by(self, key: VerifierKey) -> bool:
        message = signed_bytes(self.payload_type, self.payload)
        return self.key_id == key.id.hex() and key.signed(message, self.signature)
