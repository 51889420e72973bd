"""What a learner may be given."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairpolicy.analysis.rows import Categories, Rows
from fairpolicy.core.errors import SettingError
from fairpolicy.core.normalise import column_key
from fairpolicy.schemas.columns import Columns

ROW_NUMBER = "fairpolicy_row"
"""Added to a user's frame, to find its own rows again among those that count."""


def refuse_forbidden(features: Sequence[str], columns: Columns, id_columns: Sequence[str]) -> None:
    protected = [part.column for each in columns.groupings for part in each.parts]
    protected += [name for proxy in columns.proxies for name in proxy.values]
    roles: dict[str, Sequence[str | None]] = {
        "a protected attribute, which no candidate may see when it decides": protected,
        "the outcome that is to be predicted": [columns.outcome_column],
        "the present decision": [columns.decision_column],
        "the applicant's id": [columns.id, *id_columns],
    }
    for role, names in roles.items():
        taken = {column_key(name) for name in names if name}
        for name in features:
            if column_key(name) in taken:
                raise SettingError("{@features} names {name!q}, but that is {role}", name=name, role=role)


def inputs_of(rows: Rows, features: Sequence[str], own_frame: pd.DataFrame | None) -> pd.DataFrame:
    """From `own_frame` if there is one, so that a user's pipeline gets the very types that it will get later."""
    if own_frame is not None:
        places: Any = rows.features[ROW_NUMBER]
        by_key = {column_key(str(name)): name for name in own_frame}
        names = [name if name in own_frame else by_key[column_key(name)] for name in features]
        return own_frame[names].take(places.astype(int)).reset_index(drop=True)

    def values(name: str) -> Any:
        found = rows.features[name]
        return (
            pd.Categorical.from_codes(found.codes.tolist(), pd.Index(found.names))
            if isinstance(found, Categories)
            else found
        )

    return pd.DataFrame({name: values(name) for name in features}, copy=False)
