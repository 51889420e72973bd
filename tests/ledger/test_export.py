import csv
import io
import json
import os
import sys
import warnings
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from ledgers import add_notes, intruder, ledger_at, rezip, save, succeed, unzip, verify, words, write_ledger
from running import run

from fairpolicy.core.errors import InputError
from fairpolicy.ledger.audit import layout
from fairpolicy.ledger.audit.verify import Trust
from fairpolicy.ledger.audit.verify_export import verify_export

SCOPES = pytest.mark.parametrize("scope", [(), ("--model", "scorecard")], ids=["whole", "partial"])


@pytest.fixture(autouse=True)
def two_models(database):
    """Records 1 and 4 are of another model."""
    for model in ("other", "scorecard", "scorecard", "other", "scorecard"):
        add_notes(1, model=model)
    save("key.txt", "ledger", "key")


def exported(*scope):
    succeed("ledger", "export", "-o", "audit.zip", *scope)
    return unzip()


def indices(files):
    return [json.loads(line)["index"] for line in files["records.jsonl"].splitlines()]


def failure(files):
    found = verify(rezip(files), "--key", "key.txt")
    assert found["outcome"] == "fail"
    return found


@SCOPES
def test_an_export_verifies_alone_against_any_earlier_checkpoint(scope, monkeypatch):
    add_notes(1, model="other")
    save("checkpoint.txt", "ledger", "checkpoint")
    add_notes(2)
    exported(*scope)
    Path(os.environ["FAIRPOLICY_KEY"]).unlink()
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "absent.db")
    assert verify("audit.zip")["outcome"] == "inconclusive"
    assert verify("audit.zip", "--key", "key.txt", "--checkpoint", "checkpoint.txt")["outcome"] == "pass"


def test_a_partial_export_holds_one_model_and_says_what_it_cannot_prove():
    files = exported("--model", "scorecard")
    assert indices(files) == [0, 2, 3, 5]
    assert sorted(files[name] for name in files if name.startswith("files/")) == [
        b"note 2",
        b"note 3",
        b"note 5",
    ]
    assert not any(b'"other"' in content for content in files.values())
    assert "cannot prove" in " ".join(files["README.txt"].decode().split())
    assert "cannot prove" in words(succeed("ledger", "verify", "audit.zip", "--key", "key.txt"))
    assert "PARTIAL" not in exported()["README.txt"].decode()


def test_a_period_goes_by_event_time_and_takes_along_what_its_records_rest_on():
    add_notes(1, event_at=datetime(2020, 2, 29, 23, 59, 59, tzinfo=UTC), refers_to=[4])
    add_notes(1, event_at=datetime(2020, 3, 31, 23, 59, 59, tzinfo=UTC), refers_to=[6])
    add_notes(1, event_at=datetime(2020, 4, 1, tzinfo=UTC))
    add_notes(1, event_at=datetime(2020, 2, 1, tzinfo=UTC))
    assert indices(exported("--since", "2020-03-01", "--until", "2020-03-31")) == [0, 4, 6, 7]


def test_an_edited_column_cannot_hide_a_record_from_an_export():
    with intruder() as execute:
        execute("UPDATE fairpolicy_records SET model = 'other' WHERE position = 3")
    result = run("ledger", "export", "-o", "audit.zip", "--model", "scorecard")
    assert (result.exit_code, "record 3" in result.stderr) == (2, True)


def test_a_misspelt_model_is_not_an_empty_export():
    result = run("ledger", "export", "-o", "audit.zip", "--model", "scorcard")
    assert (result.exit_code, 'Did you mean "scorecard"?' in result.stderr) == (2, True)


def test_an_export_never_overwrites_the_key_or_the_ledger(database):
    for setting in ["FAIRPOLICY_KEY"] + ["FAIRPOLICY_LEDGER"] * (database == "sqlite"):
        assert run("ledger", "export", "-o", os.environ[setting]).exit_code == 2
    add_notes(1)


@SCOPES
def test_changed_bytes_in_each_file(scope, database):
    files = exported(*scope)
    # The export is the same from either database, so each takes its share of the bytes.
    start = 0 if database == "sqlite" else 3
    for name, content in files.items():
        for at in [*range(start, len(content), 6 if len(content) < 300 else 23), len(content) - 1]:
            changed = content[:at] + bytes([content[at] ^ (1 << at % 7)]) + content[at + 1 :]
            found = verify_export(Path(rezip(files | {name: changed})), Trust())
            assert found.outcome == "fail", (name, at)
            if name == "records.jsonl":
                assert found.first_bad_record == indices(files)[content.count(b"\n", 0, at)]


