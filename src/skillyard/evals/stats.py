"""95% intervals that hold for a handful of queries or cases.

Runs of one query are alike, so the query or case is the unit, and each weighs the same however many of its runs were
scored. An interval is for the mean over the population that they were drawn from. It also covers the mean of these
very queries or cases, with room to spare. Neither holds if runs go unscored because of how they would have scored.

A t interval or a bootstrap collapses when all the units agree, which is usual here. Each end is therefore a quantile of
the Bayesian bootstrap with one unseen, contrary unit added, after Gaffke's bound. For hits and misses that is the
Clopper-Pearson interval, but for the lighter weight of the unseen unit.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean

from msgspec import Struct

_TAIL = 0.025
_UNSEEN_WEIGHT = 0.75  # at 1 the intervals are wider than they need be; at 0.5 some cover under 92%

Groups = Sequence[tuple[int, int]]
"""The hits and the scored runs of each query."""


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


def proportion(hits: int, total: int) -> Estimate | None:
    """The chance of a hit, from independent runs such as those of one query. None without runs."""
    return pooled([(1, 1)] * hits + [(0, 1)] * (total - hits))


def pooled(groups: Groups) -> Estimate | None:
    """The mean rate of the queries that have runs. None if none has."""
    return mean_score([[hits / total] for hits, total in groups if total])


def mean_score(cases: Sequence[Sequence[float]]) -> Estimate | None:
    """The mean over cases of their runs' scores, from 0 to 1. None if no case has one."""
    means = [fmean(scores) for scores in cases if scores]
    return _estimate(means, 0, 1) if means else None


def precision(positives: Groups, negatives: Groups) -> Estimate | None:
    """The share of activations that were wanted, at this mix of positive and negative queries.

    None if the skill never fired, or if either kind has no runs.
    """
    right, wrong = _expected_hits(positives), _expected_hits(negatives)
    if right is None or wrong is None or right.value + wrong.value == 0:
        return None
    return Estimate(
        right.value / (right.value + wrong.value), _least_share(right, wrong), 1 - _least_share(wrong, right)
    )


def paired_gain(cases: Sequence[tuple[Sequence[float], Sequence[float]]]) -> Estimate | None:
    """The mean over cases of the score with the skill less the score without. None if no case has both.

    The unseen case lies a little over one whole point from the mean. So the interval can miss in a population where the
    skill wholly mends some cases and wholly breaks others: allowing for that would hide most real gains.
    """
    pairs = [(new, old) for new, old in cases if new and old]
    if not pairs:
        return None
    gains = [fmean(new) - fmean(old) for new, old in pairs]
    # With very few runs, luck alone can turn a loss into a full gain.
    reach = 1 + 1 / sum(min(len(new), len(old)) for new, old in pairs)
    return _estimate(gains, max(-1, fmean(gains) - reach), min(1, fmean(gains) + reach))


def _estimate(values: Sequence[float], worst: float, best: float) -> Estimate:
    mean = fmean(values)
    return Estimate(mean, min(mean, _quantile(values, worst, _TAIL)), max(mean, _quantile(values, best, 1 - _TAIL)))


def _quantile(values: Sequence[float], unseen: float, level: float) -> float:
    """Of the mean under Dirichlet weights, by the beta distribution that has the same range, mean and variance."""
    least, most = min(unseen, *values), max(unseen, *values)
    if most - least < 1e-9:
        return float(unseen)
    points = [(each - least) / (most - least) for each in (*values, unseen)]
    weights = [1.0] * len(values) + [_UNSEEN_WEIGHT]
    mean = fmean(points, weights)
    variance = fmean([(each - mean) ** 2 for each in points], weights) / (sum(weights) + 1)
    size = mean * (1 - mean) / variance - 1
    return least + (most - least) * _beta_quantile(mean * size, (1 - mean) * size, level)


def _expected_hits(groups: Groups) -> Estimate | None:
    rate, count = pooled(groups), sum(total > 0 for _, total in groups)
    return Estimate(rate.value * count, rate.low * count, rate.high * count) if rate else None


def _least_share(part: Estimate, rest: Estimate) -> float:
    """The lower end of part / (part + rest), by combining the two margins as Donner and Zou do for a ratio."""

    def is_too_low(share: float) -> bool:
        margin = math.hypot((1 - share) * (part.value - part.low), share * (rest.high - rest.value))
        return (1 - share) * part.value - share * rest.value > margin

    return _bisect(is_too_low)


@lru_cache(maxsize=4096)
def _beta_quantile(a: float, b: float, level: float) -> float:
    return _bisect(lambda x: _beta_cdf(a, b, x) < level)


def _beta_cdf(a: float, b: float, x: float) -> float:
    """By its hypergeometric series, on the side where its terms shrink."""
    if x > (a + 1) / (a + b + 2) + 1e-12:
        return 1 - _beta_cdf(b, a, 1 - x)
    total, term, index = 0.0, 1.0, 0
    while term > 1e-9:
        total += term
        term *= x * (a + b + index) / (a + 1 + index)
        index += 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a


def _bisect(is_too_low: Callable[[float], bool]) -> float:
    low, high = 0.0, 1.0
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if is_too_low(middle) else (low, middle)
    return low
