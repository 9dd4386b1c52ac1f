"""Holding Ctrl-C back while variables are half written, or LLVM is at work."""

import _signal as signal  # `signal` itself tries each handler as an enum, which takes 20 µs a run
import threading
from collections.abc import Callable
from typing import Any


def uninterrupted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with a Ctrl-C that comes during it delivered just after it."""

    def shielded(*args: Any) -> Any:
        if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
            return function(*args)
        held: list[int] = []
        usual = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
        try:
            return function(*args)
        finally:
            signal.signal(signal.SIGINT, usual)
            if held:
                signal.raise_signal(signal.SIGINT)

    return shielded
