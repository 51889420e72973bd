"""What may and may not pass between a database and this process."""

import json
import socket
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from running import run
from tables import NAMED, OPTIONS, applications, bundle_of, load_into_postgres, refusal

import fairpolicy
from fairpolicy.evidence.holdout.ids import fingerprint_ids
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.database import PostgresTable

TABLE = applications(600)
PASSWORD = "s3cr#t/w0rd"


@pytest.fixture
def url(postgres_url):
    load_into_postgres(postgres_url, TABLE)
    return postgres_url


@pytest.fixture
def results(monkeypatch):
    """Every query that reaches the server, with what comes back."""
    seen, real = [], PostgresTable.run_native
    monkeypatch.setattr(
        PostgresTable, "run_native", lambda self, sql: seen.append((sql, real(self, sql))) or seen[-1][1]
    )
    return seen


def test_one_query_reads_the_table_and_no_attributes_are_crossed(url, results):
    fairpolicy.measure(f"{url}#applications", **NAMED)
    (look, _), (_, rows) = results
    assert "LIMIT 20000" in look
    assert not any({"female", "male"} & {*row} and {"White", "Black"} & {*row} for row in rows)


def test_ids_given_as_groups_stay_in_the_database(url, results):
    error = refusal(f"{url}#SELECT generate_series(1, 9000) AS id, 'y' AS ok", "--approved", "ok=y", "--group", "id")
    assert "looks like an id" in error
    assert [len(rows) for _, rows in results] == [1]


def test_no_password_reaches_a_bundle_or_the_ledger(url):
    secret = url.replace("postgres@", f"postgres:{PASSWORD}@") + "&password=0ther"
    bundle = bundle_of(f"{secret}#SELECT * FROM applications WHERE sex LIKE '%le' AND 'a@b' > 'a';")
    assert bundle["data"]["source"] == url.replace("postgres@", "").partition("?")[0]
    shown = run("check", "bundle.json", "--policy", "credit-fairness", "--format", "json").stdout
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file()) + shown.encode()
    assert Path(".fairpolicy/ledger.db").exists()
    assert not any(part in written for part in (b"s3cr", b"w0rd", b"0ther"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("postgresql://postgres:{password}@{server}/absent#t", 'database "absent" does not exist'),
        ("postgresql://postgres:{password}@{server}/postgres#absent", 'relation "absent" does not exist'),
        ("postgresql://postgres:{password}@{server}/postgres", "name the table or the query after a #"),
        ("postgresql://postgres:{password}@{closed}/postgres#t", "cannot be read"),
        ("postgresql://postgres:s3cr@w0rd@{server}/postgres#t", "write @ as %40"),
        ("postgresql://postgres:s3cr#t w0rd@{server}/postgres#t", "the URL should be"),
        ("postgresql:/postgres:{password}@{server}/postgres#t", "No such file"),
        ("postgresql+nodriver://postgres:{password}@{server}/postgres#t", "driver"),
        ("mssql://bank:{password}@{closed}/loans#t", "put copy: before the URL"),
        ("copy:mssql://bank:{password}@{closed}/loans#t", "needs a driver that is not installed"),
        ("sqlite:///absent.db#t", "no such file"),
    ],
)
def test_no_password_reaches_a_message(postgres_server, data, message):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        places = {"server": f"127.0.0.1:{postgres_server.port}", "closed": f"127.0.0.1:{closed.getsockname()[1]}"}
        error = refusal(data.format(password=PASSWORD, **places))
    assert message in error
    assert "s3cr" not in error
    assert "w0rd" not in error
    assert not Path("absent.db").exists()


def test_a_query_cannot_write(url, postgres_server):
    name = f"public.s{uuid.uuid4().hex}"
    postgres_server.execute(f"CREATE SEQUENCE {name}")
    assert "read-only" in refusal(f"{url}#SELECT * FROM applications WHERE nextval('{name}') > 0")


def test_bad_values_and_names_are_reported(url):
    rows = f"{url}#SELECT sex, race, age, decision, \"default\", CASE WHEN id = 500 THEN 'high' ELSE pd::text END AS pd"
    assert 'column "pd": "high" is not a probability' in refusal(f"{rows} FROM applications")
    assert 'Did you mean "race"?' in refusal(f"{url}#applications", *OPTIONS, "--group", "rase")
    assert "has no applications" in refusal(f"{url}#SELECT * FROM applications WHERE FALSE")


def test_a_missing_driver_is_named_with_its_install_command(monkeypatch, postgres_url):
    for module in ("psycopg", "pyspark.errors"):
        monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install "fairpolicy[postgresql]"' in refusal(f"{postgres_url}#t")
    assert 'pip install "fairpolicy[spark]"' in refusal("spark:t")


MEANINGS = {
    "CAST(CAST('2.5' AS DOUBLE) AS BIGINT)": 2,
    "CAST(CAST('-3.5' AS DOUBLE) AS BIGINT)": -4,
    "CAST(CAST('0.9' AS DOUBLE) AS BIGINT)": 1,
    "1 + 9007199254740993 // 2 * 2": 9007199254740993,
    "-7 // 2": -3,
    "-7 % 4": -3,
    "7 / 2": 3.5,
    "FLOOR(LOG10(CAST(1000 AS DOUBLE)))": 3,
    "TRY_CAST('1d' AS DOUBLE)": None,
    "TRY_CAST(' -1.5e2' AS DOUBLE)": -150,
    "CAST('0x' || SUBSTRING(MD5('é'), 1, 15) AS BIGINT)": 0x66DDCD97CFDEABB,
    "REGEXP_EXTRACT('x', '([0-9])', 1)": "",
    "LENGTH('\\n')": 2,
}


