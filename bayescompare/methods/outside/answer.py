"""What a method from outside returned, as named arrays and remarks. Nothing here knows their right shapes."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from bayescompare.basics.arrays import Array
from bayescompare.basics.errors import InputError, require_choice
from bayescompare.posterior.fit import Fit

VARIABLES = ("alpha", "log_alpha", "weight_sd", "beta", "log_beta", "noise_sd", "w", "b", "intercept", "nu")
REMARKS = ("converged", "notes", "log_evidence", "evidence_kind", "diagnostics", "independent")
DERIVED = ("ratio", "log_ratio", "log_nu", "intercept_offset", "b_offset")
"""What our own draws and PyMC model hold besides."""
SAMPLER_STATS = ("diverging", "energy")
EVIDENCE_KINDS = ("marginal", "lower bound", "maximised", "as reported")


@dataclass(frozen=True, eq=False)
class Answer:
    variables: dict[str, Array]
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The names along a variable's last axis, where it has them."""
    stats: dict[str, Array] = field(default_factory=dict)
    observed: Array | None = None
    """The targets that the draws were made from, if they say."""
    unused: tuple[str, ...] = ()
    independent: bool | None = None
    """None leaves it to the shape: only chains × draws are Markov chains."""
    converged: bool = True
    notes: tuple[str, ...] = ()
    log_evidence: float | None = None
    evidence_kind: str = "as reported"
    diagnostics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class GivenDraws:
    """Stands in for the function of a method whose draws were made elsewhere."""

    answer: Answer

    def __call__(self, problem: object, rng: object) -> Answer:
        return self.answer


def read_answer(returned: object) -> Answer:
    """A function's dictionary may hold no other keys, since a misspelt "w" would go unnoticed."""
    if _is_tree(returned):
        return _from_tree(returned)
    if not isinstance(returned, Mapping):
        raise InputError(
            f'Expected a dictionary such as {{"alpha": …, "beta": …}} or a DataTree, not {_kind_of(returned)}.'
        )
    for key in returned:
        require_choice("key", key, (*VARIABLES, *REMARKS, "draws"))
    variables = {name: _numbers(name, returned[name]) for name in VARIABLES if returned.get(name) is not None}
    remarks = {name: returned[name] for name in REMARKS if returned.get(name) is not None}
    if "draws" not in returned:
        return _with_remarks(Answer(variables), remarks)
    if variables or not _is_tree(returned["draws"]):
        raise InputError('"draws" must be a DataTree, and then holds all the variables.')
    return _with_remarks(_from_tree(returned["draws"]), remarks)


def read_draws(draws: object, independent: bool | None) -> Answer:
    """Another program's draws, which may hold any other variables too."""
    if isinstance(draws, str | os.PathLike):
        answer = _from_tree(_open_tree(Path(draws).expanduser()))
    elif isinstance(draws, Fit):
        answer = _from_tree(draws.to_arviz())
        answer = replace(answer, converged=draws.converged, independent=not draws.traits.markov_chains)
    elif isinstance(draws, Mapping) and not _is_tree(draws):
        known = {name: value for name, value in draws.items() if name in (*VARIABLES, *REMARKS)}
        answer = replace(read_answer(known), unused=tuple(str(name) for name in draws if name not in known))
    else:
        answer = read_answer(draws)
    return answer if independent is None else _with_remarks(answer, {"independent": independent})


def _kind_of(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


def _is_tree(value: object) -> bool:
    """Without importing xarray, which is slow."""
    return any(kind.__name__ == "DataTree" for kind in type(value).__mro__)


def _open_tree(path: Path) -> Any:
    import xarray as xr

    try:
        with xr.open_datatree(path, engine="h5netcdf") as tree:
            return tree.load()
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a netCDF file of draws: {error}") from None


def _numbers(name: str, value: object) -> Array:
    """A copy, so that the function may use its arrays again."""
    try:
        given = np.ma.asarray(value)
    except (TypeError, ValueError):
        given = np.ma.asarray(None)
    if given.dtype.kind not in "fiu":
        raise InputError(f"{name} must be a number or a regular array of real numbers, not {_kind_of(value)}.")
    return np.array(np.ma.filled(given.astype(float), np.nan))


def _from_tree(tree: Any) -> Answer:
    if "posterior" not in tree.children or not {"chain", "draw"} <= set(tree["posterior"].dims):
        raise InputError('A DataTree needs a "posterior" group, with the dimensions "chain" and "draw".')
    groups = {name: node.to_dataset() for name, node in tree.children.items()}
    posterior, stats = groups["posterior"], groups.get("sample_stats", {})
    variables, labels = {}, {}
    for name in VARIABLES:
        if name in posterior.data_vars:
            values = posterior[name].transpose("chain", "draw", ..., missing_dims="ignore")
            variables[name] = _numbers(name, values.values)
            if values.ndim == 3 and values[values.dims[-1]].dtype.kind in "OUT":
                labels[name] = tuple(map(str, values[values.dims[-1]].values))
    sampler_stats = {name: np.array(stats[name].transpose("chain", "draw")) for name in SAMPLER_STATS if name in stats}
    # Our own files hold four "chains" whatever the method. Other programs give an approximation's draws as one.
    ours = "method" in tree.attrs
    has_chains = bool(sampler_stats) if ours else posterior.sizes["chain"] > 1 or bool(stats)
    observed = groups.get("observed_data", {}).get("t")
    return Answer(
        variables,
        labels,
        sampler_stats,
        None if observed is None else np.array(observed, float).ravel(),
        tuple(str(name) for name in posterior.data_vars if name not in (*VARIABLES, *DERIVED)),
        independent=not has_chains,
    )


def _with_remarks(answer: Answer, remarks: dict[str, Any]) -> Answer:
    for name in ("converged", "independent"):
        if name in remarks:
            if not isinstance(remarks[name], bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {remarks[name]!r}.")
            remarks[name] = bool(remarks[name])
    if "notes" in remarks:
        notes = [remarks["notes"]] if isinstance(remarks["notes"], str) else remarks["notes"]
        if not isinstance(notes, Sequence) or not all(isinstance(note, str) for note in notes):
            raise InputError("notes must be a sentence or a list of sentences.")
        remarks["notes"] = tuple(notes)
    if "log_evidence" in remarks:
        height = _numbers("log_evidence", remarks["log_evidence"])
        if height.size != 1 or not math.isfinite(height.item()):
            raise InputError(f"log_evidence must be one finite number, not {remarks['log_evidence']!r}.")
        remarks["log_evidence"] = height.item()
    if "evidence_kind" in remarks:
        require_choice("evidence_kind", remarks["evidence_kind"], EVIDENCE_KINDS)
    if "diagnostics" in remarks:
        found = remarks["diagnostics"]
        if not isinstance(found, Mapping) or not all(isinstance(value, Real | np.bool_) for value in found.values()):
            raise InputError("diagnostics must be a dictionary of numbers.")
        remarks["diagnostics"] = {str(name): float(value) for name, value in found.items()}
    return replace(answer, **remarks)
