"""A model joined to its training data: what every method starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescompare.algebra import refusals
from bayescompare.algebra.arrowhead import NEGLIGIBLE_SS
from bayescompare.algebra.left_out import DenseRows, LeftOut
from bayescompare.algebra.levels.left_out import LevelRows
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.one_row import Downdates
from bayescompare.algebra.plain import plain_products, products_for
from bayescompare.algebra.reduction import reduce_counted_rows, reduce_rows
from bayescompare.algebra.solver import Maxima, Solver
from bayescompare.algebra.spectral import SpectralSolver
from bayescompare.algebra.spectrum import Spectrum, log_evidence
from bayescompare.algebra.very_wide import is_very_wide, turned_back
from bayescompare.basics.arrays import Array, Indices, Mask, group_sums, row_blocks
from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset, left_out_note
from bayescompare.model.design import Design
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.model.moments import column_moments
from bayescompare.model.noise import Noise
from bayescompare.model.priors import Priors
from bayescompare.model.sparse import Columns

SMALLEST_REMAINDER = 1e-6
"""A downdate that leaves less than this share of a sum has lost too many digits."""


@dataclass(frozen=True, eq=False)
class Problem:
    design: Design
    data: Dataset
    solver: Solver
    counts: Array | None = None
    """How many times each row occurs, if not once. The solver allows for that, but nothing that visits rows does."""
    whole_ss: Array | None = None
    """If some rows are held out, `scaling_ss` with them."""

    @property
    def spectrum(self) -> Spectrum:
        return self.solver.spectrum

    @property
    def model(self) -> Model:
        return self.design.model

    @property
    def noise(self) -> Noise:
        return self.design.noise

    @property
    def count(self) -> int:
        """n, the rows less the flat columns."""
        return self.solver.sums.count

    @property
    def rank(self) -> int:
        """Of Φ, with the flat columns projected out."""
        return self.solver.sums.rank

    @property
    def column_ss(self) -> Array:
        """The squared length of each column of Φ, with the flat columns projected out."""
        return self.solver.sums.column_ss

    @property
    def residual_ss(self) -> float:
        """Of least squares."""
        return self.solver.sums.residual_ss

    @cached_property
    def group_ss(self) -> Array:
        """Each |Φ_g|², or 0 if the flat columns account for the whole group."""
        if isinstance(self.solver, SpectralSolver):
            return self.spectrum.eigenvalues.sum(keepdims=True)
        sums, sizes = self.solver.sums, self.design.sizes
        whole, removed = group_sums(sums.column_ss, sizes), sums.flat.removed_ss(sums.flat.basis)
        return np.where(whole > NEGLIGIBLE_SS * group_sums(removed, sizes), whole, 0.0)

    @cached_property
    def scaling_ss(self) -> Array:
        """The |Φ_g|² that scale the hyperpriors.

        The data say nothing of a group that does not vary, so its scale cancels from the evidence. But it sets the
        spread of predictions at other rows, and so must have the right units: those of the rows held out, if any.
        """
        if self.group_ss.all():
            return self.group_ss
        weights = self.data.inputs.weights if self.counts is None else self.counts
        at_unit_variance = len(self.data) if weights is None else weights.sum()
        return np.where(self.group_ss > 0, self.group_ss, at_unit_variance if self.whole_ss is None else self.whole_ss)

    @cached_property
    def priors(self) -> Priors:
        return self.priors_of(self.model)

    def priors_of(self, model: Model) -> Priors:
        """That model's hyperpriors, scaled to these data."""
        return model.priors(np.array(self.solver.sums.target_ss), self.scaling_ss, self.count, self.noise.known)

    @cached_property
    def maxima(self) -> Maxima | None:
        """Of the evidence, highest first. None if it has no closed form, or grows without bound."""
        if not self.noise.conjugate or refusals.evidence_is_unbounded(self.solver.sums):
            return None
        return self.solver.maxima()

    def log_evidence(self, log_ratios: Array, log_beta: Array | float) -> Array:
        """ln p(t | α, β) at points × groups of ln α/β, and at each one's ln β."""
        return log_evidence(self.count, *self.solver.terms(log_ratios), log_beta)

    def require_maxima(self) -> Maxima:
        self.require_noise()
        assert self.maxima is not None
        return self.maxima

    @property
    def fits_exactly(self) -> bool:
        return refusals.fits_exactly(self.solver.sums)

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that are not used, each with the reason."""
        return self.data.left_out | dict.fromkeys(self.design.constant_features, "constant")

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out of the data."""
        return tuple(filter(None, [left_out_note(self.left_out), self.data.dropped_note, *self.data.notes]))

    def require_inferable(self) -> None:
        """Refuse data under which α and β have no posterior."""
        refusals.require_signal(self.solver.sums, self.data)
        if not (self.noise.conjugate and refusals.prior_bounds_noise(self.solver.sums, self.model)):
            self.require_noise()

    def require_noise(self) -> None:
        """Refuse data whose evidence grows without bound."""
        refusals.require_noise(self.solver.sums, self.data)

    def require_weights(self) -> None:
        refusals.require_weights(self.design)

    def without(self, rows: Indices, solver: Solver | None = None) -> "Problem":
        """The same columns on the other rows, whose solver may be known already."""
        kept = np.delete(np.arange(len(self.data)), rows)
        others = self.data.take(kept)
        if solver is None and is_very_wide(self.solver):
            part = reduce_rows(self.design, others, others.inputs.weights, basis=self.along_directions(kept))
            solver = turned_back(part.spectrum, self.spectrum)
        solver = solver or reduce_rows(self.design, others, others.inputs.weights)
        return Problem(self.design, others, solver, whole_ss=self.scaling_ss)

    def along_directions(self, rows: Indices) -> Array:
        """Those rows of ΦV, with the flat columns projected out."""
        left = self._left[rows] if self.spectrum.interpolates else self._leaving_out(rows, None).left
        along, weights = left * self.spectrum.singular, self.data.inputs.weights
        return along if weights is None else along / np.sqrt(weights[rows, None])

    def leaving_out(self, rows: Indices | slice) -> LeftOut:
        if isinstance(self.solver, LevelSolver):
            columns = Columns.at(self.design, self.solver.sums.block_starts)
            return LevelRows.of(self.solver.sums, columns, self.data.inputs.take(rows), self.data.t[rows])
        return self._leaving_out(rows, self._left[rows] if self.spectrum.interpolates else None)

    @cached_property
    def _left(self) -> Array:
        """U. For a wide Φ it is smaller than V, and as costly to rebuild as the decomposition was."""
        blocks = row_blocks(len(self.data), self.design.width, least=256)
        return np.concatenate([self._leaving_out(rows, None).left for rows in blocks])

    def _leaving_out(self, rows: Indices | slice, left: Array | None) -> DenseRows:
        inputs = self.data.inputs.take(rows)
        return DenseRows.of(self.spectrum, self.design, inputs, self.data.t[rows], left)

    @property
    def row_cells(self) -> int:
        """About how many numbers a left-out row takes."""
        if isinstance(self.solver, LevelSolver):
            return self.solver.sums.to_frame.shape[1]
        return self.design.width

    def _sums_without(self, rows: LeftOut) -> tuple[Array, Array]:
        """|t|² and each |Φ_g|² of the other rows, with the flat columns fitted to those alone."""
        target_ss = self.solver.sums.target_ss - rows.target**2 / rows.flat_slack
        return target_ss, self.group_ss - rows.group_ss / rows.flat_slack[:, None]

    def priors_without(self, rows: LeftOut) -> Priors:
        """For each row, the hyperpriors as the other rows would scale them. Offsets are rows × 1 (× groups)."""
        target_ss, group_ss = self._sums_without(rows)
        scaling_ss = np.where(group_ss > 0, group_ss, self.scaling_ss)
        return self.model.priors(target_ss[:, None], scaling_ss[:, None], self.count - 1, self.noise.known)

    @np.errstate(divide="ignore", invalid="ignore")
    def can_downdate(self, rows: LeftOut) -> Mask:
        """False for rows that dominate the data, such as a gross outlier. Those need a real refit."""
        sums = self.solver.sums
        if self.count <= refusals.fewest_observations(sums) or refusals.evidence_is_unbounded(sums):
            return np.zeros(len(rows), dtype=bool)
        remainders = [rows.flat_slack]
        remainders += list((self._sums_without(rows)[1] / self.group_ss).T[self.group_ss > 0])
        if not isinstance(rows, DenseRows):
            log_ratios = self.require_maxima().log_ratio[:1]
            error, precision = (values[:, 0] for values in self.solver.leave_out(rows, log_ratios))
            remainders += [precision, 1 - error**2 / precision / self.solver.terms(log_ratios)[0]]
            return np.min(remainders, axis=0) > 100 * SMALLEST_REMAINDER
        spectrum = self.spectrum
        if not self.noise.known:
            grid = np.arange(spectrum.span[0] - 9, spectrum.span[1] + 12, 3.0)
            remainders.append((Downdates(spectrum, rows).terms(grid)[0] / spectrum.terms(grid)[0]).min(axis=1))
        if not spectrum.interpolates:
            remainders.append(rows.slack - rows.residual**2 / spectrum.residual_ss)
        return np.min(remainders, axis=0) > np.clip(1e5 * spectrum.rounding, SMALLEST_REMAINDER, 0.1)


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(f"The data must be a Dataset, not a {type(data).__name__}. Use Dataset(X, t) or read_table.")


def prepare(model: Model, data: Dataset, counts: Array | None = None) -> Problem:
    if not isinstance(model, Model):
        raise InputError(f"The model must be a Model, not a {type(model).__name__}.")
    require_dataset(data)
    if counts is not None:
        design = learn_design(model, data, column_moments(data.inputs.numeric, counts))
        return Problem(design, data, reduce_counted_rows(design, data, counts), counts)
    if products := plain_products(model, data):
        design = learn_design(model, data, products.moments)
        return Problem(design, data, reduce_rows(design, data, None, products_for(design, data, products)))
    design = learn_design(model, data)
    problem = Problem(design, data, reduce_rows(design, data, data.inputs.weights))
    if model.formula:
        refusals.require_distinct_groups(design, problem.solver, problem.group_ss)
    return problem
