"""From a model and its training inputs to a design: which columns there are, and which share a precision."""

import sys
from collections.abc import Iterable
from itertools import groupby

import numpy as np

from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset
from bayescompare.data.inputs import Inputs
from bayescompare.data.names import find_columns
from bayescompare.model.blocks import Block, Expanded, Indicator, Levels, Ones
from bayescompare.model.design import MOST_GROUPS, Design, distinct_names
from bayescompare.model.levels import Labels, learn_levels
from bayescompare.model.model import Model
from bayescompare.model.moments import Moments, column_moments
from bayescompare.model.noise import Noise
from bayescompare.model.sparse import Columns
from bayescompare.model.target import require_scale


def learn_design(model: Model, data: Dataset, moments: Moments | None = None) -> Design:
    """Without a formula, `moments` standardise the numeric features. By default they are those of the rows."""
    noise = Noise(model.noise, data.inputs.known_noise)
    if noise.known and model.beta_prior is not None:
        raise InputError("With known standard errors β is 1, so it has no hyperprior. Leave out beta_prior.")
    if model.formula:
        design = _of_formula(model, noise, data)
    else:
        design = _of_table(model, noise, data.inputs, moments or column_moments(data.inputs.numeric))
    columns = Columns.of(design)
    design.require_within_limits(len(data), sum(columns.block_sizes) if columns else 0)
    return design


def _of_table(model: Model, noise: Noise, inputs: Inputs, moments: Moments) -> Design:
    """Numbers and two-level features form the group "numeric", and all other levels the group "levels"."""
    expanded, constant = _learn_numeric(model, inputs, moments)
    numeric: list[Block] = [Ones()] if model.intercept == "penalized" else []
    numeric.append(expanded)
    levels: dict[str, Labels] = {}
    level_blocks: list[Block] = []
    for feature, cells in inputs.text.items():
        found, sizes = np.unique(cells, return_counts=True)
        if len(found) == 1:
            constant.append(feature)
            continue
        levels[feature] = found
        if len(found) > 2:
            level_blocks.append(Levels((feature,), found[:, None]))
            continue
        share = float(sizes[1] / len(cells))
        centre, scale = (share, (share * (1 - share)) ** 0.5) if model.standardize else (0.0, 1.0)
        numeric.append(Indicator(feature, found, centre, scale))

    groups = {"numeric": _width(numeric), "levels": _width(level_blocks)}
    if model.ard:
        groups = _one_precision_each(tuple(numeric), level_blocks)
    flat = (Ones(),) if model.intercept == "free" else ()
    groups = {name: size for name, size in groups.items() if size}
    return Design(model, noise, flat, (*numeric, *level_blocks), groups, expanded.features, levels, tuple(constant))


def _one_precision_each(numeric: tuple[Block, ...], level_blocks: list[Block]) -> dict[str, int]:
    if _width(numeric) > MOST_GROUPS:
        raise InputError(
            f"ARD would need {_width(numeric):,} precisions, and the limit is {MOST_GROUPS:,}. "
            "Use a smaller basis or fewer features."
        )
    features = tuple(block.features[0] for block in level_blocks)
    groups = dict.fromkeys(distinct_names(numeric, features), 1)
    return groups | {feature: block.width for feature, block in zip(features, level_blocks, strict=True)}


def _width(blocks: Iterable[Block]) -> int:
    return sum(block.width for block in blocks)


def _learn_numeric(model: Model, inputs: Inputs, moments: Moments) -> tuple[Expanded, list[str]]:
    """The block of the numeric features that vary, and the names of the others."""
    mean, sd = moments
    if not np.isfinite(sd).all():
        name = inputs.numeric_names[int(np.argmin(np.isfinite(sd)))]
        raise InputError(f"The values of {name!r} are too large to square. Rescale that column.")
    used = sd > 2 * sys.float_info.epsilon * np.abs(mean)
    if model.intercept == "none" and not model.standardize:
        used |= mean != 0  # here a constant column is the user's own intercept
    names, constant = inputs.numeric_names, []
    if not used.all():
        constant = [name for name, keep in zip(names, used, strict=True) if not keep]
        names, mean, sd = tuple(name for name, keep in zip(names, used, strict=True) if keep), mean[used], sd[used]
    centre, scale = (mean, sd) if model.standardize else (np.zeros(len(names)), np.ones(len(names)))
    low = high = np.empty(0)
    if any(term.family.uses_extent for term in model.terms):
        low, high = ((edge(inputs.numeric, axis=0)[used] - centre) / scale for edge in (np.min, np.max))
    return Expanded(names, model.basis, centre, scale, low, high), constant


def _of_formula(model: Model, noise: Noise, data: Dataset) -> Design:
    from bayescompare.model.formula import learn_blocks

    formula, inputs = model.parsed_formula, data.inputs
    assert formula is not None
    require_scale(model, data)
    learnt = learn_blocks(formula, inputs, data.lines)
    blocks = tuple(block for group in learnt.groups.values() for block in group)
    read = inputs.in_order([name for block in (*learnt.flat, *blocks) for name in block.features])
    level_columns = {inputs.names[find_columns([name], inputs.names)[0]] for name in formula.level_columns}
    only_levels = level_columns | set(inputs.text)
    return Design(
        model,
        noise,
        learnt.flat,
        _joined(blocks),
        {name: _width(group) for name, group in learnt.groups.items()},
        numeric_names=tuple(name for name in read if name not in only_levels),
        levels={name: learn_levels(inputs, name)[0] for name in read if name in only_levels},
        constant_features=learnt.constant_features,
        places=learnt,
    )


def _joined(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """With each run of standardised columns as one block, since ard(.) may make thousands."""
    joined: list[Block] = []
    for is_numeric, run in groupby(blocks, lambda block: isinstance(block, Expanded)):
        if not is_numeric:
            joined += run
            continue
        parts = [block for block in run if isinstance(block, Expanded)]
        features = tuple(name for part in parts for name in part.features)
        centre, scale = np.concatenate([[part.centre, part.scale] for part in parts], axis=1)
        joined.append(Expanded(features, "linear", centre, scale, np.empty(0), np.empty(0)))
    return tuple(joined)
