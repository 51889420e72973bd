"""The team's ledger becomes that of a small bank, as it stands on the day that the demo is run."""

from pathlib import Path

import numpy as np

from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.cli.commands.demo.team import TEAM_LEDGER
from fairpolicy.cli.commands.demo.versions import CODE_HASH
from fairpolicy.core.time import DAY, HOUR, wall_clock
from fairpolicy.demo_data import Scorer, applicants, with_times, write_portfolio
from fairpolicy.project import Project
from fairpolicy.schemas.records.team import Role

FOLDER = Path("bank")
MORE_PEOPLE: dict[Role, str] = {"operator": "Production Engineer", "reader": "Internal Auditor"}
"""By role."""

# Too few for a quarter's dashboard to fall due, on whatever day they end.
_DAYS_LIVE = 10
_AN_HOUR = 60
_WAIVER_DAYS = 22
_BREACH_HOURS = 12
_STRICTER = """\
# Proposed to the risk committee.
policy: our-fairness
title: Protected groups are treated alike
extends: credit-fairness
rules:
  - id: four-fifths
    at_least: 0.90
"""


def tell(story: Story) -> None:
    story.chapter(
        "A small bank",
        f"It is today, and {TEAM_LEDGER} has four more models: one in breach, one whose waiver is about to end, one "
        "that nobody monitors, and one with a new version that waits for an approver. So does a stricter policy. "
        f"Nobody has looked after {MODEL} since October 2026, and that shows too.",
    )
    today = max(wall_clock(), story.now + (_DAYS_LIVE + 1) * DAY)
    last_tick = today.replace(minute=0, second=0, microsecond=0)
    story.now = last_tick - _DAYS_LIVE * DAY
    for role, name in MORE_PEOPLE.items():
        _person("admin").add_person(name, role=role, key=_person(role).person_key())

    fair, with_proxy = story.scorers["2"], story.scorers["1"]
    models = {
        "personal-loan": (fair, 0.16),
        "overdraft": (fair, 0.14),
        "car-loan": (with_proxy, 0.18),
        "store-card": (fair, 0.20),
    }
    for model, (scorer, cutoff) in models.items():
        _release(story, model, "1", scorer, cutoff)
        _approve(_person("modeller").promote(model, "1").request)
        _person("modeller").promote(model, "1")

    story.now = today
    for seed, model in enumerate(("personal-loan", "overdraft", "car-loan"), 1):
        _watch(story, model, *models[model], seed, drift=1.8 * (model == "overdraft"))
    _release(story, "personal-loan", "2", story.scorers["4"], 0.18)
    _person("modeller").promote("personal-loan", "2")
    draft = _person("modeller").save_draft(file=("our-fairness.yaml", _STRICTER.encode()))
    _person("modeller").submit_draft(draft.draft, reason="Our best models clear it with room to spare.")
    # It marks this ledger as the demo's, the only kind for which the console gives a link for each role.
    Project().public_key(output="keys/demo.txt")


def _person(role: str) -> Project:
    return Project(person_key=f"keys/{role}.pem")


def _approve(request: int | None) -> None:
    assert request is not None
    _person("approver").approve(request)


def _release(story: Story, model: str, version: str, scorer: Scorer, cutoff: float) -> None:
    """Registers and checks a version, with a waiver for whatever it fails."""
    modeller, artefact = _person("modeller"), FOLDER / f"{model}-{version}.json"
    scorer.save(artefact)
    modeller.register(
        {
            "name": model,
            "version": version,
            "owner": "Head of Credit Risk",
            "features": [*scorer.weights],
            "thresholds": {"cutoff": cutoff, "score_means": "default"},
            "protected_attributes": ["sex", "race"],
            "mitigation": {"method": "none", "reason": "The cut-off is that of the product's risk appetite."},
            "split": "split/manifest.json",
            "model_card": "documents/model-card.yaml",
            "datasheet": "documents/datasheet.yaml",
            "hashes": {"artefact": artefact, "training_data": "split/training.csv", "code": CODE_HASH},
        }
    )
    scored = FOLDER / f"{model}-{version}.parquet"
    known = {name: story.held_out[name] for name in ("id", "sex", "race", "default")}
    write_portfolio(known | {"pd": scorer.score(story.held_out)}, scored)
    evidence = modeller.measure(scored, model=model, model_version=version)
    failed = [each for each in modeller.check(evidence).results if each.outcome == "fail" and not each.warning]
    for result in failed:
        assert result.value is not None
        waiver = modeller.grant_waiver(
            model,
            version,
            rule=result.rule,
            attribute=result.attribute,
            worst=round(result.value + 0.02, 2),
            days=_WAIVER_DAYS,
            reason="A version without area_wealth is being validated.",
        )
        _approve(waiver.record)
    if failed:
        modeller.check(evidence)


def _watch(story: Story, model: str, scorer: Scorer, cutoff: float, seed: int, drift: float) -> None:
    """`drift` is added to one group's log-odds of default, in the last hours."""
    hours, log = 24 * _DAYS_LIVE, FOLDER / f"{model}-decisions.parquet"
    start = story.now.replace(minute=0, second=0, microsecond=0, tzinfo=None) - hours * HOUR
    made = applicants(hours * _AN_HOUR, seed)
    is_late = np.arange(hours * _AN_HOUR) >= (hours - _BREACH_HOURS) * _AN_HOUR
    score = scorer.score(made, drift * is_late * (made["race"] == "Black"))
    decision = np.where(score <= cutoff, "approved", "declined").astype(object)
    write_portfolio(
        with_times({name: made[name] for name in ("id", "sex", "race")} | {"decision": decision}, start, hours), log
    )
    columns = {"approved": "decision=approved", "groups": ["sex", "race"]}
    operator = Project(person_key="keys/operator.pem", config={"columns": columns})
    operator.monitor(log, model=model, model_version="1", time="time")
