"""The manual's examples, run as a reader would run them."""

import re
import shlex
from pathlib import Path

import pytest

from bayescompare.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "reports").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    ["README.md", *(f"docs/{name}.md" for name in ("tutorial", "api", "model", "coming-from", "formulas", "scores"))],
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for folder in ("experiments", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    names, printed = {}, ""
    assert blocks(page)
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
            printed += capsys.readouterr().out
        for command in re.findall(r"bayescompare (.*)", text) if language == "sh" else ():
            assert main(shlex.split(command, comments=True)) == 0
            printed += capsys.readouterr().out
        if language == "text":  # output shown, less the columns whose last digits differ between machines
            for line in text.splitlines():
                assert " ".join(line.split()[:3]).replace("…", "") in " ".join(printed.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
