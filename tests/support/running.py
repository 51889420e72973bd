"""Running the product as its users do."""

import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fairpolicy.cli.app import app

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
FAIRPOLICY = str(Path(sys.executable).with_name("fairpolicy"))


def run(*arguments, stdin=None):
    """Runs a command in this process. The result has exit_code, stdout and stderr."""
    return CliRunner().invoke(app, [str(each) for each in arguments], input=stdin, catch_exceptions=False)


def shared(relative):
    """A file of real data or public vectors. Skips the test where the folder is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{relative} is not beside the checkout")
    return path


def need(present, what):
    """Skips the test without a service or program, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
