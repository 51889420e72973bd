"""Training, registering and checking a version, which several chapters do."""

from collections.abc import Sequence
from pathlib import Path

from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.core.files import write_text
from fairpolicy.demo_data import Scorer, write_portfolio

CODE_HASH = "4f2a9c1"

_REGISTRATION = """\
name: {model}
version: "{version}"
owner: Head of Credit Risk
features: [{features}]
thresholds:
  cutoff: {cutoff}
  score_means: default
protected_attributes: [sex, race]
mitigation: {mitigation}
split: split/manifest.json
model_card: documents/model-card.yaml
datasheet: documents/datasheet.yaml
hashes:
  artefact: models/v{version}.json
  training_data: split/training.csv
  code: {code}
"""


def scored_file(version: str) -> str:
    return "scored.csv" if version == "1" else f"scored-{version}.csv"


def train(story: Story, version: str, features: Sequence[str], cutoff: float, rows: int | None = None) -> None:
    """On the first so many training rows. It writes the model's file, and scores the held-out rows."""
    scorer = Scorer.trained({name: column[:rows] for name, column in story.training.items()}, features)
    story.scorers[version], story.cutoffs[version] = scorer, cutoff
    scorer.save(Path(f"models/v{version}.json"))
    write_portfolio(story.held_out | {"pd": scorer.score(story.held_out)}, Path(scored_file(version)))


def no_mitigation(reason: str) -> str:
    return f"{{method: none, reason: {reason}}}"


def release(story: Story, version: str, mitigation: str, *, expect: int = 0, quiet: bool = True) -> None:
    """Registers a version, measures it and records its verdict."""
    about = {"model": MODEL, "version": version, "cutoff": story.cutoffs[version], "code": CODE_HASH}
    features = ", ".join(story.scorers[version].weights)
    write_text(Path(f"v{version}.yaml"), _REGISTRATION.format(**about, features=features, mitigation=mitigation))
    story.run(f"model register v{version}.yaml")
    story.run(
        f"evidence {scored_file(version)} --model {MODEL} --model-version {version} -o v{version}.json", quiet=quiet
    )
    story.run(f"check v{version}.json", expect=expect, quiet=quiet)
