"""The record of a search for a less discriminatory model: all that was tried, and what each would have cost.

It holds sums alone. It is stored in a registration's mitigation, in a record of its own, or in both.
"""

from typing import Literal, Self

from pydantic import Field, JsonValue, model_validator

from fairpolicy.schemas.base import Interval, Model, Sha256
from fairpolicy.schemas.columns import ScoreMeans
from fairpolicy.schemas.evidence import DataIdentity

SEARCH = "search"
"""The kind of its record."""
SEARCH_FILE = "search.json"

Method = Literal["unchanged", "score-column", "reweighing", "drop-features", "hyperparameters", "monotone", "seed"]
Outcome = Literal["pass", "fail", "inconclusive"]


class Focus(Model):
    """The limit that the baseline is furthest beyond, or closest to. The frontier is drawn for its gap."""

    policy: str
    rule: str
    metric: str
    attribute: str
    segment: str | None = None
    limit: float
    bound: Literal["at_least", "at_most"]
    rests_on: float
    """The fewest applicants behind a group's figure in this gap, in any trial."""


class Unmet(Model):
    """A rule that a trial does not pass."""

    rule: str
    attribute: str | None = None
    segment: str | None = None
    outcome: Outcome


class Move(Model):
    """The applicants of one group who get another decision than from the baseline."""

    attribute: str
    group: str
    applicants: float
    gain: float
    """Approved, where the baseline declines."""
    lose: float


class Trial(Model):
    """One model, scored out of fold and judged at the search's approval rate."""

    number: int
    """0 for the baseline."""
    method: Method
    settings: dict[str, JsonValue] = Field(default={})
    uses_attribute: bool | None = None
    """Whether a protected attribute is used in training. Absent where that is not known. None sees one to decide."""
    score_means: ScoreMeans
    cutoff: float
    approval_rate: float
    off_rate: bool = False
    """Tied scores keep it from the search's approval rate, so it is never offered, whatever its outcome."""
    gap: float | None = None
    """The value of the search's focus, over the same groups in every trial: those with enough applicants."""
    auc: float | None = None
    accuracy: float | None = None
    bad_rate: float | None = None
    """Among the approved. Absent, like the profit, where it approves applicants whose outcomes were never seen."""
    profit: float | None = None
    """Per applicant."""
    intervals: dict[str, Interval] = Field(default={})
    """The paired 95% interval of the change from the baseline in gap, auc, bad_rate and profit."""
    outcome: Outcome
    """Under all the fairness rules, on all attributes."""
    safe: bool = False
    """It passes, and the interval of each figure stays within its limit."""
    on_frontier: bool = False
    """No other trial is at least as good in the gap and in every measure of utility, and better in one."""
    unmet: list[Unmet] = Field(default=[])
    moves: list[Move] = Field(default=[])
    """Where they are stored, they leave out small groups and are rounded to tens. Under ten is 0."""

    @property
    def passes(self) -> bool:
        """At the search's approval rate."""
        return self.outcome == "pass" and not self.off_rate

    @property
    def label(self) -> str:
        settings = self.settings

        def listed(key: str) -> str:
            found = settings.get(key)
            return ", ".join(map(str, found)) if isinstance(found, list) else str(found)

        match self.method:
            case "score-column":
                return f"score {listed('column')}"
            case "reweighing":
                return f"weights to power {listed('strength')}"
            case "drop-features":
                return f"without {listed('without')}"
            case "hyperparameters":
                return ", ".join(f"{key.rpartition('__')[2]} {value}" for key, value in settings.items())
            case "seed":
                return f"seed {listed('seed')}"
        return "monotone" if self.method == "monotone" else "unchanged learner"


class SearchFacts(Model):
    """What was searched, and what came of it. Trials are named by their number."""

    format_version: Literal[1] = 1
    data: DataIdentity
    split: Sha256 | None = None
    """The split whose training side the rows were confirmed to be."""
    where: list[str] = Field(default=[])
    applicants: float
    policies: list[str]
    learner: str | None = None
    """Absent where only columns of scores were compared."""
    features: list[str] = Field(default=[])
    folds: int | None = None
    seed: int = 0
    approval_rate: float
    gain: float | None = None
    loss: float | None = None
    focus: Focus
    cheapest: int | None = None
    """Of those that pass, the baseline, or else the one with the most profit or, without stakes, the highest AUC."""
    safe: int | None = None
    """The same, of those that are safe against noise."""
    nearest: int | None = None
    """Where none passes, the one that comes closest."""
    chosen: int = 0
    """The one that was asked for, or else the safe one if it costs little more, the cheapest, or the baseline."""
    stopped: Literal["budget", "interrupted"] | None = None
    """Why the search ended before it had tried everything."""
    notes: list[str] = Field(default=[])

    @property
    def shown(self) -> int:
        """The trial to show in full."""
        return self.chosen or self.nearest or 0


class Search(SearchFacts):
    trials: list[Trial] = Field(min_length=1)
    """The baseline first, and each at the place of its number."""

    @property
    def outcome(self) -> Outcome:
        """A pass at another approval rate settles nothing."""
        if self.cheapest is not None:
            return "pass"
        return "fail" if self.trials[self.shown].outcome == "fail" else "inconclusive"

    @model_validator(mode="after")
    def _has_every_trial(self) -> Self:
        numbers = [each.number for each in self.trials]
        named = {self.cheapest, self.safe, self.nearest, self.chosen} - {None}
        if numbers != list(range(len(numbers))) or not named <= set(numbers):
            raise ValueError("a trial is missing from the search. Keep it as `fairpolicy alternatives` wrote it")
        return self
