"""Candidates, segments and weights, within 80 columns."""

from fairpolicy.cli.terminal import bullets, led_by_outcome, paragraph, section, table
from fairpolicy.core.formatting import beside_limit, joined, quoted, utility_text
from fairpolicy.schemas.results.remediation import (
    OBJECTIVES,
    Candidate,
    Remedies,
    Reweighing,
    SegmentBreakdown,
    Utility,
)
from fairpolicy.schemas.verdict import Result, same_rules, worst_outcome
from fairpolicy.wording import MEASURES
from fairpolicy.wording import verdicts as summary

_UTILITY = {
    "approval_rate": "Approved",
    "accuracy": "Accuracy",
    "bad_rate": "Bad rate",
    "changed": "Changed",
    "profit": "Profit",
}
_MOST_SEGMENTS = 20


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
    if best.misses:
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
    assert remedies.best_means is not None
    why = "" if remedies.present or request.stakes else "With no present decision to stay close to, "
    best_means = f"{why}{'b' if why else 'B'}est means {OBJECTIVES[remedies.best_means]}."
    hint = " For the most profit, give --gain and --loss." if not request.stakes and best.accuracy is not None else ""
    return led_by_outcome(best.outcome, text) + paragraph(best_means + hint, len(best.outcome) + 2)


def _candidates(remedies: Remedies) -> list[str]:
    measures = [each for each in _UTILITY if getattr(remedies.candidates[0], each) is not None]

    def worth(utility: Utility) -> list[str]:
        return ["" if (value := getattr(utility, each)) is None else utility_text(each, value) for each in measures]

    rows = []
    if present := remedies.present:
        moved = [each.outcome for each in same_rules(present.results, remedies.candidates[0].held_out)]
        outcome = worst_outcome(moved) if moved else ""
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
        {each.key: each for each in results}
        for results in (remedies.present.results if remedies.present else [], candidate.results)
    )

    def value(result: Result | None) -> str:
        if result is None or result.value is None:
            return ""
        return beside_limit(result.value, result.limit) + (summary.MARGINAL_MARK if result.marginal else " ")

    rows, troubles = [], []
    for held_out in candidate.held_out:
        key = held_out.key
        rule, attribute, _, limit, *_ = summary.result_cells(held_out)
        worse = whole[key] if whole[key].outcome == worst_outcome([whole[key].outcome, held_out.outcome]) else held_out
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
    return [
        line
        for alike in summary.explained_alike(results)
        for line in (*paragraph(f"{summary.names_of(alike)}: {alike[0].outcome}", 2), *paragraph(alike[0].message, 4))
    ]


def _breakdown(breakdown: SegmentBreakdown) -> list[str]:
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
