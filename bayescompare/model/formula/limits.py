"""How large a formula, and the design that it asks for, may be."""

MOST_CHARACTERS = 10_000
MOST_DEPTH = 50
"""Of brackets, calls and operators inside one another. A sum of any length counts once."""
MOST_TERMS = 2_000
"""Flat terms, after `*`, `/`, `^` and `.` are expanded."""
MOST_PAIRS = 100_000
"""Pairs of terms that one `:`, `*` or `^` crosses, before repeats are merged."""
MOST_FLAT_COLUMNS = 5_000
MOST_COLUMNS = 100_000
LEAST_SPLINES = 4
MOST_SPLINES = 200
