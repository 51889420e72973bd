"""fairpolicy init"""

import os
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from fairpolicy.cli.terminal import new_app, say, show, table
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.files import write_text

app = new_app()

_SCHEMA_FOLDER = "schemas"


class _Starter(NamedTuple):
    template: str
    """Within the installed package."""
    schema: str
    purpose: str


_STARTERS = {
    "fairpolicy.yaml": _Starter("cli/starter/fairpolicy.yaml", "configuration", "what your columns mean"),
    "policies/bank-fairness.yaml": _Starter("cli/starter/policy.yaml", "policy", "your policy"),
    "policies/tests/bank-fairness.yaml": _Starter("cli/starter/cases.yaml", "cases", "its tests"),
    "model/registration.yaml": _Starter("cli/starter/registration.yaml", "registration", "a version, to register"),
    "model/model-card.yaml": _Starter("reports/templates/model-card.yaml", "model-card", "its model card"),
    "model/datasheet.yaml": _Starter("reports/templates/datasheet.yaml", "datasheet", "its datasheet"),
}


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Default: this folder.")] = Path()) -> None:
    """Write a configuration, a policy with tests, and model documents to edit. Your own files are kept."""
    wanted = {}
    for name, starter in _STARTERS.items():
        schema = f"{_SCHEMA_FOLDER}/{starter.schema}.schema.json"
        tie = f"# yaml-language-server: $schema={'../' * name.count('/') or './'}{schema}\n"
        wanted[name] = tie + _shipped(starter.template)
        wanted[schema] = _shipped(f"schemas/{starter.schema}.schema.json")
    for parent in {parent for name in wanted for parent in (folder / name).parents}:
        if os.path.lexists(parent) and not parent.is_dir():
            raise InputError("is in the way: a folder of that name is needed", parent)
    kept = {name for name in wanted if os.path.lexists(folder / name)}
    for name in wanted.keys() - kept:
        write_text(folder / name, wanted[name])
    rows = [[name, each.purpose, "kept as it was" if name in kept else "written"] for name, each in _STARTERS.items()]
    show(table(["File", "For", ""], rows))
    say(f"An editor completes and checks them from {folder / _SCHEMA_FOLDER}. Next: edit {folder / 'fairpolicy.yaml'}")


def _shipped(path: str) -> str:
    from importlib.resources import files

    package, _, rest = path.partition("/")
    return files(f"fairpolicy.{package}").joinpath(rest).read_text(encoding="utf-8")
