"""The speeds that tfmini aims at. Each is a set of ratios, in which more is better."""

import math
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.architectures import LONG_LSTM, LSTM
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


def against(
    peers: tuple[str, ...],
    workloads: tuple[str, ...],
    scales: tuple[str, ...] = ("classroom",),
    families: tuple[str, ...] = ("dense",),
    measure: str = "time",
) -> Yardstick:
    """The cost of the best of the peers."""

    def best(results: Results, case: Case, _: str) -> float:
        row = results[case] if case.workload in workloads and case.scale in scales and case.family in families else {}
        return min((getattr(row[peer], measure) for peer in peers if peer in row), default=math.inf)

    return best


def peer_or_floor(results: Results, case: Case, engine: str) -> float:
    """For larger networks, the best peer's time over 1.3, or 1.1 times the floor if that is more."""
    peer, floor = (against(who, EITHER, LARGER, FAMILIES)(results, case, engine) for who in (PEERS, FLOOR))
    return max(peer / 1.3, 1.1 * floor if floor < math.inf else 0)


def best_tier(results: Results, case: Case, _: str) -> float:
    """For a loop, 1.2 times the time of the better fixed tier, and one compile."""
    compiles = [
        row["tfmini-native"].time
        for other, row in results.items()
        if other.workload == "compile" and (other.sizes, other.architecture) == (case.sizes, case.architecture)
    ]
    return 1.2 * against(OURS[1:], ("loop",), families=FAMILIES)(results, case, _) + min(compiles, default=math.inf)


def small_compile(_: Results, case: Case, __: str) -> float:
    return 0.3 if (case.workload, case.family) == ("compile", "dense") else math.inf


def shorter_sequence(results: Results, case: Case, engine: str) -> float:
    rows = [row for other, row in results.items() if (other.workload, other.architecture) == ("compile", LSTM)]
    return rows[0][engine].time if rows and case.architecture == LONG_LSTM else math.inf


def within(seconds: float, subjects: tuple[str, ...]) -> Yardstick:
    return lambda _, case, __: seconds if case.subject in subjects else math.inf


def linear(measure: str) -> Yardstick:
    """For the long chain, ten times the cost of the short one."""

    def scaled(results: Results, case: Case, engine: str) -> float:
        short = [row[engine] for other, row in results.items() if other.subject == SHORT_CHAIN]
        return 10 * getattr(short[0], measure) if short and case.subject == LONG_CHAIN else math.inf

    return scaled


DEFAULT, NUMPY, NATIVE, FLOOR = ("tfmini",), ("tfmini-numpy",), ("tfmini-native",), ("numpy",)
RUN, FIT, EITHER, PREDICT = ("step", "forward"), ("fit",), ("step", "forward", "fit"), ("row", "rows")
LARGER, FAMILIES = ("medium", "large"), ("dense", "convolutional", "recurrent", "attention")
TARGETS = [
    Target("dense, `Session.run`: 6× `jax.jit`", DEFAULT, 6, against(("jax",), RUN)),
    Target("other graphs, `Session.run`: 6× `jax.jit`", DEFAULT, 6, against(("jax",), ("graph",))),
    Target("dense, `fit`: 4× `lax.scan`", DEFAULT, 4, against(("jax-scan",), FIT)),
    Target("dense, `predict`: 2× the best peer", DEFAULT, 2, against(PEERS, PREDICT, ("classroom", "medium"))),
    *(
        Target(f"{family}, {call}: 2× the best peer", DEFAULT, 2, against(PEERS, workloads, families=(family,)))
        for family in FAMILIES[1:]
        for call, workloads in (("`Session.run`", RUN), ("`fit`", FIT), ("`predict`", PREDICT))
    ),
    Target("larger: 1.3× the best peer, or within 1.1× of the floor", DEFAULT, 1, peer_or_floor),
    Target("compiling a small dense network in 0.3 s", NATIVE, 1, small_compile),
    Target("compiling: sooner than `jax.jit`", NATIVE, 1, against(("jax",), ("compile",), families=FAMILIES)),
    Target("compiling: no later for 10× the steps (within 1.25×)", NATIVE, 0.8, shorter_sequence),
    Target("a loop: within 1.2× of the best tier, plus a compile", DEFAULT, 1, best_tier),
    Target("LeNet-5's whole job: 2× the best peer", DEFAULT, 2, against(PEERS, ("digits",), families=FAMILIES)),
    Target(
        "LeNet-5's whole job: half the least memory",
        DEFAULT,
        2,
        against(PEERS, ("digits",), families=FAMILIES, measure="peak"),
        "peak",
    ),
    Target("convolutions: within 2.5× of the best peer", NUMPY, 0.4, against(PEERS, RUN, families=FAMILIES[1:2])),
    Target("first picture: 4× sooner than the first peer", DEFAULT, 4, against(PEERS, ("picture",))),
    Target("import: within 1.5× of NumPy's", DEFAULT, 1 / 1.5, against(FLOOR, ("import",))),
    Target("10,000-op chain: 15× TensorFlow", DEFAULT, 15, against(("tensorflow",), ("chain",))),
    Target("100,000-op chain: linear time (within 1.25×)", DEFAULT, 0.8, linear("time")),
    Target("100,000-op chain: linear memory (within 1.25×)", DEFAULT, 0.8, linear("growth"), "growth"),
    Target("a lecture figure in 5 ms", DEFAULT, 1, within(0.005, FIGURES[:3])),
    Target("a 300-node graph in 100 ms", DEFAULT, 1, within(0.1, FIGURES[3:4])),
    Target("a 784-256-10 network in 50 ms", DEFAULT, 1, within(0.05, FIGURES[4:])),
]
