"""A version's page: what it decided with, what was known of its fairness, and who approved what."""

from collections.abc import Iterator

from fairpolicy.core.formatting import capitalised, counted, joined, rule_on
from fairpolicy.core.time import to_the_minute
from fairpolicy.engine.messages import standing as wording
from fairpolicy.engine.waivers import extent, until
from fairpolicy.ledger.audit import layout
from fairpolicy.registry.dossier import EVIDENCE_FILE, VERDICT_FILE
from fairpolicy.registry.standing import Assessment
from fairpolicy.reports.alternatives import search_sections
from fairpolicy.reports.context.release import ReleaseContext, deciding_release
from fairpolicy.reports.export import parts
from fairpolicy.reports.export.context import ExportedModel, ExportedVersion, page_name
from fairpolicy.reports.render.blocks import Block, Bullets, Facts, Page, Paragraph, TableCell
from fairpolicy.reports.render.phrases import OUTCOMES, day_text
from fairpolicy.reports.sections import grid, provenance, results
from fairpolicy.reports.sections.mitigation import mitigation, mitigation_facts, settings_text
from fairpolicy.reports.sections.standing import reasons_without_figures, unmet_rules, verdict_in_brief
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Reproduced, RolledBack
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.team import Approval
from fairpolicy.schemas.verdict import Verdict


def version_page(model: ExportedModel, version: ExportedVersion) -> Page:
    dossier, release = version.dossier, deciding_release(model.ledger, version.assessment, model.facts.exported_at)
    periods = [each for each in model.periods if each.version == version.name]
    links = [("Model", TableCell(model.name, link=page_name(model.name)))]
    links += [("Back to", TableCell("All models", link=f"../{layout.INDEX}"))]
    opening: list[Block] = [*parts.partial_notice(model.facts), *parts.void_notice(model)]
    opening += [Facts([*links, *_standing_facts(version)]), *_why_not_good(version.assessment, release)]
    opening += [*parts.timeline(model, periods), *_overrides(model, version)]
    blocks = {
        "Features and thresholds": _registration(dossier),
        # Without evidence to tell how many people a trade-off rests on, it is not drawn.
        "Mitigation": mitigation(release) if release else [Facts(mitigation_facts(dossier))],
        # With a release, its mitigation shows them.
        "Alternatives": () if release and dossier.mitigation else search_sections(dossier.searches),
        "Verdicts": [*_verdicts(model, version), *_reproductions(model, version)],
        "The deciding evidence, judged at the export": _judged(release) if release else (),
        "Waivers": _waivers(model, dossier),
        "Requests and approvals": _requests(model, version),
        "Incidents and reviews": [
            *parts.incidents(model, (it for it in model.incidents if it.incident.version == version.name)),
            *_reviews(model, version),
        ],
        "Documents": _documents(model, version),
    }
    title = f"{model.name}, version {version.name}"
    return Page(parts.KIND, title, parts.byline(model.facts), opening, parts.sections(blocks))


def _standing_facts(version: ExportedVersion) -> Iterator[tuple[str, str | TableCell]]:
    yield "Standing at the export", parts.standing_cell(version)
    if version.assessment:
        found = version.assessment.standing
        yield "Policies", f"Adopted in record {found.adoption}" if found.adoption else "As configured, and not adopted"
        yield from (("Waiver in force", wording.waiver_text(each)) for each in found.waivers)
        if found.verdict:
            yield "Reproduced", wording.reproduction_text(found.reproductions)
        if found.validation_due:
            yield "Validation due", day_text(found.validation_due)


def _why_not_good(found: Assessment | None, release: ReleaseContext | None) -> Iterator[Block]:
    """The standing's own reasons are not quoted, since their figures may rest on few people."""
    if found is None or found.standing.good_standing:
        return
    reasons = [*reasons_without_figures(found.standing, release)]
    more = "`fairpolicy model show --export` gives every reason in full."
    yield Paragraph(f"It is not in good standing. {' '.join(reasons)} {more}", "notice")


def _overrides(model: ExportedModel, version: ExportedVersion) -> Iterator[Block]:
    for period in model.periods:
        if period.version == version.name and (override := period.override):
            record = model.ledger.record(period.record)
            judged = model.ledger.parsed(record, VERDICT_FILE, Verdict) if VERDICT_FILE in record.files else None
            unmet = f" It did not meet {unmet_rules(judged)}." if judged and judged.outcome != "pass" else ""
            yield Paragraph(
                f"OVERRIDE by {override.by} in record {period.record}, which set aside"
                f" {counted(len(override.objections), 'objection')}.{unmet} The reason given: {override.reason}",
                "notice",
            )


def _registration(dossier: Dossier) -> Iterator[Block]:
    assert dossier.registration
    registration, thresholds = dossier.registration, dossier.registration.thresholds
    entries: list[tuple[str, str | TableCell]] = [
        ("Features", ", ".join(registration.features)),
        ("Cut-off", "None" if thresholds.cutoff is None else f"{thresholds.cutoff:.15g}"),
        ("The score means", thresholds.score_means or ""),
        ("Other thresholds", settings_text(thresholds.other)),
        ("Attributes tested", "; ".join(registration.protected_attributes)),
        ("Only the rows with", "; ".join(registration.where)),
        ("Owner", registration.owner),
        ("Registered by", TableCell(dossier.registered_by or "", f"record {dossier.registration_record}")),
        ("Same artefact as", joined([*map(str, dossier.same_artefact)], 10)),
    ]
    for key, digest in registration.hashes:
        status = capitalised(wording.hash_status(dossier, key))
        entries.append((capitalised(key.replace("_", " ")), TableCell(digest, status, code=True)))
    yield Facts([(label, value) for label, value in entries if value])


