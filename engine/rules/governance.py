"""Governance rules: the evidence against what the ledger knows of its model version."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from fairpolicy.core.formatting import as_typed, joined, quoted
from fairpolicy.core.normalise import is_written, name_key
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.rules.holdout import why_not_held_out, worst_imbalance
from fairpolicy.engine.rules.model_documents import judge_document
from fairpolicy.engine.rules.results import inconclusive, new_reason, new_result
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Grouping, Selection
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.model_documents import ProseKind
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import Registration, plain_hash
from fairpolicy.schemas.verdict import Result


class _Release(NamedTuple):
    """A rule, and the evidence of a version that is registered."""

    rule: Rule
    evidence: Evidence
    dossier: Dossier
    registration: Registration


class _Check(NamedTuple):
    holds: bool
    statements: list[Note]
    value: float | None = None


def judge_governance(policy: Policy, rule: Rule, evidence: Evidence, dossier: Dossier | None) -> Result:
    registration, name, version = dossier and dossier.registration, evidence.model.name, evidence.model.version
    if not dossier or not registration or (registration.name, registration.version) != (name, version):
        note = (
            Note.of("not-registered", model=name, version=version) if name and version else Note.of("unnamed-version")
        )
        return inconclusive(policy, rule, None, new_reason("not-registered", note))
    holds, statements, value = CHECKS[rule.metric](_Release(rule, evidence, dossier, registration))
    return new_result(policy, rule, "pass" if holds else "fail", statements, value=value)


def _matches_registration(release: _Release) -> _Check:
    differences = [*_other_attributes(release), *_other_rows(release), *_other_cutoff(release), *_other_code(release)]
    return _Check(not differences, differences or [Note.of("as-registered")])


def _other_attributes(release: _Release) -> Iterator[Note]:
    registered, measured = release.registration.columns, release.evidence.settings.columns
    reported = {name_key(attribute.name) for attribute in release.evidence.attributes}
    found = {frozenset(_bands(each)): each for each in measured.groupings if name_key(each.name) in reported}
    columns: dict[str, str] = {}
    for grouping in registered.groupings:
        twin = found.get(frozenset(_bands(grouping)))
        if twin is None:
            yield Note.of("attribute-left-out", attribute=grouping.name)
            continue
        columns |= {name_key(part.column): part.column for part in grouping.parts}
        if _bands(twin) != _bands(grouping):
            yield Note.of("other-bands", measured=str(twin), registered=str(grouping))
    for column in columns.values():
        allowed, declared = registered.unknown_values(column), measured.unknown_values(column)
        if extra := sorted(declared - allowed):
            yield Note.of("more-unknown", values=extra, column=column)
        if absent := sorted(allowed - declared):
            yield Note.of("fewer-unknown", values=absent, column=column)


def _bands(grouping: Grouping) -> dict[str, tuple[float, ...]]:
    return {name_key(part.column): part.edges for part in grouping.parts}


def _other_rows(release: _Release) -> Iterator[Note]:
    """Otherwise the rows, the outcomes or the segments that fail a model could simply be left out."""
    sides = {"registered": release.registration, "measured": release.evidence.settings.columns}
    for setting in ("where", "by", "booked", "opened", "matures_after", "as_of", "outcomes_sampled"):
        given = {side: getattr(each, setting) for side, each in sides.items()}
        # More segments than were registered only ask more of the model.
        if meaning_of(given["registered"]) != meaning_of(given["measured"]) and (
            setting != "by" or given["registered"]
        ):
            shown = {side: joined(it) if isinstance(it, list) else str(it or "") for side, it in given.items()}
            yield Note.of("other-setting", setting=setting, **shown)


def meaning_of(setting: object) -> set[tuple[str, ...]]:
    """The same in any letter case and order."""
    texts = setting if isinstance(setting, list) else [str(setting)] if setting else []
    selections = (Selection.parse(each) if "=" in each else Selection(each, ()) for each in texts)
    return {(name_key(each.column), *sorted(map(name_key, each.values))) for each in selections}


def _other_cutoff(release: _Release) -> Iterator[Note]:
    registered, measured, rows = (
        release.registration.thresholds,
        release.evidence.settings.columns,
        release.evidence.rows,
    )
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


def _other_code(release: _Release) -> Iterator[Note]:
    registered, measured = release.registration.hashes.code, release.evidence.model.code_hash
    if measured is None:
        yield Note.of("no-code-hash", registered=registered)
    elif plain_hash(measured) != plain_hash(registered):
        yield Note.of("other-code-hash", measured=measured, registered=registered)


def _mitigation_documented(release: _Release) -> _Check:
    mitigation = release.dossier.mitigation or release.registration.mitigation
    missing = [] if is_written(mitigation.reason) else ["reason"]
    # "None" is an answer to what it cost, though not to why it was chosen.
    costed = is_written(mitigation.cost_in_utility) or name_key(mitigation.cost_in_utility) == "none"
    if not (mitigation.is_none or costed):
        missing.append("cost_in_utility")
    if missing:
        about = {"kind": "mitigation", "version": shlex.join([release.registration.name, release.registration.version])}
        lacking = " and no ".join(map(quoted, missing))
        return _Check(False, [Note.of("mitigation-unexplained", **about, method=mitigation.method, missing=lacking)])
    recorded = "its reason" if mitigation.is_none else "its reason and its cost in utility"
    return _Check(True, [Note.of("mitigation-recorded", method=mitigation.method, recorded=recorded)])


def _retention(release: _Release) -> _Check:
    # A registration cannot be made without features, thresholds and mitigation settings.
    months = release.dossier.retention_months
    if months is None:
        return _Check(False, [Note.of("no-retention")])
    holds = not breaches(release.rule, months)
    return _Check(
        holds, [Note.of("retention" if holds else "short-retention", months=months, least=release.rule.limit)], months
    )


def _held_out_split(release: _Release) -> _Check:
    split = release.dossier.split
    if split is None:
        return _Check(False, [Note.of("no-split")])
    if cause := why_not_held_out(release.evidence, release.registration, split):
        return _Check(False, [cause])
    imbalance, who = worst_imbalance(split)
    if breaches(release.rule, imbalance):
        return _Check(False, [who], imbalance)
    strata = ["outcome", *split.columns.attribute_names]
    return _Check(True, [Note.of("held-out", rows=split.held_out.counts.rows, strata=strata)], imbalance)


def _document(kind: ProseKind, release: _Release) -> _Check:
    holds, note = judge_document(kind, release.dossier, release.registration)
    return _Check(holds, [note])


CHECKS: dict[str, Callable[[_Release], _Check]] = {
    "matches_registration": _matches_registration,
    "held_out_split": _held_out_split,
    "mitigation_documented": _mitigation_documented,
    "model_card": partial(_document, "model-card"),
    "datasheet": partial(_document, "datasheet"),
    "retention_months": _retention,
}
"""By metric."""
