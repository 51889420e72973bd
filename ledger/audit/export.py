"""Writing an export: one file that an auditor can verify alone. See `layout` for what is in it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo, is_zipfile

from fairpolicy.core import VERSION
from fairpolicy.core.errors import LimitError, NotFoundError, WriteError
from fairpolicy.core.files import replacing
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.csv import csv_lines
from fairpolicy.ledger.audit.excerpt import Excerpt
from fairpolicy.ledger.audit.readme import PARTIAL_PROVES, instructions
from fairpolicy.ledger.audit.verify import Trust
from fairpolicy.ledger.audit.verify_export import verify_export
from fairpolicy.ledger.crypto.dsse import Envelope
from fairpolicy.ledger.crypto.merkle import Frontier, Tree
from fairpolicy.ledger.crypto.signed_note import Checkpoint, to_base64
from fairpolicy.ledger.log.checkpoints import linked_records, signer_at_head
from fairpolicy.ledger.log.records import LEDGER_KINDS, BrokenError, parse
from fairpolicy.ledger.log.team import GUARDED_KINDS, Team
from fairpolicy.ledger.log.transactions import Reader, bad_file
from fairpolicy.schemas.records.entry import IN_TOTO_STATEMENT, PREDICATE_TYPE, ExportFacts, Record, Scope
from fairpolicy.schemas.records.kinds import ADOPTION, PERSON, PRODUCTION_KINDS
from fairpolicy.schemas.results.audit import Export

Pages = Callable[[Reader, ExportFacts, Team], Iterable[tuple[str, bytes]]]
"""Gives more files by name. It sees only the records of the export, and the team as a verifier will find it."""


def export(ledger: Reader, path: Path, scope: Scope, actor: str, now: datetime, pages: Pages) -> Export:
    """Writes the archive, whole or not at all. It is verified before it takes its name."""
    location = ledger.store.location
    if path.resolve() in (Path(location.database).resolve(), location.key_file.resolve()):
        raise WriteError("is the ledger or its key, and will not be overwritten", path)
    if path.is_file() and path.stat().st_size and not is_zipfile(path):
        raise WriteError("is there already and is no ZIP file, so it will not be overwritten", path)
    signer, size = signer_at_head(ledger)
    selection = _Selection(ledger, size, scope)
    checkpoint = Checkpoint.sign(size, selection.tree.root(), signer)
    facts = ExportFacts(
        origin=signer.name,
        exported_at=now,
        exported_by=actor,
        fairpolicy_version=VERSION,
        scope=scope,
    )
    with replacing(path) as scratch:
        with ZipFile(scratch, "w") as zip_file:
            archive = _Archive(zip_file, facts.exported_at)
            page = instructions(facts, len(selection.indices), size, ledger.keys)
            archive.add(layout.INSTRUCTIONS, [page.encode()])
            archive.add(layout.CHECKPOINT, [str(checkpoint).encode()])
            with closing(Excerpt(location, ledger.store.files)) as excerpt:
                team = _add_records(archive, ledger, selection, excerpt)
                for name, content in pages(Reader(excerpt), facts, team):
                    archive.add(name, [content])
            archive.add(layout.MANIFEST, [Envelope.sign(archive.statement(facts), signer).to_json()])
        verification = verify_export(scratch, Trust())
        # A record that counts for nothing is what an auditor must be shown.
        if verification.outcome == "fail" and not verification.is_intact:
            raise BrokenError(verification.message)
    caveat = None if scope.whole else PARTIAL_PROVES
    return Export(path=path, records=len(selection.indices), ledger_records=size, caveat=caveat)


class _Selection:
    """The records to export. They are chosen by what was signed, so no edited column can hide one."""

    def __init__(self, ledger: Reader, size: int, scope: Scope) -> None:
        self.tree = Frontier()
        self.leaves: list[bytes] = []
        """Kept only for a partial export."""
        chosen: set[int] = set()
        referred: set[int] = set()
        live_at_start: dict[str | None, int] = {}
        models: set[str] = set()
        guarded: list[int] = []
        last_guarded, whole = 0, scope.whole
        void = {} if whole else ledger.team.void
        for record in linked_records(ledger, size):
            leaf = bytes.fromhex(record.hash)
            self.tree.add(leaf)
            if whole:
                continue
            self.leaves.append(leaf)
            models.add(record.model or "")
            of_model = scope.model in (None, record.model)
            early = scope.since is not None and record.event_at < scope.since
            late = scope.until is not None and record.event_at >= scope.until
            is_adoption = record.kind == ADOPTION and (of_model or record.model is None)
            if of_model and record.kind in GUARDED_KINDS:
                guarded.append(record.index)
                last_guarded = last_guarded if late else record.index
            if record.kind in (*LEDGER_KINDS, PERSON) or is_adoption or (of_model and not early and not late):
                chosen.add(record.index)
                referred.update(record.refers_to)
            elif of_model and early and record.kind in PRODUCTION_KINDS and record.index not in void:
                live_at_start[record.model] = record.index
        if scope.model is not None and scope.model not in models - {""}:
            hint = suggestion(scope.model, sorted(models - {""}))
            raise NotFoundError(f"the ledger has no record of a model {quoted(scope.model)}. {hint}")
        if not whole and ledger.team.has_started:
            # Whether a team's record counts depends on those before it, and must come out as it does in the ledger.
            referred.update(index for index in guarded if index <= last_guarded)
        missing = referred.union(live_at_start.values()) - chosen
        while missing:
            chosen |= missing
            missing = {index for each in _read(ledger, sorted(missing)) for index in each.refers_to} - chosen
        self.indices: Sequence[int] = range(size) if whole else sorted(chosen)


def _read(ledger: Reader, indices: Sequence[int]) -> Iterator[Record]:
    return (parse(row.entry, row.position) for row in ledger.store.rows(indices))


class _Archive:
    def __init__(self, zip_file: ZipFile, now: datetime) -> None:
        self._zip_file = zip_file
        self._time = now.timetuple()[:6]
        self._hashes: dict[str, str] = {}
        self._bytes = 0

    def add(self, name: str, pieces: Iterable[bytes]) -> None:
        member = ZipInfo(name, self._time)
        # Inflating a stored file would cost an auditor several times as much as hashing it.
        member.compress_type = ZIP_STORED if name.startswith(layout.STORED) else ZIP_DEFLATED
        member.external_attr = 0o644 << 16
        digest = sha256()
        grows_with_ledger = name in (layout.RECORDS, layout.SIGNATURES, layout.SPREADSHEET)
        with self._zip_file.open(member, "w", force_zip64=grows_with_ledger) as file:
            for piece in pieces:
                digest.update(piece)
                self._bytes += file.write(piece)
        self._hashes[name] = digest.hexdigest()
        if self._bytes > layout.MOST_BYTES or len(self._hashes) > layout.MOST_FILES:
            raise LimitError(f"the export would be past {layout.LIMITS}. Export one model or period at a time")

    def statement(self, facts: ExportFacts) -> bytes:
        subject = [{"name": name, "digest": {"sha256": digest}} for name, digest in self._hashes.items()]
        head = {"_type": IN_TOTO_STATEMENT, "predicateType": PREDICATE_TYPE}
        return json.dumps(head | {"predicate": facts.model_dump(mode="json"), "subject": subject}).encode()


def _add_records(archive: _Archive, ledger: Reader, selection: _Selection, excerpt: Excerpt) -> Team:
    team = Team()
    paths: dict[str, set[str]] = {}
    first_named: dict[str, tuple[int, str]] = {}

    def noting_files() -> Iterator[Record]:
        for row in ledger.store.rows(selection.indices):
            record = parse(row.entry, row.position)
            excerpt.add(record, row.entry, row.signature)
            team.add(record, row.entry)
            for name, digest in record.files.items():
                paths.setdefault(digest, set()).add(layout.stored_path(name, digest))
                first_named.setdefault(digest, (record.index, name))
            yield record

    archive.add(layout.SPREADSHEET, csv_lines(noting_files()))
    archive.add(layout.RECORDS, (row.entry + b"\n" for row in ledger.store.rows(selection.indices)))
    archive.add(layout.SIGNATURES, _signature_lines(ledger, selection))
    if selection.leaves:
        archive.add(layout.LEAVES, (f"{leaf.hex()}\n".encode() for leaf in selection.leaves))
    for digest, content in ledger.store.files(list(paths)):
        for path in sorted(paths.pop(digest)):
            archive.add(path, [content])
    for digest in paths:
        index, name = first_named[digest]
        raise bad_file(ledger.record(index), name, missing=True)
    return team


def _signature_lines(ledger: Reader, selection: _Selection) -> Iterator[bytes]:
    tree = Tree(selection.leaves)
    for row in ledger.store.rows(selection.indices):
        line: dict[str, object] = {"index": row.position, "signature": to_base64(row.signature)}
        if selection.leaves:
            line["proof"] = [to_base64(node) for node in tree.inclusion_proof(row.position)]
        yield json.dumps(line).encode() + b"\n"
