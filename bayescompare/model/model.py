"""The model as a plain description."""

from dataclasses import dataclass
from functools import cached_property

from bayescompare.arrays import Array
from bayescompare.errors import require_choice, require_flag
from bayescompare.model.basis import Term, parse_basis
from bayescompare.model.priors import Priors, PriorSpec, parse_prior

INTERCEPTS = ("free", "penalized", "none")
NOISES = ("gaussian", "student-t")


@dataclass(frozen=True)
class Model:
    """t | w, β ~ Normal(Φw, 1/β) and w | α ~ Normal(0, I/α), with hyperpriors on α and β.

    `prior` serves both precisions unless `alpha_prior` or `beta_prior` is given. With Student-t noise, β is the
    inverse squared scale.
    """

    basis: str = "linear"
    intercept: str = "free"
    standardize: bool = True
    prior: str = "half-cauchy"
    alpha_prior: str | None = None
    beta_prior: str | None = None
    noise: str = "gaussian"

    def __post_init__(self) -> None:
        require_choice("intercept", self.intercept, INTERCEPTS)
        require_choice("noise", self.noise, NOISES)
        require_flag("standardize", self.standardize)
        _ = self.terms, self.prior_specs  # a bad specification fails here, not halfway through a fit

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return parse_basis(self.basis)

    @cached_property
    def prior_specs(self) -> tuple[PriorSpec, PriorSpec]:
        shared = parse_prior(self.prior)
        alpha, beta = (shared if own is None else parse_prior(own) for own in (self.alpha_prior, self.beta_prior))
        return alpha, beta

    @property
    def gaussian(self) -> bool:
        return self.noise == "gaussian"

    def priors(self, target_ss: float | Array, basis_ss: float | Array, count: int) -> Priors:
        """The hyperpriors for data with |t|², |Φ|² and n as given: the default scales are s_t/s_Φ and s_t."""
        alpha, beta = self.prior_specs
        return Priors(alpha.resolve(target_ss / basis_ss), beta.resolve(target_ss / count))

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name in self.__dataclass_fields__}
