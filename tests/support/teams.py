"""A team's ledger for tests, and records that are written past its rules."""

from datetime import UTC, datetime

from ledgers import AnyBody, ledger_at
from releases import MODEL, check, register

from fairpolicy import Project
from fairpolicy.ledger.crypto.keyfile import read_key
from fairpolicy.ledger.crypto.personal import KEY_NAME, PersonalSigner
from fairpolicy.ledger.crypto.signed_note import Signer
from fairpolicy.ledger.log.transactions import Writer

ROLES = ("admin", "approver", "modeller", "operator", "reader")


def person(name, **settings):
    """Each person is named for their role, and has a key file of that name."""
    return Project(person_key=f"{name}.pem", **settings)


def enrol(name, role, **more):
    return person("admin").add_person(name, role=role, key=person(name).person_key(), **more)


def start_team(*roles):
    Project().adopt_policies()
    for role in ("admin", "approver", *roles):
        enrol(role, role)


def act_as(monkeypatch, name):
    """For the command line."""
    monkeypatch.setenv("FAIRPOLICY_PERSON_KEY", f"{name}.pem")


def ask_to_promote(monkeypatch, version="1", by="modeller"):
    act_as(monkeypatch, by)
    register(version)
    assert check(version).exit_code == 0
    return person(by).promote(MODEL, version).request


def forge(kind, body, *, actor="modeller", key_of=None, **fields):
    """Appends what whoever holds the ledger's key could, with a program of their own."""
    with ledger_at().read() as reader, reader.store.locked():
        writer = Writer(reader.store, actor, datetime.now(UTC))
        signer = key_of and PersonalSigner(Signer(KEY_NAME, read_key(Project().folder / f"{key_of}.pem")))
        entry = writer._next_entry(kind, "Forged", AnyBody(body)).but(**{"model": MODEL, "version": "1"} | fields)
        return writer._write(entry, [writer.signer()], {}, signer)
