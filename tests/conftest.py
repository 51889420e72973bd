import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from ledgers import database  # noqa: F401
from postgres import postgres_server, postgres_url  # noqa: F401
from spark import spark  # noqa: F401

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A forked child must not collect what earlier tests left: a DuckDB connection would wait on threads that it lacks.
os.register_at_fork(after_in_child=gc.freeze)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, and never touches the user's ledger or key."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRPOLICY_LEDGER", raising=False)
    monkeypatch.delenv("FAIRPOLICY_KEY", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
