"""The one result type of every method. A fit describes itself, so nothing that reads one looks its method up."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from bayescompare.algebra.left_out import LeftOut
from bayescompare.algebra.problem import Problem
from bayescompare.basics.arrays import Array, Indices
from bayescompare.basics.errors import InputError, require_integer
from bayescompare.basics.phrases import counted, legible
from bayescompare.data.dataset import Dataset, as_inputs
from bayescompare.model.model import Model
from bayescompare.posterior import marginals
from bayescompare.posterior.arviz_groups import Group, build_groups, effective_parameters
from bayescompare.posterior.marginals import Estimate, Estimates, Prediction
from bayescompare.posterior.posteriors import Draws, Posterior, RowScores
from bayescompare.posterior.precisions import Quantity
from bayescompare.posterior.records import Chains, GroupFit, Interval, Iterates, Maximum, Traits

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SYMBOLS = {"ratio": "α/β", "alpha": "α", "beta": "β", "nu": "ν"}
LEVELS = np.array([0.05, 0.5, 0.95])
MOST_GROUPS_PRINTED = 12

type LeaveOut = Callable[[Fit, LeftOut], RowScores]
"""Leave-one-out without refits, with the precisions inferred anew for each row.

Scores are of the rows as scaled by √ω, and a mean is relative to the target. NaN asks for a real refit.
"""


class Fitter(Protocol):
    """What made a fit, and can make it again on other rows."""

    @property
    def leave_out(self) -> LeaveOut | None: ...

    def run(self, problem: Problem, seed: int = 0, part: int = 0) -> "Fit": ...


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model fitted by one method, as `fit` returns it and a comparison holds it.

    `alpha`, `beta`, `ratio`, `noise_sd` and each of `groups` give medians with 90% intervals. `weights` and
    `coefficients` give means, sds and quantiles by name, and `predict` gives them for new rows.

    Example:
        >>> result = bc.fit(bc.Model(), bc.outliers(), "exact")
        >>> result.ratio.median, result.coefficients["x"].q95, result.predict([[50.0]]).mean
    """

    problem: Problem
    posterior: Posterior
    converged: bool = True
    """By the method's own diagnostics alone."""
    log_evidence: float | None = None
    evidence_kind: str | None = None
    """Such as "maximised", "marginal" or "lower bound". Kinds cannot be ranked against each other."""
    other_maxima: tuple[Maximum, ...] = ()
    diagnostics: dict[str, float] = field(default_factory=dict)
    """The method's own, for the user. Other code reads the fields below."""
    notes: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    """How it was run, in phrases for a paper's methods section."""
    chains: Chains | None = None
    iterates: Iterates | None = None
    elbo: Array | None = None
    """At each step of a variational method."""
    sample_stats: dict[str, Array] = field(default_factory=dict)
    """By ArviZ's names, as chains × draws."""
    method: str = ""
    traits: Traits = field(default_factory=Traits)
    fitter: Fitter | None = None
    """None if the method is not at hand, as for draws from outside."""
    seed: int = 0
    seconds: float = 0.0
    """Without compiling, and without the decomposition that all methods share."""

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def data(self) -> Dataset:
        return self.problem.data

    @property
    def path(self) -> dict[str, Array]:
        """Values at each step of an optimiser: "alpha" and "beta", or "elbo"."""
        if self.iterates is not None:
            alpha = self.iterates.alpha
            return {"alpha": alpha[:, 0] if alpha.shape[1] == 1 else alpha, "beta": self.iterates.beta}
        return {} if self.elbo is None else {"elbo": self.elbo}

    def _interval(self, quantity: Quantity, group: int = 0) -> Interval:
        if quantity != "beta":
            self.problem.require_weights()
        return Interval(*np.exp(self.posterior.precisions.log_quantiles(quantity, LEVELS, group)).tolist())

    @cached_property
    def alpha(self) -> Interval:
        """The weight precision of the first group."""
        return self._interval("alpha")

    @cached_property
    def beta(self) -> Interval:
        """The noise precision, or with Student-t noise the inverse squared scale."""
        return self._interval("beta")

    @cached_property
    def ratio(self) -> Interval:
        """α/β of the first group."""
        return self._interval("ratio")

    @property
    def noise_sd(self) -> Interval:
        """1/√β."""
        return self.beta.as_sd()

    @cached_property
    def groups(self) -> dict[str, GroupFit]:
        """Each group's sd, which is 1/√α, with its α and α/β."""
        groups = {}
        for index, name in enumerate(self.problem.design.groups):
            alpha = self._interval("alpha", index) if index else self.alpha
            groups[name] = GroupFit(alpha.as_sd(), alpha, self._ratios[index])
        return groups

    @cached_property
    def _ratios(self) -> list[Interval]:
        """Each group's α/β. Apart from `groups`, since an exact α's quantiles cost several times the whole fit."""
        count = len(self.problem.design.groups)
        return [self._interval("ratio", index) if index else self.ratio for index in range(count)]

    @cached_property
    def nu(self) -> Interval | None:
        """The degrees of freedom of Student-t noise."""
        dof = self.posterior.dof_draws
        return None if dof is None else Interval(*np.quantile(dof, LEVELS).tolist())

    @property
    def median_log_ratios(self) -> Array:
        """Each group's median ln α/β, as one of a solver's points."""
        with np.errstate(divide="ignore"):
            return np.log([[ratio.median for ratio in self._ratios] or [1.0]])

    @cached_property
    def effective_parameters(self) -> float:
        """γ at the median α/β, over all groups. It describes Gaussian noise."""
        return effective_parameters(self.problem, self.median_log_ratios)

    @property
    def on_boundary(self) -> bool:
        """Whether any α, or β, is infinite."""
        return any(ratio.median in (0, np.inf) for ratio in self._ratios)

    @cached_property
    def weights(self) -> Estimates:
        """w, which multiplies the basis as built."""
        return marginals.weights(self.posterior, self.problem.design)

    @cached_property
    def flat_coefficients(self) -> Estimates:
        """b, which stands beside w."""
        return marginals.flat_coefficients(self.posterior, self.problem.design)

    @cached_property
    def intercept(self) -> Estimate | None:
        """The free intercept that stands beside w."""
        return self.flat_coefficients["intercept"] if self.problem.design.has_intercept else None

    @cached_property
    def coefficients(self) -> Estimates:
        """The intercept and slopes in the user's own units. A formula's levels and smooths are among the `weights`."""
        if not self.problem.design.is_linear:
            raise InputError(f"Only the linear basis has coefficients, not {self.model.basis!r}. Use the weights.")
        return marginals.coefficients(self.posterior, self.problem.design)

    def predict(self, X: Any) -> Prediction:
        """The distribution of a new target at each row of X, noise included.

        A frame's, a dictionary's or a `Dataset`'s columns are matched by name, and an array's by position.
        """
        design = self.problem.design
        return marginals.predict(self.posterior, design, as_inputs(X, self.data.inputs, design.features))

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *f"{self.method} {purpose}".encode()])

    def draws(self, thin: int = 1) -> Draws:
        """Joint draws, the same at every call."""
        require_integer("thin", thin, 1)
        if thin == 1 and self.problem.solver.cost > self.problem.design.width:
            return self._costly_draws
        return self.posterior.draw(self._rng("weights"), thin)

    @cached_property
    def _costly_draws(self) -> Draws:
        return self.posterior.draw(self._rng("weights"))

    def arviz_groups(
        self, log_likelihood: bool, posterior_predictive: bool, rows: Indices | slice = slice(None), thin: int = 1
    ) -> dict[str, Group]:
        draws, stats = self.draws(thin), {name: values[:, ::thin] for name, values in self.sample_stats.items()}
        predictive_rng = self._rng("targets") if posterior_predictive else None
        with_hyperpriors = not self.traits.point_estimate
        return build_groups(self.problem, draws, stats, rows, log_likelihood, predictive_rng, with_hyperpriors)

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        posterior_predictive: bool = False,
        rows: Indices | slice = slice(None),
        thin: int = 1,
    ) -> "xr.DataTree":
        """Draws for ArviZ, as a `DataTree`.

        Its `log_prior` holds the hyperpriors alone, which is what `az.psense` should scale. A point estimate has none.

        Args:
            log_likelihood: Add each row's, for `az.loo` and `az.psense_summary`.
            posterior_predictive: Add simulated targets.
            rows: The rows of those two groups, each of which holds rows × draws values.
            thin: Keep one draw in this many.

        Example:
            >>> az.psense_summary(result.to_arviz(log_likelihood=True), var_names=["log_ratio", "w"])
        """
        import xarray as xr

        groups = self.arviz_groups(log_likelihood, posterior_predictive, rows, thin)
        tree = xr.DataTree.from_dict({name: xr.Dataset(variables) for name, variables in groups.items()})
        tree.attrs["method"] = self.method
        return tree

    @property
    def intervals(self) -> dict[str, Interval]:
        """Each of ratio, alpha, beta and nu that this model has."""
        names = ("ratio", "alpha", "beta", "nu") if self.problem.design.width else ("beta", "nu")
        return {name: interval for name in names if (interval := getattr(self, name))}

    @property
    def headline(self) -> dict[str, Interval]:
        """The hyperparameters by the labels that people read: precisions for one plain group, and otherwise sds."""
        if not self.problem.design.reads_by_sd:
            return {SYMBOLS[name]: interval for name, interval in self.intervals.items()}
        shown = {f"sd of {name}": group.sd for name, group in self.groups.items()}
        if not self.problem.noise.known:
            shown["noise scale" if self.nu else "noise sd"] = self.noise_sd
        return shown | ({SYMBOLS["nu"]: self.nu} if self.nu else {})

    def to_frame(self) -> "pd.DataFrame":
        """The precisions, then b and w. Precisions have no mean or sd here: theirs may not exist."""
        import pandas as pd

        rows = {name: interval._asdict() for name, interval in self.intervals.items()}
        if self.problem.design.reads_by_sd:
            rows |= {f"sd[{name}]": group.sd._asdict() for name, group in self.groups.items()}
            rows["noise_sd"] = self.noise_sd._asdict()
        parts = [self.flat_coefficients.to_frame(), self.weights.to_frame().rename(index="w[{}]".format)]
        return pd.concat([pd.DataFrame.from_dict(rows, orient="index"), *parts])[list(Estimate._fields)]

    def __repr__(self) -> str:
        status = "converged" if self.converged else "NOT CONVERGED"
        size = f"{counted(len(self.data), 'row')}, {counted(self.problem.design.width, 'weight')}"
        lines = [f"Fit by {self.method}: {size}, {status}"]
        shown = [(legible(label), str(interval)) for label, interval in self.headline.items()]
        if len(shown) > MOST_GROUPS_PRINTED + 2:
            shown[MOST_GROUPS_PRINTED:-2] = [("…", f"`groups` has all {len(self.groups):,}")]
        width = max((len(label) for label, _ in shown), default=0) + 1
        lines += [f"  {label:{width}} {interval}" for label, interval in shown]
        if self.log_evidence is not None:
            lines.append(f"  log evidence {self.log_evidence:.2f} ({self.evidence_kind})")
        return legible("\n".join([*lines, *(f"  {note}" for note in (*self.problem.notes, *self.notes))]))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
