"""Records as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from fairpolicy.core.time import readable
from fairpolicy.ledger.audit.layout import stored_path
from fairpolicy.schemas.records.entry import Record

_HEADER = "index,event_at_utc,recorded_at_utc,actor,kind,model,version,outcome,summary,files,hash"

# Where a semicolon or a tab is the separator, a spreadsheet starts a cell after each of them too.
_FORMULA = re.compile('(^|[;\t\r\n])(?=[ "]*[=+\\-@\uff1d\uff0b\uff0d\uff20])|^(?=\\s)')


def as_text(cell: str) -> str:
    return _FORMULA.sub(lambda found: f"{found[0]}'", cell)


def csv_lines(records: Iterable[Record]) -> Iterator[bytes]:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    writer.writerow(_HEADER.split(","))
    yield buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it as Windows-1252
    for each in records:
        buffer.seek(0)
        buffer.truncate()
        files = ", ".join(f"{name}: {stored_path(name, digest)}" for name, digest in each.files.items())
        said = (each.actor, each.kind, each.model, each.version, each.outcome, each.summary, files)
        times = (readable(each.event_at), readable(each.recorded_at))
        writer.writerow([each.index, *times, *(as_text(cell or "") for cell in said), each.hash])
        yield buffer.getvalue().encode()
