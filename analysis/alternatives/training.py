"""Fitting one recipe on each fold, so that every applicant is scored by a model that did not learn from them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from fairpolicy.analysis.alternatives.learners import Learner
from fairpolicy.analysis.alternatives.recipes import Recipe, Stopped
from fairpolicy.analysis.contest.entrants import Applicants, Score
from fairpolicy.analysis.rows import BAD, NOT_KNOWN, Codes, Flags
from fairpolicy.schemas.columns import ScoreMeans

_MOST_REPEATS = 25
"""More rows than this with the same features are a common kind of applicant, which every fold has to learn from."""


def deal_folds(inputs: pd.DataFrame, outcome: Codes, folds: int, seed: int) -> Codes:
    """Each row's fold. Rows with the same features may be one applicant, so they share a fold."""
    content = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    _, kind, sizes = np.unique(content, return_inverse=True, return_counts=True)
    units = np.where(sizes[kind] <= _MOST_REPEATS, kind, len(sizes) + np.arange(len(kind)))
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    outcomes = pd.Series(outcome).groupby(unit).min().to_numpy()
    return _dealt(content[first], outcomes, folds, seed)[unit]


def _dealt(content: np.ndarray, outcome: Codes, folds: int, seed: int) -> Codes:
    """Every fold gets its share of each outcome, and the order of the rows plays no part."""
    in_order = np.argsort(content, kind="stable")
    in_order = in_order[np.argsort(outcome[in_order], kind="stable")]
    shuffled = in_order[np.random.default_rng(seed).permutation(len(content))]
    dealt = np.empty(len(content), np.intp)
    dealt[shuffled[np.argsort(outcome[shuffled], kind="stable")]] = np.arange(len(content)) % folds
    return dealt


def held_constant(frame: pd.DataFrame, features: list[str], constants: dict[str, "pd.Series[Any]"]) -> pd.DataFrame:
    """Drops features without changing the frame's shape, on which a pipeline may rely. The frame may lack them."""
    first = np.zeros(len(frame), int)
    return frame.assign(**{name: value.array.take(first) for name, value in constants.items()})[features]


class Trainer:
    def __init__(
        self, learner: Learner, inputs: pd.DataFrame, applicants: Applicants, folds: int, seed: int, jobs: int | None
    ) -> None:
        self.learner, self.inputs, self._rows, self._folds = learner, inputs, applicants.rows, folds
        self._dealt = deal_folds(inputs, applicants.rows.outcome, folds, seed)
        self._means: ScoreMeans = "default" if hasattr(learner.estimator, "predict_proba") else "risk"
        # A user's own learner may keep all cores busy by itself.
        self._jobs = min(folds, jobs or ((os.cpu_count() or 1) if learner.is_single_threaded else 1))

    def out_of_fold(self, recipe: Recipe, should_stop: Callable[[], bool]) -> Score:
        scores = np.empty(len(self.inputs))

        def score_fold(fold: int) -> None:
            if should_stop():
                raise Stopped
            model, unseen = self.fit(recipe, self._dealt != fold), self.inputs[self._dealt == fold]
            if len(unseen):
                scores[self._dealt == fold] = self.scores_of(model, unseen).values

        with ThreadPoolExecutor(self._jobs) as pool:
            list((pool.map if self._jobs > 1 else map)(score_fold, range(self._folds)))
        return Score(recipe.method, scores, self._means)

    def scores_of(self, model: Any, inputs: pd.DataFrame) -> Score:
        found = model.predict_proba(inputs)[:, 1] if self._means == "default" else model.decision_function(inputs)
        return Score(self.learner.name, np.asarray(found, float), self._means)

    def fit(self, recipe: Recipe, among: Flags | None = None) -> Any:
        """On those of some rows that have an outcome. By default on all."""
        learnt = (self._rows.outcome != NOT_KNOWN) & (True if among is None else among)
        weights = None if self._rows.weight is None else self._rows.weight[learnt] / self._rows.weight[learnt].mean()
        if recipe.weights:
            weights = recipe.weights(learnt) * (1 if weights is None else weights)
        arguments = dict(self.learner.fit_arguments)
        if weights is not None and (name := self.learner.weights_argument):
            arguments[name] = weights
        model = clone(self.learner.estimator).set_params(**recipe.parameters)
        if recipe.without:
            model = Pipeline([("without", self._blinder(recipe.without)), ("learner", model)])
            arguments = {f"learner__{name}": value for name, value in arguments.items()}
        with config_context(enable_metadata_routing=False):
            return model.fit(self.inputs[learnt], (self._rows.outcome[learnt] == BAD).astype(int), **arguments)

    def _blinder(self, names: Sequence[str]) -> FunctionTransformer:
        def usual(values: "pd.Series[Any]") -> "pd.Series[Any]":
            return (values if values.isna().all() else values.mode()).iloc[:1].reset_index(drop=True)

        constants = {name: usual(self.inputs[name]) for name in names}
        return FunctionTransformer(held_constant, kw_args={"features": list(self.inputs), "constants": constants})
