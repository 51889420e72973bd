"""Times as the ledger writes them, and as people type them. All are UTC."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from fairpolicy.core.errors import SettingError

INSTANT = timedelta(microseconds=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)

Clock = Callable[[], datetime]
Moment = str | date | datetime
"""A day or a time, as a user gives it. Without a zone it is in UTC."""
_DAY = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)")


def timestamp(moment: datetime) -> str:
    """Of fixed width, so that text order is time order."""
    if moment.tzinfo is None:
        raise ValueError("a time in the ledger needs a time zone")
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def readable(moment: datetime) -> str:
    return timestamp(moment)[:19].replace("T", " ")


def to_the_minute(moment: datetime) -> str:
    return readable(moment)[:16]


def how_long(length: timedelta) -> str:
    hours = max(0.0, length / HOUR)
    return f"{hours:.3g} h" if hours < 100 else f"{hours / 24:,.0f} d"


def months_later(moment: datetime, months: int) -> datetime:
    """A month after 31 January is the last day of February."""
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def wall_clock() -> datetime:
    return datetime.now(UTC)


def parse_span(given: Moment) -> tuple[datetime, datetime]:
    """The start of the day or second that is named, and the first moment after it."""
    text = given if isinstance(given, str) else given.isoformat()
    day = _DAY.fullmatch(text.strip())
    try:
        start = datetime.fromisoformat("-".join(day.groups()) if day else text.strip().upper())
        start = start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC)
        return start, start + (DAY if day else INSTANT if start.microsecond else timedelta(seconds=1))
    except (ValueError, OverflowError) as error:
        cause = "{given!q} is not a date. Write the year first: 2026-03-31, or 2026-03-31T14:00:00Z"
        raise SettingError(cause, given=text) from error


def parse_period(since: Moment | None, until: Moment | None) -> tuple[datetime | None, datetime | None]:
    """The first moment of a period, and the first after it. `until` includes the day that it names."""
    start = None if since is None else parse_span(since)[0]
    end = None if until is None else parse_span(until)[1]
    if start and end and start >= end:
        raise SettingError("{@since:{start}} is after {@until:{end}}", start=str(since), end=str(until))
    return start, end
