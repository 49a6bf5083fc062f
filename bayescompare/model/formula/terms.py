"""What the right side of a formula asks for: flat terms, and terms that become groups."""

from dataclasses import dataclass

from bayescompare.model.formula.arithmetic import columns_read
from bayescompare.model.formula.place import Place
from bayescompare.model.formula.variables import Variable


@dataclass(frozen=True)
class Interaction:
    """A product of variables, in the order that the formula first names them. A main effect has one."""

    variables: tuple[Variable, ...]
    place: Place

    @property
    def label(self) -> str:
        return ":".join(variable.label for variable in self.variables)


@dataclass(frozen=True)
class LevelTerm:
    """(1 | g), or (0 + x | g) if it has a slope."""

    factors: tuple[str, ...]
    slope: Interaction | None
    place: Place

    @property
    def name(self) -> str:
        grouping = ":".join(self.factors)
        return grouping if self.slope is None else f"{self.slope.label} | {grouping}"


@dataclass(frozen=True)
class SmoothTerm:
    variable: Variable
    splines: int
    place: Place

    @property
    def name(self) -> str:
        return f"s({self.variable.label})"


@dataclass(frozen=True)
class RidgeTerm:
    """ridge(), or one variable of ard()."""

    name: str
    variables: tuple[Variable, ...]
    place: Place


type GroupTerm = LevelTerm | SmoothTerm | RidgeTerm


@dataclass(frozen=True)
class Terms:
    intercept: bool
    flat: tuple[Interaction, ...]
    """In R's order: main effects, then pairs, and so on. Each smooth's straight part is among them."""
    groups: tuple[GroupTerm, ...]

    @property
    def columns(self) -> set[str]:
        """Those that any term reads."""
        variables = [variable for term in self.flat for variable in term.variables]
        columns: set[str] = set()
        for group in self.groups:
            if isinstance(group, LevelTerm):
                columns.update(group.factors)
                variables += group.slope.variables if group.slope else ()
            elif isinstance(group, SmoothTerm):
                variables.append(group.variable)
            else:
                variables += group.variables
        return columns.union(*(columns_read(variable.steps) for variable in variables))
