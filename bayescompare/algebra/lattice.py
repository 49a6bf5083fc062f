"""Integrals of the posterior over up to three ratios λ_g and β, by the trapezoid rule.

Towards an sd of zero the posterior of ln λ falls only slowly, over tens of units. But it is an even function of the sd,
so on the axis u, with 1/√λ = scale·sinh u, it is smooth through zero and has no tail there, and far from zero u is a
logarithm. The rule then converges geometrically. Nodes spread outwards from the posterior's peaks until it is
negligible, so a curved ridge costs no more than its own volume.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from bayescompare.algebra.ridge import find_ridge, log_posterior, require_computable
from bayescompare.algebra.solver import Solver
from bayescompare.basics.arrays import Array, Indices, Mask
from bayescompare.model.priors import Priors

type Terms = Callable[[Array], tuple[Array, Array]]
"""Q and D at points × groups of ln λ."""

MOST_GROUPS = 3
DEPTH, MARGIN = 15.0, 5.0
"""Nodes spread until they are DEPTH nats below the peak. Those up to MARGIN lower still are kept, as the edge."""
BULK_DEPTH = 2.5
VARIANCE_DEPTH = 9.0
"""Likewise for the posterior times a group's variance, whose tail is longer."""
LARGEST_STEP, STEP_IN_SDS = 0.35, 0.8
FARTHEST = 150.0
CALL_COST, NODE_COST, MOST_LAYERS_AHEAD = 400_000, 1000, 4
"""The overheads of an evaluation and of each node in it, in multiplications."""
MOST_NODES = 400_000
PLACES = 1 << 20
"""An axis's index is below this, so that three of them make one integer."""


@dataclass(frozen=True, eq=False)
class Axes:
    """Node i of a group lies at u = (i + ½)·step."""

    scale: Array
    step: Array

    def log_ratios(self, index: Array | Indices) -> Array:
        return log_ratio_at((index + 0.5) * self.step, self.scale)

    def log_cell(self, index: Array | Indices) -> Array:
        """The log of a node's volume in ln λ."""
        return np.log(2 * self.step / np.tanh((index + 0.5) * self.step)).sum(axis=-1)

    def nearest(self, log_ratios: Array) -> Indices:
        position = np.arcsinh(np.exp(np.minimum(-log_ratios / 2, FARTHEST)) / self.scale)
        return (np.minimum(position, FARTHEST) / self.step).astype(np.intp)


def log_ratio_at(position: Array, scale: Array | float) -> Array:
    with np.errstate(divide="ignore"):
        return -2 * np.log(scale * np.sinh(np.abs(position)))


@dataclass(frozen=True, eq=False)
class Lattice:
    """Nodes in λ, and joint nodes that each pair one of those with a multiple of `beta_step` as ln β."""

    axes: Axes
    index: Indices
    """Nodes × groups."""
    misfit: Array
    beta_step: float
    node: Indices
    beta_index: Indices
    mass: Array
    """Of each joint node. It sums to one."""
    log_evidence: float

    @cached_property
    def log_ratios(self) -> Array:
        return self.axes.log_ratios(self.index)

    @cached_property
    def log_beta(self) -> Array:
        return self.beta_index.astype(np.float64) * self.beta_step

    @cached_property
    def peaks(self) -> Array:
        """ln λ at each node with more mass than its neighbours, as landmarks for a related integral."""
        strides = PLACES ** np.arange(self.index.shape[1])
        codes, mass = self.index @ strides, np.bincount(self.node, self.mass)
        beside = codes + np.append(strides, -strides)[:, None]
        places = np.minimum(np.searchsorted(codes, beside), len(codes) - 1)
        is_peak = (mass >= np.where(codes[places] == beside, mass[places], 0)).all(axis=0)
        return self.log_ratios[is_peak & (mass > mass.max() * math.exp(-DEPTH - MARGIN))]

    @cached_property
    def on_edge(self) -> Mask:
        return self.mass < self.mass.max() * math.exp(-DEPTH)


@dataclass(frozen=True, eq=False)
class Integrand:
    count: int
    terms: Terms
    priors: Priors
    solver: Solver
    """Of these data, or of nearly the same. It only sets scales."""


