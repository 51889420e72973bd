"""The headline, the findings and the grid, on counts whose gaps can be worked out by hand."""

import re
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from counts import NOW, bank_policy, decisions, evidence_of, outcomes, verdict_on

import fairpolicy
from fairpolicy.cli.output import markdown
from fairpolicy.cli.output.table import verdict_lines
from fairpolicy.cli.terminal import paragraph, table
from fairpolicy.core import shell
from fairpolicy.core.formatting import beside_limit, count, counted, signed
from fairpolicy.engine.judge import judge
from fairpolicy.engine.messages.catalogue import CATALOGUE, in_words
from fairpolicy.engine.messages.findings import findings
from fairpolicy.engine.messages.headline import headline
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.policy.load import load_policy
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import ModelIdentity
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.waiver import Waiver

LESS_OFTEN = 'percentage points less often than those in "a".'
WITHIN = "The model keeps every gap between groups within its limit"


def on_decisions(**groups):
    return verdict_on(evidence_of(decisions(**groups)), load_policy("credit-decisions"))


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ({"b": (650, 1000), "c": (500, 1000)}, f'By group, applicants in "c" are approved 30.0 {LESS_OFTEN}'),
        ({"b": (790, 1000)}, f"{WITHIN}."),
        # One declined applicant is a gap of 80 points, and no news.
        ({"b": (0, 1)}, "No group is shown to be harmed, but the evidence is not enough for a pass."),
    ],
)
def test_the_headline_says_who_is_harmed_most_and_by_how_much(groups, expected):
    assert headline(on_decisions(a=(800, 1000), **groups)) == expected


def test_a_breach_that_could_be_chance_is_headlined_as_not_settled():
    assert headline(on_decisions(a=(60, 100), b=(49, 100))) == (
        f'By group, applicants in "b" are approved 11.0 {LESS_OFTEN}'
        " It is not settled whether that is beyond the limit."
    )


def test_the_headline_names_good_payers_where_only_they_are_harmed():
    evidence = evidence_of(outcomes(a=(9000, 10_000, 200, 1000), b=(8200, 10_000, 400, 1000)))
    assert headline(verdict_on(evidence)) == f'By group, good payers in "b" are approved 8.0 {LESS_OFTEN}'


def test_the_headline_of_a_score_that_overstates_one_groups_risk():
    def group(name, score):
        return [
            (name, 1, 1, score, 90_000),
            (name, 1, 0, score, 10_000),
            (name, 0, 1, 0.5, 500),
            (name, 0, 0, 0.5, 500),
        ]

    policy = bank_policy("rules: [{id: calibration-ece, at_most: 0.5}, {id: calibration-each-group, at_most: 0.5}]")
    # Five points too low for 100,000 of 101,000.
    assert headline(verdict_on(evidence_of(group("a", 0.9) + group("b", 0.85)), policy)) == (
        'By group, the score is 5.0 percentage points harsher on "b" than on "a", given how they repay.'
    )


def test_a_gap_that_only_the_linear_estimate_finds_is_headlined():
    # Approved 80% and 60% in truth, in two areas of which one is 80% a and the other 20%.
    Path("areas.csv").write_text("a,b,ok,n\n.8,.2,1,76000\n.8,.2,0,24000\n.2,.8,1,64000\n.2,.8,0,36000\n")
    evidence = fairpolicy.measure("areas.csv", approved="ok=1", count="n", group_probabilities=["race=a,b"])
    assert headline(verdict_on(evidence, load_policy("credit-decisions"))).startswith(
        'By race, applicants in "b" are approved 20.0 percentage points less often than those in "a", on the linear'
    )


def with_waivers(**groups):
    """Of both rules on decisions, for any value and for small groups."""
    evidence = evidence_of(decisions(**groups)).but(model=ModelIdentity(name="m", version="1"))
    terms = {"model": "m", "version": "1", "attribute": "group", "causes": ["small-group"], "record": 1}
    terms |= {"approver": "Risk", "reason": "Known", "granted_at": NOW, "expires_at": NOW + timedelta(1)}
    policy = load_policy("credit-decisions")
    waivers = [
        Waiver(rule=rule.id, metric=rule.metric, worst=worst, **terms)
        for rule, worst in zip(policy.rules, (0, 1), strict=False)
    ]
    return judge(evidence, [policy], Dossier(waivers=waivers), NOW)


