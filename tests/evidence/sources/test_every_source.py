"""One table gives the same counts, verdict and fingerprint through every source."""

import gzip
import hashlib
import math
import sqlite3
from functools import cache
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from tables import NAMED, SETTINGS, applications, bundle_of, figures, load_into_postgres

import fairpolicy

TABLE = applications()


@cache
def expected(settings):
    return fairpolicy.measure(TABLE, **SETTINGS[settings])


def saved(name, write):
    write(name)
    return name


def folder():
    """Files of several kinds, with their columns in other orders and cases."""
    Path("log/later").mkdir(parents=True)
    TABLE[:300].to_csv("log/1.csv", index=False)
    TABLE[300:600].to_csv("log/2.csv", index=False)
    TABLE[600:900].iloc[:, ::-1].rename(columns=str.upper).to_csv("log/3.tsv.gz", sep="\t", index=False)
    TABLE[900:].to_parquet("log/later/4.parquet")
    for other in ("README.md", "_SUCCESS", ".hidden"):
        Path("log", other).write_text("not data")
    return "log"


def in_sqlite():
    with sqlite3.connect("bank.db") as connection:
        TABLE.to_sql("applications", connection, index=False)
    connection.close()
    return "sqlite:///bank.db#applications"


def as_transport(name):
    pyreadstat.write_xport(TABLE.astype({"default": float}), name, file_format_version=8)


def as_json_lines(name):
    pl.from_pandas(TABLE).write_ndjson(name)


FILES = {
    "csv": lambda: saved("a.csv", lambda name: TABLE.to_csv(name, index=False)),
    "tsv": lambda: saved("a.tsv", lambda name: TABLE.to_csv(name, sep="\t", index=False)),
    "gzip": lambda: saved("a.csv.gz", lambda name: TABLE.to_csv(name, index=False)),
    "parquet": lambda: saved("a.parquet", TABLE.to_parquet),
    "partitions": lambda: saved("parts", lambda name: TABLE.to_parquet(name, partition_cols=["sex"])),
    "json lines": lambda: saved("a.jsonl", as_json_lines),
    "json array": lambda: saved("a.json", pl.from_pandas(TABLE).write_json),
    "excel": lambda: saved("a.xlsx", lambda name: TABLE.to_excel(name, index=False)),
    "sas transport": lambda: saved("a.xpt", as_transport),
    "folder": folder,
    "list of files": lambda: [*Path(folder()).rglob("[1-4].*")],
}
ROWS = {
    "shuffled pandas": lambda: TABLE.sample(frac=1, random_state=1).iloc[:, ::-1],
    "pandas of objects": lambda: TABLE.astype(object),
    "pandas of categories": lambda: TABLE.astype({"sex": "category", "race": "category"}).set_index("decision"),
    "polars": lambda: pl.from_pandas(TABLE),
    "lazy polars": lambda: pl.from_pandas(TABLE).lazy(),
    "arrow": lambda: pa.table(TABLE),
    "arrow stream": lambda: pa.table(TABLE).to_reader(200),
    "sqlite": in_sqlite,
}


def assert_same(data, settings, *, has_fingerprint=True):
    evidence = fairpolicy.measure(data, **SETTINGS[settings])
    assert figures(evidence) == figures(expected(settings))
    verdicts = [fairpolicy.check(each, "credit-fairness", record=False) for each in (evidence, expected(settings))]
    assert verdicts[0].results == verdicts[1].results
    if has_fingerprint:
        assert (evidence.data.kind, evidence.data.sha256) == ("rows", expected(settings).data.sha256)
    return evidence


def test_the_table_is_counted_as_pandas_counts_it():
    by_race = expected("plain").by_group.loc["race"]
    approved = TABLE["decision"].eq("approved").groupby(TABLE["race"])
    assert by_race["rows"].to_dict() == approved.size().to_dict()
    assert by_race["approved"].to_dict() == approved.sum().to_dict()


@pytest.mark.parametrize("kind", [*FILES, *ROWS])
def test_files_and_frames(kind):
    data = (FILES | ROWS)[kind]()
    assert_same(data, "weights and proxies" if kind != "arrow stream" else "plain", has_fingerprint=kind in ROWS)


@pytest.mark.parametrize("settings", SETTINGS)
def test_postgresql(postgres_url, settings):
    load_into_postgres(postgres_url, TABLE)
    assert assert_same(f"{postgres_url}#applications", settings).data.query == "SELECT * FROM applications"


