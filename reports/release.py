"""The release report."""

from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import Block, Page, Section
from fairpolicy.reports.sections import grid, groups, provenance, reliability, results, rows, segments, standing
from fairpolicy.reports.sections.changes import changes
from fairpolicy.reports.sections.mitigation import mitigation


def release_report(release: ReleaseContext) -> Page:
    verdict, shown = release.verdict, release.shown
    opening: list[Block] = [results.banner(release), *provenance.other_verdict(release)]
    opening += [*rows.selection(release.evidence), *results.findings(verdict)]
    opening += results.closest(verdict)
    opening += standing.notice(release)
    opening += [*grid.rules_by_attribute(verdict), *groups.tiles(shown, release.needs), *results.caveats(verdict)]
    sections: dict[str, list[Block]] = {
        "Each rule against its limit": [*results.measured_rules(verdict), *results.other_rules(verdict)],
        "Decisions by group": [*groups.decisions(shown)],
    }
    if shown.has_outcomes:
        sections["Good and bad payers"] = [*groups.outcomes(shown, release.needs)]
        sections["Calibration"] = [*groups.calibration(shown, release.needs), *reliability.diagrams(shown)]
    sections["Support, and rows left out"] = [
        *groups.support(shown, release.policies),
        rows.rows_used(release.evidence),
    ]
    sections[segments.title(release.evidence)] = [*segments.by_segment(release)]
    sections["The version and its standing"] = [*standing.version(release)]
    sections["Mitigation and its cost"] = [*mitigation(release)]
    if before := release.shown_before:
        versions = {each.model.version: None for each in (before.evidence, release.evidence) if each.model.version}
        names = [f"Version {each}" for each in versions] if len(versions) == 2 else ["Before", "Now"]
        sections["Since the previous version"] = [*changes(before, shown, release.policies, names)]
    sections["Hashes and the ledger"] = [*provenance.hashes(release)]
    filled = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    return Page("Release report", release.title, provenance.byline(release), opening, filled)
