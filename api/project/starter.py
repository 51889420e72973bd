"""The files that a new project starts with."""

import os
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from fairpolicy.core.errors import WriteError
from fairpolicy.core.files import write_text
from fairpolicy.schemas.results.files import StarterFile


class _Starter(NamedTuple):
    template: str
    """Within the installed package."""
    schema: str
    purpose: str


_STARTERS = {
    "fairpolicy.yaml": _Starter("starter/fairpolicy.yaml", "configuration", "what your columns mean"),
    "policies/bank-fairness.yaml": _Starter("starter/policy.yaml", "policy", "your policy"),
    "policies/tests/bank-fairness.yaml": _Starter("starter/cases.yaml", "cases", "its tests"),
    "model/registration.yaml": _Starter("starter/registration.yaml", "registration", "a version, to register"),
    "model/model-card.yaml": _Starter("reports/templates/model-card.yaml", "model-card", "its model card"),
    "model/datasheet.yaml": _Starter("reports/templates/datasheet.yaml", "datasheet", "its datasheet"),
}


def write_starters(folder: Path) -> list[StarterFile]:
    wanted: dict[str, str] = {}
    for name, starter in _STARTERS.items():
        schema = f"schemas/{starter.schema}.schema.json"
        tie = f"# yaml-language-server: $schema={'../' * name.count('/') or './'}{schema}\n"
        wanted |= {name: tie + _shipped(starter.template), schema: _shipped(schema)}
    for parent in {parent for name in wanted for parent in (folder / name).parents}:
        if os.path.lexists(parent) and not parent.is_dir():
            raise WriteError("is in the way: a folder of that name is needed", parent)
    new = {name for name in wanted if not os.path.lexists(folder / name)}
    for name in new:
        write_text(folder / name, wanted[name])
    return [StarterFile(name=name, purpose=each.purpose, written=name in new) for name, each in _STARTERS.items()]


def _shipped(path: str) -> str:
    folder, _, rest = path.partition("/")
    within = files("fairpolicy") / folder if folder == "starter" else files(f"fairpolicy.{folder}")
    return within.joinpath(rest).read_text(encoding="utf-8")
