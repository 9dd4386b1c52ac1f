"""How many steps fit into a frame. The clock decides only that: the network never depends on it."""

import math
import time
from collections.abc import Callable


class Pace:
    def __init__(self) -> None:
        self.steps = 1.0
        self.overhead = math.inf  # the shortest call so far, which is about what any call costs

    def take(self, most: int, seconds: float, train: Callable[[int], None]) -> None:
        """Train for `most` steps, or for as many as took `seconds` in the last frames."""
        steps, start = min(most, round(self.steps)), time.perf_counter()
        train(steps)
        spent = max(1e-6, time.perf_counter() - start)
        self.overhead = min(self.overhead, spent)
        # A new setting makes one slow frame, while it compiles. So the pace changes by small factors.
        factor = min(1.5, max(0.7, (self.overhead + seconds) / spent))
        self.steps = max(1, factor * min(self.steps, most))
