"""A table as CSV for a spreadsheet, or as LaTeX for a paper."""

import csv
import io
import re
from collections.abc import Iterable

from bayescompare.phrases import printable
from bayescompare.tables import Table

NUMBER = r"-?(?:∞|[0-9][0-9,.]*(?:e-?[0-9]+)?%?)"
NUMERIC_CELL = re.compile(rf"{NUMBER}(?:(?: ± | to | \(){NUMBER}\)?)*(?: [?*+])?")
MATHEMATICS = {
    **{"α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "λ": r"\lambda", "ν": r"\nu", "σ": r"\sigma", "Φ": r"\Phi"},
    **{"±": r"\pm", "∞": r"\infty", "×": r"\times", "−": "-", "·": r"\cdot", "√": r"\surd", "²": "^2", "³": "^3"},
    **{"≈": r"\approx", "≤": r"\le", "≥": r"\ge", "<": "<", ">": ">", "|": "|"},
}
LATEX = str.maketrans(
    {symbol: f"${command}$" for symbol, command in MATHEMATICS.items()}
    | {special: f"\\{special}" for special in "&%$#_{}"}
    | {special: f"{{{special}}}" for special in "[]*-"}  # after \\ these are options, and -- is a dash
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"\n": " "}
)


def csv_table(table: Table) -> str:
    """With a byte order mark, without which Excel misreads UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_csv_cell, row) for row in (table.header, *table.rows))
    return "\ufeff" + buffer.getvalue()


def _csv_cell(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    cell = printable(cell).strip()
    return f"'{cell}" if cell.startswith(tuple("=+-@")) and not NUMERIC_CELL.fullmatch(cell) else cell


def latex_table(table: Table) -> str:
    """A float that needs the booktabs package."""

    def row(cells: Iterable[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex(table.title)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", row(table.header), r"\midrule", *map(row, table.rows), r"\bottomrule"),
        r"\end{tabular}",
        *(rf"\par\smallskip{{\footnotesize {_latex(note)}\par}}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex(cell: str) -> str:
    text = printable(cell).strip()
    if NUMERIC_CELL.fullmatch(text):
        text = text.replace("-", "−")
    return r"\quad " * cell.startswith("  ") * bool(text) + text.translate(LATEX)
