"""From the tree of a formula's right side to its terms."""

from collections.abc import Hashable, Mapping, Sequence

from bayescompare.model.formula.arithmetic import columns_read
from bayescompare.model.formula.expansion import Expansion
from bayescompare.model.formula.limits import LEAST_SPLINES, MOST_SPLINES
from bayescompare.model.formula.syntax import Node
from bayescompare.model.formula.terms import GroupTerm, Interaction, LevelTerm, RidgeTerm, SmoothTerm, Terms
from bayescompare.model.formula.variables import FACTOR_CALLS, Variable, column_variable, read_variable

DEFAULT_SPLINES = 10
_SMOOTH_ADVICE = {
    "by": "Fit one smooth for all rows, or one model for each level.",
    "bs": 'Every smooth is a P-spline, as with bs="ps", so leave it out. For bs="re", write (1 | g).',
}


def read_terms(right: Node, spelling: Mapping[str, str], others: Mapping[Node, Sequence[str]]) -> Terms:
    """`spelling` gives the table's name for each name, and `others` the columns of each dot and pattern."""
    if right.kind == "bar":
        raise right.place.error("A term with | needs brackets round it, as in y ~ x + (1 | g).")
    expansion = Expansion(spelling, others.__getitem__)
    flat = expansion.expand(right)
    groups: list[GroupTerm] = []
    for node in expansion.group_nodes:
        if node.kind == "bar":
            groups += _level_terms(node, spelling)
        elif node.value == "s":
            smooth = _smooth_term(node, spelling)
            groups.append(smooth)
            for straight, place in expansion.single(smooth.variable, smooth.place).items():
                flat.setdefault(straight, place)
        else:
            groups += _ridge_terms(node, spelling, others)
    _require_distinct(groups)
    _require_plain_dot(right, expansion, spelling)
    if not (expansion.intercept or flat or groups):
        raise right.place.error("The formula has no terms, and no intercept.")
    return Terms(expansion.intercept, expansion.interactions(flat), tuple(groups))


def _level_terms(bar: Node, spelling: Mapping[str, str]) -> list[LevelTerm]:
    effects, grouping = bar.children

    def no_dot(dot: Node) -> Sequence[str]:
        raise dot.place.error("Name the columns that have a slope for each level.")

    expansion = Expansion(spelling, no_dot)
    slopes: list[Interaction | None] = list(expansion.interactions(expansion.expand(effects)))
    if expansion.group_nodes:
        raise expansion.group_nodes[0].place.error("Only 1, 0 and numeric columns can come before the |.")
    if expansion.intercept:
        slopes.insert(0, None)
    if not slopes:
        raise effects.place.error("Nothing is left to vary by level. Write (1 | g) or (0 + x | g).")
    if len(slopes) > 1 and bar.operators == ("|",):
        raise bar.place.error(
            f"In lme4 the effects of ({bar.place.text}) are correlated, which bayescompare does not fit. "
            f"For independent effects, write ({effects.place.text} || {grouping.place.text})."
        )
    return [LevelTerm(factors, slope, bar.place) for factors in _groupings(grouping, spelling) for slope in slopes]


def _groupings(node: Node, spelling: Mapping[str, str]) -> list[tuple[str, ...]]:
    """The combinations of columns after a |. There are two for a/b."""
    node = node.unbracketed()
    if node.kind == "name" or (node.kind == "call" and node.value in FACTOR_CALLS):
        return [columns_read(read_variable(node, spelling).steps)]
    if not node.operators or not (set(node.operators) == {":"} or set(node.operators) == {"/"}):
        raise node.place.error("After the | comes a column, a:b or a/b. For crossed factors, write (1 | a) + (1 | b).")
    groupings: list[tuple[str, ...]] = []
    outer: tuple[str, ...] = ()
    for child in node.children:
        inner = _groupings(child, spelling)
        if node.kind == "colon" and len(inner) > 1:
            raise child.place.error("Write this nesting out, as in (1 | a:b) + (1 | a:b:c).")
        groupings += [tuple(dict.fromkeys((*outer, *factors))) for factors in inner]
        outer = groupings[-1]
    return [outer] if node.kind == "colon" else groupings


