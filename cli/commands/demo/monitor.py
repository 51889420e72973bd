"""A third version goes live and drifts, and the monitor rolls it back."""

import json
import sys
from datetime import date
from pathlib import Path

import numpy as np

from fairpolicy.cli.commands.demo.ledger import release
from fairpolicy.cli.commands.demo.remediation import chosen_cutoff
from fairpolicy.cli.commands.demo.story import MODEL, Story
from fairpolicy.demo_data import Portfolio, generate_portfolio, with_times, write_portfolio

_A_DAY = 1_500
_THIRD_CUTOFF = "0.42"
_EXTRA_RISK = {"Black": 0.15, "Hispanic": 0.08}
_DRIFT = {"Black": 1.8}
_RUN = "monitor run decisions --config monitor.yaml"

_MITIGATION = """\
  method: common-cutoff
  settings: {cutoff: 0.42}
  reason: A cut-off near that of version 2 still meets the fairness policy.
  cost_in_utility: More of the approved loans default than under the cut-off that is best for profit."""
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
    release(story, "3", _THIRD_CUTOFF, _MITIGATION)
    story.run(f"model promote {MODEL} 3")
    Path("live.txt").write_text("3")
    Path("production.yaml").write_text(_POLICY)
    Path("monitor.yaml").write_text(_CONFIGURATION.format(model=MODEL, python=json.dumps(sys.executable)))
    Path("outcomes.csv").write_text("id,default\n")

    log = [_decide(date(2026, 7, 1), 55, "2"), _decide(date(2026, 8, 25), 20, "3")]
    story.say("On 14 September an input goes wrong, and the model begins to overrate the risk of one group.")
    log.append(_decide(date(2026, 9, 14), 1, "3", _DRIFT))
    story.run(_RUN)

    story.say("A day later it is still so.")
    log.append(_decide(date(2026, 9, 15), 1, "3", _DRIFT))
    story.run(_RUN, expect=1)

    story.say("Version 2 decides for the rest of the quarter, and outcomes arrive. Version 3 waits for a review.")
    log.append(_decide(date(2026, 9, 16), 15, "2"))
    outcomes = {name: np.concatenate([each[name] for each in log]) for name in ("id", "default")}
    write_portfolio(outcomes, Path("outcomes.csv"))
    story.run(_RUN, quiet=True)
    story.run("review list")


def _decide(start: date, days: int, version: str, penalty: dict[str, float] | None = None) -> Portfolio:
    """Adds a file to the log."""
    day, rows = start.timetuple().tm_yday, days * _A_DAY
    cutoff = float(chosen_cutoff() if version == "2" else _THIRD_CUTOFF)
    made = generate_portfolio(rows, day, extra_risk=_EXTRA_RISK, penalty=penalty, cutoff=cutoff, first_id=day * _A_DAY)
    logged = {name: made[name] for name in ("id", "sex", "race", "pd", "decision")}
    logged["version"] = np.full(rows, int(version))
    write_portfolio(with_times(logged, start, 24 * days), Path(f"decisions/{start}.csv"))
    return made
