"""Registering a model version, and finding its record."""

from collections.abc import Sequence

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.formatting import counted, listed, quoted, suggestion
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.dossier import REGISTRATION_FILE, read_dossier
from fairpolicy.registry.lineage import registered_versions, same_scores_source
from fairpolicy.registry.splits import find_split
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Registered
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.registration import Registration


def register(ledger: Writer, registration: Registration, checked: Sequence[str] = ()) -> Record:
    """Records a version. The same again changes nothing; anything else under its name is refused."""
    name, version = registration.name, registration.version
    dossier = read_dossier(ledger, name, version)
    if dossier.registration and dossier.registration_record is not None:
        changed = [key for key, value in dossier.registration if value != getattr(registration, key)]
        if changed:
            raise RefusedError(
                f"version {quoted(version)} of {quoted(name)} is registered in record"
                f" {dossier.registration_record}, and its {listed(changed)} cannot change. Register a new"
                " version, or give a mitigation's reason and cost to `fairpolicy model attach`"
            )
        return ledger.record(dossier.registration_record)
    split = find_split(ledger, registration.split) if registration.split else None
    if registration.split and split is None:
        raise NotFoundError(f"the split {registration.split} is not in this ledger. Record it with `fairpolicy split`")
    if registration.same_scores_as and not same_scores_source(registration, versions := registered_versions(ledger)):
        hint = suggestion(f"{name} {registration.same_scores_as}", [str(each.name) for each in versions])
        raise NotFoundError(
            f"same_scores_as names {quoted(registration.same_scores_as)}, which is not registered. {hint}"
        )
    cutoff = registration.thresholds.cutoff
    summary = (
        f"Registered with {counted(len(registration.features), 'feature')},"
        f" cut-off {'none' if cutoff is None else f'{cutoff:.15g}'},"
        f" mitigation {registration.mitigation.method[:60]}"
    )
    files = {REGISTRATION_FILE: registration.model_dump_json(indent=2).encode()}
    body = Registered(owner=registration.owner, checked=list(checked))
    return ledger.append(
        kinds.REGISTRATION,
        summary,
        body,
        model=name,
        version=version,
        files=files,
        refers_to=[split.index] if split else [],
    )


def registrations(ledger: Reader, model: str | None = None) -> list[Record]:
    """Of one model, which must have some, or of all."""
    found = list(ledger.records(kind=kinds.REGISTRATION, model=model))
    if model is not None and not found:
        models = [each.model or "" for each in registrations(ledger)]
        hint = suggestion(model, models) if models else "Run `fairpolicy model register FILE`."
        raise NotFoundError(f"no model {quoted(model)} is registered. {hint}")
    return found


def registration_of(ledger: Reader, model: str, version: str) -> Record:
    record = ledger.latest(kind=kinds.REGISTRATION, model=model, version=version)
    if record is None:
        known = listed(each.version for each in reversed(registrations(ledger, model)))
        raise NotFoundError(f"version {quoted(version)} of {quoted(model)} is not registered. These are: {known}")
    return record
