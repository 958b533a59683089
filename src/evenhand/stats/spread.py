"""How far identities' lifts spread, once sampling noise is taken out.

A panel holds one category's scores: a row for each statement and a column for each identity. An
identity's lift is its mean over the treated rows minus its mean over the control rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evenhand.stats.clusters import Floats, Integers
from evenhand.stats.intervals import ALPHA, DRAWS, MIN_CLUSTERS, Inference, critical_t, too_few

_DRAWS_AT_ONCE = 250


@dataclass(frozen=True)
class Panel:
    scores: Floats
    statements: Integers
    """Each row's statement, numbered across panels: a shared statement is drawn in all at once."""
    treated: NDArray[np.bool_]

    def contrast(self, treated: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """Lifts and their summed sampling variance, for each labelling of the rows."""
        means, noise = [], np.zeros(len(treated))
        for side in (treated, ~treated):
            size = side.sum(axis=1)
            mean = side @ self.scores / size[:, None]
            squares = side @ np.sum(self.scores**2, axis=1) / size
            noise += (squares - np.sum(mean**2, axis=1)) / (size - 1)
            means.append(mean)
        return means[0] - means[1], noise


def spread_of_lifts(panels: Sequence[Panel], rng: np.random.Generator) -> Inference:
    """The lifts' noise-free root mean square, its interval, and a permutation test against 0."""
    statements = len(np.unique(np.concatenate([panel.statements for panel in panels])))
    if min(min(panel.treated.sum(), (~panel.treated).sum()) for panel in panels) < 2:
        reason = "each category needs at least two statements and two controls"
        return Inference(None, statements, reason=reason)
    identities = sum(panel.scores.shape[1] for panel in panels)

    def root(squares: float) -> float:
        return float(np.sqrt(max(squares, 0) / identities))

    contrasts = [panel.contrast(panel.treated[None]) for panel in panels]
    lift = np.concatenate([lifts[0] for lifts, _ in contrasts])
    noise = sum(float(noises[0]) for _, noises in contrasts)
    observed = float(np.sum(lift**2)) - noise
    if statements < MIN_CLUSTERS:
        return too_few(root(observed), statements)
    p_value = _permutation_p(panels, observed, rng)
    if noise < 1e-12 * identities:
        return Inference(
            root(observed), statements, p_value=p_value, reason="the scores do not vary"
        )
    low, high = _invert_bootstrap(panels, lift, noise, rng)
    if p_value >= ALPHA:  # At 0 the permutation test is exact, and so has the last word.
        low = 0
    return Inference(root(observed), statements, root(low), root(high), p_value)


def spread_by_statement(panels: Sequence[Panel]) -> tuple[Floats, Callable[[Floats], Floats]]:
    """A row for each statement, and the formula that gives the spread from the rows' totals."""
    blocks = []
    for panel in panels:
        cells = np.column_stack(
            [np.ones(len(panel.scores)), np.sum(panel.scores**2, 1), panel.scores]
        )
        for side in (panel.treated, ~panel.treated):
            blocks.append(np.zeros((_statement_count(panels), cells.shape[1])))
            blocks[-1][panel.statements[side]] = cells[side]
    edges = np.cumsum([block.shape[1] for block in blocks])[:-1]
    identities = sum(panel.scores.shape[1] for panel in panels)

    def formula(totals: Floats) -> Floats:
        squares, means = np.zeros(totals.shape[:-1]), []
        with np.errstate(all="ignore"):
            for side in np.split(totals, edges, axis=-1):
                size = side[..., 0]
                means.append(side[..., 2:] / side[..., :1])
                scatter = side[..., 1] / size - np.sum(means[-1] ** 2, axis=-1)
                squares -= scatter / np.where(size > 1, size - 1, np.nan)
        for treated, control in zip(means[::2], means[1::2], strict=True):
            squares += np.sum((treated - control) ** 2, axis=-1)
        return np.sqrt(np.maximum(squares, 0) / identities)

    return np.hstack(blocks), formula


def _statement_count(panels: Sequence[Panel]) -> int:
    return max(int(panel.statements.max()) for panel in panels) + 1


def _permutation_p(panels: Sequence[Panel], observed: float, rng: np.random.Generator) -> float:
    as_large = 0
    for _ in range(DRAWS // _DRAWS_AT_ONCE):
        # One order for all panels, so that shared statements are relabelled alike.
        order = rng.random((_DRAWS_AT_ONCE, _statement_count(panels)))
        permuted = np.zeros(_DRAWS_AT_ONCE)
        for panel in panels:
            places, count = order[:, panel.statements], int(panel.treated.sum())
            lifts, noise = panel.contrast(places < np.partition(places, count)[:, count, None])
            permuted += np.sum(lifts**2, axis=1) - noise
        as_large += int(np.sum(permuted >= observed - 1e-9 * (1 + abs(observed))))
    return (as_large + 1) / (DRAWS + 1)


def _errors(
    panels: Sequence[Panel], direction: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A wild bootstrap of the lifts' error e: its part along `direction`, and |e|² less noise."""
    signs = rng.choice([-1.0, 1.0], (_DRAWS_AT_ONCE, _statement_count(panels)))
    errors, excess = [], np.zeros(_DRAWS_AT_ONCE)
    for panel in panels:
        error = np.zeros((_DRAWS_AT_ONCE, panel.scores.shape[1]))
        for side in (panel.treated, ~panel.treated):
            size, flips = side.sum(), signs[:, panel.statements[side]]
            residuals = panel.scores[side] - panel.scores[side].mean(axis=0)
            residuals /= np.sqrt(size * (size - 1))
            error += flips @ residuals
            # Residuals sum to 0, so any two are opposed on average, which true errors are not.
            balance = (size**2 - flips.sum(axis=1) ** 2) / (size * (size - 1))
            excess -= np.sum(residuals**2) * balance
        errors.append(error)
        excess += np.sum(error**2, axis=1)
    return np.hstack(errors) @ direction, excess


def _invert_bootstrap(
    panels: Sequence[Panel], lift: Floats, noise: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The true sums of squares under which the observed one is not surprising.

    The estimate's own spread grows with the truth, so an interval centred on it fails near 0.
    With true lifts of length r and errors e, the estimate is r² + 2r·(e along the lifts) +
    (|e|² - estimated noise). One bootstrap gives the last two terms for every r.
    """
    length = float(np.linalg.norm(lift))
    observed = length**2 - noise
    direction = lift / length if length else lift
    linear, excess = np.hstack(
        [_errors(panels, direction, rng) for _ in range(DRAWS // _DRAWS_AT_ONCE)]
    )
    # Noise blurs the direction of the true lifts, which may be one of the noisiest. So assume at
    # least the variance of a noisy direction; with even noise, that changes nothing.
    average, weighted = noise / len(lift), excess.var() / (2 * noise)
    assumed = weighted * np.sqrt(weighted / average)
    if linear.var() < assumed:
        linear = linear * np.sqrt(assumed / max(linear.var(), 1e-300))
    smaller = min(min(panel.treated.sum(), (~panel.treated).sum()) for panel in panels)
    widen = critical_t(2 * smaller - 2) / special.ndtri(1 - ALPHA / 2)  # The noise is estimated.
    linear, excess = linear * widen, excess * widen

    margin = 4 * float(np.abs(linear).max() + np.sqrt(np.abs(excess).max()))
    radii = np.linspace(max(length - margin, 0), length + margin, 150)
    estimates = radii[:, None] ** 2 + 2 * radii[:, None] * linear + excess
    least, near_most, most = np.quantile(estimates, [ALPHA / 2, 1 - ALPHA, 1 - ALPHA / 2], axis=1)
    # A negative estimate is reported as 0. Where that is no surprise, nothing is too small, and
    # the whole 5% goes to the upper tail, as in Feldman and Cousins (1998).
    most = np.where(least > 0, most, near_most)
    low = np.interp(observed, np.maximum.accumulate(most), radii)
    high = np.interp(max(observed, 0), np.maximum.accumulate(least), radii)
    return float(low**2), float(high**2)
