"""BLAS's threads wait for each other by spinning. On a busy machine, that makes a small product take milliseconds."""

import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from tfmini.runtime.compiler.ir import IRValue

_THREADED, _WORTH_THREADS = 2**18, 2**23  # multiply-adds in one product


def without_needless_threads(run: Callable[..., Any], values: Iterable[IRValue]) -> Callable[..., Any]:
    """`run`, with BLAS kept to one thread if it would share products that gain little by it."""
    if sys.platform == "emscripten":  # a browser's NumPy has no threads, so the page need not load threadpoolctl
        return run
    sizes = [value.shape[-2] * value.shape[-1] * value.args[0].shape[-1] for value in values if value.op == "dot"]
    if not _THREADED < max(sizes, default=0) <= _WORTH_THREADS:
        return run

    def limited(*feeds: Any) -> Any:
        if threading.current_thread() is not threading.main_thread():  # two must not both restore the one setting
            return run(*feeds)
        usual = _blas().limit()  # this changes nothing yet, so Ctrl-C cannot leave the limit behind
        try:
            _blas().limit(limits=1)
            return run(*feeds)
        finally:
            usual.restore_original_limits()

    return limited


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
