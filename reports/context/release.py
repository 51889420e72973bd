"""What a page about one release is made from: its evidence, its verdict, and whatever a ledger adds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING

from fairpolicy.engine.judge import judge, judge_figures
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.selection import strictest_needs, with_rules
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.reports.suppression.redacted_verdict import redacted_verdict
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence, redact
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import EvidenceNeeds, Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.versions import Standing
from fairpolicy.schemas.verdict import Verdict

if TYPE_CHECKING:
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.registry.standing import Assessment


InForce = Callable[["Reader", str | None], PolicySet]
"""Gives the policies in force for a model."""


@dataclass(frozen=True)
class ReleaseContext:
    evidence: Evidence
    policies: Sequence[Policy]
    now: datetime
    dossier: Dossier
    previous: Evidence | None = None
    record: Record | None = None
    """The latest verdict that was recorded on this very evidence."""
    standing: Standing | None = None
    """Of a version that is registered. It may rest on other evidence than this."""

    @cached_property
    def judged(self) -> Verdict:
        """With every figure and name, so a page takes only its outcomes."""
        return judge(self.evidence, self.policies, self.dossier, self.now)

    @cached_property
    def shown(self) -> RedactedEvidence:
        return redact(self.evidence, self.judged.results, self.policies)

    @cached_property
    def shown_before(self) -> RedactedEvidence | None:
        policies = with_rules(self.policies, lambda metric: metric.is_measured)
        return redact(self.previous, judge_figures(self.previous, policies), policies) if self.previous else None

    @cached_property
    def verdict(self) -> Verdict:
        """Judged now, with only the figures that may be shown."""
        return redacted_verdict(self.judged, self.shown, self.policies)

    @cached_property
    def evidence_sha256(self) -> str:
        return sha256(evidence_json(self.evidence).encode()).hexdigest()

    @property
    def needs(self) -> EvidenceNeeds:
        return strictest_needs(self.policies)

    @property
    def title(self) -> str:
        model = self.evidence.model
        if model.name is None:
            return self.evidence.data.source
        return f"{model.name}, version {model.version}" if model.version else model.name


def read_release(
    ledger: Ledger, evidence: Evidence, policies: Sequence[Policy], in_force: InForce, previous: Evidence | None = None
) -> ReleaseContext:
    """The ledger need not exist, and none is made."""
    release = ReleaseContext(evidence, policies, ledger.clock(), Dossier(), previous)
    with ledger.read_if_any() as reader:
        return _with_ledger(release, reader, in_force) if reader else release


def deciding_release(ledger: "Reader", found: "Assessment | None", now: datetime) -> ReleaseContext | None:
    """Of the evidence on which a version's standing rests, if it has any."""
    from fairpolicy.registry.verdicts import stored_evidence

    if found is None or found.standing.verdict is None:
        return None
    standing, evidence = found.standing, stored_evidence(ledger, found.standing.verdict)
    return ReleaseContext(evidence, found.policies, now, standing.dossier, None, standing.verdict, standing)


def _with_ledger(release: ReleaseContext, ledger: "Reader", in_force: InForce) -> ReleaseContext:
    from fairpolicy.registry.checks import checks_like
    from fairpolicy.registry.dossier import EVIDENCE_FILE
    from fairpolicy.registry.lineage import release_dossier, with_scores_seen
    from fairpolicy.registry.standing import assess

    model = release.evidence.model
    verdicts = ledger.records(kind=kinds.VERDICT, model=model.name, version=[model.version], last=1000)
    recorded = [each for each in verdicts if each.files[EVIDENCE_FILE] == release.evidence_sha256]
    dossier = release_dossier(ledger, model.name, model.version)
    dossier = with_scores_seen(ledger, dossier, release.evidence, checks_like(ledger, release.evidence))
    if registration := dossier.registration:
        found = assess(ledger, registration.name, registration.version, in_force(ledger, model.name), release.now)
        release = replace(release, standing=found.standing)
    previous = release.previous or _previous_evidence(ledger, dossier)
    return replace(release, dossier=dossier, previous=previous, record=recorded[-1] if recorded else None)


def _previous_evidence(ledger: "Reader", dossier: Dossier) -> Evidence | None:
    """Of the earlier versions that have a verdict, the last that was in production, or else the last registered."""
    from fairpolicy.registry.deployment_history import production_history
    from fairpolicy.registry.verdicts import stored_evidence
    from fairpolicy.registry.versions import registrations

    if dossier.registration is None or dossier.registration_record is None:
        return None
    name = dossier.registration.name
    earlier = [each.version for each in registrations(ledger, name) if each.index < dossier.registration_record]
    were_live = [each.version for each in production_history(ledger, name) if each.version in earlier]
    for version in reversed([*earlier, *were_live]):
        if record := ledger.latest(kind=kinds.VERDICT, model=name, version=version):
            return stored_evidence(ledger, record)
    return None
