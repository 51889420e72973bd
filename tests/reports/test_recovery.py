"""On any counts, each figure of a page is the verdict's or is withheld, and no more is withheld than must be.

What can be recovered is worked out here from the page alone, by a singular value decomposition. The unknowns are the
cells of the full table of race by sex by segment or day, which the product never sees.
"""

import re
from datetime import UTC, datetime
from itertools import combinations, product
from tempfile import mkdtemp

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from pages import Read

from fairpolicy import Project
from fairpolicy.core.formatting import beside_limit
from fairpolicy.evidence.metrics.registry import METRICS

RACES, SEXES = ("Alder", "Birch", "Cedar", ""), ("female", "male", "")
HIDDEN = ("withheld", "fewer than 10")
COLUMNS = {"approved": "approved=1", "good_payer": "good=1", "count": "n", "confirm_direction": True}
COLUMNS["confirm_value"] = [f"race={','.join(RACES[:-1])}", "sex=female,male"]
SCORE = {"score": "score", "score_means": "repay"}
RATES = {
    "approval_rate": ("approved", "all"),
    "true_positive_rate": ("approved good", "good"),
    "false_positive_rate": ("approved bad", "bad"),
    "bad_rate_among_approved": ("approved bad", "approved"),
    "accuracy": ("right", "all"),
}
BIAS, ECE, BRIER = "observed_minus_predicted", "expected_calibration_error", "brier_score"
RELEASE = {
    "Decisions": ["all", "approved", "declined", "approval_rate"],
    "Outcomes": list(RATES)[1:],
    "Calibration": [BIAS, ECE, None, BRIER],
    "Support": ["all", "good", "bad"],
}
DASHBOARD = {
    "Decisions": ["all", "approved", "approval_rate"],
    "Outcomes": ["true_positive_rate", "false_positive_rate", BIAS, ECE],
}


