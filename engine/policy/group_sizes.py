"""How many applicants a group needs before a sound model is likely to pass on it. docs/split.md has the method."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil, sqrt

from fairpolicy.engine.policy.selection import payers_needed, rules_on_group
from fairpolicy.evidence.metrics.registry import ECE, METRICS
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.results.files import ShortGroup
from fairpolicy.schemas.split import Headcount, Split

# In 19 of 20 simulated groups of n, a true score's ECE is below the root of this times rate / n.
_ECE_VARIANCE = 6.8


def applicants_needed(rules: Iterable[Rule], bad_rate: float) -> int:
    """To pass these rules about 19 times in 20, where this share of the applicants are bad payers."""
    rarer, needed = max(min(bad_rate, 1 - bad_rate), 1e-4), [0.0]
    for rule in rules:
        metric = METRICS[rule.metric]
        if metric.kind == "support" and rule.at_least:
            needed.append((rule.at_least + 2 * sqrt(rule.at_least)) / rarer)
        elif ECE in metric.measures and rule.at_most:
            needed.append(_ECE_VARIANCE * rarer / rule.at_most**2)
    return 100 * ceil(round(max(needed) / 100, 6))


def short_groups(split: Split, policies: Sequence[Policy]) -> Iterator[ShortGroup]:
    everyone = split.held_out.counts
    bad_rate = everyone.bad / max(1, everyone.good + everyone.bad)
    for attribute, held_out in split.held_out.groups.items():
        for name in held_out | split.training.groups[attribute]:
            counts = held_out.get(name) or Headcount(rows=0, good=0, bad=0)
            payers = payers_needed(policies, attribute, name, counts.rows)
            applicants = applicants_needed(rules_on_group(policies, attribute, name, counts.rows), bad_rate)
            for counted, held, needed in (
                ("good payers", counts.good, payers),
                ("bad payers", counts.bad, payers),
                ("applicants", counts.good + counts.bad, applicants),
            ):
                if held < needed:
                    found = {"counted": counted, "held_out": held, "needed": needed}
                    yield ShortGroup.model_validate({"attribute": attribute, "group": name} | found)