def test_a_waiver_does_not_make_a_headline_of_one_applicant():
    assert headline(with_waivers(a=(800, 1000), b=(0, 1))) == "m 1 passes only with a waiver."
    assert headline(with_waivers(a=(800, 1000), b=(500, 1000))) == (
        f'By group, applicants in "b" are approved 30.0 {LESS_OFTEN} That is beyond the limit, and is waived.'
    )


def test_nobody_is_called_unharmed_where_no_gap_was_measured():
    assert headline(on_decisions(a=(800, 1000))) == "The evidence is not enough for a pass."


def own_policy(*rules):
    Path("own.yaml").write_text(f"policy: own\nrules: [{', '.join(rules)}]")
    return load_policy("own.yaml")


def test_the_headline_takes_the_figure_furthest_from_its_limit_and_a_groups_before_the_models():
    policy = own_policy(
        "{id: all, metric: approval_rate, at_least: 0.99}",
        "{id: near, metric: group_approval_rate, at_least: 0.6}",
        "{id: far, metric: group_approval_rate, at_least: 0.7}",
    )
    assert headline(verdict_on(evidence_of(decisions(a=(800, 1000), b=(500, 1000))), policy)) == (
        'By group, the approval rate of "b" is 20.0 percentage points under its limit.'
    )


def test_a_failure_with_no_group_is_headlined_with_its_rule_and_its_segment():
    # The score ranks cards well, and loans no better than chance.
    cells = [*["card,0.9,1", "card,0.1,0"] * 9, "card,0.1,1", "card,0.9,0", "loan,0.5,1", "loan,0.5,0"]
    Path("two.csv").write_text("g,product,p,good,n\n" + "".join(f"{g},{it},1000\n" for g in "ab" for it in cells))
    score = {"score": "p", "score_means": "repay", "cutoff": 0.5, "good_payer": "good=1"}
    evidence = fairpolicy.measure("two.csv", **score, count="n", groups=["g"], by="product")
    assert headline(verdict_on(evidence, own_policy("{id: ranks, metric: auc, at_least: 0.7}"))).startswith(
        "The model fails ranks in loan. The AUC (from score bins) is 0.500"
    )


@pytest.mark.parametrize(
    ("cards", "rest"), [(650, " The model also fails by g overall."), (950, " The model also fails by g in card.")]
)
def test_a_headline_on_one_segment_says_where_else_the_model_fails(cards, rest):
    approved = {"a,loan": 800, "b,loan": 600, "a,card": 800, "b,card": cards}
    rows = "".join(f"{who},1,{yes}\n{who},0,{1000 - yes}\n" for who, yes in approved.items())
    Path("two.csv").write_text(f"g,product,ok,n\n{rows}")
    evidence = fairpolicy.measure("two.csv", approved="ok=1", count="n", groups=["g"], by="product")
    assert headline(verdict_on(evidence, load_policy("credit-decisions"))) == (
        f'By g in loan, applicants in "b" are approved 20.0 {LESS_OFTEN}{rest}'
    )


def test_the_grid_in_markdown_tells_two_rules_of_one_name_apart():
    stricter = own_policy("{id: demographic-parity, metric: demographic_parity_difference, at_most: 0.01}")
    evidence = evidence_of(decisions(a=(8000, 10_000), b=(7500, 10_000)), groups=["group", "approved+group"])
    lines = markdown.render({"e": judge(evidence, [stricter, load_policy("credit-decisions")], Dossier(), NOW)})
    assert "| demographic-parity \\<= 0.01 | fail |" in lines
    assert "| demographic-parity \\<= 0.10 | pass |" in lines


def test_a_verdict_of_format_1_is_told_in_its_own_words():
    verdict = on_decisions(a=(800, 1000), b=(500, 1000))
    stored = verdict.but(format_version=1, results=[each.but(statements=[]) for each in verdict.results])
    assert headline(stored) == "By group, a group is beyond the limit of four-fifths."
    assert [each.text for each in findings(stored)["Failed"]] == [each.message for each in verdict.results]


