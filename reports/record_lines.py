"""A line about each record that a page may show. A record's own summary can name or count a small group."""

from collections.abc import Sequence
from typing import NamedTuple

from fairpolicy.core.formatting import capitalised
from fairpolicy.ledger.audit.signers import with_signers
from fairpolicy.ledger.log.records import LEDGER_KINDS
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.dossier import VERDICT_FILE
from fairpolicy.reports.sections.incidents import lapse_title
from fairpolicy.reports.sections.standing import verdict_in_brief
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Action, Incident
from fairpolicy.schemas.results.audit import LoggedRecord
from fairpolicy.schemas.verdict import Verdict

# Their summaries hold no figure of applicants, and no name of a group.
_TOLD_AS_WRITTEN = {
    *LEDGER_KINDS,
    *(kinds.REGISTRATION, kinds.ATTACHMENT, kinds.PROMOTION, kinds.ROLLBACK, kinds.REVIEW, kinds.ASSIGNMENT),
    *(kinds.WAIVER, kinds.WAIVER_REVOKED, kinds.ADOPTION, kinds.PERSON, kinds.REQUEST, kinds.APPROVAL),
    *(kinds.TICK, kinds.LOG, kinds.INCIDENT, kinds.REPORT, kinds.DASHBOARD, kinds.POLICY_DRAFT),
}
_IN_PLACE_OF_SUMMARY = {
    kinds.SPLIT: "A held-out split was made",
    kinds.ALERT: "An alert was raised",
    kinds.DELIVERY: "An alert was sent to a receiver",
    kinds.REPRODUCTION: "The evidence was measured again",
}


class RecordLine(NamedTuple):
    record: LoggedRecord
    text: str


def record_lines(ledger: Reader, records: Sequence[Record]) -> list[RecordLine]:
    """`records` are in the ledger's order."""
    return [RecordLine(each, _text(ledger, each)) for each in with_signers(ledger, records)]


def _text(ledger: Reader, record: LoggedRecord) -> str:
    if record.void:
        return f"It counts for nothing: {record.void}"
    match record.kind:
        case kinds.VERDICT:
            return verdict_in_brief(ledger.parsed(record, VERDICT_FILE, Verdict))
        case kinds.TALLY:
            return f"The counts of {record.event_at:%Y-%m-%d}"
        case kinds.LAPSE:
            return lapse_title(record.read(Incident))
        case kinds.ACTION:
            return "A review was opened" if record.read(Action).step == "review-opened" else record.summary
        case kind if kind in _TOLD_AS_WRITTEN:
            return record.summary
    return _IN_PLACE_OF_SUMMARY.get(record.kind) or capitalised(record.kind.replace("-", " "))
