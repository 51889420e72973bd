"""Columns that share a name, as after a join. They are numbered from the left: score#1, score#2."""

from collections.abc import Callable, Sequence
from typing import Any

from fairpolicy.core.errors import ReadError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import Column
from fairpolicy.evidence.sources.files.file_scan import Part
from fairpolicy.evidence.sources.files.header import NUMBERED


def tell_apart(part: Part, wanted: Sequence[str], totals: Callable[[str], Sequence[Any]]) -> list[Column]:
    """The part's columns, with those numbered that are wanted. The bare name serves where they agree in every row."""
    keys = [column_key(each.name) for each in part.columns]
    names: dict[Column, str] = {}
    for name in wanted if len(set(keys)) < len(keys) else ():
        bare = NUMBERED.sub("", name)
        alike = [each for each, key in zip(part.columns, keys, strict=True) if key == column_key(bare)]
        if len(alike) < 2 or [each.name for each in alike].count(name) == 1:
            continue
        names = {each: f"{each.name}#{number}" for number, each in enumerate(alike, 1)} | names
        if name == bare:
            differ = " OR ".join(f"{each.sql} IS DISTINCT FROM {alike[0].sql}" for each in alike[1:])
            if totals(f"COUNT(CASE WHEN {differ} THEN 1 END)")[0]:
                remedy = f"Write {quoted(f'{name}#1')} for the first, or {quoted(f'{name}#2')} for the second"
                cause = f"has {len(alike)} columns called {quoted(name)}, whose values differ"
                raise ReadError(f"{cause}. {remedy}", part.name, "header")
            names[alike[0]] = alike[0].name
    return [each._replace(name=names.get(each, each.name)) for each in part.columns]
