"""Users' text stays text in every format."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

import bayescompare as bc
from bayescompare.basics.tables import Table
from bayescompare.report import build_document, export_tables
from bayescompare.report.as_markdown import markdown_page
from bayescompare.report.document import Bullets, Code, Document, Section
from bayescompare.report.images import render
from bayescompare.report.table_formats import csv_table, latex_table

MARKUP = ("# a", "- a", "1. a", "2) a", "> a", "===", "---", "`a`", "![a](b)", "&amp;", "~~a~~", "a\\", "    a", "<b>")


def test_markdown_renders_to_the_text_that_went_in(awkward_names):
    for text in (*awkward_names, *MARKUP):
        blocks = (text, Bullets((text,)), Table(text, (text,), ((text.strip(),),), (text,)))
        page = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        rendered = page.render(markdown_page(Document(text, (Section(text, blocks),)), "images"))
        tags = ["h1", "h2", "p", "ul", "li", "p", "strong", "table", "thead", "tr", "th", "tbody", "tr", "td", "p"]
        assert re.findall(r"<(\w+)", rendered) == tags
        found = [html.unescape(part).strip() for part in re.split("<[^>]*>", rendered)]
        assert list(filter(None, found)) == [text.strip()] * 8


def test_a_fence_in_code_does_not_end_it():
    page = markdown_page(Document("a", (Section("", (Code("```\n<b>"),)),)), "images")
    assert "<pre><code>```\n&lt;b&gt;\n</code></pre>" in MarkdownIt().render(page)


def test_csv_disarms_formulas_and_leaves_numbers():
    formulas, plain = ("=1+1", "+a", "-1+1", "@a", " =a"), ("-3.9 ± 2.2", "-1e-6", "-∞", "-835.7 ± 22.3 ?", 'a,"温度"')
    text = csv_table(Table("", formulas, (plain,))).encode().decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text))) == [[f"'{cell.strip()}" for cell in formulas], list(plain)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("$a_b$ & 5% #1", r"\$a\_b\$ \& 5\% \#1"),
        (r"\input{x}", r"{\textbackslash}input\{x\}"),
        ("[red]x^2", r"{[}red{]}x{\textasciicircum}2"),
        ("α/β", r"{\ensuremath{\alpha}}/{\ensuremath{\beta}}"),
        ("-3.9 ± 2.2", r"{\ensuremath{-}}3.9 {\ensuremath{\pm}} 2.2"),
        ("温度 Жук é", "温度 Жук é"),  # left to the document's own engine and fonts
    ],
)
def test_latex_cells(cell, expected):
    assert rf"{expected} \\" in latex_table(Table("", ("",), ((cell,),))).splitlines()


def test_labels_are_literal(awkward_comparison, awkward_names):
    plots = build_document(awkward_comparison).plots

    def texts(name):
        return {text.text for text in ElementTree.fromstring(render(plots[name], "svg")).iterfind(".//{*}text")}

    assert texts("weights") >= set(awkward_names)
    assert "observed 价格 $y$ <i>" in texts("fitted")


def test_exports_hold_the_rows_that_the_page_leaves_out(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 45))
    result = bc.compare(bc.Model(), bc.Dataset(X, X.sum(axis=1) + rng.normal(size=60)), "evidence", folds=0)
    document, names = build_document(result), result.fits["evidence"].coefficients.names
    (stem,) = [stem for stem in document.tables if stem.startswith("coefficients")]
    assert len(document.tables[stem].rows) < len(names)
    export_tables(document, tmp_path, "csv")
    with (tmp_path / f"{stem}.csv").open(encoding="utf-8-sig") as file:
        assert set(names) <= {row[0] for row in csv.reader(file)}


def test_latex_labels_are_the_files_names(tmp_path):
    twins = tuple(Table(f"Chains ({method})", ("a",), (("b",),)) for method in ("nuts", "stan"))
    for path in export_tables(Document("", (Section("", twins),)), tmp_path, "latex"):
        assert rf"\label{{tab:{path.stem}}}" in path.read_text()
