"""What the caller knows of some files before they are opened."""

from collections.abc import Sequence
from typing import NamedTuple


class Request(NamedTuple):
    wanted: Sequence[str]
    """The columns to be read. They tell a header from a title."""
    column_names: Sequence[str] = ()
    """Of all the columns, for a file that has no header."""
    is_log: bool = False
    """A log has no footer. Each line that is no application is left for the monitor to count as unreadable."""
