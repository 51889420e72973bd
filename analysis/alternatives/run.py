"""`alternatives`: score each candidate out of fold, let it approve as many as the baseline, and ask the engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairpolicy.analysis.alternatives import recipes, weights
from fairpolicy.analysis.alternatives.held_out import confirm_training
from fairpolicy.analysis.alternatives.inputs import ROW_NUMBER, Prohibited, inputs_of, refuse_forbidden
from fairpolicy.analysis.alternatives.judging import Origin, Scoreboard, counts_behind
from fairpolicy.analysis.alternatives.recipes import Recipe, Stopped
from fairpolicy.analysis.contest.entrants import Entrant, Score, cutoff_for
from fairpolicy.analysis.contest.reading import ScoreColumn, read_applicants
from fairpolicy.analysis.cutoffs.run import fairness_policies
from fairpolicy.analysis.notes import with_notes
from fairpolicy.analysis.rows import BAD, GOOD
from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.core.formatting import suggestion
from fairpolicy.core.normalise import column_key
from fairpolicy.engine.limits import allowance_used
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.sources.base import Source, needs_extra
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, GroupColumn
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.results.alternatives import Alternative, Alternatives, SearchRequest, TrainedMethod
from fairpolicy.schemas.split import Split
from fairpolicy.schemas.verdict import Result

if TYPE_CHECKING:
    from fairpolicy.analysis.alternatives.training import Trainer

_LEAST_OF_EACH_OUTCOME = 50
_USUAL_CANDIDATES = 20


class Cutoff(NamedTuple):
    value: float
    approval_rate: float
    """Tied scores, as from a shallow tree, can keep it from the rate that is wanted."""


@dataclass(frozen=True)
class Plan:
    """What to try."""

    request: SearchRequest
    features: Sequence[GroupColumn] = ()
    learner: object = "boosting"
    grid: Mapping[str, Sequence[Any]] | None = None
    brought: Sequence[ScoreColumn] = ()
    own_frame: pd.DataFrame | None = None
    """The user's rows, which the source also has with their `ROW_NUMBER`."""
    split: Split | None = None
    recorded_splits: Sequence[Split] = field(default=())
    prohibited: Prohibited = field(default_factory=Prohibited)

    @property
    def id_columns(self) -> list[str]:
        return [each.id_column for each in ([self.split] if self.split else self.recorded_splits)]

    def columns_wanted(self, columns: Columns) -> list[str]:
        """For `open_source`."""
        named = [*(each.column for each in self.features), *(each.column for each in self.brought)]
        return [*columns.names_read, *named, *self.id_columns]