@st.composite
def tables(draw, parts=("",)):
    """Some groups are tiny, some have few bad payers, and some are thin in one part alone."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    shapes = st.sampled_from(["large", "large", "large", "few bad", "tiny", "absent"])
    races = {name: "large" if name == "Alder" else draw(shapes) for name in RACES}
    sexes = {name: "large" if name == "female" else draw(shapes) for name in SEXES}
    thin = draw(st.sampled_from([None, *product(RACES[:3], parts)])) if len(parts) > 1 else None
    rows = []
    for race, sex, part, approved, good in product(RACES, SEXES, parts, (1, 0), (1, 0)):
        shape = {races[race], sexes[sex], "tiny" if (race, part) == thin else "large"}
        is_rare = "tiny" in shape or ("few bad" in shape and not good)
        people = random.random() < 0.5 / len(parts) if is_rare else random.integers(15, 400 if good else 90)
        if "absent" not in shape:
            rows.append((race, sex, part, approved, good, 0.55 + 0.3 * approved + random.random() / 30, int(people)))
    return pd.DataFrame(rows, columns=["race", "sex", "part", "approved", "good", "score", "n"])


class Reader:
    """Has an unknown for each row of the frame: its number of people, and their two sums of errors."""

    def __init__(self, frame):
        self.frame, self.n = frame, frame["n"].to_numpy(float)
        approved, good = frame["approved"].to_numpy() == 1, frame["good"].to_numpy() == 1
        self.kinds = {"all": approved | ~approved, "approved": approved, "declined": ~approved, "good": good}
        self.kinds |= {"bad": ~good, "approved good": approved & good, "approved bad": approved & ~good}
        self.kinds["right"] = approved == good
        error = good - frame["score"].to_numpy()
        self.errors = {BIAS: (1, error), ECE: (1, error), BRIER: (2, error**2)}

    def groups(self, attribute, within=True):
        """Who is in each group that has anybody."""
        labels = self.frame[attribute.split("+")].apply(lambda row: " + ".join(row) if all(row) else "", axis=1)
        found = {name or "Not known": (labels == name).to_numpy() & within for name in sorted(set(labels))}
        return {name: who for name, who in found.items() if self.people(who)}

    def people(self, who, kind="all"):
        return self.n[who & self.kinds[kind]].sum()

    def sum(self, who, block=0):
        return np.concatenate([who * (at == block) for at in range(3)]).astype(float)

    def rests_on_few(self, who, figure):
        kind = RATES[figure][1] if figure in RATES else figure if figure in ("good", "bad") else "all"
        return 0 < self.people(who) < 10 or 0 < self.people(who, kind) < 10

    def value(self, who, figure):
        if figure in RATES:
            return self.people(who, RATES[figure][0]) / (self.people(who, RATES[figure][1]) or np.nan)
        if figure in self.errors:
            return (self.n * self.errors[figure][1])[who].sum() / self.people(who)
        return self.people(who, figure)

    def numerators(self, who, figure):
        if figure in RATES:
            above, below = (who & self.kinds[each] for each in RATES[figure])
            return [self.sum(above), self.sum(below & ~above)]
        return [self.sum(who, self.errors[figure][0]) if figure in self.errors else self.sum(who & self.kinds[figure])]

    def equation(self, who, figure):
        if figure in self.kinds:
            return self.sum(who & self.kinds[figure])
        below = self.sum(who & self.kinds[RATES[figure][1] if figure in RATES else "all"])
        return self.numerators(who, figure)[0] - np.nan_to_num(self.value(who, figure)) * below

    def secrets(self, tables, figures):
        """Of one small group, of several that are still few together, and between the few of two tables."""
        for figure in figures:
            unions = []
            for groups in tables:
                small = [who for who in groups if self.rests_on_few(who, figure)]
                sets = [np.any(each, axis=0) for size in (1, 2, 3) for each in combinations(small, size)]
                sets += [np.any(small, axis=0)] if small else []
                for who in (each for each in sets if self.rests_on_few(each, figure)):
                    yield from (self.equation(who, figure), *self.numerators(who, figure))
                unions += [who for who in sets[-1:] if self.rests_on_few(who, figure)]
            for first, second in combinations(unions, 2):
                yield from np.subtract(self.numerators(first, figure), self.numerators(second, figure))

    def common_knowledge(self, tables, totals):
        """The totals of applicants, the sizes of small groups, empty sums, and that like blanks are the same people."""
        groups = [who for each in tables for who in each]
        yield from (self.sum(who) for who in (*totals, *(each for each in groups if self.people(each) < 10)))
        for who, kind in product((*totals, *groups), ("approved", "declined", "good", "bad")):
            if self.people(who) >= 10 and not self.people(who, kind):
                yield from (self.sum(who & each) for each in self.cells() if (each & self.kinds[kind]).any())
        for first, second in combinations(groups, 2):
            if np.array_equal(self.n * first, self.n * second):
                yield from (self.sum(first & each) - self.sum(second & each) for each in self.cells())
                yield from (self.sum(first, block) - self.sum(second, block) for block in (1, 2))

    def cells(self):
        return [
            self.kinds[decision] & self.kinds[payer]
            for decision in ("approved", "declined")
            for payer in ("good", "bad")
        ]

    def nobody(self, attributes, parts):
        """A group with no row in a table has no people. Nor has what is left of a group whose cells add up to it."""
        there = np.ones(len(self.n), bool)
        for attribute, within in product(attributes, parts):
            there &= ~within | np.any([*self.groups(attribute, within).values(), ~within], axis=0)
        if "race+sex" in attributes:
            blank = ((self.frame["race"] == "") | (self.frame["sex"] == "")).to_numpy()
            for who in (who & blank for each in ("race", "sex") for who in self.groups(each).values()):
                there &= ~who | (self.people(who) > 0)
        return [self.sum(np.arange(len(self.n)) == at, block) for at in np.flatnonzero(~there) for block in range(3)]


def left_open(equations, known):
    """Of each equation, the direction of what the known ones do not settle, or zeros."""
    _, sizes, directions = np.linalg.svd(np.array(known))
    rest = np.array(equations) @ directions[(sizes > 1e-9).sum() :].T
    lengths = np.linalg.norm(rest, axis=1, keepdims=True)
    return np.where(lengths > 1e-9, rest / np.maximum(lengths, 1e-9), 0)


def assert_safe(secrets, given, shown):
    """Returns the secrets that a page could keep."""
    secrets = (
        [each for each, rest in zip(secrets, left_open(secrets, given), strict=True) if rest.any()] if secrets else []
    )
    if secrets:
        rests = left_open(secrets, given + shown)
        recovered = [np.flatnonzero(each) for each, rest in zip(secrets, rests, strict=True) if not rest.any()]
        assert not recovered, "sums over these rows of the frame can be worked out"
    return secrets


def assert_needed(withheld, secrets, known):
    """Each would give a secret away."""
    if withheld:
        assert secrets, f"{list(withheld)} are withheld for no reason"
        alike = np.abs(left_open(list(withheld.values()), known) @ left_open(secrets, known).T).max(axis=1)
        assert [name for name, each in zip(withheld, alike, strict=True) if each < 1 - 1e-9] == []


def read_tables(page, layout, reader, attributes, within, suffix=""):
    """Checks each cell. Gives the equations of those shown, and of those withheld that rest on ten or more."""
    shown, withheld, found = {}, {}, page.tables
    for attribute, (title, figures) in product(attributes, layout.items()):
        rows = found.get(f"{title} by {attribute}{suffix}")
        if rows is None:
            continue
        groups = reader.groups(attribute, within) | {"All applicants": within}
        named = {name: who for name, who in groups.items() if reader.people(who) >= 10}
        assert {name for name in rows if "small group" not in name} - {"Not known"} == named.keys() - {"Not known"}
        for name in rows.keys() - named.keys():
            assert set(rows[name][: len(figures)]) <= set(HIDDEN)
        for name, who in named.items():
            for cell, figure in zip(rows[name], figures, strict=False):
                if figure is None or cell.startswith("\N{EN DASH}"):
                    continue
                key = (attribute if name != "All applicants" else None, name, figure, suffix)
                if cell not in HIDDEN:
                    assert not reader.rests_on_few(who, figure), key
                    form = ".1%" if figure in RATES else {BIAS: "+z.3f", BRIER: ".3f"}.get(figure, ",.0f")
                    expected = "" if figure == ECE else f"{reader.value(who, figure):{form}}".replace("+0.000", "0.000")
                    assert figure == ECE or cell.split()[0] == expected, key
                    shown[key] = reader.equation(who, figure)
                elif not reader.rests_on_few(who, figure):
                    withheld[key] = reader.equation(who, figure)
    return shown, withheld


def assert_results_agree(page, results, shown, suffix=""):
    """A result has the verdict's figure exactly where the figures of its groups are in the tables."""
    for result in (each for each in results if each.value is not None and METRICS[each.metric].measures):
        _, value, _ = page.tables[result.title][result.attribute + suffix]
        (figure,) = (each.fields for each in result.statements if each.code == "figure" and each.fields["side"])
        if all((result.attribute, name, figure["measure"], suffix) in shown for name in result.groups):
            assert value.split()[0] == beside_limit(result.value, result.limit)
        else:
            assert value == "withheld"


