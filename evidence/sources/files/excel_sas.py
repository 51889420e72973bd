"""Workbooks and SAS data sets. Their rows are copied to a private CSV file, and read from there."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from fairpolicy.core.errors import NotFoundError, ReadError
from fairpolicy.core.formatting import listed, quoted, suggestion
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import needs_extra
from fairpolicy.evidence.sources.files.csv import DelimitedPart
from fairpolicy.evidence.sources.files.file_scan import Stored, path_of
from fairpolicy.evidence.sources.files.header import HEADER_WITHIN_ROWS, find_header
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.files.text import TextFile

_SAS_CELLS_AT_ONCE = 5_000_000


class ConvertedPart(DelimitedPart):
    def __init__(self, name: str, copy: Stored, wanted: Sequence[str], *, has_titles: bool) -> None:
        super().__init__(TextFile(name, copy), wanted, ",", has_titles=has_titles)

    def place_of_row(self, number: int) -> str:
        return f"row {number}"


class SheetPart(ConvertedPart):
    def __init__(self, name: str, stored: Stored, wanted: Sequence[str], sheet: str | None) -> None:
        with needs_extra("excel", name):
            from python_calamine import CalamineError, CalamineWorkbook

        try:
            with path_of(stored).open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                self._sheet, rows = _choose_sheet(book, name, wanted, sheet)
        except CalamineError:
            cause = "is not a workbook that can be read. Unpack an archive, or save a workbook without its password"
            raise ReadError(cause, name) from None
        copy = TempCopy(name)
        with copy.writing_rows() as writer:
            writer.writerows([_shown(cell) for cell in row] if any(cell != "" for cell in row) else [] for row in rows)
        super().__init__(name, copy, wanted, has_titles=True)
        self.selection = f"sheet {quoted(self._sheet)}"

    def place_of_row(self, number: int) -> str:
        return f"{self.selection}, row {self._line_and_row(number)[1]}"


def _shown(cell: Any) -> Any:
    """Workbooks and SAS hold every number as a double, ids and codes too."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell if cell == cell else None
    return cell


def _choose_sheet(book: Any, file: str, wanted: Sequence[str], chosen: str | None) -> tuple[str, list[list[Any]]]:
    """The sheet that is named, or else the only one that has the wanted columns."""
    names = [each for each in book.sheet_names if chosen is None or column_key(each) == column_key(chosen)]
    if not names:
        raise NotFoundError(f"has no sheet {quoted(chosen)}. {suggestion(chosen or '', book.sheet_names)}", file)
    sheets = {name: _load(book, name) for name in names}
    matches = {}
    for name, (sheet, _) in sheets.items():
        start = sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN_ROWS)
        header = find_header([[str(_shown(cell)) for cell in row] for row in start], wanted)
        matches[name] = header.matches if header else -1
    best = [name for name in names if matches[name] == max(matches.values())]
    if len(best) > 1 and matches[best[0]] > 0:
        cause = f"has applications on the sheets {listed(best)}. Name one after a #, as in {file}#{best[0]}"
        raise ReadError(cause, file)
    sheet, merged = sheets[best[0]]
    rows = sheet.to_python(skip_empty_area=False)
    # Cells that are merged down a column show one value for all their rows, and hold it only in the first.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if any(cell != "" for cell in row) and left < len(row):
                row[left] = rows[top][left]
    return best[0], rows


def _load(book: Any, name: str) -> tuple[Any, list[Any]]:
    """A sheet and its merged ranges, which the reader does not give for OpenDocument."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def read_sas(name: str, stored: Stored, wanted: Sequence[str], *, is_transport: bool) -> ConvertedPart:
    with needs_extra("sas", name):
        import pyreadstat

    read: Any = pyreadstat.read_xport if is_transport else pyreadstat.read_sas7bdat
    path, copy = str(path_of(stored)), TempCopy(name)
    try:
        names = read(path, metadataonly=True, output_format="dict")[1].column_names
        step = _SAS_CELLS_AT_ONCE // len(names) + 1
        with copy.writing_rows() as writer:
            writer.writerow(names)
            for start in count(0, step):
                columns = read(path, row_offset=start, row_limit=step, output_format="dict")[0].values()
                writer.writerows(zip(*(map(_shown, column) for column in columns), strict=True))
                if len(next(iter(columns))) < step:
                    break
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ReadError(f"is a SAS data set that cannot be read: {error}", name) from None
    return ConvertedPart(name, copy, wanted, has_titles=False)
