"""Who answers for a version, and the hashes that tie it to its data, code, policies and ledger."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from fairpolicy.core.formatting import capitalised, counted
from fairpolicy.engine.messages.standing import hash_status
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import (
    Block,
    Facts,
    Paragraph,
    TableCell,
)
from fairpolicy.reports.render.phrases import day_text, moment_text
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy


def policy_name(policy: Policy) -> str:
    return f"{policy.name} (version {policy.version})" if policy.version else policy.name


def byline(release: ReleaseContext) -> list[tuple[str, str]]:
    registration = release.dossier.registration
    return [
        *([("Owner", registration.owner)] if registration else []),
        ("Judged by", ", ".join(policy.name for policy in release.policies)),
        ("Date", day_text(release.now)),
    ]


def _hash(digest: str | None, note: str = "") -> TableCell:
    return TableCell(digest, note, code=True) if digest else TableCell("Not given")


def data_hash(evidence: Evidence) -> TableCell:
    data = evidence.data
    return _hash(data.sha256, f"{data.source}, by its {'rows' if data.kind == 'rows' else 'bytes'}")


def hashes(release: ReleaseContext) -> Iterator[Block]:
    evidence, registration, record = release.evidence, release.dossier.registration, release.record

    def status(key: str) -> str:
        return capitalised(hash_status(release.dossier, key))

    entries = [("Evaluation data", data_hash(evidence))]
    if evidence.data.held_out_of:
        entries.append(("Held out of the split", _hash(evidence.data.held_out_of)))
    if registration:
        entries.append(("Training data", _hash(registration.hashes.training_data, status("training_data"))))
        entries.append(("Model artefact", _hash(registration.hashes.artefact, status("artefact"))))
    # Nothing shows which code gave the scores, whether the evidence's hash was typed or copied.
    entries += [
        ("Code", _hash(evidence.model.code_hash, "Stated, not checked")),
        ("Evidence bundle", _hash(release.evidence_sha256)),
    ]
    entries += policy_hashes(release.policies)
    if record:
        note = f"Record {record.index} of {record.origin}, {moment_text(record.event_at)}: {record.outcome}"
        entries.append(("Recorded verdict", _hash(record.hash, note)))
    else:
        entries.append(("Recorded verdict", TableCell("None. No verdict on this evidence is in a ledger.")))
    yield Facts(entries)
    settings = evidence.settings
    yield Paragraph(
        f"Hashes are SHA-256, except that of the code. Intervals come from {settings.resamples:,} resamples with seed"
        f" {settings.seed}, and calibration from {counted(settings.bins, 'bin')}.",
        "aside",
    )


def policy_hashes(policies: Sequence[Policy]) -> list[tuple[str, TableCell]]:
    """Of each resolved policy, as a recorded verdict stores it."""
    return [
        ("Policy", _hash(sha256(each.model_dump_json(indent=2).encode()).hexdigest(), policy_name(each)))
        for each in policies
    ]


def other_verdict(release: ReleaseContext) -> Iterator[Block]:
    """A page is judged on the day that it is made, which may be under other policies or documents."""
    record = release.record
    if record and record.outcome != release.verdict.outcome:
        yield Paragraph(
            f"The verdict recorded on {day_text(record.event_at)} (record {record.index}) was {record.outcome}."
            " This page judges the same evidence by the policies named above, and by what the ledger holds today.",
            "notice",
        )
