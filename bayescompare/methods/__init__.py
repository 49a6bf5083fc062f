"""The methods. Each is one short file that defines a `Method`, and one entry in `METHODS`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayescompare.algebra.lattice import MOST_GROUPS
from bayescompare.algebra.problem import Problem, prepare
from bayescompare.basics.errors import InputError, require_choice, require_integer
from bayescompare.basics.options import OPTIONS, changed_options
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.methods.advi import ADVI
from bayescompare.methods.evidence import EVIDENCE
from bayescompare.methods.exact import EXACT
from bayescompare.methods.fixed import FIXED
from bayescompare.methods.laplace import LAPLACE
from bayescompare.methods.mackay import MACKAY
from bayescompare.methods.method import Method, Outline
from bayescompare.methods.nuts import NUTS
from bayescompare.methods.pymc_defaults import PYMC_ADVI, PYMC_FULLRANK, PYMC_NUTS
from bayescompare.methods.vb import VB
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit

METHODS = {
    method.name: method
    for method in (EVIDENCE, MACKAY, EXACT, NUTS, ADVI, FIXED, LAPLACE, VB, PYMC_NUTS, PYMC_ADVI, PYMC_FULLRANK)
}
BY_DEFAULT = (EVIDENCE.name, EXACT.name, NUTS.name, ADVI.name)

FULL_BAYES = (EXACT.name, NUTS.name)
"""The methods that can be the reference, in order of preference."""

type OneAsked = str | Method | Callable[..., Any]
"""A built-in method's name, `module:function`, a `Method`, or a function that names its own."""
type Asked = OneAsked | Sequence[OneAsked] | None
"""Names may be joined by commas."""


def resolve(asked: OneAsked, folder: Path = Path()) -> Method:
    """`module:function` is imported from `folder`, which runs its code."""
    if isinstance(asked, str) and ":" in asked:
        from bayescompare.methods.outside.loading import load_function

        name, found = load_function(asked, folder)
        method = found if isinstance(found, Method) else Method(name, found)
    elif isinstance(asked, Method):
        method = asked
    elif callable(asked):
        if not str(name := getattr(asked, "__name__", "")).isidentifier():
            raise InputError("This function has no name. Give it one, as in Method('mine', function).")
        method = Method(name, asked)
    elif isinstance(asked, str):
        require_choice("method", asked.strip().lower(), METHODS)
        return METHODS[asked.strip().lower()]
    else:
        raise InputError(
            f"A method is a name or a Method, not a {type(asked).__name__}. For draws, use Method.from_draws."
        )
    return _checked(method)


def _checked(method: Method) -> Method:
    """With its version, if it is from outside."""
    if built_in := METHODS.get(method.name.lower()):
        if built_in.function is not method.function:
            raise InputError(f"The name {method.name!r} belongs to a built-in method. Choose another.")
        return method
    if method.version:
        return method
    from bayescompare.methods.outside.source import source_digest

    return replace(method, version=source_digest(method.function))


def find_method(asked: OneAsked, options: Mapping[str, Any]) -> Method:
    return resolve(asked).configured(options)


def find_methods(asked: Asked, options: Mapping[str, Any], folder: Path = Path()) -> tuple[Method, ...]:
    """Each once, with its options. None stands for the default ones."""
    items: Iterable[Any]
    if isinstance(asked, str):
        items = asked.split(",")
    elif isinstance(asked, Iterable) and not isinstance(asked, Mapping):
        items = asked
    else:
        items = BY_DEFAULT if asked is None else [asked]
    found: dict[str, Method] = {}
    for item in items:
        method = resolve(item, folder).configured(options)
        first = found.setdefault(method.name.lower(), method)  # some file systems ignore case
        if (first.name, first.version) != (method.name, method.version):
            raise InputError(f"Two methods are named {method.name!r}, apart from letter case at most. Rename one.")
    if not found:
        raise InputError(f"Name at least one method: {listing(list(METHODS))}.")
    return tuple(found.values())


