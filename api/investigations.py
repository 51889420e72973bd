"""The result of `investigate`, as a notebook sees it."""

from typing import TYPE_CHECKING, Literal

from fairpolicy.analysis.investigation.words import with_words
from fairpolicy.core.messages import as_argument
from fairpolicy.schemas.results import investigation

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = ("attribute", "group", "reference", "segment", "measure", "gap", "ratio", "adjusted_p_value", "controlled_gap")


class Investigation(investigation.Investigation):
    """Each group against its reference, and the features behind each gap."""

    def to_frame(self, part: Literal["comparisons", "drivers", "segment_splits"] = "comparisons") -> "pd.DataFrame":
        """A row for each entry. The figures after controls are in columns that start with `controlled_`."""
        import pandas as pd

        rows = [each.model_dump(exclude={"not_controlled"}) for each in getattr(self, part)]
        return pd.json_normalize(rows, sep="_").dropna(axis="columns", how="all")

    def __repr__(self) -> str:
        table = self.to_frame().filter(_SHOWN).to_string(index=False)
        return "\n".join([*self.finding, "", table, "", *with_words(self, as_argument).notes]).rstrip()

    __str__ = __repr__
