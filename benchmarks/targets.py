"""The speeds that tfmini aims at. Each is a set of ratios, in which more is better."""

import math
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.cases import FIGURES, LONG_CHAIN, OURS, PEERS, SHORT_CHAIN, Case
from benchmarks.measuring import Results

# From the results, a case and our engine: the cost to compare with, which is infinite where there is none.
Yardstick = Callable[[Results, Case, str], float]


class Score(NamedTuple):
    cases: int
    mean: float  # geometric
    worst: float
    worst_case: Case
    met: bool


class Target(NamedTuple):
    """Met when the ratios' geometric mean reaches `goal` and none is behind: below 1, or below a goal that is less."""

    text: str
    engines: tuple[str, ...]
    goal: float
    yardstick: Yardstick
    measure: str = "time"

    def score(self, results: Results, engine: str) -> Score | None:
        """None if nothing was measured for this target. Work that failed or went wrong has a ratio of 0."""
        ratios = {
            case: 0 if row[engine].problem else cost / getattr(row[engine], self.measure)
            for case, row in results.items()
            if engine in row and (cost := self.yardstick(results, case, engine)) < math.inf
        }
        if not ratios:
            return None
        mean, case = math.prod(ratios.values()) ** (1 / len(ratios)), min(ratios, key=ratios.__getitem__)
        return Score(len(ratios), mean, ratios[case], case, mean >= self.goal and ratios[case] >= min(1, self.goal))


def against(peers: tuple[str, ...], workloads: tuple[str, ...], scale: str = "classroom") -> Yardstick:
    """The time of the best of the peers."""

    def best(results: Results, case: Case, _: str) -> float:
        row = results[case] if case.workload in workloads and case.scale == scale else {}
        return min((row[peer].time for peer in peers if peer in row), default=math.inf)

    return best


def within(seconds: float, subjects: tuple[str, ...]) -> Yardstick:
    return lambda _, case, __: seconds if case.subject in subjects else math.inf


def linear(measure: str) -> Yardstick:
    """For the long chain, ten times the cost of the short one."""

    def scaled(results: Results, case: Case, engine: str) -> float:
        short = [row[engine] for other, row in results.items() if other.subject == SHORT_CHAIN]
        return 10 * getattr(short[0], measure) if short and case.subject == LONG_CHAIN else math.inf

    return scaled


PLAIN, FAST, FLOOR = OURS[:1], OURS[1:], ("numpy",)
RUN, FIT, EITHER = ("step", "forward"), ("fit",), ("step", "forward", "fit")
STEPPERS = tuple(peer for peer in PEERS if peer != "jax-scan")
TARGETS = [
    Target("`Session.run`, classroom: 2× `jax.jit`", PLAIN, 2, against(("jax",), RUN)),
    Target("`Session.run`, classroom: 5× PyTorch", PLAIN, 5, against(("torch",), RUN)),
    Target("`Session.run`, classroom: 5× TensorFlow", PLAIN, 5, against(("tensorflow",), RUN)),
    Target("`Session.run`, classroom: 4× `jax.jit`", FAST, 4, against(("jax",), RUN)),
    Target("other graphs, classroom: 2× `jax.jit`", PLAIN, 2, against(("jax",), ("graph",))),
    Target("other graphs, classroom: 5× TensorFlow", PLAIN, 5, against(("tensorflow",), ("graph",))),
    Target("other graphs, classroom: 4× `jax.jit`", FAST, 4, against(("jax",), ("graph",))),
    Target("`fit`, classroom: 2× a `jax.jit` loop", PLAIN, 2, against(("jax",), FIT)),
    Target("`fit`, classroom: 5× scikit-learn", PLAIN, 5, against(("sklearn",), FIT)),
    Target("`fit`, classroom: 2× `lax.scan`", FAST, 2, against(("jax-scan",), FIT)),
    Target("medium: level with the best one-call-a-step peer", PLAIN, 1, against(STEPPERS, EITHER, "medium")),
    Target("medium: 1.1× the best peer", FAST, 1.1, against(PEERS, EITHER, "medium")),
    Target("medium: within 1.3× of the floor", FAST, 1 / 1.3, against(FLOOR, EITHER, "medium")),
    Target("large: within 1.3× of the floor", PLAIN, 1 / 1.3, against(FLOOR, EITHER, "large")),
    Target("large: ahead of every peer", FAST, 1, against(PEERS, EITHER, "large")),
    Target("large: within 1.1× of the floor", FAST, 1 / 1.1, against(FLOOR, EITHER, "large")),
    Target("first picture: 4× sooner than the first peer", PLAIN, 4, against(PEERS, ("picture",))),
    Target("first picture: no later for Numba (5% for noise)", FAST, 0.95, against(PLAIN, ("picture",))),
    Target("import: within 1.5× of NumPy's", OURS, 1 / 1.5, against(FLOOR, ("import",))),
    Target("10,000-op chain: 15× TensorFlow", OURS, 15, against(("tensorflow",), ("chain",))),
    Target("100,000-op chain: linear time (within 1.25×)", OURS, 0.8, linear("time")),
    Target("100,000-op chain: linear memory (within 1.25×)", OURS, 0.8, linear("growth"), "growth"),
    Target("a lecture figure in 5 ms", OURS, 1, within(0.005, FIGURES[:3])),
    Target("a 300-node graph in 100 ms", OURS, 1, within(0.1, FIGURES[3:4])),
    Target("a 784-256-10 network in 50 ms", OURS, 1, within(0.05, FIGURES[4:])),
]
