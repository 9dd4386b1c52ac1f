"""How many steps fit into a frame. The clock decides only that: the network never depends on it."""

import math
import time
from collections.abc import Callable


class Pace:
    """It goes by the best times so far. Other work and compiling make some frames slow, but must not stall learning."""

    def __init__(self) -> None:
        self.call = math.inf  # the shortest, which is about what a call costs besides its steps
        self.step = math.inf  # the least time for one, with its share of the call

    def take(self, most: int, seconds: float, train: Callable[[int], None]) -> None:
        """Train for `most` steps, or for as many as take `seconds`."""
        fitting = math.ceil((self.call + seconds) / self.step) if self.step < math.inf else 1
        steps, start = min(most, fitting), time.perf_counter()
        train(steps)
        spent = max(1e-4, time.perf_counter() - start)
        self.call, self.step = min(self.call, spent), min(self.step, spent / steps)
