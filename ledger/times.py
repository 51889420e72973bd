"""Times as the ledger writes them, and as people type them. All are UTC."""

import re
from datetime import UTC, datetime, timedelta

from fairpolicy.schemas.errors import InputError, quoted

INSTANT = timedelta(microseconds=1)
_DAY = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)")


def timestamp(moment: datetime) -> str:
    """Of fixed width, so that text order is time order."""
    if moment.tzinfo is None:
        raise ValueError("a time in the ledger needs a time zone")
    return moment.astimezone(UTC).isoformat(timespec="microseconds")[:-6] + "Z"


def readable(moment: datetime) -> str:
    return timestamp(moment)[:19].replace("T", " ")


def parse_span(text: str) -> tuple[datetime, datetime]:
    """The start of the day or second that is named, and the first moment after it."""
    day = _DAY.fullmatch(text.strip())
    try:
        start = datetime.fromisoformat("-".join(day.groups()) if day else text.strip().upper())
        start = start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC)
        length = timedelta(days=1) if day else INSTANT if start.microsecond else timedelta(seconds=1)
        return start, start + length
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{quoted(text)} is not a date. Write the year first: 2026-03-31, or 2026-03-31T14:00:00Z"
        ) from error
