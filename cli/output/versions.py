"""Model versions and their time in production, for the terminal."""

import json
from collections.abc import Sequence
from typing import Any

from fairpolicy.cli.terminal import bullets, fields, paragraph, section, table
from fairpolicy.core.formatting import capitalised
from fairpolicy.core.time import readable
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.versions import LiveVersions, Standing, VersionSummary
from fairpolicy.wording import standing as wording


def version_table(states: Sequence[VersionSummary]) -> list[str]:
    rows = [(it.model, it.version, readable(it.registered_at)[:10], _standing_word(it), it.state) for it in states]
    waivers = (f"{it.model} {it.version}: {wording.waiver_text(each)}" for it in states for each in it.waivers)
    return [
        *table(("Model", "Version", "Registered", "Standing", "State"), rows),
        *section("Waivers", bullets(waivers)),
    ]


def _standing_word(summary: VersionSummary) -> str:
    return wording.standing_word(summary.good_standing, summary.waivers) if summary.verdict else "not checked"


def version_lines(found: Standing) -> list[str]:
    verdict, due = found.verdict, found.validation_due
    # A pass that no longer gives good standing is not called one.
    is_spent = verdict is not None and verdict.outcome == "pass" and not found.good_standing
    facts = [
        (
            "Verdict",
            f"record {verdict.index}, which is no longer enough" if verdict and is_spent else _verdict_text(verdict),
        ),
        ("Policies", f"adopted in record {found.adoption}" if found.adoption else "as configured, and not adopted"),
        *(("Waiver", wording.waiver_text(each)) for each in found.waivers),
        ("Reproduced", wording.reproduction_text(found.reproductions) if verdict else None),
        ("Validation", f"due by {due:%Y-%m-%d}" if due else None),
        *(
            ("Did not hold", f"record {it.index}, of {it.model} {it.version}: {it.summary}")
            for it in found.earlier_failures[-5:]
        ),
    ]
    lines = _dossier_lines(found.dossier, facts)
    lines += ["", "In good standing." if found.good_standing else "Not in good standing:", *bullets(found.reasons)]
    if found.reasons and not found.bars_rollback:
        lines += paragraph(
            "These are overdue validations, or newer than its promotion, so a rollback may still go to it."
        )
    if found.unchecked:
        lines += ["Before it can be promoted:", *bullets(found.unchecked)]
    if found.production:
        rows = [
            (it.version, readable(it.start), readable(it.until) if it.until else "now", it.by, it.approved_by or "")
            for it in found.production
        ]
        lines += ["", *table(("In production", "From (UTC)", "Until", "By", "Approver"), rows)]
    return lines


def live_lines(found: LiveVersions, when: str) -> list[str]:
    lines = [] if found.live else paragraph(f"No version of {found.model} was in production at {when}.")
    for period in found.live:
        until, override = f"until {readable(period.until)} UTC" if period.until else "until now", period.override
        again = period.verdict and period.verdict.outcome != "pass" and not override and period.by != "recorded late"
        facts = [
            ("Live", f"from {readable(period.start)} UTC {until}"),
            ("Went live by", wording.went_live_text(period)),
            ("On the verdict", _verdict_text(period.verdict)),
            *(
                ("Waiver", wording.waiver_text(it))
                for it in period.dossier.waivers
                if it.state_at(period.start) == "in force"
            ),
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
        ("Registered by", dossier.registered_by),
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
        *(
            (capitalised(key.replace("_", " ")), f"{it} ({wording.hash_status(dossier, key)})")
            for key, it in registration.hashes
        ),
        ("Same artefact", ", ".join(map(str, dossier.same_artefact)) or None),
        *(("Attached", f"{each.name} ({each.kind}, record {each.record})") for each in dossier.attachments),
    ]
    heading = f"{registration.name} {registration.version} (record {dossier.registration_record})"
    return [*paragraph(heading), *fields(facts)]
