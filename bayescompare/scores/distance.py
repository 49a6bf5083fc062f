"""How far a fit is from full Bayes."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Prediction
from bayescompare.posterior.mixture import Mixture
from bayescompare.scores.intervals import LENGTH_RATIOS, Differing, find_differing, length_ratios, median_shifts
from bayescompare.scores.monte_carlo import halves, is_sampled, percentile_error
from bayescompare.scores.terms import Terms

KL_ROWS, KL_COMPONENTS = 50, 1000
CHECKED_LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
MONTE_CARLO_ERRORS = 4.0
LARGEST_KL = 0.01


@dataclass(frozen=True)
class GroupDistance:
    ratio_percentile: float
    """Where the median α/β lies in the reference's posterior, from 0 to 100."""
    ratio_width: float
    """The length of the 90% interval of ln α/β, over the reference's."""
    percentile_error: float = 0.0
    """The percentile's Monte Carlo standard error."""


@dataclass(frozen=True)
class Distance:
    """How far one fit is from full Bayes. The "weights" here are the terms that users read: see `terms`."""

    ratio_percentile: float
    ratio_width: float
    """Both as in `GroupDistance`, for the first group."""
    weight_shift: float
    """The largest shift of a median, in sds of a normal whose 90% interval is as long as the reference's."""
    sd_ratio_min: float
    sd_ratio_max: float
    """The least and greatest length of a 90% interval, over the reference's."""
    kl: float
    """KL(reference ‖ fit) between predictive distributions, averaged over rows."""
    groups: dict[str, GroupDistance] = field(default_factory=dict)
    kl_error: float = 0.0
    """The KL that Monte Carlo error alone would give. It is measured only where KL is large enough to matter."""
    intervals: Differing | None = None
    """None in a result of format 1, whose shift and ratios are of the weights' means and sds."""

    @property
    def lengths_within_limits(self) -> bool:
        """Whether every interval's length passes, with no allowance for Monte Carlo error."""
        return LENGTH_RATIOS[0] <= self.sd_ratio_min and self.sd_ratio_max <= LENGTH_RATIOS[1]

    @property
    def measures(self) -> dict[str, float]:
        """The single numbers, by name."""
        names = ("ratio_percentile", "ratio_width", "weight_shift", "sd_ratio_min", "sd_ratio_max", "kl")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, eq=False)
