"""Who signed and who approved some records, and which of them are void, just as verification finds it."""

from collections.abc import Sequence

from fairpolicy.ledger.log.team import GUARDED_KINDS, Team
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import SIGNED, Record
from fairpolicy.schemas.results.audit import LoggedRecord


def with_signers(ledger: Reader, records: Sequence[Record]) -> list[LoggedRecord]:
    """A reader's own team has seen only the guarded kinds, so this one is also fed the records that are asked about."""
    team, fed = Team(), {each.index: each for each in records if SIGNED in each.body}
    if records and (fed or ledger.store.positions({"kind": [kinds.PERSON]}, last=1)):
        fed |= {each.index: each for each in ledger.records(kind=GUARDED_KINDS, with_void=True)}
        for row in ledger.store.rows(sorted(index for index in fed if index <= records[-1].index)):
            team.add(fed[row.position], row.entry)
    return [_marked(each, team) for each in records]


def _marked(record: Record, team: Team) -> LoggedRecord:
    marks = {"void": team.void.get(record.index)}
    if SIGNED in record.body and record.index not in team.void:
        marks |= {"signed_by": record.actor, "console": record.body[SIGNED].get("console")}
    if (request := team.request_behind(record)) and request.decided_in:
        marks |= {"asked_by": request.record.actor, "approved_by": request.decided_in.actor}
    return LoggedRecord.model_validate(vars(record) | marks)
