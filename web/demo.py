"""The demo's console, which has a link for each role.

The demo leaves `team.db`, `demo.key`, each role's private key as `keys/ROLE.pem`, and `keys/demo.txt`, which holds
the ledger's public key (`Project.public_key(output=...)`) and so marks that ledger, and no other, as the demo's.
"""

from functools import partial
from pathlib import Path

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.files import MEGABYTE, read_bytes
from fairpolicy.project import Project
from fairpolicy.web.sessions import ProjectMaker

_ROLES = ("modeller", "approver", "admin", "operator", "reader")


def demo_roles(folder: Path) -> dict[str, ProjectMaker]:
    """The environment has no say, so that a bank's own FAIRPOLICY_LEDGER is never opened."""
    in_demo = partial(Project, folder, ledger="team.db", key="demo.key", environment={})
    marker = folder / "keys" / "demo.txt"
    if not marker.is_file() or read_bytes(marker, MEGABYTE).strip() != in_demo().public_key().key.encode():
        raise RefusedError(
            "is not a folder that `fairpolicy demo` left, and only that has a link for each role", folder
        )
    keys = {role: f"keys/{role}.pem" for role in _ROLES}
    return {role: partial(in_demo, person_key=key) for role, key in keys.items() if (folder / key).is_file()}
