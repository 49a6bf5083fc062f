"""Whether a fit under Student-t noise does justice to every mode that holds a real share of the posterior."""

import numpy as np

from bayescompare.basics.arrays import Indices
from bayescompare.methods.modes import RIVAL_SHARE, Modes

ERRORS = 4.0
"""How many standard errors a mode's share of the draws may be from its share of the mass."""
ADVICE = "The modes disagree about which rows are outliers, so check the data."


def missed_modes(modes: Modes, visits: Indices, smallest_ess: float) -> str:
    """What is wrong with chains × draws that were in these modes, or nothing if they cover them in proportion."""
    from arviz_stats.base import array_stats
    from scipy.special import logit

    shares = modes.shares
    for index in range(1, len(shares)):
        share, inside = shares[index], (visits == index).astype(float)
        visited = inside.mean()
        if max(share, visited) <= RIVAL_SHARE:
            continue
        if 0 < visited < 1:
            # Chains that seldom cross have a wide error, which must not excuse them.
            ess = np.fmax(array_stats.ess(inside, method="mean"), smallest_ess)
            chain_error = (ess * visited * (1 - visited)) ** -0.5
            mass_error = np.hypot(modes.found[index].log_mass_error, modes.found[0].log_mass_error)
            if abs(logit(visited) - logit(share)) <= ERRORS * np.hypot(chain_error, mass_error):
                continue
        return f"a rival mode holds about {share:.1%} of the posterior but {visited:.1%} of the draws"
    if modes.rival_share and (visits == 0).all():
        return f"rival modes together hold about {modes.rival_share:.1%} of the posterior but none of the draws"
    return ""


def one_mode_notes(modes: Modes | None) -> tuple[str, ...]:
    """For a method that can describe only one mode."""
    if modes is None or not modes.rival_share:
        return ()
    return (f"It describes one mode of the posterior, and about {modes.rival_share:.1%} lies in others. {ADVICE}",)
