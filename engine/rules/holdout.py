"""Whether evidence comes from the held-out side of the stratified split that its version was trained on."""

from collections.abc import Iterator
from math import sqrt

from fairpolicy.core.normalise import name_key
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.split import Split

_STANDARD_ERRORS = 3


def is_after_training(evidence: Evidence, dossier: Dossier) -> bool:
    period, ended = evidence.period, dossier.training_ended
    return bool(period and ended and period.first > ended and not evidence.data.held_out_of)


def is_validation(evidence: Evidence, dossier: Dossier) -> bool:
    """Whether it is on applications from after the training data, of a version that is or was live."""
    return dossier.live_since is not None and is_after_training(evidence, dossier)


def why_not_held_out(evidence: Evidence, registration: Registration, split: Split) -> Note | None:
    if evidence.data.held_out_of is None:
        return Note.of("not-held-out")
    if evidence.data.held_out_of != registration.split:
        return Note.of("other-split")
    seen = [each.sha256 for each in (split.held_out.data, split.source, evidence.data) if each]
    if registration.hashes.training_data in seen:
        return Note.of("trained-on-held-out")
    return None


def worst_imbalance(split: Split) -> tuple[float, Note]:
    """How far, beyond chance, any group's good or bad payers are from being held out in proportion, and who."""
    return max(_imbalances(split), key=lambda each: each[0], default=(0.0, Note.of("no-split")))


def _imbalances(split: Split) -> Iterator[tuple[float, Note]]:
    sides = (split.training, split.held_out)
    share = split.held_out.counts.rows / sum(side.counts.rows for side in sides)
    for attribute in split.held_out.groups:
        training, held_out = ({name_key(name): each for name, each in side.groups[attribute].items()} for side in sides)
        for name in sorted({name for side in sides for name in side.groups[attribute]}):
            for outcome in ("good", "bad"):
                trained, held = (getattr(side.get(name_key(name)), outcome, 0) for side in (training, held_out))
                if expected := (trained + held) * share:
                    chance = max(1, _STANDARD_ERRORS * sqrt(expected * (1 - share)))
                    who = {"group": name, "outcome": outcome, "payers": trained + held, "held_out": held}
                    yield (
                        max(0, abs(held - expected) - chance) / expected,
                        Note.of("not-stratified", **who, share=share),
                    )
