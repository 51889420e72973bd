"""Arrays, given as Fairlearn takes them, as a frame and the settings that describe it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.schemas.columns import Grouping

_FLAGS = {"approved": "declined", "declined": "approved", "good_payer": "bad_payer", "bad_payer": "good_payer"}
_NUMBERS = ("score", "count", "weight")


def frame_of_arrays(given: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Rows are matched by position, as scikit-learn matches them, never by a pandas index."""
    settings = dict(given)
    arrays: dict[str, Any] = {}
    for name in (*_FLAGS, *_NUMBERS):
        if given.get(name) is None:
            continue
        values = _one_dimensional(name, given[name])
        if name in _NUMBERS:
            arrays[name], settings[name] = values, name
        elif _FLAGS[name] in arrays:
            raise DataError(f"give either {_FLAGS[name]} or {name} as an array, not both")
        else:
            arrays[name] = _flags(name, values)
            settings |= {name: f"{name}=1", _FLAGS[name]: f"{name}=0"}

    def add(column: str, values: Any) -> None:
        if column in arrays:
            raise DataError(f"two arrays are called {quoted(column)}. Rename one of them")
        arrays[column] = _one_dimensional(column, values)

    groups = given["groups"]
    if groups is not None:
        if not isinstance(groups, Mapping | pd.DataFrame):
            groups = {getattr(groups, "name", None) or "group": groups}
        settings["groups"] = [str(name) for name in groups]
        for name, values in groups.items():
            if values is not None:
                add(Grouping.parse(str(name)).name, values)
    if (proxies := given["group_probabilities"]) is not None:
        if not isinstance(proxies, Mapping) or not all(
            isinstance(each, Mapping | pd.DataFrame) for each in proxies.values()
        ):
            raise DataError('without data, give group_probabilities as {"race": frame}, with a column for each group')
        settings["group_probabilities"] = []
        for attribute, probabilities in proxies.items():
            for name, values in probabilities.items():
                add(str(name), values)
            names = ",".join('"' + str(name).replace('"', '""') + '"' for name in probabilities)
            settings["group_probabilities"].append(f"{attribute}={names}")
    if len({len(values) for values in arrays.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(values):,}" for name, values in arrays.items())
        raise DataError(f"the arrays differ in length: {lengths}")
    return pd.DataFrame(arrays, copy=False), settings


def _one_dimensional(name: str, values: Any) -> "pd.Series[Any]":
    if isinstance(values, str):
        raise DataError(f"{name} names a column, but no data is given to find it in")
    if getattr(values, "ndim", 1) != 1 or not np.iterable(values):
        raise DataError(f"{name} should have one value for each applicant, but its shape is {np.shape(values)}")
    return pd.Series(values, copy=False).reset_index(drop=True)


def _flags(name: str, values: "pd.Series[Any]") -> "pd.Series[Any]":
    try:
        return values.astype("boolean")
    except (TypeError, ValueError):
        raise DataError(f"{name} should hold only true and false, or 1 and 0, and blanks where not known") from None
