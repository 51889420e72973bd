"""What follows an incident that fires: a review or, where the policy says so and it is safe, a rollback.

Each step is on record before the next begins, so a monitor that is killed knows where it stood:

    1. rollback-planned   in the incident's own transaction
    2. rollback-started   before anything outside the ledger is touched
    3. rolled-back, with the ledger's rollback; or review-opened, with the reason

A command can outlive a monitor that is killed, so later runs keep asking which version is live.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fairpolicy.engine.messages import incidents as wording
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.transactions import Writer
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.rollback.targets import RollbackError, RollbackTarget
from fairpolicy.monitor.state.drifts import UNFINISHED, drifts_of
from fairpolicy.monitor.state.incidents import IncidentHistory, incident_histories
from fairpolicy.registry.deployment_history import live_version
from fairpolicy.registry.promotion import plan_rollback, roll_back
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import LOST_ROWS, Action, Incident, Step, Watch

_NO_WAY = "no way to roll back is configured, or it cannot be used. The monitor's own output says why"


class _NoRollbackError(Exception):
    """With the reason."""


@dataclass
class RollbackWorkflow:
    plan: Plan
    ledger: Ledger
    deployment: RollbackTarget | None
    still_fires: Callable[[Incident], Watch | None]
    """Its watch, if it does by the log's latest rows, which may be well past the tick at which it fired."""
    has_rolled_back: bool = False

    def begin(self, ledger: Writer, fired: Record, incident: Incident) -> None:
        """Records the first step."""
        review = incident.joins or fired.index
        may_roll_back = any(each.name == incident.rule and each.may_roll_back for each in self.plan.rules)
        if self.plan.monitoring.action == "review" or not may_roll_back or self._was_tried(ledger, review):
            return self._record(ledger, fired, "review-opened", f"Review {review} was opened.")
        if self.deployment is None:
            return self._review_instead(ledger, fired, _NO_WAY)
        try:
            target = self._target(ledger, [incident])
        except _NoRollbackError as reason:
            return self._review_instead(ledger, fired, reason)
        return self._record(ledger, fired, "rollback-planned", f"It is being rolled back to version {target}.", target)

    def _was_tried(self, ledger: Writer, review: int) -> bool:
        """One drift is rolled back at most once."""
        cases = (case for case in incident_histories(ledger, self.plan.model) if case.drift == review)
        return any(action.step == "rollback-started" for case in cases for _, action in case.actions)

    def finish(self) -> None:
        """Carries out the rollbacks that are planned: one for all of a version's incidents."""
        with self.ledger.read() as ledger:
            histories = incident_histories(ledger, self.plan.model)
            deployed = ledger.latest(kind=kinds.PRODUCTION_KINDS, model=self.plan.model)
        self._reconcile(histories, deployed.index if deployed else -1)
        due = [it for it in histories if it.actions and it.actions[-1][1].step in UNFINISHED]
        for version in dict.fromkeys(case.incident.version or "" for case in due):
            together = [case for case in due if case.incident.version == version]
            try:
                self._roll_back(version, together)
            except (_NoRollbackError, RollbackError) as error:
                reason = f"{error}. Check which version is live" if isinstance(error, RollbackError) else error
                with self.ledger.write() as ledger:
                    for case in together:
                        assert case.fired
                        self._review_instead(ledger, case.fired, reason)

    def _reconcile(self, histories: list[IncidentHistory], deployed: int) -> None:
        """Records a rollback that was given up on, and has taken effect after all."""
        for drift in drifts_of(histories) if self.deployment else ():
            started = [
                (case, action.target)
                for case in drift.cases
                for record, action in case.actions
                if action.step == "rollback-started" and record.index > deployed and case.action == "review"
            ]
            if self.deployment and started and (target := started[-1][1]):
                with suppress(_NoRollbackError, RollbackError):
                    if self.deployment.live(started[-1][0].incident.version or "", target) == target:
                        self._confirm([case for case, _ in started], target, self.deployment)

    def _target(self, ledger: Writer, incidents: list[Incident]) -> str:
        model, version = self.plan.model, incidents[0].version
        live = live_version(ledger, model)
        firing = list(filter(None, map(self.still_fires, incidents)))
        if not firing:
            raise _NoRollbackError("the incident has since ended")
        if all(each.rests_on_lost_rows or LOST_ROWS in each.causes for each in firing):
            raise _NoRollbackError("rows of the log that cannot be read could explain the breach")
        if live is None:
            raise _NoRollbackError("the ledger has no version of this model in production")
        if version is None:
            raise _NoRollbackError("the log does not say which version decided. Name the version, or its column")
        if live != version:
            raise _NoRollbackError(f"version {live} is the live one")
        rollback, _ = plan_rollback(ledger, model, self.plan.required, ledger.now)
        if rollback.restored is None:
            passed = "".join(f" Version {it}: {why[0][:200]}" for it, why in [*rollback.passed_over.items()][:1])
            raise _NoRollbackError(f"no earlier version in production is in good standing.{passed}")
        return rollback.restored

    def _roll_back(self, version: str, together: list[IncidentHistory]) -> None:
        deployment, incidents = self.deployment, [case.incident for case in together]
        started = next((it.actions[-1][1].target for it in together if it.actions[-1][1].step != UNFINISHED[0]), None)
        if deployment is None:
            raise _NoRollbackError(_NO_WAY)
        if started and deployment.live(version, started) == started:
            return self._confirm(together, started, deployment)
        if started and not deployment.may_repeat:
            raise _NoRollbackError(f"the monitor was stopped while {deployment.name} ran. Check which version is live")

        self.still_fires(incidents[0])  # may read the log, which must not happen under the ledger's lock
        with self.ledger.write() as ledger:
            target = self._target(ledger, incidents)
        if deployment.live(version, target) not in (None, version):
            raise _NoRollbackError(f"{deployment.name} does not have version {version} live")
        with self.ledger.write() as ledger:
            for case in together:
                assert case.fired
                self._record(ledger, case.fired, "rollback-started", f"Rolling back to version {target}.", target)
        try:
            deployment.switch(version, target)
        except RollbackError:
            # An answer can be lost after the change was made.
            if deployment.live(version, target) != target:
                raise
        if deployment.live(version, target) not in (None, target):
            raise _NoRollbackError(f"after {deployment.name} was used, version {target} is still not live")
        return self._confirm(together, target, deployment)

    def _confirm(self, together: list[IncidentHistory], target: str, deployment: RollbackTarget) -> None:
        plan, version = self.plan, together[0].incident.version
        with self.ledger.write() as ledger:
            planned, _ = plan_rollback(ledger, plan.model, plan.required, ledger.now)
            if (planned.withdrawn, planned.restored) == (version, target):
                why = wording.subject(*(case.incident for case in together))
                planned = roll_back(ledger, plan.model, plan.required, f"{why}, for longer than the policy allows.")
            elif planned.withdrawn != target:
                cause = f"{deployment.name} put version {target} live, but the ledger changed meanwhile"
                raise _NoRollbackError(f"{cause}, and has version {planned.withdrawn}. Check which should be live")
            message = f"Rolled back to version {target} by {deployment.name}."
            for case in together:
                assert case.fired
                rollback = planned.record.index if planned.record else None
                self._record(ledger, case.fired, "rolled-back", message, target, rollback=rollback)
        self.has_rolled_back = True

    def _review_instead(self, ledger: Writer, fired: Record, reason: Exception | str) -> None:
        review = fired.read(Incident).joins or fired.index
        message = f"Review {review} was opened in place of a rollback: {str(reason).removesuffix('.')}."
        self._record(ledger, fired, "review-opened", message, in_place_of_rollback=True)

    def _record(
        self, ledger: Writer, fired: Record, step: Step, message: str, target: str | None = None, **more: Any
    ) -> None:
        action = Action(incident=fired.index, step=step, target=target, message=message, **more)
        model, version = fired.model, fired.version
        ledger.append(
            kinds.ACTION, message, action, model=model, version=version, outcome=step, refers_to=[fired.index]
        )
