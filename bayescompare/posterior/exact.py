"""The exact posterior of the weights and of new targets, by quadrature over the precisions.

A surprising row pulls the precisions off the nodes. It is scored as p(t and that row)/p(t), by an integral of its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bayescompare.algebra.lattice import Integrand, Lattice, integrate_lattice
from bayescompare.algebra.left_out import DenseRows, LeftOut
from bayescompare.algebra.one_row import Downdates, Updates
from bayescompare.algebra.problem import Problem
from bayescompare.algebra.quadrature import (
    FOR_INTEGRALS,
    FOR_QUANTILES,
    ScatteredError,
    extend_for_variances,
    integrate,
    on_a_line,
)
from bayescompare.algebra.solver import Gaussians, Variances
from bayescompare.algebra.spectral import split
from bayescompare.algebra.spectrum import LOG_2PI
from bayescompare.basics.arrays import Array, row_blocks
from bayescompare.model.priors import Priors
from bayescompare.posterior.mixture import Mixture, normal_cdf
from bayescompare.posterior.posteriors import Conditional, Query, RowScores
from bayescompare.posterior.precisions import Points
from bayescompare.posterior.tabulated import Grid, Grids

MOST_ON_EDGE = 2e-4
"""A row that moves more than this share of the posterior to the lattice's edge needs nodes of its own."""
SMALL_SHIFT = 0.005
"""Of a hyperprior's log scale. Its cube is the error of a second-order expansion."""


@dataclass(frozen=True, eq=False)
class Exact(Conditional):
    priors: Priors

    @property
    def log_evidence(self) -> float:
        raise NotImplementedError

    @property
    def ratio_nodes(self) -> Variances:
        """One point for each λ, at the mean of 1/β there. That suffices for variances, which are linear in 1/β."""
        raise NotImplementedError

    def leave_out(self, problem: Problem, rows: LeftOut) -> RowScores:
        """p(all rows)/p(the other rows), both under the other rows' hyperprior. NaN where a row needs a real refit."""
        raise NotImplementedError

    @cached_property
    def _at_ratio_nodes(self) -> tuple[Variances, Gaussians]:
        nodes = self.ratio_nodes
        return nodes, self.solver.weights_given(nodes)

    def _mixture_at_ratio_nodes(self, query: Query) -> Mixture:
        nodes, gaussians = self._at_ratio_nodes
        return self.with_the_rest(query, *gaussians.moments(query.vectors, query.flat), nodes)

    def finite_variance(self, query: Query) -> Array:
        return self._mixture_at_ratio_nodes(query).variance()


def exact_posterior(problem: Problem, priors: Priors) -> Exact:
    solver = problem.solver
    if on_a_line(solver):
        return ExactOnLine(solver, Grid(integrate(problem.spectrum, priors, FOR_QUANTILES)), priors)
    landmarks = np.empty((0, len(solver.sizes))) if problem.maxima is None else problem.maxima.log_ratio
    integrand = Integrand(problem.count, solver.terms, priors, solver)
    return ExactOnLattice(solver, Grids(integrate_lattice(integrand, landmarks), integrand), priors)


