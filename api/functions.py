"""The calls for a notebook. Each is the method of that name, of a `Project` in the current folder.

Those that read applications take no columns from fairpolicy.yaml: a call says all that it means.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from fairpolicy.project import Project
from fairpolicy.project.arguments import Bundle, InvestigateSettings, MeasureSettings, Policies, RemediateSettings
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.configuration import Configuration

if TYPE_CHECKING:
    from fairpolicy.analyses import Comparison, Remedies
    from fairpolicy.frames import Evidence, Verdict
    from fairpolicy.investigations import Investigation
    from fairpolicy.search import Alternatives


def measure(data: object = None, **settings: Unpack[MeasureSettings]) -> Evidence:
    """Measures scored applications, as `fairpolicy evidence` does.

    With `data` (a frame of pandas, Polars, Arrow or Spark, or any DATA of the command line), the settings
    name its columns as the options do: `approved="decision=approved"`, `groups=["sex", "age:25,62"]`.

    Without it they are arrays: `approved=y_pred`, `good_payer=y_true`, `groups={"sex": sex, "age:25,62": age}`,
    `group_probabilities={"race": {"White": p_white, "Black": p_black}}`. `Project.measure` lists the rest.
    """
    return Project(config=Configuration()).measure(data, **settings)


def check(evidence: Bundle, policy: Policies = None, *, record: bool = True) -> Verdict:
    """Judges evidence, or a bundle's file, as `fairpolicy check` does, and records the verdict in the ledger.

    `policy` is one or more shipped names or files. The default is that of fairpolicy.yaml, else the shipped ones.
    """
    return Project().check(evidence, policy, record=record)


def investigate(data: object = None, **settings: Unpack[InvestigateSettings]) -> Investigation:
    """Finds why there is a gap, as `fairpolicy investigate` does. See `Project.investigate`."""
    return _without_columns(settings.get("policy")).investigate(data, **settings)


def remediate(data: object = None, **settings: Unpack[RemediateSettings]) -> Remedies:
    """Searches for less discriminatory cut-offs, as `fairpolicy remediate` does. See `Project.remediate`."""
    return _without_columns(settings.get("policy")).remediate(data, **settings)


def alternatives(data: object, **settings: Any) -> Alternatives:
    """Searches for a less discriminatory model, as `fairpolicy alternatives` does. See `Project.alternatives`."""
    return _without_columns(settings.get("policy")).alternatives(data, **settings)


def compare_scores(data: object, **settings: Any) -> list[Comparison]:
    """Sets other scores beside the present decisions, with paired intervals. See `Project.compare_scores`."""
    return _without_columns(settings.get("policy")).compare_scores(data, **settings)


def _without_columns(policy: Policies) -> Project:
    configuration = Configuration() if policy else Project().configuration
    return Project(config=configuration.but(columns=Columns()))


def compare(
    before: Bundle, after: Bundle, *, gain: float | None = None, loss: float | None = None, policy: Policies = None
) -> Comparison:
    """Sets two bundles, or their files, side by side, as `fairpolicy compare` does."""
    return Project().compare(before, after, gain=gain, loss=loss, policy=policy)
