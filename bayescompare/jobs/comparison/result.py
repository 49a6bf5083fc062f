"""A comparison as its users meet it."""

from typing import TYPE_CHECKING, Any

from bayescompare.basics.tables import as_html, as_text
from bayescompare.jobs.comparison import summary, tables
from bayescompare.jobs.comparison.record import ComparisonRecord

if TYPE_CHECKING:
    import pandas as pd


class Comparison(ComparisonRecord):
    """One model fitted by several methods. It prints as tables, and ends with the verdict.

    `fits`, `scores`, `distances` and `failures` are by method. `verdict` says where the methods depart from full Bayes.

    Example:
        >>> comparison = bc.compare(bc.Model(), bc.outliers(), ["evidence", "exact"])
        >>> comparison.fits["exact"].ratio, comparison.scores["evidence"]["loo"].elpd
    """

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return summary.comparison_summary(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each method."""
        import pandas as pd

        rows = [summary.method_summary(self, method) for method in self.settings.names]
        return pd.json_normalize(rows, sep="_").set_axis(pd.Index(self.settings.names, name="method"))

    def __repr__(self) -> str:
        return as_text(tables.page(self))

    def _repr_html_(self) -> str:
        return as_html(tables.page(self))
