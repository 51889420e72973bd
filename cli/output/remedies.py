"""Cut-offs and weights, within 80 columns."""

from fairpolicy.cli.terminal import bullets, led_by_outcome, paragraph, section, table
from fairpolicy.core.formatting import beside_limit, joined, utility_text
from fairpolicy.schemas.results.remediation import (
    OBJECTIVES,
    Candidate,
    Remedies,
    Reweighing,
    Utility,
    chance_text,
)
from fairpolicy.schemas.verdict import Result, worst_outcome
from fairpolicy.wording import verdicts as summary

_UTILITY = {
    "approval_rate": "Approved",
    "accuracy": "Accuracy",
    "bad_rate": "Bad rate",
    "changed": "Changed",
    "profit": "Profit",
}


def remedies_lines(remedies: Remedies, choice: int) -> list[str]:
    """`choice` is the index of the candidate that is shown in full."""
    chosen = remedies.candidates[choice]
    lines = [*_headline(remedies), "", *_candidates(remedies)]
    lines += section(f"Candidate {choice + 1}: cut-offs by {chosen.attribute}", _group_cutoffs(chosen))
    lines += section(f"Candidate {choice + 1}, rule by rule", _rule_by_rule(remedies, chosen))
    lines += section("No cut-off can mend these", explained(remedies.beyond_cutoffs))
    return lines + section("Notes", bullets(remedies.notes))


def _headline(remedies: Remedies) -> list[str]:
    best, request = remedies.candidates[0], remedies.request
    what = f"cut-offs by {best.attribute}" if best.cutoffs else f"one cut-off of {best.cutoff:.15g} for everybody"
    rules = f"the rules of {joined(remedies.policies)} that a cut-off can change"
    if best.misses:
        span = f"{request.approve_at_least:.0%} to {request.approve_at_most:.0%}"
        text = f"No cut-off that approves {span} of applicants was found to meet {rules}. The nearest miss is {what}."
        text += " To look for another model, run `fairpolicy alternatives`."
    elif not remedies.searched_rules:
        text = f"The best candidate is {what}, but there was no limit for it to meet."
    elif best.cutoff_outcome == "inconclusive":
        text = f"The best candidate is {what}. The data is not enough to show that it meets {rules}."
    elif best.outcome == "pass":
        text = f"With {what}, the model meets {joined(remedies.policies)}."
    else:
        text = f"With {what}, the model meets {rules}, but not all the others."
    why = "" if remedies.present or request.stakes else "With no present decision to stay close to, "
    best_means = f"{why}{'b' if why else 'B'}est means {OBJECTIVES[remedies.best_means]}."
    hint = " For the most profit, give --gain and --loss." if not request.stakes and best.accuracy is not None else ""
    return led_by_outcome(best.outcome, text) + paragraph(best_means + hint, len(best.outcome) + 2)


def _candidates(remedies: Remedies) -> list[str]:
    measures = [each for each in _UTILITY if getattr(remedies.candidates[0], each) is not None]

    def worth(utility: Utility) -> list[str]:
        return ["" if (value := getattr(utility, each)) is None else utility_text(each, value) for each in measures]

    def rules(candidate: Candidate) -> str:
        return "safe" if candidate.safe else candidate.cutoff_outcome

    rows = []
    if present := remedies.present:
        moved = [each.outcome for each in remedies.aimed_at(present.results)]
        outcome = worst_outcome(moved) if moved else ""
        rows.append(["now", "" if present.cutoff is None else f"{present.cutoff:.15g}", *worth(present), "", outcome])
    for number, each in enumerate(remedies.candidates, 1):
        cutoff = "by group" if each.cutoffs else f"{each.cutoff:.15g}"
        chance = "" if each.chance_of_passing is None else chance_text(each.chance_of_passing)
        rows.append([str(number), cutoff, *worth(each), chance, rules(each)])
    header = ["#", "Cut-off", *(_UTILITY[each] for each in measures), "Chance", "Rules"]
    cheapest = [str(number) for number, each in enumerate(remedies.candidates, 1) if each.cheapest and not each.cutoffs]
    key = "Rules: those that a cut-off can change. Safe: passes with a margin for noise."
    key += " Chance: of passing them on as many new applicants." + " Profit is per applicant." * ("profit" in measures)
    if cheapest and remedies.searched_rules:
        key += f" Candidate {cheapest[0]} is the cheapest common cut-off within the limits."
    return [*table(header, rows, right=range(1, len(header) - 1)), *paragraph(key)]


def _group_cutoffs(candidate: Candidate) -> list[str]:
    if not candidate.cutoffs:
        return []
    cutoffs = [*candidate.cutoffs.items(), ("(anybody else)", candidate.cutoff)]
    return table(["Group", "Cut-off"], [[name, f"{cutoff:.15g}"] for name, cutoff in cutoffs], right=[1])


def _rule_by_rule(remedies: Remedies, candidate: Candidate) -> list[str]:
    before = {each.key: each for each in (remedies.present.results if remedies.present else [])}

    def value(result: Result | None) -> str:
        if result is None or result.value is None:
            return ""
        return beside_limit(result.value, result.limit) + (summary.MARGINAL_MARK if result.marginal else " ")

    rows, results = [], remedies.aimed_at(candidate.results)
    for result in results:
        rule, attribute, _, limit, *_ = summary.result_cells(result)
        now = [value(before.get(result.key))] if before else []
        rows.append([rule, attribute, limit, *now, value(result), result.outcome])
    if not rows:
        return []
    header = ["Rule", "Attribute", "Limit", *(["Now"] if before else []), "With it", "Outcome"]
    lines = table(header, rows, right=range(3, len(header) - 1))
    if any(cell.endswith(summary.MARGINAL_MARK) for row in rows for cell in row[3:]):
        lines.append(summary.MARGINAL_KEY)
    troubles = [each for each in results if each.outcome != "pass"]
    return lines + ([""] if troubles else []) + explained(troubles)


def explained(results: list[Result]) -> list[str]:
    return [
        line
        for alike in summary.explained_alike(results)
        for line in (*paragraph(f"{summary.names_of(alike)}: {alike[0].outcome}", 2), *paragraph(alike[0].message, 4))
    ]


def weights_lines(reweighing: Reweighing) -> list[str]:
    rows = [[each.group, each.outcome, f"{each.applicants:,.0f}", f"{each.weight:.6f}"] for each in reweighing.weights]
    return [
        *paragraph(f"With these training weights, repayment is independent of {reweighing.attribute}."),
        "",
        *table(["Group", "Payer", "Applicants", "Weight"], rows, right=[2, 3]),
        *section("Notes", bullets(reweighing.notes)),
    ]