def assert_small_groups_unnamed(page, reader, attributes):
    for attribute in attributes:
        for name, who in reader.groups(attribute).items():
            assert (
                reader.people(who) >= 10 or name == "Not known" or not re.search(rf"\b{re.escape(name)}", page.source)
            )


def new_project():
    return Project(
        mkdtemp(dir="."), config={"policies": "credit-fairness"}, clock=lambda: datetime(2026, 10, 2, tzinfo=UTC)
    )


def remainders(reader, attributes, within):
    """An intersection, taken off a table of its parts, leaves those whose other group is not known."""
    if "race+sex" not in attributes:
        return []
    blank = reader.groups("race+sex", within).get("Not known", within & ~within)
    return [
        [who & blank for who in reader.groups(each, within).values() if reader.people(who & blank)]
        for each in ("race", "sex")
    ]


def check_release(frame, attributes, **by):
    project, reader = new_project(), Reader(frame)
    evidence = project.measure(frame, groups=attributes, **by, **COLUMNS, **SCORE)
    results, everybody = project.check(evidence, record=False).results, reader.kinds["all"]
    release, card, datasheet = (
        Read(project.report(evidence, page=each).path) for each in ("release", "model-card", "datasheet")
    )
    for page in (card, datasheet):
        alike = [name for name in page.tables if name in release.tables]
        assert len(alike) > len(attributes)
        assert [page.tables[name] for name in alike] == [release.tables[name] for name in alike]
    for page in (release, card, datasheet):
        assert_small_groups_unnamed(page, reader, attributes)

    segments = {each.name: (frame["part"] == each.name).to_numpy() for each in evidence.segments}
    shown, withheld, of_parts = {}, {}, []
    for segment, within in ({None: everybody} | segments).items():
        of_parts.append([list(reader.groups(each, within).values()) for each in attributes])
        of_parts[-1] += remainders(reader, attributes, within)
        if reader.people(within) >= 10:
            suffix = f" in {segment}" if segment else ""
            for found, more in zip(
                (shown, withheld), read_tables(release, RELEASE, reader, attributes, within, suffix), strict=True
            ):
                found |= more
            assert_results_agree(release, [each for each in results if each.segment == segment], shown, suffix)
    wholes = [everybody, *(who for each in of_parts[0] for who in each)]
    if "race+sex" in attributes:
        cells = reader.groups("race+sex").values()
        of_parts += [[[who & each for each in cells if reader.people(who & each)]] for who in wholes[1:]]
    of_parts += [[[who & each for each in segments.values() if reader.people(who & each)]] for who in wholes]

    known = [*reader.common_knowledge([it for each in of_parts for it in each], [everybody, *segments.values()])]
    known += reader.nobody(attributes, [everybody, *segments.values()])
    figures = {figure for each in RELEASE.values() for figure in each if figure}
    secrets = [secret for each in of_parts for secret in reader.secrets(each, figures)]
    secrets = assert_safe(secrets, known, list(shown.values()))
    assert_needed(withheld, secrets, known + list(shown.values()))
    # Totals go first: a group's figure is withheld only if it would do harm even with no total on the page.
    of_groups = [{key: each for key, each in found.items() if key[0]} for found in (shown, withheld)]
    assert_needed(of_groups[1], secrets, known + list(of_groups[0].values()))


