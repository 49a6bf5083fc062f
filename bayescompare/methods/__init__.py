"""The methods. Each is one short file that defines a `Method`, and one entry in `METHODS`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bayescompare.algebra.problem import prepare
from bayescompare.basics.errors import InputError, require_choice, require_integer
from bayescompare.basics.options import OPTIONS, changed_options
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.methods.advi import ADVI
from bayescompare.methods.evidence import EVIDENCE
from bayescompare.methods.exact import EXACT
from bayescompare.methods.fixed import FIXED
from bayescompare.methods.mackay import MACKAY
from bayescompare.methods.method import Method, Outline
from bayescompare.methods.nuts import NUTS
from bayescompare.model.model import Model
from bayescompare.posterior.fit import Fit

METHODS = {method.name: method for method in (EVIDENCE, MACKAY, EXACT, NUTS, ADVI, FIXED)}
BY_DEFAULT = (EVIDENCE.name, EXACT.name, NUTS.name, ADVI.name)

FULL_BAYES = (EXACT.name, NUTS.name)
"""The methods that can be the reference, in order of preference."""

type Asked = str | Method | Sequence[str | Method] | None
"""Methods as a user gives them: names, perhaps joined by commas, or values."""


def find_method(asked: str | Method, options: Mapping[str, Any]) -> Method:
    if not isinstance(asked, Method):
        name = str(asked).strip().lower()
        require_choice("method", name, METHODS)
        asked = METHODS[name]
    return asked.configured(options)


def find_methods(asked: Asked, options: Mapping[str, Any]) -> tuple[Method, ...]:
    """Each once, with its options. None stands for the default ones."""
    if isinstance(asked, str | Method):
        asked = asked.split(",") if isinstance(asked, str) else [asked]
    found = [find_method(item, options) for item in (BY_DEFAULT if asked is None else asked)]
    if not found:
        raise InputError(f"Name at least one method: {listing(list(METHODS))}.")
    return tuple({method.name: method for method in found}.values())


def choose_methods(outline: Outline, asked: Asked, options: Mapping[str, Any]) -> tuple[Method, ...]:
    """Those asked for, which must all take the problem, or else those of the default ones that do."""
    methods = find_methods(asked, options)
    usable = tuple(method for method in methods if not method.obstacle(outline))
    if usable and (asked is None or len(usable) == len(methods)):
        return usable
    refused = [method for method in methods if method.obstacle(outline)][-1 if asked is None else 0]
    others = [method.name for method in find_methods(None, options) if not method.obstacle(outline)]
    advice = f" This model can be fitted by {listing(others)}." if others else ""
    raise InputError(f"The method {refused.name!r} {refused.obstacle(outline)}.{advice}")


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


def fit(model: Model, data: Dataset, method: str | Method | None = None, *, seed: int = 0, **options: Any) -> Fit:
    """Fit the model by one method.

    Args:
        model: What is assumed.
        data: The training rows.
        method: "evidence", "mackay", "exact", "nuts", "advi" or "fixed". By default full Bayes, which is "exact" where
            there is an exact posterior, and otherwise "nuts".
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
    outline = Outline.of(problem.design, len(data))
    (chosen,) = choose_methods(outline, [method or reference_method(outline, options)], options)
    require_read(options, [chosen])
    return chosen.run(problem, seed)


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
