"""The evidence bundle: counts, and the figures that follow from them."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from fairpolicy.schemas.base import Interval, Model, Sha256, Text, is_none
from fairpolicy.schemas.columns import MOST_ATTRIBUTES, Columns

MOST_GROUPS = 500
MOST_SEGMENTS = 100
NO_SEGMENT = "not known"
MOST_BINS = 100
REPEATS = "they repeat an id"
"""One reason for which rows are left out."""

Amount = Annotated[int, Field(ge=0, lt=2**53)] | Annotated[float, Field(ge=0, le=1e30)]
"""Whole, unless weights or group probabilities divide applicants."""
Decision = Literal["approved", "declined"]
Outcome = Literal["good", "bad", "unknown"]


class Quantity(Model):
    """Further sums over some of a group's applicants, with or without an outcome. docs/formats.md lists them."""

    rows: Amount
    weight: Amount
    squared_weight: Amount
    total: float = Field(default=0, ge=-1e40, le=1e40)
    squared_total: float = Field(default=0, ge=0, le=1e40)


class Cell(Model):
    """The applicants of one group who share a decision, an outcome and a score bin."""

    decision: Decision
    outcome: Outcome
    bin: int | None = Field(default=None, ge=1, le=MOST_BINS)
    """The bin of the probability of repaying, from 1. Absent without a probability or an outcome."""
    rows: Amount
    weight: Amount | None = None
    """The sum of the weights. Absent where each row weighs 1."""
    squared_weight: Amount | None = None
    weighs_outcomes_only: bool = False
    """The weights are for reject inference: they count in figures that need an outcome, not in the approval rate."""
    score_sum: Amount = 0
    """The weighted sum of the probabilities of repaying."""
    squared_score_sum: Amount = 0
    # A plain default would be deep-copied for each of a bundle's cells, which took most of the time to read one.
    quantities: dict[str, Quantity] = Field(
        default_factory=dict, json_schema_extra={"default": {}}, exclude_if=lambda found: not found
    )
    """By name. Format 1 has none."""


class Counts(Model):
    rows: Amount
    approved: Amount
    declined: Amount
    good: Amount
    bad: Amount


class Figure(Model):
    value: float
    interval: Interval
    """The 95% interval."""


class Gap(Figure):
    groups: tuple[str, str]
    """The worst pair, the disadvantaged group first."""


class ReliabilityPoint(Model):
    bin: int
    rows: Amount
    predicted: float
    observed: float
    interval: Interval
    """The 95% score interval of the observed rate of repayment."""


class Group(Model):
    name: str
    counts: Counts
    metrics: dict[str, Figure]
    """A metric that cannot be computed is absent."""
    ece_noise_floor: float | None = None
    """The ECE to expect from a perfectly calibrated model on a group of this size."""
    reliability: list[ReliabilityPoint] = Field(default=[])
    cells: list[Cell]


class Attribute(Model):
    name: str
    gaps: dict[str, Gap]
    """Over all groups, whatever their size. A gap that cannot be computed is absent."""
    widening: dict[str, Annotated[float, Field(ge=1, le=10)]]
    """By metric, the bootstrap's factor that makes intervals hold for all pairs of groups at once."""
    groups: list[Group] = Field(max_length=MOST_GROUPS)
    unknown: Group | None = None
    """Applicants whose group is blank or declared unknown: counted and shown, never compared."""


class Ranking(Model):
    """Good and bad payers by fine score bins, worst scores first, and the AUC that comes from those bins."""

    auc: Figure
    auc_binning_error_at_most: float
    good: list[Amount]
    bad: list[Amount]


class Segment(Model):
    """The applicants who share a value of the column `by`, measured on their own."""

    name: str
    overall: Group
    attributes: list[Attribute] = Field(max_length=MOST_ATTRIBUTES)
    ranking: Ranking | None = None


class BinnedGroup(Model):
    """A group's scored applicants with an outcome, in bins that hold about equal shares of all such applicants."""

    attribute: str
    group: str | None = None
    """Absent for those whose group is not known."""
    cells: list[Cell]


class LeftOut(Model):
    reason: str
    rows: Amount


class RowCounts(Model):
    read: Amount
    used: Amount
    left_out: list[LeftOut] = Field(default=[])
    without_outcome: Amount = 0
    """Used for approval rates alone."""
    without_score: Amount = 0
    """Not used for calibration or AUC."""
    decided_by_cutoff: Amount = 0
    against_cutoff: Amount = 0
    """Recorded decisions that differ from what the cut-off gives."""


class ModelIdentity(Model):
    name: Text | None = None
    version: Text | None = None
    code_hash: Text | None = None
    """The hash or commit of the model's code."""


class DataIdentity(Model):
    source: str
    kind: Literal["file", "files", "rows"]
    """What was hashed: the bytes of a file, the sorted hashes of several, or the rows in any order."""
    sha256: Sha256
    query: str | None = None
    """What selected the rows: a query, or the sheet of a workbook."""
    held_out_of: Sha256 | None = None
    """The hash of the split manifest whose held-out rows these were confirmed to be."""
    scores_sha256: Sha256 | None = Field(default=None, exclude_if=is_none)
    """The fingerprint of the scores alone, in any order. Format 1 has none."""


class Period(Model):
    """The first and the last date of the applications that count."""

    first: date
    last: date


class AroundCutoff(Model):
    """The scores next to the cut-off, rounded away from it. Absent on a side that has nobody."""

    worst_within: float | None = None
    """Among those whom the cut-off approves, whatever decision is recorded."""
    best_beyond: float | None = None


class Settings(Model):
    columns: Columns
    bins: int = Field(default=10, ge=1, le=MOST_BINS)
    equal_count_bins: bool = Field(default=False, exclude_if=lambda wanted: not wanted)
    seed: int = Field(default=0, ge=0, lt=2**53)
    resamples: int = Field(default=2000, ge=1000, le=100_000)


class Evidence(Model):
    """What was measured on one set of scored applications. It holds no applicant's row or id."""

    format: Literal["fairpolicy-evidence"]
    format_version: int = Field(ge=1, strict=True)
    """Says which metrics the bundle has."""
    fairpolicy_version: str
    model: ModelIdentity
    data: DataIdentity
    settings: Settings
    period: Period | None = Field(default=None, exclude_if=is_none)
    """With a column of dates."""
    around_cutoff: AroundCutoff | None = Field(default=None, exclude_if=is_none)
    """With a cut-off. Format 1 has none."""
    rows: RowCounts
    overall: Group
    attributes: list[Attribute] = Field(max_length=MOST_ATTRIBUTES)
    ranking: Ranking | None = None
    segments: list[Segment] = Field(default=[], max_length=MOST_SEGMENTS)
    equal_count_bins: list[BinnedGroup] = Field(default=[], exclude_if=lambda found: not found)
    """For reliability diagrams, if the settings ask for them. No figure that is judged comes from these."""

    def of_segment(self, name: str) -> "Evidence":
        """The same evidence, as if it held one segment alone."""
        [segment] = (each for each in self.segments if each.name == name)
        counts = segment.overall.counts
        unknown = sum(cell.rows for cell in segment.overall.cells if cell.outcome == "unknown")
        rows = RowCounts(read=counts.rows, used=counts.rows, without_outcome=unknown)
        own = {"overall": segment.overall, "attributes": segment.attributes, "ranking": segment.ranking}
        return self.but(rows=rows, **own, segments=[], equal_count_bins=[])
