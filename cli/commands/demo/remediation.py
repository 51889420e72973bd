"""From the failing model, through its cause and a search, to one that passes."""

from importlib.util import find_spec
from pathlib import Path

from fairpolicy.cli.commands.demo.release import CUTOFF
from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.cli.commands.demo.versions import train
from fairpolicy.core.strict_yaml import load_document
from fairpolicy.demo_data import FEATURES, PROXY, Scorer, write_portfolio
from fairpolicy.schemas.records.registration import MitigationFile

MITIGATION_FILE = "mitigation.yaml"
_STAKES = "--gain 1000 --loss 3000"


def tell(story: Story) -> None:
    planted = f"The made-up data has one planted cause: {PROXY} follows race closely, and risk hardly at all."
    story.chapter("Why?", f"{planted} `investigate` has to find that from the scored file alone, with no model.")
    story.run(
        f"investigate scored.csv --cutoff {CUTOFF} --model {MODEL} --model-version 1 -o reports/investigation.html"
    )

    story.chapter(
        "The fix, and its price",
        "A good loan earns 1,000 and a bad one loses 3,000. Another cut-off alone passes only by approving far more.",
    )
    story.run(f"remediate scored.csv --cutoff {CUTOFF} {_STAKES}")
    kept = f"--split split {_STAKES} --mitigation {MITIGATION_FILE} -o reports/search.html"
    story.run(f"alternatives search.csv --cutoff {CUTOFF} {_candidates(story)} {kept}")
    trade_off = load_document(Path(MITIGATION_FILE), MitigationFile).mitigation.trade_off
    assert trade_off
    assert trade_off.chosen.cutoff
    train(story, "2", [each for each in FEATURES if each != PROXY], trade_off.chosen.cutoff)


def _candidates(story: Story) -> str:
    """Writes the training rows with version 1's scores, and gives the options that say what to set against them."""
    rows = story.training | {"pd": story.scorers["1"].score(story.training)}
    if find_spec("sklearn"):
        story.say("So look for another model that approves as many, on the training rows with version 1's scores.")
        options = f"--feature {','.join(FEATURES)} --learner logistic --method drop-features --folds 3"
    else:
        story.say(
            "So look for another model that approves as many. Training candidates needs the extra `alternatives`, which"
            " is not installed, so this compares generated columns of scores, each without one feature."
        )
        for dropped in FEATURES:
            scorer = Scorer.trained(story.training, [each for each in FEATURES if each != dropped])
            rows[f"without_{dropped}"] = scorer.score(story.training)
        options = " ".join(f"--candidate without_{each}" for each in FEATURES)
    write_portfolio(rows, Path("search.csv"))
    return options
