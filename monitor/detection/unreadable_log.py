"""Lapses for rows that cannot be read, and for a log that cannot be judged at all."""

from collections.abc import Mapping
from datetime import datetime

from fairpolicy.core.errors import InputError
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.monitor.detection.catch_up import CatchUp
from fairpolicy.monitor.detection.incident_state import IncidentChange, resolved
from fairpolicy.monitor.ingest.unreadable import recordable
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.records.monitoring import Incident

_ROWS = "unreadable-rows"


def settle_unreadable(
    found: CatchUp, rows: Mapping[str | None, Note] | None, whole: tuple[str, InputError] | None, now: datetime
) -> None:
    """`rows` are those left out, by column, or None if none was read. `whole` is what is not judged, and why.

    Rows that were left out are only a warning, since the rest was judged. Changes `found`.
    """
    progress = found.progress
    known = {(each.rule, each.attribute): each for each in progress.unreadable}
    if rows is None:
        messages = {key: each.message for key, each in known.items()}
    else:
        messages = {(_ROWS, column): in_words(note) for column, note in rows.items()}
    if whole:
        messages[whole[0], None] = recordable(whole[1], whole[0])
    progress.unreadable = []
    for (rule, column), message in messages.items():
        if (lapse := known.pop((rule, column), None)) is None:
            times = {"since": now, "fired_at": now}
            said = {"rule": rule, "attribute": column, "warning": rule == _ROWS, "message": message}
            lapse = Incident.model_validate({"cause": "unreadable", "version": None, "state": "firing"} | times | said)
            found.changes.append(IncidentChange(lapse))
        progress.unreadable.append(lapse.but(message=message))
    found.changes.extend(IncidentChange(resolved(each, now, "recovered")) for each in known.values())
