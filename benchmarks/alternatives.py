"""The search for a fairer model: against Fairlearn's ExponentiatedGradient, and how often a safe choice holds.

    python benchmarks/alternatives.py [fairlearn] [safe]

`fairlearn` reads the Taiwan data from ../shared/data, or from the folder that SHARED names.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import WORK, report

import fairpolicy
from fairpolicy.analysis.alternatives.learners import learner_of
from fairpolicy.analysis.alternatives.training import deal_folds
from fairpolicy.evidence.portfolio import generate_portfolio

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/support"))
from proxies import COLUMNS, FEATURES, RATES_ONLY, applicants  # noqa: E402

FOLDS, SEEDS, ROWS, RUNS = 5, 3, 20_000, int(os.environ.get("RUNS", 60))
TPR_ONLY = "policy: tpr\nrules: [{id: equal-opportunity, metric: equal_opportunity_difference, at_most: 0.05}]\n"


def policy_file(text):
    path = WORK / f"{text.split()[1]}.yaml"
    path.write_text(text)
    return path


def data_sets():
    """Each with its features, the share to approve, and whether each applicant is in the protected group."""
    book = Path(os.environ.get("SHARED", ROOT.parent / "shared"), "data/taiwan_two_headers.xlsx")
    if book.exists():
        frame = pd.read_excel(book, header=1, engine="calamine").rename(
            columns={"default payment next month": "default"}
        )
        features = [name for name in frame if name not in ("ID", "SEX", "AGE", "MARRIAGE", "default")]
        yield "Taiwan, under 25", frame.assign(protected=frame["AGE"] < 25), features, 0.73
    else:
        print(f"{book} is absent, so the Taiwan data is skipped")
    frame = applicants(30_000, seed=1, direct=0.2, through_history=0.4, proxy=1.5, share=0.2)
    yield "generated, with a proxy", frame.assign(protected=frame["race"] == "B"), FEATURES, 0.7


def exponentiated_gradient(frame, features, cutoff, seed):
    """Out of fold, with our learner and our folds. Its costs make it decide at about the baseline's cut-off."""
    from fairlearn.reductions import ErrorRate, ExponentiatedGradient, TruePositiveRateParity

    inputs, good = frame[features].astype(float), 1 - frame["default"].to_numpy()
    learner, dealt = learner_of("boosting", inputs, seed, None), deal_folds(inputs, good, FOLDS, seed)
    scores = np.empty(len(frame))
    for fold in range(FOLDS):
        seen = dealt != fold
        model = ExponentiatedGradient(
            learner.estimator,
            TruePositiveRateParity(),
            objective=ErrorRate(costs={"fp": 1 - cutoff, "fn": cutoff}),
            sample_weight_name=learner.weights_argument,
        ).fit(inputs[seen], good[seen], sensitive_features=frame["protected"][seen])
        # Its own decisions are drawn at random from a mix of models. Their mixed probability is its best score.
        mix = [(weight, model.predictors_[place]) for place, weight in model.weights_.items() if weight > 0]
        scores[~seen] = sum(weight * each.predict_proba(inputs[~seen])[:, 1] for weight, each in mix)
    return scores.clip(0, 1)


def signed_gap(trial):
    return trial.gap if trial.results[0].groups[0].lower() == "true" else -trial.gap


def side_by_side(frame, features, rate, seed):
    """Our seconds of CPU, theirs, and by how much our AUC is higher at their gap."""
    asked = {"bad_payer": "default=1", "groups": "protected", "approval_rate": rate, "policy": policy_file(TPR_ONLY)}
    # Loads the libraries.
    fairpolicy.alternatives(frame[:2000], features=features, folds=2, method="seed", **asked)
    started = time.process_time()
    found = fairpolicy.alternatives(frame, features=features, method="reweighing", jobs=1, seed=seed, **asked)
    ours, started = time.process_time() - started, time.process_time()
    scores = exponentiated_gradient(frame, features, found.baseline.cutoff, seed)
    theirs = time.process_time() - started
    as_column = {"score": "theirs", "score_means": "repay", "candidate": "theirs"}
    peer = fairpolicy.alternatives(frame.assign(theirs=scores), **as_column, **asked).baseline

    curve = sorted(found.trials, key=lambda each: each.settings.get("strength", 0))
    # Between the two points of the curve where it first comes down to their gap. A curve that does not, loses.
    past, lead = next((at for at, each in enumerate(curve) if signed_gap(each) <= peer.gap), None), -np.inf
    if past is not None:
        ends = [curve[past], curve[max(0, past - 1)]]
        lead = np.interp(peer.gap, [*map(signed_gap, ends)], [each.auc for each in ends]) - peer.auc
    print(f"  Seed {seed}: our curve {ours:.1f} s, their point {theirs:.1f} s, our lead in AUC {lead:+.4f}")
    for label, each in [*((each.label, each) for each in curve), ("ExponentiatedGradient", peer)]:
        print(f"    {label:<24} TPR gap {signed_gap(each):+.4f}  AUC {each.auc:.4f}", flush=True)
    return ours, theirs, lead


