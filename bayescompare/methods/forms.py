"""The forms of the PyMC model that NUTS and ADVI run on: their parameters, and the numbers that each is given."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from bayescompare.algebra.cholesky import CholeskySolver
from bayescompare.algebra.levels.reduced import reduced_rows, with_ties_merged
from bayescompare.algebra.levels.solver import LevelSolver
from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.methods.guide import Guide
from bayescompare.methods.method import Outline
from bayescompare.model.noise import Noise
from bayescompare.posterior.posteriors import Draws
from bayescompare.posterior.precisions import Points

type Kind = Literal["collapsed", "joint", "variational"]

MOST_ROW_BY_ROW_CELLS = 10_000_000
FEW_GROUPS = 5
FEW_DIRECTIONS = 30
"""With no more than this, the choice of which matrix to factor is not worth a second compile."""


class Form(NamedTuple):
    """All that a compiled model depends on. Sizes and numbers are not part of it."""

    kind: Kind
    alpha_family: str
    beta_family: str | None
    noise: Noise
    algebra: Literal["spectral", "columns", "rows", "levels"]
    """One group needs no factor. Several factor a matrix over the weights, or over the observations if that is less.

    Many levels are like "columns", but keep the flat columns beside them.
    """

    @property
    def row_by_row(self) -> bool:
        return self.kind == "joint" or not self.noise.conjugate

    @property
    def parameters(self) -> tuple[str, ...]:
        """In their order within a point."""
        present = {
            "w": self.kind != "collapsed",
            "log_alpha": True,
            "log_beta": not self.noise.known,
            "log_dof": self.noise.has_dof,
            "level": self.row_by_row,
        }
        return tuple(name for name, is_present in present.items() if is_present)


class Layout(NamedTuple):
    """Where each parameter lies in a point. One that a form lacks has an empty slice."""

    w: slice
    log_alpha: slice
    log_beta: slice
    log_dof: slice
    level: slice
    """The flat columns' fit less the guide's, along orthogonal columns whose mean square is one."""

    @property
    def size(self) -> int:
        return int(self.level.stop)

    @property
    def log_precisions(self) -> slice:
        return slice(self.log_alpha.start, self.log_beta.stop)

    @property
    def logarithms(self) -> slice:
        return slice(self.log_alpha.start, self.log_dof.stop)

    def precisions(self, points: Array) -> Points:
        """From chains × draws of points. A known β has no place in them, and its log is zero."""
        return Points(points[..., self.log_alpha].copy(), points[..., self.log_beta].sum(axis=-1))


_no_vector, _no_matrix = partial(np.empty, 0), partial(np.empty, (0, 0))


@dataclass(frozen=True, eq=False)
class ModelData:
    """The values of a model's `pm.Data`, by name. Each form reads those that it needs."""

    count: float
    residual_ss: float
    information: float
    alpha_shape: float
    beta_offset: float
    beta_shape: float
    straightened: float
    """1 if ln(βQ) is sampled in place of ln β, and otherwise 0."""
    beta_centre: float
    beta_spread: float
    dof_centre: float
    alpha_offset: Array
    ratio_centre: Array
    ratio_spread: Array
    singular: Array
    projection: Array
    diagonal_group: float = 0.0
    """The group that `singular` belongs to."""
    owner: Array = field(default_factory=_no_vector)
    """The group of each column of `reduced`, or of each weight."""
    target: Array = field(default_factory=_no_vector)
    reduced: Array = field(default_factory=_no_matrix)
    """Columns of Φ in the coordinates of `projection`."""
    basis: Array = field(default_factory=_no_matrix)
    """The columns that w and then `level` multiply to fit `target`, one on each line."""
    flat: Array = field(default_factory=_no_matrix)
    """With many levels, the flat columns in the coordinates of `projection`."""
    repeats: Array = field(default_factory=_no_vector)
    """How many further directions have each `singular`, and nothing else in them."""


MATRICES = ("reduced", "basis", "flat")
BY_GROUP = ("alpha_offset", "ratio_centre", "ratio_spread")
VECTORS = (*BY_GROUP, "singular", "projection", "owner", "target", "repeats")
SCALARS = tuple(name for name in ModelData.__dataclass_fields__ if name not in VECTORS + MATRICES)


def row_by_row_limit(outline: Outline) -> str | None:
    most = MOST_ROW_BY_ROW_CELLS // max(outline.width, 100)
    if outline.rows <= most:
        return None
    return (
        f"visits every row at every step under Student-t noise or joint sampling, so it is limited to {most:,} rows "
        f"with {outline.width:,} basis functions. There are {outline.rows:,}"
    )


def choose_form(problem: Problem, kind: Kind) -> Form:
    priors, solver = problem.priors, problem.solver
    form = Form(kind, priors.alpha.family, priors.beta.family if priors.beta else None, problem.noise, "spectral")
    if kind == "collapsed" and isinstance(solver, LevelSolver):
        return form._replace(algebra="levels")
    if kind == "collapsed" and isinstance(solver, CholeskySolver):
        rank, width = solver.arrowhead.rest.shape
        return form._replace(algebra="rows" if FEW_DIRECTIONS < rank < width else "columns")
    return form if len(solver.sizes) == 1 else form._replace(algebra="columns")


