import pytest
from decisions import configure, webhook
from ledgers import database  # noqa: F401
from postgres import postgres_server, postgres_url  # noqa: F401
from spark import spark  # noqa: F401


@pytest.fixture(autouse=True)
def configured(own_folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    configure()


@pytest.fixture
def hook():
    with webhook() as server:
        yield server
