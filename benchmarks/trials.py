"""Each workload as calls of an engine. This is written once, so that no engine is given other work than the rest."""

from collections.abc import Callable
from itertools import starmap
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array

from benchmarks.cases import Case
from benchmarks.graphs import graph_of


class Trial(NamedTuple):
    """Work that is ready to run."""

    run: Callable[[], Any]
    steps: int = 1  # or calls, in one run
    first: Callable[[], Any] | None = None  # stands in for the first run, whose result is compared between engines


def expression(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    function = engine.expression(case)
    return _each(function, [(engine.put(np.array(a)), engine.put(np.array(b))) for a, b in x])


def step(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    model, batches = engine.Model(case), []
    for index in range(case.batches):
        size = case.batch - (4 * index if case.workload == "ragged" else 0)
        batches.append([engine.put(array[index * case.batch :][:size]) for array in (x, y)])
    trial = _each(model.step, batches)
    # The noise of dropout averages out only over many steps.
    return trial._replace(first=lambda: [trial.run() for _ in range(32 if case.dropout else 2)])


def loop(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    """Only its first losses are compared, since rounding grows over so many steps."""
    once = step(engine, case, x, y).run
    return Trial(lambda: [once() for _ in range(case.epochs)][:1])


def graph(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    feeds, weights, loss = graph_of(case)
    return _each(engine.descent(case, feeds, weights, loss), [[*map(engine.put, feeds)]] * case.batches)


def forward(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    model = engine.Model(case)
    return _each(model.forward, [[engine.put(batch)] for batch in np.split(x, case.batches)])


def predict(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    return _each(engine.Estimator(case).predict, [[batch] for batch in np.split(x, case.batches)])


def fit(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    """Each library shuffles in its own way, so the fit that is compared takes the rows in order."""
    estimator = engine.Estimator(case)
    return Trial(lambda: estimator.fit(x, y, True), case.epochs * case.batches, lambda: estimator.fit(x, y, False))


def whole_fit(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    estimator = engine.Estimator(case)

    def run() -> Any:
        losses = estimator.fit(x, y, False)
        if case.workload == "picture" and hasattr(estimator, "draw"):
            estimator.draw()
        if case.workload == "digits":
            with TemporaryDirectory() as folder:
                estimator.save(f"{folder}/lenet")
        return losses

    return Trial(run)


def build(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    return _unanswered(lambda: engine.Model(case))


def first(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    return Trial(lambda: engine.Model(case).step(engine.put(x[: case.batch]), engine.put(y[: case.batch])))


def chain(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    def function(value: Any) -> Any:
        for _ in range(int(case.subject.split()[0]) // 2):
            value = value * 1.0001 + 0.0001
        return value

    return Trial(lambda: engine.chain(case, function))


def draw(engine: ModuleType, case: Case, x: Array, y: Array) -> Trial:
    figure = engine.figure(case)
    return _unanswered(lambda: figure().svg)


def _each(function: Callable[..., Any], calls: list[Any]) -> Trial:
    return Trial(lambda: list(starmap(function, calls)), len(calls))


def _unanswered(function: Callable[[], Any]) -> Trial:
    def run() -> None:
        function()

    return Trial(run)


TRIALS = {
    trial.__name__: trial for trial in (expression, step, loop, graph, forward, fit, build, first, chain, draw)
} | {
    "ragged": step,
    "row": predict,
    "rows": predict,
    "compile": first,
    "digits": whole_fit,
    "job": whole_fit,
    "picture": whole_fit,
}
