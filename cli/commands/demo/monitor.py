"""A third version goes live and drifts, and the monitor rolls it back."""

import json
import sys
from pathlib import Path

import numpy as np

from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.cli.commands.demo.versions import no_mitigation, release, train
from fairpolicy.core.files import write_text
from fairpolicy.core.time import HOUR, parse_span
from fairpolicy.demo_data import Portfolio, applicants, with_times, write_portfolio

_AN_HOUR = 60
_DRIFT = 1.8
"""Added to one group's log-odds of default."""
_RUN = "monitor run decisions --config monitor.yaml"

_POLICY = """\
policy: our-production
extends: credit-production
monitoring:
  action: rollback
"""
_CONFIGURATION = """\
columns:
  approved: decision=approved
  good_payer: default=0
  score: pd
  score_means: default
  groups: [sex, race]
monitor:
  model: {model}
  time: time
  id: id
  version_column: version
  outcomes: outcomes.csv
  policies: production.yaml
  rollback:
    # Here, a deployment is a file that names the version.
    command: [{python}, -c, "import sys; open('live.txt', 'w').write(sys.argv[1])", "{{target}}"]
    live_command: [{python}, -c, "print(open('live.txt').read())"]
"""


def tell(story: Story) -> None:
    story.chapter(
        "In production",
        "Version 3 passes its checks and takes over. The folder `decisions` is the log of a made-up quarter, and "
        "production.yaml asks for a rollback once a rule has been in breach for more than 24 hours.",
    )
    story.on("2026-08-24T16:00")
    train(story, "3", [*story.scorers["2"].weights], story.cutoffs["2"], rows=100_000)
    release(story, "3", no_mitigation("It is version 2 trained again."))
    story.on("2026-08-25")
    story.run(f"model promote {MODEL} 3")
    write_text(Path("live.txt"), "3")
    write_text(Path("production.yaml"), _POLICY)
    write_text(Path("monitor.yaml"), _CONFIGURATION.format(model=MODEL, python=json.dumps(sys.executable)))
    write_text(Path("outcomes.csv"), "id,default\n")

    log = [_decide(story, "2026-07-08", "2026-08-25", "2"), _decide(story, "2026-08-25", "2026-09-14", "3")]
    story.say("On 14 September an input goes wrong, and the model begins to overrate the risk of one group.")
    log.append(_decide(story, "2026-09-14", "2026-09-14T18:00", "3", _DRIFT))
    story.run(_RUN)

    story.say("The next morning it is still so.")
    log.append(_decide(story, "2026-09-14T18:00", "2026-09-15T06:00", "3", _DRIFT))
    story.run(_RUN, expect=1)

    story.say("Version 2 decides for the rest of the quarter, and outcomes arrive. Version 3 waits for a review.")
    log.append(_decide(story, "2026-09-15T06:00", "2026-10-01", "2"))
    outcomes = {name: np.concatenate([each[name] for each in log]) for name in ("id", "default")}
    write_portfolio(outcomes, Path("outcomes.csv"))
    story.run(_RUN, quiet=True)
    story.run("review list")


def _decide(story: Story, since: str, until: str, version: str, drift: float = 0) -> Portfolio:
    """Adds a file to the log, and moves the clock to its end."""
    start, end = (parse_span(each)[0] for each in (since, until))
    hours, first = (end - start) // HOUR, 24 * start.timetuple().tm_yday + start.hour
    rows = hours * _AN_HOUR
    made = applicants(rows, first, first_id=first * _AN_HOUR)
    score = story.scorers[version].score(made, drift * (made["race"] == "Black"))
    decision = np.where(score <= story.cutoffs[version], "approved", "declined").astype(object)
    logged = {name: made[name] for name in ("id", "sex", "race")} | {"pd": score, "decision": decision}
    logged["version"] = np.full(rows, int(version))
    write_portfolio(with_times(logged, start.replace(tzinfo=None), hours), Path(f"decisions/{start:%Y-%m-%d-%H}.csv"))
    story.on(until)
    return made
