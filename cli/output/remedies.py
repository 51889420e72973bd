"""Candidates, segments and weights, within 80 columns."""

import typer

from fairpolicy.cli.output.records import bullets
from fairpolicy.cli.terminal import COLOURS, paragraph, table
from fairpolicy.engine import summary
from fairpolicy.engine.wording import beside_limit, joined
from fairpolicy.remediation.judging import rule_of, same_rules
from fairpolicy.remediation.mitigation import utility_text
from fairpolicy.schemas.catalog import MEASURES
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.remediation import OBJECTIVES, Breakdown, Candidate, Remedies, Reweighing, Utility
from fairpolicy.schemas.verdict import Result

_UTILITY = {
    "approval_rate": "Approved",
    "accuracy": "Accuracy",
    "bad_rate": "Bad rate",
    "changed": "Changed",
    "profit": "Profit",
}
_MOST_SEGMENTS = 20


def section(heading: str, lines: list[str]) -> list[str]:
    return ["", *(typer.style(line, bold=True) for line in paragraph(heading)), *lines] if lines else []


def remedies_lines(remedies: Remedies, choice: int) -> list[str]:
    """`choice` is the index of the candidate that is shown in full."""
    lines = []
    if remedies.candidates:
        chosen = remedies.candidates[choice]
        lines += [*_headline(remedies), "", *_candidates(remedies)]
        lines += section(f"Candidate {choice + 1}: cut-offs by {chosen.attribute}", _group_cutoffs(chosen))
        lines += section(f"Candidate {choice + 1}, rule by rule", _rule_by_rule(remedies, chosen))
        lines += section("No cut-off can mend these", _explained(remedies.beyond_cutoffs))
    for each in remedies.breakdowns:
        label = MEASURES[each.measure].label.capitalize()
        lines += section(f"{label} by {each.attribute}, in segments of {each.by}", _breakdown(each))
    lines += section("Notes", bullets(remedies.notes))
    return lines if remedies.candidates else lines[1:]


def _headline(remedies: Remedies) -> list[str]:
    best, request = remedies.candidates[0], remedies.request
    what = f"cut-offs by {best.attribute}" if best.cutoffs else f"one cut-off of {best.cutoff:.15g} for everybody"
    rules = f"the rules of {joined(remedies.policies)} that a cut-off can change"
    if best.cutoff_outcome == "fail":
        span = f"{request.approve_at_least:.0%} to {request.approve_at_most:.0%}"
        text = f"No cut-off that approves {span} of applicants was found to meet {rules}. The nearest miss is {what}."
    elif not best.held_out:
        text = f"The best candidate is {what}, but there was no limit for it to meet."
    elif best.cutoff_outcome == "inconclusive":
        text = f"The best candidate is {what}. The data is not enough to show that it meets {rules}."
    elif best.outcome == "pass":
        text = f"With {what}, the model meets {joined(remedies.policies)}."
    else:
        text = f"With {what}, the model meets {rules}, but not all the others."
    word = best.outcome.upper()
    lines = paragraph(text, lead=f"{word}  ")
    lines[0] = typer.style(word, fg=COLOURS[best.outcome], bold=True) + lines[0].removeprefix(word)
    assert remedies.best_means is not None
    why = "" if remedies.present or request.stakes else "With no present decision to stay close to, "
    best_means = f"{why}{'b' if why else 'B'}est means {OBJECTIVES[remedies.best_means]}."
    hint = " For the most profit, give --gain and --loss." if not request.stakes and best.accuracy is not None else ""
    return lines + paragraph(best_means + hint, len(word) + 2)


def _candidates(remedies: Remedies) -> list[str]:
    measures = [each for each in _UTILITY if getattr(remedies.candidates[0], each) is not None]

    def worth(utility: Utility) -> list[str]:
        return ["" if (value := getattr(utility, each)) is None else utility_text(each, value) for each in measures]

    rows = []
    if present := remedies.present:
        moved = [each.outcome for each in same_rules(present.results, remedies.candidates[0].held_out)]
        outcome = next((each for each in ("fail", "inconclusive", "pass") if each in moved), "")
        rows.append(["now", "" if present.cutoff is None else f"{present.cutoff:.15g}", *worth(present), "", outcome])
    for number, each in enumerate(remedies.candidates, 1):
        cutoff = "by group" if each.cutoffs else f"{each.cutoff:.15g}"
        margin = "" if each.margin is None else f"{each.margin:g}"
        rows.append([str(number), cutoff, *worth(each), margin, each.cutoff_outcome])
    header = ["#", "Cut-off", *(_UTILITY[each] for each in measures), "Margin", "Rules"]
    key = "Margin: the noise allowed for, in standard errors. Rules: those that a cut-off can change."
    key += " Profit is per applicant." * ("profit" in measures)
    return [*table(header, rows, right=range(1, len(header) - 1)), *paragraph(key)]


