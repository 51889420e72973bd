"""Reading, looking after, exporting and verifying the ledger."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from fairpolicy.core.errors import NotFoundError, SettingError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.time import Moment, parse_period
from fairpolicy.project.arguments import StrPath
from fairpolicy.project.base import ProjectBase, listed_paths

if TYPE_CHECKING:
    from fairpolicy.schemas.records.entry import Record
    from fairpolicy.schemas.results.audit import Export, PublicKey, Replay, Verification


class AuditMethods(ProjectBase):
    def records(
        self,
        *,
        model: str | None = None,
        version: str | None = None,
        kind: str | None = None,
        outcome: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
        last: int | None = None,
    ) -> list[Record]:
        """The records that match, or the last so many, oldest first. `until` includes the day that it names."""
        start, end = parse_period(since, until)
        with self.ledger.read() as ledger:
            return [
                *ledger.records(
                    model=model,
                    version=version,
                    kind=kind,
                    outcome=outcome,
                    since=start,
                    until=end,
                    last=last,
                    with_void=True,
                )
            ]

    def recorded_values(self, of: Literal["model", "version", "kind", "outcome"]) -> list[str]:
        """Those that `records` can search for."""
        if of not in ("model", "version", "kind", "outcome"):
            raise SettingError("{@of} is model, version, kind or outcome")
        with self.ledger.read() as ledger:
            return ledger.store.values(of)

    def record(self, index: int) -> Record:
        with self.ledger.read() as ledger:
            return ledger.record(index)

    def record_file(self, index: int, name: str) -> bytes:
        with self.ledger.read() as ledger:
            if name not in (record := ledger.record(index)).files:
                raise NotFoundError(f"record {index} has no file {quoted(name)}. {suggestion(name, record.files)}")
            return ledger.file(record, name)

    def public_key(self) -> PublicKey:
        from fairpolicy.ledger.log.key_rotation import holds_another_key
        from fairpolicy.schemas.results.audit import PublicKey

        with self.ledger.read() as ledger:
            other = self.ledger.location.key_file if holds_another_key(ledger) else None
            return PublicKey(key=str(ledger.keys.current), other_key_file=other)

    def rotate_key(self, to: StrPath) -> Record:
        """Hands the ledger over to the key in a file, which is made if it is absent. Later projects need that key."""
        from fairpolicy.ledger.log.key_rotation import rotate_key

        return rotate_key(self.ledger, self._path(to))

    def replace_lost_key(self, *, reason: str) -> Record:
        """Carries on under this project's key. Every verification reports the break from then on."""
        from fairpolicy.ledger.log.key_rotation import replace_lost_key

        return replace_lost_key(self.ledger, reason)

    def checkpoint(self) -> str:
        """Signs the ledger as it stands. Keep the text outside the database, for `verify`."""
        from fairpolicy.ledger.log.checkpoints import checkpoint

        with self.ledger.read() as ledger:
            return str(checkpoint(ledger))

    def retention(self) -> int:
        """The months for which the bank has declared that it keeps the ledger."""
        with self.ledger.read() as ledger:
            return ledger.retention_months

    def declare_retention(self, months: int) -> Record:
        with self.ledger.write() as ledger:
            return ledger.declare_retention(months)

    def replay(
        self,
        *,
        model: str | None = None,
        version: str | None = None,
        since: Moment | None = None,
        until: Moment | None = None,
    ) -> Replay:
        """Judges the inputs of each recorded verdict again, and lists those that come out differently."""
        from fairpolicy.registry.verdicts import replay
        from fairpolicy.schemas.records.kinds import VERDICT

        start, end = parse_period(since, until)
        with self.ledger.read() as ledger:
            return replay(ledger, ledger.records(kind=VERDICT, model=model, version=version, since=start, until=end))

    def export(
        self, output: StrPath, *, model: str | None = None, since: Moment | None = None, until: Moment | None = None
    ) -> Export:
        """Writes one ZIP file that an auditor can verify alone: the whole ledger, or one model or period."""
        from fairpolicy.ledger.audit.export import export
        from fairpolicy.schemas.records.entry import Scope

        start, end = parse_period(since, until)
        with self.ledger.read() as ledger:
            return export(
                ledger, self._path(output), Scope(model=model, since=start, until=end), self.ledger.actor, self._now()
            )

    def verify(
        self,
        export: StrPath | None = None,
        *,
        keys: StrPath | Iterable[StrPath] = (),
        checkpoints: StrPath | Iterable[StrPath] = (),
    ) -> Verification:
        """Checks that an export, or else the ledger, is as it was written. `keys` and `checkpoints` are files."""
        from fairpolicy.ledger.audit.verify import Trust, verify_ledger
        from fairpolicy.ledger.audit.verify_export import verify_export

        trust = Trust.read(map(self._path, listed_paths(keys)), map(self._path, listed_paths(checkpoints)))
        if export is not None:
            return verify_export(self._path(export), trust)
        with self.ledger.read() as ledger:
            return verify_ledger(ledger, trust)
