"""What fits into a frame. The clock decides only that: the network after so many steps never depends on it."""

import math
import time
from collections.abc import Callable

BETWEEN_LOSSES = 0.1  # seconds; measuring and charting them is half of a frame's work, and nobody reads faster


class Pace:
    """It goes by the best times so far. Other work and compiling make some frames slow, but must not stall learning."""

    def __init__(self) -> None:
        self.call = math.inf  # the shortest, which is about what a call costs besides its steps
        self.step = math.inf  # the least time for one, with its share of the call
        self._last_losses = -math.inf

    def losses_are_due(self) -> bool:
        """Whether this frame brings the losses."""
        now = time.perf_counter()
        if are_due := now - self._last_losses >= BETWEEN_LOSSES:
            self._last_losses = now
        return are_due

    def take(self, most: int, seconds: float, train: Callable[[int], None]) -> None:
        """Train for `most` steps, or for as many as take `seconds`."""
        fitting = math.ceil((self.call + seconds) / self.step) if self.step < math.inf else 1
        steps, start = min(most, fitting), time.perf_counter()
        train(steps)
        spent = max(1e-4, time.perf_counter() - start)
        self.call, self.step = min(self.call, spent), min(self.step, spent / steps)