def _smooth_term(call: Node, spelling: Mapping[str, str]) -> SmoothTerm:
    keywords = [argument for argument in call.children if argument.kind == "keyword"]
    unnamed = [argument for argument in call.children if argument.kind != "keyword"]
    for keyword in keywords:
        if keyword.value != "k":
            advice = _SMOOTH_ADVICE.get(keyword.value, "Its only option is k, the number of splines.")
            raise keyword.place.error(f"s() does not take {keyword.value}=. {advice}")
    if len(unnamed) != 1 or len(keywords) > 1:
        raise call.place.error("s() takes one column, as in s(x) or s(x, k=20). For two, write s(x) + s(z).")
    splines = DEFAULT_SPLINES
    if keywords:
        size = keywords[0].children[0]
        if size.kind != "number" or float(size.value) not in range(LEAST_SPLINES, MOST_SPLINES + 1):
            raise size.place.error(f"k must be a whole number from {LEAST_SPLINES} to {MOST_SPLINES}.")
        splines = int(float(size.value))
    return SmoothTerm(read_variable(unnamed[0], spelling), splines, call.place)


def _ridge_terms(call: Node, spelling: Mapping[str, str], others: Mapping[Node, Sequence[str]]) -> list[RidgeTerm]:
    usage = f'{call.value}() takes columns with commas between them, a dot, or a pattern such as "gene*".'
    if not call.children:
        raise call.place.error(usage)
    variables: list[Variable] = []
    for argument in call.children:
        if argument.kind in ("dot", "string"):
            variables += [column_variable(name, argument.place) for name in others[argument]]
        elif argument.kind in ("name", "call"):
            variables.append(read_variable(argument, spelling))
        else:
            raise argument.place.error(f"{usage} To leave a column out of the dot, write {call.value}(.) - x.")
    if call.value == "ridge":
        return [RidgeTerm(call.place.text, tuple(variables), call.place)]
    return [RidgeTerm(variable.label, (variable,), variable.place) for variable in variables]


def _require_distinct(groups: Sequence[GroupTerm]) -> None:
    """No two groups share a name or columns, since the data could not divide the variance between them."""
    seen: set[Hashable] = set()
    for group in groups:
        keys: list[tuple[Hashable, str]] = [(group.name, group.name)]
        if isinstance(group, LevelTerm):
            slope = frozenset(group.slope.variables if group.slope else ())
            keys.append(((frozenset(group.factors), slope), group.name))
        elif isinstance(group, RidgeTerm):
            keys += [(variable, variable.label) for variable in group.variables]
        for key, label in keys:
            if key in seen:
                raise group.place.error(f"{label} is given twice among the groups.")
            seen.add(key)


def _require_plain_dot(right: Node, expansion: Expansion, spelling: Mapping[str, str]) -> None:
    """In `. + I(x^2)` R's dot includes x, though x is named elsewhere. Ask, rather than fit another model than R."""
    in_groups = {node for group in expansion.group_nodes for node in group.walk()}
    flat_nodes = [node for node in right.walk() if node not in in_groups]
    dots = [node for node in flat_nodes if node.kind == "dot"]
    if not dots:
        return
    if any(node.kind == "dot" for node in in_groups):
        raise dots[0].place.error("The dot is given twice: as flat columns, and in a group.")
    settled = {variable.column for variable in expansion.main_effects}
    settled |= {spelling[node.value] for node in in_groups if node.kind == "name"}
    for node in flat_nodes:
        if node.kind == "name" and spelling[node.value] not in settled:
            name = node.place.text
            raise dots[0].place.error(
                f"Say whether {name} is also a term of its own. For the dot, write (. + {name}) or (. - {name})."
            )
