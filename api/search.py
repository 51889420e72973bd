"""The result of `alternatives`, as a notebook sees it."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from fairpolicy.analysis.alternatives.record import stored_search
from fairpolicy.analysis.alternatives.run import Cutoff, Search
from fairpolicy.analysis.mitigation import of_search, save_mitigation
from fairpolicy.analysis.notes import with_notes
from fairpolicy.core.errors import SettingError
from fairpolicy.core.messages import as_argument
from fairpolicy.reports.alternatives import conclusion, gap_name, save_page
from fairpolicy.schemas.records.search import Outcome
from fairpolicy.schemas.results import alternatives

if TYPE_CHECKING:
    import pandas as pd


class Alternatives(alternatives.Alternatives):
    """The baseline and every candidate. It keeps the training rows in memory, for `fit`."""

    _search: Search = PrivateAttr()

    @classmethod
    def of(cls, found: alternatives.Alternatives, search: Search) -> "Alternatives":
        result = cls.model_construct(**vars(found))
        result._search = search
        return result

    @property
    def conclusion(self) -> str:
        return conclusion(stored_search(self))

    @property
    def outcome(self) -> Outcome:
        return stored_search(self).outcome

    @property
    def gap_name(self) -> str:
        return gap_name(self.focus)

    def fit(self, choose: int | None = None) -> Any:
        """The chosen model, or that numbered `choose`, fitted on all the rows. Its class 1 is a bad payer."""
        if choose is None and self.cheapest is None and not self.chosen:
            raise SettingError("no candidate passes. To take one anyway, give its number as {@choose}")
        return self._search.fit(self.trial(self.chosen if choose is None else choose).number)

    def cutoff_for(self, model: Any, applicants: "pd.DataFrame | None" = None) -> Cutoff:
        """The cut-off at which a model from `fit` comes closest to the search's approval rate, and the rate it gives.

        A trial's own cut-off is on the scores of other fits. This one is set on the training rows, or on `applicants`.
        """
        return self._search.cutoff_for(model, applicants)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each trial. The baseline is number 0."""
        import pandas as pd

        columns = ["label", "uses_attribute", "cutoff", "approval_rate", "gap", "auc", "bad_rate", "profit"]
        columns += ["outcome", "off_rate", "safe", "on_frontier"]
        rows = [[getattr(each, name) for name in columns] for each in self.trials]
        return pd.DataFrame(rows, columns=columns).dropna(axis="columns", how="all")

    def save_mitigation(self, path: str | PathLike[str], choose: int | None = None) -> None:
        """Writes the choice with the whole search, for a registration's `mitigation`."""
        chosen = self if choose is None else self.but(chosen=self.trial(choose).number)
        save_mitigation(of_search(stored_search(chosen)), Path(path))

    def save_page(self, path: str | PathLike[str]) -> None:
        """As HTML or Markdown, by the name's ending."""
        save_page(stored_search(self), Path(path))

    def __repr__(self) -> str:
        return "\n".join([self.conclusion, self.to_frame().to_string(), *with_notes(self, spelling=as_argument).notes])

    __str__ = __repr__
