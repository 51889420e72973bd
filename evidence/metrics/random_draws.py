"""Seeded random numbers for the bootstrap, a row of resamples at a time.

A thousand groups need some ninety million, and to generate each would take longer than all the rest. So each row is
another stretch of one table of normal numbers. Within a resample, any 131,072 rows in turn have different entries.
"""

from functools import cache
from math import prod
from typing import Any
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import default_rng
from numpy.typing import NDArray

Draws = NDArray[np.floating[Any]]

_TABLE_SEED = 2
"""Any will do whose table has no two stretches that are alike by chance. A test sees to that."""
_STARTS = 2**17
_STRIDE = 81_007
"""Odd, so that every start is used before any comes again, and large, so that neighbouring rows do not overlap."""
_LARGE_SHAPE = 5
"""From here on, Wilson and Hilferty's cube is closer to a gamma distribution than 100,000 resamples could tell."""


@cache
def _stretches(resamples: int) -> Draws:
    table = default_rng(_TABLE_SEED).standard_normal(_STARTS + resamples)
    return sliding_window_view((table - table.mean()) / table.std(), resamples)


class Stream:
    """What one figure draws, which does not depend on the figures that are drawn beside it."""

    def __init__(self, seed: int, name: str, resamples: int) -> None:
        self.resamples = resamples
        self._generator = default_rng([seed, crc32(name.encode())])
        self._next = int(self._generator.integers(_STARTS))

    def normals(self, *shape: int) -> Draws:
        first, self._next = self._next, self._next + prod(shape)
        starts = np.arange(first, self._next, dtype=np.int64) * _STRIDE % _STARTS
        return _stretches(self.resamples)[starts.reshape(shape)]

    def gammas(self, shapes: Draws, scales: Draws) -> Draws:
        """A row for each shape."""
        spread, root = 1 / (3 * np.sqrt(np.maximum(shapes, _LARGE_SHAPE))), np.cbrt(shapes * scales)
        drawn = self.normals(*shapes.shape)
        drawn *= (root * spread)[..., None]
        drawn += (root * (1 - spread**2))[..., None]
        drawn *= drawn * drawn
        for place in map(tuple, np.argwhere(shapes < _LARGE_SHAPE)):
            drawn[place] = self._generator.gamma(shapes[place], scales[place], self.resamples)
        return drawn

    def students(self, degrees: Draws) -> Draws:
        """A row of Student's t for each number of degrees of freedom."""
        return self.normals(*degrees.shape) / np.sqrt(self.gammas(degrees / 2, 2 / degrees))
