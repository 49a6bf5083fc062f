"""Which of a study's axes change a result by more than chance would."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayescompare.study.summary import Summary

FALSE_ALARMS = 0.05
"""About the most often that some axis is named when none has an effect."""


def influential_axes(summary: Summary, column: str) -> list[str]:
    """The strongest first. Each series is tested along each axis, with Bonferroni's correction."""
    tests = {axis: _rank_tests(summary, column, axis) for axis in summary.axes}
    level = FALSE_ALARMS / max(sum(map(len, tests.values())), 1)
    strengths = {}
    for axis, found in tests.items():
        if np.any(chdtrc(found["freedom"], found["statistic"]) < level):
            strengths[axis] = (found["statistic"] - found["freedom"]).sum() / found["size"].sum()
    return sorted(strengths, key=strengths.__getitem__, reverse=True)


def _rank_tests(summary: Summary, column: str, axis: str) -> pd.DataFrame:
    """For each series, the sum of Kruskal and Wallis's χ² along the axis over every setting of the other axes.

    So opposite effects cannot cancel, and 0 and ∞ need no care. Settings that share their data, as priors do, are
    averaged instead, since they are not independent evidence.
    """
    trials = summary.result.trials
    others = [trials[other] for other in summary.axes if other != axis]
    columns = {"series": summary.series, "at": trials[axis], "seed": trials["seed"], "value": summary.values(column)}
    table = pd.DataFrame({**columns, "setting": trials.groupby([summary.series, *others]).ngroup()}).dropna()

    ranks = table.groupby("setting")["value"].rank()
    ranks -= ranks.groupby(table["setting"]).transform("mean")
    table["total"] = ranks**2
    table["between"] = ranks.groupby([table["setting"], table["at"]]).transform("mean") ** 2
    settings = table.groupby(["series", "setting"])
    statistic = (settings.size() - 1) * settings["between"].sum() / settings["total"].sum()
    tests = pd.DataFrame({"statistic": statistic, "freedom": settings["at"].nunique() - 1, "size": settings.size()})
    tests = tests[tests["freedom"] > 0].dropna()  # there is no test where all values are equal

    tested = table[table["setting"].isin(tests.index.get_level_values("setting"))]
    copies = tested.groupby(["series", "at", "seed"]).size().groupby("series").max()
    return tests.groupby("series").sum().div(copies, axis="index")
