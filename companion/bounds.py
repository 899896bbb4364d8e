"""Lower bounds on the mean of non-negative values.

A bound *misses* when it lies above the true mean. The first four miss with probability at most
δ, whatever the distribution and the sample size. The last two only hope to.

Each takes a sample `x` of shape (n,), and returns a float. For an array with one bound for each of
R repeats, give `x` the shape (R, n), or pass one of

    repeats=R   `x` holds R samples of equal size, one after another;
    counts=C    repeat r holds x[i] C[r, i] times.

`@batched` sees to that, and supplies `sample`, whose sums and means run over each repeat.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from companion._batching import batched
from companion._guards import checks
from companion._numerics import dirichlet, roots
from companion._numerics.sample import Sample
from companion.arrays import Floats, Seed

# The shares of its wealth that each gambler stakes. They depend on neither n nor the data.
STAKES = checks.frozen(np.concatenate([0.5 ** np.arange(16, 0, -1), [0.75, 0.9, 0.99]]))


@batched
def hoeffding(sample: Sample, x: Floats, *, delta: float = 0.05, upper: float) -> Floats:
    """For n independent values x in [0, upper] (Hoeffding, 1963):

        mean − upper · sqrt(ln(1/δ) / 2n)

    `upper` must be known before the data is seen: the sample's maximum will not do.
    x has shape (n,), and the answer is a float. `bounds?` explains repeats and `sample`.
    """
    margin: Floats = upper * np.sqrt(-np.log(delta) / (2 * sample.n))
    return sample.mean(x) - margin


@batched
def empirical_bernstein(sample: Sample, x: Floats, *, delta: float = 0.05, upper: float) -> Floats:
    """For independent values in [0, upper], with sample deviation s (Maurer and Pontil, 2009):

        mean − s · sqrt(2 ln(2/δ) / n) − 7 · upper · ln(2/δ) / 3(n − 1)

    The range still counts, but its term shrinks as 1/n.
    x has shape (n,), and the answer is a float. `bounds?` explains repeats and `sample`.
    """
    n, log_term = sample.n, np.log(2) - np.log(delta)
    for_spread = sample.deviation(x) * np.sqrt(2 * log_term / n)
    for_the_unseen = 7 * upper * log_term / (3 * (n - 1))
    return np.asarray(sample.mean(x) - for_spread - for_the_unseen)


@batched
def betting(sample: Sample, x: Floats, *, delta: float = 0.05) -> Floats:
    """The largest m against which a team of gamblers multiplies its money by 1/δ.

        wealth(m) = the average over λ in STAKES of Π_i (1 − λ + λ·x_i/m)

    The 19 stakes are 2⁻¹⁶, …, ¼, ½, 0.75, 0.9 and 0.99. If the mean is m or less the game does not
    favour the gamblers, so by Ville's inequality their wealth ever reaches 1/δ with probability at
    most δ. The bound needs no upper limit and ignores the order of `x`. It holds when each value's
    distribution depends on earlier values (their mean staying the same), and when you look again
    as data arrives.

    x has shape (n,), and the answer is a float. `bounds?` explains repeats and `sample`.
    """
    sample, x = sample.thinned(x, 4000, keep_mean=True)  # for speed; it can only lose money

    def log_wealth(m: Floats) -> Floats:
        odds = x / m
        gamblers = [sample.sum(np.log(1 - stake + stake * odds)) for stake in STAKES]
        return np.asarray(np.logaddexp.reduce(gamblers) - np.log(len(STAKES)))

    return roots.largest_mean(log_wealth, at_least=-np.log(delta), sample=sample, x=x)


@batched
def gaffke(sample: Sample, x: Floats, *, delta: float = 0.05) -> Floats:
    """Add a 0 to the sample, and take the δ-quantile of its mean under flat Dirichlet weights.

        the m for which P(D_0·0 + D_1·x_1 + … + D_n·x_n ≤ m) = δ,    D ~ Dirichlet(1, …, 1)

    This is Gaffke's (2005) bound, and on 0/1 data it is Clopper and Pearson's. It is tighter
    than betting, but holds only for one look at independent values. Vlassis and Thomas (2026)
    proved that it does so for every distribution.

    x has shape (n,), and the answer is a float. `bounds?` explains repeats and `sample`.
    """
    sample, x = sample.thinned(x, 100_000, keep_mean=False)  # only if huge, and only downwards
    with_zero = np.insert(x, 0, 0, axis=1)  # here x has a row for each repeat
    how_often = np.insert(sample.counts, 0, 1, axis=1)
    return dirichlet.quantile_of_mean(with_zero, how_often, delta)


@batched
def student_t(sample: Sample, x: Floats, *, delta: float = 0.05) -> Floats:
    """mean − t·s/√n, where Student's distribution with n − 1 degrees of freedom has δ above t.

    s is the sample deviation. There is no guarantee unless x is normal.
    x has shape (n,), and the answer is a float. `bounds?` explains repeats and `sample`.
    """
    t = -special.stdtrit(sample.n - 1, delta)
    return np.asarray(sample.mean(x) - t * sample.deviation(x) / np.sqrt(sample.n))


@batched
def bootstrap(
    sample: Sample, x: Floats, *, delta: float = 0.05, rng: Seed = None, resamples: int = 2000
) -> Floats:
    """The δ-quantile of the means of samples redrawn from x with replacement. No guarantee.

    x has shape (n,), and the answer is a float. `bounds?` explains repeats and `sample`.
    """
    checks.count(resamples, "resamples")
    means = sample.resampled_means(x, resamples, np.random.default_rng(rng))
    return np.asarray(np.quantile(means, delta, axis=1))
