"""The evidence that is on record: which decides a version's standing, and which contradicts a new bundle."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.formatting import as_typed
from fairpolicy.engine.rules.holdout import is_validation
from fairpolicy.engine.rules.registration_match import differences, meaning_of
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.registry.dossier import EVIDENCE_FILE
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record


class Check(NamedTuple):
    """One bundle, with its latest verdict and its first."""

    record: Record
    first: Record
    evidence: Evidence


def checks_of(ledger: Reader, model: str, version: str) -> list[Check]:
    """In the order of their latest verdicts."""
    return _checks(ledger, ledger.records(kind=kinds.VERDICT, model=model, version=version))


def checks_like(ledger: Reader, evidence: Evidence) -> list[Check]:
    """Those of any model that may be on the same scores."""
    hashes = filter(None, (evidence.data.sha256, evidence.data.scores_sha256))
    found = {it.index: it for each in hashes for it in ledger.records(kind=kinds.VERDICT, holding=each)}
    # Many candidates are checked on one held-out set. Those that gave other scores need not be read.
    if scores := evidence.data.scores_sha256:
        found = {number: it for number, it in found.items() if it.body.get("scores_sha256") in (None, scores)}
    # A verdict of format 1 has no hashes to search by. Those that put a version live matter most.
    for promotion in ledger.records(kind=kinds.PROMOTION, model=evidence.model.name) if evidence.model.name else ():
        if "evidence" not in promotion.body and (number := promotion.body["verdict"]) is not None:
            found[number] = ledger.record(number)
    return _checks(ledger, (found[number] for number in sorted(found)))


def _checks(ledger: Reader, verdicts: Iterable[Record]) -> list[Check]:
    by_bundle: dict[str, list[Record]] = {}
    for record in verdicts:
        by_bundle.setdefault(record.files[EVIDENCE_FILE], []).append(record)
    alike = sorted(by_bundle.values(), key=lambda records: records[-1].index)
    # Each bundle was checked against its counts when it was recorded, and its hash is checked now.
    bundles = ledger.parsed_each([records[-1] for records in alike], EVIDENCE_FILE, Evidence)
    return [Check(records[-1], records[0], evidence) for records, evidence in zip(alike, bundles, strict=True)]


def have_same_scores(one: Evidence, other: Evidence) -> bool:
    """For a model that gives no score, the same decisions."""
    if one.data.scores_sha256 and other.data.scores_sha256:
        return one.data.scores_sha256 == other.data.scores_sha256
    first, second = (
        (it.data.sha256, it.data.query, meaning_of(given.score or given.decision_column), meaning_of(given.where))
        for it in (one, other)
        for given in [it.settings.columns]
    )
    return first == second


def refuse_contradiction(evidence: Evidence, others: Iterable[Check]) -> None:
    """On the same scores, a cut-off says who is approved."""
    cutoff, approved = evidence.settings.columns.cutoff, evidence.overall.counts.approved
    for check in others:
        theirs, there = check.evidence.settings.columns.cutoff, check.evidence.overall.counts.approved
        if cutoff is None or theirs is None or not _decided_alike(evidence, check.evidence):
            continue
        eased = (theirs - cutoff) * (1 if evidence.settings.columns.higher_score_is_better else -1)
        # Two cut-offs approve the same people where no score lies between them, which format 1 cannot show.
        is_unproven = evidence.around_cutoff is None and eased and approved == there
        if eased * (approved - there) < 0 or (not eased and approved != there) or is_unproven:
            raise RefusedError(
                f"the evidence approves {approved:,.0f} applicants at the cut-off {as_typed(cutoff)}, and that of"
                f" record {check.record.index} approves {there:,.0f} of the same scores at {as_typed(theirs)}."
                " Measure the data again with `fairpolicy evidence`"
            )


def _decided_alike(one: Evidence, other: Evidence) -> bool:
    """Whether both count the same rows, each as the cut-off decides."""
    if not have_same_scores(one, other) or any(it.rows.against_cutoff or it.rows.without_score for it in (one, other)):
        return False
    first, second = (
        (
            it.rows.read,
            it.rows.used,
            given.higher_score_is_better,
            *map(meaning_of, (given.where, given.id, given.count)),
        )
        for it in (one, other)
        for given in [it.settings.columns]
    )
    return first == second


def validations(checks: Sequence[Check], dossier: Dossier) -> list[Check]:
    """Of the version as it is registered, on later applications, once it had gone live."""
    live_since = dossier.live_since
    later = (it for it in checks if live_since and it.record.event_at >= live_since)
    return [it for it in later if is_validation(it.evidence, dossier) and _is_as_registered(it, dossier)]


def deciding_check(checks: Sequence[Check], dossier: Dossier) -> Check | None:
    """The validation with the latest period, and the longest of those. Without one, the latest check."""

    def reach(check: Check) -> tuple[int, int, int]:
        assert check.evidence.period
        return check.evidence.period.last.toordinal(), -check.evidence.period.first.toordinal(), check.record.index

    return max(validations(checks, dossier), key=reach, default=checks[-1] if checks else None)


def newer_checks(deciding: Check, checks: Sequence[Check], dossier: Dossier) -> Iterator[Check]:
    """Those on data that the deciding evidence does not supersede. A failure there stands, whatever is checked later.

    `checks` may be those of other versions too, with the same artefact.
    """
    cutoff = (
        dossier.registration.thresholds.cutoff if dossier.registration else deciding.evidence.settings.columns.cutoff
    )

    passed = [each for each in checks if each.record.outcome == "pass" and _is_as_registered(each, dossier)]

    def first_seen(check: Check) -> int:
        return min(it.first.index for it in checks if _on_same_data(it.evidence, check.evidence))

    for check in checks:
        evidence, later = check.evidence, (it for it in checks if it.record.index > check.record.index)
        if check is deciding or evidence.settings.columns.cutoff not in (None, cutoff):
            continue
        if _on_same_data(evidence, deciding.evidence) or any(
            _on_same_data(it.evidence, evidence) and _is_as_registered(it, dossier) for it in later
        ):
            continue
        its = evidence.period
        if its and any(it.evidence.period.last > its.last for it in passed if it.evidence.period):
            continue
        if its and (decided := deciding.evidence.period):
            is_newer = (its.last, decided.first) > (decided.last, its.first)
        elif evidence.data.held_out_of and is_validation(deciding.evidence, dossier):
            is_newer = False
        else:
            is_later = its is not None and dossier.training_ended is not None and its.first > dossier.training_ended
            is_newer = is_later or first_seen(check) > first_seen(deciding)
        if is_newer:
            yield check


def _on_same_data(one: Evidence, other: Evidence) -> bool:
    same_split = one.data.held_out_of is not None and one.data.held_out_of == other.data.held_out_of
    return same_split or (one.data.sha256, one.data.query) == (other.data.sha256, other.data.query)


def _is_as_registered(check: Check, dossier: Dossier) -> bool:
    registration = dossier.registration
    return registration is not None and not any(differences(check.evidence, registration, dossier, 2))