@dataclass(eq=False)
class Survey:
    """The nodes of one set of axes that have been evaluated so far, in the order of their codes."""

    integrand: Integrand
    axes: Axes
    codes: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    values: Array = field(default_factory=lambda: np.empty((0, 5)))
    """The log mass, Q, D, the best ln β and the curvature there."""

    @cached_property
    def strides(self) -> Indices:
        return PLACES ** np.arange(len(self.axes.step))

    def index(self, codes: Indices) -> Indices:
        return codes[..., None] // self.strides % PLACES

    def neighbours(self, codes: Indices) -> Indices:
        """2 × groups × nodes. Below the first node lies its mirror image, which is itself."""
        below = codes - self.strides[:, None] * (self.index(codes).T > 0)
        return np.array([below, codes + self.strides[:, None]])

    def log_mass(self, codes: Indices) -> Array:
        if len(new := self._unseen(codes)):
            self._evaluate(np.unique(new))
        return self.values[np.searchsorted(self.codes, codes), 0]

    def _unseen(self, codes: Indices) -> Indices:
        return codes[np.append(self.codes, -1)[np.searchsorted(self.codes, codes)] != codes]

    def _evaluate(self, codes: Indices) -> None:
        integrand, index = self.integrand, self.index(codes)
        if len(self.codes) > MOST_NODES or (index * self.axes.step > FARTHEST).any() or index.max() >= PLACES - 2:
            raise FloatingPointError("The posterior of the groups' sds is too scattered to integrate. Use nuts.")
        log_ratios = self.axes.log_ratios(index)
        ridge = find_ridge(integrand.count, *integrand.terms(log_ratios), integrand.priors, log_ratios)
        log_mass = ridge.log_marginal + self.axes.log_cell(index)
        values = np.column_stack([log_mass, ridge.misfit, ridge.complexity, ridge.log_beta, ridge.curvature])
        places = np.searchsorted(self.codes, codes)
        self.codes, self.values = np.insert(self.codes, places, codes), np.insert(self.values, places, values, axis=0)

    def climb(self, log_ratios: Array) -> Indices:
        """The peaks above those points, by strides that double while they help."""
        codes, reach = np.unique(self.axes.nearest(log_ratios) @ self.strides), 4
        moves = np.vstack([np.zeros(len(self.strides)), np.eye(len(self.strides)), -np.eye(len(self.strides))])
        while reach:
            tried = np.maximum(self.index(codes)[:, None] + reach * moves.astype(np.intp), 0) @ self.strides
            best = self.log_mass(tried).argmax(axis=1)
            codes = np.unique(tried[np.arange(len(tried)), best])
            reach = reach if best.any() else reach // 2
        return codes

    def bends(self, codes: Indices) -> Array:
        """Minus the second differences, as groups × nodes."""
        return np.maximum(2 * self.log_mass(codes) - self.log_mass(self.neighbours(codes)).sum(axis=0), 1e-9)

    def sharpness(self, codes: Indices) -> Array:
        """For each axis, the largest step in units of the posterior's sd along it."""
        return np.sqrt(self.bends(codes).max(axis=1))

    def spread(self) -> None:
        """Evaluate the neighbours of every node that matters, until none is left, and drop all other nodes."""
        # A direction's variance stops growing once the data hold it. One that they never saw has no such limit.
        solver, prior = self.integrand.solver, self.integrand.priors.alpha
        least = np.full(len(solver.sizes), -np.inf)
        for group, (size, eigenvalues) in enumerate(zip(solver.sizes, solver.group_eigenvalues, strict=True)):
            if len(eigenvalues) == size or prior.variance_is_unbounded(len(eigenvalues)):
                least[group] = math.log(eigenvalues[-1]) if len(eigenvalues) else FARTHEST
        while True:
            log_mass, log_beta = self.values[:, 0], self.values[:, 3]
            log_ratios = self.axes.log_ratios(self.index(self.codes))
            log_variance = (log_mass - log_beta)[:, None] - np.logaddexp(log_ratios, least)
            matters = log_mass > log_mass.max() - DEPTH
            matters |= (log_variance > log_variance.max(axis=0) - VARIANCE_DEPTH).any(axis=1)
            if not self._widen(matters):
                kept = np.isin(self.codes, self.neighbours(self.codes[matters]), kind="sort") | matters
                self.codes, self.values = self.codes[kept], self.values[kept]
                return

    def bulk(self) -> Indices:
        """The nodes near the top."""
        while self._widen(near := self.values[:, 0] > self.values[:, 0].max() - BULK_DEPTH):
            pass
        return self.codes[near]

    def _widen(self, chosen: Mask) -> bool:
        """Evaluate those nodes' neighbours, if any is new. Where a call costs more than its points, go further."""
        fresh = self._unseen(self.neighbours(self.codes[chosen]))
        if not len(fresh):
            return False
        ahead = fresh = np.unique(fresh)
        for _ in range(MOST_LAYERS_AHEAD):
            if not len(ahead) or len(fresh) * (self.integrand.solver.cost + NODE_COST) > CALL_COST:
                break
            ahead = np.unique(self._unseen(self.neighbours(ahead)))
            ahead = ahead[(self.index(ahead) * self.axes.step < FARTHEST / 5).all(axis=1)]
            fresh = np.union1d(fresh, ahead)
        self._evaluate(fresh)
        return True