class Search:
    def __init__(self, source: Source, columns: Columns, policies: Sequence[Policy], plan: Plan) -> None:
        """Reads the rows, and refuses whatever can be refused before any training."""
        self._plan, self._request, self._columns, self._file = plan, plan.request, columns, source.name
        self._policies, self._features = fairness_policies(policies), [each.column for each in plan.features]
        self._needs = strictest_needs(self._policies)
        self._refuse_incomplete()
        if plan.features:
            with needs_extra("alternatives", "training a model"):
                from fairpolicy.analysis.alternatives import learners, training

                if plan.learner == "boosting":
                    import lightgbm  # noqa: F401
        identity = source.identify()
        numbered = [] if plan.own_frame is None else [GroupColumn(ROW_NUMBER)]
        wanted = [*plan.features, *numbered]
        self._reading = read_applicants(source, columns, self._needs, plan.brought, wanted, decisions=False)
        self._data, self._applicants = identity(), self._reading.applicants
        self._split = confirm_training(source, self._data, plan.split, plan.recorded_splits)
        self._rate, rows = self._approval_rate(), self._applicants.rows
        self._notes = [*self._reading.notes, *([] if self._split else [Note.of("no-split")])]
        self._recipes: dict[int, Recipe] = {}
        self._trainer: Trainer | None = None
        self._done = 0.0
        if plan.features:
            if min((rows.outcome == each).sum() for each in (GOOD, BAD)) < _LEAST_OF_EACH_OUTCOME:
                raise DataError(
                    f"training needs at least {_LEAST_OF_EACH_OUTCOME} good payers, and as many bad ones", source.name
                )
            inputs, request = inputs_of(rows, self._features, plan.own_frame), plan.request
            learner = learners.learner_of(plan.learner, inputs, request.seed, plan.grid)
            self._trainer = training.Trainer(
                learner, inputs, self._applicants, request.folds, request.seed, request.jobs
            )

    def _refuse_incomplete(self) -> None:
        plan, columns = self._plan, self._columns
        if not columns.has_outcomes:
            raise SettingError("a search for models needs the outcome: give {@good_payer:COL=VALUE}")
        if not plan.features and not (plan.brought and columns.score):
            raise SettingError(
                "name the model's inputs with {@features:COL}, or compare columns of scores:"
                " the present one as {@score:COL}, and each other as {@candidate:COL}"
            )
        if self._request.approval_rate is None and not columns.has_decisions:
            raise SettingError("say how many to approve: {@approval_rate:X}, or the present decisions")
        if any(each.cutoff is not None for each in plan.brought):
            raise SettingError(
                "every candidate approves as many as the baseline, so {@candidate} takes no cut-off here"
            )
        brought = [each.column for each in plan.brought]
        for name in self._request.trained_with_attribute:
            if column_key(name) not in map(column_key, filter(None, [*brought, columns.score])):
                cause = "{@trained_with_attribute} names {name!q}, but no {@candidate} does. {hint}"
                raise SettingError(cause, name=name, hint=suggestion(name, brought))
        refuse_forbidden(self._features, columns, plan.id_columns, plan.prohibited)

    def _approval_rate(self) -> float:
        rate = self._request.approval_rate or self._applicants.share_of(self._applicants.rows.approved)
        if not 0 < rate < 1:
            raise SettingError("the present decisions are all the same. Say how many to approve: {@approval_rate:X}")
        return rate

    def run(self, progress: Callable[[float], None], why_stop: Callable[[], Any]) -> Alternatives:
        """`why_stop` is asked before each fit. The baseline is always finished."""
        self._progress, self._should_stop, self._planned = (
            progress,
            lambda: bool(why_stop()),
            1 + len(self._plan.brought),
        )
        # Until the baseline shows which gaps there are to close, the number of candidates is a guess.
        self._planned += _USUAL_CANDIDATES * bool(self._trainer)
        present, unchanged, stopped = self._reading.present, Recipe("unchanged"), None
        baseline = self._entered(present or self._trained(unchanged, lambda: False))
        self._board = Scoreboard(
            self._applicants, self._policies, self._request.stakes, baseline, self._rate, self._file
        )
        self._add(baseline, None if present else unchanged)
        if self._request.stakes and self._board.trials[0].profit is None:
            raise SettingError(
                "profit needs the outcomes of both the approved and the declined. Leave out {@gain} and {@loss}"
            )
        try:
            for score in self._reading.brought:
                self._add(self._entered(score), None)
            if self._trainer:
                self._vary(*(self._try(unchanged) if present else (baseline, self._board.trials[0])))
        except Stopped:
            stopped = why_stop()
        except KeyboardInterrupt:
            stopped = "interrupted"
        return self._result(stopped)

    def fit(self, number: int) -> Any:
        """That trial's model, fitted on all the rows that have an outcome."""
        if self._trainer is None or number not in self._recipes:
            raise SettingError("candidate {number} is a column of scores, so there is no model to fit", number=number)
        return self._trainer.fit(self._recipes[number])

    def cutoff_for(self, model: Any, applicants: pd.DataFrame | None) -> Cutoff:
        if self._trainer is None:
            raise SettingError("only columns of scores were compared, so there is no model to set a cut-off for")
        inputs = self._trainer.inputs
        if applicants is None:
            score, counts = self._trainer.scores_of(model, inputs), self._applicants.headcount
        else:
            score, counts = self._trainer.scores_of(model, applicants.filter(list(inputs))), np.ones(len(applicants))
        value = cutoff_for(score, self._rate, counts)
        return Cutoff(value, float(np.average(score.values <= value, weights=counts)))

    def _vary(self, unchanged: Entrant, trial: Alternative) -> None:
        """The methods that most often close a gap come first, in case the search is stopped."""
        assert self._trainer
        assert unchanged.score
        trainer, learner, applicants, score = self._trainer, self._trainer.learner, self._applicants, unchanged.score
        gaps = self._board.gaps_to_close(trial)
        ways: dict[str, Callable[[], list[Recipe]]] = {
            "drop-features": lambda: recipes.without_drivers(applicants, self._features, score, gaps),
            "hyperparameters": lambda: recipes.with_hyperparameters(learner.variants),
            "monotone": lambda: recipes.with_monotone_effects(learner.monotone, trainer.inputs, applicants),
            "seed": lambda: recipes.with_seeds(learner.seeded, self._request.seed),
        }
        methods = self._request.method or get_args(TrainedMethod)
        others = [recipe for method, way in ways.items() if method in methods for recipe in way()]
        reweighs = bool("reweighing" in methods and gaps and learner.weights_argument)
        self._planned = len(self._board.trials) + len(others) + weights.POINTS * reweighs
        if not learner.weights_argument:
            self._notes.append(Note.of("takes-no-weights", learner=learner.name))
        if reweighs:
            self._trace_weights(unchanged, gaps)
        for recipe in others:
            self._try_variant(recipe)

    def _trace_weights(self, unchanged: Entrant, gaps: list[Result]) -> None:
        gap, attributes = gaps[0], [each.attribute or "" for each in gaps]
        measure = METRICS[gap.metric].measures[0]

        def signed(entrant: Entrant) -> float:
            group, reference = (each.estimate(measure) for each in counts_behind(gap, entrant.evidence))
            return float(reference - group)

        whole = signed(unchanged) or 1
        allowed = 1 / max(1, allowance_used(gap))
        # Where the group that is approved less repays more often, the usual weights widen the gap.
        for sign in (1, -1):
            left = {0.0: 1.0}
            while not weights.only_widens(left):
                if len(left) > weights.POINTS or not (strength := weights.next_strength(left, allowed)):
                    return
                recipe = weights.with_weights(self._applicants, attributes, self._needs, sign * strength)
                if not (entrant := self._try_variant(recipe)):
                    return
                left[strength] = float(np.nan_to_num(signed(entrant) / whole))
            self._planned += len(left) - 1
            self._notes.append(Note.of("weights-reversed" if sign > 0 else "weights-do-not-help"))

    def _trained(self, recipe: Recipe, should_stop: Callable[[], bool]) -> Score:
        assert self._trainer
        return self._trainer.out_of_fold(recipe, should_stop)

    def _try(self, recipe: Recipe) -> tuple[Entrant, Alternative]:
        entrant = self._entered(self._trained(recipe, self._should_stop))
        return entrant, self._add(entrant, recipe)

    def _try_variant(self, recipe: Recipe) -> Entrant | None:
        try:
            entrant = self._entered(self._trained(recipe, self._should_stop))
        except Stopped:
            raise
        except Exception as error:
            # A learner may not take weights, a constant column or a point of the grid. Its words could quote a row.
            self._notes.append(Note.of("not-trained", method=recipe.method, error=type(error).__name__))
            return None
        self._add(entrant, recipe)
        return entrant

    def _entered(self, score: Score) -> Entrant:
        return self._applicants.at_cutoff(score, self._applicants.cutoff_for(score, self._rate))

    def _add(self, entrant: Entrant, recipe: Recipe | None) -> Alternative:
        assert entrant.score
        if recipe:
            origin = Origin(recipe.method, recipe.settings, recipe.weights is not None)
            self._recipes[len(self._board.trials)] = recipe
        else:
            marked = column_key(entrant.score.name) in map(column_key, self._request.trained_with_attribute)
            origin = Origin("score-column", {"column": entrant.score.name}, marked or None)
        trial = self._board.add(entrant, origin)
        if trial.off_rate:
            self._notes.append(
                Note.of("other-approval-rate", score=trial.label, reached=trial.approval_rate, wanted=self._rate)
            )
        self._done = max(self._done, min(1, len(self._board.trials) / self._planned))
        self._progress(self._done)
        return trial

    def _result(self, stopped: Any) -> Alternatives:
        trainer, request, stakes = self._trainer, self._request, self._request.stakes
        found = Alternatives(
            data=self._data,
            split=self._split,
            where=self._columns.where,
            applicants=len(self._applicants.rows),
            policies=[each.name for each in self._policies],
            learner=trainer.learner.name if trainer else None,
            features=self._features,
            folds=request.folds if trainer else None,
            seed=request.seed,
            approval_rate=self._rate,
            gain=stakes.gain if stakes else None,
            loss=stakes.loss if stakes else None,
            stopped=stopped,
            **self._board.conclusions(),
        )
        applies = {
            f"stopped-{stopped}": stopped,
            "none-is-safe": found.cheapest is not None and found.safe is None,
            "trained-with-attribute": any(each.uses_attribute for each in found.trials),
            "scores-as-given": any(each.method == "score-column" for each in found.trials),
            "outcomes-one-sided": any(each.accuracy is None for each in found.trials),
        }
        return with_notes(found, [*(Note.of(code) for code, does in applies.items() if does), *self._notes])
