"""Model versions and their time in production, for the terminal."""

import json
from collections.abc import Sequence
from typing import Any

from fairpolicy.cli.terminal import bullets, fields, paragraph, table
from fairpolicy.core.time import readable
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.versions import LiveVersions, Standing, VersionSummary


def version_table(states: Sequence[VersionSummary]) -> list[str]:
    rows = [
        (each.model, each.version, readable(each.registered_at)[:10], each.verdict or "none", each.state)
        for each in states
    ]
    return table(("Model", "Version", "Registered", "Latest verdict", "State"), rows)


def version_lines(found: Standing) -> list[str]:
    lines = _dossier_lines(found.dossier, [("Latest verdict", _verdict_text(found.verdict))])
    lines += ["", "In good standing." if found.good_standing else "Not in good standing:", *bullets(found.reasons)]
    if found.reasons and not found.bars_rollback:
        lines += paragraph("These come from rules that are newer than its promotion, so a rollback may still go to it.")
    if found.unchecked:
        lines += ["Before it can be promoted:", *bullets(found.unchecked)]
    if found.production:
        rows = [
            (it.version, readable(it.start), readable(it.until) if it.until else "now", it.by)
            for it in found.production
        ]
        lines += ["", *table(("In production", "From (UTC)", "Until", "By"), rows)]
    return lines


def live_lines(found: LiveVersions, when: str) -> list[str]:
    lines = [] if found.live else paragraph(f"No version of {found.model} was in production at {when}.")
    for period in found.live:
        until, override = f"until {readable(period.until)} UTC" if period.until else "until now", period.override
        how = f"OVERRIDE by {override.by}: {override.reason}" if override else period.by
        again = period.verdict and period.verdict.outcome != "pass" and not override
        facts = [
            ("Live", f"from {readable(period.start)} UTC {until}"),
            ("Went live by", f"{how} (record {period.record}, {period.actor})"),
            ("On the verdict", _verdict_text(period.verdict)),
            ("Judged again", "pass, with the dossier of the day it went live" if again else None),
        ]
        lines += [*([""] if lines else []), *_dossier_lines(period.dossier, facts)]
    return lines


def _verdict_text(record: Record | None) -> str:
    if record is None:
        return "none"
    return f"{record.outcome} (record {record.index}, {readable(record.event_at)} UTC). {record.summary}"


def _settings(settings: dict[str, Any]) -> str | None:
    given = {key: value for key, value in settings.items() if value is not None}
    spelt = (f"{key} {value if isinstance(value, str) else json.dumps(value)}" for key, value in given.items())
    return ", ".join(spelt) or None


def _dossier_lines(dossier: Dossier, first: Sequence[tuple[str, object]]) -> list[str]:
    registration, mitigation = dossier.registration, dossier.mitigation
    assert registration is not None
    assert mitigation is not None
    thresholds = registration.thresholds
    cutoff = {"cut-off": thresholds.cutoff, "score means": thresholds.score_means}
    facts = [
        *first,
        ("Owner", registration.owner),
        ("Features", ", ".join(registration.features)),
        ("Thresholds", _settings(cutoff | thresholds.other)),
        ("Attributes", "; ".join(registration.protected_attributes)),
        ("Unknown", "; ".join(registration.unknown) or None),
        ("Mitigation", mitigation.method),
        ("  settings", _settings(mitigation.settings)),
        ("  reason", mitigation.reason),
        ("  cost", mitigation.cost_in_utility),
        ("Legal sign-off", str(registration.legal_sign_off or "") or None),
        ("Split", registration.split),
        ("Artefact", registration.hashes.artefact),
        ("Code", registration.hashes.code),
        ("Training data", registration.hashes.training_data),
        *(("Attached", f"{each.name} ({each.kind}, record {each.record})") for each in dossier.attachments),
    ]
    heading = f"{registration.name} {registration.version} (record {dossier.registration_record})"
    return [*paragraph(heading), *fields(facts)]
