"""What a learner may be given."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from fairpolicy.analysis.rows import Categories, Rows
from fairpolicy.core.errors import SettingError
from fairpolicy.core.normalise import column_key, name_key
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.rules.prohibited_inputs import prohibited_inputs
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.records.registration import Registration

ROW_NUMBER = "fairpolicy_row"
"""Added to a user's frame, to find its own rows again among those that count."""


class Prohibited(NamedTuple):
    """What is no feature, whichever attributes one search is asked to test."""

    attributes_of: Sequence[Columns] = ()
    """The configuration's columns, and those of the model's registered versions."""
    rules: Sequence[Rule] = ()
    """On the metric prohibited_inputs."""
    registration: Registration | None = None
    """Of the version that is searched for, which may hold a legal sign-off."""


def with_registered_attributes(columns: Columns, registration: Registration) -> Columns:
    """A search for a version tests all that the version is tested on. It may add other attributes."""
    registered = registration.columns
    names = set(map(name_key, registered.attribute_names))

    def others(texts: Sequence[str], parsed: Sequence[str]) -> list[str]:
        return [text for text, name in zip(texts, parsed, strict=True) if name_key(name) not in names]

    groups = others(columns.groups, [each.name for each in columns.groupings])
    estimated = others(columns.group_probabilities, [each.column for each in columns.proxies])
    return columns.but(
        groups=[*registered.groups, *groups],
        group_probabilities=[*registered.group_probabilities, *estimated],
        confirm_value=columns.confirm_value or registered.confirm_value,
    )


def refuse_forbidden(features: Sequence[str], columns: Columns, id_columns: Sequence[str], known: Prohibited) -> None:
    every = [columns, *known.attributes_of]
    protected = [part.column for named in every for each in named.groupings for part in each.parts]
    protected += [name for named in every for proxy in named.proxies for name in (proxy.column, *proxy.values)]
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
    # The gate's own rule, asked about the version that these features would make.
    signed = known.registration.legal_sign_off if known.registration else None
    facts: dict[str, Any] = {"features": features, "protected_attributes": columns.groups, "legal_sign_off": signed}
    version = Registration.model_construct(**facts)
    for rule in known.rules:
        for note in prohibited_inputs(rule, version):
            cause = "{@features} names an input that the rule {rule} would refuse. {why}"
            raise SettingError(cause, rule=rule.id, why=in_words(note))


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
