"""The process of one engine. It reads cases from its input, and answers each with a line of measurements."""

import importlib
import json
import os
import pickle
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.cases import WORKLOADS, Case, library
from benchmarks.data import examples
from benchmarks.trials import TRIALS, Trial

SPELL = 0.08  # seconds of hot runs in one round
WARM_UP = 3  # seconds that an engine which compiles by itself may run before it is timed as it is


def serve(engine: str, clock: Callable[[], float] = time.perf_counter) -> None:
    """A case that comes again is only timed again. `clock` takes the hot times."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must stay out of the replies
    module = importlib.import_module("benchmarks.engines." + ("jax_scan" if engine == "jax-scan" else library(engine)))
    previous = None
    while sys.stdin.buffer.peek():
        case = pickle.load(sys.stdin.buffer)
        reply: dict[str, Any] = {}
        if case != previous:
            previous, (x, y) = case, examples(case)
            before, start = peak_memory(), time.perf_counter()
            trial = TRIALS[case.workload](module, case, x, y)
            result = (trial.first or trial.run)()
            reply = {"cold": time.perf_counter() - start, "peak": peak_memory(), "growth": peak_memory() - before}
            reply["answer"] = _answer(case, result)
            deadline = time.perf_counter() + WARM_UP * WORKLOADS[case.workload].repeats
            while time.perf_counter() < deadline and getattr(module, "is_warming_up", bool)():
                trial.run()
        if WORKLOADS[case.workload].repeats:
            reply["hot"] = _best_time(trial, clock)
            _wait_until_idle()
        print(json.dumps(reply), file=replies, flush=True)


def _best_time(trial: Trial, clock: Callable[[], float]) -> float:
    times: list[float] = []
    deadline = time.perf_counter() + SPELL
    while time.perf_counter() < deadline or not times:
        start = clock()
        trial.run()
        times.append(clock() - start)
    return min(times) / trial.steps


def _wait_until_idle() -> None:
    """A library's threads spin for a while after their last work, which would take a core from the next engine."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


def _answer(case: Case, result: Any) -> list[float]:
    """The mean loss in each quarter of the training, or a sample of the outputs."""
    values = np.asarray(result).ravel()
    if values.dtype == object:  # None, from work that has no answer
        return []
    if not case.trains:
        return values[:: 1 + len(values) // 97].tolist()
    return [float(part.mean()) for part in np.array_split(values, min(4, len(values)))]


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
