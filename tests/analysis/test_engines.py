from pathlib import Path

import pandas as pd
import pytest
from tables import load_into_postgres

import fairpolicy
from fairpolicy.evidence.portfolio import generate_portfolio


@pytest.mark.parametrize("engine", ["postgresql", "spark"])
def test_a_database_gives_the_same_remedies_as_a_frame(request, engine):
    frame = pd.DataFrame(generate_portfolio(3000, seed=1, extra_risk={"Black": 0.35}))
    if engine == "postgresql":
        url = request.getfixturevalue("postgres_url")
        load_into_postgres(url, frame)
        data = f"{url}#applications"
    else:
        frame.to_parquet("a.parquet")
        data = request.getfixturevalue("spark").read.parquet(str(Path("a.parquet").absolute()))
    columns = {"approved": "decision=approved", "good_payer": "default=0", "groups": ["sex", "age:40"]}
    for scored in (
        {"score": "pd", "score_means": "default", "per_group": "age"},
        {"score": "history", "score_means": "points"},
    ):
        there, here = (fairpolicy.remediate(each, **columns, **scored) for each in (data, frame))
        assert there.to_frame().equals(here.to_frame())
        assert [each.results for each in there.candidates] == [each.results for each in here.candidates]
