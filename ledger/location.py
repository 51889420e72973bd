"""Where the ledger and its key are. Nothing here loads a database or cryptography library."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fairpolicy.schemas.errors import InputError

DEFAULT_LEDGER = ".fairpolicy/ledger.db"


@dataclass(frozen=True)
class Location:
    database: Path | str = field(repr=False)
    """A SQLite file, or the URL of a PostgreSQL database, which may hold a password."""
    key_file: Path

    @classmethod
    def find(cls, ledger: str | Path | None = None, key: str | Path | None = None) -> Self:
        """What is given, else FAIRPOLICY_LEDGER and FAIRPOLICY_KEY, else the defaults."""
        settings = os.environ
        key = key or settings.get("FAIRPOLICY_KEY")
        if not key:
            folder = settings.get("XDG_CONFIG_HOME") or settings.get("APPDATA") or "~/.config"
            key = Path(folder, "fairpolicy", "signing-key.pem")
        database = _database(str(ledger or settings.get("FAIRPOLICY_LEDGER") or DEFAULT_LEDGER).strip())
        return cls(database, Path(key).expanduser())

    @property
    def may_exist(self) -> bool:
        """Only a connection can tell whether a server holds a ledger."""
        try:
            return isinstance(self.database, str) or bool(self.database.lstat())
        except FileNotFoundError:
            return False
        except OSError as error:
            raise InputError(f"cannot be opened: {error.strerror}", self) from error

    def __str__(self) -> str:
        return "the PostgreSQL ledger" if isinstance(self.database, str) else str(self.database)


class NoLedgerError(InputError):
    """Nothing has been recorded at this location."""

    def __init__(self, location: Location) -> None:
        super().__init__("there is no ledger yet. If yours is elsewhere, set FAIRPOLICY_LEDGER", location)


def _database(setting: str) -> Path | str:
    scheme, is_url, rest = setting.partition("://")
    if is_url:
        backend = scheme.partition("+")[0].lower()
        if backend in ("postgresql", "postgres"):
            return f"postgresql+psycopg://{rest}"
        if backend != "sqlite":
            raise InputError("should be a path, a sqlite:/// URL or a postgresql:// URL", "FAIRPOLICY_LEDGER")
        setting = rest.removeprefix("/").partition("?")[0]
    if setting in ("", ":memory:"):
        raise InputError("names a database in memory, which would keep nothing", "FAIRPOLICY_LEDGER")
    if "password=" in setting:
        raise InputError("should be a postgresql:// URL, not a list of keywords", "FAIRPOLICY_LEDGER")
    return Path(setting).expanduser()
