"""fairpolicy.remediate and fairpolicy.compare"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairpolicy._results import Evidence
from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
from fairpolicy.evidence.sources import open_source
from fairpolicy.remediation.comparison import compare_evidence
from fairpolicy.remediation.mitigation import mitigation_yaml, of_candidate, of_comparison, refuse_losing
from fairpolicy.remediation.remedies import columns_wanted, find_remedies
from fairpolicy.remediation.utility import stakes_of
from fairpolicy.schemas import comparison, remediation
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.configuration import load_configuration
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.files import write_text
from fairpolicy.schemas.mistakes import validated

if TYPE_CHECKING:
    import pandas as pd


class _Shown:
    """A result that shows as its frame, with its notes."""

    notes: list[str]

    def to_frame(self) -> "pd.DataFrame":
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join([self.to_frame().to_string(), *self.notes])

    __str__ = __repr__


class Remedies(_Shown, remediation.Remedies):
    """The candidates, best first."""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each candidate, numbered from 1."""
        import pandas as pd

        columns = ["method", "cutoff", "cutoffs", "outcome", "margin", *remediation.Utility.model_fields]
        rows = [vars(each) for each in self.candidates]
        return pd.DataFrame(rows, range(1, len(rows) + 1), columns).dropna(axis="columns", how="all")

    def save_mitigation(self, path: str | PathLike[str], choose: int | None = None) -> None:
        """Writes the best candidate, or that numbered `choose`, for `fairpolicy model register`."""
        if not 1 <= (1 if choose is None else choose) <= len(self.candidates):
            raise InputError(f"there is no candidate {choose}: {len(self.candidates)} were found")
        candidate = self.candidates[(choose or 1) - 1]
        if candidate.cutoff_outcome == "fail" and choose is None:
            raise InputError("no candidate passes. To take one anyway, give its number as `choose`")
        refuse_losing(Path(path))
        write_text(Path(path), mitigation_yaml(of_candidate(self, candidate)))


class Comparison(_Shown, comparison.Comparison):
    """Each gap and each measure of utility, before and after."""

    def to_frame(self) -> "pd.DataFrame":
        """By attribute and metric. The attribute of a measure of utility is empty."""
        import pandas as pd

        rows = [
            vars(each)
            | {side: figure and figure.value for side, figure in (("before", each.before), ("after", each.after))}
            | {"attribute": each.attribute or ""}
            for each in (*self.gaps, *self.utility)
        ]
        columns = ["attribute", "metric", "before", "after", "change", "direction", "beyond_noise"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])

    def save_mitigation(self, path: str | PathLike[str]) -> None:
        """Writes the trade-off, for `fairpolicy model attach --kind mitigation`."""
        refuse_losing(Path(path))
        write_text(Path(path), mitigation_yaml(of_comparison(self)))


def remediate(
    data: object = None,
    *,
    policy: str | Path | Sequence[str | Path] | None = None,
    gain: float | None = None,
    loss: float | None = None,
    per_group: str | None = None,
    segment: str | Sequence[str] | None = None,
    margin: float | None = None,
    approve_at_least: float | None = None,
    approve_at_most: float | None = None,
    seed: int | None = None,
    **columns: Any,
) -> Remedies:
    """Searches for less discriminatory cut-offs, as `fairpolicy remediate` does.

    `data` and `columns` (groups, score, good_payer and so on) are as for `measure`: names, or arrays.
    `per_group` also tries a cut-off for each group of that attribute, which is legally risky.
    """
    if data is None:
        from fairpolicy._arrays import frame_of_arrays

        data, columns = frame_of_arrays(dict.fromkeys(Columns.model_fields) | columns)
    settings = validated(Columns, columns)
    asked = {"stakes": stakes_of(gain, loss), "per_group": per_group, "segments": segment, "margin": margin}
    limits = {"approve_at_least": approve_at_least, "approve_at_most": approve_at_most, "seed": seed}
    request = validated(remediation.Request, asked | limits)
    if policy is None:
        policy = load_configuration().policies or DEFAULT_POLICIES
    policies = load_policies([policy] if isinstance(policy, str | Path) else policy)
    source = open_source(data, columns_wanted(settings, request))
    return Remedies.model_construct(**vars(find_remedies(source, settings, policies, request)))


def compare(
    before: Evidence | str | Path, after: Evidence | str | Path, *, gain: float | None = None, loss: float | None = None
) -> Comparison:
    """Sets two bundles, or their files, side by side, as `fairpolicy compare` does."""
    first, second = (Evidence.load(each) if isinstance(each, str | Path) else each for each in (before, after))
    return Comparison.model_construct(**vars(compare_evidence(first, second, stakes_of(gain, loss))))
