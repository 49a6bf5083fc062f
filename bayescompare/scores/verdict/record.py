"""The verdict as its users meet it."""

import html
from dataclasses import dataclass, field

from bayescompare.basics.phrases import legible
from bayescompare.basics.tables import wrap
from bayescompare.scores.agreement import Agreement
from bayescompare.scores.checks import PriorVariant
from bayescompare.scores.pruning import Pruning


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether each method can be trusted on these data, and whether the model can. It prints as its sentences.

    Attributes:
        sentences: Short paragraphs. The first is the answer, with what to do.
        agreements: By method, on what it agrees with full Bayes, and the likely causes where it does not.
        outlying_lines: The rows that Gaussian noise cannot explain.
        prior_variants: The exact posterior under other hyperpriors.
        findings: The model's faults, such as "outliers" or "uneven_noise".
        pruning: With ARD, by method, the pruned weights that full Bayes does not rule out and the kept ones it doubts.

    Example:
        >>> verdict = bc.compare(bc.Model(), bc.outliers(), ["evidence", "exact"]).verdict
        >>> verdict.agreements["evidence"].agrees, verdict.findings
    """

    sentences: tuple[str, ...]
    agreements: dict[str, Agreement]
    outlying_lines: tuple[int, ...]
    prior_variants: tuple[PriorVariant, ...]
    findings: tuple[str, ...] = ()
    pruning: dict[str, Pruning] = field(default_factory=dict)

    def __str__(self) -> str:
        return legible("\n".join(self.sentences))

    def __repr__(self) -> str:
        return wrap("\n".join(["Verdict", *(f"- {sentence}" for sentence in self.sentences)]))

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in self.sentences)
        return f"<p><strong>Verdict</strong></p><ul>{items}</ul>"
