import pytest
from decisions import configure, webhook


@pytest.fixture(autouse=True)
def configured(own_folder, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    configure()


@pytest.fixture
def hook():
    with webhook() as server:
        yield server
