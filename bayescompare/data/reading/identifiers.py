"""Columns whose numbers label the rows, and measure nothing."""

import re

import numpy as np

from bayescompare.basics.arrays import Array

_UNITS = (
    "subject|subj|patient|participant|respondent|person|sample|specimen|case|record|row|obs|observation|serial|"
    "student|customer|user|employee|animal|household|account|order|invoice|ticket"
)
# These are matched against a name's words, in lower case with single spaces.
_LABEL = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|(.* )?({_UNITS}) ?(id|no|nr|num|number|code|#)|"
    r"subject|subj|patient|participant|respondent|row|row ?names?|index|idx"
)
_PERHAPS_A_COUNTER = re.compile(rf"(.* )?(no|nr|num|number|#)|{_UNITS}|seq|sno|level 0")
_PERHAPS_A_KEY = re.compile(r"\w*id")
_FEWEST_TO_TELL = 20


def is_identifier(name: str, values: Array | None) -> bool:
    """By its name, if its values agree. They have no gaps, and are None for a column of text."""
    if values is not None and len(values) and not values.item(0).is_integer() and "id" not in name.lower():
        return False  # measurements, as in most of a wide table's thousands of columns
    words = " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    patterns = (_LABEL, _PERHAPS_A_COUNTER, _PERHAPS_A_KEY)
    is_label, may_count, may_be_key = (pattern.fullmatch(words) for pattern in patterns)
    if words == "id" or values is None:
        return bool(is_label) and words != "index"
    if not (is_label or may_count or may_be_key) or (values != np.round(values)).any():
        return False
    different = len(np.unique(values))
    if is_label:
        return different > 2 or different == len(values)  # a column "patient" of 0 and 1 is an indicator
    if different < len(values):
        return False
    if np.ptp(values) < 1.25 * different:
        return True
    # Unlike "acid" or "paid", PID is a key wherever it differs in every row.
    return bool(may_be_key) and len(name) <= 4 and name.endswith("ID") and different >= _FEWEST_TO_TELL
