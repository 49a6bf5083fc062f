import ast
import subprocess
import sys
from pathlib import Path

import pytest

import bayescompare
from bayescompare.methods import METHODS

PACKAGE = Path(bayescompare.__file__).parent
ORDER = [
    *("basics", "data", "model", "algebra", "posterior", "methods", "scores", "jobs", "estimator", "results", "study"),
    *("report", "api", "cli", "__main__", "__init__"),
]
CONFINED = {"pymc": "methods", "pytensor": "methods", "nutpie": "methods", "numba": "methods", "matplotlib": "report"}
PENICILLIN = Path(__file__).parent / "cases" / "groups" / "penicillin.csv"
SOURCES = [
    (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path, ast.parse(path.read_bytes()))
    for path in sorted(PACKAGE.rglob("*.py"))
]


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_each_part_imports_only_from_those_before_it():
    upward = [
        (path.name, name)
        for part, path, tree in SOURCES
        for name in imports(tree)
        if name[0] == "bayescompare" and ORDER.index(name[1]) > ORDER.index(part)
    ]
    assert upward == []


def test_heavy_libraries_stay_in_their_part():
    strays = [
        (path.name, name)
        for part, path, tree in SOURCES
        for name in imports(tree)
        if CONFINED.get(name[0], part) != part
    ]
    assert strays == []


def test_nothing_outside_methods_branches_on_a_methods_name():
    branches = [
        (path.name, node.lineno)
        for part, path, tree in SOURCES
        for node in ast.walk(tree)
        if part != "methods" and path.name != "format_1.py" and isinstance(node, ast.Compare | ast.MatchValue)
        for operand in ast.iter_child_nodes(node)
        if any(isinstance(leaf, ast.Constant) and leaf.value in METHODS for leaf in getattr(operand, "elts", [operand]))
    ]
    assert branches == []


def private_reads(tree):
    """Where code reads a key of a fit's `diagnostics` or `path`, or a method's options, or looks a method up."""
    for node in ast.walk(tree):
        owners = []
        if isinstance(node, ast.Subscript):
            owners = [node.value]
        elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
            owners = node.comparators
        elif isinstance(node, ast.Attribute) and node.attr == "get":
            owners = [node.value]
        if any(isinstance(owner, ast.Attribute) and owner.attr in ("diagnostics", "path") for owner in owners):
            yield node.lineno
        if isinstance(node, ast.Attribute) and ast.unparse(node).endswith("fitter.options"):
            yield node.lineno
        if isinstance(node, ast.Name) and node.id == "METHODS":
            yield node.lineno


@pytest.mark.parametrize(
    "code",
    ['"elbo" in fit.path', 'fit.diagnostics["e_bfmi"]', 'fit.path.get("alpha")', "METHODS[name]", "fit.fitter.options"],
)
def test_a_reader_of_private_keys_would_be_caught(code):
    assert list(private_reads(ast.parse(code)))


def test_nothing_outside_methods_reads_a_methods_private_keys():
    # Saved results alone must tell a built-in method's name from another's.
    others = [(path, tree) for part, path, tree in SOURCES if part not in ("methods", "results")]
    assert [(path.name, line) for path, tree in others for line in private_reads(tree)] == []


def test_the_spectrum_stays_behind_the_solver():
    allowed = ("algebra", "posterior", "methods", "results")
    readers = [
        (path.name, node.lineno)
        for part, path, tree in SOURCES
        for node in ast.walk(tree)
        if part not in allowed and isinstance(node, ast.Attribute) and node.attr == "spectrum"
    ]
    assert readers == []


def test_nutpie_and_numba_stay_in_one_folder():
    users = {path.parent.name for _, path, tree in SOURCES for name in imports(tree) if name[0] in ("nutpie", "numba")}
    assert users == {"compiling"}


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy"}),
        (["compare", "--methods", "evidence,exact", "--no-report"], {"pymc", "numba", "arviz", "matplotlib", "pandas"}),
        (["compare", PENICILLIN, "--formula=diameter ~ (1 | plate)", "--methods=evidence", "--no-report"], {"pandas"}),
    ],
)
def test_libraries_are_imported_only_when_needed(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "bayescompare", *arguments]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert unwanted.isdisjoint(line.rpartition("|")[2].strip() for line in log.splitlines())
