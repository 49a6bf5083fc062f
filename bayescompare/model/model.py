"""The model as a plain description."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, require_choice, require_flag
from bayescompare.model.basis import Term, parse_basis
from bayescompare.model.noise import FAMILIES
from bayescompare.model.priors import Priors, PriorSpec, parse_prior

if TYPE_CHECKING:
    from bayescompare.model.formula import Formula

INTERCEPTS = ("free", "penalized", "none")
SAID_BY_A_FORMULA = {"basis": "linear", "intercept": "free", "standardize": True, "ard": False}


@dataclass(frozen=True)
class Model:
    """What is assumed: t ~ Normal(Xb + Σ Φ_g w_g, 1/β) and w_g ~ Normal(0, I/α_g), with hyperpriors on each α and β.

    Args:
        basis: How numeric features are expanded, such as "linear", "poly_3" or "poly_2,rbf".
        intercept: "free" has a flat prior, "penalized" is one more weight, and "none" leaves it out.
        standardize: Whether numeric features are first scaled to mean 0 and sd 1.
        prior: The hyperprior of every precision, such as "half-cauchy", "half-normal:2" or "gamma:2,1".
        alpha_prior: The weights' hyperprior, in place of `prior`.
        beta_prior: The noise's hyperprior, in place of `prior`.
        noise: "gaussian", or "student-t", for which β is the inverse squared scale.
        formula: A formula in R's notation, in place of the first three. `from_formula` reads its data too.
        ard: Whether each weight of the basis has a precision of its own.

    Example:
        >>> Model("poly_3", noise="student-t")
        >>> Model(formula="Reaction ~ Days + (Days || Subject)")
    """

    basis: str = "linear"
    intercept: str = "free"
    standardize: bool = True
    prior: str = "half-cauchy"
    alpha_prior: str | None = None
    beta_prior: str | None = None
    noise: str = "gaussian"
    formula: str | None = None
    ard: bool = False

    def __post_init__(self) -> None:
        require_choice("intercept", self.intercept, INTERCEPTS)
        require_choice("noise", self.noise, FAMILIES)
        require_flag("standardize", self.standardize)
        require_flag("ard", self.ard)
        _ = self.terms, self.prior_specs  # a bad specification fails here, not halfway through a fit
        if self.parsed_formula is not None:
            for name, default in SAID_BY_A_FORMULA.items():
                if getattr(self, name) != default:
                    raise InputError(
                        f"A formula says which columns there are, so {name} does not apply. "
                        "Use its terms instead, such as - 1, s(x), ridge(.) or ard(.)."
                    )

    @property
    def name(self) -> str:
        """The formula, or else the basis."""
        return self.formula or self.basis

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return parse_basis(self.basis)

    @property
    def parsed_formula(self) -> "Formula | None":
        if self.formula is None:
            return None
        from bayescompare.model.formula import parse_formula

        return parse_formula(self.formula)

    @cached_property
    def prior_specs(self) -> tuple[PriorSpec, PriorSpec]:
        shared = parse_prior(self.prior)
        alpha, beta = (shared if own is None else parse_prior(own) for own in (self.alpha_prior, self.beta_prior))
        return alpha, beta

    def priors(self, target_ss: Array, group_ss: Array, count: int, known_noise: bool) -> Priors:
        """The hyperpriors for data with |t|², each |Φ_g|² along a last axis, and n.

        The default scales are s_t for the noise and s_t/(√G·s_g) for a group, so that each group is expected to explain
        an equal share, whatever its units.
        """
        alpha, beta = self.prior_specs
        if known_noise:
            target_ss = np.maximum(target_ss, count)
        alpha_prior = alpha.resolve(target_ss[..., None] / (group_ss.shape[-1] * group_ss))
        return Priors(alpha_prior, None if known_noise else beta.resolve(target_ss / count))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}
