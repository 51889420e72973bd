"""An export that has been verified, standing in for a ledger that can only be read."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock
from typing import NoReturn

from pydantic import TypeAdapter, ValidationError

from fairpolicy.core.errors import LedgerError, RefusedError
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.excerpt import Excerpt
from fairpolicy.ledger.audit.verify import Audit, Trust
from fairpolicy.ledger.audit.verify_export import Archive, check_archive, open_zip
from fairpolicy.ledger.log.ledger import Ledger
from fairpolicy.ledger.log.location import Location
from fairpolicy.ledger.log.records import BrokenError
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.schemas.records.entry import ExportFacts
from fairpolicy.schemas.results.audit import Verification

CONFIGURED_POLICIES = TypeAdapter(dict[str, PolicySet])
"""The content of `layout.POLICIES`."""


@dataclass(frozen=True, kw_only=True, eq=False)
class OpenedExport(Ledger):
    facts: ExportFacts
    verification: Verification
    configured_policies: Mapping[str, PolicySet]
    excerpt: Excerpt
    lock: RLock = field(default_factory=RLock)

    @contextmanager
    def read_if_any(self) -> Iterator[Reader]:
        with self.lock:
            yield Reader(self.excerpt)

    def write(self, *, create: bool = True) -> NoReturn:
        raise RefusedError("is an export, which can only be read", self.location)


def open_export(path: Path, trust: Trust) -> OpenedExport:
    """Refuses one that was changed. One with void records opens, since they are what an auditor must be shown."""
    location, audit = Location(path, path), Audit(trust)
    with ExitStack() as opened:
        try:
            archive = Archive(opened.enter_context(open_zip(path)), path)
            stored = {Path(name).stem: name for name in archive.names if name.startswith(layout.STORED)}

            def files(hashes: Sequence[str]) -> Iterator[tuple[str, bytes]]:
                return ((digest, archive.read(stored[digest])) for digest in hashes if digest in stored)

            excerpt = opened.enter_context(closing(Excerpt(location, files)))
            facts, verification = check_archive(archive, audit, excerpt.add), audit.conclude()
            policies = archive.read(layout.POLICIES) if layout.POLICIES in archive.names else b"{}"
            configured = CONFIGURED_POLICIES.validate_json(policies)
        except BrokenError as error:
            raise RefusedError(f"does not verify, and so is not read: {error.finding}", path) from error
        except ValidationError as error:
            raise LedgerError("its policies are from a later fairpolicy. Upgrade to read it", path) from error
        export = OpenedExport(
            location,
            facts.exported_by,
            lambda: facts.exported_at,
            facts=facts,
            verification=verification,
            configured_policies=configured,
            excerpt=excerpt,
        )
        weakref.finalize(export, opened.pop_all().close)
    return export
