"""What `alternatives` is asked, and what `alternatives --format json` prints."""

from typing import Literal, Self

from pydantic import Field

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.formatting import counted
from fairpolicy.schemas.base import Model, Names, Note, Number, Share
from fairpolicy.schemas.records.search import Search, SearchFacts, Trial
from fairpolicy.schemas.results.comparison import Change
from fairpolicy.schemas.results.remediation import Stakes
from fairpolicy.schemas.verdict import Result

TrainedMethod = Literal["reweighing", "drop-features", "hyperparameters", "monotone", "seed"]

# Together they keep a record well within the size of a YAML file.
_MOST_UNMET, _MOST_MOVES = 20, 3000
_FEWEST_MOVED = 10


class SearchRequest(Model):
    stakes: Stakes | None = None
    approval_rate: Share | None = Field(default=None, gt=0, lt=1)
    method: list[TrainedMethod] | None = None
    """By default, all that the learner allows."""
    trained_with_attribute: Names = Field(default=[])
    """The columns of scores whose training used a protected attribute."""
    folds: int = Field(default=5, ge=2, le=20)
    seed: int = Field(default=0, ge=0, lt=2**30)
    budget: Number | None = Field(default=None, gt=0)
    """In seconds."""
    jobs: int | None = Field(default=None, ge=1, le=256)
    """The folds that are trained at once."""


class Alternative(Trial):
    results: list[Result]
    """Every fairness rule, as `check` would judge these scores."""
    changes: list[Change] = Field(default=[])
    """Each gap and each measure of utility against the baseline's, with paired intervals."""


class Alternatives(SearchFacts):
    baseline: Alternative
    candidates: list[Alternative]
    """In the order in which they were tried, numbered from 1."""
    caveats: list[Note] = Field(default=[])
    """The notes, as codes and fields."""
    record: int | None = None
    """Its place in the ledger, where it was recorded with a version."""

    @property
    def trials(self) -> list[Alternative]:
        return [self.baseline, *self.candidates]

    def trial(self, number: int) -> Alternative:
        if not 0 <= number <= len(self.candidates):
            raise NotFoundError(f"there is no candidate {number}: {counted(len(self.candidates), 'was', 'were')} tried")
        return self.trials[number]

    def with_rounded_moves(self) -> Self:
        """Exact counts would give a small group's away, since each attribute's add up to the same total."""

        def tens(people: float) -> float:
            return round(people, -1) if people >= _FEWEST_MOVED else 0

        def rounded(trial: Alternative) -> Alternative:
            moves = (each for each in trial.moves if tens(each.applicants))
            return trial.but(
                moves=[it.but(applicants=tens(it.applicants), gain=tens(it.gain), lose=tens(it.lose)) for it in moves]
            )

        return self.but(baseline=rounded(self.baseline), candidates=[*map(rounded, self.candidates)])

    def as_record(self, notes: list[str]) -> Search:
        """With every trial, but who gains and loses only for the one that is shown, unless groups are few."""
        has_room = sum(len(each.moves) for each in self.trials) <= _MOST_MOVES

        def stored(trial: Alternative) -> Trial:
            moves = trial.moves[:_MOST_MOVES] if has_room or trial.number == self.shown else []
            kept = {name: getattr(trial, name) for name in Trial.model_fields}
            return Trial(**kept | {"moves": moves, "unmet": trial.unmet[:_MOST_UNMET]})

        facts = {name: getattr(self, name) for name in SearchFacts.model_fields}
        return Search(**facts | {"notes": notes}, trials=[*map(stored, self.with_rounded_moves().trials)])