def find_layout(form: Form, data: ModelData) -> Layout:
    return layout_of(form, len(data.owner), len(data.alpha_offset), len(data.basis) - len(data.owner))


def layout_of(form: Form, weights: int, groups: int, flat_columns: int) -> Layout:
    sizes = {"w": weights, "log_alpha": groups, "level": flat_columns}
    ends = np.cumsum([sizes.get(name, 1) if name in form.parameters else 0 for name in Layout._fields]).tolist()
    return Layout(*map(slice, [0, *ends[:-1]], ends))


def model_data(problem: Problem, guide: Guide, form: Form) -> ModelData:
    sums, mode, (alpha, beta) = guide.solver.sums, guide.mode, (problem.priors.alpha, problem.priors.beta)
    straightened = beta is not None and len(mode.log_ratio) <= FEW_GROUPS
    log_misfit = math.log(guide.solver.terms(mode.log_ratio[None])[0].item()) if straightened else 0.0
    arrays, diagonal_group = _arrays(problem, guide, form)
    return ModelData(
        count=sums.count,
        residual_ss=sums.residual_ss,
        information=guide.information,
        alpha_shape=alpha.shape,
        beta_offset=float(beta.offset) if beta else 0.0,
        beta_shape=beta.shape if beta else 0.0,
        straightened=float(straightened),
        beta_centre=mode.log_beta + log_misfit,
        beta_spread=mode.log_beta_sd,
        dof_centre=math.log(guide.dof),
        alpha_offset=np.full(len(mode.log_ratio), alpha.offset),
        ratio_centre=mode.log_ratio,
        ratio_spread=mode.log_ratio_sd,
        diagonal_group=diagonal_group,
        **{name: np.asarray(values, dtype=np.float64) for name, values in arrays.items()},
    )


def _arrays(problem: Problem, guide: Guide, form: Form) -> tuple[dict[str, Array | Indices], int]:
    """Those that the form reads, and the group that `singular` belongs to."""
    solver = guide.solver
    arrays: dict[str, Array | Indices]
    if form.kind == "collapsed" and isinstance(solver, LevelSolver):
        rows = with_ties_merged(reduced_rows(solver.sums))
        others = solver.group_of_column[solver.sums.level_places[solver.sums.block_sizes[0] :]]
        arrays = {"singular": rows.singular, "projection": rows.target, "reduced": rows.others, "flat": rows.flat}
        arrays |= {"owner": np.append(others, solver.narrow_groups), "repeats": rows.repeats}
        return arrays, solver.block_groups[0]
    if form.kind == "collapsed" and isinstance(solver, CholeskySolver):
        head = solver.arrowhead
        arrays = {"singular": head.singular, "projection": head.target, "owner": head.owners, "reduced": head.rest}
        return arrays, head.largest
    spectrum = solver.spectrum
    arrays = {"singular": spectrum.singular, "projection": spectrum.projection, "owner": problem.design.group_of_column}
    if form.row_by_row:
        arrays |= _rows(problem, guide, form)
    elif form.kind == "variational":
        arrays |= {"basis": spectrum.directions * spectrum.singular, "target": spectrum.projection}
    return arrays, 0


def _rows(problem: Problem, guide: Guide, form: Form) -> dict[str, Array]:
    """Each row scaled by √ω, and measured from the guide's fit of the flat columns."""
    spectrum, inputs = guide.solver.spectrum, problem.data.inputs
    flat = problem.design.flat_matrix(inputs)
    basis = problem.design.matrix(inputs) - flat @ spectrum.flat.basis
    root = np.ones(len(inputs)) if inputs.weights is None else np.sqrt(inputs.weights)
    arrays = {"target": (problem.data.t - flat @ spectrum.flat.target) * root}
    if form.kind == "joint" and form.algebra == "spectral":
        basis = basis @ spectrum.directions
        arrays["owner"] = np.zeros(spectrum.rank)
    elif form.kind == "joint":
        arrays["reduced"] = (spectrum.directions * spectrum.singular).T
    return arrays | {"basis": np.hstack([basis, flat @ level_units(guide)]).T * root}


def level_units(guide: Guide) -> Array:
    """From `level` to the flat coefficients."""
    spectrum = guide.solver.spectrum
    signs = np.sign(spectrum.flat.root.diagonal())
    return spectrum.flat.root * signs * math.sqrt(spectrum.rows)


def joint_draws(guide: Guide, layout: Layout, points: Array, weights: Array) -> Draws:
    """From chains × draws of points, and of w as it multiplies Φ."""
    flat_fit = guide.solver.spectrum.flat
    flat = flat_fit.target + points[..., layout.level] @ level_units(guide).T - weights @ flat_fit.basis.T
    dof = np.exp(points[..., layout.log_dof.start]) if math.isfinite(guide.dof) else None
    return Draws(layout.precisions(points), np.ascontiguousarray(weights), flat, dof)
