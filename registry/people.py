"""Enrolling and removing people. The rules on who may are in `ledger.log.team`."""

from pathlib import Path

from fairpolicy.core.errors import NotFoundError, ReadError, RefusedError, SettingError
from fairpolicy.core.files import MEGABYTE, decode, read_bytes
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key, names_a_person, require_real
from fairpolicy.ledger.crypto.keyfile import read_or_make_key
from fairpolicy.ledger.crypto.personal import KEY_NAME
from fairpolicy.ledger.crypto.signed_note import Signer, VerifierKey
from fairpolicy.ledger.log.team import recovery_text
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.adoptions import adopted_policies
from fairpolicy.registry.requests import NewRecord, submit
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import MOST_NAME_LENGTH, Record
from fairpolicy.schemas.records.team import Person, PersonChange
from fairpolicy.schemas.results.team import People


def public_key_of(private_key_file: Path) -> str:
    """The file is made if it is absent."""
    return str(Signer(KEY_NAME, read_or_make_key(private_key_file)).key)


def read_public_key(given: str | Path) -> str:
    """The line that `people key` prints, or a file that holds it."""
    file = given if isinstance(given, Path) else None
    text = decode(read_bytes(given, MEGABYTE), given) if isinstance(given, Path) else given
    if "PRIVATE KEY" in text:
        raise ReadError(
            "is a private key, which stays with its owner. `fairpolicy people key` prints the public one", file
        )
    try:
        key = VerifierKey.parse(text.strip())
    except ValueError as error:
        raise ReadError(f"the key is not as `fairpolicy people key` prints it: {error}", file) from error
    if key.name != KEY_NAME:
        raise ReadError("the key is a ledger's. `fairpolicy people key` prints a person's", file)
    return str(key)


def people_of(ledger: Reader) -> People:
    team = ledger.team
    return People(
        team_since=team.started_in, people=[*team.people.values()], breaks=[*map(recovery_text, team.recoveries)]
    )


def removals(ledger: Reader, person: Person) -> int:
    removed = (each.read(PersonChange).person for each in ledger.records(kind=kinds.PERSON, outcome="removed"))
    return sum(name_key(each.name) == name_key(person.name) for each in removed)


def enrol(ledger: Writer, person: Person) -> Record:
    _refuse_unfit(ledger, person)
    if not ledger.team.has_started and adopted_policies(ledger, None, ledger.now) is None:
        raise RefusedError("a team starts with policies in force. Run `fairpolicy policy adopt` first")
    summary = f"{person.name} enrolled as {person.role}{', a service' * person.service}"
    return _record(ledger, summary, PersonChange(change="enrolled", person=person))


def recover(ledger: Writer, person: Person, reason: str | None) -> Record:
    """Enrols somebody, or replaces their key, with nobody's approval. Every verification reports it."""
    require_real("a recovery", reason)
    _refuse_unfit(ledger, person)
    summary = f"BREAK: {person.name} enrolled as {person.role}, with nobody's approval"
    return _record(ledger, summary, PersonChange(change="recovered", person=person, reason=reason))


def remove(ledger: Writer, name: str, reason: str | None) -> Record:
    person = _enrolled(ledger, name)
    return _record(ledger, f"{person.name} removed", PersonChange(change="removed", person=person, reason=reason))


def rotate(ledger: Writer, new_key_file: Path) -> Record:
    if not ledger.team.has_started:
        raise RefusedError("the ledger is not a team's yet. Until it is, remove the person and add them again")
    before = _enrolled(ledger, ledger.actor)
    person = before.but(key=public_key_of(new_key_file))
    if person == before:
        raise RefusedError("holds the key that you are enrolled with already", new_key_file)
    _refuse_unfit(ledger, person)
    return _record(ledger, f"{person.name} has a new key", PersonChange(change="rotated", person=person))


def _record(ledger: Writer, summary: str, change: PersonChange) -> Record:
    return submit(ledger, NewRecord(kinds.PERSON, summary, change, outcome=change.change))


def _enrolled(ledger: Reader, name: str) -> Person:
    people = ledger.team.people
    if name_key(name) not in people:
        raise NotFoundError(f"{quoted(name)} is not enrolled. {suggestion(name, [it.name for it in people.values()])}")
    return people[name_key(name)]


def _refuse_unfit(ledger: Reader, person: Person) -> None:
    if not names_a_person(person.name) or len(person.name) > MOST_NAME_LENGTH or not person.name.isprintable():
        raise SettingError("a name is real, not a placeholder, and has up to {most} characters", most=MOST_NAME_LENGTH)
    if person.key is None and person.sign_in is None:
        raise SettingError("give their {@key:KEY}, which `fairpolicy people key` prints, or their {@sign_in:NAME}")
    if person.key and any(VerifierKey.parse(person.key).public == each.key.public for each in ledger.keys.periods):
        raise RefusedError("that is the ledger's own key, which the whole team holds. A person needs one of their own")
