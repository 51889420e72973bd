"""Lapses for rows that cannot be read, and for a log that cannot be judged at all."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import pairwise

from fairpolicy.core.errors import InputError
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.catch_up import CatchUp
from fairpolicy.monitor.detection.incident_state import IncidentChange, resolved
from fairpolicy.monitor.ingest.log_files import recent_seconds
from fairpolicy.monitor.ingest.unreadable import LeftOut, recordable
from fairpolicy.schemas.records.monitoring import Incident

_ROWS = "unreadable-rows"


def settle_unreadable(
    plan: Plan,
    found: CatchUp,
    rows: Mapping[str | None, LeftOut] | None,
    whole: tuple[str, InputError] | None,
    now: datetime,
) -> None:
    """`rows` are those left out, by column, or None if none was read. `whole` is what is not judged, and why.

    Rows that were left out are only a warning, since the rest was judged. Changes `found`.
    """
    progress = found.progress
    known = {(each.rule, each.attribute): each for each in progress.unreadable}
    earlier = progress.unreadable
    if rows is None:
        messages = {key: each.message for key, each in known.items()}
    else:
        messages = {(_ROWS, column): in_words(each.note) for column, each in rows.items()}
        latest, progress.unreadable_at = progress.unreadable_at, {}
        for column, each in rows.items():
            if not each.times:
                continue
            told = latest.get(column or "", each.times[-1])
            progress.unreadable_at[column or ""] = max(told, each.times[-1])
            # Rows that follow a clean stretch are a new fault, even if no run came between to end the old one.
            since_told = [told, *(at for at in each.times if at > told)]
            is_new = any(later - earlier > recent_seconds(plan) for earlier, later in pairwise(since_told))
            if is_new and (ended := known.pop((_ROWS, column), None)):
                found.changes.append(IncidentChange(resolved(ended, now, "recovered")))
    if whole:
        messages[whole[0], None] = recordable(whole[1], whole[0])
    progress.unreadable = []
    for (rule, column), message in messages.items():
        if (lapse := known.pop((rule, column), None)) is None:
            # Its start is its identity, and a clock may not have moved since the one before.
            since = max(
                [
                    now,
                    *(it.since + timedelta(seconds=1) for it in earlier if it.attribute == column and it.rule == rule),
                ]
            )
            times = {"since": since, "fired_at": since}
            said = {"rule": rule, "attribute": column, "warning": rule == _ROWS, "message": message}
            lapse = Incident.model_validate({"cause": "unreadable", "version": None, "state": "firing"} | times | said)
            found.changes.append(IncidentChange(lapse))
        progress.unreadable.append(lapse.but(message=message))
    found.changes.extend(IncidentChange(resolved(each, now, "recovered")) for each in known.values())
