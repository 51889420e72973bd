"""Where the monitor stands."""

from typing import Literal, get_args

from pydantic import AwareDatetime, Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from fairpolicy.core.errors import Problem
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.records.monitoring import Incident, ReviewDecision
from fairpolicy.schemas.results.rare_value import RareValue
from fairpolicy.schemas.verdict import AppliedPolicy, HasOutcome, Result, VerdictOutcome, worst_outcome

RuleState = Literal["ok", "pending", "firing", "waived", "unwatched", "stale"]
RULE_STATES: tuple[RuleState, ...] = get_args(RuleState)


class MonitoredModel(Model):
    model: str
    outcome: VerdictOutcome
    tick: AwareDatetime | None
    """The latest that was judged."""
    results: list[Result]
    """Of the production policy's own rules. The first is that on sustained breaches."""
    clock: AwareDatetime | None = Field(default=None, exclude=True)
    """The time up to which silence and dashboards were judged."""
    stale: bool = False
    """The latest tick is too old to say anything of the present."""
    log: str | None = None
    """Where the ledger has its log."""
    notes: list[str] = Field(default=[])
    """What the settings leave unwatched."""
    unfinished: list[str] = Field(default=[])
    """Files whose last line has no end yet, and was not read."""


class ReviewSummary(Model):
    by: str
    decision: ReviewDecision
    reason: str


class IncidentReport(Incident):
    """An incident as it stands now, and what came of it."""

    format_version: Literal[1] = Field(default=1, exclude=True)
    model: str
    action: Literal["review", "rollback"] | None
    done: str | None
    record: int | None
    """The one in which it fired."""
    review: int | None = None
    """The incidents of one drift share it."""
    reviews: list[ReviewSummary]


class RuleStatus(Model):
    """One rule on one attribute of one version, as of the latest tick."""

    model: str
    version: str | None
    state: RuleState
    since: AwareDatetime | None
    rule: str
    attribute: str | None
    value: float | None
    limit: float | None
    groups: list[str]
    message: str
    unwatched_groups: dict[str, str]
    unmeasured_since: AwareDatetime | None

    @property
    def in_breach(self) -> bool:
        return self.state in ("pending", "firing")


class UndeliveredAlert(Model):
    model: str
    alert: int
    """Its record."""
    receiver: str
    refused: bool
    """If not, it is tried again."""
    cause: str | None


class TestDelivery(Model):
    """How a test alert fared at one receiver."""

    receiver: str
    delivered: bool
    cause: str | None


class MonitorStatus(HasOutcome, Model):
    format_version: Literal[1] = 1
    models: list[MonitoredModel]
    incidents: list[IncidentReport]
    lapses: list[IncidentReport]
    watches: list[RuleStatus]
    undelivered: list[UndeliveredAlert]

    @property
    def outcome(self) -> VerdictOutcome:
        return worst_outcome(each.outcome for each in self.models)


class MonitorRun(MonitorStatus):
    """The status after a run, with what only that run knows."""

    fired: bool = Field(default=False, exclude=True)
    """A breach or an overdue dashboard fired, though it may have ended since."""
    unsent: list[UndeliveredAlert] = Field(default=[], exclude=True)
    """What this run could not deliver."""
    log_problems: SkipJsonSchema[list[InstanceOf[Problem]]] = Field(default=[], exclude=True)
    """Why the log could not be read. Silence was judged, and alerts were sent, all the same."""
    rare_values: list[RareValue] = Field(default=[], exclude=True)
    """Where the labels are that were not stored."""
    policies: list[AppliedPolicy] = Field(default=[], exclude=True)

    @property
    def outcome(self) -> VerdictOutcome:
        return worst_outcome([super().outcome, *["fail"] * self.fired, *["inconclusive"] * bool(self.log_problems)])
