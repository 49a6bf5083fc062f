"""The saved keys of a fit, its posterior and its method."""

from typing import Any, NoReturn

from bayescompare.algebra.lattice import Axes, Integrand, Lattice
from bayescompare.algebra.quadrature import Nodes
from bayescompare.algebra.solver import Solver
from bayescompare.basics.errors import InputError
from bayescompare.basics.strict_json import strict
from bayescompare.methods import METHODS
from bayescompare.methods.method import Method
from bayescompare.model.priors import Prior, Priors
from bayescompare.posterior.approximate import Factorised, Independent, JointLogNormal
from bayescompare.posterior.exact import ExactOnLattice, ExactOnLine
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import Conditional, Draws, MeanField
from bayescompare.posterior.precisions import LogNormals, Points
from bayescompare.posterior.records import Chains, Iterates, Maximum, Traits
from bayescompare.posterior.tabulated import Grid, Grids
from bayescompare.results.codecs import (
    ARRAY,
    FLAG,
    INTEGER,
    NUMBER,
    TEXT,
    TEXTS,
    At,
    ByName,
    Codec,
    Leaf,
    Many,
    OneOf,
    Record,
    Shared,
    Tables,
)
from bayescompare.results.layout.problems import PROBLEM, SOLVER


def _grids(lattice: Lattice, priors: Priors, solver: Solver) -> Grids:
    return Grids(lattice, Integrand(solver.sums.count, solver.terms, priors, solver))


PRIOR = Record(Prior, family=TEXT, offset=NUMBER, shape=NUMBER)
PRIORS = Record(Priors, alpha=PRIOR, beta=PRIOR)
NODES = Record(Nodes, log_ratio=ARRAY, centre=ARRAY, spread=ARRAY, offsets=ARRAY, mass=ARRAY, log_evidence=ARRAY)
LATTICE = Record(
    Lattice,
    axes=Record(Axes, scale=ARRAY, step=ARRAY),
    index=ARRAY,
    misfit=ARRAY,
    beta_step=NUMBER,
    node=ARRAY,
    beta_index=ARRAY,
    mass=ARRAY,
    log_evidence=NUMBER,
)
PRECISIONS = OneOf(
    points=Record(Points, log_alpha=ARRAY, log_beta=ARRAY),
    log_normals=Record(LogNormals, alpha_mean=ARRAY, alpha_sd=ARRAY, beta_mean=NUMBER, beta_sd=NUMBER),
    joint_log_normal=Record(JointLogNormal, mean=ARRAY, root=ARRAY),
    independent=Record(Independent, log_alpha=ARRAY, log_beta=ARRAY),
    grid=Record(Grid, nodes=NODES, scale=NUMBER),
    lattice=Record(
        Grids, _grids, lattice=LATTICE, priors=At("integrand.priors", PRIORS), solver=At("integrand.solver", SOLVER)
    ),
)
POSTERIOR = OneOf(
    draws=Record(Draws, precisions=PRECISIONS, weights=ARRAY, flat=ARRAY, dof=ARRAY),
    conditional=Record(Conditional, solver=SOLVER, precisions=PRECISIONS, priors=PRIORS),
    exact_on_line=Record(ExactOnLine, solver=SOLVER, precisions=PRECISIONS, priors=PRIORS),
    exact_on_lattice=Record(ExactOnLattice, solver=SOLVER, precisions=PRECISIONS, priors=PRIORS),
    factorised=Record(Factorised, solver=SOLVER, precisions=PRECISIONS, at=PRECISIONS),
    mean_field=Record(MeanField, solver=SOLVER, precisions=PRECISIONS, weight_means=ARRAY, weight_sds=ARRAY),
)
TRAITS = Record(
    Traits,
    description=TEXT,
    infers=FLAG,
    point_estimate=FLAG,
    mean_field=FLAG,
    full_bayes=FLAG,
    markov_chains=FLAG,
    stochastic=FLAG,
)


def _write_built_in(method: Any) -> dict[str, Any] | None:
    """None for anyone else's method, even under a built-in's name."""
    if isinstance(method, Method) and method.name in METHODS and METHODS[method.name].function is method.function:
        return {"name": method.name, "options": strict(method.options) or {}}
    return None


def _reattach(plain: dict[str, Any]) -> Method | None:
    method = METHODS.get(plain["name"])
    return method.configured(plain["options"]) if method else None


BUILT_IN = Leaf(_write_built_in, _reattach)


def _not_at_hand(*_: object) -> NoReturn:
    raise InputError("A saved result holds no code, so only its built-in methods can be run again.")


class SavedMethod(Codec):
    """A method that was asked for. One that is not built in comes back as its name and traits."""

    def _write(self, value: Method, tables: Tables) -> Any:
        traits, built_in = TRAITS.write(value.traits, tables), BUILT_IN.write(value, tables)
        return {"name": value.name, "traits": traits, "built_in": built_in, "version": value.version}

    def _read(self, plain: Any, tables: Tables) -> Method:
        built_in = BUILT_IN.read(plain["built_in"], tables)
        traits, version = TRAITS.read(plain["traits"], tables), plain.get("version", "")
        return built_in or Method(plain["name"], _not_at_hand, traits, version=version)


MAXIMUM = Record(Maximum, ratio=NUMBER, alpha=NUMBER, beta=NUMBER, log_evidence=NUMBER, kept=TEXTS)
FIT = Shared(
    "fits",
    Record(
        Fit,
        method=TEXT,
        traits=TRAITS,
        built_in=At("fitter", BUILT_IN),
        seed=INTEGER,
        seconds=NUMBER,
        problem=PROBLEM,
        posterior=POSTERIOR,
        converged=FLAG,
        log_evidence=NUMBER,
        evidence_kind=TEXT,
        other_maxima=Many(MAXIMUM),
        diagnostics=ByName(NUMBER),
        notes=TEXTS,
        details=TEXTS,
        chains=Record(Chains, number=INTEGER, draws=INTEGER, divergences=INTEGER, e_bfmi=NUMBER),
        iterates=Record(Iterates, alpha=ARRAY, beta=ARRAY),
        elbo=ARRAY,
        sample_stats=ByName(ARRAY),
    ),
    lambda fit: fit.method,
)
