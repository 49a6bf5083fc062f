"""The model, priors and settings in words for a paper, and what it takes to reproduce a result."""

from collections.abc import Iterable

import numpy as np

from bayescompare.algebra.problem import Problem
from bayescompare.basics.phrases import counted, listing, number
from bayescompare.data.dataset import Dataset
from bayescompare.jobs.describing import describe_scale
from bayescompare.jobs.settings import Provenance, Settings
from bayescompare.model.blocks import Expanded, Indicator, Levels
from bayescompare.model.design import Design
from bayescompare.model.formula.blocks import FlatTerm, Standardised
from bayescompare.model.priors import PriorSpec
from bayescompare.posterior.fit import Fit
from bayescompare.report.document import Block, Code, Section
from bayescompare.report.folders import command_without_folders
from bayescompare.report.group_figures import smooth_blocks
from bayescompare.scores.score import SCORE_NAMES

INTERCEPTS = {
    "free": "An intercept with a flat prior was integrated out.",
    "penalized": "The intercept was one more weight, under the same prior.",
    "none": "There was no intercept.",
}
FAMILIES = {"half-cauchy": "half-Cauchy", "half-normal": "half-normal", "log-normal": "log-normal", "gamma": "Gamma"}
MOST_NAMED = 12


def model_paragraph(problem: Problem) -> str:
    """All that was assumed."""
    data, model, design = problem.data, problem.model, problem.design
    opening = f"We modelled {data.target_name} in {counted(len(data), 'row')} by Bayesian linear regression"
    if model.formula:
        opening += f", with the formula {model.formula} ({counted(design.width, 'weight')})."
    else:
        features, width = counted(len(design.features), "feature"), counted(design.width, "weight")
        opening += f" on {features}, with the basis {model.basis} ({width})."
    sentences = [opening, describe_scale(model, data), assumptions(problem), _scales(problem)]
    return " ".join(filter(None, sentences))


def assumptions(problem: Problem) -> str:
    """The columns, the noise and the priors, without the basis or the formula that gave them."""
    design = problem.design
    sentences = _formula_columns(design) if design.model.formula else _table_columns(design)
    sentences += [_noise(problem), _weight_prior(design), _hyperpriors(problem)]
    return " ".join(filter(None, sentences))


def _table_columns(design: Design) -> list[str]:
    model, sentences = design.model, []
    scaling = "standardised to mean 0 and standard deviation 1" if model.standardize else "used in their own units"
    if design.numeric_names:
        sentences.append(f"Numeric features were {scaling}.")
    if any(isinstance(block, Indicator) for block in design.blocks):
        column = "standardised" if model.standardize else "0/1"
        sentences.append(f"A text feature with two levels had one {column} column, which was not expanded.")
        if any(isinstance(block, Levels) for block in design.blocks):
            sentences.append("Each level of any other text feature had a 0/1 column.")
    elif design.levels:
        sentences.append("Each level of a text feature had a 0/1 column.")
    if model.intercept == "penalized" and len(design.groups) > 1:
        return [*sentences, f"The intercept was one more weight, in the group {next(iter(design.groups))}."]
    return [*sentences, INTERCEPTS[model.intercept]]


def _formula_columns(design: Design) -> list[str]:
    sentences = []
    if design.has_intercept and design.flat_width == 1:
        sentences.append("The intercept, the only flat column, had a flat prior.")
    elif design.flat_width:
        names = ("the intercept", *design.flat_names[1:]) if design.has_intercept else design.flat_names
        sentences.append(f"The coefficients of the flat columns ({listing(names, MOST_NAMED)}) had a flat prior.")
    if any(isinstance(block, FlatTerm) and any(block.skipped) for block in design.flat):
        sentences.append("Flat factors had treatment contrasts.")
    if any(isinstance(block, Expanded | Standardised) for block in design.blocks):
        sentences.append("Numeric columns in ridge() or ard() were standardised to mean 0 and standard deviation 1.")
    if smooths := [f"{len(block.mixing)} for {name}" for name, (block, _) in smooth_blocks(design).items()]:
        sentences.append(
            f"Each smooth was a P-spline of cubic B-splines on even knots ({listing(smooths)}). Its weights were the "
            "second differences of their coefficients, and its straight part was the flat column of its variable."
        )
    return sentences


def _noise(problem: Problem) -> str:
    inputs = problem.data.inputs
    column = f" (the column {inputs.weights_column})" if inputs.weights_column else ""
    if inputs.known_noise:
        return f"The noise was {problem.noise.description}{column}."
    sentence = f"The noise was {problem.noise.description}."
    if inputs.weights is not None:
        sentence += f" Each row's β was multiplied by its weight ω{column}."
    return sentence


def _weight_prior(design: Design) -> str:
    if not design.width:
        return ""
    if len(design.groups) == 1:
        of_group = f" of {next(iter(design.groups))}" if design.model.formula else ""
        return f"The weights{of_group} had the prior w ~ Normal(0, I/α)."
    prior = "the prior w_g ~ Normal(0, I/α_g), so that its sd is 1/√α_g"
    # ARD names a group after its one weight.
    by_ard = {name for name, columns in design.group_columns.items() if design.names[columns] == (name,)}
    shared = [f"{name} ({counted(size, 'weight')})" for name, size in design.groups.items() if name not in by_ard]
    groups = listing(shared, MOST_NAMED)
    if by_ard:
        own = f"{counted(len(by_ard), 'weight')} with a precision each (automatic relevance determination, ARD)"
        groups = f"{groups}, and {own}" if shared else own
    return f"The weights fell into G = {len(design.groups):,} independent groups: {groups}. Each group g had {prior}."


