"""The mass of each mode: roughly by Laplace's method, and by adaptive importance sampling where modes are close.

Each mode has a multivariate t distribution that resembles it, and owns the points at which that, weighted by its
mass, is the highest. So even modes that overlap have a mass, and it can be compared with a count of draws.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayescompare.basics.arrays import Array, Indices
from bayescompare.methods.modes.climb import Fits
from bayescompare.methods.modes.regression import LOG_2PI, Regression
from bayescompare.model.noise import DOF_RATE

SAME_MODE_SDS = 2.0
"""Two normals that are closer than this make one hump."""
SHOULDER_SDS, SHALLOW_NATS = 5.0, 0.5
"""So do two peaks this close, with a valley between them no deeper than this."""
CLOSE_NATS = 12.0
"""Laplace's method is enough to dismiss a mode this far below the best."""
ROUGH_ERROR = 0.5
"""The typical error of Laplace's method here, in nats."""
TAIL_DOF, DRAWS, ADAPTATIONS = 5.0, 2000, 2
MOST_SAMPLED_PARAMETERS, FEWEST_EFFECTIVE_DRAWS = 60, 30


@dataclass(frozen=True, eq=False)
class Region:
    peak: int
    """The index of its fit."""
    centre: Array
    root: Array
    """Its product with a point's offset from the centre has unit scale."""
    log_mass: float
    log_mass_error: float = ROUGH_ERROR

    def whiten(self, points: Array) -> Array:
        return (points - self.centre) @ self.root.T

    def log_density(self, points: Array) -> Array:
        from scipy.special import gammaln

        size = len(self.centre)
        constant = gammaln((TAIL_DOF + size) / 2) - gammaln(TAIL_DOF / 2) - size * np.log(np.pi * TAIL_DOF) / 2
        squares = (self.whiten(points) ** 2).sum(axis=1)
        return constant + np.linalg.slogdet(self.root)[1] - (TAIL_DOF + size) / 2 * np.log1p(squares / TAIL_DOF)

    def draw(self, rng: np.random.Generator) -> Array:
        white = rng.standard_normal((len(self.centre), DRAWS)) / np.sqrt(rng.chisquare(TAIL_DOF, DRAWS) / TAIL_DOF)
        return self.centre + np.linalg.solve(self.root, white).T


def locate(regions: list[Region], points: Array) -> Indices:
    return np.argmax([region.log_mass + region.log_density(points) for region in regions], axis=0)


def distinct_regions(regression: Regression, peaks: Fits) -> list[Region]:
    """Heaviest first, without the peaks that are a shoulder of a heavier one."""
    kept: list[Region] = []
    for region in _heaviest_first([_laplace(regression, peaks, index) for index in range(len(peaks.bound))]):
        if not any(_is_shoulder(regression, region, heavier) for heavier in kept):
            kept.append(region)
    return kept


def _is_shoulder(regression: Regression, region: Region, heavier: Region) -> bool:
    distance = np.linalg.norm(heavier.whiten(region.centre))
    if distance > SHOULDER_SDS:
        return False
    heights = regression.log_density(np.linspace(heavier.centre, region.centre, 9))
    return bool(distance < SAME_MODE_SDS or heights.min() > heights[[0, -1]].min() - SHALLOW_NATS)


def _heaviest_first(regions: list[Region]) -> list[Region]:
    return sorted(regions, key=lambda region: -region.log_mass)


