"""Reading figures and pages back."""

from bayescompare import report
from bayescompare.report import style
from bayescompare.report.as_markdown import markdown_page


def labelled(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return line


def assert_readable(result):
    """Every figure has data and a labelled axis, and no text beyond its edge."""
    plots = report.build_document(result).plots
    for name, plot in plots.items():
        with style.styled():
            figure = plot.draw()
            figure.draw_without_rendering()
            left, bottom, right, top = figure.get_tightbbox().extents
        width, height = figure.get_size_inches()
        assert min(left, bottom, width - right, height - top) > -0.02, name
        assert all(ax.has_data() and (ax.get_ylabel() or ax.get_xlabel()) for ax in figure.axes), name
        assert any(ax.get_xlabel() for ax in figure.axes), name
    return set(plots)


def text_of(result):
    return markdown_page(report.build_document(result), "images").replace("\\", "")
