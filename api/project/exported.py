"""A project that reads an export. It has no ledger, key or configuration of its own."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.time import Moment, parse_span
from fairpolicy.ledger.audit.opened import OpenedExport
from fairpolicy.ledger.audit.readme import describe_scope
from fairpolicy.project import Project

if TYPE_CHECKING:
    from fairpolicy.engine.policy.policy_set import PolicySet
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.schemas.results.versions import LiveVersions, VersionSummary


class ExportedProject(Project):
    """Each method that only reads works as it does on the ledger. The clock stands at the time of the export."""

    def __init__(self, folder: Path, export: OpenedExport) -> None:
        super().__init__(folder, config={}, clock=export.clock, environment={})
        self.ledger = self._export = export
        self.facts, self.verification = export.facts, export.verification

    def live_at(self, model: str, at: Moment) -> LiveVersions:
        """Only for a time that the export covers."""
        from fairpolicy.registry.deployment_history import live_during, production_history, what_was_live
        from fairpolicy.schemas.results.versions import LiveVersions

        (start, end), scope = parse_span(at), self.facts.scope
        self._refuse_other(model)
        if start > self.facts.exported_at:
            raise RefusedError("the export was made before that time", self.ledger.location)
        if start < (scope.since or start) or end > (scope.until or end):
            raise RefusedError(f"the export holds only the {describe_scope(scope)}", self.ledger.location)
        with self.ledger.read() as ledger:
            if periods := live_during(production_history(ledger, model), start, end):
                return LiveVersions(model=model, live=[what_was_live(ledger, each) for each in periods])
        return super().live_at(model, at)

    def _in_force(self, ledger: Reader | None, model: str | None) -> PolicySet:
        """Every judgement of standing asks for this, and none can be made from part of a model's records."""
        scope = self.facts.scope
        if scope.since or scope.until:
            cause = f"standing cannot be judged from the {describe_scope(scope)} alone. Ask for a whole export"
            raise RefusedError(cause, self.ledger.location)
        self._refuse_other(model)
        return super()._in_force(ledger, model)

    def versions(self, model: str | None = None) -> list[VersionSummary]:
        """An export of one model may hold a few records of another, which are not enough to judge it."""
        return super().versions(model or self.facts.scope.model)

    def _refuse_other(self, model: str | None) -> None:
        if model is not None and self.facts.scope.model not in (None, model):
            raise RefusedError(f"the export holds only the {describe_scope(self.facts.scope)}", self.ledger.location)

    def _configured_policies(self, model: str | None) -> PolicySet:
        """An export of format 1 does not say. There, those that the model last went live under stand in."""
        from fairpolicy.engine.policy.policy_set import PolicySet
        from fairpolicy.registry.stored_policies import stored_policies
        from fairpolicy.schemas.records.kinds import PRODUCTION_KINDS

        if model in (configured := self._export.configured_policies):
            return configured[model or ""]
        with self.ledger.read() as ledger:
            latest = ledger.latest(kind=PRODUCTION_KINDS, model=model)
            applied = stored_policies(ledger, latest) if latest and model else []
        return PolicySet(applied, []) if applied else PolicySet.shipped()
