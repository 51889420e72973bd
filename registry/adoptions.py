"""The policies in force. Once some are adopted, no file on anybody's machine changes what is asked."""

from collections.abc import Callable, Sequence
from datetime import datetime

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.formatting import listed
from fairpolicy.core.time import readable
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.written import Chain
from fairpolicy.ledger.log.team import RequestState
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.requests import NewRecord, submit, who_acted
from fairpolicy.registry.stored_policies import (
    policy_content,
    policy_files,
    read_written,
    stored_policies,
    written_files,
)
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Adopted
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.policies import Adoption, PolicyChange

Sources = Sequence[tuple[Policy, Chain]]
"""Policies, each with its files as they were written."""


def adopted_policies(ledger: Reader, model: str | None, now: datetime) -> PolicySet | None:
    """A model's own, if it has some, or else the bank's."""
    return adoptions_over_time(ledger)(model, now)


def adoptions_over_time(ledger: Reader) -> Callable[[str | None, datetime], PolicySet | None]:
    """`adopted_policies` for many models and times, from one reading."""
    records = [*ledger.records(kind=kinds.ADOPTION)]
    return lambda model, at: _policies_of(ledger, record) if (record := _in_force(records, model, at)) else None


def models_with_own_policies(ledger: Reader, now: datetime) -> list[str]:
    """The bank's do not apply to these."""
    records = [*ledger.records(kind=kinds.ADOPTION)]
    in_force = (_in_force(records, model, now) for model in {each.model for each in records})
    return sorted(each.model for each in in_force if each and each.model)


def _starts(record: Record) -> datetime:
    return max(record.recorded_at, record.read(Adopted).starts or record.recorded_at)


def _in_force(records: Sequence[Record], model: str | None, now: datetime) -> Record | None:
    # One that starts at once is in force for whoever can read it, even by a clock that is a little slow.
    begun = [it for it in records if it.model in (model, None) and (it.read(Adopted).starts or now) <= now]
    # So a later adoption also cancels one that was still to start.
    return max(begun, key=lambda each: (each.model is not None, each.index), default=None)


def _policies_of(ledger: Reader, record: Record, body: Adopted | None = None) -> PolicySet:
    """`body` is for a request, whose own is of another kind."""
    policies = [each.but(adopted_in=record.index) for each in stored_policies(ledger, record)]
    for_release = len((body or record.read(Adopted)).release)
    return PolicySet(policies[:for_release], policies[for_release:])


def policies_in(ledger: Reader, number: int) -> PolicySet:
    """Those of an adoption, or of a request for one."""
    record, request = ledger.record(number), ledger.team.requests.get(number)
    if request and request.asked.kind == kinds.ADOPTION:
        return _policies_of(ledger, record, Adopted.model_validate(request.asked.terms))
    if record.kind != kinds.ADOPTION or number in ledger.team.void:
        raise NotFoundError(f"record {number} neither adopts policies nor asks to")
    return _policies_of(ledger, record)


def written_policies(ledger: Reader, policies: PolicySet) -> Sources:
    """Of adopted policies, as far as they were adopted from files."""
    record = ledger.record(policies.adoption) if policies.adoption is not None else None
    found = [(each, read_written(ledger, record, number) if record else []) for number, each in _numbered(policies)]
    return [(policy, written) for policy, written in found if written]


def _numbered(policies: PolicySet) -> list[tuple[int, Policy]]:
    return list(enumerate([*policies.release, *policies.monitor], 1))


def policies_to_replace(ledger: Reader, request: RequestState, now: datetime) -> PolicySet:
    """By a request for an adoption, as of its decision if it has one. The first follows the shipped policies."""
    at = request.decided_in.recorded_at if request.decided_in else now
    starts = Adopted.model_validate(request.asked.terms).starts
    earlier = [*ledger.records(kind=kinds.ADOPTION, before=request.record.index)]
    record = _in_force(earlier, request.record.model, max(at, starts or at))
    return _policies_of(ledger, record) if record else PolicySet.shipped()


def changes_asked_for(ledger: Reader, request: RequestState, now: datetime) -> list[PolicyChange]:
    """From the request's files, and not from what its maker says of them."""
    from fairpolicy.engine.policy.differences import differences

    return differences(policies_in(ledger, request.record.index), policies_to_replace(ledger, request, now))


def latest_adoption(ledger: Reader, model: str | None) -> int | None:
    return max(
        (each.index for each in ledger.records(kind=kinds.ADOPTION) if each.model in (model, None)), default=None
    )


def adopt(
    ledger: Writer,
    policies: PolicySet,
    sources: Sources,
    *,
    model: str | None = None,
    starts: datetime | None = None,
    reason: str | None = None,
    refers_to: Sequence[int] = (),
) -> Adoption:
    """The same again changes nothing."""
    from fairpolicy.engine.policy.differences import differences

    now, records = ledger.now, [*ledger.records(kind=kinds.ADOPTION)]
    if starts and starts.date() < now.date():
        raise RefusedError(f"an adoption cannot be backdated, and {readable(starts)[:10]} is past")
    if len(policies.production) > 1:
        raise RefusedError(f"{listed(each.name for each in policies.production)} all say how to monitor. Adopt one")
    starts = starts if starts and starts > now else None
    earlier = _in_force(records, model, starts or now)
    before = _policies_of(ledger, earlier) if earlier else None
    last = [each for each in records if each.model == model][-1:]
    if earlier and before and last == [earlier] and _content(before) == _content(policies):
        return _described(ledger, earlier, records, now)
    scheduled = (each for each in all_adoptions(ledger, now) if (each.state, each.model) == ("scheduled", model))
    body = Adopted(
        release=[each.name for each in policies.release],
        monitor=[each.name for each in policies.monitor],
        starts=starts,
        follows=latest_adoption(ledger, model),
        cancels=[each.record for each in scheduled if each.starts and each.starts >= (starts or now)],
        looser_than_shipped=policies.looser_than(PolicySet.shipped()),
        looser_than_before=policies.looser_than(before) if before else [],
        reason=reason,
    )
    summary = f"Adopted {', '.join([*body.release, *body.monitor])}{f' from {readable(starts)} UTC' if starts else ''}"
    is_looser = bool(body.looser_than_shipped or body.looser_than_before)
    files = policy_files([each.but(adopted_in=None) for _, each in _numbered(policies)])
    for number, policy in _numbered(policies):
        files |= written_files(next((written for each, written in sources if each == policy), []), number)
    outcome = "looser" if is_looser else None
    record = submit(ledger, NewRecord(kinds.ADOPTION, summary, body, model, None, outcome, files, refers_to))
    changes = differences(policies, before) if before else []
    if record.kind == kinds.REQUEST:
        return Adoption(
            **vars(body), record=record.index, state="waiting", model=model, by=record.actor, changes=changes
        )
    return _described(ledger, record, [*records, record], now).but(changes=changes)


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