def _laplace(regression: Regression, peaks: Fits, index: int) -> Region:
    """A normal approximation from the Fisher information (Lange, Little and Taylor 1989)."""
    from scipy.linalg import block_diag

    fit = peaks.take(np.array([index]))
    dof, log_beta = float(np.exp(fit.log_dof[0])), fit.log_beta[0]
    # EM takes the row weights as known, which overstates what the rows say about w.
    information = (dof + 1) / (dof + 3)
    em_root, root = (
        regression.triangles(share * fit.row_weights, fit.log_ratios)[0, :, :-1] for share in (1.0, information)
    )
    widening = np.log(np.abs(em_root.diagonal() / root.diagonal())).sum()

    pulls = np.exp(fit.log_precisions[0]) * (fit.coefficients[0] ** 2 @ regression.membership) / 2
    curvatures = [
        max(pull + float(prior.slope_and_curvature(log_precision)[1]), 0.25)
        for prior, pull, log_precision in zip(regression.priors, pulls, fit.log_precisions[0], strict=True)
    ]
    spare = max(regression.rows - regression.flat - 2 * pulls.sum(), 1.0)
    noise = spare * _noise_information(dof) + np.diag([0.0, DOF_RATE * dof])
    if regression.beta_prior is None:
        noise = noise[1:, 1:]
    else:
        noise[0, 0] += regression.beta_prior.slope_and_curvature(log_beta)[1]
    logs_root = np.linalg.cholesky(block_diag(np.diag(curvatures), noise)).T
    log_volume = len(logs_root) * LOG_2PI / 2 - np.log(logs_root.diagonal()).sum()
    centre = regression.pack(fit.coefficients, fit.log_precisions, fit.log_beta, fit.log_dof)[0]
    log_mass = float(fit.bound[0] + widening + log_volume)
    return Region(index, centre, block_diag(np.exp(log_beta / 2) * root, logs_root), log_mass)


def _noise_information(dof: float) -> Array:
    """One row's Fisher information about (ln β, ln ν)."""
    from scipy.special import polygamma

    trigammas = polygamma(1, dof / 2) - polygamma(1, (dof + 1) / 2)
    in_dof = dof**2 * trigammas / 4 - dof * (dof + 5) / (2 * (dof + 1) * (dof + 3))
    shared = dof / ((dof + 1) * (dof + 3))
    return np.array([[dof / (2 * (dof + 3)), shared], [shared, in_dof]])


def weigh(regression: Regression, regions: list[Region], rng: np.random.Generator) -> list[Region]:
    """Heaviest first, with better masses for those that are close to the heaviest."""
    close = [region for region in regions if region.log_mass > regions[0].log_mass - CLOSE_NATS]
    if len(close) == 1:
        return regions
    if len(close[0].centre) <= MOST_SAMPLED_PARAMETERS:
        sampled = close
        for _ in range(ADAPTATIONS):
            sampled = _importance_sample(regression, sampled, rng, adapt=True)
        sampled = _heaviest_first(_importance_sample(regression, sampled, rng, adapt=False))
        if sampled[0].log_mass_error < FEWEST_EFFECTIVE_DRAWS**-0.5:
            return _heaviest_first(sampled + regions[len(close) :])
    # In many dimensions small errors in the scales would decide every point's mode, so all share the same ones.
    return [replace(region, root=regions[0].root) for region in regions]


def _importance_sample(
    regression: Regression, regions: list[Region], rng: np.random.Generator, adapt: bool
) -> list[Region]:
    """Draw from all the regions as one mixture, and give each the mass of the points that it owns."""
    points = np.vstack([region.draw(rng) for region in regions])
    densities = np.array([region.log_density(points) for region in regions])
    with np.errstate(invalid="ignore", divide="ignore"):  # far out in the tails the density overflows
        log_joint = np.nan_to_num(regression.log_density(points), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
    log_weights = log_joint - np.logaddexp.reduce(densities, axis=0) - np.log(DRAWS)
    owners, weighed = locate(regions, points), []
    for index, region in enumerate(regions):
        owned = (owners == index) & np.isfinite(log_weights)
        if not owned.any():
            continue
        log_mass = float(np.logaddexp.reduce(log_weights[owned]))
        weights = np.exp(log_weights[owned] - log_mass)
        adapted = _match_moments(region, points[owned], weights) if adapt else region
        weighed.append(replace(adapted, log_mass=log_mass, log_mass_error=float(np.linalg.norm(weights))))
    return weighed


def _match_moments(region: Region, points: Array, weights: Array) -> Region:
    """Move towards the weighted points' mean and covariance, as far as their effective number justifies."""
    size, effective = len(region.centre), 1 / (weights @ weights)
    trust = effective / (effective + 2 * size)
    mean = weights @ points
    white = (points - mean) @ region.root.T
    covariance = trust * (white.T * weights) @ white + (1 - trust) * np.eye(size)
    root = np.linalg.solve(np.linalg.cholesky(covariance), region.root)
    return replace(region, centre=region.centre + trust * (mean - region.centre), root=root)
