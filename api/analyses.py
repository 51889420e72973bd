"""The results of `remediate` and `compare`, as a notebook sees them."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from fairpolicy.analysis.mitigation import of_candidate, of_comparison, save_mitigation
from fairpolicy.analysis.notes import with_notes
from fairpolicy.core.errors import SettingError
from fairpolicy.core.messages import as_argument
from fairpolicy.schemas.results import comparison, remediation

if TYPE_CHECKING:
    import pandas as pd


class _Shown:
    """A result that shows as its frame, with its notes."""

    def to_frame(self) -> "pd.DataFrame":
        raise NotImplementedError

    def __repr__(self) -> str:
        assert isinstance(self, Remedies | Comparison)
        return "\n".join([self.to_frame().to_string(), *with_notes(self, spelling=as_argument).notes])

    __str__ = __repr__


class Remedies(_Shown, remediation.Remedies):
    """The candidates, best first."""

    def to_frame(self) -> "pd.DataFrame":
        """A row for each candidate, numbered from 1."""
        import pandas as pd

        columns = ["method", "cutoff", "cutoffs", "outcome", "safe", "cheapest", "margin", "chance_of_passing"]
        columns += remediation.Utility.model_fields
        rows = [vars(each) for each in self.candidates]
        return pd.DataFrame(rows, range(1, len(rows) + 1), columns).dropna(axis="columns", how="all")

    def save_mitigation(self, path: str | PathLike[str], choose: int | None = None) -> None:
        """Writes the best candidate, or that numbered `choose`, for a registration's `mitigation`."""
        if (candidate := self.chosen(choose)) is None:
            raise SettingError("no candidate passes. To take one anyway, give its number as {@choose}")
        save_mitigation(of_candidate(self, candidate), Path(path))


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
        save_mitigation(of_comparison(self), Path(path))
