"""Results and figures in a fresh Jupyter kernel."""

import base64

import nbformat
import pytest
from nbclient import NotebookClient

SETUP = """
import sys
import bayescompare as bc
from bayescompare import report
model, data = bc.Model(), bc.outliers()
result = bc.compare(model, data, "evidence,exact", folds=2)
fit, path = result.fits["exact"], bc.ratio_path(model, data)
selection = bc.select([bc.Model("poly_1"), bc.Model("poly_2")], data, folds=0)
"""
FIGURES = ("report.fitted(fit)", "report.ratio_path(path)", "report.criteria(selection)")
TABLES = ("result", "fit", "path", "selection")
TEXTS = (
    *("model", "data", "bc.loo(fit)", "fit.ratio", "fit.coefficients", "fit.predict([[1.0]])", "fit.groups"),
    *("result.scores", "result.surface", "report.build_document(result)", "bc.simulate_linear()"),
)
WITHOUT_PYPLOT = "'matplotlib.pyplot' in sys.modules"
BY_ARVIZ = "report.loo_pit(result)"
USERS_OWN = "import matplotlib.pyplot as plt\nassert not plt.get_fignums()\nplt.plot([1, 2]);"


@pytest.fixture(scope="module")
def outputs():
    cells = [SETUP, *FIGURES, *TABLES, *TEXTS, WITHOUT_PYPLOT, BY_ARVIZ, USERS_OWN]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, kernel_name="python3", timeout=300).execute()
    return {cell.source: [out.data for out in cell.outputs if "data" in out] for cell in notebook.cells}


@pytest.mark.parametrize("cell", [*FIGURES, BY_ARVIZ, USERS_OWN])
def test_a_figure_shows_once_as_a_picture(outputs, cell):
    (shown,) = outputs[cell]
    assert base64.b64decode(shown["image/png"]).startswith(b"\x89PNG")


def test_drawing_needs_no_pyplot(outputs):
    assert outputs[WITHOUT_PYPLOT][0]["text/plain"] == "False"


@pytest.mark.parametrize("cell", [*TABLES, *TEXTS])
def test_no_result_shows_its_insides(outputs, cell):
    (shown,) = outputs[cell]
    assert "array(" not in shown["text/plain"] and " at 0x" not in shown["text/plain"]
    assert len(shown["text/plain"]) < 10_000
    assert "text/html" in shown or cell in TEXTS
