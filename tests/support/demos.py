"""The folder that `fairpolicy demo` leaves. It takes long to make, so tests share one and work in copies."""

import shutil
import subprocess
from pathlib import Path

import pytest
from running import FAIRPOLICY


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder, and what was printed."""
    folder = tmp_path_factory.mktemp("demo")
    return folder, subprocess.run([FAIRPOLICY, "demo", folder], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def in_demo(demo, monkeypatch):
    shutil.copytree(demo[0], ".", dirs_exist_ok=True)
    monkeypatch.setenv("FAIRPOLICY_KEY", str(Path("demo.key").resolve()))