def choose_methods(outline: Outline, asked: Asked, options: Mapping[str, Any]) -> tuple[Method, ...]:
    """Those asked for, which must all take the problem, or else those of the default ones that do."""
    methods = find_methods(asked, options)
    usable = tuple(method for method in methods if not method.obstacle(outline))
    if usable and (asked is None or len(usable) == len(methods)):
        return usable
    refused = [method for method in methods if method.obstacle(outline)][-1 if asked is None else 0]
    raise _refusal(refused, outline, options)


def _refusal(method: Method, outline: Outline, options: Mapping[str, Any]) -> InputError:
    others = [other.name for other in find_methods(None, options) if not other.obstacle(outline)]
    advice = f" This model can be fitted by {listing(others)}." if others else ""
    return InputError(f"The method {method.name!r} {method.obstacle(outline)}.{advice}")


def too_large_for(outline: Outline, options: Mapping[str, Any]) -> list[str]:
    """A sentence on each default method that suits this kind of model, but not at this size."""
    small = Outline(outline.noise, min(outline.groups, MOST_GROUPS + 1))
    return [
        f"{method.name} is left out, because it {obstacle}."
        for method in find_methods(None, options)
        if (obstacle := method.obstacle(outline)) and not method.obstacle(small)
    ]


def reference_method(outline: Outline, options: Mapping[str, Any]) -> Method:
    """What stands for full Bayes: the exact posterior where there is one, and otherwise NUTS."""
    return find_method(NUTS.name if EXACT.obstacle(outline) else EXACT.name, options)


def require_read(options: Mapping[str, Any], methods: Iterable[Method]) -> None:
    """Refuse an option that would be ignored."""
    methods = list(methods)
    for name in options:
        if not any(method.reads(name) for method in methods):
            raise InputError(
                f"The option {name} is used only by the method {OPTIONS[name][0]!r}, which is not being run. "
                "Add that method if it suits this model, or drop the option."
            )


def choose_method(problem: Problem, asked: OneAsked | None, options: Mapping[str, Any]) -> Method:
    """The one method of a single fit, which must take the problem and read every option. None stands for full Bayes."""
    outline = Outline.of(problem.design, len(problem.data))
    method = reference_method(outline, options) if asked is None else find_method(asked, options)
    if method.obstacle(outline):
        raise _refusal(method, outline, options)
    require_read(options, [method])
    return method


def fit(model: Model, data: Dataset, method: OneAsked | None = None, *, seed: int = 0, **options: Any) -> Fit:
    """Fit the model by one method.

    Args:
        model: What is assumed.
        data: The training rows.
        method: "evidence", "mackay", "exact", "nuts", "advi", "fixed", "laplace", "vb", "pymc-nuts", "pymc-advi" or
            "pymc-fullrank"; or a `Method` of your own, or "module:function", which runs that module's code. By default
            full Bayes, which is "exact" where there is an exact posterior, and otherwise "nuts".
        seed: The same seed gives the same numbers.
        options: The method's own. "nuts" takes draws, tune, chains, target_accept, retries and joint; "advi" takes
            advi_steps and advi_start; "mackay" takes start_alpha, start_beta, tolerance, max_iterations and shortcut;
            and "fixed" takes alpha, beta and ratio.

    Returns:
        A `Fit`. Look at its `converged` and `notes`.

    Example:
        >>> fit(Model("poly_2"), outliers(), "nuts", draws=2000).ratio
    """
    require_integer("seed", seed, 0)
    options, problem = changed_options(options), prepare(model, data)
    return choose_method(problem, method, options).run(problem, seed)


def pymc_model(model: Model, data: Dataset) -> Any:
    """The plain, row-by-row `pm.Model` of that model on those data, to read, sample or extend.

    Example:
        >>> with pymc_model(Model(), outliers()):
        ...     draws = pm.sample()
    """
    from bayescompare.methods.pymc_models import plain_model

    problem = prepare(model, data)
    problem.require_inferable()
    return plain_model(problem)
