"""A log's times as seconds since 1970, in SQL that every engine can run.

The engine lists the shapes that the column's values have, with each digit written as 9. There are few,
so each is understood here, and becomes SQL that cuts the parts out by position. An engine's own
parser would read 03/04/26 as the year 3, and pass over a PM or an EST in silence.
"""

import re
from calendar import month_name
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from fairpolicy.core.errors import DataError, NotFoundError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.messages import Message
from fairpolicy.evidence.sources.base import Column, Source, text_literal
from fairpolicy.schemas.columns import DateOrder

MOST_SHAPES = 5_000
_MONTHS = {name[:length].upper(): f"{n:02}" for n, name in enumerate(month_name) if n for length in (3, 4, 9)}

_DATES = (
    r"(?P<year>9999)[-/.](?P<month>99?)[-/.](?P<day>99?)",
    r"(?P<year>9999)(?P<month>99)(?P<day>99)",
    r"(?P<year>9999)[-/. ](?P<name>[A-Z]+)[-/. ](?P<day>99?)",
    r"(?P<first>99?)[-/.](?P<second>99?)[-/.](?P<year>9999|99)(?!9)",
    r"(?P<day>99?)(?:ST|ND|RD|TH)?[-/. ]*(?P<name>[A-Z]+)[-/., ]*(?P<year>9999|99)(?!9)",
    r"(?P<name>[A-Z]+)[-/. ]+(?P<day>99?)(?:ST|ND|RD|TH)?[-/, ]+(?P<year>9999)",
)
_WEEKDAY = r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*[., ]+)?"
_CLOCK = (
    r"(?:(?:[T ,:_]+(?:AT )?|(?=9{6}))(?P<hour>99?)[:.]?(?P<minute>99)(?:[:.]?(?P<seconds>99)(?:[.,]9+)?)?"
    r"\s*(?:(?P<half>[AP])\.?M\.?)?"
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<sign>[-+])(?P<hours>99?)(?::?(?P<minutes>99))?(?:\[[\w/+-]+\])?)?)?"
)
_SPELLINGS = [rf"\s*{_WEEKDAY}{date}{_CLOCK}(?:\.9)?\s*" for date in _DATES]
_SINCE_1970 = r"\s*(?P<epoch>9{10})(?:999){0,3}(?:[.,]9+)?\s*"
_EXCEL_DAYS = r"\s*(?P<days>9{5})(?:[.,](?P<fraction>9+))?\s*"
_EXCEL_1970 = 25_569


class AmbiguousDateError(DataError):
    """More rows might settle it."""


def find_zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        known = {each.casefold(): each for each in sorted(available_timezones())}
        if str(name).casefold() in known:
            return ZoneInfo(known[str(name).casefold()])
        hint = suggestion(str(name), known.values())
        hint = hint if hint.startswith("Did") else "Write it as America/New_York or Europe/Paris."
        raise NotFoundError(f"there is no time zone {quoted(name)}. {hint}") from None


