"""The verdict: a few plain sentences that open with the answer."""

from bayescompare.scores.verdict.reach import no_verdict, reach_verdict
from bayescompare.scores.verdict.record import Verdict

__all__ = ["Verdict", "no_verdict", "reach_verdict"]
