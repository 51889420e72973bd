from pathlib import Path

import pytest
from running import run

from fairpolicy.ledger.log.location import Location


@pytest.mark.parametrize(
    "given",
    [
        "postgresql:/user:s3cret@host/db",
        "postgresql:user:s3cret@host/db",
        "postgresql//user:s3cret@host/db",
        "postgresql;//user:s3/cret@host/db",
        "postgresql:\\\\user:s3cret@host\\db",
        "Postgresql+psycopg:/user:s3/cret@host/db",
        "postgersql:/user:s3/cret@host/db",
        '"postgresql:/user:s3cret@host/db"',
        "//user:s3/cret@host/db",
        "user:s3cret@host:5432/db",
        "sqlite://user:s3cret@host/db",
        "jdbc:postgresql://host/db?password=s3cret",
        "Host=host;Password=s3cret",
        "host=host dbname=cret",
        "sqlite:cret.db",
    ],
)
def test_what_looks_like_a_url_makes_no_folder_and_is_not_quoted(given, monkeypatch):
    monkeypatch.setenv("FAIRPOLICY_LEDGER", given)
    result = run("ledger", "retention", "36")
    assert (result.exit_code, "FAIRPOLICY_LEDGER" in result.stderr, "cret" in result.output) == (2, True, False)
    assert not [*Path().iterdir()]


@pytest.mark.parametrize(
    "given",
    ["postgres/ledger.db", "sqlite.db", "C:\\Users\\a@bank\\l.db", "C:/l.db", "/home/a@bank/l.db", "at 12:00/l.db"],
)
def test_a_path_is_still_a_path(given):
    assert Location.of(given, "key.pem").database == Path(given)