@dataclass(frozen=True, eq=False)
class ExactOnLine(Exact):
    """For one group."""

    precisions: Grid

    @property
    def log_evidence(self) -> float:
        return self.precisions.nodes.log_evidence.item()

    @property
    def ratio_nodes(self) -> Variances:
        spectrum = self.solver.spectrum
        least_log_ratio = spectrum.span[0] if self.unbounded_groups else -np.inf
        nodes = extend_for_variances(spectrum, self.priors, self.precisions.nodes, least_log_ratio)
        mass = nodes.mass[0].sum(axis=1)
        kept = mass > 0
        noise = (nodes.mass[0] * np.exp(-nodes.log_beta[0])).sum(axis=1)[kept] / mass[kept]
        return Variances((noise * np.exp(-nodes.log_ratio[kept]))[:, None], noise, mass[kept])

    def score(self, query: Query, target: Array) -> RowScores:
        scores = super().score(query, target)
        surprising = np.flatnonzero(np.abs(scores.pit - 0.5) > 0.498)
        for block in row_blocks(len(surprising), 2000):
            part, spectrum = query.take(surprising[block]), self.solver.spectrum
            coordinates, outside = split(spectrum, self.projected(part))
            residual = target[surprising[block]] - part.flat @ self.flat_fit.target
            updates = Updates(spectrum, coordinates, outside + part.unseen[:, 0], self.noise_share(part), residual)
            scores.log_density[surprising[block]] = self._with_each(updates) - self.log_evidence
        return scores._replace(support=np.full(len(target), np.inf))

    def _with_each(self, updates: Updates) -> Array:
        try:
            return integrate(updates, self.priors, FOR_INTEGRALS).log_evidence
        except ScatteredError:
            if len(updates.target) == 1:
                raise
            return np.concatenate(
                [self._with_each(updates.take(np.array([row]))) for row in range(len(updates.target))]
            )

    @np.errstate(over="ignore")
    def leave_out(self, problem: Problem, rows: LeftOut) -> RowScores:
        assert isinstance(rows, DenseRows)
        priors, downdates = problem.priors_without(rows), Downdates(problem.spectrum, rows)
        try:
            others = integrate(downdates, priors, FOR_INTEGRALS)
            log_density = integrate(problem.spectrum, priors, FOR_INTEGRALS).log_evidence - others.log_evidence
        except ScatteredError:
            return RowScores(*np.full((4, len(rows)), np.nan))
        error, precision = downdates.error_and_precision(others.log_ratio)
        mean = -np.einsum("rgx,rg->r", others.mass, error / precision)
        standardized = (error / np.sqrt(precision))[..., None] * np.exp(others.log_beta / 2)
        pit = np.einsum("rgx,rgx->r", others.mass, normal_cdf(standardized))
        return RowScores(log_density, mean, pit, np.full(len(mean), np.inf))


