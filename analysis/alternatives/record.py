"""A search in the ledger. It may be recorded before its version is registered."""

from fairpolicy.analysis.notes import own_notes
from fairpolicy.core.formatting import counted
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.dossier import REGISTRATION_FILE
from fairpolicy.registry.splits import find_split
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.records.search import SEARCH, SEARCH_FILE, Search
from fairpolicy.schemas.results.alternatives import Alternatives
from fairpolicy.schemas.split import MANIFEST_FILE, Split

_RESULTS_FILE = "alternatives.json"


def stored_search(found: Alternatives) -> Search:
    """Pages show it, so it leaves out the notes on the data, which can count a few people."""
    return found.as_record(own_notes(found.caveats))


def record_search(ledger: Writer, found: Alternatives, model: str, version: str) -> Record:
    passing = sum(each.passes for each in found.candidates)
    split = find_split(ledger, found.split) if found.split else None
    files = {
        SEARCH_FILE: stored_search(found).model_dump_json(indent=1),
        _RESULTS_FILE: found.with_rounded_moves().model_dump_json(),
    }
    return ledger.append(
        SEARCH,
        f"Tried {counted(len(found.candidates), 'alternative')}, of which {passing} passed",
        model=model,
        version=version,
        files={name: text.encode() for name, text in files.items()},
        refers_to=[split.index] if split else [],
    )


def registrations_of(ledger: Reader, model: str) -> list[Registration]:
    records = ledger.records(kind=kinds.REGISTRATION, model=model)
    return [ledger.parsed(each, REGISTRATION_FILE, Registration) for each in records]


def recorded_splits(ledger: Reader) -> list[Split]:
    return [ledger.parsed(each, MANIFEST_FILE, Split) for each in ledger.records(kind=kinds.SPLIT)]
