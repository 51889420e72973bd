"""What the pages of an export are made from: its own records, and no others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import sha256

from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.state.incidents import IncidentHistory, incident_histories
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.lineage import release_dossier
from fairpolicy.registry.reviews import review_items
from fairpolicy.registry.standing import Assessment, assess
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import ExportFacts
from fairpolicy.schemas.results.versions import Period, ReviewItem


@dataclass(frozen=True)
class ExportedVersion:
    name: str
    dossier: Dossier
    assessment: Assessment | None
    """Absent in the export of a period, which has too little to judge standing by."""


@dataclass(frozen=True)
class ExportedModel:
    ledger: Reader
    facts: ExportFacts
    name: str
    in_force: PolicySet
    void: Sequence[int]
    """Its records that count for nothing."""

    @property
    def is_of_a_period(self) -> bool:
        return bool(self.facts.scope.since or self.facts.scope.until)

    @property
    def end(self) -> datetime:
        """After this the export knows nothing."""
        return min(self.facts.exported_at, self.facts.scope.until or self.facts.exported_at)

    @cached_property
    def history(self) -> list[Period]:
        """In the export of a period it may have gaps outside that period."""
        return production_history(self.ledger, self.name)

    @cached_property
    def periods(self) -> list[Period]:
        since, until = self.facts.scope.since, self.facts.scope.until
        begun = (each for each in self.history if until is None or each.start < until)
        return [each for each in begun if since is None or each.until is None or each.until > since]

    @cached_property
    def versions(self) -> dict[str, ExportedVersion]:
        names = (each.version or "" for each in self.ledger.records(kind=kinds.REGISTRATION, model=self.name))
        return {name: self._version(name) for name in names}

    def _version(self, name: str) -> ExportedVersion:
        if self.is_of_a_period:
            return ExportedVersion(name, release_dossier(self.ledger, self.name, name), None)
        found = assess(self.ledger, self.name, name, self.in_force, self.facts.exported_at)
        return ExportedVersion(name, found.standing.dossier, found)

    @cached_property
    def incidents(self) -> Sequence[IncidentHistory]:
        return incident_histories(self.ledger, self.name)

    @cached_property
    def reviews(self) -> Sequence[ReviewItem]:
        return review_items(self.ledger, self.name, self.end, lambda _: self.in_force)


def page_name(*names: str) -> str:
    """Of a model or a version. Safe in any URL and file system, and different for different names."""
    plain = re.sub(r"[^a-z0-9]+", "-", " ".join(names).lower())[:40].strip("-")
    return f"{plain or 'model'}_{sha256(repr(names).encode()).hexdigest()[:16]}.html"
