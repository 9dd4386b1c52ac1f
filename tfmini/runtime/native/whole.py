"""A program that is native from end to end, so that it can run without coming back to Python."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfmini.runtime.calls import CheckFailed
from tfmini.runtime.native.linking import Linked

_WORTH_REDIRECTING = 2**16  # bytes; a smaller array is copied sooner than its address is found


class WholeProgram:
    """Steps, with the buffers that they read the feeds from and leave the results in."""

    def __init__(self, linked: Linked, feeds: list[np.ndarray], results: list[np.ndarray | None]) -> None:
        self.linked, self.feeds, self.results = linked, feeds, results
        self.loops: dict[Any, Any] = {}  # the Epochs in which it does the full batches

    @property
    def result_shapes(self) -> list[tuple[int, ...] | None]:
        return [None if result is None else result.shape for result in self.results]

    @property
    def gains_in_place(self) -> bool:
        """Whether its feeds are large enough to be read where they lie, and no result is one of them."""
        results = [result for result in self.results if result is not None]
        is_large = sum(feed.nbytes for feed in self.feeds) > _WORTH_REDIRECTING
        return is_large and not any(np.may_share_memory(result, feed) for result in results for feed in self.feeds)

    def run_in_place(self) -> Callable[..., list[Any]]:
        redirect, call, results = self.linked.redirection(self.feeds), self.linked.call, self.results

        def run(*feeds: np.ndarray) -> list[Any]:
            held = [feed if feed.flags.c_contiguous else feed.copy() for feed in feeds]
            redirect(held)
            if call():
                raise CheckFailed
            return [None if result is None else result.copy()[()] for result in results]

        return run
