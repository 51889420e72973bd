"""Features that a credit model may not have, going by their names."""

from collections.abc import Iterator

from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.records.registration import Registration
from fairpolicy.schemas.records.sign_off import words_of

_THINGS = {"account", "accounts", "acct", "loan", "credit", "file", "trade", "tradeline", "bureau", "oldest", "newest"}
_THINGS |= {"vehicle", "car", "property", "building", "home", "business", "company", "card", "email", "phone"}
"""A name with one of these is of the age of a thing, which is no basis at all."""
_PERSONAL = {"applicant", "coapplicant", "borrower", "coborrower", "holder", "cardholder", "customer", "cust", "client"}
_PERSONAL |= {"owner", "buyer", "member", "person", "consumer", "guarantor", "cosigner", "spouse", "director", "user"}
_PERSONAL |= {"birth", "birthday", "birthdate", "born", "dob", "yob", "at", "when"}
"""These outweigh a thing, as in card_holder_age, bureau_date_of_birth and age_at_loan."""


def prohibited_inputs(rule: Rule, registration: Registration) -> Iterator[Note]:
    """A word counts anywhere in a name, as in race_white or log_age."""
    columns = registration.columns
    attributes = [part.column for grouping in columns.groupings for part in grouping.parts]
    attributes += [name for proxy in columns.proxies for name in (proxy.column, *proxy.values)]
    for feature in registration.features:
        words = words_of(feature)
        is_attribute = words in map(words_of, attributes)
        is_of_a_person = is_attribute or _THINGS.isdisjoint(words) or not _PERSONAL.isdisjoint(words)
        if any(_holds(feature, name) for name in rule.prohibited):
            yield Note.of("prohibited-input", feature=feature)
        elif is_of_a_person and any(_holds(feature, name) for name in rule.needs_legal_sign_off):
            if registration.legal_sign_off is None:
                yield Note.of("input-needs-sign-off", feature=feature)
        elif is_attribute:
            yield Note.of("attribute-as-input", feature=feature)


def _holds(name: str, phrase: str) -> bool:
    return f" {' '.join(words_of(phrase))} " in f" {' '.join(words_of(name))} "
