"""Whether evidence comes from the held-out side of the stratified split that its version was trained on."""

from collections.abc import Iterator
from math import sqrt

from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.registration import Registration
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.split import Split

_STANDARD_ERRORS = 3


def why_not_held_out(evidence: Evidence, registration: Registration, split: Split) -> str | None:
    if evidence.data.held_out_of is None:
        return "The evidence is not confirmed as held out. Score the held-out rows, and give `evidence` the --split."
    if evidence.data.held_out_of != registration.split:
        return "The evidence is on the held-out side of another split than the registered one."
    seen = [each.sha256 for each in (split.held_out.data, split.source, evidence.data) if each]
    if registration.hashes.training_data in seen:
        return "The registered training data holds the held-out rows."
    return None


def worst_imbalance(split: Split) -> tuple[float, str]:
    """How far, beyond chance, any group's good or bad payers are from being held out in proportion, and who."""
    return max(_imbalances(split), default=(0.0, ""))


def _imbalances(split: Split) -> Iterator[tuple[float, str]]:
    sides = (split.training, split.held_out)
    share = split.held_out.counts.rows / sum(side.counts.rows for side in sides)
    for attribute in split.held_out.groups:
        training, held_out = ({name_key(name): each for name, each in side.groups[attribute].items()} for side in sides)
        for name in {name for side in sides for name in side.groups[attribute]}:
            for outcome in ("good", "bad"):
                trained, held = (getattr(side.get(name_key(name)), outcome, 0) for side in (training, held_out))
                if expected := (trained + held) * share:
                    chance = max(1, _STANDARD_ERRORS * sqrt(expected * (1 - share)))
                    who = f"{held:,.0f} of the {trained + held:,.0f} {outcome} payers in {quoted(name)} are held out"
                    yield max(0, abs(held - expected) - chance) / expected, f"{who}, against {share:.0%} of all rows"
