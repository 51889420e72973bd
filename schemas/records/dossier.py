"""The dossier: what the ledger knows of one model version, as plain data for the engine.

Each recorded verdict keeps its dossier, so a field that is added here needs a default.
"""

from datetime import date
from typing import Literal

from pydantic import AwareDatetime, Field, JsonValue

from fairpolicy.schemas.base import Model, Sha256, is_none
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.records.bodies import AttachmentKind
from fairpolicy.schemas.records.registration import Mitigation, Registration
from fairpolicy.schemas.records.search import Search
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.split import Split


class Attachment(Model):
    record: int
    kind: AttachmentKind
    name: str
    sha256: Sha256
    attached_at: AwareDatetime


class VersionName(Model):
    model: str
    version: str

    def __str__(self) -> str:
        return f"{self.model} {self.version}"


class EarlierTest(VersionName):
    """How an earlier version was registered to be tested."""

    columns: Columns
    bins: int


class Hold(Model):
    """Something that keeps a version out of production until a review clears it."""

    record: int
    cause: Literal["rollback", "incident"]
    since: AwareDatetime
    reason: str
    of: VersionName | None = Field(default=None, exclude_if=is_none)
    """Where it is inherited: the version with the same artefact that is held."""


class Dossier(Model):
    """With nothing set, the dossier of a version that no ledger knows."""

    format_version: Literal[1] = 1
    retention_months: int | None = None
    """The period that the ledger declares."""
    registration: Registration | None = None
    registration_record: int | None = None
    registered_by: str | None = None
    checked_hashes: list[str] = Field(default=[])
    """Those of the registration that were worked out from files. The others were only stated."""
    split: Split | None = None
    """The manifest that the registration names."""
    mitigation: Mitigation | None = None
    """As registered, with the latest reason and cost that were attached."""
    searches: list[Search] = Field(default=[], exclude_if=lambda searches: not searches)
    """Every search for a fairer model, oldest first: each in a record of its own, or in a mitigation."""
    documents: dict[str, dict[str, JsonValue]] = Field(default={})
    """The content of the latest model card and datasheet, by kind."""
    attachments: list[Attachment] = Field(default=[])
    """Every one, oldest first."""
    holds: list[Hold] = Field(default=[])
    """Those that no review has cleared."""
    waivers: list[Waiver] = Field(default=[])
    """Every one, oldest first, in force or not."""
    live_since: AwareDatetime | None = None
    """When it first went into production."""
    training_ended: date | None = None
    """A day on which its training data had ended."""
    same_artefact: list[VersionName] = Field(default=[])
    """The other versions, of any model, that have its artefact or say that they give the same scores."""
    scored_alike: list[VersionName] = Field(default=[])
    """Versions with another artefact, which were measured on the evidence's very scores before this one was."""
    earlier_tests: list[EarlierTest] = Field(default=[])
    """Of the version that was live before it, and of those registered between the two."""
    unfair_before: list[VersionName] = Field(default=[])
    """Those of them that failed a fairness rule, at a check or in production."""
    records: list[int] = Field(default=[])
    """The records that all this was folded from."""
