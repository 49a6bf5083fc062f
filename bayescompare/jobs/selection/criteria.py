"""The criteria of a selection, each with its label, in the order that they are shown."""

from bayescompare.scores.score import SCORE_NAMES

CRITERIA = {
    **{f"elpd_{key}": SCORE_NAMES[key] for key in ("test", "validation", "kfold", "loo", "psis")},
    "aic": "−AIC/2",
    "bic": "−BIC/2",
    "log_evidence_max": "max evidence",
    "log_evidence_marginal": "marginal evidence",
}
EVIDENCES = ("log_evidence_max", "log_evidence_marginal")
