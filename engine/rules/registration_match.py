"""Where evidence is not that of the version as it was registered."""

from collections.abc import Iterator

from fairpolicy.core.formatting import as_typed, joined
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.holdout import is_validation
from fairpolicy.evidence.sources.base import NOT_APPLICATIONS
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Grouping, Selection
from fairpolicy.schemas.evidence import REPEATS, Evidence
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import AS_REGISTERED, Registration, plain_hash

ONLY_ASK_MORE = ("by", "price", "amount")
_SINCE_FORMAT_2 = ("weight", "weight_means", "count", "odds")


def differences(
    evidence: Evidence, registration: Registration, dossier: Dossier, format_version: int
) -> Iterator[Note]:
    """`format_version` is the policy's: a verdict of format 1 is replayed without the checks that came later."""
    yield from _other_attributes(evidence, registration)
    # Measuring more than was registered only asks more of the model, and a validation has outcomes of its own day.
    free = [each for each in ONLY_ASK_MORE if not getattr(registration, each)]
    free += ["as_of"] * is_validation(evidence, dossier)
    for setting in AS_REGISTERED:
        if setting not in free and (format_version > 1 or setting not in _SINCE_FORMAT_2):
            yield from _other_setting(setting, evidence, registration)
    yield from _other_cutoff(evidence, registration)
    yield from _other_code(evidence, registration)
    if format_version > 1:
        yield from _rows_dropped(evidence, registration, dossier)
        if evidence.settings.bins < registration.bins:
            yield Note.of("fewer-bins", measured=evidence.settings.bins, registered=registration.bins)
        if dossier.scored_alike:
            yield Note.of("scores-of-another", versions=list(map(str, dossier.scored_alike)))


def _other_attributes(evidence: Evidence, registration: Registration) -> Iterator[Note]:
    registered, measured = registration.columns, evidence.settings.columns
    reported = {name_key(attribute.name) for attribute in evidence.attributes}
    found = {frozenset(bands_of(each)): each for each in measured.groupings if name_key(each.name) in reported}
    columns: dict[str, str] = {}
    for grouping in registered.groupings:
        twin = found.get(frozenset(bands_of(grouping)))
        if twin is None:
            yield Note.of("attribute-left-out", attribute=grouping.name)
            continue
        columns |= {name_key(part.column): part.column for part in grouping.parts}
        if bands_of(twin) != bands_of(grouping):
            yield Note.of("other-bands", measured=str(twin), registered=str(grouping))
    for proxy in registered.group_probabilities:
        if not meaning_of(proxy) <= meaning_of(measured.group_probabilities):
            yield Note.of("attribute-left-out", attribute=proxy)
    for column in columns.values():
        allowed, declared = registered.unknown_values(column), measured.unknown_values(column)
        if extra := sorted(declared - allowed):
            yield Note.of("more-unknown", values=extra, column=column)
        if absent := sorted(allowed - declared):
            yield Note.of("fewer-unknown", values=absent, column=column)


def bands_of(grouping: Grouping) -> dict[str, tuple[float, ...]]:
    return {name_key(part.column): part.edges for part in grouping.parts}


def _other_setting(setting: str, evidence: Evidence, registration: Registration) -> Iterator[Note]:
    given = {"registered": getattr(registration, setting), "measured": getattr(evidence.settings.columns, setting)}
    if meaning_of(given["registered"]) != meaning_of(given["measured"]):
        yield Note.of("other-setting", setting=setting, **{side: setting_text(it) for side, it in given.items()})


def setting_text(value: object) -> str:
    return joined(value) if isinstance(value, list) else str(value or "")


def meaning_of(setting: object) -> set[tuple[str, ...]]:
    """The same in any letter case and order."""
    texts = setting if isinstance(setting, list) else [str(setting)] if setting else []
    selections = (Selection.parse(each) if "=" in each else Selection(each, ()) for each in texts)
    return {(name_key(each.column), *sorted(map(name_key, each.values))) for each in selections}


def _rows_dropped(evidence: Evidence, registration: Registration, dossier: Dossier) -> Iterator[Note]:
    """By settings that are harmless in most files, and so need registering only where they do drop rows."""
    measured, left_out = evidence.settings.columns, [each.reason for each in evidence.rows.left_out]
    if REPEATS in left_out and not (dossier.split and name_key(dossier.split.id_column) == name_key(measured.id)):
        yield from _other_setting("id", evidence, registration)
    if measured.approved and measured.declined and set(left_out) - {REPEATS, *NOT_APPLICATIONS}:
        yield from _other_setting("declined", evidence, registration)
    attributes = {name_key(part.column) for grouping in measured.groupings for part in grouping.parts}
    for column in dict.fromkeys(Selection.parse(each).column for each in measured.unknown):
        allowed = registration.columns.unknown_values(column)
        if name_key(column) not in attributes and (extra := sorted(measured.unknown_values(column) - allowed)):
            yield Note.of("more-unknown", values=extra, column=column)


def _other_cutoff(evidence: Evidence, registration: Registration) -> Iterator[Note]:
    registered, measured, rows = registration.thresholds, evidence.settings.columns, evidence.rows
    cutoffs = {"registered": as_typed(registered.cutoff), "measured": as_typed(measured.cutoff)}
    if registered.cutoff is None:
        if measured.cutoff is not None:
            yield Note.of("unregistered-cutoff", **cutoffs)
    elif measured.cutoff is None:
        yield Note.of("no-cutoff", **cutoffs)
    elif measured.cutoff != registered.cutoff:
        yield Note.of("other-cutoff", **cutoffs)
    elif registered.score_means not in (None, measured.score_means):
        yield Note.of("other-score", measured=measured.score_means, registered=registered.score_means)
    elif rows.against_cutoff or rows.without_score:
        # Naming the cut-off is not enough: the decisions that were measured must be the ones that it gives.
        counts = ((rows.against_cutoff, "differ from what it gives"), (rows.without_score, "have no score"))
        yield Note.of("other-decisions", **cutoffs, found=[f"{count:,.0f} {what}" for count, what in counts if count])


def _other_code(evidence: Evidence, registration: Registration) -> Iterator[Note]:
    registered, measured = registration.hashes.code, evidence.model.code_hash
    if measured is None:
        yield Note.of("no-code-hash", registered=registered)
    elif plain_hash(measured) != plain_hash(registered):
        yield Note.of("other-code-hash", measured=measured, registered=registered)
