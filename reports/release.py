"""The release report."""

from fairpolicy.reports import groups, provenance, results
from fairpolicy.reports.blocks import Block, Bullets, Page, Paragraph, Section
from fairpolicy.reports.shown import Shown
from fairpolicy.reports.subject import Subject


def release_report(subject: Subject) -> Page:
    verdict, shown = subject.verdict, subject.shown
    opening: list[Block] = [results.banner(verdict), *provenance.other_verdict(subject), *results.findings(verdict)]
    opening += results.closest(verdict)
    if holds := subject.dossier.holds:
        opening.append(Paragraph("This version is held out of production until a review clears it.", "notice"))
        opening.append(Bullets([f"Held by the {each.cause} in record {each.record}." for each in holds]))
    opening += [*groups.tiles(shown, subject.needs), *results.caveats(verdict)]
    sections: dict[str, list[Block]] = {
        "Each rule against its limit": [*results.measured_rules(verdict), *results.other_rules(verdict)],
        "Decisions by group": [*groups.decisions(shown)],
    }
    if shown.has_outcomes:
        sections["Good and bad payers"] = [*groups.outcomes(shown, subject.needs)]
        sections["Calibration"] = [*groups.calibration(shown)]
    sections["Support, and rows left out"] = [
        *groups.support(shown, subject.least_payers),
        groups.rows_used(subject.evidence),
    ]
    sections["Mitigation and its cost"] = [*provenance.mitigation(subject)]
    if subject.previous:
        versions = {each.model.version: None for each in (subject.previous, subject.evidence) if each.model.version}
        names = [f"Version {each}" for each in versions] if len(versions) == 2 else ["Before", "Now"]
        changes = provenance.changes(Shown(subject.previous), shown, subject.policies, names)
        sections["Since the previous version"] = [*changes]
    sections["Hashes and the ledger"] = [*provenance.hashes(subject)]
    filled = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    return Page("Release report", subject.title, provenance.byline(subject), opening, filled)
