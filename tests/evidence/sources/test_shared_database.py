"""The sources of one process share a DuckDB database, and nothing in it."""

import pandas as pd
import pytest

from fairpolicy import InputError
from fairpolicy.evidence.sources import open_source


def test_a_source_sees_only_its_own_rows_and_they_go_with_it():
    one, other = (open_source(pd.DataFrame({"x": [each]}), []) for each in (1, 2))
    assert [each.run(f"SELECT * FROM {each.relation}") for each in (one, other)] == [[(1,)], [(2,)]]

    def megabytes():
        return other.run("SELECT SUM(memory_usage_bytes) FROM duckdb_memory()")[0][0] / 1e6

    one.run("CREATE TEMP TABLE held AS SELECT * FROM range(3000000)")
    with pytest.raises(InputError, match="held"):
        other.run("SELECT * FROM held")
    before = megabytes()
    del one
    assert megabytes() < before - 20
