"""The band that a value falls in. A value is a number, or a range such as <25, 25-34, 20%-<30% or 65+."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import NOT_AVAILABLE
from fairpolicy.evidence.sources.base import Column, Source, number_literal
from fairpolicy.schemas.columns import GroupColumn

_EDGES_IN_PERCENT_FROM = 5
"""With an edge this high, 43% is 43, as in the HMDA register. Otherwise it is 0.43."""
# Not 1,234 nor 1.234, which can be read in two ways.
_END = "([0-9]{1,15}([.,][0-9]{1,2}|[.,][0-9]{4,15})?|0[.,][0-9]{3}) ?%?"
_RANGE = (
    f"^ *(([<>]=?|\u2264|\u2265|under) ?{_END}|{_END} ?([+]|and over)|{_END} ?(-|\u2013|to) ?(<|under)? ?{_END}) *$"
)
_TWO_ENDS, _NO_LOWER_END = "-|\u2013|to", "<|\u2264|under"


def is_bandable(number: str) -> str:
    return f"{number} BETWEEN -1e300 AND 1e300"


def number_codes(values: Iterable[str]) -> list[str]:
    """SQL for those of some values that are numbers."""
    codes = []
    for text in sorted(values):
        with suppress(ValueError):
            codes.append(number_literal(float(text)))
    return codes


def number_unless_unknown(source: Source, column: Column, unknown: set[str]) -> str:
    """SQL for a column's number, NULL where it has none or has a code that is declared unknown."""
    number = source.number(column)
    for code in number_codes(unknown):
        number = f"NULLIF({number}, {code})"
    # What $9,999, 99% or 9.999 is as a number depends on the file, so these are known by their text.
    as_written = {each for each in unknown if re.search("[0-9]", each) and not re.fullmatch("-?[0-9]+", each)}
    if as_written and column.holds == "text":
        return f"CASE WHEN NOT {source.is_one_of(column.sql, as_written)} THEN {number} END"
    return number


def band_of(source: Source, part: GroupColumn, unknown: set[str]) -> str:
    """SQL for the index of a row's band. NULL where it is not known, and for what `refuse_misfits` refuses."""
    column = source.column(part.column)
    text = known_text(source, column.sql, unknown) if column.holds == "text" else None
    return band_index(number_unless_unknown(source, column, unknown), part.edges, text)


def refuse_misfits(source: Source, part: GroupColumn, unknown: set[str], among: str = "TRUE") -> None:
    """For a banded column that the tally does not check itself. `among` is SQL for the rows that count."""
    column = source.column(part.column)
    known = f"NOT {source.is_one_of(column.sql, unknown | NOT_AVAILABLE)}"
    fits = f"{is_bandable(source.number(column))} OR {band_of(source, part, unknown)} IS NOT NULL"
    misfit = f"CASE WHEN {fits} THEN FALSE ELSE {known} AND ({among}) END"
    rows = f"SELECT {column.sql} AS fp_value, {misfit} AS fp_misfit FROM {source.relation}"
    if source.run(f"SELECT 1 FROM ({rows}) AS banded WHERE fp_misfit LIMIT 1"):
        place, value = source.first(rows, "fp_value", "fp_misfit")
        message = Message("{value} {cause}", value=quoted(str(value), 30), cause=why_no_band(part))
        raise DataError(message, source.name, f"{place}, column {quoted(part.column)}")


def why_no_band(part: GroupColumn) -> Message:
    cause = (
        "is not a number, nor a range that lies within one band. Put the edges between the ranges or,"
        " if it means not known, give {@unknown:{name}=VALUE}"
    )
    return Message(cause, name=part.column)


def known_text(source: Source, value: str, unknown: set[str]) -> str:
    """SQL for a text, NULL where it is a range that is declared unknown."""
    ranges = {each for each in unknown if re.match(_RANGE, each)}
    return f"CASE WHEN NOT {source.is_one_of(value, ranges)} THEN {value} END" if ranges else value


def band_index(number: str, edges: Sequence[float], text: str | None) -> str:
    """SQL for the index of the band, from a value as a number and, in a column of text, as it is written."""
    cases = []
    in_percent = max(map(abs, edges)) >= _EDGES_IN_PERCENT_FROM
    if text and in_percent:
        cases.append(f"WHEN {text} LIKE '%!%' ESCAPE '!' THEN {_edges_passed(number, _shifted(edges, -2))}")
    cases += [f"WHEN {number} < {number_literal(edge)} THEN {index}" for index, edge in enumerate(edges)]
    of_number = f"WHEN {is_bandable(number)} THEN CASE {' '.join(cases)} ELSE {len(edges)} END"
    if not text:
        return f"CASE {of_number} END"
    of_range = _band_of_range(text, edges)
    if not in_percent:
        of_percentages = _band_of_range(text, _shifted(edges, 2))
        of_range = f"CASE WHEN REGEXP_MATCHES({text}, '%') THEN {of_percentages} ELSE {of_range} END"
    return f"CASE {of_number} WHEN REGEXP_MATCHES(LOWER({text}), '{_RANGE}') THEN {of_range} END"


def _shifted(edges: Sequence[float], places: int) -> list[float]:
    """Exactly, which 0.57 * 100 is not."""
    return [float(Decimal(repr(edge)).scaleb(places)) for edge in edges]


def _edges_passed(number: str, edges: Sequence[float]) -> str:
    cases = " ".join(f"WHEN {number} < {number_literal(edge)} THEN {index}" for index, edge in enumerate(edges))
    return f"CASE {cases} ELSE {len(edges)} END"


def _band_of_range(text: str, edges: Sequence[float]) -> str:
    """The band of the range's two ends, where that is the same."""
    # The two numbers with a dash between them, or the one number.
    bare = f"TRANSLATE(LOWER({text}), ',\u2013t<>=\u2264\u2265+% oundevra', '.--')"
    first, second = (f"CAST(SPLIT_PART({bare}, '-', {place}) AS DOUBLE)" for place in (1, 2))

    def has(pattern: str) -> str:
        return f"REGEXP_MATCHES(LOWER({text}), '{pattern}')"

    def at_most(end: str, edge: float) -> str:
        """Whether all of a range with this upper end is below an edge."""
        return f"({end} < {number_literal(edge)} OR {end} = {number_literal(edge)} AND {has('<[^=]|under')})"

    # Bands with whole edges are named as bands of whole numbers, so more than 74 is 75 and over.
    last = number_literal(edges[-1])
    next_whole = f" OR {first} + 1 = {last} AND {has('>[^=]')}" if edges[-1].is_integer() else ""
    between = [f"WHEN {at_most(second, edges[0])} THEN 0"]
    for index, edge in enumerate(edges):
        above = at_most(second, edges[index + 1]) if index + 1 < len(edges) else "TRUE"
        between.append(f"WHEN {first} >= {number_literal(edge)} AND {above} THEN {index + 1}")
    return (
        f"CASE WHEN {has(_TWO_ENDS)} THEN CASE WHEN {first} > {second} THEN NULL {' '.join(between)} END"
        f" WHEN {has(_NO_LOWER_END)} THEN CASE WHEN {at_most(first, edges[0])} THEN 0 END"
        f" WHEN {first} >= {last}{next_whole} THEN {len(edges)} END"
    )
