"""A registered version's features, its standing today, and who put it live."""

from collections.abc import Iterator

from fairpolicy.core.formatting import capitalised, joined, rule_on
from fairpolicy.engine.messages import standing as wording
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import Block, Bullets, Facts, Paragraph
from fairpolicy.reports.render.phrases import day_text
from fairpolicy.schemas.results.versions import Standing
from fairpolicy.schemas.verdict import Verdict


def notice(release: ReleaseContext) -> Iterator[Block]:
    """The reasons are not quoted, since their figures may rest on too few people for a page."""
    standing = release.standing
    if standing is None or standing.good_standing:
        return
    if holds := standing.dossier.holds:
        yield Paragraph("This version is held out of production until a review clears it.", "notice")
        yield Bullets(
            [f"Held by the {it.cause}{f' of {it.of}' if it.of else ''} in record {it.record}." for it in holds]
        )
    elif release.judged.outcome == "pass" and standing.verdict:
        cause = "This evidence passes, but the version is not in good standing today. `fairpolicy model show` says why."
        yield Paragraph(cause, "notice")


def version(release: ReleaseContext) -> Iterator[Block]:
    standing, registration = release.standing, release.dossier.registration
    if standing is None or registration is None:
        return
    own = [each for each in standing.production if each.version == standing.version]
    entries = [
        ("Standing today", capitalised(wording.standing_word(standing.good_standing, standing.waivers))),
        (
            "Policies",
            f"Adopted in record {standing.adoption}" if standing.adoption else "As configured, and not adopted",
        ),
        ("Features", ", ".join(registration.features)),
        ("Registered by", standing.dossier.registered_by or ""),
        *(("Waiver", wording.waiver_text(each)) for each in standing.waivers),
        ("Reproduced", wording.reproduction_text(standing.reproductions) if standing.verdict else ""),
        *((f"Live from {day_text(each.start)}", capitalised(wording.went_live_text(each))) for each in own),
        ("Validation due", day_text(standing.validation_due) if standing.validation_due else ""),
    ]
    yield Facts([(label, text) for label, text in entries if text])


def reasons_without_figures(standing: Standing, release: ReleaseContext | None) -> Iterator[str]:
    for hold in standing.dossier.holds:
        yield f"No review has cleared the {hold.cause}{f' of {hold.of}' if hold.of else ''} in record {hold.record}."
    if release is None:
        yield "It has no recorded verdict."
        return
    if release.judged.outcome != "pass":
        yield f"Its deciding evidence does not meet {unmet_rules(release.judged)}."
    if any(each.same_data and not each for each in standing.reproductions):
        yield "Measured again, its data gives other evidence."
    if standing.validation_due and standing.validation_due < release.now:
        yield "A validation on newer applications is overdue."


def unmet_rules(verdict: Verdict, *outcomes: str) -> str:
    """By rule and attribute. A segment is not named, since it may be a small one."""
    short = (it for it in verdict.results if it.outcome in (outcomes or ("fail", "inconclusive")) and not it.warning)
    return joined([*dict.fromkeys(rule_on(it.rule, it.attribute) for it in short)], 12)


def verdict_in_brief(verdict: Verdict) -> str:
    leads = {"fail": "Fails", "inconclusive": "Inconclusive on", "waived": "Waived:"}
    findings = [f"{lead} {rules}." for outcome, lead in leads.items() if (rules := unmet_rules(verdict, outcome))]
    return " ".join(findings) or "Every rule holds."
