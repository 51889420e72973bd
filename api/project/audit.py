"""Reading, looking after, exporting and verifying the ledger."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fairpolicy.core.errors import NotFoundError, RefusedError, SettingError, WriteError
from fairpolicy.core.files import write_text
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.time import Moment, parse_period
from fairpolicy.project.arguments import StrPath
from fairpolicy.project.base import ProjectBase, listed_paths

if TYPE_CHECKING:
    from fairpolicy.ledger.audit.verify import Trust
    from fairpolicy.project.exported import ExportedProject
    from fairpolicy.schemas.records.entry import Record
    from fairpolicy.schemas.results.audit import Export, LoggedRecord, PublicKey, Replay, Verification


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
    ) -> list[LoggedRecord]:
        """The records that match, or the last so many, oldest first. `until` includes the day that it names."""
        from fairpolicy.ledger.audit.signers import with_signers

        start, end = parse_period(since, until)
        with self.ledger.read() as ledger:
            found = ledger.records(
                model=model,
                version=version,
                kind=kind,
                outcome=outcome,
                since=start,
                until=end,
                last=last,
                with_void=True,
            )
            return with_signers(ledger, [*found])

    def recorded_values(self, of: Literal["model", "version", "kind", "outcome"]) -> list[str]:
        """Those that `records` can search for."""
        if of not in ("model", "version", "kind", "outcome"):
            raise SettingError("{@of} is model, version, kind or outcome")
        with self.ledger.read() as ledger:
            return ledger.store.values(of)

    def record(self, index: int) -> LoggedRecord:
        from fairpolicy.ledger.audit.signers import with_signers

        with self.ledger.read() as ledger:
            return with_signers(ledger, [ledger.record(index)])[0]

    def record_file(self, index: int, name: str) -> bytes:
        with self.ledger.read() as ledger:
            if name not in (record := ledger.record(index)).files:
                raise NotFoundError(f"record {index} has no file {quoted(name)}. {suggestion(name, record.files)}")
            return ledger.file(record, name)

    def public_key(self, *, output: StrPath | None = None) -> PublicKey:
        """With `output`, it is also written to a file, as `verify` takes it."""
        from fairpolicy.ledger.log.key_rotation import holds_another_key
        from fairpolicy.schemas.results.audit import PublicKey

        with self.ledger.read() as ledger:
            other = self.ledger.location.key_file if holds_another_key(ledger) else None
            public = PublicKey(key=str(ledger.keys.current), other_key_file=other)
        if output is not None:
            write_text(self._text_output(output), f"{public.key}\n")
        return public

    def _text_output(self, output: StrPath) -> Path:
        """A slip of the hand must not cost anybody a private key, or a ledger."""
        path = self._output(output)
        if path.is_file():
            with suppress(OSError), path.open("rb") as file:
                if b"PRIVATE KEY" in (start := file.read(1000)) or start.startswith((b"SQLite", b"PK")):
                    raise WriteError("is a private key, a ledger or an export, and will not be overwritten", path)
        return path

    def rotate_key(self, to: StrPath) -> Record:
        """Hands the ledger over to the key in a file, which is made if it is absent. Later projects need that key."""
        from fairpolicy.ledger.log.key_rotation import rotate_key

        return rotate_key(self.ledger, self._path(to))

    def replace_lost_key(self, *, reason: str) -> Record:
        """Carries on under this project's key. Every verification reports the break from then on."""
        from fairpolicy.ledger.log.key_rotation import replace_lost_key

        return replace_lost_key(self.ledger, reason)

    def checkpoint(self, *, timestamp: str | None = None, output: StrPath | None = None) -> str:
        """Signs the ledger as it stands. Keep the text outside the database, for `verify`.

        `timestamp` is the URL of an RFC 3161 authority, which is sent a hash and nothing else.
        """
        from fairpolicy.ledger.log.checkpoints import checkpoint, stamped

        path = None if output is None else self._text_output(output)
        with self.ledger.read() as ledger:
            signed = checkpoint(ledger)
        text = str(signed if timestamp is None else stamped(signed, timestamp))
        if path:
            write_text(path, text)
        return text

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
        from fairpolicy.reports.export.site import export_pages
        from fairpolicy.schemas.records.entry import Scope

        start, end = parse_period(since, until)
        scope, pages = Scope(model=model, since=start, until=end), partial(export_pages, self._configured_policies)
        with self.ledger.read() as ledger:
            by = self.ledger.actor
            if self.ledger.identity and ledger.team.has_started:
                with suppress(RefusedError):  # reading takes no enrolment
                    by = self.ledger.identity.among(ledger.team)[0].name
            return export(ledger, self._path(output), scope, by, self._now(), pages)

    def open_export(
        self,
        export: StrPath,
        *,
        keys: StrPath | Iterable[StrPath] = (),
        checkpoints: StrPath | Iterable[StrPath] = (),
        authorities: StrPath | Iterable[StrPath] = (),
    ) -> ExportedProject:
        """A project that reads an export in place of a ledger, as of the time at which it was made.

        One that was changed is refused. Its `verification` is what `verify` finds.
        """
        from fairpolicy.ledger.audit.opened import open_export
        from fairpolicy.project.exported import ExportedProject

        return ExportedProject(
            self.folder, open_export(self._path(export), self._trust(keys, checkpoints, authorities))
        )

    def verify(
        self,
        export: StrPath | None = None,
        *,
        keys: StrPath | Iterable[StrPath] = (),
        checkpoints: StrPath | Iterable[StrPath] = (),
        authorities: StrPath | Iterable[StrPath] = (),
    ) -> Verification:
        """Checks that an export, or else the ledger, is as it was written.

        `keys` and `checkpoints` are files, and so are `authorities`: the certificates to trust for timestamps.
        """
        from fairpolicy.ledger.audit.verify import verify_ledger
        from fairpolicy.ledger.audit.verify_export import verify_export

        trust = self._trust(keys, checkpoints, authorities)
        if export is not None:
            return verify_export(self._path(export), trust)
        with self.ledger.read() as ledger:
            return verify_ledger(ledger, trust)

    def _trust(self, *files: StrPath | Iterable[StrPath]) -> Trust:
        from fairpolicy.ledger.audit.verify import Trust

        return Trust.read(*(map(self._path, listed_paths(each)) for each in files))
