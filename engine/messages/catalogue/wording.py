"""How one note is put in words."""

from collections.abc import Callable
from typing import NamedTuple


class Wording(NamedTuple):
    text: str | Callable[..., str]
    """A template, or a function of the note's fields."""
    command: str = ""
    """What to type next. A page for a committee leaves it out."""
    advice: str = ""
    """A template that is said once, after the last of the notes that have it."""


MORE_DATA = "Gather more data, merge groups, or set the group aside in the policy."
