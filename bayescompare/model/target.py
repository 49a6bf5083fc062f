"""The scale of the target: as it is in the table, or its log or square root."""

from collections.abc import Iterable
from copy import copy

from bayescompare.basics.errors import InputError
from bayescompare.data.dataset import Dataset
from bayescompare.data.names import name_key
from bayescompare.model.model import Model


def transform_of(model: Model) -> str | None:
    """None, "log" or "sqrt"."""
    formula = model.parsed_formula
    return None if formula is None else formula.transform


def shared_scale(models: Iterable[Model]) -> Model | None:
    """A model whose scale they all have, or None if their scales differ."""
    first, *others = models
    return first if all(transform_of(model) == transform_of(first) for model in others) else None


def on_scale(model: Model | None, raw: Dataset) -> Dataset:
    """The same rows, with the target as that model fits it."""
    formula = model and model.parsed_formula
    if not formula or formula.transform is None:
        return raw
    data = copy(raw)
    data.t = formula.transform_target(raw.t, raw.lines)
    data.target_name = f"{formula.transform}({raw.target_name})"
    return data


def target_column(model: Model | None, data: Dataset) -> str:
    """The column behind a target that is on that model's scale."""
    transform = model and transform_of(model)
    return data.target_name[len(transform) + 1 : -1] if transform else data.target_name


def require_test_scale(model: Model, data: Dataset, test: Dataset) -> None:
    """Test targets may have any name, unless the names show that one of the two is transformed."""
    if transform_of(model) is not None:
        require_scale(model, test, "that of the test rows")
        return
    transformed = [name_key(f"{transform}({data.target_name})") for transform in ("log", "sqrt")]
    if name_key(test.target_name) in transformed:
        raise InputError(f"The target of the test rows is {test.target_name}, but the data's is {data.target_name}.")


def require_scale(model: Model, data: Dataset, whose: str = "the data's") -> None:
    """Only its name says whether a target is transformed already, and a guess would give wrong scores."""
    formula = model.parsed_formula
    if formula is None or name_key(formula.target_label) == name_key(data.target_name):
        return
    raise formula.left.place.error(
        f"The formula's target is {formula.target_label}, but {whose} is {data.target_name}. "
        "Read the table with from_formula(formula, table), or if the values are those of "
        f"{formula.target_label} already, say so with Dataset(X, t, target_name={formula.target_label!r})."
    )
