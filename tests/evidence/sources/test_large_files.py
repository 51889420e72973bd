"""A large CSV file is read by short cuts, which must give what the long way gives."""

from pathlib import Path

import pandas as pd
import pytest
from tables import NAMED, SETTINGS, applications, figures

import fairpolicy
from fairpolicy.core.errors import InputError
from fairpolicy.evidence.sources.files import source
from fairpolicy.evidence.sources.files.plain_numbers import WithPlainNumbers
from fairpolicy.evidence.tally import first_look

MIDDLE = 1200
"""Among neither the first rows nor the last, which are looked at beforehand."""


@pytest.fixture
def both_ways(monkeypatch):
    """Measures a table as a small file and as a large one. Says whether the numbers were read as such to the end."""

    def outcome(settings):
        try:
            evidence = fairpolicy.measure("a.csv", **settings)
        except InputError as error:
            return str(error)
        return figures(evidence), evidence.data, evidence.rare_values

    def compare(table, settings=NAMED):
        Path("a.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
        as_small, by_source = outcome(settings), []
        monkeypatch.setattr(source, "_LARGE_BYTES", 0)
        monkeypatch.setattr(first_look, "_FIRST_ROWS", 100)
        for kind in (WithPlainNumbers, source.Files):
            monkeypatch.setattr(kind, "run", lambda it, sql, run=kind.run: by_source.append(type(it)) or run(it, sql))
        assert outcome(settings) == as_small
        return set(by_source) == {WithPlainNumbers}

    return compare


def with_value(column, value, rows=1):
    table = applications().astype({column: object})
    table.loc[MIDDLE : MIDDLE + rows - 1, column] = value
    return table


@pytest.mark.parametrize("settings", SETTINGS)
def test_plain_numbers_are_read_as_numbers(both_ways, settings):
    assert both_ways(applications(), SETTINGS[settings])


@pytest.mark.parametrize("column", ["pd", "age"])
@pytest.mark.parametrize(
    "value",
    [
        *("NA", "nan", "NaN", "-nan", "+nan", "nan(1)", "inf", "-Infinity", "1e400", "1e-400", " ", ".", "-", "null"),
        *(" 0.5", "0.5 ", "+.5", "1.", "-0", "00.5", "0_1", "0x1", "1d0", "5%", "0,5", "$1", "25-34", "1,000", "999"),
    ],
)
def test_an_odd_value_means_the_same(both_ways, column, value):
    both_ways(with_value(column, value))


@pytest.mark.parametrize(("declared", "written"), [("-1", "-1.0"), ("9999.0", "9999"), ("inf", "inf"), ("x", "X")])
def test_a_value_that_is_declared_unknown_means_the_same(both_ways, declared, written):
    both_ways(with_value("age", written, 20), NAMED | {"unknown": [f"age={declared}"]})


@pytest.mark.parametrize("column", ["race", "decision", "default"])
@pytest.mark.parametrize(("value", "rows"), [("Māori", 1), ("Māori", 40), ("O'Neil", 40), (" WHITE", 40), (None, 40)])
def test_a_label_that_the_first_rows_lack_is_counted(both_ways, column, value, rows):
    both_ways(with_value(column, value, rows))


def test_labels_that_duckdb_hashes_alike_stay_apart(both_ways):
    table = with_value("race", "Region 0 Grade 0", 80)
    table.loc[MIDDLE : MIDDLE + 29, "race"] = "Region 9 Grade 7"
    assert both_ways(table)
    rows = {
        it.name: sum(cell.rows for cell in it.cells) for it in fairpolicy.measure("a.csv", **NAMED).attributes[1].groups
    }
    assert (rows["Region 0 Grade 0"], rows["Region 9 Grade 7"]) == (50, 30)


def test_a_file_that_is_sorted_by_a_label_means_the_same(both_ways):
    assert both_ways(applications().sort_values(["race", "sex"]))


@pytest.mark.parametrize("line", [",,,,,,,,,,,,", "  ", "1,2", "ID,Gender,Race,Years,a,b,PD,Result,Bad,n,w,x,y"])
def test_a_line_that_is_no_application_means_the_same(both_ways, line):
    lines = applications().to_csv(index=False).splitlines()
    assert not both_ways("\n".join([*lines[:MIDDLE], line, *lines[MIDDLE:]]))


def test_another_header_is_refused_though_it_has_no_word_among_the_numbers(both_ways):
    lines = applications()[["sex", "race", "decision", "pd"]].to_csv(index=False).splitlines()
    lines.insert(MIDDLE, "RaCe,SeX,DeCision,")
    sides = {"approved": "decision=approved", "declined": "decision=declined"}
    settings = sides | {"groups": ["sex", "race"], "score": "pd", "score_means": "default"}
    both_ways("\n".join(lines), settings)
    with pytest.raises(InputError, match=f"line {MIDDLE + 1}: is another header"):
        fairpolicy.measure("a.csv", **settings)


def test_ids_that_repeat_need_no_second_reading(both_ways):
    table = applications()
    assert both_ways(pd.concat([table, table[:200].assign(pd=0.5)]), NAMED | {"id": "id"})


@pytest.mark.parametrize(("column", "value"), [("age", 999), ("decision", "withdrawn"), ("race", "Total")])
def test_a_refusal_that_quotes_no_number_as_written_needs_no_second_reading(both_ways, column, value):
    assert both_ways(with_value(column, value, 20))
    with pytest.raises(InputError, match=str(value)):
        fairpolicy.measure("a.csv", **NAMED)


def test_a_column_that_is_a_label_too_keeps_its_spelling(both_ways):
    table = applications().assign(grade=pd.Series(["1", "2", "3"] * 500))
    assert both_ways(table, NAMED | {"groups": ["grade", "sex"], "weight": "GRADE", "weight_means": "sample"})


def test_a_point_that_marks_thousands_is_not_read_as_decimal(both_ways):
    table = applications().assign(income=["20.000", "60.000"] * 750)
    assert not both_ways(table, {"approved": "decision=approved", "groups": "income:30000", "decimal_mark": "comma"})
