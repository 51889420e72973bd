"""`check`, for the command line and Python alike: read the dossier, judge, record.

The database and cryptography libraries are loaded only once there is a ledger to open.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from fairpolicy.engine.judge import judge
from fairpolicy.ledger.location import Location, NoLedgerError
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.verdict import Verdict

if TYPE_CHECKING:
    from fairpolicy.schemas.dossier import Dossier


class Checked(NamedTuple):
    verdict: Verdict
    record: int | None
    """The index of its record, if it was recorded."""


def check_releases(
    bundles: Sequence[Evidence],
    policies: Sequence[Policy],
    *,
    record: bool = True,
    location: Location | None = None,
) -> list[Checked]:
    """Judges each bundle. Records all the verdicts or, raising InputError, none."""
    location = location or Location.find()
    if not record:
        now = datetime.now(UTC)
        dossiers = known_dossiers(bundles, location) if location.may_exist else [None] * len(bundles)
        pairs = zip(bundles, dossiers, strict=True)
        return [Checked(judge(evidence, policies, dossier, now), None) for evidence, dossier in pairs]

    from fairpolicy.ledger.access import write_ledger
    from fairpolicy.ledger.verdicts import record_verdict

    with write_ledger(location) as ledger:
        recorded = [record_verdict(ledger, evidence, policies) for evidence in bundles]
    return [Checked(verdict, each.index) for verdict, each in recorded]


def known_dossiers(bundles: Sequence[Evidence], location: Location) -> list["Dossier"]:
    """The dossier of each bundle's version, or empty ones where there is no ledger. Creates nothing."""
    from fairpolicy.schemas.dossier import Dossier

    if location.may_exist:
        from fairpolicy.ledger.access import read_ledger
        from fairpolicy.ledger.dossiers import read_dossier

        with suppress(NoLedgerError), read_ledger(location) as ledger:
            return [read_dossier(ledger, each.model.name, each.model.version) for each in bundles]
    return [Dossier()] * len(bundles)