@settings(max_examples=40)
@given(tables(), st.sampled_from([["race"], ["race", "sex"], ["race", "sex", "race+sex"]]))
def test_the_pages_of_a_release(frame, attributes):
    check_release(frame, attributes)


@settings(max_examples=15)
@given(tables(parts=("card", "loan")), st.sampled_from([["race"], ["race", "sex"]]))
def test_the_pages_of_a_release_with_segments(frame, attributes):
    check_release(frame, attributes, by="part")


def drawn_days(page, title, group):
    """The days of July that have a point in a group's line, and those that have its interval."""
    plots = page.plots(f"{title} of {group},")
    if not plots:
        return set(), set()
    width = float(plots[0].find(".//*[@class='axis left']/g/line").get("x2"))

    def days(paths):
        places = [float(x) / width * 92 for each in paths for x in re.findall(r"[\d.]+", each.get("d"))[::2]]
        return {int(each) for each in places if abs(each % 1 - 0.5) < 0.2}

    return days(plots[0].findall(".//*[@class='line series']/path")), days(plots[0].findall(".//*[@class='band']"))


@settings(max_examples=20)
@given(tables(parts=(0, 1, 2)), st.sampled_from([["race"], ["race", "sex"]]))
def test_a_dashboard_with_its_charts(frame, attributes):
    project, reader = new_project(), Reader(frame)
    log = frame.assign(time=[f"2026-07-0{day + 1}T23:30:00Z" for day in frame["part"]])
    watch = {"model": "m", "time": "time", "policy": "credit-fairness", "until": "2026-07-03"}
    project.monitor(log, groups=attributes, **watch, **COLUMNS, **SCORE)
    page, everybody = Read(project.dashboard("2026Q3")[0].path), reader.kinds["all"]
    shown, withheld = read_tables(page, DASHBOARD, reader, attributes, everybody)
    results = project.check(project.measure(frame, groups=attributes, **COLUMNS, **SCORE), record=False).results
    assert_results_agree(page, results, shown)
    assert_small_groups_unnamed(page, reader, attributes)

    days = [(frame["part"] == day).to_numpy() for day in range(3)]
    titles = {"approval_rate": "Approval rate", "true_positive_rate": "Good payers approved (TPR)"}
    titles |= {"false_positive_rate": "Bad payers approved (FPR)", BIAS: "Observed minus predicted"}
    drawn, points_withheld, sizes = [], {}, []
    for attribute, (figure, title) in product(attributes, titles.items()):
        for name, group in reader.groups(attribute).items():
            points, bands = drawn_days(page, title, name)
            for day, who in ((at, group & each) for at, each in enumerate(days)):
                size = reader.equation(who, RATES[figure][1] if figure in RATES else "all")
                sizes.append(size)
                if day in points:
                    assert not reader.rests_on_few(who, figure)
                    drawn += [reader.equation(who, figure), *[size] * (day in bands)]
                elif (attribute, name, figure, "") in shown and name != "Not known" and reader.people(who) >= 10:
                    is_due = not reader.rests_on_few(who, figure) and not np.isnan(reader.value(who, figure))
                    points_withheld |= {(attribute, name, figure, day): reader.equation(who, figure)} if is_due else {}

    groups = [list(reader.groups(each, within).values()) for each in attributes for within in (everybody, *days)]
    lines = [[who & day for day in days] for each in attributes for who in reader.groups(each).values()]
    known = [*reader.common_knowledge(groups, [everybody]), *reader.nobody(attributes, days)]
    quarter = list(reader.secrets(groups[:: len(days) + 1], {*RATES, BIAS, "approved", "good", "bad"}))
    secrets = quarter + [it for each in (*groups, *lines) for it in reader.secrets([each], titles)]
    for at in range(1, len(days) + 1):
        secrets += reader.secrets(groups[at :: len(days) + 1], titles)
    secrets = assert_safe(secrets, known, [*shown.values(), *drawn])
    assert_needed(withheld, secrets, known + list(shown.values()))
    # A point is withheld only if it would give a secret to a reader who guessed how many applied each day.
    for name, point in points_withheld.items():
        assert not left_open(secrets, [*known, *shown.values(), *drawn, *sizes, point]).any(axis=1).all(), name


