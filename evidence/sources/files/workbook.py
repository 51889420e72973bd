"""Workbooks. The rows of one sheet are copied to a private CSV file, and read from there."""

import re
import warnings
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

from fairpolicy.core.errors import NotFoundError, ReadError
from fairpolicy.core.formatting import listed, quoted, suggestion
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import needs_extra
from fairpolicy.evidence.sources.files.csv import ConvertedPart
from fairpolicy.evidence.sources.files.file_scan import Stored, path_of
from fairpolicy.evidence.sources.files.header import HEADER_WITHIN_ROWS, header_of
from fairpolicy.evidence.sources.files.request import Request
from fairpolicy.evidence.sources.files.temp_copy import TempCopy
from fairpolicy.evidence.sources.numbers import EXACT_BELOW

_UNREADABLE = "is not a workbook that can be read. If it has a password, save it without"
_FEW_CELLS = 1_000_000
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')


class Sheet(NamedTuple):
    rows: Callable[[int | None], list[list[Any]]]
    """The first so many, or all. An empty cell holds the empty text."""
    merged: list[tuple[int, int, int]]
    """The top row, the bottom row and the left column of each range of merged cells."""


class SheetPart(ConvertedPart):
    is_plain = False

    def __init__(self, name: str, stored: Stored, request: Request, chosen: str | None) -> None:
        with path_of(stored).open("rb") as file:
            try:
                read = _read_filled_cells if _is_mostly_empty(file) else _read_grids
            except (BadZipFile, EOFError, NotImplementedError, RuntimeError, zlib.error):
                raise ReadError(_UNREADABLE, name) from None
            file.seek(0)
            sheets = read(file, name, chosen)
        title, copy = _sheet_with_columns(sheets, name, request), TempCopy(name)
        with copy.writing_rows() as writer:
            writer.writerows(list(map(shown, row)) if _is_filled(row) else [] for row in _unmerged(sheets[title]))
        super().__init__(name, copy, request)
        self.selection = f"sheet {quoted(title)}"

    def place_of_row(self, number: int) -> str:
        return f"{self.selection}, row {self._line_and_row(number)[1]}"


def shown(cell: Any) -> Any:
    """Workbooks and SAS hold every number as a double, ids and codes too. A rounded one keeps its exponent."""
    if isinstance(cell, float):
        is_whole = cell.is_integer() and abs(cell) < EXACT_BELOW["DOUBLE"]
        return int(cell) if is_whole else cell if cell == cell else None
    return cell


def _is_filled(row: list[Any]) -> bool:
    return row.count("") < len(row)


def _sheet_with_columns(sheets: dict[str, Sheet], file: str, request: Request) -> str:
    matches = {}
    for title, sheet in sheets.items():
        header = header_of([[str(shown(cell)) for cell in row] for row in sheet.rows(HEADER_WITHIN_ROWS)], request)
        matches[title] = header.matches if header else -1
    best = [title for title in sheets if matches[title] == max(matches.values())]
    if len(best) > 1 and matches[best[0]] > 0:
        cause = f"has applications on the sheets {listed(best)}. Name one after a #, as in {file}#{best[0]}"
        raise ReadError(cause, file)
    return best[0]


def _unmerged(sheet: Sheet) -> list[list[Any]]:
    """Cells that are merged down a column show one value for all their rows, and hold it only in the first."""
    rows = sheet.rows(None)
    for top, bottom, left in sheet.merged:
        for row in filter(_is_filled, rows[top + 1 : bottom + 1]):
            if left < min(len(row), len(rows[top])):
                row[left] = rows[top][left]
    return rows


def _titles(titles: Sequence[str], file: str, chosen: str | None) -> list[str]:
    found = [each for each in titles if chosen is None or column_key(each) == column_key(chosen)]
    if not found:
        raise NotFoundError(f"has no sheet {quoted(chosen)}. {suggestion(chosen or '', titles)}", file)
    return found


def _is_mostly_empty(file: IO[bytes]) -> bool:
    """Whether the sheets span more cells than they have bytes, as after a slip in the last row of Excel's grid."""
    cells = size = 0
    if is_zipfile(file):
        with ZipFile(file) as book:
            for each in book.infolist():
                if each.filename.startswith("xl/worksheets/") and each.filename.endswith(".xml"):
                    with book.open(each) as sheet:
                        last = _LAST_CELL.search(sheet.read(4096))
                    columns = sum(26**at * (it - ord("@")) for at, it in enumerate(last[1][::-1])) if last else 0
                    cells, size = cells + (columns * int(last[2]) if last else 0), size + each.file_size
    return cells > max(_FEW_CELLS, size)


def _read_grids(file: IO[bytes], name: str, chosen: str | None) -> dict[str, Sheet]:
    """Calamine is quick and reads every format, but takes memory for each empty cell up to the last filled one."""
    with needs_extra("excel", name):
        from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

    def load(book: Any, title: str) -> Sheet:
        try:
            sheet = book.get_sheet_by_name(title, load_merged_cells=True)
            merged = [(top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges]
        except MergedCellsNotSupported:  # in OpenDocument
            sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
        return Sheet(lambda most: sheet.to_python(skip_empty_area=False, nrows=most), merged)

    try:
        with CalamineWorkbook.from_filelike(file) as book:
            return {title: load(book, title) for title in _titles(book.sheet_names, name, chosen)}
    except CalamineError:
        raise ReadError(_UNREADABLE, name) from None


def _read_filled_cells(file: IO[bytes], name: str, chosen: str | None) -> dict[str, Sheet]:
    """openpyxl is slow, but takes memory only for the cells that are in the file."""
    with needs_extra("excel", name):
        from openpyxl import load_workbook  # type: ignore[import-untyped]

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            sheets = {each.title: each for each in load_workbook(file, data_only=True).worksheets}
    except (BadZipFile, KeyError, SyntaxError, TypeError, ValueError):
        raise ReadError(_UNREADABLE, name) from None
    found = {}
    for title in _titles(list(sheets), name, chosen):
        # Its public ways through a sheet create every empty cell.
        cells = {
            (row - 1, column - 1): cell.value
            for (row, column), cell in sheets[title]._cells.items()
            if cell.value is not None and cell.data_type != "e" and str(cell.value).strip()
        }
        # Empty columns are dropped, or one cell far to the right would make every row as long.
        places = {column: place for place, column in enumerate(sorted({column for _, column in cells}))}
        cells = {(row, places[column]): value for (row, column), value in cells.items()}
        ranges = [each for each in sheets[title].merged_cells.ranges if each.min_col - 1 in places]
        merged = [(each.min_row - 1, each.max_row - 1, places[each.min_col - 1]) for each in ranges]
        found[title] = Sheet(partial(_rows_of_cells, cells), merged)
    return found


def _rows_of_cells(cells: dict[tuple[int, int], Any], most: int | None) -> list[list[Any]]:
    height, width = (max((place[axis] + 1 for place in cells), default=0) for axis in (0, 1))
    rows: list[list[Any]] = [[]] * min(height, most or height)
    for (row, column), value in cells.items():
        if row < len(rows):
            rows[row] = rows[row] or [""] * width
            rows[row][column] = value
    return rows
