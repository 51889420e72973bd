"""`remediate` against `evidence`, the search per group against error-parity, and `policy impact` against `opa eval`.

    python benchmarks/remediation.py [cost] [search] [impact]

`impact` needs OPA:
    micromamba create -y -p benchmarks/work/opa -c conda-forge opa
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time

import numpy as np
from timing import COLUMNS, FAIRPOLICY, PEERS_PYTHON, WORK, install_peers, report, run_once, side_by_side

ROWS, BUNDLES, ROUNDS = 1_000_000, 10_000, 5
RACES = {"a": 0.45, "b": 0.2, "c": 0.13, "d": 0.1, "e": 0.07, "f": 0.05}
RISK = {"b": 0.2, "c": 0.9, "d": 0.6, "e": -0.3, "f": 1.2}
# By error-parity's name for it: our metric, and the limit.
LIMITS = {
    "demographic_parity": ("demographic_parity_difference", 0.05),
    "true_positive_rate_parity": ("equal_opportunity_difference", 0.02),
    "equalized_odds": ("equalized_odds_difference", 0.05),
}
_REGO = """\
package fairness

limits := {"demographic_parity_difference": 0.08, "equal_opportunity_difference": 0.03}

deny contains [attribute.name, metric] if {
    some attribute in input.attributes
    some metric, limit in limits
    attribute.gaps[metric].value > limit
}
"""
_DRAFT = """\
policy: draft
extends: credit-fairness
rules:
  - {id: demographic-parity, at_most: 0.08}
  - {id: equal-opportunity, at_most: 0.03}
"""


def timed(work):
    """The median seconds, after a run that loads the libraries, and the last result."""
    seconds = []
    for _ in range(ROUNDS + 1):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:]), result


def write_many_groups():
    from fairpolicy.evidence.portfolio import generate_portfolio, write_portfolio

    portfolio, generator = generate_portfolio(ROWS, seed=7, extra_risk={"Black": 0.35}), np.random.default_rng(7)
    for name, groups in {"a": 4, "b": 5, "c": 3, "d": 6, "region": 100}.items():
        portfolio[name] = np.array([f"{name}{at}" for at in range(groups)], object)[
            generator.integers(groups, size=ROWS)
        ]
    write_portfolio(portfolio, WORK / "many-groups.csv")


def cost():
    # In another process: a child's peak memory would otherwise start from this one's.
    subprocess.run([sys.executable, __file__, "many-groups"], check=True)
    scored = ["many-groups.csv", *COLUMNS[: COLUMNS.index("--group")]]
    for name, groups in (("seven attributes", ["sex", "race", "age:25,62", *"abcd"]), ("100 groups", ["region"])):
        options = [*scored, *(word for each in groups for word in ("--group", each))]
        timings = side_by_side({each: [FAIRPOLICY, each, *options] for each in ("evidence", "remediate")})
        (plain, *_), (seconds, megabytes, _) = timings.values()
        print(f"A million rows, {name}: evidence {plain:.2f} s, remediate {seconds:.2f} s")
        report("  time, against evidence", f"{seconds / plain:.1f}x", "<= 5x", seconds <= 5 * plain)
        report("  memory", f"{megabytes:.0f} MB", "<= 500 MB", megabytes <= 500)


def peer(constraint):
    """Run in the peers' environment. Prints the seconds of the fit alone, and the accuracy on all rows."""
    from error_parity import RelaxedThresholdOptimizer

    score, good, group = np.load(WORK / "six-groups.npz").values()

    def fit():
        tolerance = LIMITS[constraint][1]
        optimizer = RelaxedThresholdOptimizer(predictor=lambda x: x, constraint=constraint, tolerance=tolerance)
        return optimizer.fit(X=score, y=good, group=group, y_scores=score)

    seconds, optimizer = timed(fit)
    print(seconds, np.mean(optimizer(score, group=group) == good))


