"""The one result type of every method."""

import html
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.data.dataset import Dataset, as_inputs
from bayescompare.errors import InputError, require_integer
from bayescompare.model.model import Model
from bayescompare.model.problem import Problem
from bayescompare.phrases import counted, number, printable
from bayescompare.posterior import marginals
from bayescompare.posterior.arviz_groups import Group, build_groups
from bayescompare.posterior.marginals import Estimate, Estimates, Prediction
from bayescompare.posterior.posteriors import Draws, Posterior
from bayescompare.posterior.precisions import Quantity

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

SYMBOLS = {"ratio": "α/β", "alpha": "α", "beta": "β", "nu": "ν"}
LEVELS = np.array([0.05, 0.5, 0.95])


class Interval(NamedTuple):
    """A median and central 90% interval. A point estimate has three equal values."""

    q05: float
    median: float
    q95: float

    def __str__(self) -> str:
        return number(self.median) + ("" if self.q05 == self.q95 else f" ({number(self.q05)} to {number(self.q95)})")


class Maximum(NamedTuple):
    """A local maximum of the evidence."""

    ratio: float
    alpha: float
    beta: float
    log_evidence: float


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    problem: Problem
    posterior: Posterior
    converged: bool = True
    """By the method's own diagnostics alone."""
    log_evidence: float | None = None
    evidence_kind: str | None = None
    """"maximised", "marginal", "lower bound" or "at fixed α and β". Kinds cannot be ranked against each other."""
    other_maxima: tuple[Maximum, ...] = ()
    diagnostics: dict[str, float] = field(default_factory=dict)
    path: dict[str, Array] = field(default_factory=dict)
    """Values at each step of an optimiser."""
    sample_stats: dict[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    method: str = ""
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    """Without compiling, and without the decomposition that all methods share."""

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def data(self) -> Dataset:
        return self.problem.data

    def _interval(self, quantity: Quantity) -> Interval:
        if quantity != "beta":
            self.problem.require_weights()
        return Interval(*np.exp(self.posterior.precisions.log_quantiles(quantity, LEVELS)).tolist())

    @cached_property
    def alpha(self) -> Interval:
        """The weight precision."""
        return self._interval("alpha")

    @cached_property
    def beta(self) -> Interval:
        """The noise precision, or with Student-t noise the inverse squared scale."""
        return self._interval("beta")

    @cached_property
    def ratio(self) -> Interval:
        """α/β."""
        return self._interval("ratio")

    @cached_property
    def nu(self) -> Interval | None:
        """The degrees of freedom of Student-t noise."""
        dof = self.posterior.dof if isinstance(self.posterior, Draws) else None
        return None if dof is None else Interval(*np.quantile(dof, LEVELS).tolist())

    @property
    def effective_parameters(self) -> float:
        """γ at the median α/β. It describes Gaussian noise."""
        return float(self.problem.spectrum.effective_parameters(self.ratio.median if self.problem.design.width else 1))

    @property
    def on_boundary(self) -> bool:
        return bool(self.problem.design.width) and self.ratio.median in (0, np.inf)

    @cached_property
    def weights(self) -> Estimates:
        """w, which multiplies the basis as built."""
        return marginals.weights(self.posterior, self.problem.design)

    @cached_property
    def intercept(self) -> Estimate | None:
        """The free intercept that stands beside w."""
        if not self.problem.spectrum.centred:
            return None
        return marginals.free_intercept(self.posterior, self.problem.design)["intercept"]

    @cached_property
    def coefficients(self) -> Estimates:
        """The intercept and slopes in the user's own units."""
        if not self.problem.design.is_linear:
            raise InputError(f"Only the linear basis has coefficients, not {self.model.basis!r}. Use the weights.")
        return marginals.coefficients(self.posterior, self.problem.design)

    def predict(self, X: Any) -> Prediction:
        """A frame's columns are matched by name, an array's by position."""
        design = self.problem.design
        return marginals.predict(self.posterior, design, as_inputs(X, self.data.inputs, design.features))

    def _rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *f"{self.method} {purpose}".encode()])

    def draws(self, thin: int = 1) -> Draws:
        """Joint draws, the same at every call."""
        require_integer("thin", thin, 1)
        return self.posterior.draw(self._rng("weights"), thin)

    def arviz_groups(
        self, log_likelihood: bool, posterior_predictive: bool, rows: Indices | slice = slice(None), thin: int = 1
    ) -> dict[str, Group]:
        draws, stats = self.draws(thin), {name: values[:, ::thin] for name, values in self.sample_stats.items()}
        predictive_rng = self._rng("targets") if posterior_predictive else None
        return build_groups(self.problem, draws, stats, rows, log_likelihood, predictive_rng)

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        posterior_predictive: bool = False,
        rows: Indices | slice = slice(None),
        thin: int = 1,
    ) -> "xr.DataTree":
        """The two optional groups hold rows × draws values. `rows` and `thin` keep them small."""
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

    def to_frame(self) -> "pd.DataFrame":
        """The precisions, then the intercept and weights. Precisions have no mean or sd here: theirs may not exist."""
        import pandas as pd

        rows: dict[str, dict[str, float]] = {name: interval._asdict() for name, interval in self.intervals.items()}
        if self.intercept:
            rows["intercept"] = self.intercept._asdict()
        weights = self.weights.to_frame().rename(index="w[{}]".format)
        return pd.concat([pd.DataFrame.from_dict(rows, orient="index"), weights])[list(Estimate._fields)]

    def __repr__(self) -> str:
        status = "converged" if self.converged else "NOT CONVERGED"
        size = f"{counted(len(self.data), 'row')}, {counted(self.problem.design.width, 'weight')}"
        lines = [f"Fit by {self.method}: {size}, {status}"]
        lines += [f"  {SYMBOLS[name]:4} {interval}" for name, interval in self.intervals.items()]
        if self.log_evidence is not None:
            lines.append(f"  log evidence {self.log_evidence:.2f} ({self.evidence_kind})")
        return printable("\n".join([*lines, *(f"  {note}" for note in (*self.problem.notes, *self.notes))]))

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
