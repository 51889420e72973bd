"""Policy as code for fair lending.

    evidence = fairpolicy.measure(frame, approved="decision=approved", groups=["sex", "age:25,62"])
    verdict = fairpolicy.check(evidence)

Each name is imported on first use, so that the command line does not pay for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairpolicy._check import check as check
    from fairpolicy._measure import measure as measure
    from fairpolicy._remediate import Comparison as Comparison
    from fairpolicy._remediate import Remedies as Remedies
    from fairpolicy._remediate import compare as compare
    from fairpolicy._remediate import remediate as remediate
    from fairpolicy._results import Evidence as Evidence
    from fairpolicy._results import Verdict as Verdict
    from fairpolicy._reweigh import reweigh as reweigh
    from fairpolicy.schemas.errors import InputError as InputError

_HOMES = {
    "Comparison": "_remediate",
    "Evidence": "_results",
    "InputError": "schemas.errors",
    "Remedies": "_remediate",
    "Verdict": "_results",
    "check": "_check",
    "compare": "_remediate",
    "measure": "_measure",
    "remediate": "_remediate",
    "reweigh": "_reweigh",
}
__all__ = list(_HOMES)

__version__: str = import_module("fairpolicy.schemas").VERSION

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'fairpolicy' has no attribute {name!r}")
        return getattr(import_module(f"fairpolicy.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
