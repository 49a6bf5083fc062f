"""Results as values that any JSON reader takes."""

import math
from typing import Any

import numpy as np


def strict(value: Any) -> Any:
    """Infinity becomes "inf", and what is None or NaN is absent from an object. A record may offer `as_plain`."""
    if hasattr(value, "as_plain"):
        value = value.as_plain()
    elif hasattr(value, "__dataclass_fields__"):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain for key, item in value.items() if (plain := strict(item)) is not None}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
