"""Where the ledger and its key are. Nothing here loads a database or cryptography library."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fairpolicy.core.errors import LedgerError, SettingError

DEFAULT_LEDGER = ".fairpolicy/ledger.db"


@dataclass(frozen=True)
class Location:
    database: Path | str = field(repr=False)
    """A SQLite file, or the URL of a PostgreSQL database, which may hold a password."""
    key_file: Path
    folder: Path = Path()
    """The project's, for what is kept outside a ledger that is on a server."""

    @classmethod
    def of(cls, ledger: str | Path, key: str | Path, folder: Path = Path()) -> Self:
        """Paths start from `folder`."""
        database = _database(str(ledger).strip())
        return cls(
            folder / database if isinstance(database, Path) else database, folder / Path(key).expanduser(), folder
        )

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
        super().__init__("there is no ledger yet. If yours is elsewhere, set FAIRPOLICY_LEDGER", location)


def _database(setting: str) -> Path | str:
    scheme, is_url, rest = setting.partition("://")
    if is_url:
        backend = scheme.partition("+")[0].lower()
        if backend in ("postgresql", "postgres"):
            return f"postgresql+psycopg://{rest}"
        if backend != "sqlite":
            raise SettingError("should be a path, a sqlite:/// URL or a postgresql:// URL", "FAIRPOLICY_LEDGER")
        setting = rest.removeprefix("/").partition("?")[0]
    if setting in ("", ":memory:"):
        raise SettingError("names a database in memory, which would keep nothing", "FAIRPOLICY_LEDGER")
    if "password=" in setting:
        raise SettingError("should be a postgresql:// URL, not a list of keywords", "FAIRPOLICY_LEDGER")
    return Path(setting).expanduser()
