"""The model card and the datasheet: people's prose, with the evidence's figures under each section."""

from collections.abc import Iterable, Iterator, Mapping

from fairpolicy.core.formatting import bound_text, capitalised, count, counted, joined, quoted
from fairpolicy.engine.messages.causes import is_measured
from fairpolicy.engine.messages.verdict import names_of
from fairpolicy.engine.rules.model_documents import fault, shortfall
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import (
    Block,
    Facts,
    Heading,
    Page,
    Paragraph,
    Section,
    Table,
    TableCell,
    TableColumn,
)
from fairpolicy.reports.render.phrases import day_text
from fairpolicy.reports.sections import card_summary, grid, groups, provenance, results, segments
from fairpolicy.reports.sections.group_tables import WHY_WITHHELD, WITHHELD
from fairpolicy.reports.sections.mitigation import mitigation, settings_text
from fairpolicy.reports.sections.prose import paragraphs
from fairpolicy.reports.sections.rows import rows_used, selection
from fairpolicy.reports.suppression.figures import TOO_FEW, too_few
from fairpolicy.reports.suppression.redacted_view import Breakdown
from fairpolicy.schemas.columns import Odds, Selection
from fairpolicy.schemas.model_documents import SECTIONS, ProseKind

_DATE_ORDERS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}
_SCORE_MEANS = {
    "repay": "the probability of repaying",
    "default": "the probability of default",
    "points": "points",
    "risk": "points, of which fewer are better",
}


def document_page(kind: ProseKind, release: ReleaseContext, draft: Mapping[str, object] | None = None) -> Page:
    """With the prose that is attached to the version, unless a draft is given."""
    attached = release.dossier.documents.get(kind, {})
    content = attached if draft is None else draft
    figures = _card_figures(release) if kind == "model-card" else _datasheet_figures(release)
    written = {each.key: str(content[each.key]) for each in SECTIONS[kind] if not fault(each, content)}
    sections = []
    for each in SECTIONS[kind]:
        unwritten = [Paragraph("This section is not written yet.", "notice")]
        prose = paragraphs(written[each.key]) if each.key in written else unwritten
        sections.append(Section(each.heading, [*prose, *figures.get(each.key, ())]))
    sections.append(Section("Hashes and revisions", [*provenance.hashes(release), *_revisions(kind, release)]))

    opening: list[Block] = []
    if content != attached:
        opening.append(Paragraph("Draft: this text is not attached to the version in a ledger.", "notice"))
    if shortfall(kind, content):
        opening.append(Paragraph("Incomplete: some sections are not written yet.", "notice"))
    if kind == "model-card":
        opening += card_summary.summary(release, written)
    else:
        opening += [*groups.headcount(release.shown), *selection(release.evidence)]
    authors = content.get("authors")
    byline = [("Written by", ", ".join(authors))] if isinstance(authors, list) and authors else []
    byline += [entry for entry in provenance.byline(release) if kind == "model-card" or entry[0] != "Judged by"]
    name = capitalised(kind.replace("-", " "))
    return Page(name, release.title, byline, opening, sections, has_cover=kind == "model-card")


def _card_figures(release: ReleaseContext) -> dict[str, Iterable[Block]]:
    shown, verdict = release.shown, release.verdict
    analyses = [*grid.rules_by_attribute(verdict), *results.measured_rules(verdict)]
    analyses += [Heading("By group"), *groups.decisions(shown)]
    if shown.has_outcomes:
        analyses += [*groups.outcomes(shown, release.needs), *groups.calibration(shown, release.needs)]
    analyses += segments.by_segment(release)
    return {
        "model_details": _registration(release),
        "factors": _attributes(release),
        "metrics": _rules(release),
        "evaluation_data": [_held_out(release), rows_used(release.evidence)],
        "training_data": _split(release),
        "quantitative_analyses": analyses,
        "ethical_considerations": mitigation(release),
        "caveats_and_recommendations": _caveats(release),
    }


def _datasheet_figures(release: ReleaseContext) -> dict[str, Iterable[Block]]:
    shown, months = release.shown, release.dossier.retention_months
    by_group = groups.support(shown, release.policies) if shown.has_outcomes else groups.decisions(shown)
    return {
        "composition": [_held_out(release), *by_group, *segments.composition(release)],
        "preprocessing_and_labelling": [_columns(release), rows_used(release.evidence)],
        "uses": _split(release),
        "maintenance": [Facts([("The ledger's retention", counted(months, "month"))])] if months else [],
    }


def _registration(release: ReleaseContext) -> Iterator[Block]:
    registration = release.dossier.registration
    if registration is None:
        yield Paragraph("This version is not registered, so its features and thresholds are not on record.", "notice")
        return
    thresholds = registration.thresholds
    entries = [
        ("Model", registration.name),
        ("Version", registration.version),
        ("Owner", registration.owner),
        ("Features", ", ".join(registration.features)),
        ("Score", capitalised(_SCORE_MEANS.get(thresholds.score_means or "", ""))),
        ("Cut-off", "" if thresholds.cutoff is None else f"{thresholds.cutoff:.15g}"),
        ("Other thresholds", settings_text(thresholds.other)),
    ]
    yield Facts([(label, text) for label, text in entries if text])


def _attributes(release: ReleaseContext) -> Iterator[Block]:
    def names(breakdown: Breakdown) -> str:
        small = [f"{counted(len(breakdown.unnamed), 'group')} of {TOO_FEW} applicants"] * bool(breakdown.unnamed)
        return joined([*(group.name for group in breakdown.named), *small], 40)

    rows = [[each.name, names(each)] for each in release.shown.breakdowns]
    if rows:
        columns = [TableColumn("Attribute", "text"), TableColumn("Groups", "text")]
        yield Table("Protected attributes that were tested", columns, rows, style="words")