def _hyperpriors(problem: Problem) -> str:
    design, (alpha, beta) = problem.design, problem.model.prior_specs
    several = len(design.groups) > 1
    symbol, basis_scale = ("α_g", "s_g") if several else ("α", "s_Φ")
    priors, definitions = [], []
    if design.width:
        priors.append(_prior(alpha, symbol, "s_t/(√G·s_g)" if several else "s_t/s_Φ"))
    if not design.noise.known:
        priors.append(_prior(beta, "β", "s_t"))
    if not priors:
        return ""
    sentence = f"The {'hyperpriors were' if len(priors) > 1 else 'hyperprior was'} {listing(priors)}"
    if not any("s_t" in prior for prior in priors):
        return f"{sentence}."
    definitions.append(f"s_t² = {'max(|t|²/n, 1)' if design.noise.known else '|t|²/n'} for the targets t")
    if design.width and not alpha.parameters:
        columns = "|Φ_g|²/n for the group's columns Φ_g" if several else "|Φ|²/n for the basis Φ"
        definitions.append(f"{basis_scale}² = {columns}")
    return f"{sentence}, where {listing(definitions)}. {_preparation(problem)}"


def _preparation(problem: Problem) -> str:
    """What t, Φ and n are in the hyperpriors' scales."""
    design, inputs, steps = problem.design, problem.data.inputs, []
    if inputs.weights is not None:
        steps.append("dividing each row by its standard error" if inputs.known_noise else "multiplying each row by √ω")
    if design.flat_width == 1 and design.has_intercept and not steps:
        steps.append("centring")
    elif design.flat_width:
        steps.append("projecting out the flat columns")
    count = "the number of rows"
    if design.flat_width:
        count += f" less {design.flat_width:,}"
    if steps:
        return f"These were taken after {listing(steps)}, and n = {problem.count:,} is {count}."
    return f"Here n is {count}."


def _scales(problem: Problem) -> str:
    """The values of the scales that were taken from the data. A prior's offset is then the log of a squared scale."""
    (alpha, beta), priors, groups = problem.model.prior_specs, problem.priors, problem.design.groups
    scales = []
    if not alpha.parameters:
        values = np.exp(np.ravel(priors.alpha.offset) / 2)
        texts = [number(value, 3) for value in values]
        if len(groups) > 1 and len(set(texts)) == 1:
            scales.append(f"{texts[0]} for each group")
        elif len(groups) > MOST_NAMED:
            scales.append(f"{number(values.min(), 3)} to {number(values.max(), 3)} for the groups")
        else:
            names = groups if problem.design.reads_by_sd else ["the weights"]
            scales += [f"{text} for {name}" for text, name in zip(texts, names, strict=False)]
    if priors.beta is not None and not beta.parameters:
        scales.append(f"{number(float(np.exp(priors.beta.offset / 2)), 3)} for the noise")
    if not scales:
        return ""
    return f"That gave {'a scale' if len(scales) == 1 else 'scales'} of {listing(scales)}."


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


def score_sentences(settings: Settings, data: Dataset, keys: Iterable[str]) -> str:
    """`keys` are the scores that were had."""
    units, count, folds = "rows", len(data), "shuffled folds"
    if data.clusters is not None:
        units = f"levels of {data.clusters_column}" if data.clusters_column else "clusters"
        count, folds = len(np.unique(data.clusters)), f"folds that hold out whole {units}"
    ways = {
        "kfold": f"{min(settings.folds, count)}-fold cross-validation with refits on {folds}",
        "loo": "leave-one-out with the precisions inferred anew for each row",
        "psis": "Pareto-smoothed importance sampling of the draws (PSIS-LOO)",
        "waic": "WAIC",
        "validation": f"one random validation set of {100 * settings.validation:g}% of the {units}",
        "test": "a separate test set",
    }
    had, sentences = set(keys), []
    if used := listing([way for key, way in ways.items() if key in had]):
        sentences.append(f"The expected log predictive density (elpd) was estimated by {used}.")
    single = [SCORE_NAMES[key] for key in ("loo", "psis", "waic") if key in had]
    if single and data.clusters is not None:
        sentences.append(f"{listing(single)} left out single rows, and not whole {units}.")
    return " ".join([*sentences, f"Intervals are central 90% intervals. The random seed was {settings.seed}."])


def reproduction(provenance: Provenance, paragraphs: Iterable[str]) -> Section:
    versions = listing([f"{name} {version}" for name, version in provenance.versions.items()])
    blocks: list[Block] = [*filter(None, paragraphs), f"Computed with {versions}."]
    if provenance.command:
        command = Code(command_without_folders(provenance.command))
        blocks += ["This command, with the same files at hand, reproduces the result:", command]
    else:
        blocks.append("This result was made from Python, so there is no command line to repeat.")
    return Section("Methods", tuple(blocks))
