"""A drift: the incidents of one version that fire while another still does. They share a review and their alerts."""

from collections.abc import Iterable
from typing import NamedTuple

from fairpolicy.monitor.state.incidents import IncidentHistory
from fairpolicy.schemas.records.monitoring import Incident

UNFINISHED = ("rollback-planned", "rollback-started")


class Drift(NamedTuple):
    number: int
    """The record in which its first incident fired, which is also the number of its review."""
    cases: list[IncidentHistory]
    """In the order in which they fired."""

    @property
    def is_over(self) -> bool:
        return all(case.incident.state == "resolved" for case in self.cases)

    @property
    def awaits_rollback(self) -> bool:
        return any(case.actions and case.actions[-1][1].step in UNFINISHED for case in self.cases)

    @property
    def what_was_done(self) -> str | None:
        """The latest word on a rollback or, if there is none, on the review."""
        steps = [
            (it.step != "review-opened" or it.in_place_of_rollback, record.index, it.message)
            for case in self.cases
            for record, it in case.actions
        ]
        return max(steps)[2] if steps else None


def drifts_of(histories: Iterable[IncidentHistory]) -> list[Drift]:
    found: dict[int, Drift] = {}
    for _, number, case in sorted((it.fired.index, it.drift, it) for it in histories if it.fired and it.drift):
        found.setdefault(number, Drift(number, [])).cases.append(case)
    return list(found.values())


def can_share_a_drift(one: Incident, other: Incident) -> bool:
    alike = (one.cause, one.version, one.warning) == (other.cause, other.version, other.warning)
    return alike and one.cause in ("breach", "unmeasured")
