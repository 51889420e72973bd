import json
import re
from hashlib import md5, sha256
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ledgers import log, succeed, words
from releases import MODEL, registration, write_yaml
from running import run

from fairpolicy.evidence.portfolio import generate_portfolio

COLUMNS = ["--good-payer", "default=0", "--group", "sex", "--group", "race", "--group", "age:40"]
SCORED = [*COLUMNS, "--score", "pd", "--score-means", "default", "--cutoff", "0.4"]


@pytest.fixture
def applications():
    frame = pd.DataFrame(generate_portfolio(4000, first_id=7_000_001))
    frame.drop(columns=["pd", "decision"]).to_csv("raw.csv", index=False)
    return frame


def split(data="raw.csv", *options, into="split"):
    return run("split", data, *COLUMNS, "--id", "id", "-o", into, *options)


def side(applications, name, folder="split"):
    return applications[applications.id.isin(pd.read_csv(f"{folder}/{name}.csv").id)]


def measure(frame, *options):
    frame.to_csv("scored.csv", index=False)
    identity = ["--model", MODEL, "--model-version", "1", "--code-hash", "4f2a9c1"]
    return run("evidence", "scored.csv", *SCORED, *identity, *options)


@settings(max_examples=6)
@given(share=st.sampled_from([0.1, 0.25, 0.3, 0.5, 0.85]), seed=st.integers(0, 1000))
def test_every_stratum_is_held_out_in_proportion_and_no_row_is_lost(applications, share, seed):
    folder = f"split-{share}-{seed}"
    assert split("raw.csv", "--share", share, "--seed", seed, into=folder).exit_code == 0
    sides = [pd.read_csv(f"{folder}/{name}.csv") for name in ("training", "held-out")]
    pd.testing.assert_frame_equal(pd.concat(sides).sort_values("id", ignore_index=True), pd.read_csv("raw.csv"))
    strata = applications.id.isin(sides[1].id).groupby(
        [applications[each] for each in ("default", "sex", "race")] + [applications.age >= 40]
    )
    assert ((strata.sum() - share * strata.size()).abs() < 1).all()


def test_the_same_rows_and_seed_give_the_same_split_in_any_order_or_form(applications):
    raw = pd.read_csv("raw.csv")
    raw.sample(frac=1, random_state=0).to_csv("shuffled.csv", index=False)
    raw.assign(sex=raw.sex.where(raw.id % 2 == 0, raw.sex.str.upper())).iloc[::-1].to_parquet("typed.parquet")
    split()
    split("shuffled.csv", into="shuffled")
    split("typed.parquet", into="typed")
    split("raw.csv", "--seed", 1, into="other")
    held_out = Path("split/held-out.csv").read_bytes()
    assert Path("shuffled/held-out.csv").read_bytes() == held_out != Path("other/held-out.csv").read_bytes()
    assert pd.read_parquet("typed/held-out.parquet").id.tolist() == pd.read_csv("split/held-out.csv").id.tolist()


def test_the_manifest_is_recorded_once_and_holds_no_id(applications):
    result = split()
    split()
    manifest = Path("split/manifest.json").read_bytes()
    (record,) = log("--kind", "split")
    assert record["files"] == {"manifest.json": sha256(manifest).hexdigest()}
    assert f"split: {sha256(manifest).hexdigest()}" in result.stdout
    assert not any(str(each).encode() in manifest for each in applications.id)
    held_out = json.loads(manifest)["held_out"]
    assert held_out["data"]["sha256"] == sha256(Path("split/held-out.csv").read_bytes()).hexdigest()
    black = side(applications, "held-out").query("race == 'Black'")
    assert held_out["groups"]["race"]["Black"]["bad"] == black.default.sum()
    assert f'"Black" of race has {black.default.sum()} bad payers held out, and a pass needs 100' in result.stderr
    assert not re.search(r'"White" of race has \d+ (good|bad) payers', result.stderr)
    assert '"White" of race has 707 applicants held out, and a sound model needs about' in result.stderr


def test_another_split_never_replaces_the_first(applications):
    split()
    before = {path: path.read_bytes() for path in Path("split").iterdir()}
    result = split("raw.csv", "--seed", 1)
    assert (result.exit_code, "would be lost" in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path("split").iterdir()} == before
    assert len(log("--kind", "split")) == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("07000005,male,White,30,0.3,600,0", 'raw.csv, line 4002, column "id": this id is repeated'),
        (",male,White,30,0.3,600,0", 'raw.csv, line 4002, column "id": the id is blank'),
        ("1,male,White,old,0.3,600,0", 'raw.csv, line 4002, column "age"'),
    ],
)
def test_bad_input_leaves_nothing(applications, row, message):
    Path("raw.csv").write_text(Path("raw.csv").read_text() + row + "\n")
    result = split()
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert [path.name for path in Path().iterdir()] == ["raw.csv"]


