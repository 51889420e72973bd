"""SAS data sets. Their rows are copied to a private CSV file, and read from there."""

from contextlib import suppress
from itertools import count
from typing import Any

from fairpolicy.core.errors import ReadError
from fairpolicy.evidence.sources.base import needs_extra
from fairpolicy.evidence.sources.files.csv import ConvertedPart
from fairpolicy.evidence.sources.files.file_scan import Stored, path_of
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.files.workbook import shown

_CELLS_AT_ONCE = 5_000_000


def read_sas(name: str, stored: Stored, request: Request, *, is_transport: bool) -> ConvertedPart:
    with needs_extra("sas", name):
        import pyreadstat

    read: Any = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    try:
        # A transport file states no encoding. What is not UTF-8 was written by SAS in its default, Windows-1252.
        for encoding in (None, "WINDOWS-1252"):
            with suppress(UnicodeDecodeError):
                return ConvertedPart(name, _copied(name, read, str(path_of(stored)), encoding), request)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ReadError(f"is a SAS data set that cannot be read: {error}", name) from None
    raise ReadError("is a SAS data set whose text is in neither UTF-8 nor Windows-1252", name)


def _copied(name: str, read: Any, path: str, encoding: str | None) -> TempCopy:
    options, copy = {"output_format": "dict", "encoding": encoding}, TempCopy(name)
    names = read(path, metadataonly=True, **options)[1].column_names
    step = _CELLS_AT_ONCE // len(names) + 1
    with copy.writing_rows() as writer:
        writer.writerow(names)
        for start in count(0, step):
            columns = read(path, row_offset=start, row_limit=step, **options)[0].values()
            writer.writerows(zip(*(map(shown, column) for column in columns), strict=True))
            if len(next(iter(columns))) < step:
                break
    return copy