def _records(model: ExportedModel, version: ExportedVersion, kind: str) -> list[Record]:
    return [*model.ledger.records(kind=kind, model=model.name, version=version.name)]


def _verdicts(model: ExportedModel, version: ExportedVersion) -> Iterator[Block]:
    went_live_on = {model.ledger.record(each.record).body.get("verdict") for each in model.history}

    def row(record: Record) -> parts.Row:
        verdict = model.ledger.parsed(record, VERDICT_FILE, Verdict)
        looser = [*dict.fromkeys(it.rule or "every rule" for policy in verdict.policies for it in policy.looser)]
        return [
            TableCell(to_the_minute(record.event_at), f"record {record.index}, by {record.actor}"),
            TableCell(
                OUTCOMES[verdict.outcome], "it went live on this" * (record.index in went_live_on), verdict.outcome
            ),
            verdict_in_brief(verdict),
            TableCell(
                ", ".join(it.name for it in verdict.policies), f"LOOSER in {joined(looser, 12)}" if looser else ""
            ),
            parts.file_link(record, EVIDENCE_FILE, "Counts"),
        ]

    if not (records := _records(model, version, kinds.VERDICT)):
        yield Paragraph("No verdict is on record in this export.")
    yield from parts.table(
        "As they were recorded", ("When (UTC)", "Verdict", "Findings", "Policies", "Evidence"), map(row, records)
    )


def _reproductions(model: ExportedModel, version: ExportedVersion) -> Iterator[Block]:
    def row(record: Record) -> parts.Row:
        body = record.read(Reproduced)
        return [
            parts.when(record.event_at, record.index),
            TableCell(record.actor, "independent" if body.independent else "who made it"),
            TableCell("Differs", outcome="fail") if body.differences else TableCell("Agrees", outcome="pass"),
            "The same" if body.same_data else "Has another hash",
        ]

    rows = map(row, _records(model, version, kinds.REPRODUCTION))
    yield from parts.table("Measured again", ("When (UTC)", "By", "Result", "Data"), rows)


def _judged(release: ReleaseContext) -> Iterator[Block]:
    assert release.record
    policies = joined([provenance.policy_name(each) for each in release.policies], 10)
    yield Paragraph(f"The evidence of record {release.record.index}, by {policies}.")
    for part in (results.findings, grid.rules_by_attribute, results.caveats, results.measured_rules):
        yield from part(release.verdict)


def _waivers(model: ExportedModel, dossier: Dossier) -> Iterator[Block]:
    rows: Iterator[parts.Row] = (
        [
            parts.when(each.granted_at, each.record),
            TableCell(rule_on(each.rule, each.attribute), f"for {extent(each)}"),
            each.reason,
            each.approver_text,
            TableCell(capitalised(each.state_at(model.end)), until(each)),
        ]
        for each in dossier.waivers
    )
    yield from parts.table("Every waiver", ("Granted (UTC)", "Rule", "Reason", "Approved by", "State"), rows)


def _requests(model: ExportedModel, version: ExportedVersion) -> Iterator[Block]:
    rows: list[parts.Row] = []
    for request in model.ledger.team.requests.values():
        record, decided, terms = request.record, request.decided_in, request.asked.terms
        if (record.model, record.version) != (model.name, version.name):
            continue
        what = "override" if "override" in terms else "late record" if "live_since" in terms else request.asked.kind
        decision = TableCell("No decision on record", muted=True)
        if decided:
            text = f"{capitalised(request.decision or '')} by {decided.actor}"
            reason = decided.read(Approval).reason
            note = f"{to_the_minute(decided.recorded_at)}, record {decided.index}{f': {reason}' if reason else ''}"
            decision = TableCell(text, note)
        done = f"Record {request.carried_out_in}" if request.carried_out_in else "No"
        rows.append([parts.when(record.recorded_at, record.index), capitalised(what), record.actor, decision, done])
    yield from parts.table("Signed by those named", ("Asked (UTC)", "For", "By", "Decision", "Carried out"), rows)


def _reviews(model: ExportedModel, version: ExportedVersion) -> Iterator[Block]:
    rows: Iterator[parts.Row] = (
        [
            parts.when(each.event_at, each.review),
            "A rollback" if each.kind == kinds.ROLLBACK else "A sustained breach",
            TableCell(capitalised(each.state), each.reason or ""),
            TableCell(each.by or "", f"approved by {each.approved_by}" if each.approved_by else ""),
        ]
        for each in model.reviews
        if each.version == version.name
    )
    yield from parts.table("Reviews", ("Opened (UTC)", "About", "State", "Decided by"), rows)
    if rollbacks := _records(model, version, kinds.ROLLBACK):
        yield Bullets(
            [f"Withdrawn by {it.actor} in record {it.index}: {it.read(RolledBack).reason}" for it in rollbacks]
        )


def _documents(model: ExportedModel, version: ExportedVersion) -> Iterator[Block]:
    yield from parts.archived_pages(_records(model, version, kinds.REPORT))
    # These are not links: anybody can attach a page with a script in it.
    rows: Iterator[parts.Row] = (
        [
            parts.when(it.attached_at, it.record),
            TableCell(it.name, it.kind),
            TableCell(layout.stored_path(it.name, it.sha256), code=True),
        ]
        for it in version.dossier.attachments
    )
    yield from parts.table("Attached", ("When (UTC)", "Name", "File in this export"), rows)
