"""The manual's examples, run as a reader would run them."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from bayescompare.cli.main import main
from bayescompare.study.grid import plan_study

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md")), *sorted((ROOT / "reports").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def assert_shown(text, printed):
    """Each line was printed, apart from its spacing. `…` stands for what the page leaves out."""
    printed = " ".join(printed.split())
    for line in text.splitlines():
        words = line.split()
        if "nuts" in text:  # a sampler's digits differ between machines, and its columns come last
            words = words[:3]
        for part in " ".join(words).split("…"):
            assert part in printed


WITHOUT_EXAMPLES = ("architecture.md", "performance.md")
MANUAL = [f"docs/{page.name}" for page in sorted((ROOT / "docs").glob("*.md")) if page.name not in WITHOUT_EXAMPLES]


@pytest.mark.parametrize("page", ["README.md", *MANUAL])
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for folder in ("experiments", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    names, printed = {}, ""
    assert any(language == "text" for language, _ in blocks(page))
    for language, text in blocks(page):
        if file := re.match(r"# ([\w-]+\.\w+)\n", text):  # the reader is told to save it
            Path(file[1]).write_text(text, encoding="utf-8")
        elif language == "toml":
            Path("checked.toml").write_text(text, encoding="utf-8")
            plan_study("checked.toml")
        elif language == "python":
            exec(text, names)
        elif language == "sh":
            for command in re.findall(r"bayescompare (.*)", text):
                assert main(shlex.split(command, comments=True)) == 0
        elif language == "text":
            printed += capsys.readouterr().out
            assert_shown(text, printed)
    sys.modules.pop("mine", None)


def anchors(page):
    """As git hosts derive them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
