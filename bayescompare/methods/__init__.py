"""The table of methods. A new method is one file and one line here."""

import time
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bayescompare.data.dataset import Dataset
from bayescompare.errors import InputError, require_choice, require_integer
from bayescompare.methods.advi import compile_advi, fit_advi
from bayescompare.methods.evidence import fit_evidence, leave_out_evidence
from bayescompare.methods.exact import fit_exact, leave_out_exact
from bayescompare.methods.fixed import fit_fixed, require_precisions
from bayescompare.methods.mackay import fit_mackay
from bayescompare.methods.nuts import THREADS as THREADS
from bayescompare.methods.nuts import compile_nuts, fit_nuts
from bayescompare.model.model import Model
from bayescompare.model.one_row import Downdates
from bayescompare.model.problem import Problem, prepare
from bayescompare.options import DEFAULT_OPTIONS, Options, read_options
from bayescompare.phrases import listing
from bayescompare.posterior.fit import Fit
from bayescompare.posterior.posteriors import RowScores


@dataclass(frozen=True)
class Method:
    fit: Callable[[Problem, int, Options], Fit]
    description: str
    leave_out: Callable[[Downdates, Model], RowScores] | None = None
    """Leave-one-out without refitting, with α and β inferred anew for each row."""
    compile: Callable[[Problem, Options], object] | None = None
    check: Callable[[Options], None] | None = None
    by_default: bool = True
    infers: bool = True
    point_estimate: bool = False
    markov_chains: bool = False
    mean_field: bool = False
    student_t: bool = False


METHODS = {
    "evidence": Method(fit_evidence, "the evidence's global maximum", leave_out_evidence, point_estimate=True),
    "mackay": Method(fit_mackay, "MacKay's re-estimation", by_default=False, point_estimate=True),
    "exact": Method(fit_exact, "full Bayes by quadrature", leave_out_exact),
    "nuts": Method(fit_nuts, "full Bayes by NUTS", compile=compile_nuts, markov_chains=True, student_t=True),
    "advi": Method(fit_advi, "mean-field ADVI", compile=compile_advi, mean_field=True, student_t=True),
    "fixed": Method(
        fit_fixed, "a fixed α and β", check=require_precisions, by_default=False, infers=False, point_estimate=True
    ),
}
MAXIMUM_EVIDENCE = "evidence"


def reference_method(model: Model) -> str:
    """What stands for full Bayes. Student-t noise has no exact posterior."""
    return "exact" if model.gaussian else "nuts"


def choose_methods(model: Model, names: str | Sequence[str] | None, options: Options) -> tuple[str, ...]:
    """The checked names, or the default ones for this model."""
    usable = [name for name, method in METHODS.items() if model.gaussian or method.student_t]
    if names is None:
        names = [name for name in usable if METHODS[name].by_default]
    chosen = [str(name).strip().lower() for name in (names.split(",") if isinstance(names, str) else names)]
    if not chosen:
        raise InputError(f"Name at least one method: {listing(usable)}.")
    for name in chosen:
        require_choice("method", name, METHODS)
        if name not in usable:
            raise InputError(f"The method {name!r} needs Gaussian noise. With Student-t noise use {listing(usable)}.")
        if check := METHODS[name].check:
            check(options)
    if model.gaussian and (options.alpha or options.beta) and all(METHODS[name].infers for name in chosen):
        raise InputError("alpha and beta are used only by the method 'fixed'. Add it to the methods, or drop them.")
    return tuple(dict.fromkeys(chosen))


def run(problem: Problem, name: str, seed: int = 0, options: Options = DEFAULT_OPTIONS, part: int = 0) -> Fit:
    """Fit by a checked method. Each method, and each `part` of a job such as a fold, has its own random stream."""
    method = METHODS[name]
    if method.infers:
        problem.require_inferable()
    if method.compile:
        method.compile(problem, options)
    stream, started = (int(seed) << 64) + (part << 32) + zlib.crc32(name.encode()), time.perf_counter()
    result = method.fit(problem, stream, options)
    return replace(result, method=name, seed=int(seed), options=vars(options), seconds=time.perf_counter() - started)


def fit(model: Model, data: Dataset, method: str = "exact", *, seed: int = 0, **options: Any) -> Fit:
    """Fit the model by one method. `options` are the fields of `Options`."""
    require_integer("seed", seed, 0)
    settings, problem = read_options(options), prepare(model, data)
    return run(problem, choose_methods(model, [method], settings)[0], seed, settings)


def pymc_model(model: Model, data: Dataset) -> Any:
    """The plain, row-by-row `pm.Model`, to read or extend."""
    from bayescompare.methods.pymc_models import plain_model

    problem = prepare(model, data)
    problem.require_inferable()
    return plain_model(problem)
