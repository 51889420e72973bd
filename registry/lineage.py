"""What a version takes over from others: from those with its artefact, and from the one before it."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from fairpolicy.engine.rules.results import failed_figures
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.checks import Check, checks_of, have_same_scores
from fairpolicy.registry.deployment_history import production_history
from fairpolicy.registry.dossier import REGISTRATION_FILE, VERDICT_FILE, read_dossier
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier, EarlierTest, Hold, VersionName
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Incident
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.results.versions import Period
from fairpolicy.schemas.verdict import Verdict


class RegisteredVersion(NamedTuple):
    name: VersionName
    record: Record
    registration: Registration


def registered_versions(ledger: Reader) -> Sequence[RegisteredVersion]:
    """Of all models, oldest first."""
    return _registered_below(ledger, ledger.size)


@lru_cache(maxsize=8)
def _registered_below(ledger: Reader, size: int) -> Sequence[RegisteredVersion]:
    """Each version's standing needs them all, so one reader reads them once, until the ledger grows."""
    records = [*ledger.records(kind=kinds.REGISTRATION, before=size)]
    return [
        RegisteredVersion(VersionName(model=each.name, version=each.version), record, each)
        for record, each in zip(records, ledger.parsed_each(records, REGISTRATION_FILE, Registration), strict=True)
    ]


def same_scores_source(registration: Registration, versions: Sequence[RegisteredVersion]) -> RegisteredVersion | None:
    named = (f"{registration.name} {registration.same_scores_as}", registration.same_scores_as)
    return next((it for name in named for it in versions if registration.same_scores_as and str(it.name) == name), None)


def with_same_artefact(own: RegisteredVersion, versions: Sequence[RegisteredVersion]) -> list[RegisteredVersion]:
    """Artefacts that are said to give the same scores count as one."""
    links = [
        {each.registration.hashes.artefact, source.registration.hashes.artefact}
        for each in versions
        if each.registration.same_scores_as and (source := same_scores_source(each.registration, versions))
    ]
    artefacts = {own.registration.hashes.artefact}
    for _ in links:
        artefacts = artefacts.union(*(link for link in links if link & artefacts))
    return [each for each in versions if each is not own and each.registration.hashes.artefact in artefacts]


def release_dossier(ledger: Reader, model: str | None, version: str | None) -> Dossier:
    """A version's dossier, with what follows from other versions and from its time in production."""
    dossier = read_dossier(ledger, model, version)
    if dossier.registration is None or model is None or version is None:
        return dossier
    return with_lineage(ledger, dossier, production_history(ledger, model), checks_of(ledger, model, version))


def with_lineage(ledger: Reader, dossier: Dossier, history: Sequence[Period], checks: Sequence[Check]) -> Dossier:
    """As `release_dossier`, for a caller who has read the model's history and the version's checks."""
    if dossier.registration is None:
        return dossier
    versions, version = registered_versions(ledger), dossier.registration.version
    own = next(each for each in versions if each.record.index == dossier.registration_record)
    kin, first = with_same_artefact(own, versions), next((it for it in history if it.version == version), None)
    earlier = _tested_before(own, versions, kin, [it for it in history if first is None or it.record < first.record])
    inherited = [] if first else _inherited_holds(ledger, kin, dossier)
    return dossier.but(
        holds=[*dossier.holds, *inherited],
        live_since=first.start if first else None,
        training_ended=_training_ended(own, checks, first),
        same_artefact=[each.name for each in kin],
        earlier_tests=[
            EarlierTest.model_construct(**vars(it.name), columns=it.registration.columns, bins=it.registration.bins)
            for it in earlier
        ],
        unfair_before=[each.name for each in earlier if _was_unfair(ledger, each.name)],
    )


def _was_unfair(ledger: Reader, name: VersionName) -> bool:
    failed = [*ledger.records(kind=kinds.VERDICT, model=name.model, version=name.version, outcome="fail")]
    return any(failed_figures(each.results) for each in ledger.parsed_each(failed, VERDICT_FILE, Verdict)) or any(
        each.read(Incident).holds_back
        for each in ledger.records(kind=kinds.INCIDENT, model=name.model, version=name.version, outcome="firing")
    )


def _inherited_holds(ledger: Reader, kin: Sequence[RegisteredVersion], dossier: Dossier) -> list[Hold]:
    holds = {
        hold.record: hold.but(of=each.name)
        for each in kin
        for hold in read_dossier(ledger, each.name.model, each.name.version).holds
    }
    return [hold for hold in holds.values() if all(hold.record != own.record for own in dossier.holds)]


def _tested_before(
    own: RegisteredVersion,
    versions: Sequence[RegisteredVersion],
    kin: Sequence[RegisteredVersion],
    history: Sequence[Period],
) -> list[RegisteredVersion]:
    """Those that never went live count too, or a narrow test could be brought in by a version that nobody promotes."""
    of_model = [each for each in versions if each.name.model == own.name.model]
    live = next((each for each in of_model if history and each.name.version == history[-1].version), None)
    start = live.record.index if live else -1
    between = [each for each in of_model if start < each.record.index < own.record.index]
    # Under a new name, a model has no version before it but those with its artefact.
    renamed = [] if live else [it for it in kin if it not in of_model and it.record.index < own.record.index]
    return [*filter(None, [live]), *between, *renamed]


def _training_ended(own: RegisteredVersion, checks: Sequence[Check], first: Period | None) -> date:
    """Held-out rows are of the same time as the training rows. Failing that, no model is trained on the future."""
    periods = (it.evidence.period for it in checks if it.evidence.data.held_out_of)
    known = [*(each.last for each in periods if each), *filter(None, [own.registration.trained_until])]
    return max(known, default=min(own.record.event_at, first.start if first else own.record.event_at).date())


def with_scores_seen(ledger: Reader, dossier: Dossier, evidence: Evidence, others: Sequence[Check]) -> Dossier:
    """The first version to be measured on some scores is taken to have given them."""
    own = VersionName(model=evidence.model.name or "", version=evidence.model.version or "")
    strangers: list[VersionName] = []
    for check in sorted(others, key=lambda each: each.first.index) if dossier.registration else ():
        name = VersionName(model=check.record.model or "", version=check.record.version or "")
        if not (name.model and name.version and have_same_scores(evidence, check.evidence)):
            continue
        if name == own or name in dossier.same_artefact:
            break
        if name not in strangers and _stands_by(ledger, name, evidence):
            strangers.append(name)
    return dossier.but(scored_alike=strangers)


def _stands_by(ledger: Reader, name: VersionName, evidence: Evidence) -> bool:
    """A version that was checked on another's file by mistake gives those scores up by being checked on its own."""
    if not ledger.latest(kind=kinds.REGISTRATION, model=name.model, version=name.version):
        return False
    was_live = any(each.version == name.version for each in production_history(ledger, name.model))
    return was_live or have_same_scores(evidence, checks_of(ledger, name.model, name.version)[-1].evidence)
