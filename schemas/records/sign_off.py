"""Cut-offs per group decide by a protected attribute, so a version that has them needs a lawyer's name."""

import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from fairpolicy.schemas.base import Model, Text


class LegalSignOff(Model):
    name: Text
    """The person in the legal function who approved the cut-offs per group, or the use of age."""
    reference: Text | None = None
    """Where their opinion is filed."""

    def __str__(self) -> str:
        return f"{self.name} ({self.reference})" if self.reference else self.name


def decides_by_group(method: str, settings: dict[str, JsonValue], other: JsonValue, columns: Sequence[str]) -> bool:
    """Whether a registration speaks of cut-offs per group, in our words or the usual others.

    `other` are its further thresholds, and `columns` its protected attributes.
    """
    whose = {"group", "groups", "groupwise", "optimizer", "optimiser", *(w for each in columns for w in words_of(each))}

    def names_both(text: str) -> bool:
        return bool(re.search("cut.?off|threshold", text, re.IGNORECASE) and whose.intersection(words_of(text)))

    several = isinstance(settings.get("cutoffs") or settings.get("thresholds"), dict)
    named = any(map(names_both, [method, *_keys(settings)]))
    return several or named or any(whose.intersection(words_of(key)) for key in _keys(other))


def words_of(text: str) -> list[str]:
    """Those of a name such as applicantRace, applicant_race or race1."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)", " ", text).casefold())


def _keys(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from _keys(inner)
