"""What a page about one release is made from: its evidence, its verdict, and whatever a ledger adds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from fairpolicy.engine.judge import judge
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.ledger import kinds
from fairpolicy.ledger.location import Location, NoLedgerError
from fairpolicy.reports.shown import Shown
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.policy import EvidenceNeeds, Policy
from fairpolicy.schemas.verdict import Verdict

if TYPE_CHECKING:
    from fairpolicy.ledger.access import Reader


@dataclass(frozen=True)
class Subject:
    evidence: Evidence
    policies: Sequence[Policy]
    now: datetime
    dossier: Dossier
    previous: Evidence | None = None
    record: Record | None = None
    """The latest verdict that was recorded on this very evidence."""

    @cached_property
    def shown(self) -> Shown:
        return Shown(self.evidence)

    @cached_property
    def verdict(self) -> Verdict:
        """Judged now, with only the figures that may be shown."""
        return self.shown.verdict(judge(self.evidence, self.policies, self.dossier, self.now), self.policies)

    @cached_property
    def evidence_sha256(self) -> str:
        return sha256(evidence_json(self.evidence).encode()).hexdigest()

    @property
    def needs(self) -> EvidenceNeeds:
        return self.policies[0].evidence

    @property
    def least_payers(self) -> float | None:
        rules = (rule for policy in self.policies for rule in policy.rules if rule.metric == "good_and_bad_payers")
        return max((rule.at_least or 0 for rule in rules), default=None)

    @property
    def title(self) -> str:
        model = self.evidence.model
        if model.name is None:
            return self.evidence.data.source
        return f"{model.name}, version {model.version}" if model.version else model.name


def find_subject(
    evidence: Evidence, policies: Sequence[Policy], now: datetime, previous: Evidence | None = None
) -> Subject:
    """Needs no ledger, and creates none."""
    subject = Subject(evidence, policies, now, Dossier(), previous)
    location = Location.find()
    if location.may_exist:
        from fairpolicy.ledger.access import read_ledger

        with suppress(NoLedgerError), read_ledger(location) as ledger:
            return _with_ledger(subject, ledger)
    return subject


def _with_ledger(subject: Subject, ledger: "Reader") -> Subject:
    from fairpolicy.ledger.dossiers import read_dossier
    from fairpolicy.ledger.verdicts import EVIDENCE_FILE

    model = subject.evidence.model
    verdicts = ledger.records(kind=kinds.VERDICT, model=model.name, version=[model.version], last=1000)
    recorded = [each for each in verdicts if each.files[EVIDENCE_FILE] == subject.evidence_sha256]
    dossier = read_dossier(ledger, model.name, model.version)
    previous = subject.previous or _previous_evidence(ledger, dossier)
    return replace(subject, dossier=dossier, previous=previous, record=recorded[-1] if recorded else None)


def _previous_evidence(ledger: "Reader", dossier: Dossier) -> Evidence | None:
    """Of the earlier versions that have a verdict, the last that was in production, or else the last registered."""
    from fairpolicy.ledger.history import production_history
    from fairpolicy.ledger.verdicts import stored_evidence
    from fairpolicy.ledger.versions import registrations

    if dossier.registration is None or dossier.registration_record is None:
        return None
    name = dossier.registration.name
    earlier = [each.version for each in registrations(ledger, name) if each.index < dossier.registration_record]
    were_live = [each.version for each in production_history(ledger, name) if each.version in earlier]
    for version in reversed([*earlier, *were_live]):
        if record := ledger.latest(kind=kinds.VERDICT, model=name, version=version):
            return stored_evidence(ledger, record)
    return None
