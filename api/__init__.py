"""Policy as code for fair lending.

    project = fairpolicy.Project("models/card")
    evidence = project.measure("scored.csv", approved="decision=approved", groups=["sex", "age:25,62"])
    verdict = project.check(evidence)

Each name is imported on first use, so that the command line does not pay for those that it does not need.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairpolicy.analyses import Comparison as Comparison
    from fairpolicy.analyses import Remedies as Remedies
    from fairpolicy.core.errors import InputError as InputError
    from fairpolicy.frames import Evidence as Evidence
    from fairpolicy.frames import Verdict as Verdict
    from fairpolicy.functions import alternatives as alternatives
    from fairpolicy.functions import check as check
    from fairpolicy.functions import compare as compare
    from fairpolicy.functions import compare_scores as compare_scores
    from fairpolicy.functions import investigate as investigate
    from fairpolicy.functions import measure as measure
    from fairpolicy.functions import remediate as remediate
    from fairpolicy.investigations import Investigation as Investigation
    from fairpolicy.project import Project as Project
    from fairpolicy.reweighing import reweigh as reweigh
    from fairpolicy.scoring import scorer as scorer
    from fairpolicy.search import Alternatives as Alternatives

_HOMES = {
    "Alternatives": "search",
    "Comparison": "analyses",
    "Evidence": "frames",
    "InputError": "core.errors",
    "Investigation": "investigations",
    "Project": "project",
    "Remedies": "analyses",
    "Verdict": "frames",
    "alternatives": "functions",
    "check": "functions",
    "compare": "functions",
    "compare_scores": "functions",
    "investigate": "functions",
    "measure": "functions",
    "remediate": "functions",
    "reweigh": "reweighing",
    "scorer": "scoring",
}
__all__ = list(_HOMES)
__version__: str = import_module("fairpolicy.core").VERSION

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fairpolicy' has no attribute {name!r}")
        return getattr(import_module(f"fairpolicy.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
