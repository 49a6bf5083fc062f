"""LaTeX tables compile with booktabs alone, and fit the page."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import bayescompare as bc
from bayescompare.basics.tables import Table
from bayescompare.report import build_document
from bayescompare.report.table_formats import latex_table

needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
NAMES = (
    *("δ13C", "μg/L", "µg/m³", "CO₂", "s⁻¹", "°C ‰ €", "R̂ x̄ β̂", "Łódź ą þ «é»", "e\u0301", "a ≠ b → ∂x", "Δ×Ω"),
    "5′ 3″ 1\u202f000\u2009m",
    *('5" | `a` <b>', "$a_b$ & 5% #1", r"\input{x}~^", "[a]", "*b", "W" * 90, "a_long_name_" * 9, "  indented"),
    "".join(chr(code) for code in range(0x391, 0x3CF) if code != 0x3A2),
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ₀₁₂₃₄₅₆₇₈₉₊₋ₐₓ",
)


def intervals(rows, columns=8):
    header = ("", *(f"method {at}, with its 90% interval" for at in range(columns)))
    body = [(f"x{row}", *(f"-{row}.{at}5 (-1.234e-5 to 0.9876)" for at in range(columns))) for row in range(rows)]
    return Table(f"Intervals {rows} (90%)", header, tuple(body), ("A note on α/β. " * 20,))


def compile_tables(tables, folder, size=10):
    """Fails on an error, a missing glyph or label, and anything too wide or too tall."""
    body = "\n".join(latex_table(table, str(at)) + rf"See \ref{{tab:{at}}}.\par" for at, table in enumerate(tables))
    start = rf"\documentclass[{size}pt]{{article}}\usepackage{{booktabs}}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", encoding="utf-8")
    for _ in range(2):  # the second pass reads the labels
        command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
        status = subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode
    log = (folder / "paper.log").read_text(errors="replace")
    assert re.findall(r"^!.*|Overfull.*|Float too large.*|Missing character.*|.*undefined.*", log, re.MULTILINE) == []
    assert status == 0


@needs_pdflatex
@pytest.mark.parametrize("size", [10, 11, 12])
def test_awkward_wide_and_long_tables_fit_the_page(tmp_path, size):
    names = Table("δ13C in μg/L of CO₂", NAMES, tuple((name, *NAMES[1:]) for name in NAMES), NAMES[:16])
    compile_tables([names, intervals(0), intervals(5), intervals(300)], tmp_path, size)


@needs_pdflatex
def test_a_comparisons_and_a_studys_tables_fit_the_page(tmp_path):
    result = bc.compare(bc.Model(), bc.simulate_linear(0, rows=30).data, "evidence,mackay,exact", folds=2)
    study = bc.load_study(Path(__file__).parents[1] / "study/format-1")
    compile_tables([table for each in (result, study) for table in build_document(each).tables.values()], tmp_path)


def test_every_cell_appears_once_beside_its_rows_name():
    found = []
    for line in latex_table(intervals(120)).splitlines():
        if row := re.match(r"x(\d+) &", line):
            cells = re.findall(r"(\d+)\.(\d)5 \(", line)
            assert {name for name, _ in cells} == {row[1]}
            found += [(int(name), int(column)) for name, column in cells]
    assert sorted(found) == [(row, column) for row in range(120) for column in range(8)]


def test_each_panel_repeats_the_columns_that_name_a_row():
    wide = intervals(4)
    rows = tuple(("ab"[at // 2], "cd"[at % 2], *row[1:]) for at, row in enumerate(wide.rows))
    text = latex_table(Table("", ("method", "prior", *wide.header[1:]), rows))
    assert text.count("\nb & c & ") == text.count(r"\toprule") > 1


def test_rows_with_many_naming_columns_are_numbered():
    rows = tuple((*["a setting with a long name"] * 3, last, *intervals(1).rows[0][1:]) for last in "ab")
    text = latex_table(Table("", ("w", "x", "y", "z", *intervals(1).header[1:]), rows))
    assert text.count("\n2 & ") == text.count(r"\toprule") > 1


def test_a_table_has_one_caption_and_the_label_of_its_file():
    text = latex_table(intervals(120))
    assert re.findall(r"\\label\{(.*?)\}", text) == ["tab:intervals-120"] and text.count(r"\caption") == 1
