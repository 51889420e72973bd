"""Which of a team's people is acting."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.formatting import quoted

if TYPE_CHECKING:
    from fairpolicy.ledger.crypto.personal import PersonalSigner
    from fairpolicy.ledger.log.team import Team
    from fairpolicy.schemas.records.team import Person


class Identity(NamedTuple):
    key_file: Path
    """The person's own key, or a console's."""
    setting: str = "FAIRPOLICY_PERSON_KEY"
    """What named the file, for errors."""
    signed_in: str | None = None
    """The sign-in name for which a console acts."""

    def among(self, team: "Team") -> "tuple[Person, PersonalSigner]":
        """Raises RefusedError for somebody who is not enrolled."""
        from fairpolicy.ledger.crypto.keyfile import read_key
        from fairpolicy.ledger.crypto.personal import KEY_NAME, PersonalSigner
        from fairpolicy.ledger.crypto.signed_note import Signer

        signer = Signer(KEY_NAME, read_key(self.key_file)) if os.path.lexists(self.key_file) else None
        owner = next((each for each in team.people.values() if signer and each.key == str(signer.key)), None)
        if signer is None or owner is None:
            found = "nobody is enrolled with this key" if signer else "there is no key in this file"
            raise RefusedError(
                f"the ledger is a team's, and {found}."
                f" Set {self.setting} to your own, or give an admin what `fairpolicy people key` prints",
                self.key_file,
            )
        if (owner.role == "console") != (self.signed_in is not None):
            raise RefusedError(
                "a console's key signs for those who have signed in, and no other key does", self.key_file
            )
        if self.signed_in is None:
            return owner, PersonalSigner(signer)
        for person in team.people.values():
            if person.sign_in and person.sign_in.casefold() == self.signed_in.casefold():
                return person, PersonalSigner(signer, owner.name)
        raise RefusedError(f"nobody is enrolled with the sign-in name {quoted(self.signed_in)}")