class Reference:
    """The fit that stands for full Bayes, and the rows at which predictions are compared."""

    fit: Fit
    data: Dataset

    @cached_property
    def _rows(self) -> Dataset:
        return self.data.take(np.linspace(0, len(self.data) - 1, min(len(self.data), KL_ROWS)).astype(np.intp))

    @cached_property
    def _quadrature(self) -> tuple[Array, Array, Array]:
        """Targets that cover each row's predictive, tails included, with their log densities and masses."""
        mixture = _mixture(self.fit.predict(self._rows))
        reach = 25 if mixture.dof is not None else 15 if self.fit.problem.count < 20 else 9
        steps = 0.4 * np.arange(-reach, reach + 1)
        spread = np.exp(np.log(mixture.scale) @ mixture.weight)
        centre = mixture.location @ mixture.weight
        spread = np.hypot(spread, np.abs(mixture.location - centre[:, None]) @ mixture.weight)
        targets = centre + spread * np.sinh(steps)[:, None]
        log_density = _log_densities(mixture, targets)
        mass = np.exp(log_density - log_density.max(axis=0)) * np.cosh(steps)[:, None]
        return targets, log_density, mass / mass.sum(axis=0)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.fit)

    def _kl(self, mixture: Mixture) -> float:
        targets, log_density, mass = self._quadrature
        return _divergence(mass, log_density, _log_densities(mixture, targets))

    def _kl_error(self, mixture: Mixture) -> float:
        """Each half of some draws is about as far from them all as they are from the truth."""
        targets, _, mass = self._quadrature
        whole = _log_densities(mixture, targets)
        errors = [_divergence(mass, whole, _log_densities(half, targets)) for half in halves(mixture)]
        return min(errors) if math.isfinite(min(errors)) else 0.0

    @np.errstate(divide="ignore")
    def group_distances(self, fit: Fit) -> dict[str, GroupDistance]:
        found = {}
        for index, (name, (_, _, ratio)) in enumerate(fit.groups.items()):
            log_ratio, full = float(np.log(ratio.median)), self.fit.groups[name].ratio
            width = 0.0 if ratio.q05 == ratio.q95 else float(np.log(ratio.q95) - np.log(ratio.q05))
            found[name] = GroupDistance(
                self.fit.posterior.precisions.ratio_percentile(log_ratio, index),
                width / math.log(full.q95 / full.q05),
                math.hypot(*(percentile_error(each, log_ratio, index) for each in (self.fit, fit))),
            )
        return found

    def distance(self, fit: Fit) -> Distance:
        groups, terms = self.group_distances(fit), Terms(fit)
        first = next(iter(groups.values()), GroupDistance(50.0, 1.0))
        ratios, shifts = (
            length_ratios(terms.central, self.terms.central),
            median_shifts(terms.central, self.terms.central),
        )
        mixture = _mixture(fit.predict(self._rows))
        kl, kl_error = self._kl(mixture), 0.0
        if LARGEST_KL <= kl < math.inf:
            if is_sampled(fit):
                kl_error += self._kl_error(mixture)
            if is_sampled(self.fit):
                kl_error += self._reference_kl_error
        return Distance(
            first.ratio_percentile,
            first.ratio_width,
            weight_shift=float(np.abs(shifts).max()),
            sd_ratio_min=float(ratios.min()),
            sd_ratio_max=float(ratios.max()),
            kl=kl,
            groups=groups,
            kl_error=kl_error,
            intervals=find_differing(terms, self.terms),
        )

    @cached_property
    def _reference_kl_error(self) -> float:
        return self._kl_error(_mixture(self.fit.predict(self._rows)))

    def monte_carlo_errors(self, fit: Fit) -> float:
        """The largest miss of a chain's quantiles of α/β, in Monte Carlo standard errors.

        The largest of very many misses is larger by chance, so past three groups it is discounted for their number.
        """
        misses = [0.0]
        for group in range(len(fit.groups)):
            quantiles = self.fit.posterior.precisions.log_quantiles("ratio", CHECKED_LEVELS, group)
            draws = _log_ratio_draws(fit, group)
            chains = [draws, _log_ratio_draws(self.fit, group)] if is_sampled(self.fit) else [draws]
            for level, quantile in zip(CHECKED_LEVELS, quantiles, strict=True):
                variance = sum(level * (1 - level) / _quantile_ess(each, level) for each in chains)
                misses.append(abs(np.mean(draws <= quantile) - level) / math.sqrt(variance))
        largest = float(np.nan_to_num(misses, nan=np.inf, posinf=np.inf).max())  # stuck chains have no ESS
        return math.sqrt(max(largest**2 - 2 * math.log(max(len(fit.groups) / 3, 1)), 0))


def _log_ratio_draws(fit: Fit, group: int) -> Array:
    return fit.posterior.precisions.draw(np.random.default_rng(0)).logs("ratio", group)


def _quantile_ess(draws: Array, level: float) -> float:
    from arviz_stats.base import array_stats

    return min(float(array_stats.ess(draws, method="quantile", prob=level)), draws.size)


def _divergence(mass: Array, log_density: Array, other: Array) -> float:
    if not np.isfinite(other).all():
        return math.inf
    # The added e^x − 1 integrates to zero. It makes every term positive and cancels most of the rule's error.
    gap = other - log_density
    return float((mass * (np.expm1(np.minimum(gap, 700)) - gap)).sum(axis=0).mean())


def _mixture(prediction: Prediction) -> Mixture:
    return prediction.posterior.mixture(prediction.query(slice(0, len(prediction)))).thinned(KL_COMPONENTS)


def _log_densities(mixture: Mixture, targets: Array) -> Array:
    return np.array([mixture.log_density(line)[0] for line in targets])
