"""Logistic and linear regression with robust (sandwich) covariance, from sums over blocks of rows.

The design matrix exists for one block at a time, so memory does not grow with the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpolicy.analysis.rows import Codes, Flags, Floats
from fairpolicy.evidence.metrics.arithmetic import quotient

_VALUES_IN_A_BLOCK = 200_000
_ROWS_FOR_A_START = 40_000
_MOST_STEPS = 25
_SETTLED = 3e-4
"""Newton's method squares the error, so after a step this small, seven digits are right."""
_DETERMINED = 1e-7
_CERTAIN = 1e-6


class Level(NamedTuple):
    """A column of the design: 1 where a row has this code."""

    codes: Codes | Flags
    code: int

    def fill(self, into: Floats, rows: slice | Codes) -> None:
        np.equal(self.codes[rows], self.code, out=into)


class Missing(NamedTuple):
    """1 where a number is not known."""

    values: Floats

    def fill(self, into: Floats, rows: slice | Codes) -> None:
        np.isnan(self.values[rows], out=into)


class Slope(NamedTuple):
    """A number in standard deviations from its mean, and 0 where it is not known."""

    values: Floats
    mean: float
    deviation: float
    has_gaps: bool

    def fill(self, into: Floats, rows: slice | Codes) -> None:
        np.subtract(self.values[rows], np.float64(self.mean), out=into)
        into *= 1 / self.deviation
        if self.has_gaps:
            into[np.isnan(into)] = 0


Term = Level | Missing | Slope


class Block(NamedTuple):
    rows: slice
    x: Floats
    """By term and then by row, with the intercept first."""
    y: Floats
    weight: Floats
    """0 for a row that is not used."""
    squared_weight: Floats


@dataclass(frozen=True)
class Design:
    terms: Sequence[Term]
    target: NDArray[Any]
    used: Flags
    weight: Floats | None = None
    count: Floats | None = None
    every: int = 1
    """Above 1, only every so many rows are read."""

    def blocks(self) -> Iterator[Block]:
        length = max(2000, _VALUES_IN_A_BLOCK // (len(self.terms) + 1))
        room = np.ones((len(self.terms) + 1, min(length, len(self.used))))
        for start in range(0, len(self.used), length * self.every):
            rows = slice(start, start + length * self.every, self.every)
            used = self.used[rows]
            x = room[:, : len(used)]
            for term, into in zip(self.terms, x[1:], strict=True):
                term.fill(into, rows)
            weight = squared = used * (1.0 if self.count is None else self.count[rows])
            if self.weight is not None:
                weight, squared = weight * self.weight[rows], weight * self.weight[rows] ** 2
            yield Block(rows, x, np.where(used, self.target[rows], 0.0), weight, squared)

    def products(self) -> Floats:
        """X'WX."""
        return np.asarray(sum(_products(each.x, each.weight) for each in self.blocks()))

    def thinned(self, rows: int) -> "Design":
        # An odd step, in case the file takes turns between two kinds of row.
        return replace(self, every=(int(self.used.sum()) // rows) | 1)


def _products(x: Floats, weight: Floats) -> Floats:
    scaled = x * np.sqrt(weight)
    return scaled @ scaled.T


def independent(products: Floats) -> list[bool]:
    """For each column, whether it adds anything to the columns before it."""
    rest, adds = products.copy(), []
    for place, whole in enumerate(np.diag(products)):
        adds.append(bool(rest[place, place] > _DETERMINED * whole))
        if adds[-1]:
            rest[place:, place:] -= np.outer(rest[place:, place], rest[place, place:] / rest[place, place])
    return adds


class Fit(NamedTuple):
    coefficients: Floats
    covariance: Floats


def logistic(log_odds: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -500, 500)))
    return chances


def fit_linear(design: Design) -> Fit:
    """Least squares, with the HC3 covariance. The simpler ones give a small group too narrow an interval."""
    inverse = np.linalg.inv(design.products())
    coefficients = inverse @ sum(each.x @ (each.y * each.weight) for each in design.blocks())
    spread = np.zeros_like(inverse)
    for block in design.blocks():
        leverage = (block.x * (inverse @ block.x)).sum(axis=0) * quotient(block.squared_weight, block.weight, 0)
        residual = (block.y - coefficients @ block.x) / np.maximum(1 - leverage, 1e-3)
        spread += _products(block.x, block.squared_weight * residual**2)
    return Fit(coefficients, inverse @ spread @ inverse)


class Separated(NamedTuple):
    """The likelihood has no maximum, since the terms decide some rows with certainty."""

    certain: Flags
    is_of_most: bool


def fit_logistic(design: Design) -> Fit | Separated:
    """Maximum likelihood, with the HC0 covariance."""
    nothing, few = np.zeros(len(design.terms) + 1), design.thinned(_ROWS_FOR_A_START)
    coefficients, is_found = _maximise(few, nothing)
    if not is_found and ((separated := _separated(few, coefficients)).is_of_most or few.every == 1):
        return separated
    if few.every > 1:
        coefficients, is_found = _maximise(design, coefficients if is_found else nothing)
        if not is_found:
            return _separated(design, coefficients)
    information, spread = np.zeros((2, len(nothing), len(nothing)))
    for block in design.blocks():
        chance = logistic(coefficients @ block.x)
        information += _products(block.x, block.weight * chance * (1 - chance))
        spread += _products(block.x, block.squared_weight * (block.y - chance) ** 2)
    inverse = np.linalg.inv(information)
    return Fit(coefficients, inverse @ spread @ inverse)


def _separated(design: Design, coefficients: Floats) -> Separated:
    certain = np.zeros_like(design.used)
    for block in design.blocks():
        certain[block.rows] = (np.abs(block.y - logistic(coefficients @ block.x)) < _CERTAIN) & design.used[block.rows]
    return Separated(certain, bool(certain.sum() > design.used[:: design.every].sum() / 2))


def _maximise(design: Design, coefficients: Floats) -> tuple[Floats, bool]:
    """By Newton's method: the last coefficients, and whether they settled. A step that does harm is halved."""
    best, step = -np.inf, np.zeros_like(coefficients)
    for _ in range(_MOST_STEPS):
        information, slope, likelihood = np.zeros((len(step), len(step))), np.zeros_like(step), 0.0
        for block in design.blocks():
            chance = logistic(coefficients @ block.x)
            residual = block.y - chance
            information += _products(block.x, block.weight * chance * (1 - chance))
            slope += block.x @ (block.weight * residual)
            likelihood += block.weight @ np.log(np.maximum(1 - np.abs(residual), 1e-300))
        if likelihood < best - 1e-9 * abs(best):
            step = step / 2
            coefficients = coefficients - step
            continue
        if not all(independent(information)):
            break
        best, step = likelihood, np.linalg.solve(information, slope)
        coefficients = coefficients + step
        if np.abs(step).max() < _SETTLED:
            return coefficients, True
    return coefficients, False
