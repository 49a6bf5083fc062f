"""bayescompare against its peers in one run, with each side's answer checked.

The exit status is 1 if one of our answers is wrong.
"""

import argparse
import sys
from importlib import import_module

from measure import HEADER

MODULES = {
    "against_r": ("lmer", "insteval", "rma", "gam"),
    "against_ridge": ("small", "large", "collinear", "ard", "quick"),
    "against_pymc": ("exact", "nuts", "groups", "advi", "loo", "study", "default"),
}
MODULE_OF = {name: module for module, names in MODULES.items() for name in names}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=MODULE_OF, metavar="NAME", help="only these: %(choices)s")
    names, status = parser.parse_args().names or MODULE_OF, 0
    print(HEADER)
    for name in names:
        for row in getattr(import_module(MODULE_OF[name]), name)():
            print(row, flush=True)
            if row.ours.fault in ("wrong answer", "not converged", "failed"):
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
