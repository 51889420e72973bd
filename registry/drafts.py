"""Drafts of policies. Each save is a record, so a draft is found again from any front end, with who wrote what."""

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.engine.policy.written import Chain
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.adoptions import latest_adoption
from fairpolicy.registry.stored_policies import read_written, written_files
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.drafts import DraftSaved
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.drafts import PolicyDraft

_DISCARDED = "discarded"


def all_drafts(ledger: Reader) -> list[PolicyDraft]:
    """Oldest first."""
    latest = {_number(each): each for each in ledger.records(kind=kinds.POLICY_DRAFT)}
    adoptions = [*ledger.records(kind=kinds.ADOPTION)] if latest else []
    return [_described(ledger, each, adoptions) for each in latest.values()]


def draft_of(ledger: Reader | None, number: int) -> PolicyDraft:
    for each in all_drafts(ledger) if ledger else ():
        if each.draft == number:
            return each
    raise NotFoundError(f"there is no draft {number}. `fairpolicy policy draft list` shows them")


def chain_of(ledger: Reader, draft: PolicyDraft, revision: int | None = None) -> Chain:
    record = ledger.record(draft.revision if revision is None else revision)
    if record.kind != kinds.POLICY_DRAFT or _number(record) != draft.draft:
        raise NotFoundError(f"record {revision} is no revision of draft {draft.draft}")
    return read_written(ledger, record)


def _number(record: Record) -> int:
    first = record.read(DraftSaved).draft
    return record.index if first is None else first


def _described(ledger: Reader, record: Record, adoptions: list[Record]) -> PolicyDraft:
    body = record.read(DraftSaved)
    newest = max((each.index for each in adoptions if each.model in (record.model, None)), default=None)
    adopted = [each.index for each in adoptions if record.index in each.refers_to]
    requests = [each for each in ledger.team.requests.values() if record.index in each.record.refers_to]
    if record.outcome == _DISCARDED or adopted:
        state = "adopted" if adopted else _DISCARDED
    else:
        is_waiting = any(each.decision is None and each.asked.terms.get("follows") == newest for each in requests)
        state = "waiting" if is_waiting else "open"
    about = {"draft": _number(record), "revision": record.index, "model": record.model, "state": state}
    submitted_in = max([*adopted, *(each.record.index for each in requests)], default=None)
    overtaken_by = newest if state == "open" and newest != body.follows else None
    later = {"submitted_in": submitted_in, "overtaken_by": overtaken_by, "by": record.actor, "at": record.recorded_at}
    return PolicyDraft.model_validate(vars(body) | about | later)


def require_open(draft: PolicyDraft, revision: int | None) -> None:
    """`revision` is the one that the caller saw, if it says."""
    if revision not in (None, draft.revision):
        raise RefusedError(f"draft {draft.draft} was changed meanwhile, by {draft.by}. Look at it again")
    if draft.state == "waiting":
        raise RefusedError(f"draft {draft.draft} waits for an approver. Withdraw request {draft.submitted_in} first")
    if draft.state != "open":
        raise RefusedError(f"draft {draft.draft} was {draft.state}. Start another from the policies in force")


def save(
    ledger: Writer, chain: Chain, body: DraftSaved, model: str | None, earlier: PolicyDraft | None, revision: int | None
) -> PolicyDraft:
    """Saving the same twice records it once."""
    for each in [earlier] if earlier else [it for it in all_drafts(ledger) if it.by == ledger.actor]:
        is_alike = (each.state, each.model, each.replaces, each.follows) == ("open", model, body.replaces, body.follows)
        if is_alike and list(chain_of(ledger, each)) == list(chain):
            return each
    if earlier:
        require_open(earlier, revision)
    summary, before = f"Saved a draft of {body.name}", [earlier.revision] if earlier else []
    record = ledger.append(kinds.POLICY_DRAFT, summary, body, model=model, files=written_files(chain), refers_to=before)
    return draft_of(ledger, _number(record))


def discard(ledger: Writer, draft: PolicyDraft, revision: int | None) -> PolicyDraft:
    if draft.state != _DISCARDED:
        require_open(draft, revision)
        ledger.append(
            kinds.POLICY_DRAFT,
            f"Discarded the draft of {draft.name}",
            DraftSaved(draft=draft.draft, name=draft.name, replaces=draft.replaces, follows=draft.follows),
            model=draft.model,
            outcome=_DISCARDED,
            files=written_files(chain_of(ledger, draft)),
            refers_to=[draft.revision],
        )
    return draft_of(ledger, draft.draft)


def require_current(ledger: Reader, draft: PolicyDraft) -> None:
    if latest_adoption(ledger, draft.model) != draft.follows:
        raise RefusedError(
            f"other policies were adopted after draft {draft.draft} was made, in record {draft.overtaken_by}, and it"
            " may undo them. Look at what it would change now, and renew it"
        )
