"""Where a version is registered to be tested on less than its split, or the versions before it, were."""

from collections.abc import Iterator

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.registration_match import ONLY_ASK_MORE, bands_of, meaning_of, setting_text
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import USUAL_BINS, Registration


def narrowings(registration: Registration, dossier: Dossier) -> list[Note]:
    """Each is named once, beside the first test that it is narrower than."""
    now, found = registration.columns, []
    for earlier in dossier.earlier_tests:
        notes = [*_fewer_groups(now, earlier.columns), *_fewer_rows(now, earlier.columns)]
        found += [(note, str(earlier)) for note in [*notes, *_fewer_bins(registration, earlier.bins)]]
    if dossier.split:
        found += [(note, "the split") for note in _fewer_groups(now, dossier.split.columns)]
    if not dossier.earlier_tests:
        found += [(note, "the usual test") for note in _fewer_bins(registration, USUAL_BINS)]
    first = {repr(note): note.but(fields=note.fields | {"than": than}) for note, than in reversed(found)}
    return list(first.values())[::-1]


def _fewer_groups(now: Columns, before: Columns) -> Iterator[Note]:
    kept = {frozenset(bands_of(each)): bands_of(each) for each in now.groupings}
    for grouping in before.groupings:
        bands = kept.get(frozenset(bands_of(grouping)))
        if bands is None:
            yield Note.of("narrower-attributes", attribute=grouping.name)
        # Without bands, each value is a group.
        elif any(
            bands[it] and not (edges and set(edges) <= set(bands[it])) for it, edges in bands_of(grouping).items()
        ):
            yield Note.of("narrower-bands", attribute=str(grouping))
    for proxy in before.proxies:
        twin = next((each for each in now.proxies if name_key(each.column) == name_key(proxy.column)), proxy)
        if name_key(proxy.column) not in map(name_key, now.attribute_names) or len(twin.values) < len(proxy.values):
            yield Note.of("narrower-attributes", attribute=proxy.column)
    tested = set(map(name_key, before.names_read))
    for column in dict.fromkeys(Selection.parse(each).column for each in now.unknown):
        if name_key(column) in tested and (more := sorted(now.unknown_values(column) - before.unknown_values(column))):
            yield Note.of("narrower-unknown", values=more, column=column)


def _fewer_rows(now: Columns, before: Columns) -> Iterator[Note]:
    changed = [
        setting
        for setting in ("booked", "opened", "outcomes_sampled", "weight", "weight_means", "count", "id", "declined")
        if getattr(now, setting) and meaning_of(getattr(now, setting)) != meaning_of(getattr(before, setting))
    ]
    allowed = {column: set(values) for column, *values in meaning_of(before.where)}
    if any(column not in allowed or not allowed[column] <= set(values) for column, *values in meaning_of(now.where)):
        changed.append("where")
    changed += [it for it in ONLY_ASK_MORE if not meaning_of(getattr(before, it)) <= meaning_of(getattr(now, it))]
    if before.matures_after and (now.matures_after or 0) > before.matures_after:
        changed.append("matures_after")
    if before.as_of and now.as_of and now.as_of < before.as_of:
        changed.append("as_of")
    for setting in changed:
        yield Note.of("narrower-setting", setting=setting, value=setting_text(getattr(now, setting)))


def _fewer_bins(registration: Registration, before: int) -> Iterator[Note]:
    if registration.bins < before:
        yield Note.of("narrower-setting", setting="bins", value=str(registration.bins))