def search():
    import fairpolicy
    from fairpolicy.analysis.cutoffs import candidates as proposals
    from fairpolicy.evidence.portfolio import generate_portfolio

    install_peers()
    portfolio = generate_portfolio(ROWS, seed=11, races=RACES, extra_risk=RISK)
    score, good = 1 - portfolio["pd"], 1 - portfolio["default"]
    group = np.unique(portfolio["race"].astype(str), return_inverse=True)[1]
    np.savez(WORK / "six-groups.npz", score, good, group)

    searching, best_per_group = [], proposals.best_per_group

    def watched(*arguments):
        started = time.perf_counter()
        found = best_per_group(*arguments)
        searching.append(time.perf_counter() - started)
        return found

    proposals.best_per_group = watched
    for constraint, (metric, limit) in LIMITS.items():
        policy = WORK / "one-limit.yaml"
        policy.write_text(f"policy: one-limit\nrules:\n  - {{id: limit, metric: {metric}, at_most: {limit}}}\n")
        columns = {"score": score, "score_means": "repay", "good_payer": good, "groups": {"race": group}}
        searching.clear()
        ours, remedies = timed(lambda: fairpolicy.remediate(policy=policy, per_group="race", **columns))  # noqa: B023
        printed = subprocess.check_output([PEERS_PYTHON, __file__, "peer", constraint], text=True)
        theirs, accuracy = map(float, printed.split())
        best, alone = remedies.candidates[0], sum(searching) / (ROUNDS + 1)
        print(f"{metric} <= {limit}: error-parity {theirs:.2f} s; ours {ours:.2f} s, of which the search {alone:.3f} s")
        report("  rows to judged candidates, against its fit", f"{theirs / ours:.1f}x", ">= 2x", theirs >= 2 * ours)
        report("  the search alone, on the tally", f"{theirs / alone:.0f}x", ">= 10x", theirs >= 10 * alone)
        lost = 100 * (accuracy - best.accuracy)
        met = lost <= 0.5 and best.cutoff_outcome == "pass"
        report(f"  accuracy given up (ours {best.cutoff_outcome}es)", f"{lost:.2f} pt", "<= 0.5 pt", met)


def fill_ledger(folder):
    """Bundles of three attributes that all differ, each with its recorded verdict."""
    import pandas as pd

    import fairpolicy
    from fairpolicy.engine.policy.load import DEFAULT_POLICIES, load_policies
    from fairpolicy.evidence import portfolio
    from fairpolicy.evidence.bundle import evidence_json
    from fairpolicy.registry.verdicts import record_verdict

    columns = portfolio.COLUMNS.model_dump(exclude_defaults=True)
    portfolios = (portfolio.generate_portfolio(40_000, seed, extra_risk={"Black": seed / 200}) for seed in range(50))
    bundles = [fairpolicy.measure(pd.DataFrame(each), **columns) for each in portfolios]
    policies = load_policies(DEFAULT_POLICIES)
    with fairpolicy.Project().ledger.write() as ledger:
        for number in range(BUNDLES):
            bundle = bundles[number % len(bundles)]
            model = bundle.model.but(name=f"model-{number % 20}", version=str(number))
            record_verdict(ledger, bundle.but(model=model), policies)
    (folder / "evidence.json").write_text(evidence_json(bundles[-1]))


def impact():
    folder = WORK / "impact"
    os.environ.update(FAIRPOLICY_LEDGER=str(folder / "ledger.db"), FAIRPOLICY_KEY=str(folder / "key"))
    if not (folder / "evidence.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill_ledger(folder)
    (folder / "draft.yaml").write_text(_DRAFT)
    (folder / "draft.rego").write_text(_REGO)
    opa = [str(WORK / "opa/bin/opa"), "eval", "-d", "draft.rego", "-i", "evidence.json", "data.fairness.deny"]
    assert json.loads(subprocess.check_output(opa, cwd=folder))["result"][0]["expressions"][0]["value"]
    theirs = side_by_side({"opa": opa}, rounds=21, cwd=folder)["opa"].seconds
    ours = run_once([FAIRPOLICY, "policy", "impact", "draft.yaml"], folder).seconds / BUNDLES
    print(f"One opa eval {1000 * theirs:.1f} ms; policy impact {1000 * ours:.1f} ms for each of {BUNDLES:,} bundles")
    report("  policy impact per bundle, against one opa eval", f"{theirs / ours:.1f}x", "> 1x", ours < theirs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["peer"]:
        peer(sys.argv[2])
    elif sys.argv[1:2] == ["many-groups"]:
        write_many_groups()
    else:
        WORK.mkdir(exist_ok=True)
        for part in sys.argv[1:] or ["cost", "search", "impact"]:
            {"cost": cost, "search": search, "impact": impact}[part]()
