"""The manifest of a split into training and held-out rows. It holds counts and hashes, and no ids."""

from hashlib import sha256
from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Model, Sha256
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Amount, DataIdentity

MANIFEST_FILE = "manifest.json"


class Headcount(Model):
    rows: Amount
    good: Amount
    bad: Amount


class SplitSide(Model):
    data: DataIdentity
    ids_sha256: Sha256
    """A fingerprint of the ids that does not depend on their order."""
    counts: Headcount
    groups: dict[str, dict[str, Headcount]]
    """By attribute, then by group."""


class Split(Model):
    """Which rows a model may be trained on, and which are held out to measure it."""

    format: Literal["fairpolicy-split"]
    format_version: Literal[1]
    seed: int | None = Field(default=None, ge=0, lt=2**53)
    """Absent where the bank made the split by its own means."""
    source: DataIdentity | None = None
    """The data that was split."""
    id_column: str
    columns: Columns
    training: SplitSide
    held_out: SplitSide

    def as_bytes(self) -> bytes:
        return self.model_dump_json(indent=2, exclude_defaults=True).encode() + b"\n"

    @property
    def sha256(self) -> str:
        """The name by which a registration and evidence refer to the split."""
        return sha256(self.as_bytes()).hexdigest()
