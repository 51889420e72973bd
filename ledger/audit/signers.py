"""Who signed and who approved some records, and which of them are void, just as verification finds it."""

from collections.abc import Sequence

from fairpolicy.ledger.log.team import GUARDED_KINDS, Team
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import SIGNED, Record
from fairpolicy.schemas.results.audit import LoggedRecord


def with_signers(ledger: Reader, records: Sequence[Record]) -> list[LoggedRecord]:
    """A reader's own team has seen only the guarded kinds. A signature on any other rests on who was enrolled then."""
    team, enrolled = ledger.team, Team()
    fed = {each.index: each for each in records if SIGNED in each.body and not _is_known(each, team)}
    for change in list(ledger.records(kind=kinds.PERSON)) if fed else ():
        request = team.request_behind(change)
        behind = [request.record, request.decided_in] if request else []
        fed |= {each.index: each for each in (*behind, change) if each}
    for row in ledger.store.rows(sorted(fed)):
        enrolled.add(fed[row.position], row.entry)
    return [_marked(each, team if _is_known(each, team) else enrolled) for each in records]


def _is_known(record: Record, team: Team) -> bool:
    """A reader applies no rule to a ledger in which nobody was ever enrolled."""
    return record.kind in GUARDED_KINDS and bool(team.people or team.void)


def _marked(record: Record, team: Team) -> LoggedRecord:
    marks = {"void": team.void.get(record.index)}
    if SIGNED in record.body and record.index not in team.void:
        marks |= {"signed_by": record.actor, "console": record.body[SIGNED].get("console")}
    if (request := team.request_behind(record)) and request.decided_in:
        marks |= {"asked_by": request.record.actor, "approved_by": request.decided_in.actor}
    return LoggedRecord.model_validate(vars(record) | marks)
