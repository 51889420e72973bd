"""Arrays, given as Fairlearn takes them, as a frame and the settings that describe it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.schemas.columns import Grouping

_FLAGS = {"approved": "declined", "declined": "approved", "good_payer": "bad_payer", "bad_payer": "good_payer"}
_AS_THEY_ARE = ("score", "price", "amount", "count", "weight", "id", "date", "opened", "by")


def frame_of_arrays(given: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Rows are matched by position, as scikit-learn matches them. Indexes that contradict that are refused."""
    settings = dict(given)
    arrays: dict[str, Any] = {}
    for name in (*_FLAGS, *_AS_THEY_ARE):
        if given.get(name) is None:
            continue
        values = _one_dimensional(name, given[name])
        if name in _AS_THEY_ARE:
            arrays[name], settings[name] = values, name
        elif _FLAGS[name] in arrays:
            raise DataError(f"give either {_FLAGS[name]} or {name} as an array, not both")
        else:
            arrays[name] = _flags(name, values)
            settings |= {name: f"{name}=1", _FLAGS[name]: f"{name}=0"}

    if given.get("booked") is not None:
        arrays["booked"], settings["booked"] = _flags("booked", _one_dimensional("booked", given["booked"])), "booked=1"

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
    _refuse_other_orders(arrays)
    return pd.DataFrame({name: each.reset_index(drop=True) for name, each in arrays.items()}, copy=False), settings


def _refuse_other_orders(arrays: dict[str, "pd.Series[Any]"]) -> None:
    """Series that were sorted or filtered apart no longer have an applicant's values in one position."""
    indexes = {name: each.index for name, each in arrays.items() if each.attrs.get("indexed")}
    labelled = {name: it for name, it in indexes.items() if not it.equals(pd.RangeIndex(len(it)))}
    for first, own in list(labelled.items())[:1]:
        for name, index in indexes.items():
            # Predictions with a fresh index, beside the test rows of a larger frame, are in the same order.
            if not index.equals(own) and (name in labelled or own.isin(index).all()):
                raise DataError(
                    f"{first} and {name} are pandas Series whose indexes differ, so their rows may not belong together."
                    " Align them with .reindex(), or give .to_numpy() of each to match them by position"
                )


def _one_dimensional(name: str, values: Any) -> "pd.Series[Any]":
    if isinstance(values, str):
        raise DataError(f"{name} names a column, but no data is given to find it in")
    if getattr(values, "ndim", 1) != 1 or not np.iterable(values):
        raise DataError(f"{name} should have one value for each applicant, but its shape is {np.shape(values)}")
    series = pd.Series(values, copy=False)
    series.attrs = {"indexed": isinstance(values, pd.Series)}
    return series


def _flags(name: str, values: "pd.Series[Any]") -> "pd.Series[Any]":
    try:
        return values.astype("boolean")
    except (TypeError, ValueError):
        raise DataError(f"{name} should hold only true and false, or 1 and 0, and blanks where not known") from None