@st.composite
def lending(draw):
    """With amounts and overrides. In a few cells hardly anybody is approved, or hardly anybody is below the cut-off."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    shapes, rows = st.sampled_from(["large"] * 5 + ["tiny", "few approved", "few below", "none approved"]), []
    for race, part in product(RACES[:3], ("card", "loan")):
        shape = "large" if race == "Alder" else draw(shapes)
        for approved, score in product((1, 0), (700, 500)):
            is_rare = shape == "tiny" or (shape == "few approved" and approved) or (shape, score) == ("few below", 500)
            people = random.integers(1, 3) if is_rare else random.integers(15, 200)
            if not (shape == "none approved" and approved):
                rows.append((race, part, approved, score, random.integers(10, 90) * 100, people))
    return pd.DataFrame(rows, columns=["race", "part", "approved", "score", "amount", "n"])


@settings(max_examples=30)
@given(lending(), st.sampled_from([{}, {"by": "part"}]))
def test_means_and_overrides_for_a_reader_who_knows_how_many_each_rests_on(frame, by):
    """The unknowns are each row's people, and then each row's sum of amounts."""
    columns = {"approved": "approved=1", "count": "n", "amount": "amount", "groups": "race", "cutoff": 600}
    columns |= {"score": "score", "score_means": "points", "confirm_value": COLUMNS["confirm_value"][:1]}
    project = new_project()
    page = Read(project.report(project.measure(frame, **columns, **by)).path)
    n, approved, within = frame["n"].to_numpy(), frame["approved"].to_numpy() == 1, frame["score"].to_numpy() > 600
    everybody = approved | ~approved
    figures = {
        ("Score and amount", 1): (approved, approved, 1),
        ("Overrides", 0): (approved & ~within, ~within, 0),
        ("Overrides", 1): (~approved & within, within, 0),
        ("Decisions", 1): (approved, everybody, 0),
        ("Decisions", 2): (~approved, everybody, 0),
        ("Decisions", 3): (approved, everybody, 0),
    }

    def sum_of(who, block=0):
        return np.concatenate([who * (at == block) for at in range(2)]).astype(float)

    parts = {"": everybody} | {f" in {it}": (frame["part"] == it).to_numpy() for it in ("card", "loan") if by}
    groups = {name: (frame["race"] == name).to_numpy() for name in RACES[:3]} | {"All applicants": everybody}
    known, shown, secrets = [sum_of(np.arange(len(n)) == at, 1) for at in np.flatnonzero(~approved)], [], []
    for (suffix, part), (name, group) in product(parts.items(), groups.items()):
        who = part & group
        known += [sum_of(who & within), sum_of(who & ~within)]
        for (title, place), (counted, base, block) in figures.items():
            row = page.tables[f"{title} by race{suffix}"].get(name)
            if 0 < n[who & base].sum() < 10:
                secrets.append(sum_of(who & counted, block))
            if row and row[place] not in HIDDEN and not row[place].startswith("\N{EN DASH}"):
                shown.append(sum_of(who & counted, block))
    assert shown
    if "differs from the cut-off's for some" not in page.text:
        shown.append(sum_of(approved != within))
    assert_safe(secrets, known, shown)
