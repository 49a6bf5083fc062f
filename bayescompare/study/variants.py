"""A study's [model] and [options]: each combination's models, and the methods that suit them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from bayescompare.basics.errors import InputError, require_choice
from bayescompare.basics.options import changed_options
from bayescompare.data.dataset import Dataset
from bayescompare.data.names import name_key
from bayescompare.jobs.selection.run import name_candidates
from bayescompare.methods import choose_methods, find_methods, reference_method
from bayescompare.methods.method import Method, Outline
from bayescompare.model.design import Design
from bayescompare.model.learning import learn_design
from bayescompare.model.model import Model
from bayescompare.model.noise import Noise
from bayescompare.model.target import on_scale, shared_scale
from bayescompare.study.file import StudyFile, points
from bayescompare.study.identity import Value, canonical


@dataclass(frozen=True, eq=False)
class Variant:
    written: dict[str, dict[str, Value]]
    """Its point in "model" and in "options"."""
    models: dict[str, Model]
    """One, unless these are a selection's candidates."""
    options: dict[str, Any]

    @property
    def model(self) -> Model:
        return next(iter(self.models.values()))

    @property
    def targets(self) -> set[tuple[str, str | None]]:
        """Each formula's column and transform."""
        formulas = [model.parsed_formula for model in self.models.values()]
        return {(name_key(formula.target), formula.transform) for formula in formulas if formula}

    def designs(self, example: Dataset | None) -> list[Design]:
        """Learning them also refuses one that is too large, or names a column that the data lack."""
        if example is None:
            return []
        models = self.models.values()
        if shared_scale(models):
            return [learn_design(model, example) for model in models]
        return [learn_design(model, on_scale(model, example)) for model in models]

    def outline(self, designs: Sequence[Design], example: Dataset | None) -> Outline:
        """Of the model with the most groups."""
        if example is None:
            return Outline(Noise(self.model.noise))
        return max((Outline.of(design, len(example)) for design in designs), key=lambda outline: outline.groups)


def variants(file: StudyFile) -> Iterator[Variant]:
    for key in file.model:
        require_choice("[model] setting", key, [item.name for item in fields(Model)])
    if file.kind == "selection":
        _check_selection(file)
    for point in points(file.model):
        model = Model(**point)
        models = name_candidates([_candidate(model, text) for text in file.candidates] or [model])
        for tuning in points(file.options):
            yield Variant({"model": point, "options": tuning}, models, changed_options(canonical(tuning)))


def _check_selection(file: StudyFile) -> None:
    for key in ("basis", "formula"):
        if key in file.model:
            raise InputError(f"A selection takes its bases or formulas from candidates. Remove {key} from [model].")
    if len({_is_formula(text) for text in file.candidates}) > 1:
        raise InputError("The candidates must be all bases or all formulas.")
    if len(file.methods or ()) > 1:
        raise InputError("A selection scores its candidates by one method. List only one in methods.")


def _is_formula(text: str) -> bool:
    return "~" in text


def _candidate(model: Model, text: str) -> Model:
    return replace(model, formula=text) if _is_formula(text) else replace(model, basis=text)


def formulas_of(every: Sequence[Variant]) -> tuple[str, ...]:
    """All the study's formulas. They are read together, so that they see the same rows."""
    if any(variant.targets != every[0].targets for variant in every):
        raise InputError(
            "The formulas on an axis must have one target, with one transform, or their scores cannot be compared. "
            'Write a study for each. To choose among transforms of one column, use kind = "selection".'
        )
    models = [model for variant in every for model in variant.models.values()]
    return tuple(dict.fromkeys(model.formula for model in models if model.formula))


def suited_methods(
    file: StudyFile, outline: Outline, options: Mapping[str, Any]
) -> tuple[tuple[Method, ...], dict[str, str]]:
    """The methods that suit a grid point, of which there must be some, and why any others that were named do not."""
    if file.methods is None:
        asked = [reference_method(outline, options)] if file.kind == "selection" else None
        return choose_methods(outline, asked, options), {}
    named = find_methods(file.methods, options)
    obstacles = {method.name: obstacle for method in named if (obstacle := method.obstacle(outline))}
    suited = [method for method in named if method.name not in obstacles]
    return choose_methods(outline, suited or named, options), obstacles
