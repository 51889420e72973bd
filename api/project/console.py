"""What a front end with screens needs besides: who is acting, and pages' blocks with small groups hidden."""

from __future__ import annotations

from typing import NamedTuple

from fairpolicy.core.errors import RefusedError
from fairpolicy.project.base import ProjectBase


class Acting(NamedTuple):
    name: str
    role: str | None
    """Absent unless the ledger is a team's."""
    removals: int
    """How often they were removed before. What was theirs before a removal, such as a session, is so no more."""
    ledger_records: int


class ConsoleMethods(ProjectBase):
    def acting(self) -> Acting:
        """In whose name this project records. Raises RefusedError for somebody whom a team has not enrolled."""
        with self.ledger.read_if_any() as ledger:
            if ledger is None or not ledger.team.has_started:
                if self._signed_in is not None:
                    raise RefusedError("the ledger is not a team's, so nobody can sign in to it")
                return Acting(self.ledger.actor, None, 0, ledger.size if ledger else 0)
            from fairpolicy.registry.people import removals

            assert self.ledger.identity
            person, _ = self.ledger.identity.among(ledger.team)
            return Acting(person.name, person.role, removals(ledger, person), ledger.size)
