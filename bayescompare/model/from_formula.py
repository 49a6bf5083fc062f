"""Reading the table of a formula: the columns that it uses, and its target on the scale that is fitted."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.phrases import listing
from bayescompare.data.dataset import Dataset
from bayescompare.data.names import find_columns
from bayescompare.data.options import READING_KEYS, ReadOptions
from bayescompare.data.table import open_table, read_columns, read_matching, source_of
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.model.target import on_scale, shared_scale, target_column

if TYPE_CHECKING:
    from bayescompare.data.reading.sheet import Sheet
    from bayescompare.model.formula import Formula


@overload
def from_formula(formula: str, table: Any, **settings: Any) -> tuple[Model, Dataset]: ...
@overload
def from_formula(formula: Sequence[str], table: Any, **settings: Any) -> tuple[list[Model], Dataset]: ...
def from_formula(
    formula: str | Sequence[str],
    table: Any,
    *,
    weights: str | None = None,
    se: str | None = None,
    folds_by: str | None = None,
    **settings: Any,
) -> tuple[Model | list[Model], Dataset]:
    """The model that a formula describes, and its data. Raises InputError, pointing at any fault in the formula.

    Args:
        formula: In R's notation. A list of them gives a list of models for `select`, with rows that suit them all.
        table: A file's path, a pandas or Polars frame, or a dictionary of columns.
        weights: A column of row precisions.
        se: A column of known standard errors, in place of `weights`.
        folds_by: A column whose labels keep rows together when some are held out.
        settings: prior, alpha_prior, beta_prior and noise, as for `Model`; and exclude, levels, as_is, missing,
            decimal, sheet and header, as for `read_table`.

    Returns:
        The model and the data. A row is dropped if it lacks a value in a column that is used. With log(y) or sqrt(y)
        on the left, the data's target is on that scale.

    Example:
        >>> model, data = from_formula("effect ~ (1 | school)", "schools.csv", se="se")
        >>> fit(model, data).groups["school"].sd
    """
    for name in settings:
        require_choice("argument of from_formula", name, [*Model.__dataclass_fields__, *READING_KEYS])
    reading = {name: settings.pop(name) for name in READING_KEYS if name in settings}
    texts: list[Any] = list(formula) if isinstance(formula, list | tuple) else [formula]
    if not texts or any(text is None for text in texts):
        raise InputError("Give a formula, such as 'y ~ x + (1 | g)', or a list of them.")
    models = [Model(formula=text, **settings) for text in texts]
    data = read_for(models, table, weights=weights, se=se, folds_by=folds_by, **reading)
    return (models[0] if isinstance(formula, str) else models), data


def read_for(
    models: Model | Sequence[Model],
    table: Any,
    *,
    weights: str | None = None,
    se: str | None = None,
    folds_by: str | None = None,
    **reading: Any,
) -> Dataset:
    """The rows that all these models' formulas can use. `reading` are the options of `read_table`.

    The target is on the formulas' scale if they share one, and otherwise as it is in the table.
    """
    if reading.pop("features", None) is not None:
        raise InputError("A formula says which columns are used, so features does not apply. Name them in its terms.")
    models = [models] if isinstance(models, Model) else models
    formulas = [formula for model in models if (formula := model.parsed_formula)]
    options, parts = ReadOptions.checked(**reading), {"weights": weights, "se": se, "folds_by": folds_by}
    with open_table(table, formulas[0].target, options) as sheet:
        if len(formulas) == 1:
            data = _read_one(formulas[0], sheet, options, parts)
        else:
            data = _read_several(formulas, sheet, options, parts)
        data.source = source_of(table)
        return on_scale(shared_scale(models), data)


def read_test_for(models: Model | Sequence[Model], data: Dataset, path: str | os.PathLike[str]) -> Dataset:
    """Test rows for models of `data`, with or without formulas. Their target is on the same scale as its own."""
    from bayescompare.data.reading.files import naming  # imports Arrow

    models = [models] if isinstance(models, Model) else models
    scale = shared_scale(models)
    designs = [learn_design(model, data if scale else on_scale(model, data)) for model in models]
    needed = data.inputs.in_order([name for design in designs for name in design.features])
    test = read_matching(path, data.inputs, needed, target_column(scale, data))
    with naming(path):
        return on_scale(scale, test)


def _read_one(formula: "Formula", sheet: "Sheet", options: ReadOptions, parts: dict[str, Any]) -> Dataset:
    target, spelling = formula.find_target(sheet.names), formula.spelling(sheet.names)
    removed = [spelling[name] for name in formula.removed_columns]
    named = [column for name, column in spelling.items() if name not in formula.removed_columns]
    offered = [column for column in formula.find_features(sheet.names) if column not in spelling.values()]
    weighing = [name for name in (parts["weights"], parts["se"]) if name is not None]
    numbers = {sheet.names[find_columns([name], sheet.names)[0]] for name in weighing}
    levels = [spelling[name] for name in formula.level_columns if spelling[name] not in numbers]
    options = replace(options, exclude=(*options.exclude, *removed), levels=(*options.levels, *levels))
    return read_columns(sheet, target, named, offered, options, **parts)


def _read_several(formulas: list["Formula"], sheet: "Sheet", options: ReadOptions, parts: dict[str, Any]) -> Dataset:
    """Every column that any formula uses. One that is levels to one formula and numbers to another stays numbers."""
    alone = [_read_one(formula, sheet, options, parts) for formula in formulas]
    targets = list(dict.fromkeys(data.target_name for data in alone))
    if len(targets) > 1:
        raise InputError(f"The formulas must predict the same column, not {listing(targets)}.")
    numbers = {name for data in alone for name in data.inputs.numeric_names}
    used = {name for data in alone for name in data.inputs.names}
    named = [name for name in sheet.names if name in used]
    levels = [name for data in alone for name in data.inputs.text if name not in numbers]
    excluded = [name for data in alone for name in data.inputs.reading.exclude if name not in used]
    options = replace(options, exclude=tuple(excluded), levels=(*options.levels, *levels))
    together = read_columns(sheet, targets[0], named, (), options, **parts)
    for formula, own in zip(formulas, alone, strict=True):
        _require_same_meaning(formula, own, together)
        together.left_out |= {name: reason for name, reason in own.left_out.items() if name not in used}
    return together


def _require_same_meaning(formula: "Formula", own: Dataset, together: Dataset) -> None:
    """The other formulas' columns must not change what this one's dot or patterns stand for."""
    known = (*together.inputs.names, *together.inputs.reading.exclude)
    named = set(formula.spelling(known).values())
    for name in formula.find_features((*known, together.target_name)):
        if name in named or name not in together.inputs.names:
            continue
        if name not in own.inputs.names or (name in own.inputs.text) != (name in together.inputs.text):
            raise formula.right.place.error(
                f"Another formula uses the column {name!r} in a way that this one alone would not. "
                f"Name it here too, or leave it out with - `{name}`."
            )