@np.errstate(over="ignore", under="ignore")
def integrate_lattice(integrand: Integrand, landmarks: Array, closer: Array | float = 1.0) -> Lattice:
    """`landmarks` are points of ln λ from which the posterior's peaks can be climbed, such as the evidence's maxima.

    Each group's first node lies about `closer` times as near to an sd of zero as the integral itself needs.
    """
    scale, favoured = _scales(integrand)
    scale = scale / closer
    corners = [list(product(*zip(point, favoured, strict=True))) for point in landmarks]
    with np.errstate(divide="ignore"):
        starts = np.maximum(np.vstack([favoured, *corners]), -np.log(integrand.solver.most_variances))
    step = np.full(len(scale), LARGEST_STEP)
    for _ in range(40):
        survey = Survey(integrand, Axes(scale, step))
        peaks = survey.climb(starts)
        heights = survey.log_mass(peaks)
        # A narrow peak can stand above its nearest node by a share of the second difference there.
        hidden = survey.bends(peaks).sum(axis=0) / 4
        peaks = peaks[heights + hidden > heights.max() - DEPTH]
        require_computable(float((heights + hidden).max()))
        sharpness = survey.sharpness(peaks)
        if (sharpness <= STEP_IN_SDS).all():
            sharpness = survey.sharpness(survey.bulk())
            if (sharpness <= 1.25 * STEP_IN_SDS).all():
                survey.spread()
                sharpness = survey.sharpness(survey.bulk())  # the spread may have found another peak
            if (sharpness <= 1.25 * STEP_IN_SDS).all():
                return _weigh(survey)
        starts = survey.axes.log_ratios(survey.index(peaks))
        step = step * np.clip(0.9 * STEP_IN_SDS / sharpness, 1 / 12, 1)
    raise FloatingPointError("The posterior of the groups' sds is too sharp to integrate. Check the hyperprior.")


def _scales(integrand: Integrand) -> tuple[Array, Array]:
    """For each group, a 1/√λ below which neither the data nor the hyperprior change, and the hyperprior's own ln λ."""
    solver, priors = integrand.solver, integrand.priors
    largest = np.array([found[0] if len(found) else 0.0 for found in solver.group_eigenvalues])
    # Without any weights the noise is largest, and a hyperprior on α then reaches its largest λ.
    misfit = integrand.terms(np.full((1, len(largest)), np.inf))[0][0]
    log_beta = least_log_beta = 0.0
    if priors.beta is not None:
        log_beta = math.log(integrand.count / misfit)
        least_log_beta = min(log_beta, float(priors.beta.mode)) if priors.beta.walls[1] else log_beta
    log_ratio = np.maximum(priors.alpha.settled_beyond - least_log_beta, np.log(np.maximum(largest, 1e-300)))
    return np.exp(-log_ratio / 2), np.broadcast_to(priors.alpha.mode - log_beta, log_ratio.shape)


def _weigh(survey: Survey) -> Lattice:
    """Give each node in λ its nodes in ln β, all on one grid."""
    integrand, index = survey.integrand, survey.index(survey.codes)
    log_mass, misfit, complexity, best_log_beta, curvature = survey.values.T
    peak, log_ratios = log_mass.max(), survey.axes.log_ratios(index)
    beta_step, beta_index, joint = 0.0, np.zeros((len(index), 1), dtype=np.intp), log_mass[:, None]
    if integrand.priors.beta is not None:
        bulk = curvature[log_mass > peak - DEPTH / 2]
        beta_step = min(0.5, STEP_IN_SDS / math.sqrt(bulk.max()))
        log_cell = survey.axes.log_cell(index)[:, None] + math.log(beta_step)
        below = above = math.ceil(6.5 / math.sqrt(max(bulk.min(), 1)) / beta_step)
        while True:
            beta_index = np.rint(best_log_beta / beta_step).astype(np.intp)[:, None] + np.arange(-below, above + 1)
            joint = log_cell + log_posterior(
                integrand.count,
                misfit[:, None],
                complexity[:, None],
                integrand.priors,
                log_ratios[:, None],
                beta_index * beta_step,
            )
            open_below, open_above = joint[:, [0, -1]].max(axis=0) > joint.max() - DEPTH - 2
            if not (open_below or open_above):
                break
            below = 2 * below if open_below else below
            above = 2 * above if open_above else above
    # Nodes of little mass are there for the variances, which need all of their β.
    node, column = np.nonzero(joint > np.minimum(joint.max() - DEPTH - MARGIN, joint.max(axis=1) - MARGIN)[:, None])
    weighty = joint.max(axis=1)[node] > peak - 600
    node, column = node[weighty], column[weighty]
    mass = np.exp(joint[node, column] - peak)
    used, renumbered = np.unique(node, return_inverse=True)
    return Lattice(
        survey.axes,
        index[used],
        misfit[used],
        beta_step,
        renumbered,
        beta_index[node, column],
        mass / mass.sum(),
        float(peak + np.log(mass.sum())),
    )
