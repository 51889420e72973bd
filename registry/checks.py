"""The evidence that is on record: which decides a version's standing, and which contradicts a new bundle."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from fairpolicy.core.formatting import as_typed
from fairpolicy.engine.rules.holdout import is_after_training, is_validation
from fairpolicy.engine.rules.registration_match import differences, meaning_of
from fairpolicy.evidence.bundle import evidence_json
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


def checks_like(ledger: Reader, evidence: Evidence, known: Sequence[Check] = ()) -> list[Check]:
    """Those of any model that may be on the same scores. The bundles of the `known` ones are not read again."""
    hashes = filter(None, (evidence.data.sha256, evidence.data.scores_sha256))
    found = {it.index: it for each in hashes for it in ledger.records(kind=kinds.VERDICT, holding=each)}
    # Many candidates are checked on one held-out set. Those that gave other scores need not be read.
    if scores := evidence.data.scores_sha256:
        found = {number: it for number, it in found.items() if it.body.get("scores_sha256") in (None, scores)}
    # A verdict of format 1 has no hashes to search by. Those that put a version live matter most.
    for promotion in ledger.records(kind=kinds.PROMOTION, model=evidence.model.name) if evidence.model.name else ():
        if "evidence" not in promotion.body and (number := promotion.body["verdict"]) is not None:
            found[number] = ledger.record(number)
    return _checks(ledger, (found[number] for number in sorted(found)), known)


def _checks(ledger: Reader, verdicts: Iterable[Record], known: Sequence[Check] = ()) -> list[Check]:
    by_bundle: dict[str, list[Record]] = {}
    for record in verdicts:
        by_bundle.setdefault(record.files[EVIDENCE_FILE], []).append(record)
    bundles = {each.record.files[EVIDENCE_FILE]: each.evidence for each in known}
    unread = {digest: records[-1] for digest, records in by_bundle.items() if digest not in bundles}
    # Each bundle was checked against its counts when it was recorded, and its hash is checked now.
    read = ledger.parsed_each([*unread.values()], EVIDENCE_FILE, Evidence, shared=True)
    bundles.update(zip(unread, read, strict=True))
    found = (Check(records[-1], records[0], bundles[digest]) for digest, records in by_bundle.items())
    return sorted(found, key=lambda each: each.record.index)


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


def contradiction(ledger: Reader, evidence: Evidence, others: Sequence[Check]) -> str | None:
    """Why a bundle is in doubt, if it is. On the same scores, a cut-off says who is approved.

    Earlier evidence counts against it, and so does a later failure of the same version. Reproducing it settles that.
    """
    since = min((it.first.index for it in others if it.evidence == evidence), default=None)
    cutoff, approved = evidence.settings.columns.cutoff, evidence.overall.counts.approved
    for check in others:
        theirs, there = check.evidence.settings.columns.cutoff, check.evidence.overall.counts.approved
        is_own_failure = check.record.outcome == "fail" and check.evidence.model.version == evidence.model.version
        if since is not None and check.first.index >= since and not (is_own_failure and check.evidence != evidence):
            continue
        if cutoff is None or theirs is None or not _decided_alike(evidence, check.evidence):
            continue
        eased = (theirs - cutoff) * (1 if evidence.settings.columns.higher_score_is_better else -1)
        # Two cut-offs approve the same people where no score lies between them, which format 1 cannot show.
        is_unproven = evidence.around_cutoff is None and eased and approved == there
        if eased * (approved - there) < 0 or (not eased and approved != there) or is_unproven:
            digest = sha256(evidence_json(evidence).encode()).hexdigest()
            if ledger.latest(kind=kinds.REPRODUCTION, outcome="pass", holding=digest):
                return None
            return (
                f"the evidence approves {approved:,.0f} applicants at the cut-off {as_typed(cutoff)}, and that of"
                f" record {check.record.index} approves {there:,.0f} of the same scores at {as_typed(theirs)}."
                " Measure the data again with `fairpolicy evidence`, or prove this one with `fairpolicy reproduce`"
            )
    return None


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


def newer_checks(
    deciding: Check, checks: Sequence[Check], dossier: Dossier, passes: Callable[[Check], bool]
) -> Iterator[Check]:
    """Those on data that nothing supersedes. A failure there stands, whatever older evidence is checked again.

    `checks` may be those of other versions too, with the same artefact. `passes` judges one on its figures alone.
    """

    def first_seen(check: Check) -> int:
        return min(it.first.index for it in checks if _on_same_data(it.evidence, check.evidence))

    for check in checks:
        evidence, period, decided = check.evidence, check.evidence.period, deciding.evidence.period
        if _on_same_data(evidence, deciding.evidence) or not _speaks_of(check, deciding, dossier):
            continue
        if period and decided:
            is_newer = (period.last, decided.first) > (decided.last, period.first)
        elif evidence.data.held_out_of and is_validation(deciding.evidence, dossier):
            is_newer = False
        else:
            is_newer = is_after_training(evidence, dossier) or first_seen(check) > first_seen(deciding)
        if is_newer and not any(_supersedes(each, check, dossier, passes) for each in checks):
            yield check


def _speaks_of(check: Check, deciding: Check, dossier: Dossier) -> bool:
    """A trial of another cut-off does not. But a new version sheds no failure of its artefact by moving its cut-off."""
    is_own = (check.record.model, check.record.version) == (deciding.record.model, deciding.record.version)
    cutoff = (
        dossier.registration.thresholds.cutoff if dossier.registration else deciding.evidence.settings.columns.cutoff
    )
    return check.evidence.settings.columns.cutoff in (None, cutoff) or not (is_own or dossier.live_since)


def _supersedes(other: Check, check: Check, dossier: Dossier, passes: Callable[[Check], bool]) -> bool:
    """The same data measured again as registered, or a pass on that period again or on a later one."""
    is_later, its, period = other.record.index > check.record.index, other.evidence.period, check.evidence.period
    if _on_same_data(other.evidence, check.evidence):
        return is_later and _is_as_registered(other, dossier)
    if its and period:
        covers = its.last > period.last or (is_later and its.last == period.last and its.first <= period.first)
    else:
        covers = is_later and is_after_training(other.evidence, dossier)
    return covers and _is_as_registered(other, dossier) and passes(other)


def _on_same_data(one: Evidence, other: Evidence) -> bool:
    same_split = one.data.held_out_of is not None and one.data.held_out_of == other.data.held_out_of
    return same_split or (one.data.sha256, one.data.query) == (other.data.sha256, other.data.query)


def _is_as_registered(check: Check, dossier: Dossier) -> bool:
    registration = dossier.registration
    return registration is not None and not any(differences(check.evidence, registration, dossier, 2))
