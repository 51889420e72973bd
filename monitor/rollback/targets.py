"""The two ways to change which version serves applicants."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from typing import NamedTuple

from fairpolicy.core.errors import SettingError
from fairpolicy.schemas.monitor_settings import RollbackSettings


class RollbackError(Exception):
    """Its message is recorded, so it never holds a URL, an argument or a program's output."""


class RollbackTarget(ABC):
    name: str
    may_repeat: bool
    """Whether a switch that was cut short, and is seen not to have happened, can safely be made again."""

    @abstractmethod
    def live(self, version: str, target: str) -> str | None:
        """The version that serves now. None where that cannot be asked."""

    @abstractmethod
    def switch(self, version: str, target: str) -> None: ...


class Shell(NamedTuple):
    """Where other programs run, and with which environment."""

    folder: Path
    environment: Mapping[str, str]

    def has(self, program: str) -> bool:
        path = os.pathsep.join(str(self.folder / each) for each in os.get_exec_path(self.environment))
        return bool(
            shutil.which(program if Path(program).name == program else self.folder.absolute() / program, path=path)
        )

    def run(self, name: str, arguments: Sequence[str], seconds: float) -> str:
        """The start of what the program prints. `name` stands for it in messages."""
        nowhere = subprocess.DEVNULL
        # Output goes to a file, since a server that the command starts would hold a pipe open.
        with tempfile.TemporaryFile() as output:
            try:
                process = subprocess.Popen(
                    arguments,
                    stdin=nowhere,
                    stdout=output,
                    stderr=nowhere,
                    cwd=self.folder,
                    env=self.environment,
                    process_group=0,
                )
            except OSError as error:
                raise RollbackError(f"{name} could not be started: {error.strerror}") from None
            try:
                code = process.wait(seconds)
            except subprocess.TimeoutExpired:
                raise RollbackError(f"{name} was stopped after {seconds:g} seconds") from None
            finally:
                # Also when the monitor is stopped: the command must not go on with nobody to record what it does.
                if process.poll() is None:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
                    process.wait()
            if code:
                raise RollbackError(f"{name} exited with {code}")
            output.seek(0)
            return output.read(1000).decode(errors="replace")


def open_target(settings: RollbackSettings, model: str, shell: Shell) -> RollbackTarget:
    return (MlflowAlias if settings.mlflow_alias else Command)(settings, model, shell)


class MlflowAlias(RollbackTarget):
    """MLflow's client takes its settings from the environment alone, so it runs in a process of its own."""

    may_repeat = True

    def __init__(self, settings: RollbackSettings, model: str, shell: Shell) -> None:
        if find_spec("mlflow") is None:
            raise SettingError("a rollback by an MLflow alias needs: pip install 'fairpolicy[mlflow]'")
        if not shell.environment.get("MLFLOW_TRACKING_URI") and not shell.environment.get("MLFLOW_REGISTRY_URI"):
            raise SettingError("a rollback by an MLflow alias needs the registry's address in MLFLOW_TRACKING_URI")
        self._alias, self._timeout = (
            [settings.mlflow_model or model, settings.mlflow_alias or ""],
            settings.timeout_seconds,
        )
        # By default the client keeps trying for four minutes.
        defaults = {"MLFLOW_HTTP_REQUEST_TIMEOUT": str(ceil(self._timeout)), "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2"}
        self._shell = shell._replace(environment={**defaults, **shell.environment, "MLFLOW_DISABLE_TELEMETRY": "true"})
        self.name = f"the MLflow alias {'@'.join(self._alias)}"

    def live(self, version: str, target: str) -> str:
        return self._ask()

    def switch(self, version: str, target: str) -> None:
        self._ask(target)

    def _ask(self, *target: str) -> str:
        client = [sys.executable, "-P", str(Path(__file__).with_name("mlflow_client.py")), *self._alias, *target]
        # Three tries, and time to load the client.
        answer = json.loads(self._shell.run("MLflow's client", client, 3 * self._timeout + 60))
        if "error" in answer:
            raise RollbackError(answer["error"])
        return str(answer["version"])


class Command(RollbackTarget):
    name = "the rollback command"
    may_repeat = False

    def __init__(self, settings: RollbackSettings, model: str, shell: Shell) -> None:
        self._settings, self._model, self._shell = settings, model, shell
        for key, command in (("command", settings.command), ("live_command", settings.live_command)):
            if command and "{" not in command[0] and not shell.has(command[0]):
                raise SettingError(f"the program of the rollback's `{key}` is not there, or cannot be run")

    def live(self, version: str, target: str) -> str | None:
        command = self._settings.live_command
        return self._run("live_command", command, version, target).strip() if command else None

    def switch(self, version: str, target: str) -> None:
        self._run("the command", self._settings.command or [], version, target)

    def _run(self, name: str, command: list[str], version: str, target: str) -> str:
        values = {"model": self._model, "version": version, "target": target}
        arguments = [re.sub(r"\{(model|version|target)\}", lambda found: values[found[1]], each) for each in command]
        return self._shell.run(name, arguments, self._settings.timeout_seconds)
