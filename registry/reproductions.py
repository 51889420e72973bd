"""Measuring the data of a bundle again, and recording whether the two agree."""

from collections.abc import Iterator
from hashlib import sha256
from math import isclose

from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.bundle import evidence_json
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.dossier import EVIDENCE_FILE
from fairpolicy.schemas.evidence import Evidence, Group
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Reproduced
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.versions import Reproduction

_MOST_DIFFERENCES = 20


def record_reproduction(ledger: Writer, stated: Evidence, again: Evidence) -> Reproduction:
    model, version, content = stated.model.name, stated.model.version, evidence_json(stated).encode()
    digest = sha256(content).hexdigest()
    searched = (kinds.REGISTRATION, kinds.VERDICT)
    earlier = [
        each
        for each in ledger.records(kind=searched, model=model, version=[version])
        if each.files.get(EVIDENCE_FILE, digest) == digest
    ]
    # Whoever first had the bundle checked is taken to have made it.
    makers = {each.kind: name_key(each.actor) for each in reversed(earlier)}
    body = Reproduced(
        evidence=digest,
        same_data=(stated.data.sha256, stated.data.query) == (again.data.sha256, again.data.query),
        differences=[*_differences(stated, again)][:_MOST_DIFFERENCES],
        independent=name_key(ledger.actor) not in makers.values(),
    )
    record = ledger.append(
        kinds.REPRODUCTION,
        f"Measured again, and {f'differs: {body.differences[0]}' if body.differences else 'agrees'}",
        body,
        model=model,
        version=version,
        outcome="fail" if body.differences else "pass",
        files={EVIDENCE_FILE: content},
        refers_to=[each.index for each in earlier],
    )
    return _described(record)


def reproductions_of(ledger: Reader, verdict: Record) -> list[Reproduction]:
    records = ledger.records(kind=kinds.REPRODUCTION, model=verdict.model, version=[verdict.version])
    return [_described(each) for each in records if each.files[EVIDENCE_FILE] == verdict.files[EVIDENCE_FILE]]


def _described(record: Record) -> Reproduction:
    about = {"outcome": record.outcome, "record": record.index, "by": record.actor, "at": record.event_at}
    return Reproduction.model_validate(record.content | about)


def _differences(stated: Evidence, again: Evidence) -> Iterator[str]:
    """In the counts, from which every figure follows. A file that was only saved again still agrees."""
    if (stated.rows.used, stated.overall.counts.approved) != (again.rows.used, again.overall.counts.approved):
        first, second = (f"{it.overall.counts.approved:,.0f} of {it.rows.used:,.0f}" for it in (stated, again))
        yield f"the bundle approves {first} applicants, and the data {second}"
    for name in ("against_cutoff", "without_score"):
        if getattr(stated.rows, name) != getattr(again.rows, name):
            yield f"the bundle and the data differ in rows.{name}"
    if stated.period != again.period:
        yield "the data covers another period"
    if stated.data.scores_sha256 not in (None, again.data.scores_sha256):
        yield "the data has other scores"
    if stated.data.held_out_of != again.data.held_out_of:
        yield "the data is not the held-out side of the bundle's split"
    if stated.ranking and not (
        again.ranking and isclose(stated.ranking.auc.value, again.ranking.auc.value, abs_tol=1e-3)
    ):
        yield "the data gives another AUC"
    ours, theirs = dict(_groups(stated)), dict(_groups(again))
    for where in ours | theirs:
        if not _agree(ours.get(where, []), theirs.get(where, [])):
            yield f"the counts differ for {where}"


def _groups(evidence: Evidence) -> Iterator[tuple[str, list[tuple[object, float]]]]:
    """By attribute, since a difference is recorded, and a rare group's name must not be."""
    parts = [("", evidence), *((f" in {quoted(it.name)}", evidence.of_segment(it.name)) for it in evidence.segments)]
    for segment, part in parts:
        yield f"all applicants{segment}", _sums(part.overall)
        for attribute in part.attributes:
            groups = filter(None, [*attribute.groups, attribute.unknown])
            yield f"{quoted(attribute.name)}{segment}", [each for group in groups for each in _sums(group)]


def _sums(group: Group) -> list[tuple[object, float]]:
    sums: list[tuple[object, float]] = []
    for cell in group.cells:
        place = (name_key(group.name), cell.decision, cell.outcome, cell.bin)
        sums += [((*place, name), getattr(cell, name) or 0) for name in ("rows", "weight", "score_sum")]
    return sums


def _agree(stated: list[tuple[object, float]], again: list[tuple[object, float]]) -> bool:
    ours, theirs = dict(stated), dict(again)
    return all(isclose(ours.get(key, 0), theirs.get(key, 0), rel_tol=1e-9, abs_tol=1e-6) for key in ours | theirs)
