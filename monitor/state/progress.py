"""What the monitor carries from one run to the next, as the files of a `tick` record.

    progress.json.gz   all of it, with policies.json: at the first tick of each day, and when much has changed
    progress.delta     the same JSON, compressed by zlib with that of the record referred to as its dictionary
    progress.json      all of it, in a record of format 1

Most of it is the same from one tick to the next, so a delta takes a few hundred bytes.
"""

import gzip
import zlib
from functools import cache
from hashlib import sha256

from pydantic import TypeAdapter, ValidationError

from fairpolicy.core.errors import LedgerError
from fairpolicy.core.time import to_the_minute
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Ticked
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import Progress
from fairpolicy.schemas.verdict import VerdictOutcome

POLICIES_FILE = "policies.json"
_WHOLE, _DELTA, _OF_FORMAT_1 = "progress.json.gz", "progress.delta", "progress.json"
_WORTH_A_DELTA = 0.4
"""As a share of the size of the whole."""


def latest_tick(ledger: Reader, model: str, before: int | None = None) -> Record | None:
    """A tick has no version. Saying so lets the database leap to the last, past a year of them."""
    return ledger.latest(kind=kinds.TICK, model=model, version=[None], before=before)


def read_progress(ledger: Reader, model: str, before: int | None = None) -> tuple[Record | None, Progress]:
    """The latest, or the last before some record."""
    record = latest_tick(ledger, model, before)
    if record is None:
        return None, Progress()
    record.read(Ticked)  # refuses a later format
    try:
        return record, _adapter().validate_json(_content(ledger, record))
    except ValidationError as error:
        cause = "is a tick from a later fairpolicy than this one. Upgrade to read it"
        raise LedgerError(cause, ledger.store.location, f"record {record.index}") from error


def _content(ledger: Reader, record: Record) -> bytes:
    if _DELTA in record.files:
        base = _content(ledger, ledger.record(record.refers_to[0]))
        return zlib.decompressobj(zdict=base).decompress(ledger.file(record, _DELTA))
    return gzip.decompress(ledger.file(record, _WHOLE)) if _WHOLE in record.files else ledger.file(record, _OF_FORMAT_1)


def record_progress(ledger: Writer, model: str, progress: Progress, policies: bytes, outcome: VerdictOutcome) -> None:
    content = _adapter().dump_json(progress, exclude_defaults=True)
    files, base = {_WHOLE: gzip.compress(content, mtime=0), POLICIES_FILE: policies}, None
    if latest := latest_tick(ledger, model):
        whole = ledger.record(latest.refers_to[0]) if _DELTA in latest.files else latest
        is_of_today = progress.clock is not None and whole.event_at.date() == progress.clock.date()
        if is_of_today and whole.files.get(POLICIES_FILE) == sha256(policies).hexdigest():
            packer = zlib.compressobj(9, zdict=_content(ledger, whole))
            delta = packer.compress(content) + packer.flush()
            if len(delta) <= _WORTH_A_DELTA * len(files[_WHOLE]):
                files, base = {_DELTA: delta}, whole
    unmeasured = [
        (version.version, watch.rule, watch.attribute)
        for version in progress.versions
        for watch in version.watches
        if watch.incident and watch.incident.fired_at
        if version.silence or (watch.unmeasured_since and watch.causes != ["noise"])
    ]
    ledger.append(
        kinds.TICK,
        f"Watched up to {to_the_minute(progress.tick)} UTC" if progress.tick else "The log has no tick yet",
        Ticked(unmeasured=unmeasured),
        model=model,
        outcome=outcome,
        files=files,
        event_at=progress.clock,
        refers_to=[base.index] if base else [],
    )


@cache
def _adapter() -> TypeAdapter[Progress]:
    return TypeAdapter(Progress)
