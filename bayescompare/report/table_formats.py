"""A table as CSV for a spreadsheet, or as LaTeX for a paper."""

import csv
import io
import re
from collections.abc import Sequence

from bayescompare.basics.phrases import printable
from bayescompare.basics.tables import Table
from bayescompare.report.document import Document, Section
from bayescompare.report.latex_layout import COLUMN_GAP, INDENT, Panel, Row, lay_out
from bayescompare.report.latex_text import latex_text

NUMBER = r"-?(?:∞|[0-9][0-9,.]*(?:e-?[0-9]+)?%?)"
NUMERIC_CELL = re.compile(rf"{NUMBER}(?:(?: ± | to | \(| \[|, ){NUMBER}[)\]]?)*(?: [?*+])?")
MOST_WAITING_FLOATS = 10
"""LaTeX stops with an error when too many floats wait for a page."""


def csv_table(table: Table) -> str:
    """With a byte order mark, without which Excel misreads UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_csv_cell, row) for row in (table.header, *table.rows))
    return "\ufeff" + buffer.getvalue()


def _csv_cell(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    cell = printable(cell).strip()
    return f"'{cell}" if cell.startswith(tuple("=+-@")) and not NUMERIC_CELL.fullmatch(cell) else cell


def latex_table(table: Table, name: str | None = None) -> str:
    """Floats that fit an `article` page and need only the booktabs package.

    The label is `tab:NAME`. By default the name comes from the title, as that of the table's file does.
    """
    if name is None:
        (name,) = Document("", (Section("", (table,)),)).tables
    header = [_printed(cell) for cell in table.header]
    rows = [[_printed(cell) for cell in row] for row in table.rows]
    pages = lay_out(header, rows, [table.title, *table.notes])

    lines = []
    for count, panels in enumerate(pages, 1):
        lines.append(r"\begin{table}" if len(pages) == 1 else r"\begin{table}[p]")
        lines.append(r"\centering")
        if count == 1:
            lines.append(rf"\caption{{{latex_text(table.title)}}}\label{{tab:{name}}}")
        else:
            lines.append(rf"\tablename~\ref{{tab:{name}}} (continued)\par")
        lines.append(rf"\footnotesize\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2}em}}")
        for panel in panels:
            lines += _tabular(panel)
        if count == len(pages):
            lines += [rf"\smallskip{{\raggedright {latex_text(note)}\par}}" for note in table.notes]
        lines.append(r"\end{table}")
        if count % MOST_WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
    return "\n".join(lines) + "\n"


def _printed(cell: str) -> str:
    """On one line, with true minus signs, and an em space for an indent."""
    text = printable(cell).replace("\n", " ").strip()
    if NUMERIC_CELL.fullmatch(text):
        text = text.replace("-", "−")
    if text and cell.startswith("  "):
        return INDENT + text
    return text


def _tabular(panel: Panel) -> list[str]:
    alignments = ["l"] + ["r"] * (len(panel.header) - 1)
    return [
        rf"\medskip\begin{{tabular}}{{@{{}}{''.join(alignments)}@{{}}}}",
        r"\toprule",
        _row(panel.header, alignments, "b"),
        r"\midrule",
        *(_row(row, alignments, "t") for row in panel.rows),
        r"\bottomrule",
        r"\end{tabular}\par",
    ]


def _row(row: Row, alignments: Sequence[str], anchor: str) -> str:
    """`anchor` is the line of a wrapped cell, top or bottom, that is level with its neighbours."""
    cells = []
    for lines, alignment in zip(row, alignments, strict=True):
        cell = r"\\".join(map(latex_text, lines))
        if len(lines) > 1:
            cell = rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{cell}\end{{tabular}}"
        cells.append(cell)
    return " & ".join(cells) + r" \\"
