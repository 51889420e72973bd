"""The band that a number falls in."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from fairpolicy.evidence.sources.base import number_literal


def is_bandable(number: str) -> str:
    return f"{number} BETWEEN -1e300 AND 1e300"


def number_codes(values: Iterable[str]) -> list[str]:
    """SQL for those of some values that are numbers."""
    codes = []
    for text in sorted(values):
        with suppress(ValueError):
            codes.append(number_literal(float(text)))
    return codes


def band_index(number: str, edges: Sequence[float], unknown: Iterable[str]) -> str:
    """SQL for the index of the band. NULL for what is no number, or is a code for not known."""
    cases = [f"WHEN {number} = {code} THEN NULL" for code in number_codes(unknown)]
    cases += [f"WHEN {number} < {number_literal(edge)} THEN {index}" for index, edge in enumerate(edges)]
    return f"CASE WHEN {is_bandable(number)} THEN CASE {' '.join(cases)} ELSE {len(edges)} END END"
