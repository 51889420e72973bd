"""What a draft policy would change, for the terminal."""

from fairpolicy.cli.terminal import bullets, paragraph, section
from fairpolicy.core.formatting import counted
from fairpolicy.schemas.policy import Loosening
from fairpolicy.schemas.results.policies import PolicyImpact
from fairpolicy.wording import impact as words


def impact_lines(impact: PolicyImpact) -> list[str]:
    lines = paragraph(words.headline(impact))
    for each in words.shown(impact):
        lines += ["", *paragraph(f"{words.subject(each)}: {each.was} would be {each.would_be}")]
        lines += bullets(map(words.change_with_figures, each.results))
    if len(impact.changed) > words.MOST_SHOWN:
        lines += ["", f"{counted(len(impact.changed) - words.MOST_SHOWN, 'more is', 'more are')} in --format json."]
    if others := words.in_rules_only(impact):
        lines += ["", *paragraph(others)]
    return [*lines, *section("Looser", bullets(map(loosening_text, impact.looser)))]


def loosening_text(found: Loosening) -> str:
    return f"{found.rule or 'Every rule'}, than in {found.than}: {found.change}."
