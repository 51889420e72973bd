"""A project's settings. Only this file reads the environment, and only it knows which policies apply by default."""

import os
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

from fairpolicy.core.errors import NotFoundError, SettingError
from fairpolicy.core.files import refuse_overwriting
from fairpolicy.core.strict_yaml import load_document
from fairpolicy.core.time import Clock, wall_clock
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.policy.load import DEFAULT_POLICIES, is_policy_file, load_policies, policy_beside
from fairpolicy.evidence.bundle import read_evidence
from fairpolicy.evidence.validation.integrity import refuse_inconsistent
from fairpolicy.ledger.log.identity import Identity
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.location import DEFAULT_LEDGER, Location
from fairpolicy.project.arguments import Bundle, Policies, StrPath, checked
from fairpolicy.schemas import evidence
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.configuration import FILE_NAME, Configuration
from fairpolicy.schemas.monitor_settings import MonitorSettings
from fairpolicy.schemas.policy import Policy

if TYPE_CHECKING:
    from fairpolicy.engine.policy.policy_set import PolicySet
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.schemas.records.dossier import Dossier
    from fairpolicy.schemas.results.versions import ReviewItem

USUAL_CLOCK: ContextVar[Clock] = ContextVar("clock", default=wall_clock)
"""The demo sets it, to tell of a quarter that is past."""