class TimeColumn:
    """`clock` is SQL for the time as written, NULL where it cannot be read. `offset` is NULL where it has none."""

    def __init__(self, source: Source, column: Column, order: DateOrder | None, beside: str | None = None) -> None:
        """`beside` is the `relation` of another such column, where one query reads both."""
        self._source, self._column, self.order = source, column, order
        self._alias = "fp_other_shape" if beside else "fp_shape"
        self._text = f"CAST({column.sql} AS VARCHAR)"
        self.relation = beside or source.relation
        """The rows on which `clock` and `offset` work."""
        if column.holds in ("date", "timestamp", "timestamptz"):
            typed = f"CAST({column.sql} AS TIMESTAMP)" if column.holds == "date" else column.sql
            self.clock, self.offset = f"EPOCH({typed})", "0" if column.holds == "timestamptz" else "NULL"
            return
        self.relation = f"(SELECT *, {self._shape()} AS {self._alias} FROM {self.relation}) AS shaped"
        distinct = f"SELECT DISTINCT {self._alias} FROM {self.relation} LIMIT {MOST_SHAPES}"
        shapes = [row[0] for row in source.run(distinct)]
        matches = {shape: match for shape in shapes if shape and (match := _understood(shape))}
        numeric = {shape: match for shape, match in matches.items() if "first" in match.re.groupindex}
        self.order = order or (self._settle_order(numeric) if numeric else None)
        self.clock = self._by_shape({shape: self._clock(shape, match) for shape, match in matches.items()})
        self.offset = self._by_shape({shape: self._offset(match) for shape, match in matches.items()})

    def _shape(self) -> str:
        """Most rows have the shape of the first, and to match it is ten times quicker than to find it."""
        shape = f"TRANSLATE({self._text}, '012345678', '999999999')"
        first = "".join(
            row[0] or "" for row in self._source.run(f"SELECT {shape} FROM {self._source.relation} LIMIT 1")
        )
        if not re.fullmatch(r"[-+:./ 9A-Z]{1,80}", first):
            return shape
        pattern = "".join("[0-9]" if each == "9" else f"[{each}]" for each in first)
        return f"CASE WHEN REGEXP_MATCHES({self._text}, '^{pattern}$') THEN '{first}' ELSE {shape} END"

    def _by_shape(self, expressions: dict[str, str]) -> str:
        shapes = defaultdict(list)
        for shape, sql in expressions.items():
            shapes[sql].append(text_literal(shape))
        shapes.pop("NULL", None)
        if not shapes:
            return "NULL"
        cases = " ".join(f"WHEN {self._alias} IN ({', '.join(each)}) THEN {sql}" for sql, each in shapes.items())
        return f"CASE {cases} END"

    def _cut(self, match: re.Match[str], part: str) -> str:
        if not match.groupdict().get(part):
            return "'00'"
        cut = f"SUBSTRING({self._text}, {match.start(part) + 1}, {len(match[part])})"
        return cut if len(match[part]) > 1 or part == "fraction" else f"'0' || {cut}"

    def _number(self, match: re.Match[str], part: str) -> str:
        return f"CAST({self._cut(match, part)} AS BIGINT)"

    def _seconds(self, written: str) -> str:
        # PostgreSQL has no TRY_CAST. It refuses a 30 February itself.
        return f"EPOCH({'CAST' if self._source.is_remote else 'TRY_CAST'}({written} AS TIMESTAMP))"

    def _clock(self, shape: str, match: re.Match[str]) -> str:
        found = match.groupdict()
        if "epoch" in found:
            return self._number(match, "epoch")
        if "days" in found:
            fraction = f"CAST('0.' || {self._cut(match, 'fraction')} AS DOUBLE)"
            return f"FLOOR(({self._number(match, 'days')} - {_EXCEL_1970} + {fraction}) * 86400 + 0.5)"
        if re.match(r"9999-99-99[T ]99:99:99", match.string) and not found["half"]:
            start = self._text if len(shape) == 19 else f"SUBSTRING({self._text}, 1, 19)"
            return self._seconds(f"UPPER({start})" if shape[10] == "t" else start)
        parts = ["year", "month", "day"]
        if "first" in found:
            orders = {"dmy": "year second first", "ymd": "first second year"}
            parts = orders.get(self.order or "", "year first second").split()
        year, month, day = (self._cut(match, part) for part in parts)
        year = year if len(match[parts[0]]) == 4 else f"'20' || {year}"
        month = text_literal(_MONTHS[match["name"]]) if "name" in found else month
        hour, minute, seconds = (self._cut(match, part) for part in ("hour", "minute", "seconds"))
        written = f"{year} || '-' || {month} || '-' || {day} || ' ' || {hour} || ':' || {minute} || ':' || {seconds}"
        clock = self._seconds(written)
        if not found["half"]:
            return clock
        hours, afternoon = self._number(match, "hour"), 43_200 * (found["half"] == "P")
        return f"{clock} + CASE WHEN {hours} = 12 THEN {afternoon - 43_200} WHEN {hours} < 12 THEN {afternoon} END"

    def _offset(self, match: re.Match[str]) -> str:
        found = match.groupdict()
        if not found.get("sign"):
            return "0" if "epoch" in found or found.get("utc") else "NULL"
        return f"0 {match['sign']} (3600 * {self._number(match, 'hours')} + 60 * {self._number(match, 'minutes')})"

    def _settle_order(self, matches: dict[str, re.Match[str]]) -> DateOrder | None:
        """Only a day past the 12th tells day from month. With two digits for the year, nothing does."""
        source = self._source
        first, second = (
            self._by_shape({shape: self._number(match, part) for shape, match in matches.items()})
            for part in ("first", "second")
        )
        rows = f"SELECT {self._text} AS written, {first} AS one, {second} AS two FROM {self.relation}"
        totals = "MAX(one), MAX(two), MAX(ABS(one - two))"
        most_first, most_second, differ = source.run(f"SELECT {totals} FROM ({rows}) AS dates")[0]
        short_year = any(len(match["year"]) == 2 for match in matches.values())
        if most_second > 12 >= most_first:
            return "mdy"
        if not short_year and (most_first > 12 or not differ):
            return "dmy" if differ else None
        place, value = source.first(rows, "written", "one IS NOT NULL" if short_year else "one <> two")
        orders = ", mdy or ymd" if short_year else " if the day comes first, or {@date_order:mdy}"
        cause = "the date {date} can be read in more than one way. Give {@date_order:dmy}" + orders
        raise AmbiguousDateError(
            Message(cause, date=quoted(value, 40)), source.name, f"{place}, column {quoted(self._column.name)}"
        )


def _understood(shape: str) -> re.Match[str] | None:
    if len(shape) < 80 and len(shape.upper()) == len(shape):
        for spelling in (_SINCE_1970, _EXCEL_DAYS, *_SPELLINGS):
            match = re.fullmatch(spelling, shape.upper())
            if match and match.groupdict().get("name", "JAN") in _MONTHS:
                return match
    return None


def zone_offset(zone: ZoneInfo | None, clock: str, earliest: int, latest: int) -> str:
    """SQL for the zone's offset at a reading of its clock. The hour that comes twice is taken as the first."""
    if zone is None:
        return "0"
    cases = " ".join(f"WHEN {clock} < {at} THEN {before}" for at, before in _shifts(zone, earliest, latest))
    return f"CASE {cases} ELSE {_offset_at(zone, latest)} END" if cases else str(_offset_at(zone, latest))


def _offset_at(zone: ZoneInfo, clock: int) -> int:
    offset = datetime.fromtimestamp(clock, UTC).replace(tzinfo=zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def _shifts(zone: ZoneInfo, earliest: int, latest: int) -> Iterator[tuple[int, int]]:
    """Each reading from which another offset holds, with the offset before it."""
    day, quarter_hour = 86_400, 900
    for start in range(earliest // day * day, latest, day):
        before = _offset_at(zone, start)
        if before != _offset_at(zone, start + day):
            steps = range(start, start + day + 1, quarter_hour)
            yield next(at for at in steps if _offset_at(zone, at) != before), before
