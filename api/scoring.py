"""fairpolicy.scorer"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.core.formatting import suggestion
from fairpolicy.engine.judge import judge_figures
from fairpolicy.engine.limits import allowance_used
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.project import Project
from fairpolicy.project.arguments import Policies
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.policy import Policy, Rule


def scorer(
    groups: Any,
    *,
    bad_payer: object,
    approval_rate: float | None = None,
    cutoff: float | None = None,
    policy: Policies = None,
    rules: str | Sequence[str] | None = None,
) -> "PolicyScorer":
    """A scikit-learn scorer: the share of the tightest limit that is left. 1 is no gap, and below 0 a breach.

        fairness = fairpolicy.scorer({"sex": loans["sex"], "age:25,62": loans["age"]}, bad_payer=1, approval_rate=0.7)
        GridSearchCV(model, grid, scoring={"auc": "roc_auc", "fairness": fairness}, refit="fairness").fit(X, y)

    `groups` are a frame, a Series or a dict of them, indexed like X. They are looked up for each fold, so the model
    never sees them. `bad_payer` is the value of y for a loan that was not repaid. Applicants are approved up to
    `approval_rate`, or to a `cutoff` on the probability of default, or else as the model predicts. By default it
    scores every limit on a rate. `rules` names others, such as calibration-bias.
    """
    if approval_rate is not None and cutoff is not None:
        raise SettingError("give {@approval_rate} or {@cutoff}, not both")
    if not all(0 < each < 1 for each in (approval_rate, cutoff) if each is not None):
        raise SettingError("{@approval_rate} and {@cutoff} lie between 0 and 1")
    if not isinstance(groups, Mapping | pd.DataFrame):
        groups = {getattr(groups, "name", None) or "group": groups}
    columns = {str(name): values for name, values in groups.items()}
    if not all(it is None or (isinstance(it, pd.Series) and it.index.is_unique) for it in columns.values()):
        raise DataError("groups should be pandas Series with the index of X, in which no label is repeated")
    return PolicyScorer(columns, _with_limits(Project().policies(policy), rules), bad_payer, approval_rate, cutoff)


def _with_limits(policies: list[Policy], rules: str | Sequence[str] | None) -> list[Policy]:
    def is_scored(rule: Rule) -> bool:
        metric = METRICS[rule.metric]
        return rule.limit is not None and metric.is_measured and metric.kind != "support"

    named = [rules] if isinstance(rules, str) else rules
    known = [rule.id for each in policies for rule in each.rules if is_scored(rule)]
    for name in set(named or ()) - set(known):
        raise SettingError(
            "{@rules} names {name!q}, which is no limit here. {hint}", name=name, hint=suggestion(name, known)
        )

    def is_wanted(rule: Rule) -> bool:
        return rule.id in named if named else METRICS[rule.metric].depends_on_cutoff and not rule.warning

    kept = [each.but(rules=[rule for rule in each.rules if is_scored(rule) and is_wanted(rule)]) for each in policies]
    if not any(each.rules for each in kept):
        raise SettingError("the policies have no limit on a rate to score. Give {@policy} or {@rules}")
    return [each for each in kept if each.rules]


@dataclass(frozen=True, repr=False, eq=False)
class PolicyScorer:
    groups: dict[str, "pd.Series[Any] | None"]
    """None for an intersection of others."""
    policies: list[Policy]
    bad_payer: object
    approval_rate: float | None
    cutoff: float | None

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        known = [each.index for each in self.groups.values() if each is not None]
        if not isinstance(X, pd.DataFrame) or not all(X.index.isin(each).all() for each in known):
            raise DataError("X should be a pandas frame with the index of the groups, by which a fold's are found")
        rows, decisions = np.arange(len(X)), self._decisions(estimator, X)
        if self.approval_rate:
            rows, decisions = _at_rate(decisions, self.approval_rate)
        evidence = Project(config=Configuration()).measure(
            bad_payer=np.asarray(y)[rows] == self.bad_payer,
            groups={name: it if it is None else it.loc[X.index].to_numpy()[rows] for name, it in self.groups.items()},
            confirm_direction=True,
            **decisions,
        )
        results = judge_figures(evidence, self.policies)
        if blind := next((each for each in results if each.value is None), None):
            raise DataError(f"{blind.rule} cannot be scored in this fold. {blind.message}")
        return 1 - max(map(allowance_used, results))

    def _decisions(self, estimator: Any, X: pd.DataFrame) -> dict[str, Any]:
        classes = list(estimator.classes_)
        if len(classes) != 2 or self.bad_payer not in classes:
            raise SettingError("{@bad_payer} should be one of the two values of y: {classes!l}", classes=classes)
        place, decides = classes.index(self.bad_payer), self.approval_rate is None and self.cutoff is None
        found: dict[str, Any] = {"approved": estimator.predict(X) != self.bad_payer} if decides else {}
        if hasattr(estimator, "predict_proba") or self.cutoff is not None:
            found |= {"score": estimator.predict_proba(X)[:, place], "score_means": "default"}
        elif not decides:
            found |= {"score": estimator.decision_function(X) * (1 if place else -1), "score_means": "risk"}
        if self.cutoff is not None:
            found["approved"] = found["score"] <= self.cutoff
        return found


def _at_rate(scored: dict[str, Any], rate: float) -> tuple[np.ndarray, dict[str, Any]]:
    """The rows to count, and their decisions. Those tied at the cut-off count as part approved and part declined.

    Approving them all would let a coarse model look fair by approving more.
    """
    risks = scored["score"]
    wanted = max(1, ceil(rate * len(risks) - 1e-9))
    last = np.sort(risks)[wanted - 1]
    rows, tied = np.arange(len(risks)), np.flatnonzero(risks == last)
    share = (wanted - (risks < last).sum()) / len(tied)
    if share == 1:
        return rows, scored | {"approved": risks <= last}
    rows = np.concatenate([rows, tied])
    approved = np.concatenate([risks <= last, np.zeros(len(tied), bool)])
    weight = np.where(risks[rows] == last, np.where(approved, share, 1 - share), 1)
    return rows, scored | {"score": risks[rows], "approved": approved, "weight": weight, "weight_means": "sample"}