def test_postgresql_with_numbers_as_text_and_with_copied_rows(postgres_url):
    load_into_postgres(postgres_url, TABLE)
    as_text = """SELECT sex, race, age::text, decision, "default"::text, replace(pd::text, '.', ',') AS pd"""
    assert_same(f"{postgres_url}#{as_text} FROM applications -- all of them", "plain", has_fingerprint=False)
    assert_same(f"copy:{postgres_url}#applications", "plain")


@pytest.mark.parametrize("settings", SETTINGS)
def test_spark(spark, settings):
    TABLE.to_parquet("a.parquet")
    assert_same(spark.read.parquet(str(Path("a.parquet").absolute())).repartition(3), settings)


def test_a_spark_frame_that_takes_any_name_for_a_column(spark, monkeypatch):
    """As those of Spark Connect do."""
    TABLE.to_parquet("a.parquet")
    frame = spark.read.parquet(str(Path("a.parquet").absolute()))
    monkeypatch.setattr(type(frame), "__getattr__", lambda self, name: self["sex"])
    assert hasattr(frame, "to_spark")
    assert_same(frame, "plain")


def test_spark_table_from_the_command_line(spark):
    TABLE.to_csv("a.csv", index=False)
    spark.read.csv(str(Path("a.csv").absolute()), header=True).createOrReplaceTempView("as_text")
    bundle = bundle_of("spark:as_text")
    assert figures(bundle) == figures(bundle_of("a.csv"))
    assert bundle["data"]["query"] == "SELECT * FROM as_text"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack):
    content = pack(TABLE.to_csv(index=False).encode())
    Path("a.csv").write_bytes(content)
    piped = bundle_of("-", stdin=content)
    assert figures(piped) == figures(bundle_of("a.csv"))
    del piped["data"]["scores_sha256"]
    assert piped["data"] == {"source": "standard input", "kind": "file", "sha256": hashlib.sha256(content).hexdigest()}


def test_a_folders_hash_is_that_of_its_files_sorted_hashes():
    data = bundle_of(folder())["data"]
    hashes = sorted(hashlib.sha256(path.read_bytes()).hexdigest() + "\n" for path in Path("log").rglob("[1-4].*"))
    del data["scores_sha256"]
    assert data == {"source": "log", "kind": "files", "sha256": hashlib.sha256("".join(hashes).encode()).hexdigest()}


def test_the_fingerprint_is_as_documented():
    prime, total = 2**31 - 1, 0
    for row in TABLE.itertuples():
        labels = "|".join("" if pd.isna(each) else each for each in (row.decision, row.race, row.sex))
        state = 1
        for number in (row.age, row.default, row.pd):
            state += -1 if pd.isna(number) else math.floor(number * 1e9 + 0.5) % prime
            state = state * 1583458089 % prime
        total += int(hashlib.md5(labels.encode()).hexdigest()[:15], 16) * (state * state % prime + 1)
    digest = hashlib.sha256(f"fairpolicy-rows-1 {len(TABLE)} {total}".encode()).hexdigest()
    assert expected("plain").data.sha256 == digest


def test_the_fingerprint_shows_a_changed_swapped_or_repeated_row():
    def swapped(column):
        other = TABLE.index[TABLE[column] != TABLE[column][10]][20]
        frame = TABLE.copy()
        frame.loc[[10, other], column] = frame.loc[[other, 10], column].to_numpy()
        return frame

    frames = [TABLE, TABLE[1:], pd.concat([TABLE, TABLE[:1]]), TABLE.assign(pd=TABLE["pd"] * 0.999999)]
    frames += map(swapped, ("sex", "age", "pd", "decision"))
    assert len({fairpolicy.measure(frame, **NAMED).data.sha256 for frame in frames}) == len(frames)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.concat([TABLE, TABLE["sex"]], axis="columns"), 'has 2 columns called "sex"'),
        (pl.from_pandas(TABLE).with_columns(pl.concat_list("sex")), "holds lists or records"),
        (TABLE[:0], "has no applications"),
        ([], "the list of files is empty"),
        (5, "a data frame, not int"),
    ],
)
def test_unusable_frames(data, message):
    with pytest.raises(fairpolicy.InputError, match=message):
        fairpolicy.measure(data, **NAMED)
