"""A ledger, as one actor opens it.

    with ledger.read() as reader:
        for record in reader.records(kind="verdict", model="scorecard", since=start):
            evidence = reader.file(record, "evidence.json")

    with ledger.write() as writer:      # one transaction, under the ledger's lock
        if writer.latest(kind="incident", model="scorecard") is None:
            writer.append("incident", "Opened", body, model="scorecard")

The database and cryptography libraries are loaded only once there is a ledger to open.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairpolicy.core.errors import InputError
from fairpolicy.core.time import Clock
from fairpolicy.ledger.log.identity import Identity
from fairpolicy.ledger.log.location import Location, NoLedgerError

if TYPE_CHECKING:
    from fairpolicy.ledger.log.transactions import Reader, Writer


@dataclass(frozen=True)
class Ledger:
    location: Location
    actor: str
    """Whose name goes into each record, unless the ledger is a team's."""
    clock: Clock
    identity: Identity | None = None
    """In a team's ledger, this says who acts, and signs for them."""
    admits_strangers: bool = False
    """Those who are not enrolled may append what needs no signature. Nothing must stop the monitor."""

    @contextmanager
    def read(self) -> Iterator["Reader"]:
        """Needs no key and creates nothing. Raises NoLedgerError where nothing was ever recorded."""
        with self.read_if_any() as reader:
            if reader is None:
                raise NoLedgerError(self.location)
            yield reader

    @contextmanager
    def read_if_any(self) -> Iterator["Reader | None"]:
        if not self.location.may_exist:
            yield None
            return
        from fairpolicy.ledger.log.store import Store
        from fairpolicy.ledger.log.transactions import Reader

        with closing(Store(self.location)) as store:
            yield Reader(store) if store.has_schema() and store.size() else None

    @contextmanager
    def write(self, *, create: bool = True) -> Iterator["Writer"]:
        """One transaction: all that the block appends is on disk when it ends, or none is if it raises.

        The ledger and its key are made on first use. Other writers wait, so do nothing slow in the block.
        """
        from fairpolicy.ledger.log.store import Store
        from fairpolicy.ledger.log.transactions import Writer

        if not create and not self.location.may_exist:
            raise NoLedgerError(self.location)
        with closing(Store(self.location)) as store, store.locked():
            store.migrate()
            if not create and not store.size():
                raise NoLedgerError(self.location)
            writer = Writer(store, self.actor, self.clock())
            if self.identity and writer.team.has_started:
                with suppress(*[InputError] * self.admits_strangers):
                    writer.act_as(*self.identity.among(writer.team))
            yield writer
