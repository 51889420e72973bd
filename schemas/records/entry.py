"""The ledger's records, and the manifest of an export. docs/ledger-format.md specifies both."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import AwareDatetime, Field, ValidationError

from fairpolicy.core.errors import LedgerError
from fairpolicy.schemas.base import Model, Sha256

MOST_NAME_LENGTH = 200
IN_TOTO_STATEMENT = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:fairpolicy:export:1"
SIGNED, APPROVED_IN = "signed", "approval"
"""In a body: the actor's own signature, and the record of the approval that the record rests on."""

Index = Annotated[int, Field(ge=0, lt=2**53, strict=True)]
M = TypeVar("M", bound=Model)


class Entry(Model):
    """The signed content of a record."""

    format_version: Literal[1]
    origin: str
    """The name of the ledger."""
    index: Index
    previous: Sha256 | None
    """The hash of the record before. The first has none."""
    recorded_at: AwareDatetime
    """When the record was written, by the writer's clock."""
    event_at: AwareDatetime
    """When what it tells of happened."""
    actor: str
    kind: str
    model: str | None
    version: str | None
    outcome: str | None
    summary: str
    """One line for people. No program reads it."""
    refers_to: list[Index]
    """Earlier records without which this one cannot be understood. An export takes them along."""
    files: dict[str, Sha256]
    """The stored files that belong to the record, by name."""
    body: dict[str, Any]


class Record(Entry):
    """A record as it is read back."""

    hash: Sha256

    @property
    def content(self) -> dict[str, Any]:
        """The body, without the two members that any record of a team may have."""
        return {key: value for key, value in self.body.items() if key not in (SIGNED, APPROVED_IN)}

    def read(self, body: type[M]) -> M:
        """The body, as the model that it was written from."""
        try:
            return body.model_validate(self.content)
        except ValidationError as error:
            cause = f"is a {self.kind} from a later fairpolicy than this one. Upgrade to read it"
            raise LedgerError(cause, None, f"record {self.index}") from error


class Scope(Model):
    """What an export was asked to hold. With nothing set, the whole ledger."""

    model: str | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    """The first moment that is left out."""

    @property
    def whole(self) -> bool:
        return self.model is None and self.since is None and self.until is None


class Digest(Model):
    sha256: Sha256


class ManifestFile(Model):
    name: str
    digest: Digest


class ExportFacts(Model):
    origin: str
    exported_at: AwareDatetime
    exported_by: str
    fairpolicy_version: str
    scope: Scope


class Manifest(Model):
    """An in-toto statement whose subjects are the files of an export."""

    type: Literal["https://in-toto.io/Statement/v1"] = Field(alias="_type")
    subject: list[ManifestFile]
    predicate_type: Literal["urn:fairpolicy:export:1"] = Field(alias="predicateType")
    predicate: ExportFacts
