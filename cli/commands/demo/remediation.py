"""From the failing model, through `remediate`, to a version that passes."""

from pathlib import Path

from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.core.strict_yaml import load_document
from fairpolicy.schemas.records.registration import MitigationFile

MITIGATION_FILE = "mitigation.yaml"


def chosen_cutoff() -> str:
    """As `remediate` wrote it, for the chapters that follow."""
    return str(load_document(Path(MITIGATION_FILE), MitigationFile).mitigation.settings["cutoff"])


def tell(story: Story) -> None:
    story.chapter(
        "The fix, and its price",
        "A good loan earns 1,000 and a bad one loses 3,000. `remediate` looks for the most profitable cut-off that "
        "passes, and for one that passes with a margin for noise, which it takes.",
    )
    story.run(f"remediate scored.csv --cutoff 0.12 --gain 1000 --loss 3000 -o {MITIGATION_FILE}")
    cutoff = chosen_cutoff()
    story.say(f"Version 2 has the same scores, and that one cut-off of {cutoff} for everybody.")
    story.run(f"evidence scored.csv --cutoff {cutoff} --model {MODEL} --model-version 2 -o v2.json", quiet=True)
    story.run("check v2.json --policy credit-fairness --no-record")
