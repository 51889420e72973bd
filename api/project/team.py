"""The people of a team, their approvals, and the whole bank at a glance."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from fairpolicy.core.validation_errors import validated
from fairpolicy.project.arguments import StrPath
from fairpolicy.project.base import ProjectBase

if TYPE_CHECKING:
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.schemas.records.entry import Record
    from fairpolicy.schemas.records.team import Role
    from fairpolicy.schemas.results.status import BankStatus
    from fairpolicy.schemas.results.team import People, RequestItem
    from fairpolicy.schemas.results.versions import Standing


class TeamMethods(ProjectBase):
    def person_key(self) -> str:
        """Your public key, for an admin to enrol. The private one is made if it is absent."""
        from fairpolicy.registry.people import public_key_of

        assert self.ledger.identity
        return public_key_of(self.ledger.identity.key_file)

    def rotate_person_key(self, to: StrPath) -> Record:
        """From now on you sign with the key in a file, which is made if it is absent."""
        from fairpolicy.registry.people import rotate

        with self.ledger.write(create=False) as ledger:
            return rotate(ledger, self._path(to))

    def add_person(
        self,
        name: str,
        *,
        role: Role,
        key: StrPath | None = None,
        sign_in: str | None = None,
        service: bool = False,
        recover: bool = False,
        reason: str | None = None,
    ) -> Record:
        """Enrols somebody with their public `key`, or its file, or the name under which they `sign_in` to a console.

        In a team, enrolling an admin, an approver or a console is a request. `recover` does without any approval,
        for a `reason`, and is a break that every verification reports. That key signs nothing for a week.
        """
        from dataclasses import replace

        from fairpolicy.registry import people
        from fairpolicy.schemas.records.team import Person

        is_text = isinstance(key, str) and key.count("+") >= 2 and not self._path(key[:200]).is_file()
        public = None if key is None else people.read_public_key(str(key) if is_text else self._path(key))
        given = {"name": " ".join(name.split()), "role": role, "key": public, "service": service}
        person = validated(Person, given | {"sign_in": (sign_in or "").strip() or None})
        # A recovery is unsigned, since even a key that is at hand may be one that cannot sign yet.
        with (replace(self.ledger, identity=None) if recover else self.ledger).write() as ledger:
            return people.recover(ledger, person, reason) if recover else people.enrol(ledger, person)

    def remove_person(self, name: str, *, reason: str | None = None) -> Record:
        """What they signed before stands."""
        from fairpolicy.registry.people import remove

        with self.ledger.write(create=False) as ledger:
            return remove(ledger, name, reason)

    def people(self) -> People:
        from fairpolicy.registry.people import people_of

        with self.ledger.read() as ledger:
            return people_of(ledger)

    def requests(self, *, closed: bool = False) -> list[RequestItem]:
        """Those that wait for an approver or to be carried out and, with `closed`, the others too."""
        from fairpolicy.registry.approvals import request_items

        with self.ledger.read() as ledger:
            return request_items(ledger, partial(self._standing_of, ledger), self._now(), closed=closed)

    def request(self, number: int) -> RequestItem:
        from fairpolicy.registry.approvals import request_item

        with self.ledger.read() as ledger:
            return request_item(ledger, number, partial(self._standing_of, ledger), self._now())

    def approve(self, number: int, *, reason: str | None = None) -> RequestItem:
        """Signs a request's exact content. It counts at once, except that a promotion has to be run again."""
        from fairpolicy.registry.approvals import decide

        with self.ledger.write(create=False) as ledger:
            return decide(ledger, number, "approved", reason, partial(self._standing_of, ledger))

    def reject(self, number: int, *, reason: str) -> RequestItem:
        """Rejects a request, or withdraws one of your own."""
        from fairpolicy.registry.approvals import decide

        with self.ledger.write(create=False) as ledger:
            return decide(ledger, number, "rejected", reason, partial(self._standing_of, ledger))

    def status(self) -> BankStatus:
        """Every model, with those that need attention first."""
        from fairpolicy.monitor.bank_status import read_bank_status

        with self.ledger.read() as ledger:
            return read_bank_status(ledger, partial(self._in_force, ledger), self._now())

    def _standing_of(self, ledger: Reader, model: str, version: str) -> Standing | None:
        from fairpolicy.registry.standing import assess

        standing = assess(ledger, model, version, self._in_force(ledger, model), self._now()).standing
        return standing if standing.dossier.registration else None
