"""The forms of the PyMC model that NUTS and ADVI run on, and the numbers that each is given."""

import math
from typing import Literal, NamedTuple

import numpy as np

from bayescompare.arrays import Array
from bayescompare.errors import InputError
from bayescompare.methods.guide import Guide
from bayescompare.model.problem import Problem
from bayescompare.posterior.posteriors import Draws
from bayescompare.posterior.precisions import Points

MOST_ROW_BY_ROW_CELLS = 10_000_000
SCALARS = (
    *("alpha_offset", "alpha_shape", "beta_offset", "beta_shape"),
    *("count", "residual_ss", "intercept_variance", "information"),
    *("ratio_centre", "ratio_spread", "beta_centre", "beta_spread", "dof_centre"),
)


class Form(NamedTuple):
    """All that a compiled model depends on. Sizes and numbers are not part of it."""

    kind: Literal["collapsed", "joint", "variational"]
    families: tuple[str, str]
    """Of the hyperpriors on α and β."""
    gaussian: bool
    has_level: bool
    """Whether a free intercept is a parameter, rather than integrated out."""

    @property
    def row_by_row(self) -> bool:
        return self.kind == "joint" or not self.gaussian

    @property
    def scalars(self) -> tuple[str, ...]:
        """The parameters that follow the weights."""
        names = ["log_alpha", "log_beta"]
        if not self.gaussian:
            names.append("log_dof")
        if self.has_level:
            names.append("level")
        return tuple(names)


class ModelData(NamedTuple):
    """The values of a model's `pm.Data`. Rows are measured from the guide's means, and so is the level."""

    scalars: Array
    singular: Array
    projection: Array
    matrix: Array
    """What multiplies the weights: Vᵀ, or row by row ΦV for NUTS and Φ for ADVI."""
    t: Array


def choose_form(problem: Problem, kind: Literal["collapsed", "joint", "variational"]) -> Form:
    form = Form(kind, (problem.priors.alpha.family, problem.priors.beta.family), problem.model.gaussian, False)
    if not form.row_by_row:
        return form
    rows, width = len(problem.data), problem.design.width
    if rows > (most := MOST_ROW_BY_ROW_CELLS // max(width, 100)):
        raise InputError(
            f"Student-t noise and joint sampling visit every row at every step, so they are limited to "
            f"{most:,} rows with {width:,} basis functions. There are {rows:,}."
        )
    return form._replace(has_level=problem.spectrum.centred)


def model_data(problem: Problem, guide: Guide, form: Form) -> ModelData:
    spectrum, mode, priors = guide.spectrum, guide.mode, problem.priors
    misfit = spectrum.terms(np.array(mode.log_ratio))[0].item()
    scalars = (
        *(priors.alpha.offset, priors.alpha.shape, priors.beta.offset, priors.beta.shape),
        *(spectrum.count, spectrum.residual_ss, spectrum.intercept_variance, guide.information),
        *(mode.log_ratio, mode.log_ratio_sd, mode.log_beta + math.log(misfit), mode.log_beta_sd, math.log(guide.dof)),
    )
    matrix, target = spectrum.directions.T if form.kind == "variational" else np.empty((0, 0)), np.empty(0)
    if form.row_by_row:
        matrix = problem.design.matrix(problem.data.inputs) - spectrum.column_means
        matrix, target = matrix @ spectrum.directions if form.kind == "joint" else matrix, problem.data.t
    arrays = np.array(scalars), spectrum.singular, spectrum.projection, matrix, target - spectrum.target_mean
    return ModelData(*map(np.ascontiguousarray, arrays))


def joint_draws(guide: Guide, form: Form, weights: Array, scalars: Array) -> Draws:
    """From chains × draws of w and of `form.scalars`."""
    spectrum, named = guide.spectrum, dict(zip(form.scalars, np.moveaxis(scalars, 2, 0).copy(), strict=True))
    intercept = spectrum.target_mean + named.get("level", 0.0) - weights @ spectrum.column_means
    dof = None if form.gaussian else np.exp(named["log_dof"])
    return Draws(Points(named["log_alpha"], named["log_beta"]), np.ascontiguousarray(weights), intercept, dof)
