"""Drawing parameters from a model's own prior, and targets from them.

Flat coefficients have no prior to draw from, and need none. Adding Xc to the targets adds c to their posterior and
changes nothing else, so no rank depends on their true value. And a flat prior on a location is the one under which
b − b̂, given the residuals and the other parameters, is distributed over datasets as it is in the posterior.
"""

import math
from dataclasses import replace

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.model.design import Design
from bayescompare.model.model import Model
from bayescompare.model.noise import DOF_RATE, DOF_SHAPE, Noise
from bayescompare.model.priors import PriorSpec
from bayescompare.posterior.posteriors import Draws
from bayescompare.posterior.precisions import Points

LARGEST_TARGET = 1e100


def require_stated_scales(model: Model, noise: Noise) -> None:
    """A hyperprior that takes its scale from the targets cannot be what they are drawn from."""
    of_weights, of_noise = model.prior_specs
    unstated = []
    if not of_weights.parameters:
        unstated.append(("alpha_prior" if model.alpha_prior else "prior", of_weights.family))
    if not of_noise.parameters and not noise.known:
        unstated.append(("beta_prior" if model.beta_prior else "prior", of_noise.family))
    if unstated:
        lines = listing([f'{key} = "{family}:1"' for key, family in dict(unstated).items()])
        raise InputError(
            "A calibration draws its targets from the hyperpriors, so their scales cannot come from the targets, as "
            f"they do by default. Under [model], write {lines}, or another scale in place of 1."
        )


def draw_sds(spec: PriorSpec, rng: np.random.Generator, count: int) -> Array:
    """From the families' definitions rather than from `Prior`, so that a calibration checks its densities too."""
    match spec.family, spec.parameters:
        case "half-cauchy", (scale,):
            return scale * np.abs(rng.standard_cauchy(count))
        case "half-normal", (scale,):
            return scale * np.abs(rng.normal(size=count))
        case "log-normal", (mu, sigma):
            return rng.lognormal(mu, sigma, count)
        case "gamma", (shape, rate):
            return rng.gamma(shape, 1 / rate, count) ** -0.5
    raise InputError(f"The prior {spec.family!r} cannot be drawn from.")


@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def draw_from_prior(design: Design, data: Dataset, rng: np.random.Generator) -> tuple[Draws, Dataset]:
    """The true parameters, as one draw, and the same rows with targets drawn from those."""
    inputs, noise, (of_weights, of_noise) = data.inputs, design.noise, design.model.prior_specs
    sds = draw_sds(of_weights, rng, len(design.sizes))
    noise_sd = 1.0 if noise.known else draw_sds(of_noise, rng, 1)[0]
    weights = sds[design.group_of_column] * rng.normal(size=design.width)
    flat_columns = design.flat_matrix(inputs)
    # Any values would do. These are large enough that a method which leaves them at zero fails.
    sizes = np.sqrt(np.mean(flat_columns**2, axis=0))
    flat = noise_sd / np.where(sizes > 0, sizes, 1.0)

    dof = rng.gamma(DOF_SHAPE, 1 / DOF_RATE) if noise.has_dof else None
    errors = noise_sd * (rng.normal(size=len(data)) if dof is None else rng.standard_t(dof, len(data)))
    if inputs.weights is not None:
        errors /= np.sqrt(inputs.weights)
    t = flat_columns @ flat + design.matrix(inputs) @ weights + errors
    if not np.abs(t).max() < LARGEST_TARGET:
        raise InputError("The hyperprior gave an sd too large to compute with. Use a narrower one.")

    truth = Draws(Points.at(-2 * np.log(sds), -2 * math.log(noise_sd)), weights[None, None], flat[None, None])
    if dof is not None:
        truth = replace(truth, dof=np.array([[dof]]))
    return truth, Dataset.from_parts(inputs, t, data.target_name, data.lines, source=data.source)
