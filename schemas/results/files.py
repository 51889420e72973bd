"""What was written to disk."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Model
from fairpolicy.schemas.split import Split


class Report(Model):
    path: Path
    record: int | None = None
    """Absent where the page is not in the ledger."""
    interim_of: str | None = None
    """The quarter of a dashboard that was published before its end."""
    has_prose: bool = True
    unwritten: str | None = None
    """Which sections of a model card or a datasheet are not written yet."""


class ShortGroup(Model):
    """A group with too few applicants held out for a sound model to be likely to pass."""

    attribute: str
    group: str
    counted: Literal["applicants", "good payers", "bad payers"]
    held_out: float
    needed: float


class RecordedSplit(Model):
    manifest: Split
    record: int
    short_groups: list[ShortGroup]
    lines_left_out: dict[str, int] = Field(default={})
    """Those of the data that are no applications, such as a footer, by reason."""

    @property
    def sha256(self) -> str:
        """What a registration names under `split`."""
        return self.manifest.sha256


class StarterFile(Model):
    name: str
    purpose: str
    written: bool
    """False where a file of that name was there, and was kept."""
