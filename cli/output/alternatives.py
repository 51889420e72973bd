"""A search for alternatives, within 80 columns."""

from fairpolicy.cli.output.remedies import explained
from fairpolicy.cli.terminal import bullets, led_by_outcome, paragraph, section, table
from fairpolicy.core.formatting import beside_limit, bound_text, count, counted, signed, utility_text
from fairpolicy.schemas.results.alternatives import Alternative
from fairpolicy.search import Alternatives

_MOST_GROUPS = 30


def alternatives_lines(found: Alternatives) -> list[str]:
    shown = found.trial(found.shown)
    name = f"Number {shown.number}" if shown.number else "The baseline"
    lines = [*led_by_outcome(found.outcome, found.conclusion), "", *_trials(found)]
    lines += section(f"{name}, at a cut-off of {shown.cutoff:.12g}, against the baseline", _changes(found, shown))
    lines += section(f"{name}: who gains and loses approval", _moves(shown))
    unmet = [each for each in shown.results if each.outcome != "pass"]
    return lines + section(f"{name} does not pass these", explained(unmet)) + section("Notes", bullets(found.notes))


def _text(found: Alternatives, figure: str, value: float | None) -> str:
    if value is None:
        return ""
    if figure == "gap":
        return beside_limit(value, found.focus.limit)
    return {"auc": f"{value:.4f}", "bad_rate": f"{value:.2%}"}.get(figure) or utility_text(figure, value)


def _figures(found: Alternatives) -> dict[str, str]:
    titles = {"gap": "Gap", "auc": "AUC", "bad_rate": "Bad rate", "profit": "Profit"}
    return {name: title for name, title in titles.items() if getattr(found.baseline, name) is not None}


def _trials(found: Alternatives) -> list[str]:
    figures, focus = _figures(found), found.focus
    rows = [
        [
            f"{each.number}{'*' * each.on_frontier}",
            each.label + " (baseline)" * (not each.number) + " (A)" * bool(each.uses_attribute),
            *(_text(found, name, getattr(each, name)) for name in figures),
            f"at {each.approval_rate:.1%}" if each.off_rate else "safe" if each.safe else each.outcome,
        ]
        for each in found.trials
    ]
    key = f"Gap: the {found.gap_name}, which should be {bound_text(focus.bound, focus.limit)}."
    key += " Rules: all of them, on every attribute. Safe: passes with a margin for noise. *: on the frontier."
    key += " (A): trained with a protected attribute." * any(each.uses_attribute for each in found.trials)
    key += " At a percentage: tied scores give it that approval rate, so it is not offered." * any(
        each.off_rate for each in found.trials
    )
    key += " Profit is per applicant." * ("profit" in figures)
    return [*table(["#", "Model", *figures.values(), "Rules"], rows, range(2, 2 + len(figures))), *paragraph(key)]


def _changes(found: Alternatives, trial: Alternative) -> list[str]:
    rows = []
    for name, (low, high) in sorted(trial.intervals.items(), key=lambda each: each[0] != "gap"):
        before, after = getattr(found.baseline, name), getattr(trial, name)
        form = {"gap": ".3f", "auc": ".4f", "bad_rate": ".2%"}.get(name, ",.0f" if high - low >= 100 else ".3g")
        figures = [_text(found, name, before), _text(found, name, after), signed(after - before, form)]
        rows.append([_figures(found)[name], *figures, f"{signed(low, form)} to {signed(high, form)}"])
    return table(["", "Baseline", "With it", "Change", "Paired 95% interval"], rows, range(1, 5)) if rows else []


def _moves(trial: Alternative) -> list[str]:
    largest = sorted(trial.moves, key=lambda each: -each.applicants)[:_MOST_GROUPS]
    rows = [
        [each.attribute, each.group, *map(count, (each.applicants, each.gain, each.lose))]
        for each in trial.moves
        if each in largest
    ]
    rest = len(trial.moves) - len(rows)
    more = [f"{counted(rest, 'smaller group is', 'smaller groups are')} in --format json."] if rest else []
    return [*table(["Attribute", "Group", "Applicants", "Gain", "Lose"], rows, [2, 3, 4]), *more] if rows else []
