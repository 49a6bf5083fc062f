"""From a formula's text to a tree, with R's precedence of operators."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from bayescompare.basics.errors import InputError
from bayescompare.model.formula.limits import MOST_CHARACTERS, MOST_DEPTH
from bayescompare.model.formula.place import Place

if TYPE_CHECKING:
    from lark import Lark

GRAMMAR = r"""
formula: bar "~" bar
?bar: sum (BAR sum)?
?sum: product ((PLUS | MINUS) product)*
?product: colon ((STAR | SLASH) colon)*
?colon: signed (COLON signed)*
?signed: power | (PLUS | MINUS) signed
?power: atom (CARET signed)?
?atom: NAME -> name | QUOTED -> quoted | NUMBER -> number | STRING -> string
     | OPEN bar CLOSE -> brackets
     | NAME OPEN (argument ("," argument)*)? CLOSE -> call
?argument: bar | NAME "=" bar -> keyword

NAME: /([^\W\d]|\.(?!\d))[\w.\u0300-\u036f]*/
QUOTED: /`[^`]+`/
STRING: /"[^"]*"|'[^']*'/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
BAR: /\|\|?/
CARET.2: /\^|\*\*/
PLUS: "+"
MINUS: "-"
STAR: "*"
SLASH: "/"
COLON: ":"
OPEN: "("
CLOSE: ")"
%ignore /\s+/
"""

_EXAMPLE = "as in y ~ x + (1 | g)"
_BACKQUOTES = "Put a column's name in backquotes if it has spaces or signs, or starts with a digit: `body mass`."
_ADVICE = {
    "`": "A name in backquotes needs one at each end.",
    **dict.fromkeys("\"'", "A pattern needs a quotation mark at each end."),
    **dict.fromkeys("<>=!&", "A formula cannot compare values. Add the result to the table as a column."),
    "%": f"For b %in% a, write a:b. {_BACKQUOTES}",
    "$": "Name a column alone, without its table.",
    ",": "Join terms with +.",
    "~": f"A formula has one ~, with the target before it, {_EXAMPLE}.",
    **dict.fromkeys("+-*/:^|()", "Look for a missing term, or a bracket without its partner."),
}


@dataclass(frozen=True, eq=False)
class Node:
    """`kind` is a rule of the grammar, or "dot". `value` is a leaf's content, or a call's or a keyword's name."""

    kind: str
    place: Place
    value: str = ""
    children: tuple["Node", ...] = ()
    operators: tuple[str, ...] = ()
    """Those between the children, or the sign before the only one."""

    def walk(self) -> list["Node"]:
        """This node and all below it, in the order of the text."""
        return [self, *(node for child in self.children for node in child.walk())]

    def unbracketed(self) -> "Node":
        return self.children[0].unbracketed() if self.kind == "brackets" else self


def parse(text: str) -> tuple[Node, Node]:
    """The trees on the left and the right of the ~."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"The formula has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}. "
            'Name many columns at once with . or a pattern, as in ridge("gene*").'
        )
    if "~" not in text:
        raise Place(text, 0, len(text)).error(f"A formula needs a target, a ~ and terms, {_EXAMPLE}.")
    from lark import UnexpectedCharacters, UnexpectedToken

    try:
        left, right = _parser().parse(text).children
    except UnexpectedCharacters as error:
        raise _unexpected(Place(text, error.pos_in_stream or 0, (error.pos_in_stream or 0) + 1)) from None
    except UnexpectedToken as error:
        if error.token.type != "$END":
            raise _unexpected(Place(text, error.token.start_pos, error.token.end_pos)) from None
        missing = "A bracket is not closed" if text.count("(") > text.count(")") else "A term is missing"
        raise Place(text, len(text), len(text)).error(f"{missing} at the end of the formula.") from None
    return _node(left, text, 0), _node(right, text, 0)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(GRAMMAR, start="formula", parser="lalr", lexer="basic", propagate_positions=True)


def _unexpected(place: Place) -> InputError:
    advice = _ADVICE.get(place.formula[place.start], f"Join terms with +. {_BACKQUOTES}")
    return place.error(f"The formula cannot have {place.text!r} here. {advice}")


def _node(tree: Any, text: str, depth: int) -> Node:
    place = Place(text, tree.meta.start_pos, tree.meta.end_pos)
    if depth > MOST_DEPTH:
        raise place.error(f"The formula is nested too deeply. The limit is {MOST_DEPTH} levels.")
    kind = str(tree.data)
    tokens = [str(child) for child in tree.children if isinstance(child, str)]
    children = tuple(_node(child, text, depth + 1) for child in tree.children if not isinstance(child, str))
    match kind:
        case "name" if tokens == ["."]:
            return Node("dot", place)
        case "quoted":
            return Node("name", place, tokens[0][1:-1])
        case "string":
            return Node("string", place, tokens[0][1:-1])
        case "name" | "number" | "call" | "keyword":
            return Node(kind, place, tokens[0], children)
        case "brackets":
            return Node(kind, place, children=children)
    return Node(kind, place, children=children, operators=tuple(token.replace("**", "^") for token in tokens))
