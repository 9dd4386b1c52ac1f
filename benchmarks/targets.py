"""The speeds that tfmini aims at. Each is a set of ratios, in which more is better."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.cases import FIGURES, LONG_CHAIN, OURS, PEERS, SHORT_CHAIN, Case
from benchmarks.measuring import Results

Ratios = Callable[[Results, str], Iterator[tuple[Case, float]]]


class Target(NamedTuple):
    """Met when the ratios' geometric mean reaches `goal` and none is behind: below 1, or below a goal that is less."""

    text: str
    engines: tuple[str, ...]
    goal: float
    ratios: Ratios

    def verdict(self, ratios: list[float]) -> str:
        return "met" if geometric_mean(ratios) >= self.goal and min(ratios) >= min(1, self.goal) else "**missed**"


def _measured(results: Results, engine: str) -> Results:
    return {case: row for case, row in results.items() if engine in row and not row[engine].problem}


def against(peers: tuple[str, ...], workloads: tuple[str, ...], scale: str = "classroom") -> Ratios:
    """The time of the best of the peers over ours."""

    def ratios(results: Results, engine: str) -> Iterator[tuple[Case, float]]:
        for case, row in _measured(results, engine).items():
            times = [row[peer].time for peer in peers if peer in row and not row[peer].problem]
            if times and case.workload in workloads and case.scale == scale:
                yield case, min(times) / row[engine].time

    return ratios


def within(seconds: float, subjects: tuple[str, ...]) -> Ratios:
    """The time allowed over ours."""
    return lambda results, engine: (
        (case, seconds / row[engine].time)
        for case, row in _measured(results, engine).items()
        if case.subject in subjects
    )


def linear(measure: str) -> Ratios:
    """Ten times the short chain's cost over the long chain's."""

    def ratios(results: Results, engine: str) -> Iterator[tuple[Case, float]]:
        chains = {case.subject: (case, row[engine]) for case, row in _measured(results, engine).items()}
        if {SHORT_CHAIN, LONG_CHAIN} <= chains.keys():
            (_, short), (case, long) = chains[SHORT_CHAIN], chains[LONG_CHAIN]
            yield case, 10 * getattr(short, measure) / getattr(long, measure)

    return ratios


PLAIN, FAST, FLOOR = OURS[:1], OURS[1:], ("numpy",)
RUN, FIT, EITHER = ("step", "forward"), ("fit",), ("step", "forward", "fit")
STEPPERS = tuple(peer for peer in PEERS if peer != "jax-scan")
TARGETS = [
    Target("`Session.run`, classroom: 2× `jax.jit`", PLAIN, 2, against(("jax",), RUN)),
    Target("`Session.run`, classroom: 5× PyTorch", PLAIN, 5, against(("torch",), RUN)),
    Target("`Session.run`, classroom: 5× TensorFlow", PLAIN, 5, against(("tensorflow",), RUN)),
    Target("`Session.run`, classroom: 4× `jax.jit`", FAST, 4, against(("jax",), RUN)),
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
    Target("100,000-op chain: linear time (within 1.25×)", OURS, 0.8, linear("cold")),
    Target("100,000-op chain: linear memory (within 1.25×)", OURS, 0.8, linear("growth")),
    Target("a lecture figure in 5 ms", OURS, 1, within(0.005, FIGURES[:3])),
    Target("a 300-node graph in 100 ms", OURS, 1, within(0.1, FIGURES[3:4])),
    Target("a 784-256-10 network in 50 ms", OURS, 1, within(0.05, FIGURES[4:])),
]
