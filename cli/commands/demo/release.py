"""The held-out split, and a model in production that fails on it."""

from pathlib import Path

from fairpolicy.cli.commands.demo.reports import write_documents
from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.cli.commands.demo.versions import no_mitigation, release, train
from fairpolicy.core.files import write_text
from fairpolicy.demo_data import FEATURES, applicants, rows_of, write_portfolio

CUTOFF = 0.12

_CONFIGURATION = """\
columns:
  good_payer: default=0
  score: pd
  score_means: default
  groups: [sex, race]
"""


def tell(story: Story) -> None:
    portfolio = applicants(200_000, seed=8)
    write_portfolio(portfolio, Path("applications.csv"))
    write_text(Path("fairpolicy.yaml"), _CONFIGURATION)
    story.chapter(
        "The data",
        "It is 1 July 2026. applications.csv holds made-up loan applications, and fairpolicy.yaml says what their "
        "columns mean. A share of them is held out, to measure each version on.",
    )
    story.run("split applications.csv --id id -o split")
    story.training, story.held_out = (
        rows_of(portfolio, Path(f"split/{side}.csv")) for side in ("training", "held-out")
    )

    story.chapter(
        "A model that fails",
        f"Version 1 approves those whose probability of default is at most {CUTOFF}, and scored.csv holds its scores "
        "for the held-out rows. v1.yaml names its features, cut-off and files, so nothing is typed twice.",
    )
    write_documents()
    train(story, "1", FEATURES, CUTOFF)
    release(story, "1", no_mitigation("The cut-off was chosen for profit alone."), expect=1, quiet=False)
    story.say("It has been deciding since before there was a ledger, and that goes on record too.")
    story.run(f"model record-live {MODEL} 1 --since 2025-03-01")