@pytest.mark.parametrize("engine", ["duckdb", "postgresql", "spark"])
def test_sql_means_the_same_on_every_engine(request, engine):
    data = TABLE
    if engine == "postgresql":
        data = f"{request.getfixturevalue('url')}#applications"
    elif engine == "spark":
        TABLE.to_parquet("a.parquet")
        data = request.getfixturevalue("spark").read.parquet(str(Path("a.parquet").absolute()))
    source = open_source(data, ["id"])
    large = source.total(f"9000000000000000000 + {source.column('id').sql} % 1")
    (found,) = source.run(f"SELECT {', '.join(MEANINGS)}, {large} FROM {source.relation}")
    assert list(found) == [*MEANINGS.values(), 600 * 9 * 10**18]
    assert fingerprint_ids(source, "id") == fingerprint_ids(open_source(TABLE, ["id"]), "id")


@pytest.mark.parametrize("engine", ["duckdb", "postgresql", "spark"])
def test_codes_are_found_in_any_of_several_columns_on_every_engine(request, engine):
    numbers = dict.fromkeys(("a", "b", "c", "d"), 300 + TABLE.index * 7 % 400)
    data = TABLE[["decision"]].assign(**numbers)
    data.loc[:39, ["b", "d"]] = 9999
    approved = (data["decision"][:40] == "approved").sum()
    if engine == "postgresql":
        load_into_postgres(url := request.getfixturevalue("postgres_url"), data)
        data = f"{url}#applications"
    elif engine == "spark":
        data.to_parquet("a.parquet")
        data = request.getfixturevalue("spark").read.parquet(str(Path("a.parquet").absolute()))
    named = {"approved": "decision=approved", "groups": ["a:320", "b:320"], "price": "c", "amount": "d"}
    with pytest.raises(fairpolicy.InputError, match='column "b": 40 applicants have 9999'):
        fairpolicy.measure(data, **named)
    with pytest.raises(fairpolicy.InputError, match=f'column "d": {approved} applicants have 9999'):
        fairpolicy.measure(data, **named, unknown="b=9999")


@pytest.mark.parametrize("engine", ["postgresql", "spark"])
def test_rounded_ids_are_refused_on_every_engine(request, engine):
    exact = (202603020000000001 + 29 * TABLE.index).to_series().replace(202603020000000030, 202603020000000001)
    data = TABLE[["decision"]].assign(g="a", exact=exact.to_numpy().astype(str), id=exact.to_numpy() * 1.0)
    data.loc[len(data) // 2 :, "g"] = "b"
    data["cut"] = 202603020000000000 + data.index % 20 * 1000
    data["json"] = [int(Decimal(repr(2.0260302e18 + 256 * (each % 20)))) for each in data.index]
    data["wide"] = [str(int(2.0260302e19 + 4096 * (each % 20))) for each in data.index]
    if engine == "postgresql":
        load_into_postgres(url := request.getfixturevalue("postgres_url"), data)
        data = f"{url}#applications"
    else:
        data.to_parquet("a.parquet")
        data = request.getfixturevalue("spark").read.parquet(str(Path("a.parquet").absolute()))
    named = {"approved": "decision=approved", "groups": "g"}
    assert fairpolicy.measure(data, **named, id="exact").rows.used == len(TABLE) - 1
    for name in ("id", "cut", "json", "wide"):
        with pytest.raises(fairpolicy.InputError, match="have lost their last digits"):
            fairpolicy.measure(data, **named, id=name)


def test_times_are_told_apart(postgres_url, spark):
    sql = "SELECT DATE '2026-03-04' AS d, CAST('2026-03-04' AS {}) AS t, CAST('2026-03-04' AS {}) AS z"
    import duckdb

    duckdb.sql(sql.format("TIMESTAMP", "TIMESTAMPTZ")).to_parquet("a.parquet")
    sources = ["a.parquet", f"{postgres_url}#{sql.format('timestamp', 'timestamptz')}"]
    for data in [*sources, "spark:" + sql.format("TIMESTAMP_NTZ", "TIMESTAMP_LTZ")]:
        assert [each.holds for each in open_source(data, []).columns] == ["date", "timestamp", "timestamptz"]


def test_a_spark_error_is_one_line(spark):
    error = refusal("spark:absent")
    assert "TABLE_OR_VIEW_NOT_FOUND" in error
    assert len(error.splitlines()) == 1


def test_a_split_from_a_table_is_that_of_its_file(url):
    TABLE.to_csv("a.csv", index=False)
    for data, folder in ((f"{url}#applications", "one"), ("a.csv", "two")):
        result = run("split", data, "--good-payer", "default=0", "--group", "sex", "--id", "id", "-o", folder)
        assert result.exit_code == 0, result.stderr
    one, two = (json.loads(next(Path(folder).glob("*.json")).read_text()) for folder in ("one", "two"))
    assert one["held_out"]["ids_sha256"] == two["held_out"]["ids_sha256"]