def fairlearn():
    for name, *given in data_sets():
        print(name)
        ours, theirs, lead = np.mean([side_by_side(*given, seed) for seed in range(SEEDS)], axis=0)
        report(
            "  time of the whole curve, against their one point", f"{ours / theirs:.2f}", "<= 0.33", ours <= theirs / 3
        )
        report("  our AUC at their gap, less theirs", f"{lead:+.4f}", ">= -0.002", lead >= -0.002)


def within_limits(approved, groups, repays, risks=None):
    """The shipped limits on rates, and on calibration bias, in a population whose true risks are known."""

    def means(values, weights):
        return np.bincount(groups, values * weights) / np.bincount(groups, weights)

    everyone = np.ones(len(approved))
    rates, tpr = means(approved, everyone), means(approved, repays)
    is_calibrated = risks is None or np.ptp(means(repays - (1 - risks), everyone)) <= 0.02
    return np.ptp(rates) <= 0.1 and rates.min() >= 0.8 * rates.max() and np.ptp(tpr) <= 0.05 and is_calibrated


def tell(what, held, cheapest):
    share = np.mean(held) if held else 0
    print(f"{what}: the cheapest truly met the limits in {np.mean(cheapest):.0%} of {len(cheapest)} runs")
    report(
        f"  a safe choice, offered in {len(held)} of {RUNS} runs, truly met them",
        f"{share:.0%}",
        ">= 90%",
        share >= 0.9,
    )


def safe_cutoffs(extra_risk):
    future = generate_portfolio(2_000_000, 10**6, extra_risk=extra_risk)
    races, held, cheapest = pd.factorize(future["race"])[0], [], []
    columns = {"score": "pd", "score_means": "default", "bad_payer": "default=1", "groups": ["race", "sex"]}
    for seed in range(RUNS):
        frame = pd.DataFrame(generate_portfolio(ROWS, seed, extra_risk=extra_risk))
        for each in fairpolicy.remediate(frame, **columns, cutoff=0.12, gain=1, loss=3).candidates:
            holds = within_limits(future["pd"] <= each.cutoff, races, 1 - future["pd"])
            held += [holds] * each.safe
            cheapest += [holds] * each.cheapest
    tell(f"Cut-offs, with extra risk {extra_risk}", held, cheapest)


def safe_models(policy, **world):
    future = applicants(1_000_000, 10**6, **world)
    races, repays, held, cheapest = pd.factorize(future["race"])[0], 1 - future["risk"].to_numpy(), [], []
    asked = {"features": FEATURES, "learner": "logistic", "approval_rate": 0.7, "policy": policy, "jobs": 1}
    for seed in range(RUNS):
        found = fairpolicy.alternatives(applicants(ROWS, seed, **world), **COLUMNS, **asked)
        for number, outcomes in ((found.safe, held), (found.cheapest, cheapest)):
            if number is not None:
                model = found.fit(number)
                risks = model.predict_proba(future[FEATURES])[:, 1]
                approved = risks <= found.cutoff_for(model).value
                outcomes.append(within_limits(approved, races, repays, risks if policy == "credit-fairness" else None))
    tell(f"Models, by {Path(policy).stem} with {world}", held, cheapest)


def safe():
    safe_cutoffs({"Black": 0.35})
    safe_cutoffs({"Black": 0.5, "Hispanic": 0.3})
    safe_models(policy_file(RATES_ONLY), direct=0.2, through_history=0.3, proxy=1.5)
    safe_models("credit-fairness", direct=0.3, through_history=0.15, proxy=1.5, odds=3.5)


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    for part in sys.argv[1:] or ["fairlearn", "safe"]:
        {"fairlearn": fairlearn, "safe": safe}[part]()
