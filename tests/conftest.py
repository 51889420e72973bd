import gc
import os

import pytest
from demos import demo, in_demo  # noqa: F401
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

# OpenMP's threads spin while they wait, on cores that other workers need.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# At the usual rate, looking for garbage among all that the tests import would take a tenth of their time.
gc.set_threshold(10_000, 20, 20)
# A forked child must not collect what earlier tests left: a DuckDB connection would wait on threads that it lacks.
os.register_at_fork(after_in_child=gc.freeze)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait: for services, timers and the disk."""
    return os.cpu_count() + 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Each worker starts on a stretch of this order, and is helped from its end.

    So only one worker has to start Spark and make the demo.
    """

    def order(item):
        needs = {*item.fixturenames, *(item.callspec.id.split("-") if hasattr(item, "callspec") else ())}
        return "spark" not in needs, "demo" not in needs

    items.sort(key=order)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder, and never touches the user's ledger or key."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FAIRPOLICY_LEDGER", raising=False)
    monkeypatch.delenv("FAIRPOLICY_KEY", raising=False)
    (configuration := tmp_path.parent / "config" / tmp_path.name).mkdir(parents=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(configuration))
