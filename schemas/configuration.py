"""fairpolicy.yaml: the settings that a team writes once."""

from pathlib import Path

from pydantic import Field

from fairpolicy.schemas.base import Model, Names
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.documents import load_document
from fairpolicy.schemas.monitor_settings import MonitorSettings

FILE_NAME = "fairpolicy.yaml"


class Configuration(Model):
    """Options given on the command line win over these."""

    columns: Columns = Field(default_factory=Columns.model_construct)
    """What the columns of the data mean."""
    policies: Names | None = Field(default=None, min_length=1)
    """The policies that a release must meet: shipped names, or files relative to this one."""
    monitor: MonitorSettings | None = None


def load_configuration(path: Path | None = None) -> Configuration:
    """The named file, else fairpolicy.yaml in the current folder, else the defaults."""
    if path is None and not Path(FILE_NAME).exists():
        return Configuration.model_construct()
    path = path or Path(FILE_NAME)
    configuration = load_document(path, Configuration)
    if monitor := configuration.monitor:
        watched = monitor.policies and [policy_beside(path, each) for each in monitor.policies]
        outcomes = monitor.outcomes and str(path.parent / monitor.outcomes)
        configuration = configuration.but(monitor=monitor.but(policies=watched, outcomes=outcomes))
    if configuration.policies is None:
        return configuration
    return configuration.but(policies=[policy_beside(path, each) for each in configuration.policies])


def policy_beside(file: Path, reference: str) -> str:
    """A policy that a file names, as seen from the current folder."""
    return str(file.parent / reference) if is_policy_file(reference) else reference


def is_policy_file(reference: str) -> bool:
    """A bare name always means a shipped policy, so no local file can stand in for one."""
    return "." in reference or "/" in reference
