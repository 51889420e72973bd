"""Model versions and their time in production, for the terminal and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from fairpolicy.cli.output.records import bullets, fields, record_json
from fairpolicy.cli.terminal import paragraph, table
from fairpolicy.ledger.history import Live, Period, VersionState
from fairpolicy.ledger.production import Standing
from fairpolicy.ledger.times import readable, timestamp
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.ledger import Record


def version_table(states: Sequence[VersionState]) -> list[str]:
    rows = [
        (each.model, each.version, readable(each.registered_at)[:10], each.verdict or "none", each.state)
        for each in states
    ]
    return table(("Model", "Version", "Registered", "Latest verdict", "State"), rows)


def version_lines(found: Standing, history: Sequence[Period]) -> list[str]:
    lines = _dossier_lines(found.dossier, [("Latest verdict", _verdict_text(found.verdict))])
    lines += ["", "In good standing." if found.good else "Not in good standing:", *bullets(found.reasons)]
    if found.unchecked:
        lines += ["Before it can be promoted:", *bullets(found.unchecked)]
    if history:
        rows = [
            (each.version, readable(each.start), readable(each.end) if each.end else "now", each.how)
            for each in history
        ]
        lines += ["", *table(("In production", "From (UTC)", "Until", "By"), rows)]
    return lines


def version_json(found: Standing, history: Sequence[Period]) -> dict[str, Any]:
    return {
        "version": found.version,
        "live": bool(history) and history[-1].version == found.version,
        "good_standing": found.good,
        "reasons": found.reasons,
        "unchecked": found.unchecked,
        "verdict": record_json(found.verdict) if found.verdict else None,
        "dossier": found.dossier.model_dump(mode="json"),
        "production": [_period_json(each) for each in history],
    }


def live_lines(model: str, when: str, live: Sequence[Live]) -> list[str]:
    lines = [] if live else paragraph(f"No version of {model} was in production at {when}.")
    for period, verdict, dossier in live:
        until = f"until {readable(period.end)} UTC" if period.end else "until now"
        override = period.record.body.get("override")
        how = f"OVERRIDE by {override['by']}: {override['reason']}" if override else period.how
        again = verdict and verdict.outcome != "pass" and not override
        facts = [
            ("Live", f"from {readable(period.start)} UTC {until}"),
            ("Went live by", f"{how} (record {period.record.index}, {period.record.actor})"),
            ("On the verdict", _verdict_text(verdict)),
            ("Judged again", "pass, with the dossier of the day it went live" if again else None),
        ]
        lines += [*([""] if lines else []), *_dossier_lines(dossier, facts)]
    return lines


def live_json(model: str, live: Sequence[Live]) -> dict[str, Any]:
    periods = [
        _period_json(period)
        | {"verdict": record_json(verdict) if verdict else None, "dossier": dossier.model_dump(mode="json")}
        for period, verdict, dossier in live
    ]
    return {"model": model, "live": periods}


def _period_json(period: Period) -> dict[str, Any]:
    return {
        "version": period.version,
        "from": timestamp(period.start),
        "until": timestamp(period.end) if period.end else None,
        "by": period.how,
        "record": period.record.index,
        "override": period.record.body.get("override"),
    }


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