class ProjectBase:
    def __init_subclass__(cls) -> None:
        for name, method in list(vars(cls).items()):
            if isinstance(method, FunctionType) and not name.startswith("_"):
                setattr(cls, name, checked(method))

    def __init__(
        self,
        folder: StrPath | None = None,
        *,
        config: StrPath | Mapping[str, Any] | Configuration | None = None,
        ledger: StrPath | None = None,
        key: StrPath | None = None,
        actor: str | None = None,
        person_key: StrPath | None = None,
        signed_in: str | None = None,
        clock: Clock | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """What is not given is found as the command line would find it in `folder`, where all paths start.

        `config` is a file or its content, in place of fairpolicy.yaml. `ledger`, `key`, `actor` and `person_key` stand
        in for FAIRPOLICY_LEDGER, FAIRPOLICY_KEY, FAIRPOLICY_ACTOR and FAIRPOLICY_PERSON_KEY. `signed_in` is the
        sign-in name for which a console's key acts. `clock` gives the time, with its zone.
        """
        self.folder = Path() if folder is None else Path(folder).expanduser().absolute()
        if not self.folder.is_dir():
            raise NotFoundError("is not a folder", self.folder)
        self._environment = dict(os.environ if environment is None else environment)
        self._config, self._given_ledger, self._key, self._actor = config, ledger, key, actor
        self._person_key, self._signed_in, self._clock = person_key, signed_in, clock or USUAL_CLOCK.get()

    @cached_property
    def ledger(self) -> Ledger:
        settings = self._environment
        home = settings.get("XDG_CONFIG_HOME") or settings.get("APPDATA") or "~/.config"
        key = self._key or settings.get("FAIRPOLICY_KEY") or Path(home, "fairpolicy", "signing-key.pem")
        database = self._given_ledger or settings.get("FAIRPOLICY_LEDGER") or DEFAULT_LEDGER
        setting = "ledger=" if self._given_ledger else "FAIRPOLICY_LEDGER"
        location = Location.of(os.fspath(database), Path(key), self.folder, setting)
        if self._key:
            location = replace(location, key_setting="key=")
        own = self._person_key or settings.get("FAIRPOLICY_PERSON_KEY") or Path(home, "fairpolicy", "person-key.pem")
        setting = "person_key=" if self._person_key else "FAIRPOLICY_PERSON_KEY"
        identity = Identity(self._path(Path(own).expanduser()), setting, self._signed_in)
        return Ledger(location, self._actor or settings.get("FAIRPOLICY_ACTOR") or _user_name(), self._now, identity)

    def _now(self) -> datetime:
        if (now := self._clock()).tzinfo is None:
            raise SettingError("{@clock} should give a time with its zone, such as datetime.now(UTC)")
        return now.astimezone(UTC)

    @property
    def configuration(self) -> Configuration:
        """Read anew each time, so that an edit counts at once. Its paths are as the file has them."""
        if isinstance(self._config, Configuration):
            return self._config
        if isinstance(self._config, Mapping):
            return validated(Configuration, self._config)
        if self._config is None and not self._config_file.exists():
            return Configuration.model_construct()
        return load_document(self._config_file, Configuration)

    @property
    def _config_file(self) -> Path:
        return self._path(self._config if isinstance(self._config, str | os.PathLike) else FILE_NAME)

    def _policy_names(self, policy: Policies) -> list[str]:
        """Those that are named, else those of the configuration, else the shipped ones for a release."""
        if policy is None:
            return self._beside_config(self.configuration.policies) or list(DEFAULT_POLICIES)
        if not (named := listed_paths(policy)):
            raise SettingError("there is no policy to judge by: {@policy} is an empty list")
        return [str(self._path(it)) if not isinstance(it, str) or is_policy_file(it) else it for it in named]

    def _beside_config(self, references: Iterable[str] | None) -> list[str]:
        return [policy_beside(self._config_file, each) for each in references or ()]

    def policies(self, policy: Policies = None, *, model: str | None = None) -> list[Policy]:
        """The policies that a release must meet, or those that are named, with all that they extend worked in."""
        if policy is not None:
            return load_policies(self._policy_names(policy))
        with self.ledger.read_if_any() as reader:
            return self._required(reader, model)

    def _required(self, ledger: "Reader | None", model: str | None) -> list[Policy]:
        adopted = self._adopted(ledger, model)
        return adopted.release if adopted else load_policies(self._policy_names(None))

    def _in_force(self, ledger: "Reader | None", model: str | None) -> "PolicySet":
        """The ledger's. The configuration has a say only until some are adopted."""
        return self._adopted(ledger, model) or self._configured_policies(model)

    def _reviews(self, ledger: "Reader", model: str | None) -> "list[ReviewItem]":
        from fairpolicy.registry.reviews import review_items

        return review_items(ledger, model, self._now(), partial(self._in_force, ledger))

    def _adopted(self, ledger: "Reader | None", model: str | None) -> "PolicySet | None":
        if ledger is None:
            return None
        from fairpolicy.registry.adoptions import adopted_policies

        return adopted_policies(ledger, model, self._now())

    def _configured_policies(self, model: str | None) -> "PolicySet":
        from fairpolicy.engine.policy.policy_set import PolicySet

        return PolicySet(load_policies(self._policy_names(None)), load_policies(self._monitor_policy_names(model)))

    def _monitor_policy_names(self, model: str | None) -> list[str]:
        settings = self.configuration.monitor or MonitorSettings()
        own = settings.models.get(model or "")
        return self._beside_config(own.policies if own and own.policies else settings.policies)

    def _path(self, path: StrPath) -> Path:
        return self.folder / path

    def _data(self, data: object) -> object:
        from fairpolicy.evidence.sources import seen_from

        return seen_from(self.folder, data)

    def _data_and_columns(self, data: object, given: Mapping[str, Any]) -> tuple[object, Columns]:
        """Without data, the columns are arrays, and the configuration's names for them do not apply."""
        if data is not None:
            return self._data(data), self._dated(self.configuration.columns.overridden_by(dict(given)))
        from fairpolicy.arrays import frame_of_arrays

        frame, named = frame_of_arrays(dict.fromkeys(Columns.model_fields) | dict(given))
        return frame, self._dated(validated(Columns, named))

    def _dated(self, columns: Columns) -> Columns:
        """Loans are as old as they are today, unless the settings name the day on which outcomes were recorded."""
        return columns.but(as_of=self._now().date()) if columns.opened and not columns.as_of else columns

    @property
    def _usual_id(self) -> str | None:
        return (self.configuration.monitor or MonitorSettings()).id

    def _bundle(self, bundle: Bundle) -> evidence.Evidence:
        if not isinstance(bundle, evidence.Evidence):
            return read_evidence(self._path(bundle))
        refuse_inconsistent(bundle, None)
        return bundle

    def _dossier(self, model: str | None, version: str | None) -> "Dossier | None":
        if model is None or version is None:
            return None
        with self.ledger.read_if_any() as reader:
            if reader is None:
                return None
            from fairpolicy.registry.lineage import release_dossier

            return release_dossier(reader, model, version)

    def _output(self, output: StrPath, *inputs: object) -> Path:
        """Refuses a file that this call reads, or that the project rests on. Inputs are as `_data` gives them."""
        location, path = self.ledger.location, self._path(output)
        files = (each for each in inputs if isinstance(each, str | Path))
        refuse_overwriting(path, self._path(FILE_NAME), self._config_file, location.database, location.key_file, *files)
        return path


def listed_paths(given: StrPath | Iterable[StrPath] | None) -> list[StrPath]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _user_name() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):  # a container's user may have no name, and so may a service on Windows
        return f"uid {os.getuid()}" if os.name == "posix" else "unnamed user"
