"""Features that a credit model may not have, going by their names."""

from collections.abc import Iterator

from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.records.sign_off import words_of


def prohibited_inputs(rule: Rule, registration: Registration) -> Iterator[Note]:
    """A prohibited word counts anywhere in a name, as in race_white. Age counts only as a whole name, since the age
    of an account is no basis at all."""
    columns = registration.columns
    attributes = [part.column for grouping in columns.groupings for part in grouping.parts]
    attributes += [name for proxy in columns.proxies for name in (proxy.column, *proxy.values)]
    for feature in registration.features:
        is_attribute = words_of(feature) in map(words_of, attributes)
        if any(_holds(feature, name) for name in rule.prohibited):
            yield Note.of("prohibited-input", feature=feature)
        elif any(
            words_of(feature) == words_of(name) or (is_attribute and _holds(feature, name))
            for name in rule.needs_legal_sign_off
        ):
            if registration.legal_sign_off is None:
                yield Note.of("input-needs-sign-off", feature=feature)
        elif is_attribute:
            yield Note.of("attribute-as-input", feature=feature)


def _holds(name: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(name))} "
