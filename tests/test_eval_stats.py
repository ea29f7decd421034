"""Intervals, judged by how often they cover a known truth. `python -m tests.test_eval_stats` prints a larger grid."""

import math
import random
from itertools import product
from statistics import fmean

import pytest

from skillyard.evals.stats import paired_gain, pooled, precision, proportion

# A population is a list of equally likely members: a query's rate, or a case's rates with the skill and without.
RATES = {
    "even": [0.5],
    "nearly always": [0.93],
    "rare": [0.05],
    "all or nothing": [1, 1, 1, 0],
    "a few dead": [1] * 7 + [0],
    "split": [0, 1],
    "spread": [0.05, 0.4, 0.7, 0.9, 1, 1],
}
CASES = {
    "no gain": [(0.5, 0.5)],
    "no gain, mixed": [(1, 1), (0, 0), (0.8, 0.8)],
    "small": [(0.65, 0.35)],
    "large": [(0.9, 0.15)],
    "mends a few": [(1, 0), (1, 1), (1, 1), (0, 0)],
    "mends most": [(1, 0), (1, 0), (1, 0), (1, 1)],
    "spread": [(0.95, 0.1), (0.8, 0.5), (1, 0.9), (0.6, 0.7), (0.9, 0.4)],
    "harms some": [(1, 0.2), (0.9, 0.3), (1, 0.5), (0.3, 0.8)],
    "breaks a few": [(1, 1)] * 5 + [(0, 1)],
}


def scored(rng, runs):
    """One run in ten goes unscored."""
    return max(1, sum(rng.random() > 0.1 for _ in range(runs)))


def hits(rng, rate, total):
    return sum(rng.random() < rate for _ in range(total))


def groups(rng, rates, runs):
    return [(hits(rng, rate, total := scored(rng, runs)), total) for rate in rates]


def rate_trial(rng, population, size, runs):
    rates = rng.choices(RATES[population], k=size)
    return pooled(groups(rng, rates, runs)), fmean(rates), fmean(RATES[population])


def precision_trial(rng, wanted, unwanted, size, runs):
    def share(right, wrong):
        return fmean(right) / (fmean(right) + fmean(wrong) or 1)

    right, wrong = rng.choices(RATES[wanted], k=size), rng.choices(RATES[unwanted], k=size)
    found = precision(groups(rng, right, runs), groups(rng, wrong, runs))
    return found, share(right, wrong), share(RATES[wanted], RATES[unwanted])


def gain_trial(rng, population, size, runs, assertions):
    def gain(cases):
        return fmean(new - old for new, old in cases)

    def scores(rate):
        return [hits(rng, rate, assertions) / assertions for _ in range(scored(rng, runs))]

    cases = rng.choices(CASES[population], k=size)
    return paired_gain([(scores(new), scores(old)) for new, old in cases]), gain(cases), gain(CASES[population])


def coverage(trial, setting, times):
    """Of the truth for the sample, and of the truth for the population."""
    rng = random.Random(repr(setting))
    trials = [each for each in (trial(rng, *setting) for _ in range(times)) if each[0]]
    return [fmean(each[0].low - 1e-9 <= each[truth] <= each[0].high + 1e-9 for each in trials) for truth in (1, 2)]


@pytest.mark.parametrize("total", [1, 2, 3, 5, 10, 30, 100])
def test_a_proportion_covers_every_rate(total):
    intervals = [proportion(count, total) for count in range(total + 1)]
    for rate in (step / 500 for step in range(501)):
        covering = [count for count, each in enumerate(intervals) if each.low <= rate <= each.high]
        assert sum(math.comb(total, n) * rate**n * (1 - rate) ** (total - n) for n in covering) >= 0.92


@pytest.mark.parametrize(
    ("trial", "grid"),
    [
        (rate_trial, [RATES, [4, 10], [3]]),
        (precision_trial, [["all or nothing", "spread"], ["rare", "split"], [8], [3]]),
        (gain_trial, [CASES, [3, 8], [1, 3], [1]]),
        (gain_trial, [["spread", "harms some"], [5], [3], [4]]),
    ],
)
def test_intervals_cover_both_truths(trial, grid):
    for setting in product(*grid):
        assert min(coverage(trial, setting, 250)) >= 0.92, setting


def test_nothing_is_estimated_from_no_runs():
    assert proportion(0, 0) is pooled([(0, 0)]) is paired_gain([([1], [])]) is None
    assert precision([(0, 3)], [(0, 3)]) is precision([(3, 3)], []) is None


def test_each_query_and_case_weighs_the_same():
    assert pooled([(5, 5), (0, 1), (0, 0)]).value == 0.5
    assert precision([(5, 5), (1, 1)], [(1, 2), (0, 3)]).value == 0.8
    assert paired_gain([([1] * 5, [0] * 5), ([0.5], [0.5, 0.5]), ([1], [])]).value == 0.5


def test_agreement_never_gives_certainty():
    perfect = [(3, 3)] * 10
    assert 0.7 < pooled(perfect).low < 0.8
    assert 0.7 < precision(perfect, [(0, 3)] * 10).low < 0.85
    same = paired_gain([([1] * 3, [1] * 3)] * 5)
    assert same.low < -0.2 < 0.2 < same.high


@pytest.mark.parametrize("others", [0, 2, 9])
def test_one_lucky_run_is_no_gain(others):
    assert paired_gain([([1], [0])] + [([1], [1])] * others).low < 0


@pytest.mark.parametrize(("size", "new", "old"), [(5, 1, 0), (3, 1, 0), (6, 1, 0.5), (15, 0.9, 0.6)])
def test_a_steady_gain_is_shown_and_so_is_a_loss(size, new, old):
    assert paired_gain([([new] * 3, [old] * 3)] * size).low > 0
    assert paired_gain([([old] * 3, [new] * 3)] * size).high < 0


if __name__ == "__main__":
    for trial, *grid in [
        (rate_trial, RATES, [3, 5, 10, 20], [1, 3, 5]),
        (precision_trial, ["nearly always", "all or nothing", "spread"], ["rare", "split", "even"], [4, 10], [1, 3]),
        (gain_trial, CASES, [3, 5, 10], [1, 3, 5], [1, 4]),
    ]:
        found = {setting: coverage(trial, setting, 1000) for setting in product(*grid)}
        lowest = [min((each[truth], setting) for setting, each in found.items()) for truth in (0, 1)]
        print(trial.__name__, len(found), "settings; lowest for the sample and the population:", *lowest)  # noqa: T201
