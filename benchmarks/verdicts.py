"""How often verdicts are right, and how large a group must be: python benchmarks/verdicts.py [--runs N]"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import fairpolicy
from fairpolicy.engine.policy.group_sizes import applicants_needed

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from simulation import CASES, SCORED, outcomes_of, scored, simulate


def show(name, shares):
    print(f"{name:<58}" + "".join(f"  {outcome} {share:4.0%}" for outcome, share in shares.items()), flush=True)


def main(runs):
    for case in CASES:
        show(case, simulate(case, runs))
    with TemporaryDirectory() as folder:
        rules = "".join(
            f"  - {{id: {each}, marginal_breach: fail}}\n"
            for each in ("four-fifths", "demographic-parity", "equal-opportunity")
        )
        (strict := Path(folder, "strict.yaml")).write_text(f"policy: strict\nextends: credit-fairness\nrules:\n{rules}")
        show("no gap, 10,000 rows, on the estimate alone", simulate("no gap, 10,000 rows", runs, policy=strict))

    [policy] = fairpolicy.Project().policies("credit-fairness")
    for rate in (0.05, 0.1, 0.2):
        needed = applicants_needed(policy.rules, rate)
        for size in (needed // 2, needed * 3 // 4, needed, needed * 3 // 2):
            truth = {"rows": 10 * size, "shares": {"a": 0.9, "b": 0.1}, "bad_rate": rate}
            show(f"a sound model, {rate:.0%} default, a group of {size:,}", outcomes_of(scored, SCORED, runs, **truth))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    main(parser.parse_args().runs)