def test_a_damaged_archive_never_crashes_or_passes_with_other_content():
    files, content = exported(), Path("audit.zip").read_bytes()
    for at in range(0, len(content), 13):
        Path("damaged.zip").write_bytes(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
        try:
            outcome = verify_export(Path("damaged.zip"), Trust()).outcome
        except InputError:
            continue
        assert outcome == "fail" or unzip("damaged.zip") == files


@SCOPES
def test_a_file_missing_or_added(scope):
    files = exported(*scope)
    for name in files:
        assert "missing" in failure({key: files[key] for key in files if key != name})["message"], name
    for name in ("extra.txt", "files/extra", "../outside", "folder/"):
        assert f'"{name}" was added' in failure(files | {name: b""})["message"]
    assert verify(rezip({"files/": b""} | files), "--key", "key.txt")["outcome"] == "pass"


def test_a_file_that_is_there_twice():
    files = exported()
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile("audit.zip", "a") as archive:
        archive.writestr("records.csv", files["records.csv"])
    assert "twice" in verify("audit.zip")["message"]


@pytest.mark.parametrize(
    ("order", "bad"),
    [([0, 1, 3, 4, 5], 2), ([0, 1, 3, 2, 4, 5], 2), ([0, 1, 2, 2, 3, 4, 5], 3), ([0, 1, 2, 3], 4), ([], 0)],
    ids=["removed", "reordered", "repeated", "cut off", "emptied"],
)
def test_lines_rearranged(order, bad):
    def rearranged(files, *names):
        lines = {name: files[name].splitlines(keepends=True) for name in names}
        return files | {name: b"".join(lines[name][at] for at in order) for name in names}

    whole, partial = exported(), exported("--since", "2001-01-01")
    assert failure(rearranged(whole, "records.jsonl"))["first_bad_record"] == bad
    assert failure(rearranged(whole, "records.jsonl", "signatures.jsonl"))["first_bad_record"] == bad
    assert failure(rearranged(partial, "records.jsonl"))["first_bad_record"] == bad
    failure(rearranged(partial, "records.jsonl", "signatures.jsonl"))


def test_a_record_from_another_ledger(monkeypatch):
    files = exported()
    add_notes(5, ledger_at("other.db"))
    monkeypatch.setenv("FAIRPOLICY_LEDGER", "other.db")
    theirs = exported()
    for name in ("records.jsonl", "signatures.jsonl"):
        files[name] = files[name].replace(files[name].splitlines()[3], theirs[name].splitlines()[3])
    found = failure(files)
    assert (found["first_bad_record"], "another ledger" in found["message"]) == (3, True)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "x;=1"])
def test_a_name_stays_text_in_the_spreadsheet(name, monkeypatch):
    monkeypatch.setenv("FAIRPOLICY_ACTOR", name)
    with write_ledger() as ledger:
        ledger.append(name, name, model=name, version=name, outcome=name, files={name: b"x"})
    text = exported()["records.csv"].decode("utf-8-sig")
    row = list(csv.DictReader(io.StringIO(text)))[-1]
    for column in ("actor", "kind", "model", "version", "outcome", "summary"):
        assert row[column] == ("x;'=1" if ";" in name else f"'{name}")
    for separator in ",;":
        cells = [cell for line in csv.reader(io.StringIO(text), delimiter=separator) for cell in line]
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_verifying_writes_nothing_and_opens_no_socket():
    exported()
    if not (child := os.fork()):

        def watch(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
            if writes or event.startswith(("socket.", "os.mkdir", "tempfile.")):
                os._exit(2)

        sys.dont_write_bytecode = True
        sys.addaudithook(watch)
        try:
            os._exit(verify_export(Path("audit.zip"), Trust.read([Path("key.txt")])).outcome != "pass")
        finally:
            os._exit(3)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("name", "size", "limit"),
    [
        ("records.jsonl", layout.MOST_BYTES, "20 GB"),
        ("manifest.dsse.json", 10**9, "150 MB"),
        ("files/x", 10**9, "200 MB"),
    ],
)
def test_a_bomb_is_refused_by_its_declared_size(name, size, limit):
    files = exported() | {name: b"0"}
    with zipfile.ZipFile("bomb.zip", "w") as archive:
        for each, content in files.items():
            archive.writestr(each, content)
        archive.getinfo(name).file_size = size
    result = run("ledger", "verify", "bomb.zip")
    assert (result.exit_code, limit in result.stderr) == (2, True)


def test_endless_or_deep_lines_and_other_packing_fail_at_once():
    files = exported()
    for line in (b"0" * 5_000_000, b"[" * 100_000):
        assert failure(files | {"records.jsonl": line})["first_bad_record"] == 0
        assert failure(files | {"signatures.jsonl": line})["first_bad_record"] == 0
        assert "manifest" in failure(files | {"manifest.dsse.json": line})["message"]
    with zipfile.ZipFile("audit.zip", "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("files/x", b"0")
    assert "Deflate" in verify("audit.zip")["message"]


def test_what_is_no_export_is_unusable_input():
    exported()
    Path("half.zip").write_bytes(Path("audit.zip").read_bytes()[:2000])
    for path in ("absent.zip", "key.txt", "half.zip", ".", rezip({"a.txt": b"a"})):
        result = run("ledger", "verify", path)
        assert (result.exit_code, path in result.stderr) == (2, True)
