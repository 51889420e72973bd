"""The dossier: what the ledger knows of one model version, as plain data for the engine.

Each recorded verdict keeps its dossier, so a field that is added here needs a default.
"""

from typing import Literal

from pydantic import AwareDatetime, Field, JsonValue

from fairpolicy.schemas.base import Model, Sha256
from fairpolicy.schemas.records.bodies import AttachmentKind
from fairpolicy.schemas.records.registration import Mitigation, Registration
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.split import Split


class Attachment(Model):
    record: int
    kind: AttachmentKind
    name: str
    sha256: Sha256
    attached_at: AwareDatetime


class Hold(Model):
    """Something that keeps a version out of production until a review clears it."""

    record: int
    cause: Literal["rollback", "incident"]
    since: AwareDatetime
    reason: str


class Dossier(Model):
    """With nothing set, the dossier of a version that no ledger knows."""

    format_version: Literal[1] = 1
    retention_months: int | None = None
    """The period that the ledger declares."""
    registration: Registration | None = None
    registration_record: int | None = None
    split: Split | None = None
    """The manifest that the registration names."""
    mitigation: Mitigation | None = None
    """As registered, with the latest reason and cost that were attached."""
    documents: dict[str, dict[str, JsonValue]] = Field(default={})
    """The content of the latest model card and datasheet, by kind."""
    attachments: list[Attachment] = Field(default=[])
    """Every one, oldest first."""
    holds: list[Hold] = Field(default=[])
    """Those that no review has cleared."""
    waivers: list[Waiver] = Field(default=[])
    """Every one, oldest first, in force or not."""
    records: list[int] = Field(default=[])
    """The records that all this was folded from."""
