"""fairpolicy.reweigh"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fairpolicy.analysis.reweighing import kamiran_calders
from fairpolicy.arrays import frame_of_arrays
from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import is_blank, name_key
from fairpolicy.core.validation_errors import validated
from fairpolicy.evidence.sources.in_process import Frame
from fairpolicy.evidence.tally.bands import band_of, why_no_band
from fairpolicy.evidence.tally.labels import name_groups, refuse_identifiers, written
from fairpolicy.schemas.columns import Columns, GroupColumn


def reweigh(
    y: ArrayLike,
    groups: Mapping[str, ArrayLike] | ArrayLike,
    *,
    unknown: str | Sequence[str] | None = None,
    weight: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """A training weight for each row, under which `y` is independent of the group (Kamiran and Calders).

        model.fit(X, y, sample_weight=fairpolicy.reweigh(y, {"sex": sex, "age:25,62": age}))

    `y` holds the two outcomes, under any names. Several attributes are crossed. Rows whose group is blank,
    or named in `unknown` (COL=V[,V]), keep their weight, which is 1 unless `weight` gives it.
    """
    given = dict.fromkeys(Columns.model_fields) | {"groups": groups, "unknown": unknown, "score": y, "weight": weight}
    frame, settings = frame_of_arrays(given)
    columns = validated(Columns, settings)
    outcome, outcomes = pd.factorize(frame["score"])
    if len(outcomes) != 2 or (outcome < 0).any():
        raise DataError("y should hold exactly two different outcomes, and no blanks")
    own = np.ones(len(frame)) if weight is None else pd.to_numeric(frame["weight"], errors="coerce").to_numpy(float)
    if not (np.isfinite(own) & (own >= 0)).all():
        raise DataError("weight should hold a number of 0 or more for each row")

    member, known = np.zeros(len(frame), dtype=np.intp), np.ones(len(frame), dtype=bool)
    for part in dict.fromkeys(part for grouping in columns.groupings for part in grouping.parts):
        if part.column not in frame:
            raise DataError(f"there is no array for {quoted(part.column)}")
        codes = _codes(frame[part.column], part, columns.unknown_values(part.column))
        member, known = pd.factorize(member * (codes.max() + 2) + codes + 1)[0], known & (codes >= 0)
    if len(pd.unique(member[known])) < 2:
        raise DataError("reweighing needs at least two groups")
    last = member.max() + 1
    member[~known] = last
    counts = np.bincount(member * 2 + outcome, own, (last + 1) * 2).astype(float).reshape(-1, 2)
    return np.asarray(own * np.nan_to_num(kamiran_calders(counts))[member, outcome])


def _codes(values: "pd.Series[Any]", part: GroupColumn, unknown: set[str]) -> NDArray[np.intp]:
    """Each row's group as a number, -1 where it is not known. Groups are told apart as in evidence."""
    codes, distinct = pd.factorize(values)
    if part.edges:
        source = Frame(pd.DataFrame({part.column: pd.Series(list(map(written, distinct)), dtype="string")}))
        bands = source.run(f"SELECT {band_of(source, part, unknown)} FROM {source.relation}")
        groups = np.array([-1 if band is None else band for (band,) in bands], dtype=np.intp)
        for text in map(written, distinct[groups < 0]):
            if name_key(text) not in unknown and not is_blank(text):
                cause = Message("{value} {cause}", value=quoted(text, 30), cause=why_no_band(part))
                raise DataError(cause, None, part.column)
    else:
        refuse_identifiers(part.column, len(distinct), len(values), "groups")
        names = name_groups(Counter(distinct), part, unknown)
        groups = pd.factorize(np.array([names[each] for each in distinct], dtype=object))[0]
    return np.append(groups, -1)[codes]
