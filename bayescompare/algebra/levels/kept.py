"""What one solver's eliminations gave, kept for the next query at the same variances."""

import weakref
from collections.abc import Callable
from typing import Any, ClassVar

from bayescompare.basics.arrays import Array

MOST_CELLS, SPARE = 20_000_000, 4
"""There is room for this many numbers, or else for the most results that one query has needed and a few more."""


class Kept:
    """The latest results of one kind. Only the solver that asked last keeps any, so folds do not add up."""

    _last: ClassVar[dict[str, "weakref.ref[Kept]"]] = {}

    def __init__(self, kind: str, cells_each: int) -> None:
        self.kind, self.most = kind, MOST_CELLS // cells_each
        self.results: dict[bytes, Any] = {}

    def get[Result](self, nodes: Array, compute: Callable[[Array], Result]) -> list[Result]:
        last = self._last[self.kind]() if self.kind in self._last else None
        if last is not None and last is not self:
            last.results = {}
        self._last[self.kind] = weakref.ref(self)

        keys, older = [node.tobytes() for node in nodes], dict(self.results)
        found = {key: older.pop(key) for key in keys if key in older}
        self.most = max(self.most, len(keys) + SPARE)
        room = self.most - len(keys)
        self.results = older = dict(list(older.items())[max(len(older) - room, 0) :])
        found |= {key: compute(node) for key, node in zip(keys, nodes, strict=True) if key not in found}
        self.results = older | found
        return [found[key] for key in keys]
