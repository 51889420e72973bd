"""What an audit of the ledger finds."""

from pathlib import Path

from pydantic import Field

from fairpolicy.schemas.base import Model, is_none
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.verdict import HasOutcome, VerdictOutcome


class LoggedRecord(Record):
    """A record, with what the signatures of a team say of it. None of these is a member of the signed entry."""

    void: str | None = Field(default=None, exclude_if=is_none)
    """Why it counts for nothing."""
    signed_by: str | None = Field(default=None, exclude_if=is_none)
    """Its actor, where that is proven by their own signature or a console's."""
    console: str | None = Field(default=None, exclude_if=is_none)
    asked_by: str | None = Field(default=None, exclude_if=is_none)
    approved_by: str | None = Field(default=None, exclude_if=is_none)
    """These two are of the request that it carries out."""


class Verification(HasOutcome, Model):
    outcome: VerdictOutcome
    """Inconclusive: consistent, but no key from outside vouches for the signer of all of it."""
    message: str
    first_bad_record: int | None = None
    is_intact: bool = False
    """The records are as they were written, though some may be void."""
    origin: str | None = None
    records: int = 0
    """How many were found sound."""
    keys: list[str] = Field(default=[])
    breaks: list[str] = Field(default=[])
    """Each time that the ledger carried on under a key for which nobody vouched: its own, or a person's."""
    void: list[str] = Field(default=[])
    """Each record of a team's that counts for nothing, and why."""
    false_times: list[str] = Field(default=[])
    """The records whose recorded time a timestamp contradicts."""
    notes: list[str] = Field(default=[])


class DifferingVerdict(Model):
    record: int
    differences: list[str]
    name: str = Field(default="", exclude=True)
    """The model and its version."""


class Replay(HasOutcome, Model):
    """The recorded verdicts, judged again by today's engine."""

    outcome: VerdictOutcome
    replayed: int
    differing: list[DifferingVerdict]


class Export(Model):
    path: Path
    records: int
    ledger_records: int
    caveat: str | None
    """What a partial export cannot prove."""


class PublicKey(Model):
    key: str
    """As `verify` takes it."""
    other_key_file: Path | None = None
    """The file of this project's signing key, if that is another key than the ledger's."""
