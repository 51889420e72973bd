"""Looking for a fairer model, and keeping the record of the search."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Unpack

from fairpolicy.core.errors import SettingError
from fairpolicy.core.normalise import name_key
from fairpolicy.core.validation_errors import validated
from fairpolicy.project.arguments import Amount, ColumnSettings, Policies, Several, StrPath
from fairpolicy.project.base import ProjectBase
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, Selection

if TYPE_CHECKING:
    from fairpolicy.analysis.alternatives.inputs import Prohibited
    from fairpolicy.evidence.sources.base import Source
    from fairpolicy.schemas.policy import Rule
    from fairpolicy.schemas.split import Split
    from fairpolicy.search import Alternatives


class AlternativesMethods(ProjectBase):
    def alternatives(
        self,
        data: object,
        *,
        features: Several = None,
        learner: object = "boosting",
        grid: Mapping[str, Sequence[Any]] | None = None,
        candidate: Several = None,
        trained_with_attribute: Several = None,
        method: Several = None,
        approval_rate: Amount = None,
        gain: Amount = None,
        loss: Amount = None,
        policy: Policies = None,
        split: StrPath | None = None,
        folds: int | None = None,
        seed: int | None = None,
        jobs: int | None = None,
        budget: Amount = None,
        choose: int | None = None,
        model: str | None = None,
        model_version: str | None = None,
        output: StrPath | None = None,
        mitigation: StrPath | None = None,
        progress: Callable[[float], None] | None = None,
        stop: Callable[[], bool] | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> Alternatives:
        """Searches training rows for a less discriminatory model. `data` and `columns` are as for `measure`.

        `learner` is "logistic", "boosting" or any scikit-learn classifier, and `grid` the hyperparameters to try.
        `candidate` names columns of scores. After `budget` seconds, once `stop` says so, or at Ctrl-C, the search ends
        with what it has. `output` gets a page, and `mitigation` the choice. With `model` and `model_version`, the
        search is recorded in the ledger.
        """
        import pandas as pd

        from fairpolicy.analysis.alternatives.inputs import ROW_NUMBER, with_registered_attributes
        from fairpolicy.analysis.alternatives.record import record_search
        from fairpolicy.analysis.alternatives.run import Plan, Search
        from fairpolicy.analysis.contest.reading import score_columns
        from fairpolicy.analysis.mitigation import refuse_losing
        from fairpolicy.analysis.notes import with_notes
        from fairpolicy.analysis.profit import stakes_of
        from fairpolicy.analysis.rows import feature_columns
        from fairpolicy.evidence.sources import open_source
        from fairpolicy.evidence.tally.selection import with_usual_id
        from fairpolicy.reports.alternatives import page_format
        from fairpolicy.schemas.evidence import ModelIdentity
        from fairpolicy.schemas.results.alternatives import SearchRequest
        from fairpolicy.search import Alternatives

        started = time.monotonic()
        if data is None:
            raise SettingError("a search for models needs {@data}: a frame or a file that holds the features")
        if (model is None) != (model_version is None):
            raise SettingError("{@model} and {@model_version} go together")
        validated(ModelIdentity, {"name": model, "version": model_version})
        data, named = self._data_and_columns(data, columns)
        prohibited = self._prohibited(policy, model, model_version)
        if prohibited.registration:
            named = with_registered_attributes(named, prohibited.registration)
        read = data, *self._policy_names(policy)
        page, choice = (self._output(each, *read) if each else None for each in (output, mitigation))
        if page:
            page_format(page)
        if choice:
            refuse_losing(choice)
        asked = {"stakes": stakes_of(gain, loss), "approval_rate": approval_rate, "folds": folds, "seed": seed}
        asked |= {"jobs": jobs, "budget": budget}
        names = {"method": method, "trained_with_attribute": trained_with_attribute}
        request = validated(SearchRequest, asked | {key: it and _each_name(it) for key, it in names.items()})

        inputs, own_frame = feature_columns(features), None
        if isinstance(data, pd.DataFrame) and not isinstance(learner, str) and not any(it.edges for it in inputs):
            own_frame, data = data, data.assign(**{ROW_NUMBER: range(len(data))})
        own_split, recorded = self._splits(split, model, model_version)
        brought = score_columns(candidate, named)
        plan = Plan(request, inputs, learner, grid, brought, own_frame, own_split, recorded, prohibited)
        source = open_source(data, plan.columns_wanted(named), named.column_names)
        named = with_usual_id(_as_found(named, columns, source), source, self._usual_id)
        search = Search(source, named, self.policies(policy, model=model), plan)

        def why_stop() -> str | None:
            if stop and stop():
                return "interrupted"
            return "budget" if request.budget and time.monotonic() - started > request.budget else None

        found = Alternatives.of(search.run(progress or (lambda share: None), why_stop), search)
        if choose is not None and 0 <= choose < len(found.trials):
            found = found.but(chosen=choose)
        elif choose is not None:
            found = with_notes(found, [Note.of("choice-not-tried", number=choose)])
        # The files are written even if the ledger refuses, and each even if the other cannot be.
        with ExitStack() as saving:
            for path, save in ((page, found.save_page), (choice, found.save_mitigation)):
                if path:
                    saving.callback(save, path)
            if model is not None and model_version is not None:
                with self.ledger.write() as ledger:
                    found = found.but(record=record_search(ledger, found, model, model_version).index)
        if choose is not None and not found.stopped:
            # A wrong number is an error, but only once the search is kept.
            found.trial(choose)
        return found

    def _prohibited(self, policy: Policies, model: str | None, version: str | None) -> Prohibited:
        from fairpolicy.analysis.alternatives.inputs import Prohibited
        from fairpolicy.analysis.alternatives.record import registrations_of
        from fairpolicy.registry.dossier import read_dossier

        def rules_of(*names: Policies) -> list[Rule]:
            policies = (each for name in names for each in self.policies(name, model=model))
            return [rule for each in policies for rule in each.rules if rule.metric == "prohibited_inputs"]

        with self.ledger.read_if_any() as reader:
            versions = registrations_of(reader, model) if reader and model else []
            own = read_dossier(reader, model, version).registration if reader else None
        attributes_of = [self.configuration.columns, *(each.columns for each in versions)]
        return Prohibited(attributes_of, rules_of(policy, None) or rules_of("credit-governance"), own)

    def _splits(
        self, split: StrPath | None, model: str | None, version: str | None
    ) -> tuple[Split | None, list[Split]]:
        """The one that is named, here or in the version's registration, and all that are on record."""
        from fairpolicy.analysis.alternatives.record import recorded_splits
        from fairpolicy.evidence.holdout.manifest import read_split
        from fairpolicy.registry.dossier import read_dossier

        if split:
            return read_split(self._path(split)), []
        with self.ledger.read_if_any() as reader:
            return (read_dossier(reader, model, version).split, recorded_splits(reader)) if reader else (None, [])


def _each_name(given: str | Sequence[str]) -> list[str]:
    return [name.strip() for text in ([given] if isinstance(given, str) else given) for name in text.split(",")]


def _as_found(named: Columns, given: Mapping[str, Any], source: Source) -> Columns:
    """Training rows often lack the score and the decision that fairpolicy.yaml names for scored ones."""

    def is_absent(column: str | None, *settings: str) -> bool:
        return (
            column is not None and all(given.get(each) is None for each in settings) and not source.has_column(column)
        )

    read = named.names_read
    if is_absent(named.score, "score", "cutoff"):
        named = named.but(score=None, score_means=None, odds=None, cutoff=None)
    if is_absent(named.decision_column, "approved", "declined"):
        named = named.but(approved=None, declined=None)
    dropped = {name_key(each) for each in read if each not in named.names_read}
    named = named.but(unknown=[it for it in named.unknown if name_key(Selection.parse(it).column) not in dropped])
    # Here it only says how to read the candidates.
    return named if named.score else named.but(score_means=None, odds=None)