@dataclass(frozen=True, eq=False)
class ExactOnLattice(Exact):
    """For two or three groups, or a known β. Quantiles come from a sample of the nodes, and all else from them all."""

    precisions: Grids

    @property
    def lattice(self) -> Lattice:
        return self.precisions.lattice

    @property
    def log_evidence(self) -> float:
        return self.lattice.log_evidence

    @property
    def ratio_nodes(self) -> Variances:
        lattice = self.lattice
        mass = np.bincount(lattice.node, lattice.mass)
        noise = np.bincount(lattice.node, lattice.mass * np.exp(-lattice.log_beta)) / mass
        return Variances(noise[:, None] * np.exp(-lattice.log_ratios), noise, mass)

    @property
    def weight_mean(self) -> Array:
        return self._at_ratio_nodes[1].mean

    def draw_precisions(self, rng: np.random.Generator, thin: int) -> Points:
        return self.precisions.draw(rng, thin)

    def _at_joint_nodes(self, error: Array, variance: Array) -> tuple[Array, Array]:
        """The log density and the standard score of errors that have variance/β at each λ, as rows × joint nodes."""
        node, log_beta = self.lattice.node, self.lattice.log_beta
        standardized = (error / np.sqrt(variance))[:, node] * np.exp(log_beta / 2)
        return (log_beta - LOG_2PI - np.log(variance)[:, node] - standardized**2) / 2, standardized

    def _reweighed(self, log_factor: Array) -> tuple[Array, Array]:
        """For each row, ln E[factor], and the nodes' masses times the factor. NaN if too much is then on the edge."""
        peak = log_factor.max(axis=1, keepdims=True)
        mass = np.exp(log_factor - peak) * self.lattice.mass
        total = mass.sum(axis=1)
        covered = mass @ self.lattice.on_edge <= MOST_ON_EDGE * total
        return np.where(covered, peak[:, 0] + np.log(total), np.nan), mass / total[:, None]

    def score(self, query: Query, target: Array) -> RowScores:
        mixture, noise = self._mixture_at_ratio_nodes(query), self._at_ratio_nodes[0].noise
        error, variance = target[:, None] - mixture.location, mixture.scale**2 / noise
        log_density, pit = np.empty((2, len(target)))
        for rows in row_blocks(len(target), len(self.lattice.mass), least=1):
            at_nodes, standardized = self._at_joint_nodes(error[rows], variance[rows])
            log_density[rows], pit[rows] = self._reweighed(at_nodes)[0], normal_cdf(standardized) @ self.lattice.mass
        for row in np.flatnonzero(np.isnan(log_density)):
            log_density[row] = self._with_row(query.take(slice(row, row + 1)), target[row]) - self.log_evidence
        return RowScores(log_density, self.mean(query), pit, np.full(len(target), np.inf))

    def _with_row(self, query: Query, target: float) -> float:
        integrand = self.precisions.integrand
        larger = replace(integrand, count=integrand.count + 1, terms=partial(self._terms_with_row, query, target))
        return integrate_lattice(larger, self.lattice.peaks).log_evidence

    def _terms_with_row(self, query: Query, target: float, log_ratios: Array) -> tuple[Array, Array]:
        ones = np.ones(len(log_ratios))
        points = Variances(np.exp(-log_ratios), ones, ones)
        predictive = self.with_the_rest(
            query, *self.solver.weights_given(points).moments(query.vectors, query.flat), points
        )
        misfit, complexity = self.solver.terms(log_ratios)
        scale = predictive.scale[0]
        return misfit + ((target - predictive.location[0]) / scale) ** 2, complexity + 2 * np.log(scale)

    @cached_property
    def _joint_ratios(self) -> Array:
        return self.lattice.log_ratios[self.lattice.node]

    @cached_property
    def _own_log_prior(self) -> Array:
        return self.priors.log_density(self._joint_ratios, self.lattice.log_beta)

    @cached_property
    def _prior_derivatives(self) -> tuple[Array, Array]:
        """The log hyperprior's slope and curvature, as joint nodes × precisions: each α, and then β if it is free."""
        log_beta = self.lattice.log_beta[:, None]
        parts = [self.priors.alpha.slope_and_curvature(self._joint_ratios + log_beta)]
        if self.priors.beta is not None:
            parts.append(self.priors.beta.slope_and_curvature(log_beta))
        slopes, curvatures = zip(*parts, strict=True)
        return np.hstack(slopes), np.hstack(curvatures)

    def _change_of_prior(self, others: Priors, rows: int) -> Array:
        """In its log, as rows × joint nodes. One row of many moves its scales so little that two terms suffice."""
        (slope, curvature), groups = self._prior_derivatives, self._joint_ratios.shape[1]
        shift = np.empty((rows, slope.shape[1]))
        shift[:, None, :groups] = others.alpha.offset - self.priors.alpha.offset
        if others.beta is not None and self.priors.beta is not None:
            shift[:, groups:] = others.beta.offset - self.priors.beta.offset
        if np.abs(shift).max() < SMALL_SHIFT:
            return shift @ slope.T - shift**2 / 2 @ curvature.T
        return others.log_density(self._joint_ratios, self.lattice.log_beta) - self._own_log_prior

    def leave_out(self, problem: Problem, rows: LeftOut) -> RowScores:
        lattice = self.lattice
        error, precision = self.solver.leave_out(rows, lattice.log_ratios)
        log_density, mean, pit = np.empty((3, len(rows)))
        for block in row_blocks(len(rows), len(lattice.mass), least=1):
            miss = error[block] / precision[block]
            at_nodes, standardized = self._at_joint_nodes(miss, 1 / precision[block])
            new_prior = self._change_of_prior(problem.priors_without(rows.take(block)), len(miss))
            of_others, mass = self._reweighed(new_prior - at_nodes)
            log_density[block] = self._reweighed(np.broadcast_to(new_prior, at_nodes.shape))[0] - of_others
            mean[block] = -np.einsum("rj,rj->r", mass, miss[:, lattice.node])
            pit[block] = np.einsum("rj,rj->r", mass, normal_cdf(standardized))
        return RowScores(log_density, mean, pit, np.full(len(rows), np.inf))
