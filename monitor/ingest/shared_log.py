"""Refusing a log that several models share, where no setting says which rows are this model's."""

import re
from collections.abc import Collection, Sequence

from fairpolicy.core.errors import SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import Column, Source
from fairpolicy.monitor.config import Plan

_USUAL_NAME = re.compile(r"((ml|scoring|decision|credit|risk)[\W_]*)?model[\W_]*(name|id|key|code)?")
_WITH_VERSION = re.compile(r"(.*?[^\W\d_].*?)(?:[\W_]+(?:v|ver|version)?[\W_]*|v)\d+(?:[._-]\d+)*")
_MOST_VALUES = 1000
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
        self._usual = [each for each in unread if _USUAL_NAME.fullmatch(column_key(each.name))]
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
            place = f"column {quoted(column.name)}"
            if all(_counts(source, source.relation, [ours, theirs])):
                cause = "names other models beside {model!q}, whose rows would be pooled. Give {@model_column:{column}}"
                raise SettingError(cause, source.name, place, model=self._model, column=column.name)
            if column in self._usual and self._names_several(source, column):
                cause = (
                    "names several models, whose rows would be pooled. Give {@model_column:{column}}, and"
                    " {@model} as the column spells it"
                )
                raise SettingError(cause, source.name, place, column=column.name)

    def _names_several(self, source: Source, column: Column) -> bool:
        """Where it spells this one otherwise, as scorecard-v2. A car's model has no "v2", and names no known model."""
        text = f"CAST({column.sql} AS VARCHAR)"
        given = f"FROM {source.relation} WHERE NOT {source.is_blank(column.sql)}"
        values = [column_key(each) for (each,) in source.run(f"SELECT DISTINCT {text} {given} LIMIT {_MOST_VALUES}")]
        known = {_letters(each.casefold()) for each in (self._model, *self._others)}
        names = set(map(_without_version, values))
        are_versions = all(re.search(r"[\W_]v\d[\d.]*$", each) for each in values)
        return len(names) > 1 and (are_versions or bool(known & {*names, *map(_letters, values)}))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _without_version(name: str) -> str:
    found = _WITH_VERSION.fullmatch(name[:100])
    return _letters(found[1] if found else name)


def _counts(source: Source, rows: str, conditions: Sequence[str]) -> Sequence[int]:
    counts = ", ".join(f"COUNT(CASE WHEN {each} THEN 1 END)" for each in conditions)
    return source.run(f"SELECT {counts} FROM {rows}")[0]
