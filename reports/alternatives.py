"""A search for a less discriminatory model: as a page of its own, and as a section of a version's pages."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fairpolicy.core.errors import SettingError
from fairpolicy.core.files import write_text
from fairpolicy.core.formatting import (
    beside_limit,
    bound_text,
    capitalised,
    count,
    counted,
    joined,
    rule_on,
    signed,
    utility_text,
)
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import FEWEST_PEOPLE
from fairpolicy.reports.frontier import frontier_charts
from fairpolicy.reports.render.blocks import (
    Banner,
    Block,
    Bullets,
    Facts,
    Heading,
    Page,
    Paragraph,
    Section,
    Table,
    TableCell,
    TableColumn,
)
from fairpolicy.reports.render.formats import BY_SUFFIX, RENDERERS
from fairpolicy.reports.render.phrases import NO_FIGURE, OUTCOMES
from fairpolicy.reports.suppression.figures import TOO_FEW, too_few
from fairpolicy.schemas.records.search import Focus, Search, Trial

_MOST_GROUPS = 100


def page_format(path: Path) -> Callable[[Page], str]:
    if path.suffix.lower() not in BY_SUFFIX:
        raise SettingError("a page's name ends in .html or .md. For the registration's file, give {@mitigation}", path)
    return RENDERERS[BY_SUFFIX[path.suffix.lower()]]


def save_page(search: Search, path: Path) -> None:
    outcome = search.outcome
    headline, *others = _conclusions(search)
    page = Page(
        "Search for alternatives",
        search.data.source,
        [("Judged by", ", ".join(search.policies)), ("Applicants", count(search.applicants))],
        [Banner(outcome, OUTCOMES[outcome], headline, " ".join(others)), *_selection(search)],
        [
            Section("What each would cost", [*_costs(search)]),
            Section("Who would gain and lose approval", [*_moves(search)]),
            Section("How the search was made", [*_method(search)]),
        ],
    )
    write_text(path, page_format(path)(page))


def search_sections(searches: Sequence[Search]) -> Iterator[Block]:
    """For the release report, the model card and the export."""
    for number, search in enumerate(searches, 1):
        yield Heading("The search for a fairer model" + f" ({number} of {len(searches)})" * (len(searches) > 1))
        yield from search_section(search)


def search_section(search: Search) -> Iterator[Block]:
    yield Paragraph(conclusion(search))
    for part in (_selection, _costs, _moves, _method):
        yield from part(search)


def gap_name(focus: Focus) -> str:
    label = METRICS[focus.metric].label if focus.metric in METRICS else focus.metric
    return f"{label} by {focus.attribute}" + (f" in {focus.segment}" if focus.segment else "")


def conclusion(search: Search) -> str:
    """It gives no figure of a group, so any page may show it."""
    return " ".join(_conclusions(search))


def _conclusions(search: Search) -> list[str]:
    trials, tried = search.trials, counted(len(search.trials) - 1, "alternative")
    rate, policies = f"an approval rate of {search.approval_rate:.1%}", joined(search.policies)

    def named(number: int) -> str:
        return f"number {number} ({trials[number].label})" if number else "the baseline"

    def priced(number: int) -> str:
        baseline, trial = trials[0], trials[number]
        changes = [f"the AUC by {signed(trial.auc - baseline.auc, '.4f')}"] if trial.auc and baseline.auc else []
        if trial.profit is not None and baseline.profit:
            changes.append(f"the profit by {signed((trial.profit - baseline.profit) / abs(baseline.profit), '.1%')}")
        if trial.off_rate:
            changes.append(f"the approval rate to {trial.approval_rate:.1%}")
        return f"{named(number)}, which changes {joined(changes)}" if number and changes else named(number)

    if all(each.off_rate for each in trials):
        sentences = [f"Of {tried}, none is shown to meet {policies} at {rate}."]
        sentences.append("Every score has too many ties to approve that share.")
    elif search.cheapest is None:
        nearest = trials[search.nearest or 0]
        unmet = joined(list(dict.fromkeys(each.rule for each in nearest.unmet if each.outcome == nearest.outcome)))
        verb, trouble = (
            ("meets", "still fails")
            if nearest.outcome == "fail"
            else ("is shown to meet", "fails nothing, but is inconclusive on")
        )
        sentences = [f"Of {tried}, none {verb} {policies} at {rate}.", f"The nearest is {priced(nearest.number)}."]
        sentences.append(f"It {trouble} {unmet}.")
    elif search.cheapest == 0:
        sentences = [f"The baseline already meets {policies} at {rate}.", f"The search tried {tried}."]
    else:
        passing = sum(each.passes for each in trials)
        sentences = [f"{passing} of {tried} {'meets' if passing == 1 else 'meet'} {policies} at {rate}."]
        sentences.append(f"The cheapest is {priced(search.cheapest)}.")
    if search.safe is not None and search.safe != search.cheapest:
        sentences.append(f"The cheapest that is safe against noise is {priced(search.safe)}.")
    elif search.safe:
        sentences.append("It is also safe against noise.")
    if search.chosen in (search.safe, search.cheapest) and search.safe not in (None, search.cheapest):
        sentences.append(f"The choice is {named(search.chosen)}.")
    elif search.chosen != (search.cheapest or 0):
        sentences.append(f"The choice is {priced(search.chosen)}.")
    return sentences


def _selection(search: Search) -> Iterator[Block]:
    if search.where:
        yield Paragraph(f"Only the rows with {joined(search.where)} were searched.", "notice")


def _costs(search: Search) -> Iterator[Block]:
    focus, baseline = search.focus, search.trials[0]
    shows_gap, gap = not too_few(focus.rests_on), capitalised(gap_name(focus))
    figures: dict[str, tuple[str, Callable[[float], str], str]] = {
        "gap": (gap, lambda value: beside_limit(value, focus.limit), ".3f"),
        "auc": ("AUC", "{:.4f}".format, ".4f"),
        "bad_rate": ("Bad rate", "{:.2%}".format, ".2%"),
        "profit": ("Profit", lambda value: utility_text("profit", value), ",.3g"),
    }
    shown = [name for name in figures if getattr(baseline, name) is not None and (shows_gap or name != "gap")]

    def figure(trial: Trial, name: str) -> TableCell:
        (_, text, change), value = figures[name], getattr(trial, name)
        interval = trial.intervals.get(name, ())
        if name == "profit" and any(abs(end) >= 100 for end in interval):
            change = ",.0f"
        return TableCell(
            NO_FIGURE if value is None else text(value), " to ".join(signed(end, change) for end in interval)
        )

    def row(trial: Trial) -> list[TableCell]:
        marks = {
            "baseline": not trial.number,
            "chosen": trial.number and trial.number == search.chosen,
            f"approves {trial.approval_rate:.1%}, so not offered": trial.off_rate,
            "on the frontier": trial.on_frontier,
            "trained with a protected attribute": trial.uses_attribute,
        }
        unmet = (rule_on(it.rule, it.attribute) for it in trial.unmet if it.outcome == trial.outcome)
        why = "safe against noise" if trial.safe else joined(list(dict.fromkeys(unmet)), 3)
        return [
            TableCell(f"{trial.number}. {trial.label}", ", ".join(it for it in marks if marks[it])),
            *(figure(trial, name) for name in shown),
            TableCell("Another rate", f"{trial.outcome} there")
            if trial.off_rate
            else TableCell(OUTCOMES[trial.outcome], why, trial.outcome),
        ]

    if shows_gap:
        alike = [each.but(gap=None) if each.off_rate else each for each in search.trials]
        yield from frontier_charts(search.but(trials=alike), gap)
    else:
        yield Paragraph(f"The {gap_name(focus)} is not shown: it may rest on {TOO_FEW} people.", "aside")
    yield Table(
        "Every model that was tried",
        [
            TableColumn("Model", "text"),
            *(TableColumn(figures[name][0]) for name in shown),
            TableColumn("All rules", "text"),
        ],
        [*map(row, search.trials)],
        note=(
            "The gap is between the groups that have enough applicants."
            f" Its limit is {bound_text(focus.bound, focus.limit)}. Under each figure is the paired 95%"
            " interval of its change from the baseline. A model is on the frontier if no other is better in one"
            " figure and as good in the rest." + " Profit is per applicant." * ("profit" in shown)
        ),
    )


def _moves(search: Search) -> Iterator[Block]:
    trial = search.trials[search.shown]
    moves = [each for each in trial.moves if not too_few(each.applicants)]
    if not moves:
        yield Paragraph("The baseline stays, so no decision changes." if not trial.number else "No group can be shown.")
        return

    def rounded(people: float) -> str:
        return TOO_FEW if people < FEWEST_PEOPLE else count(round(people, -1))

    largest = sorted(moves, key=lambda each: -each.applicants)[:_MOST_GROUPS]
    left_out = len(trial.moves) - len(largest)
    yield Table(
        f"With number {trial.number} ({trial.label}) in place of the baseline",
        [TableColumn("Group", "text"), *map(TableColumn, ("Applicants", "Gain approval", "Lose approval"))],
        [
            [TableCell(each.group, each.attribute), *map(rounded, (each.applicants, each.gain, each.lose))]
            for each in moves
            if each in largest
        ],
        note=f"Counts are rounded to tens, and groups of {TOO_FEW} are not shown."
        + f" It leaves out {counted(left_out, 'smaller group')}." * bool(left_out),
    )


def _method(search: Search) -> Iterator[Block]:
    trial = search.trials[search.shown]
    entries: list[tuple[str, str | TableCell]] = [
        ("Rows", TableCell(search.data.sha256, f"{count(search.applicants)} from {search.data.source}", code=True))
    ]
    if search.split:
        entries.append(("Training side of the split", TableCell(search.split, code=True)))
    if search.learner:
        entries.append(("Learner", f"{search.learner}, scored out of {search.folds} folds with seed {search.seed}"))
        entries.append(("Features", ", ".join(search.features)))
    if search.gain is not None and search.loss is not None:
        entries.append(("Stakes", f"{search.gain:,.12g} gained on a good loan, {search.loss:,.12g} lost on a bad one"))
    entries.append(
        (f"Cut-off of number {trial.number}", f"{trial.cutoff:.12g}, which approves {trial.approval_rate:.1%}")
    )
    yield Facts(entries)
    if search.notes:
        yield Bullets(search.notes)