def _group_cutoffs(candidate: Candidate) -> list[str]:
    if not candidate.cutoffs:
        return []
    cutoffs = [*candidate.cutoffs.items(), ("(anybody else)", candidate.cutoff)]
    return table(["Group", "Cut-off"], [[name, f"{cutoff:.15g}"] for name, cutoff in cutoffs], right=[1])


def _rule_by_rule(remedies: Remedies, candidate: Candidate) -> list[str]:
    before, whole = (
        {rule_of(each): each for each in results}
        for results in (remedies.present.results if remedies.present else [], candidate.results)
    )

    def value(result: Result | None) -> str:
        if result is None or result.value is None:
            return ""
        return beside_limit(result.value, result.limit) + (summary.MARGINAL_MARK if result.marginal else " ")

    rows, troubles = [], []
    for held_out in candidate.held_out:
        key = rule_of(held_out)
        rule, attribute, _, limit, *_ = summary.result_cells(held_out)
        worse = min(whole[key], held_out, key=lambda each: ("fail", "inconclusive", "pass").index(each.outcome))
        now = [value(before.get(key))] if before else []
        rows.append([rule, attribute, limit, *now, value(held_out), value(whole[key]), worse.outcome])
        if worse.outcome != "pass":
            troubles.append(worse.but(message=f"On the held-out half: {worse.message}") if worse is held_out else worse)
    if not rows:
        return []
    header = ["Rule", "Attribute", "Limit", *(["Now"] if before else []), "Held out", "All rows", "Outcome"]
    lines = table(header, rows, right=range(3, len(header) - 1))
    lines += paragraph("Held out: the half of the applicants that the search did not see.")
    if any(cell.endswith(summary.MARGINAL_MARK) for row in rows for cell in row[3:]):
        lines.append(summary.MARGINAL_KEY)
    return lines + ([""] if troubles else []) + _explained(troubles)


def _explained(results: list[Result]) -> list[str]:
    alike: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        alike.setdefault((result.outcome, result.message), []).append(result)
    return [
        line
        for (outcome, message), each in alike.items()
        for line in (*paragraph(f"{summary.names_of(each)}: {outcome}", 2), *paragraph(message, 4))
    ]


def _breakdown(breakdown: Breakdown) -> list[str]:
    first, second = breakdown.groups
    lines = paragraph(
        f"{quoted(first)} (A) is {breakdown.gap:.3f} below {quoted(second)} (B). Of that, {breakdown.within:z.3f} lies"
        f" within segments, and {breakdown.mix:z.3f} comes from the mix of segments."
        + " Within segments, A is ahead."
        * (round(breakdown.within, 3) < 0)
    )
    largest = sorted(breakdown.segments, key=lambda each: -sum(each.shares))[:_MOST_SEGMENTS]
    rows = [
        [each.name, *(f"{share:.1%}" for share in each.shares), *("" if x is None else f"{x:.1%}" for x in each.rates)]
        for each in breakdown.segments
        if each in largest
    ]
    header = ["Segment", "Share of A", "Share of B", "Rate of A", "Rate of B"]
    rest = len(breakdown.segments) - len(rows)
    more = [f"{rest} smaller segments are in --format json."] if rest else []
    return [*lines, *table(header, rows, right=range(1, 5)), *more]


def weights_lines(reweighing: Reweighing) -> list[str]:
    rows = [[each.group, each.outcome, f"{each.applicants:,.0f}", f"{each.weight:.6f}"] for each in reweighing.weights]
    return [
        *paragraph(f"With these training weights, repayment is independent of {reweighing.attribute}."),
        "",
        *table(["Group", "Payer", "Applicants", "Weight"], rows, right=[2, 3]),
        *section("Notes", bullets(reweighing.notes)),
    ]
