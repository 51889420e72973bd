"""The `monitor` section of fairpolicy.yaml: where the log's parts are, whom to alert and how to roll back."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from fairpolicy.schemas.base import Model, Names, Number, Text
from fairpolicy.schemas.columns import Columns, DateOrder


def _named_urls(value: Any) -> Any:
    # The usual message for a mistake quotes the value, and these are secrets.
    if isinstance(value, dict) and all(re.fullmatch(r"[\w .-]{1,60}", str(name)) for name in value):
        for name, url in value.items():
            if not isinstance(url, str) or not url:
                raise ValueError(f'the receiver "{name}" should have one URL, or a $VARIABLE that holds it')
        return value
    raise ValueError("receivers are written NAME: URL, one a line, such as risk-chat: $RISK_CHAT_URL")


def _arguments(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return value
    raise ValueError('a command is a list of arguments, such as [deploy, --version, "{target}"]. No shell reads it')


Receivers = Annotated[dict[str, str], BeforeValidator(_named_urls)]
Command = Annotated[list[Text], Field(min_length=1), BeforeValidator(_arguments)]


class RollbackSettings(Model):
    """How the version that serves applicants is changed: by an MLflow alias, or by a command."""

    mlflow_alias: Text | None = None
    """The alias that names the live version, in the registry at MLFLOW_TRACKING_URI."""
    mlflow_model: Text | None = None
    """The model's name in that registry, if it differs."""
    command: Command | None = None
    """Puts a version live. {model}, {version} and {target} are filled in."""
    live_command: Command | None = None
    """Prints the version that is live, to be asked before and after the command."""
    timeout_seconds: Annotated[Number, Field(gt=0, le=3600)] = 120

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.mlflow_alias) == bool(self.command):
            raise ValueError('a rollback needs either "mlflow_alias" or "command"')
        if (self.live_command and not self.command) or (self.mlflow_model and not self.mlflow_alias):
            raise ValueError('"live_command" goes with "command", and "mlflow_model" with "mlflow_alias"')
        return self


class ModelSettings(Model):
    """How one model is watched."""

    log: Text | None = Field(default=None, repr=False)
    """The decisions: a file, a folder or a table. $NAME takes it from the environment."""
    model_column: Text | None = None
    """In a log that several models share, the column that names the model."""
    time: Text | None = None
    """The column of the decision's time."""
    time_zone: Text | None = None
    """The zone of times that have no offset, such as America/New_York. Default: UTC."""
    date_order: DateOrder | None = None
    """How to read a date such as 03/04/2026."""
    id: Text | None = None
    """The column of the application's id. An id that is repeated counts once."""
    version_column: Text | None = None
    """The column that names the model's version."""
    outcomes: Text | None = None
    """A second file or folder, with the id and the outcome."""
    policies: Names | None = Field(default=None, min_length=1)
    """In place of credit-production, of the policies for a release, or of both."""
    alerts: Receivers = Field(default={}, repr=False)
    """Apprise URLs by name. $NAME takes one from the environment."""
    alertmanagers: Receivers = Field(default={}, repr=False)
    """The base URLs of Alertmanagers by name. $NAME takes one from the environment."""
    alert_timeout_seconds: Annotated[Number, Field(gt=0, le=600)] = 20
    """The most that one delivery may take, from start to end."""
    rollback: RollbackSettings | None = None


class ListedModel(ModelSettings):
    """What differs for one of several models."""

    columns: Columns | None = None
    """In place of the same keys under `columns`."""


def _by_name(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return {name: {} for name in value}
    return {name: own or {} for name, own in value.items()} if isinstance(value, dict) else value


ListedModels = Annotated[
    dict[str, ListedModel], BeforeValidator(_by_name, json_schema_input_type=dict[str, ListedModel | None] | list[str])
]


class MonitorSettings(ModelSettings):
    """Settings of `fairpolicy monitor run`."""

    model: Text | None = None
    """The name of the model that is watched."""
    models: ListedModels = Field(default={})
    """Several models: a list of names or, by name, the settings in which each differs."""
