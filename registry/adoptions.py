"""The policies in force. Once some are adopted, no file on anybody's machine changes what is asked."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.formatting import listed
from fairpolicy.core.time import readable
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.requests import Draft, submit, who_acted
from fairpolicy.registry.stored_policies import policy_content, policy_files, stored_policies
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Adopted
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.policies import Adoption


def adopted_policies(ledger: Reader, model: str | None, now: datetime) -> PolicySet | None:
    """A model's own, if it has some, or else the bank's."""
    record = _in_force([*ledger.records(kind=kinds.ADOPTION)], model, now)
    return _policies_of(ledger, record) if record else None


def _starts(record: Record) -> datetime:
    return max(record.recorded_at, record.read(Adopted).starts or record.recorded_at)


def _in_force(records: Sequence[Record], model: str | None, now: datetime) -> Record | None:
    # One that starts at once is in force for whoever can read it, even by a clock that is a little slow.
    begun = [it for it in records if it.model in (model, None) and (it.read(Adopted).starts or now) <= now]
    return max(begun, key=lambda each: (each.model is not None, _starts(each), each.index), default=None)


def _policies_of(ledger: Reader, record: Record) -> PolicySet:
    policies = [each.but(adopted_in=record.index) for each in stored_policies(ledger, record)]
    for_release = len(record.read(Adopted).release)
    return PolicySet(policies[:for_release], policies[for_release:])


def latest_adoption(ledger: Reader, model: str | None) -> int | None:
    return max(
        (each.index for each in ledger.records(kind=kinds.ADOPTION) if each.model in (model, None)), default=None
    )


def adopt(
    ledger: Writer,
    policies: PolicySet,
    sources: Mapping[str, bytes],
    *,
    model: str | None = None,
    starts: datetime | None = None,
    reason: str | None = None,
) -> Adoption:
    """`sources` are the files as they were written, with their comments. The same again changes nothing."""
    now, records = ledger.now, [*ledger.records(kind=kinds.ADOPTION)]
    if starts and starts.date() < now.date():
        raise RefusedError(f"an adoption cannot be backdated, and {readable(starts)[:10]} is past")
    if len(policies.production) > 1:
        raise RefusedError(f"{listed(each.name for each in policies.production)} all say how to monitor. Adopt one")
    starts = starts if starts and starts > now else None
    earlier = _in_force(records, model, starts or now)
    before = _policies_of(ledger, earlier) if earlier else None
    if earlier and before and earlier.model == model and _content(before) == _content(policies):
        return _described(ledger, earlier, records, now)
    body = Adopted(
        release=[each.name for each in policies.release],
        monitor=[each.name for each in policies.monitor],
        starts=starts,
        follows=latest_adoption(ledger, model),
        looser_than_shipped=policies.looser_than(PolicySet.shipped()),
        looser_than_before=policies.looser_than(before) if before else [],
        reason=reason,
    )
    summary = f"Adopted {', '.join([*body.release, *body.monitor])}{f' from {readable(starts)} UTC' if starts else ''}"
    is_looser = bool(body.looser_than_shipped or body.looser_than_before)
    files = {**policy_files([each.but(adopted_in=None) for each in (*policies.release, *policies.monitor)]), **sources}
    record = submit(ledger, Draft(kinds.ADOPTION, summary, body, model, None, "looser" if is_looser else None, files))
    if record.kind == kinds.REQUEST:
        return Adoption(**vars(body), record=record.index, state="waiting", model=model, by=record.actor)
    return _described(ledger, record, [*records, record], now)


def _content(policies: PolicySet) -> list[list[object]]:
    return [[(each.name, each.version, policy_content(each)) for each in side] for side in policies]


def all_adoptions(ledger: Reader, now: datetime) -> list[Adoption]:
    records = [*ledger.records(kind=kinds.ADOPTION)]
    return [_described(ledger, each, records, now) for each in records]


def _described(ledger: Reader, record: Record, records: Sequence[Record], now: datetime) -> Adoption:
    body, who = record.read(Adopted), who_acted(ledger, record)
    at = max(now, body.starts or now)
    state = "replaced" if _in_force(records, record.model, at) != record else "scheduled" if at > now else "in force"
    about = {"record": record.index, "model": record.model, "by": who.actor, "approved_by": who.approved_by}
    return Adoption.model_validate(vars(body) | about | {"starts": _starts(record), "state": state})
