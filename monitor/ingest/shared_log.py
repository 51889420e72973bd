"""Refusing a log that several models share, where no setting says which rows are this model's."""

from collections.abc import Collection, Sequence

from fairpolicy.core.errors import SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.monitor.config import Plan

_USUAL_NAMES = set(map(column_key, ("model", "model_name", "model_id")))
_FIRST_ROWS = 1000


def names_one_of(source: Source, column: Column, models: Collection[str]) -> str:
    """SQL for whether a row does."""
    return source.is_one_of(f"COALESCE(CAST({column.sql} AS VARCHAR), '')", {each.lower() for each in models})


class ModelColumns:
    """The columns that may say which model decided: by their names, or because their first rows name one."""

    def __init__(self, source: Source, plan: Plan, wanted: Sequence[str], other_models: Collection[str]) -> None:
        self._model = plan.model
        self._others = {each.lower() for each in (*other_models, *plan.settings.models)} - {plan.model.lower()}
        read = set(map(column_key, wanted))
        unread = [] if plan.settings.model_column else [it for it in source.columns if column_key(it.name) not in read]
        self._usual = [each for each in unread if column_key(each.name) in _USUAL_NAMES]
        self.suspects = list(self._usual)
        texts = [each for each in unread if each.holds == "text" and each not in self._usual]
        if texts and self._others:
            first = f"(SELECT * FROM {source.relation} LIMIT {_FIRST_ROWS}) AS first_rows"
            found = _counts(source, first, [names_one_of(source, it, [plan.model, *self._others]) for it in texts])
            self.suspects += [each for each, rows in zip(texts, found, strict=True) if rows]

    def refuse_pooling(self, source: Source) -> None:
        """A column of another name may hold a product that the model is named after, so it must name a known model."""
        for column in self.suspects:
            ours = names_one_of(source, column, [self._model])
            if column in self._usual:
                theirs = f"NOT ({ours}) AND NOT {source.is_blank(column.sql)}"
            else:
                theirs = names_one_of(source, column, self._others)
            if all(_counts(source, source.relation, [ours, theirs])):
                cause = "names other models beside {model!q}, whose rows would be pooled. Give {@model_column:{column}}"
                place = f"column {quoted(column.name)}"
                raise SettingError(cause, source.name, place, model=self._model, column=column.name)


def _counts(source: Source, rows: str, conditions: Sequence[str]) -> Sequence[int]:
    return source.run(f"SELECT {', '.join(f'COUNT(CASE WHEN {each} THEN 1 END)' for each in conditions)} FROM {rows}")[
        0
    ]
