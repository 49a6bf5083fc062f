"""How far a fit is from full Bayes."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.data.dataset import Dataset
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.marginals import Prediction, combinations
from bayescompare.posterior.mixture import Mixture

KL_ROWS, KL_COMPONENTS = 50, 1000
CHECKED_LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
MONTE_CARLO_ERRORS = 4.0


@dataclass(frozen=True)
class GroupDistance:
    ratio_percentile: float
    """Where the median α/β lies in the reference's posterior, from 0 to 100."""
    ratio_width: float
    """The length of the 90% interval of ln α/β, over the reference's."""


@dataclass(frozen=True)
class Distance:
    ratio_percentile: float
    ratio_width: float
    """Both as in `GroupDistance`, for the first group."""
    weight_shift: float
    """The largest shift of a weight's mean, in the reference's sds."""
    sd_ratio_min: float
    sd_ratio_max: float
    kl: float
    """KL(reference ‖ fit) between predictive distributions, averaged over rows."""
    groups: dict[str, GroupDistance] = field(default_factory=dict)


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

    def _kl(self, fit: Fit) -> float:
        targets, log_density, mass = self._quadrature
        other = _log_densities(_mixture(fit.predict(self._rows)), targets)
        if not np.isfinite(other).all():
            return math.inf
        # The added e^x − 1 integrates to zero. It makes every term positive and cancels most of the rule's error.
        gap = other - log_density
        return float((mass * (np.expm1(np.minimum(gap, 700)) - gap)).sum(axis=0).mean())

    @np.errstate(divide="ignore")
    def group_distances(self, fit: Fit) -> dict[str, GroupDistance]:
        found = {}
        for index, (name, (_, _, ratio)) in enumerate(fit.groups.items()):
            percentile = self.fit.posterior.precisions.ratio_percentile(float(np.log(ratio.median)), index)
            width, full = (
                0.0 if ratio.q05 == ratio.q95 else math.log(ratio.q95 / ratio.q05),
                self.fit.groups[name].ratio,
            )
            found[name] = GroupDistance(percentile, width / math.log(full.q95 / full.q05))
        return found

    def distance(self, fit: Fit) -> Distance:
        reference, groups = self.fit, self.group_distances(fit)
        (mean, sd), (own_mean, own_sd) = _weight_moments(reference, reference), _weight_moments(fit, reference)
        return Distance(
            **vars(next(iter(groups.values()))),
            weight_shift=float((np.abs(own_mean - mean) / sd).max()),
            sd_ratio_min=float((own_sd / sd).min()),
            sd_ratio_max=float((own_sd / sd).max()),
            kl=self._kl(fit),
            groups=groups,
        )

    def monte_carlo_errors(self, fit: Fit) -> float:
        """The largest miss of a chain's quantiles of α/β, in Monte Carlo standard errors."""
        from arviz_stats.base import array_stats

        points, misses = fit.posterior.precisions.draw(np.random.default_rng(0)), []
        for group in range(len(fit.groups)):
            draws = points.logs("ratio", group)
            quantiles = self.fit.posterior.precisions.log_quantiles("ratio", CHECKED_LEVELS, group)
            for level, quantile in zip(CHECKED_LEVELS, quantiles, strict=True):
                ess = min(float(array_stats.ess(draws, method="quantile", prob=level)), draws.size)
                misses.append(abs(np.mean(draws <= quantile) - level) / math.sqrt(level * (1 - level) / ess))
        return float(np.nan_to_num(misses, nan=np.inf, posinf=np.inf).max())  # stuck chains have no ESS


def _weight_moments(fit: Fit, reference: Fit) -> tuple[Array, Array]:
    """Where the reference's sds do not exist, as for a group with two levels, those of what the data saw."""
    exist = np.isfinite(reference.weights.sd).all()
    weights = fit.weights if exist else combinations(fit.posterior, fit.problem.design, fit.problem.seen_directions)
    return weights.mean, weights.sd


def _mixture(prediction: Prediction) -> Mixture:
    return prediction.posterior.mixture(prediction.query(slice(0, len(prediction)))).thinned(KL_COMPONENTS)


def _log_densities(mixture: Mixture, targets: Array) -> Array:
    return np.array([mixture.log_density(line)[0] for line in targets])