def test_held_out_rows_are_confirmed_in_any_order_with_any_columns_added(applications):
    split()
    scored = side(applications, "held-out").sample(frac=1, random_state=0).astype({"id": float}).assign(note="x")
    assert measure(scored, "--split", "split").exit_code == 0
    confirmed = json.loads(Path("evidence.json").read_text())["data"]["held_out_of"]
    assert confirmed == sha256(Path("split/manifest.json").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (lambda held, training: training, "they are its training rows"),
        (lambda held, training: held.iloc[1:], "there are 1,199 applications, and 1,200 were held out"),
        (lambda held, training: pd.concat([held, training]), "there are 4,000 applications"),
        (lambda held, training: pd.concat([held.iloc[1:], training.iloc[:1]]), "are not the same"),
        (lambda held, training: pd.concat([held.iloc[1:], held.iloc[1:2]]), "there are 1,199 applications"),
        (lambda held, training: held.assign(default=held.default.where(held.pd < 0.6)), "payers are measured in all"),
        (lambda held, training: held.assign(pd=held.pd.where(held.pd < 0.6)), "payers are measured in all"),
        (lambda held, training: held.replace({"race": {"Black": "White"}}), 'are measured in "Black"'),
    ],
    ids=["training", "a part", "all", "one swapped", "one twice", "outcomes blanked", "scores blanked", "relabelled"],
)
def test_other_rows_are_not_accepted_as_held_out(applications, rows, cause):
    split()
    result = measure(rows(side(applications, "held-out"), side(applications, "training")), "--split", "split")
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not Path("evidence.json").exists()


def rule(**changes):
    succeed("model", "register", write_yaml("model.yaml", registration(**{"split": "split/manifest.json"} | changes)))
    results = json.loads(run("check", "evidence.json", "--format", "json").stdout)["results"]
    return next((each["outcome"], each["message"]) for each in results if each["rule"] == "held-out-split")


def test_the_rule_holds_on_the_registered_split(applications):
    split()
    measure(side(applications, "held-out"), "--split", "split/manifest.json")
    assert rule() == (
        "pass",
        "The evidence is on the 1,200 held-out rows of the registered split, stratified by outcome, sex, race and age.",
    )


@pytest.mark.parametrize("fault", ["names no split", "not confirmed", "another split", "holds the held-out rows"])
def test_the_rule_fails_otherwise(applications, fault):
    split()
    split("raw.csv", "--seed", 1, into="other")
    folder = "other" if fault == "another split" else "split"
    measure(side(applications, "held-out", folder), *([] if fault == "not confirmed" else ["--split", folder]))
    everything = registration()["hashes"] | {"training_data": sha256(Path("raw.csv").read_bytes()).hexdigest()}
    changes = {"names no split": {"split": None}, "holds the held-out rows": {"hashes": everything}}
    outcome, message = rule(**changes.get(fault, {}))
    assert (outcome, fault in message) == ("fail", True), message


def test_a_split_that_was_never_recorded_cannot_be_registered():
    result = run("model", "register", write_yaml("model.yaml", registration(split="c" * 64)))
    assert (result.exit_code, "is not in this ledger" in words(result)) == (2, True)


@pytest.mark.parametrize("skewed", [False, True])
def test_a_banks_own_split_is_recorded_and_must_be_stratified(applications, skewed):
    held = (applications.id % 3 == 0) & ~(skewed & (applications.race == "Black"))
    applications[~held].to_csv("train.csv", index=False)
    applications[held].to_csv("test.csv", index=False)
    assert split("train.csv", "--held-out", "test.csv").exit_code == 0
    assert [path.name for path in Path("split").iterdir()] == ["manifest.json"]
    measure(applications[held], "--split", "split")
    outcome, message = rule()
    assert (outcome, 'payers in "Black" are held out' in message) == (("fail", True) if skewed else ("pass", False))


def test_sides_that_overlap_are_refused(applications):
    applications.iloc[:3001].to_csv("train.csv", index=False)
    applications.iloc[3000:].astype({"id": float}).to_parquet("test.parquet")
    result = split("train.csv", "--held-out", "test.parquet")
    assert (result.exit_code, "1 of its ids are in train.csv too" in result.stderr) == (2, True)
    assert not Path("split").exists()


@pytest.mark.parametrize("form", ["{}", "00{}", " {}.0", "A-{}.5"])
def test_the_sides_of_a_seed_never_change(applications, form):
    """The released order: by outcome, group and the MD5 of the seed and the id."""
    raw = applications.assign(id=applications.id.map(form.format))
    raw.to_csv("raw.csv", index=False)
    assert split("raw.csv", "--seed", 5).exit_code == 0
    plain = raw.id if "A" in form else applications.id
    digests = plain.map(lambda each: md5(f"5:{each}".encode()).hexdigest())
    ordered = raw.assign(older=raw.age >= 40, digest=digests).sort_values(["default", "sex", "race", "older", "digest"])
    expected = {each for turn, each in enumerate(ordered.id, 1) if turn * 3 % 10 < 3}
    assert set(pd.read_csv("split/held-out.csv", dtype=str).id) == expected


def test_more_strata_than_an_integer_holds_keep_their_order(applications):
    names = [f"kind{number}" for number in range(7)]
    kinds = {name: applications.id // (number + 2) % 30 + 10 for number, name in enumerate(names)}
    raw = applications.assign(**kinds, age=applications.age.where(applications.id % 9 > 0))
    raw.to_csv("raw.csv", index=False)
    assert split("raw.csv", *(f"--group={name}" for name in names)).exit_code == 0
    raw = raw.assign(band=raw.age // 40, digest=raw.id.map(lambda each: md5(f"0:{each}".encode()).hexdigest()))
    ordered = raw.sort_values(["default", "sex", "race", "band", *names, "digest"])
    expected = {each for turn, each in enumerate(ordered.id, 1) if turn * 3 % 10 < 3}
    assert set(pd.read_csv("split/held-out.csv").id) == expected
