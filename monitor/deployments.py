"""The two ways to change which version serves applicants."""

import logging
import os
import re
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.monitor_settings import RollbackSettings


class DeploymentError(Exception):
    """Its message is recorded, so it never holds a URL, an argument or a program's output."""


class Deployment(ABC):
    name: str
    may_repeat: bool
    """Whether a switch that was cut short, and is seen not to have happened, can safely be made again."""

    @abstractmethod
    def live(self, version: str, target: str) -> str | None:
        """The version that serves now. None where that cannot be asked."""

    @abstractmethod
    def switch(self, version: str, target: str) -> None: ...


def open_deployment(settings: RollbackSettings, model: str) -> Deployment:
    return MlflowAlias(settings, model) if settings.mlflow_alias else Command(settings, model)


class MlflowAlias(Deployment):
    may_repeat = True

    def __init__(self, settings: RollbackSettings, model: str) -> None:
        from importlib.util import find_spec

        if find_spec("mlflow") is None:
            raise InputError("a rollback by an MLflow alias needs: pip install 'fairpolicy[mlflow]'")
        if not os.environ.get("MLFLOW_TRACKING_URI") and not os.environ.get("MLFLOW_REGISTRY_URI"):
            raise InputError("a rollback by an MLflow alias needs the registry's address in MLFLOW_TRACKING_URI")
        self._model, self._alias = settings.mlflow_model or model, settings.mlflow_alias or ""
        self._timeout = settings.timeout_seconds
        self.name = f"the MLflow alias {self._model}@{self._alias}"

    def live(self, version: str, target: str) -> str:
        with self._client() as client:
            return str(client.get_model_version_by_alias(self._model, self._alias).version)

    def switch(self, version: str, target: str) -> None:
        with self._client() as client:
            client.set_registered_model_alias(self._model, self._alias, target)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(max(1, int(self._timeout))))
        # By default it keeps trying for four minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException, RestException

        logging.getLogger("mlflow").setLevel(logging.CRITICAL)
        try:
            yield MlflowClient(registry_uri=os.environ.get("MLFLOW_REGISTRY_URI"))
        except RestException as error:
            absent = error.error_code in ("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST")
            cause = "MLflow has no such model, alias or version" if absent else f"MLflow answered {error.error_code}"
            raise DeploymentError(cause) from None
        except Exception as error:
            reached = isinstance(error, MlflowException) and error.error_code != "INTERNAL_ERROR"
            raise DeploymentError("MLflow refused" if reached else "MLflow could not be reached") from None


class Command(Deployment):
    name = "the rollback command"
    may_repeat = False

    def __init__(self, settings: RollbackSettings, model: str) -> None:
        self._settings, self._model = settings, model

    def live(self, version: str, target: str) -> str | None:
        command = self._settings.live_command
        return self._run("live_command", command, version, target).strip() if command else None

    def switch(self, version: str, target: str) -> None:
        self._run("the command", self._settings.command or [], version, target)

    def _run(self, name: str, command: list[str], version: str, target: str) -> str:
        values = {"model": self._model, "version": version, "target": target}
        arguments = [re.sub(r"\{(model|version|target)\}", lambda found: values[found[1]], each) for each in command]
        limit, nowhere = self._settings.timeout_seconds, subprocess.DEVNULL
        # Output goes to a file, since a server that the command starts would hold a pipe open.
        with tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(arguments, stdin=nowhere, stdout=output, stderr=nowhere, process_group=0)
            except OSError as error:
                raise DeploymentError(f"{name} could not be started: {error.strerror}") from None
            try:
                code = process.wait(limit)
            except subprocess.TimeoutExpired:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                process.wait()
                raise DeploymentError(f"{name} was stopped after {limit:g} seconds") from None
            if code:
                raise DeploymentError(f"{name} exited with {code}")
            output.seek(0)
            return output.read(1000).decode(errors="replace")
