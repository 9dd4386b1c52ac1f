"""A program that is native from end to end, so that it can run without coming back to Python."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.native.dispatch.entry import NOT_CONTIGUOUS
from tfmini.runtime.native.dispatch.linking import Linked

_LARGE = 2**14  # bytes; a smaller result is copied sooner than a new array is made for it
_RUN = """
def run({feeds}):
    {fresh_arrays}
    if outcome := call({feeds}{fresh}):
        if outcome != NOT_CONTIGUOUS or call(*map(ascontiguousarray, [{feeds}]), {fresh}):
            raise CheckFailed
    return [{results}]
"""
_NAMES: dict[str, Any] = {"empty": np.empty, "ascontiguousarray": np.ascontiguousarray}
_NAMES |= {"CheckFailed": CheckFailed, "NOT_CONTIGUOUS": NOT_CONTIGUOUS}


class WholeProgram:
    """Steps, with the buffers that they read the feeds from and leave the results in."""

    def __init__(self, linked: Linked, feeds: list[np.ndarray], results: list[np.ndarray | None]) -> None:
        self.linked, self.feeds, self.results = linked, feeds, results
        self.loops: dict[Any, Any] = {}  # the Epochs in which it does the full batches

    @property
    def result_shapes(self) -> list[tuple[int, ...] | None]:
        return [None if result is None else result.shape for result in self.results]

    def run_in_place(self, movable: Collection[int]) -> Callable[..., list[Any]]:
        """`run(*feeds)`, which reads them where they lie. Large `movable` results are written into new arrays."""
        kept = {f"r{at}": result for at, result in enumerate(self.results) if result is not None}
        large = {name: kept[name] for name in map("r{}".format, movable) if kept[name].nbytes >= _LARGE}
        copies = {name: f"{name}.copy()" if result.ndim else f"{name}[()]" for name, result in kept.items()}
        returned = copies | {name: name for name in large}
        source = _RUN.format(
            feeds="".join(f"x{at}, " for at in range(len(self.feeds))),
            fresh=", ".join(large),
            fresh_arrays="; ".join(f"{name} = empty({r.shape}, '{r.dtype}')" for name, r in large.items()),
            results=", ".join(returned.get(f"r{at}", "None") for at in range(len(self.results))),
        )
        names: dict[str, Any] = _NAMES | kept | {"call": self.linked.taking([*self.feeds, *large.values()])}
        exec(compile(source, "<compiled graph>", "exec"), names)
        return names.pop("run")  # so that no circle of references keeps the code in memory
