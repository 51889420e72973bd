"""Two bundles side by side: what `compare --format json` prints."""

from typing import Literal

from pydantic import Field

from fairpolicy.schemas.base import Interval, Model, Note
from fairpolicy.schemas.evidence import DataIdentity, Figure, ModelIdentity


class ComparedBundle(Model):
    model: ModelIdentity
    data: DataIdentity
    applicants: float
    score: str | None = None
    """Its column."""
    cutoff: float | None = None


class Change(Model):
    """One figure, before and after. Where either bundle lacks it, so does everything from `change` on."""

    metric: str
    label: str
    """The metric in plain words."""
    attribute: str | None = None
    """Absent for a measure of utility, which is about all applicants."""
    before: Figure | None = None
    after: Figure | None = None
    change: float | None = None
    """After minus before."""
    interval: Interval | None = None
    """The 95% interval of the change."""
    paired: bool = False
    """The interval leaves out the noise that both figures share."""
    beyond_noise: bool | None = None
    """The interval leaves out zero."""
    direction: Literal["better", "worse", "higher", "lower", "same"] | None = None
    """Only higher or lower for the approval rate, which is not good or bad in itself."""


class Comparison(Model):
    format_version: Literal[1] = 1
    before: ComparedBundle
    after: ComparedBundle
    paired: bool = False
    """Both were measured on the same rows, so that a change can be paired."""
    gaps: list[Change]
    utility: list[Change]
    notes: list[str] = Field(default=[])
    """What differs between the bundles besides the model, and how noise was judged."""
    caveats: list[Note] = Field(default=[])
    """The notes, as codes and fields."""
