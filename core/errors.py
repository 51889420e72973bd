"""The errors that users are meant to see. Each kind has a code, by which a program can tell it from the others."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fairpolicy.core.messages import Message, Spelling, as_argument, settings_in, spelt


@dataclass(frozen=True)
class Problem:
    """One mistake: what is wrong, in which file, and where in it."""

    message: str | Message
    file: str | None = None
    place: str | None = None
    code: str = "mistake"

    @property
    def cause(self) -> str:
        return spelt(self.message, as_argument)

    @property
    def fields(self) -> dict[str, Any]:
        return self.message.fields if isinstance(self.message, Message) else {}

    @property
    def settings(self) -> list[str]:
        """The names of the settings that the message speaks of."""
        return settings_in(self.message)

    def text(self, spelling: Spelling) -> str:
        where, cause = ", ".join(filter(None, (self.file, self.place))), spelt(self.message, spelling)
        return f"{where}: {cause}" if where else cause

    def __str__(self) -> str:
        return self.text(as_argument)


class InputError(ValueError):
    """Input that cannot be used. The command line prints each problem and exits with 2."""

    code = "mistake"

    def __init__(self, cause: str | Message | Iterable[Problem], file: object = None, place: str | None = None) -> None:
        if isinstance(cause, str | Message):
            cause = [Problem(cause, None if file is None else str(file), place, self.code)]
        self.problems = list({str(each): each for each in cause}.values())
        if len(codes := {each.code for each in self.problems}) == 1:
            self.code = codes.pop()
        super().__init__("\n".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, (self.problems,)


class SettingError(InputError):
    """A setting is missing or wrong. The cause is the template of a `Message`."""

    code = "bad-setting"

    def __init__(self, template: str, file: object = None, place: str | None = None, /, **fields: Any) -> None:
        super().__init__(Message(template, **fields), file, place)


class ReadError(InputError):
    code = "unreadable"


class WriteError(InputError):
    code = "unwritable"


class DataError(InputError):
    """The applications can be read, but do not hold what is needed."""

    code = "bad-data"


class LimitError(InputError):
    code = "past-limit"


class NotFoundError(InputError):
    code = "not-found"


class RefusedError(InputError):
    """What is asked conflicts with what is on record."""

    code = "refused"


class LedgerError(InputError):
    code = "ledger-unusable"
