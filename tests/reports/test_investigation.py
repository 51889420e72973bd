"""The page of an investigation."""

import numpy as np
import pandas as pd
import pytest
from pages import EVERYTHING, HOSTILE, TWO, Read

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio

EXPLAINED = {"controls": "debt_ratio", "features": "debt_ratio,history"}


def investigated(frame, output="page.html", **settings):
    found = fairpolicy.investigate(frame, **EVERYTHING | {"groups": "race", "output": output} | settings)
    return found, Read(output)


def applications(races=TWO, rows=6000):
    return pd.DataFrame(generate_portfolio(rows, 1, races=races, extra_risk={"Black": 0.4}))


def test_it_opens_with_the_finding_and_then_the_charts():
    found, page = investigated(applications(), **EXPLAINED)
    assert len(found.finding) == 3
    assert page.text.index(" ".join(found.finding)) < page.text.index("Drivers of Black against White")
    assert page.source.index('<svg class="plot"') < page.source.index("<nav")
    for words in ("Adverse impact ratio", "percentage points", "control group", "can itself be a proxy"):
        assert words in page.text
    assert page.tables["Approval rate"]["Black"][1].startswith(f"{found.comparisons[0].gap * 100:.1f} ")
    assert page.tables["Drivers of Black against White"]["history"][0] == f"{found.drivers[0].share:.0%}"


@pytest.mark.parametrize("output", ["page.html", "page.md"])
def test_a_small_group_is_neither_named_nor_leads_the_finding(output):
    frame = applications()
    frame.loc[:6, ["race", "decision"]] = "Sami", "declined"
    frame["product"] = np.where(frame["id"].between(100, 105), "yacht", "card")
    found, page = investigated(frame, output, by="product", **EXPLAINED)
    assert {"Sami", "yacht"} <= {name for each in found.comparisons for name in (each.group, each.segment)}
    assert "Sami" not in page.source
    assert "yacht" not in page.source
    assert "Not shown:" in page.source
    assert "From their mix" not in page.source


def test_a_small_reference_hides_all_that_is_set_against_it():
    frame = applications()
    frame.loc[:6, "race"] = "Sami"
    _, page = investigated(frame, reference="race=Sami", **EXPLAINED)
    assert "Sami" not in page.source
    assert "No two groups are large enough" in page.text


def test_it_withholds_a_rate_of_few_and_the_shortfall_that_would_give_their_number():
    frame = applications(TWO | {"Asian": 0.03})
    frame.loc[frame.index[(frame["race"] == "Asian") & (frame["default"] == 1)][4:], "default"] = 0
    frame.loc[frame.index[frame["race"] == "Asian"][:60], "decision"] = "declined"
    found, page = investigated(frame)
    assert (
        next(it for it in found.comparisons if (it.group, it.measure) == ("Asian", "true_positive_rate")).shortfall > 9
    )
    assert "Asian" not in page.tables["Bad payers approved (FPR)"]
    assert page.tables["Good payers approved (TPR)"]["Asian"][-1] == "\N{EN DASH}"


def test_names_stay_text():
    frame = applications(dict.fromkeys(HOSTILE, 0.1) | TWO).rename(columns={"history": HOSTILE[0]})
    _, page = investigated(frame, features=[HOSTILE[0], "debt_ratio"], controls=HOSTILE[0])
    assert page.tags.isdisjoint({"script", "img"})
    assert all(each in page.text for each in HOSTILE)
    assert "<script>alert" in "".join(page.plots()[0].itertext())


def test_no_amount_of_one_applicant_follows_from_the_means_of_the_other_segments():
    frame = applications().assign(limit=lambda it: it["history"] * 10, product=lambda it: it["id"] % 2)
    frame.loc[frame.index[frame["race"] == "White"][:60], "product"] = 2
    frame.loc[frame.index[(frame["race"] == "Black") & (frame["decision"] == "approved")][0], "product"] = 2
    found, page = investigated(frame, "page.md", by="product", amount="limit")
    means = [each for each in found.comparisons if each.measure == "mean_amount"]
    assert len(means) == 3
    assert 0 < sum(f"| {each.value:,.0f} (against" in page.source for each in means) < 3


def test_the_number_of_overrides_is_not_given_where_a_rate_of_them_is_withheld():
    sizes = {"White": (180, 20, 20, 400), "Asian": (90, 12, 15, 200), "Black": (0, 1, 27, 256)}
    kinds = [(550, "no"), (550, "yes"), (700, "no"), (700, "yes")]
    rows = [(race, *kind, n) for race, each in sizes.items() for kind, n in zip(kinds, each, strict=True)]
    columns = {"approved": "ok=yes", "groups": "race", "score": "score", "score_means": "points", "cutoff": 600}
    for kept, number in ((rows, "some"), (rows[:8], "67")):
        frame = pd.DataFrame(kept, columns=["race", "score", "ok", "n"])
        fairpolicy.investigate(frame, **columns, count="n", output=f"{number}.html")
        assert f"differs from the cut-off's for {number} applicants" in Read(f"{number}.html").text
