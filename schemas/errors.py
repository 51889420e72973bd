"""The one error that users are meant to see, and help in wording it."""

from collections.abc import Iterable
from typing import NamedTuple


class Problem(NamedTuple):
    """One mistake: what is wrong, in which file, and where in it."""

    cause: str
    file: str | None = None
    place: str | None = None

    def __str__(self) -> str:
        where = ", ".join(part for part in (self.file, self.place) if part)
        return f"{where}: {self.cause}" if where else self.cause


class InputError(ValueError):
    """Input that cannot be used. The command line prints each problem and exits with 2."""

    def __init__(self, cause: str | Iterable[Problem], file: object = None, place: str | None = None) -> None:
        if isinstance(cause, str):
            cause = [Problem(cause, None if file is None else str(file), place)]
        self.problems = list(dict.fromkeys(cause))
        super().__init__("\n".join(map(str, self.problems)))


def quoted(text: object, longest: int = 60) -> str:
    shown = str(text)
    return f'"{shown}"' if len(shown) <= longest else f'"{shown[:longest]}..."'


def listed(names: Iterable[object], most: int = 12) -> str:
    shown = [quoted(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or all of them where none is near."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in valid}
    nearest = get_close_matches(wrong[:200].casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {quoted(by_folded[nearest[0]])}?"
    return f"Choose from {listed(by_folded.values(), most=20)}." if by_folded else "There is none to choose from."