def _rules(release: ReleaseContext) -> Iterator[Block]:
    measured = {(each.policy, each.rule) for each in release.verdict.results if is_measured(each)}
    rows: list[list[str | TableCell]] = []
    for policy in release.policies:
        for rule in (each for each in policy.rules if (policy.name, each.id) in measured):
            limit = bound_text(rule.bound, rule.limit)
            word = {"ratio": "ratio", "difference": "gap"}.get(METRICS[rule.metric].kind, "")
            rows.append([TableCell(rule.title or rule.id, rule.id), rule.source or policy.name, TableCell(limit, word)])
    if rows:
        columns = [TableColumn("Rule", "text"), TableColumn("Source", "text"), TableColumn("Limit")]
        yield Table("What the policy asks", columns, rows, style="words wordy")


def _held_out(release: ReleaseContext) -> Block:
    data = release.evidence.data
    if data.held_out_of:
        return Paragraph(f"The figures are of {data.source}: exactly the held-out rows of a recorded split.", "aside")
    return Paragraph(f"The figures are of {data.source}, which is not shown to be held out from training.", "aside")


def _split(release: ReleaseContext) -> Iterator[Block]:
    split = release.dossier.split
    if split is None:
        yield Paragraph("No split into training and held-out rows is on record for this version.", "aside")
        return
    sides = {"Training": split.training, "Held out": split.held_out}
    payers = not too_few(*(amount for each in sides.values() for amount in (each.counts.good, each.counts.bad)))
    # The held-out side is the evidence, and is in proportion to the other.
    payers = payers and release.shown.everybody.shows("good", "bad")
    rows: list[list[str | TableCell]] = [
        [
            TableCell(name, each.data.source),
            count(each.counts.rows),
            *(count(amount) if payers else WITHHELD for amount in (each.counts.good, each.counts.bad)),
        ]
        for name, each in sides.items()
    ]
    how = "The bank's own split" if split.seed is None else f"Stratified by outcome and group, with seed {split.seed}"
    note = f"{how}." if payers else f"{how}. {WHY_WITHHELD}"
    columns = [
        TableColumn("Side", "text"),
        TableColumn("Applicants"),
        TableColumn("Good payers"),
        TableColumn("Bad payers"),
    ]
    yield Table("The recorded split", columns, rows, note=note)


def _caveats(release: ReleaseContext) -> Iterator[Block]:
    verdict = release.verdict
    yield from results.findings(verdict)
    if marginal := [each for each in verdict.results if each.marginal and each.outcome == "pass"]:
        yield Heading("Passes that are marginal")
        yield Paragraph(f"{names_of(marginal)}. {results.MARGINAL}")
    yield from results.caveats(verdict)


def _columns(release: ReleaseContext) -> Facts:
    columns = release.evidence.settings.columns

    def where(text: str | None) -> str:
        chosen = Selection.parse(text) if text else None
        return f"{chosen.column} is {' or '.join(map(quoted, chosen.values))}" if chosen else ""

    # Only the columns: a value is mostly confirmed because few applicants hold it.
    confirmed = dict.fromkeys(Selection.parse(each).column for each in columns.confirm_value)
    matured = f"{columns.opened} is at least {counted(columns.matures_after or 0, 'month')} before {columns.as_of}"
    entries = [
        ("Rows measured", "; ".join(map(where, columns.where))),
        ("Applicant", f"{columns.id}: one with several rows counts once" if columns.id else ""),
        ("Approved", where(columns.approved)),
        ("Declined", where(columns.declined)),
        ("Good payer", where(columns.good_payer)),
        ("Bad payer", where(columns.bad_payer)),
        ("Loan taken up", where(columns.booked)),
        ("Outcome counts if", matured if columns.opened else ""),
        ("Order of dates", _DATE_ORDERS.get(columns.date_order or "", "")),
        ("Outcomes", "Stated to be a random sample" if columns.outcomes_sampled else ""),
        ("Score", f"{columns.score} is {_SCORE_MEANS[columns.score_means]}" if columns.score_means else ""),
        ("Scale of the score", _scale(Odds.parse(columns.odds)) if columns.odds else ""),
        ("Cut-off", "" if columns.cutoff is None else f"{columns.cutoff:.15g}"),
        ("Protected attributes", "; ".join(columns.groups)),
        ("Segments", columns.by or ""),
        ("Not known", "; ".join(map(where, columns.unknown))),
        ("Odd values confirmed in", ", ".join(confirmed)),
        ("Estimated attributes", "; ".join(columns.group_probabilities)),
        ("Weight", columns.weight or ""),
        ("Applicants in a row", columns.count or ""),
    ]
    return Facts([(label, text) for label, text in entries if text])


def _scale(odds: Odds) -> str:
    return f"Odds of {odds.good_to_bad:g} to 1 at {odds.points:g} points, which double every {odds.doubling:g} points"


def _revisions(kind: ProseKind, release: ReleaseContext) -> Iterator[Block]:
    rows: list[list[str | TableCell]] = [
        [TableCell(day_text(each.attached_at), f"record {each.record}"), TableCell(each.sha256, each.name, code=True)]
        for each in reversed(release.dossier.attachments)
        if each.kind == kind
    ]
    if rows:
        yield Table(
            "Revisions of the text, latest first", [TableColumn("Attached", "text"), TableColumn("File", "text")], rows
        )
