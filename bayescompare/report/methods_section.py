"""The model, priors and settings in words for a paper, and what it takes to reproduce a result."""

from collections.abc import Iterable

from bayescompare.basics.phrases import listing
from bayescompare.jobs.settings import Provenance, Settings
from bayescompare.model.model import Model
from bayescompare.model.noise import Noise
from bayescompare.model.priors import PriorSpec
from bayescompare.posterior.fit import Fit
from bayescompare.report.document import Block, Code, Section

INTERCEPTS = {
    "free": "An intercept with a flat prior was integrated out.",
    "penalized": "The intercept was one more weight, under the same prior.",
    "none": "There was no intercept.",
}
FAMILIES = {"half-cauchy": "half-Cauchy", "half-normal": "half-normal", "log-normal": "log-normal", "gamma": "Gamma"}


def model_sentences(model: Model, noise: Noise) -> str:
    """All but the basis."""
    scaling = "standardised to mean 0 and standard deviation 1" if model.standardize else "used in their own units"
    alpha, beta = model.prior_specs
    text = (
        f"Numeric features were {scaling}. The noise was {noise.description}, "
        "and the weights had the prior w ~ Normal(0, I/α). "
        f"{INTERCEPTS[model.intercept]} The hyperpriors were {_prior(alpha, 'α', 's/r')} and {_prior(beta, 'β', 's')}"
    )
    if alpha.parameters and beta.parameters:
        return f"{text}."
    count = "both centred, and n is one less than" if model.intercept == "free" else "and n is"
    return f"{text}, where s² = |t|²/n for the targets t and r² = |Φ|²/n for the basis Φ, {count} the number of rows."


def _prior(spec: PriorSpec, symbol: str, default_scale: str) -> str:
    values = [f"{value:.12g}" for value in spec.parameters] or [default_scale]
    if spec.family == "gamma":
        return f"{symbol} ~ Gamma(shape {values[0]}, rate {values[1]})"
    return f"1/√{symbol} ~ {FAMILIES[spec.family]}({', '.join(values)})"


def method_sentence(fits: Iterable[Fit]) -> str:
    return f"The model was fitted by {listing([_method(fit) for fit in fits])}."


def _method(fit: Fit) -> str:
    details = [fit.method, *fit.details]
    if not fit.converged:
        details.append("not converged")
    return f"{fit.traits.description} ({'; '.join(details)})"


def score_sentences(settings: Settings, rows: int, keys: Iterable[str]) -> str:
    """`keys` are the scores that were had."""
    ways = {
        "kfold": f"{min(settings.folds, rows)}-fold cross-validation with refits on shuffled folds",
        "loo": "leave-one-out with α and β inferred anew for each row",
        "psis": "Pareto-smoothed importance sampling of the draws (PSIS-LOO)",
        "waic": "WAIC",
        "validation": f"one random validation set of {100 * settings.validation:g}% of the rows",
        "test": "a separate test set",
    }
    used = listing([way for key, way in ways.items() if key in set(keys)])
    scores = f"The expected log predictive density (elpd) was estimated by {used}. " if used else ""
    return f"{scores}Intervals are central 90% intervals. The random seed was {settings.seed}."


def reproduction(provenance: Provenance, paragraphs: Iterable[str]) -> Section:
    versions = listing([f"{name} {version}" for name, version in provenance.versions.items()])
    blocks: list[Block] = [*filter(None, paragraphs), f"Computed with {versions}."]
    if provenance.command:
        blocks += ["This command, with the same data, reproduces the result:", Code(provenance.command)]
    else:
        blocks.append("This result was made from Python, so there is no command line to repeat.")
    return Section("Methods", tuple(blocks))
