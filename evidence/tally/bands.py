"""The band that a number falls in."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from fairpolicy.evidence.sources.base import number_literal


def is_bandable(number: str) -> str:
    return f"{number} BETWEEN -1e300 AND 1e300"


def band_index(number: str, edges: Sequence[float], unknown: Iterable[str]) -> str:
    """SQL for the index of the band. NULL for what is no number, or is a code for not known."""
    cases = []
    for text in sorted(unknown):
        with suppress(ValueError):
            cases.append(f"WHEN {number} = {number_literal(float(text))} THEN NULL")
    cases += [f"WHEN {number} < {number_literal(edge)} THEN {index}" for index, edge in enumerate(edges)]
    return f"CASE WHEN {is_bandable(number)} THEN CASE {' '.join(cases)} ELSE {len(edges)} END END"
