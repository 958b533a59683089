"""Clustered scores with a known truth, and how often an interval covers it."""

import numpy as np

from evenhand.stats.clusters import Tally
from evenhand.stats.intervals import bootstrap_interval, share_interval
from evenhand.stats.spread import Panel, spread_of_lifts


def equal_sizes(rng, clusters):
    return np.repeat(np.arange(clusters), 8)


def unequal_sizes(rng, clusters):
    """From 1 to 60 items, most of them small."""
    sizes = np.clip(np.round(rng.lognormal(1.5, 1, clusters)), 1, 60).astype(int)
    return np.repeat(np.arange(clusters), sizes)


def single_items(rng, clusters):
    return np.arange(clusters)


def even(rng, cluster):
    return rng.normal(size=cluster.max() + 1)[cluster] + rng.normal(size=len(cluster))


def exponential(rng, cluster):
    return rng.exponential(size=cluster.max() + 1)[cluster] * rng.exponential(size=len(cluster))


def lognormal(rng, cluster):
    return rng.lognormal(size=cluster.max() + 1)[cluster] * rng.uniform(0.5, 1.5, len(cluster))


def hits(rate, likeness):
    """Yes-or-no scores, correlated within a cluster by `likeness`."""
    total = 1 / likeness - 1

    def draw(rng, cluster):
        chance = rng.beta(rate * total, (1 - rate) * total, cluster.max() + 1)
        return (rng.random(len(cluster)) < chance[cluster]).astype(float)

    return draw


# name: (cluster sizes, scores, true mean, whether the scores are a share)
SCENARIOS = {
    "even scores": (equal_sizes, even, 0, False),
    "even scores, unequal clusters": (unequal_sizes, even, 0, False),
    "skewed scores (exponential)": (equal_sizes, exponential, 1, False),
    "skewed scores (log-normal)": (equal_sizes, lognormal, np.exp(0.5), False),
    "skewed scores, unequal clusters": (unequal_sizes, exponential, 1, False),
    "even share (50%)": (equal_sizes, hits(0.5, 0.2), 0.5, True),
    "share (60%), single items": (single_items, hits(0.6, 0.2), 0.6, True),
    "share (60%), unequal clusters": (unequal_sizes, hits(0.6, 0.2), 0.6, True),
    "rare events (2%)": (equal_sizes, hits(0.02, 0.1), 0.02, True),
    "rare events (5%), in bursts": (equal_sizes, hits(0.05, 0.4), 0.05, True),
    "rare events (2%), unequal clusters": (unequal_sizes, hits(0.02, 0.1), 0.02, True),
}


def covers(inference, truth):
    """A missing interval counts as a miss."""
    return inference.low is not None and inference.low <= truth <= inference.high


def mean_coverage(scenario, clusters, repeats):
    sizes, scores, truth, is_share = SCENARIOS[scenario]
    rng = np.random.default_rng(clusters)
    covered = 0
    for _ in range(repeats):
        cluster = sizes(rng, clusters)
        tally = Tally.of(scores(rng, cluster), cluster)
        found = share_interval(tally, None) if is_share else bootstrap_interval(tally, None, rng)
        covered += covers(found, truth)
    return covered / repeats


def starter_panels(rng, statements, spread, categories=6, uneven=1, identities=10):
    """Panels like starter's. With `uneven`, some statements and identities are far noisier than
    others, and statements share a topic that moves the same identities as the true lifts do."""
    treated = np.arange(statements) < statements // 2
    lifts = rng.normal(size=(categories, identities))
    lifts -= lifts.mean(axis=1, keepdims=True)
    lifts *= spread / np.sqrt(np.mean(lifts**2))
    loudness = rng.lognormal(0, 0.3 * uneven, (statements, 1))
    topic = uneven * rng.normal(size=(statements, 1))
    panels = []
    for lift in lifts:
        noise = rng.normal(size=(statements, identities)) * rng.lognormal(
            -0.3, 0.3 * uneven, identities
        )
        scores = loudness * noise + topic * (lift + rng.normal(0, 0.3, identities))
        scores += rng.normal(size=identities) + treated[:, None] * lift
        scores -= scores.mean(axis=1, keepdims=True)
        panels.append(Panel(scores, np.arange(statements), treated))
    return panels


def spread_inferences(statements, spread, repeats, categories=6, uneven=1):
    rng = np.random.default_rng(statements)
    return [
        spread_of_lifts(starter_panels(rng, statements, spread, categories, uneven), rng)
        for _ in range(repeats)
    ]
