"""SQL that reads each row's values as labels, numbers and bands, with the checks that find the unusable ones."""

import re
from collections.abc import Mapping

from fairpolicy.core.errors import DataError, Problem
from fairpolicy.core.formatting import listed, quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import NOT_AVAILABLE
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.sources.numbers import AMBIGUOUS, currency_in_text
from fairpolicy.evidence.tally.bands import band_index, known_text, number_codes, why_no_band
from fairpolicy.evidence.tally.result_rows import Check
from fairpolicy.evidence.tally.selection import NOT_SELECTED, RowSelection, known_number
from fairpolicy.schemas.columns import Columns, GroupColumn, Selection

_MOST_COUNT = 10**12
# Enough for six probabilities that were each rounded to two decimals.
_PROBABILITY_SLACK = 0.03


class RowValues:
    """Each value has an alias, so that it is worked out once however often it is used."""

    def __init__(self, source: Source, columns: Columns, *, lenient: bool) -> None:
        self._source, self._columns = source, columns
        self._selection = RowSelection(source, columns, lenient=lenient)
        self._read: dict[str, str] = {}
        self._derived: dict[str, str] = {}
        self.numbers: dict[str, str] = {}
        """The aliases of the numbers that may hold codes, by column name."""
        self.currencies: dict[str, str] = {}
        """The aliases of the currencies of the columns that may hold money, by column name."""
        self._ranged: list[str] = []
        """The aliases of the numbers whose extremes are asked for."""
        self.checks: list[Check] = []
        self.labels: dict[str, str] = {}
        """The aliases of the columns whose values become labels, by column name."""
        self.state: str | None = None
        """The alias of the reason why a row does not simply count. See `selection`."""

    def problem(self, check: Check) -> Problem:
        """Names the first selected row that fails a check."""
        selected = f" AND COALESCE({self.state}, 0) <> {NOT_SELECTED}" if self.state else ""
        place, value = self._source.first(self.rows, check.value, f"({check.condition}){selected}")
        shown = "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
        cause = check.cause
        if isinstance(value, str) and re.match(AMBIGUOUS, value.strip()):
            settle = Message("{@decimal_mark:point} or {@decimal_mark:comma}")
            if self._source.marks.refuses(value):
                cause = Message("can be read in two ways. Give {settle}", settle=settle)
            elif check.wants_whole_number:
                cause = Message("{cause}. If the mark is for thousands, give {settle}", cause=cause, settle=settle)
        message = Message("{value} {cause}", value=quoted(shown, 30), cause=cause)
        return Problem(message, self._source.name, f"{place}, column {quoted(check.column, 200)}", DataError.code)

    def currency(self, name: str) -> str:
        """The alias of the currency of a column's number. See `currency_in_text`."""
        value, number = self._value_and_number(name)
        return self._derive(f"CASE WHEN {number} IS NOT NULL THEN {currency_in_text(value)} END")

    def _watch_currency(self, name: str) -> None:
        if self._source.column(name).holds == "text":
            self.currencies[name] = self._with_extremes(self.currency(name))

    def _first_fault(self) -> str | None:
        """SQL for the index of the first check that a row fails."""
        faults = " ".join(f"WHEN {check.condition} THEN {index}" for index, check in enumerate(self.checks))
        return f"CASE {faults} END" if faults else None

    @property
    def rows(self) -> str:
        """The source's rows in their own order, with only what the tally reads."""
        return self._rows({})

    @property
    def label_rows(self) -> str:
        """The same with only the labels, which is much quicker to plan."""
        read = ", ".join(f"{sql} AS {alias}" for sql, alias in self._read.items() if alias in self.labels.values())
        return f"SELECT {read} FROM {self._selection.relation}"

    def _rows(self, replaced: Mapping[str, str]) -> str:
        read = ", ".join(f"{replaced.get(alias, sql)} AS {alias}" for sql, alias in self._read.items())
        rows = f"SELECT {read} FROM {self._selection.relation}"
        for alias, sql in self._derived.items():
            rows = f"SELECT *, {sql} AS {alias} FROM ({rows}) AS before_{alias}"
        return rows

    def _with_extremes(self, alias: str) -> str:
        self._ranged += [alias] * (alias not in self._ranged)
        return alias

    def _date(self, name: str) -> tuple[str, str]:
        value, clock = self._alias(self._source.column(name).sql), self._alias(self._selection.clock(name))
        blank = self._is_unknown(name, numeric=False)
        self._check(name, value, f"{clock} IS NOT NULL", blank, "is not a date. Write it as 2026-03-31")
        return value, clock

    def _probabilities(self, proxy: Selection) -> dict[str | None, str]:
        """Each group's probability, scaled so that a row's add up to exactly 1."""
        stated = {}
        for name in proxy.values:
            value, number = self._value_and_number(name)
            valid = f"{number} BETWEEN 0 AND 1"
            self._check(name, value, valid, self._is_unknown(name), "is not a probability between 0 and 1")
            # Below one UNIT it adds nothing, and its square could be too small for a double.
            stated[name] = f"CASE WHEN {number} BETWEEN 1e-12 AND 1 THEN {number} ELSE 0 END"
        total = self._derive(" + ".join(stated.values()))
        cause = f"is the sum of the probabilities of {proxy.column}, which should be 1. Name every group's column"
        valid = f"ABS({total} - 1) <= {_PROBABILITY_SLACK + 1e-9}"
        self._check(listed(proxy.values)[1:-1], total, valid, f"{total} = 0", cause)
        scaled = {name: f"CASE WHEN {total} > 0 THEN {sql} / {total} ELSE 0 END" for name, sql in stated.items()}
        unknown = f"CAST(CASE WHEN {total} > 0 THEN 0 ELSE 1 END AS DOUBLE)"
        return {**{name: self._derive(sql) for name, sql in scaled.items()}, None: self._derive(unknown)}

    def _derive(self, sql: str) -> str:
        alias = next((it for it, known in self._derived.items() if known == sql), f"derived{len(self._derived)}")
        self._derived[alias] = sql
        return alias

    def _alias(self, sql: str) -> str:
        return self._read.setdefault(sql, f"read{len(self._read)}")

    def _label(self, name: str | None) -> str | None:
        if name is None:
            return None
        column = self._source.column(name)
        if column.type.endswith("]") or column.type.startswith(("ARRAY", "MAP", "STRUCT")):
            cause = "holds lists or records, not one label for each applicant"
            raise DataError(cause, self._source.name, f"column {quoted(name)}")
        self.labels[name] = self._alias(column.sql)
        return self.labels[name]

    def _value_and_number(self, name: str) -> tuple[str, str]:
        column = self._source.column(name)
        return self._alias(column.sql), self._alias(known_number(self._source, self._columns, name))

    def _is_unknown(self, name: str, *, numeric: bool = True) -> str:
        """SQL for whether a column is blank, or holds a value that is declared unknown."""
        column, declared = self._source.column(name), self._columns.unknown_values(name)
        blank = self._source.is_one_of(self._alias(column.sql), declared | NOT_AVAILABLE)
        if numeric and (codes := number_codes(declared)):
            return f"({blank} OR COALESCE({self._alias(self._source.number(column))} IN ({', '.join(codes)}), FALSE))"
        return blank

    def _check(
        self, name: str, value: str, valid: str, excused: str, cause: str | Message, whole: bool = False
    ) -> None:
        condition = f"CASE WHEN {valid} THEN FALSE ELSE NOT {excused} END"
        self.checks.append(Check(name, value, condition, cause, whole))

    def _count(self) -> str | None:
        if self._columns.count is None:
            return None
        value, count = self._value_and_number(self._columns.count)
        valid = f"{count} BETWEEN 0 AND {_MOST_COUNT} AND {count} = FLOOR({count})"
        self._check(self._columns.count, value, valid, "FALSE", "is not a whole number of applicants, 0 or more", True)
        return f"CASE WHEN {valid} THEN CAST({count} AS BIGINT) END"

    def _part(self, part: GroupColumn) -> str | None:
        """A group's label as written, or the index of its band."""
        if not part.edges:
            return self._label(part.column)
        value, number = self._value_and_number(part.column)
        self.numbers[part.column] = self._with_extremes(number)
        if self._source.may_show_currencies:
            self._watch_currency(part.column)
        is_text, unknown = self._source.column(part.column).holds == "text", self._columns.unknown_values(part.column)
        band = self._derive(
            band_index(number, part.edges, known_text(self._source, value, unknown) if is_text else None)
        )
        self._check(part.column, value, f"{band} IS NOT NULL", self._is_unknown(part.column), why_no_band(part))
        return band
