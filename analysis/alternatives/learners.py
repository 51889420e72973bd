"""The learners, and what can be varied in each. Only this file and `training` need scikit-learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from fairpolicy.core.errors import LimitError, SettingError
from fairpolicy.core.formatting import suggestion
from fairpolicy.core.normalise import flag_key
from fairpolicy.evidence.tally.labels import written

MOST_GRID_POINTS = 200
Parameters = dict[str, Any]


@dataclass(frozen=True)
class Learner:
    name: str
    estimator: Any
    """Not fitted. It learns 1 for a bad payer and 0 for a good one."""
    variants: Sequence[Parameters] = ()
    """Other hyperparameters to try."""
    seeded: Sequence[str] = ()
    """The parameters that hold a seed which matters."""
    monotone: str | None = None
    """The parameter that takes a direction for each feature."""
    fit_arguments: Parameters = field(default_factory=dict)
    is_single_threaded: bool = False

    @property
    def weights_argument(self) -> str | None:
        estimator, path = self.estimator, ""
        while isinstance(estimator, Pipeline):
            name, estimator = estimator.steps[-1]
            path += f"{name}__"
        return f"{path}sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def learner_of(given: object, inputs: pd.DataFrame, seed: int, grid: Mapping[str, Sequence[Any]] | None) -> Learner:
    """`given` is the name of one of ours, or a scikit-learn classifier."""
    ours = {"logistic": _logistic, "boosting": _boosting}
    if isinstance(given, str) and given not in ours:
        raise SettingError("{@learner} cannot be {name!q}. {hint}", name=given, hint=suggestion(given, ours))
    learner = ours[given](inputs, seed) if isinstance(given, str) else _own(given, inputs, seed)
    if grid is None:
        return learner
    known = learner.estimator.get_params()
    for name in grid:
        if name not in known:
            raise SettingError(
                "{@grid} names {name!q}, which the learner lacks. {hint}", name=name, hint=suggestion(name, known)
            )
    if len(points := ParameterGrid(dict(grid))) > MOST_GRID_POINTS:
        raise LimitError(f"the grid has {len(points):,} points; the limit is {MOST_GRID_POINTS}")
    return replace(learner, variants=[each for each in points if each])


def _is_number(values: "pd.Series[Any]") -> bool:
    return pd.api.types.is_numeric_dtype(values)


def as_labels(frame: pd.DataFrame) -> np.ndarray:
    """Each value in one spelling, so that the fitted model knows a category however new data writes it."""
    columns = []
    for _, values in frame.items():
        codes, distinct = pd.factorize(values)
        columns.append(np.array([*(str(flag_key(written(each))) for each in distinct), ""], object)[codes])
    return np.column_stack(columns)


def _logistic(inputs: pd.DataFrame, seed: int) -> Learner:
    numbers = [name for name, values in inputs.items() if _is_number(values)]
    filled = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    encoded = make_pipeline(FunctionTransformer(as_labels), OneHotEncoder(handle_unknown="ignore"))
    steps = [("numbers", make_pipeline(filled, StandardScaler()), numbers)]
    steps.append(("labels", encoded, [name for name in inputs if name not in numbers]))
    pipeline = Pipeline([("columns", ColumnTransformer(steps)), ("model", LogisticRegression(max_iter=1000))])
    # C is set against the sum of the losses, so it takes a smaller one to restrain a larger sample.
    variants = [{"model__C": float(f"{each / len(inputs):.1g}")} for each in (100, 10)]
    return Learner("logistic", pipeline, variants, is_single_threaded=True)


def _boosting(inputs: pd.DataFrame, seed: int) -> Learner:
    from lightgbm import LGBMClassifier

    encoded = make_pipeline(
        FunctionTransformer(as_labels), OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    )
    # A step for each feature keeps their order, on which the monotone constraints rely.
    steps = [(f"f{at}", "passthrough" if _is_number(inputs[it]) else encoded, [it]) for at, it in enumerate(inputs)]
    model = LGBMClassifier(
        n_estimators=150,
        learning_rate=0.05,
        num_leaves=15,
        min_child_samples=50,
        subsample=0.8,
        subsample_freq=1,
        random_state=seed,
        n_jobs=1,
        deterministic=True,
        force_col_wise=True,
        verbose=-1,
    )
    labels = [at for at, (_, step, _) in enumerate(steps) if step is encoded]
    return Learner(
        "boosting",
        Pipeline([("columns", ColumnTransformer(steps).set_output(transform="default")), ("model", model)]),
        [{"model__num_leaves": 4}, {"model__num_leaves": 40}, {"model__colsample_bytree": 0.3}],
        seeded=["model__random_state"],
        monotone="model__monotone_constraints",
        fit_arguments={"model__categorical_feature": labels} if labels else {},
        is_single_threaded=True,
    )


def _own(given: Any, inputs: pd.DataFrame, seed: int) -> Learner:
    if not all(hasattr(given, name) for name in ("fit", "get_params")) or isinstance(given, type):
        raise SettingError("{@learner} should be logistic, boosting, or a scikit-learn classifier or pipeline")
    if not hasattr(given, "predict_proba") and not hasattr(given, "decision_function"):
        raise SettingError("{@learner} gives no score: it needs predict_proba or decision_function")
    estimator = clone(given)
    parameters = estimator.get_params()
    seeded = [name for name in parameters if name.rpartition("__")[2] == "random_state"]
    estimator.set_params(**{name: seed for name in seeded if parameters[name] is None})
    # Inside a pipeline, there is no knowing which column a constraint would fall on.
    monotone = next(
        (name for name in ("monotonic_cst", "monotone_constraints") if parameters.get(name, 0) is None), None
    )
    final = estimator
    while isinstance(final, Pipeline):
        final = final.steps[-1][1]
    return Learner(type(final).__name__, estimator, seeded=seeded, monotone=monotone)
