"""The settings of evidence that a registration gives, so that nobody types them twice."""

from collections.abc import Collection
from typing import Any

from fairpolicy.core.normalise import name_key
from fairpolicy.core.validation_errors import validated
from fairpolicy.schemas.columns import Columns, Grouping, Selection
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import AS_REGISTERED


def as_registered(columns: Columns, given: Collection[str], dossier: Dossier, *, has_data: bool) -> Columns:
    """What was `given` in the call wins over the registration, and that over the configuration.

    Without data the columns are arrays, for which a registration's names mean nothing.
    """
    assert dossier.registration
    registered, thresholds = dossier.registration.columns, dossier.registration.thresholds
    taken: dict[str, Any] = {}
    if columns.score:
        taken = {"cutoff": thresholds.cutoff, "score_means": thresholds.score_means, "odds": registered.odds}
    if has_data:
        taken |= {name: getattr(registered, name) for name in (*AS_REGISTERED, "id", "declined") if name != "odds"}
        if dossier.live_since and columns.date:
            del taken["as_of"]  # a validation has the outcomes of its own day
    settings = columns.model_dump(exclude_defaults=True)
    settings |= {
        name: value
        for name, value in taken.items()
        if name not in given and value not in (None, []) and value is not False
    }
    if has_data and not {"groups", "group_probabilities"} & set(given):
        # Further attributes of the configuration only ask more of the model.
        names = set(map(name_key, registered.attribute_names))
        groups = (each for each in columns.groups if name_key(Grouping.parse(each).name) not in names)
        proxies = (each for each in columns.group_probabilities if name_key(Selection.parse(each).column) not in names)
        settings["groups"] = [*registered.groups, *groups]
        settings["group_probabilities"] = [*registered.group_probabilities, *proxies]
    found = validated(Columns, settings)
    read = set(map(name_key, found.names_read))
    unknown = (
        [] if "unknown" in given else [it for it in registered.unknown if name_key(Selection.parse(it).column) in read]
    )
    return found.but(
        unknown=[*dict.fromkeys([*found.unknown, *unknown])],
        confirm_value=[*found.confirm_value, *registered.confirm_value],
    )
