"""fairpolicy.yaml: the settings that a team writes once."""

from pydantic import Field

from fairpolicy.schemas.base import Model, Names
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.monitor_settings import MonitorSettings

FILE_NAME = "fairpolicy.yaml"


class Configuration(Model):
    """Options given on the command line win over these."""

    columns: Columns = Field(default_factory=Columns.model_construct)
    """What the columns of the data mean."""
    policies: Names | None = Field(default=None, min_length=1)
    """The policies that a release must meet: shipped names, or files relative to this one."""
    monitor: MonitorSettings | None = None
