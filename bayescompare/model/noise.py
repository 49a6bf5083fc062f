"""The noise: its family, and whether its scale is inferred."""

from dataclasses import dataclass

FAMILIES = ("gaussian", "student-t")
DOF_SHAPE, DOF_RATE = 2.0, 0.1
"""Student-t noise has ν ~ Gamma(2, 0.1) degrees of freedom (Juárez and Steel 2010)."""


@dataclass(frozen=True)
class Noise:
    """Row i has noise of scale 1/√(βωᵢ)."""

    family: str = "gaussian"
    known: bool = False
    """Whether the rows' standard errors are given, so that β is 1."""

    @property
    def conjugate(self) -> bool:
        """Whether the weights can be integrated out, which gives the evidence and an exact posterior."""
        return self.family == "gaussian"

    @property
    def has_dof(self) -> bool:
        return self.family == "student-t"

    @property
    def description(self) -> str:
        """For a paper's methods section."""
        if self.has_dof:
            scale = "each row's known standard error as its scale" if self.known else "scale 1/√β"
            return f"Student-t with {scale} and ν ~ Gamma(shape {DOF_SHAPE:g}, rate {DOF_RATE:g}) degrees of freedom"
        return "Gaussian with each row's known standard error" if self.known else "Gaussian with precision β"