def test_a_small_group_is_told_of_once_however_many_rules_it_holds_up():
    verdict = verdict_on(evidence_of(outcomes(a=(900, 1000, 100, 200), b=(45, 50, 10, 20))))
    assert max(each.message.count("Too few") for each in verdict.results) == 2
    assert max(each.message.count("Gather more data") for each in verdict.results) == 1
    printed = " ".join(" ".join(verdict_lines(verdict)).split())
    for once in ('applicants: "b" has 70', 'good payers: "b" has 50', 'bad payers: "b" has 20', "Gather more data"):
        assert printed.count(once) == 1


def test_the_terminal_has_every_figure_in_a_grid_and_only_the_gravest_failures_in_words():
    verdict = on_decisions(a=(800, 1000), b=(500, 1000))
    names = [f"a_long_name_of_attribute_{number}" for number in range(10)]
    verdict = verdict.but(results=[each.but(attribute=name) for each in verdict.results for name in names])
    lines = [re.sub(r"\x1b\[\d+m", "", each) for each in verdict_lines(verdict)]
    printed = "\n".join(lines)
    assert max(map(len, lines)) <= 80
    assert [name for line in lines if line.startswith("Rule ") for name in line.split()[1:]] == names
    assert printed.count("0.625 FAIL") == printed.count("0.300 FAIL") == 10
    assert printed.count("The approval rate is") == 6
    assert "8 more results of this kind" in printed


@pytest.mark.parametrize("first", ["calibration-each-group", "w" * 60])
def test_a_table_breaks_no_word(first):
    row = [first, "applicant_age_above_62 in card", "0.945", "0.865-1.000", "inconclusive (warning)"]
    lines = table(["Rule", "Attribute", "Value", "95% interval", "Outcome"], [row], right=[2])
    assert max(map(len, lines)) <= 80
    assert set(" ".join(row).split()) <= set(" ".join(lines).split())


def test_a_word_that_is_longer_than_a_line_stays_whole():
    assert paragraph(f"See {'x' * 90} now") == ["See", "x" * 90, "now"]


@pytest.mark.parametrize(("system", "typed"), [("posix", "'card scorer' 1"), ("nt", '"card scorer" 1')])
def test_a_suggested_command_is_quoted_for_the_systems_own_shell(monkeypatch, system, typed):
    monkeypatch.setattr(shell, "os", SimpleNamespace(name=system))
    assert shell.command_line("card scorer", "1") == typed


def test_no_figure_is_minus_zero():
    assert [beside_limit(-1e-5, 0.02), figure_text("", -1e-5), count(-0.2)] == ["0.000", "0.000", "0"]


def test_a_change_that_shows_as_zero_has_no_sign():
    assert [signed(each, ".1%") for each in (1e-4, -1e-4, 0.001, -0.001)] == ["0.0%", "0.0%", "+0.1%", "-0.1%"]


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        (Note.of("without-outcome", rows=1), "for 1 applicant, who counts in"),
        (Note.of("without-outcome", rows=1200), "for 1,200 applicants, who count in"),
        (Note.of("not-known", attribute="sex", rows=1, share=0.01), "for 1 applicant (1.0%), who is not"),
        (Note.of("fewest-payers", size=1, counted="bad payers", group="a"), "1 bad payer,"),
        (Note.of("not-stratified", held_out=0, payers=1, outcome="bad", group="a", share=0.3), "1 bad payer in"),
        (Note.of("marginal-until", needed=34_000, rows=30_000), "about 34,000 applicants, in place of 30,000"),
        (Note.of("marginal-until", needed=8_700_000, rows=30_000), "only more than 10 times as many applicants would"),
    ],
)
def test_numbers_are_worded_as_a_person_would(note, expected):
    assert expected in in_words(note)


def test_no_template_puts_a_plural_after_a_number_that_can_be_one():
    plural = re.compile(r"\{\w+(:[,.\dfg]+)?\} (applicants|rows|days|hours|months|groups)\b")
    assert [code for code, each in CATALOGUE.items() if isinstance(each.text, str) and plural.search(each.text)] == []
    assert counted(1.2, "applicant") == "1 applicant"
