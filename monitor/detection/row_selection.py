"""The settings that choose a rule's rows and groups. Leaving out those in breach is no recovery. No I/O."""

from typing import NamedTuple

from fairpolicy.core.formatting import joined
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.rules.registration_match import meaning_of
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.records.monitoring import Watch

Settings = dict[str, list[str]]
"""Those that are given, by name."""


class RowSelection(NamedTuple):
    """That of one rule on one attribute, in this run."""

    settings: Settings
    not_as_registered: str | None = None
    """How it differs from the version's registration."""

    @classmethod
    def of(cls, columns: Columns, registered: Columns | None, watch: Watch) -> "RowSelection":
        own = [each for each in columns.groupings if name_key(each.name) == name_key(watch.attribute)]
        own_columns = {name_key(part.column) for each in own for part in each.parts}
        others = {name_key(part.column) for each in columns.groupings for part in each.parts} - own_columns
        settings = {
            "where": columns.where,
            "unknown": [each for each in columns.unknown if name_key(Selection.parse(each).column) not in others],
            "declined": [columns.declined] if columns.declined else [],
            "groups": [str(each) for each in own if any(part.edges for part in each.parts)],
            "booked": [columns.booked] if columns.booked and watch.needs_outcomes else [],
        }
        fault = None
        if registered and meaning_of(registered.where) != meaning_of(columns.where):
            fault = _in_words("rows-not-as-registered", "where", registered.where, columns.where)
        elif registered and any(
            columns.unknown_values(part.column) - registered.unknown_values(part.column)
            for each in registered.groupings
            for part in each.parts
            if name_key(part.column) in own_columns
        ):
            fault = _in_words("rows-not-as-registered", "unknown", registered.unknown, columns.unknown)
        return cls({name: given for name, given in settings.items() if given}, fault)

    def change_since_breach(self, watch: Watch) -> str | None:
        """How it differs from the selection under which the watch's incident was found."""
        if watch.incident is None or watch.selection is None:
            return None
        for name in self.settings | watch.selection:
            wanted, watched = watch.selection.get(name, []), self.settings.get(name, [])
            if meaning_of(wanted) != meaning_of(watched):
                return _in_words("rows-not-as-in-breach", name, wanted, watched)
        return None

    def fault(self, watch: Watch) -> str | None:
        """Why these rows cannot show a recovery. One that is only pending has no review to end it, and is let go."""
        has_fired = watch.incident and watch.incident.fired_at
        return self.not_as_registered or (self.change_since_breach(watch) if has_fired else None)


def _in_words(code: str, setting: str, wanted: list[str], watched: list[str]) -> str:
    before, now = (joined(each) or "empty" for each in (wanted, watched))
    return in_words(Note.of(code, setting=setting, wanted=before, watched=now))
