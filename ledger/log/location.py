"""Where the ledger and its key are. Nothing here loads a database or cryptography library."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fairpolicy.core.errors import LedgerError, SettingError

DEFAULT_LEDGER = ".fairpolicy/ledger.db"

_MISTYPED_URL = re.compile(
    r"""^["']?(
        [a-z][a-z0-9+.-]+:[/\\]  # one letter would be a drive
        | (postgres|sqlite|jdbc)[a-z0-9+]*\s*(:|;|//)
        | //[^/]*[:@]
    )
    | [^/\\]:[^/\\]*@  # USER:PASSWORD@HOST
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Location:
    database: Path | str = field(repr=False)
    """A SQLite file, or the URL of a PostgreSQL database, which may hold a password."""
    key_file: Path
    folder: Path = Path()
    """The project's, for what is kept outside a ledger that is on a server."""
    setting: str = field(default="FAIRPOLICY_LEDGER", compare=False)
    key_setting: str = field(default="FAIRPOLICY_KEY", compare=False)
    """What named the two, for errors."""

    @classmethod
    def of(cls, ledger: str | Path, key: str | Path, folder: Path = Path(), setting: str = "FAIRPOLICY_LEDGER") -> Self:
        """Paths start from `folder`."""
        database = _database(str(ledger).strip(), setting)
        database = folder / database if isinstance(database, Path) else database
        return cls(database, folder / Path(key).expanduser(), folder, setting)

    @property
    def may_exist(self) -> bool:
        """Only a connection can tell whether a server holds a ledger."""
        try:
            return isinstance(self.database, str) or bool(self.database.lstat())
        except FileNotFoundError:
            return False
        except OSError as error:
            raise LedgerError(f"cannot be opened: {error.strerror}", self) from error

    def __str__(self) -> str:
        return "the PostgreSQL ledger" if isinstance(self.database, str) else str(self.database)


class NoLedgerError(LedgerError):
    """Nothing has been recorded at this location."""

    code = "no-ledger"

    def __init__(self, location: Location) -> None:
        super().__init__(f"there is no ledger yet. If yours is elsewhere, set {location.setting}", location)


def _database(given: str, setting: str) -> Path | str:
    scheme, is_url, rest = given.partition("://")
    if is_url:
        backend = scheme.partition("+")[0].lower()
        if backend in ("postgresql", "postgres"):
            return f"postgresql+psycopg://{rest}"
        if backend != "sqlite":
            raise SettingError("should be a path, a sqlite:/// URL or a postgresql:// URL", setting)
        given = rest.removeprefix("/").partition("?")[0]
    if given in ("", ":memory:"):
        raise SettingError("names a database in memory, which would keep nothing", setting)
    # Neither is quoted, nor taken for a path: a folder would be made with the password in its name.
    if re.search(r"(password|\bpwd)\s*=|^(host|dbname|user)=\S+\s+\w+=", given, re.IGNORECASE):
        raise SettingError("should be a postgresql:// URL, not a list of keywords", setting)
    if _MISTYPED_URL.search(given):
        cause = "looks like a URL, but is not one. Write postgresql://USER@HOST/DATABASE, sqlite:///FILE or a path"
        raise SettingError(cause, setting)
    return Path(given).expanduser()
