"""A model joined to its training data: what every method starts from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescompare.arrays import Array, Indices
from bayescompare.data.dataset import Dataset, left_out_note
from bayescompare.errors import InputError, NoNoiseError
from bayescompare.model.decomposition import EPS, decompose
from bayescompare.model.design import Design, learn_design
from bayescompare.model.model import Model
from bayescompare.model.one_row import Downdates
from bayescompare.model.priors import Priors
from bayescompare.model.spectrum import Spectrum

FEWEST_OBSERVATIONS = 2


@dataclass(frozen=True, eq=False)
class Problem:
    design: Design
    data: Dataset
    spectrum: Spectrum

    @property
    def model(self) -> Model:
        return self.design.model

    @cached_property
    def priors(self) -> Priors:
        spectrum = self.spectrum
        # Without weights α does nothing, and any proper prior for it integrates to one.
        return self.model.priors(spectrum.target_ss, spectrum.basis_ss or 1.0, spectrum.count)

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that are not used, each with the reason."""
        return self.data.left_out | dict.fromkeys(self.design.constant_features, "constant")

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out of the data."""
        return tuple(filter(None, [left_out_note(self.left_out), self.data.dropped_note, *self.data.notes]))

    def without(self, rows: Indices, spectrum: Spectrum | None = None) -> "Problem":
        """The same basis on the other rows, whose spectrum may be known already."""
        others = self.data.take(np.delete(np.arange(len(self.data)), rows))
        return Problem(self.design, others, spectrum) if spectrum else _join(self.design, others)

    def downdates(self, rows: Indices | slice) -> Downdates:
        return Downdates.of(self.spectrum, self.design.matrix(self.data.inputs.take(rows)), self.data.t[rows])

    @property
    def fits_exactly(self) -> bool:
        return self.spectrum.residual_ss <= self._rounding

    @property
    def _rounding(self) -> float:
        """A sum of squared residuals this small is rounding error."""
        spectrum = self.spectrum
        return 1e-22 * spectrum.target_ss + (8 * EPS * spectrum.target_mean) ** 2 * spectrum.rows

    def require_inferable(self) -> None:
        """Refuse data from which α and β cannot be inferred."""
        spectrum, data = self.spectrum, self.data
        if spectrum.count < FEWEST_OBSERVATIONS:
            least = FEWEST_OBSERVATIONS + spectrum.centred
            raise InputError(f"Too few rows: this model needs at least {least}, and there are {len(data)}.")
        if spectrum.width and not spectrum.rank:
            raise InputError("No basis function varies over these rows, so they say nothing about the weights.")
        consequence = "there is no noise to estimate, and β has no finite value"
        if spectrum.target_ss <= self._rounding or (data.t[0] == data.t[-1] and (data.t == data.t[0]).all()):
            raise NoNoiseError(f"The target {data.target_name!r} is constant: {consequence}.")
        if not spectrum.interpolates and self.fits_exactly:
            raise NoNoiseError(f"The basis fits the target exactly: {consequence}.{self._blame_repeats()}")

    def require_weights(self) -> None:
        if not self.design.width:
            constant = ", ".join(map(repr, self.design.constant_features))
            raise InputError(
                f"With the basis {self.model.basis!r} this model has no weights, so it has no α or α/β."
                + (f" Left out as constant: {constant}." if constant else "")
            )

    def _blame_repeats(self) -> str:
        """Name repeated rows if the distinct ones alone would have left no row to spare."""
        data, spectrum = self.data, self.spectrum
        levels = [np.unique(cells, return_inverse=True)[1] for cells in data.inputs.text.values()]
        table = np.column_stack([data.inputs.numeric, *levels, data.t])
        _, first, group = np.unique(table, axis=0, return_index=True, return_inverse=True)
        if len(first) - spectrum.centred > spectrum.rank:
            return ""
        repeats = np.flatnonzero(first[group] != np.arange(len(data)))
        pairs = "; ".join(f"{data.lines[row]} repeats {data.lines[first[group[row]]]}" for row in repeats[:5])
        more = "; …" if len(repeats) > 5 else ""
        return f" The cause is repeated rows (line {pairs}{more}), which make the noise look like zero."


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise InputError(f"The data must be a Dataset, not a {type(data).__name__}. Use Dataset(X, t) or read_table.")


def prepare(model: Model, data: Dataset) -> Problem:
    if not isinstance(model, Model):
        raise InputError(f"The model must be a Model, not a {type(model).__name__}.")
    require_dataset(data)
    return _join(learn_design(model, data.inputs), data)


def _join(design: Design, data: Dataset) -> Problem:
    def fill(rows: slice, out: Array) -> None:
        design.matrix(data.inputs.take(rows), out[:, :-1])
        out[:, -1] = data.t[rows]

    return Problem(design, data, decompose(fill, len(data), design.width, design.model.intercept == "free"))
