"""A Session holds the values of variables, and runs graphs."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from tfmini.errors import Error, GraphError
from tfmini.graph import Graph, Node, Variable, as_node, get_default_graph, is_node, topological_order
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.interpreter import interpret
from tfmini.runtime.plan import make_plan


class Session:
    def __init__(self, graph: Graph | None = None, tier: str = "auto") -> None:
        self.graph = graph or get_default_graph()
        self.tier, self.last_tier = tier, "interpreter"
        self._values: dict[Variable, np.ndarray] = {}
        self._plans: dict[Any, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def resolve(self, item: Any) -> Node:
        node = self.graph[item] if isinstance(item, str) else as_node(item)
        if node.graph is not self.graph:
            raise GraphError(f"{node} belongs to another graph than this session's")
        return node

    def on_uninitialised(self, variables: Sequence[Variable]) -> None:
        for variable in variables:
            if variable not in self._values:
                self._values[variable] = np.array(self.run(variable.initial))

    def on_outer_product(self, error: Error) -> None:
        raise error

    def snapshot(self) -> dict[Variable, np.ndarray]:
        return {variable: value.copy() for variable, value in self._values.items()}

    def restore(self, values: Mapping[Variable, Any]) -> None:
        for variable, array in zip(values, checked_feeds(list(values), values.values()), strict=True):
            self._values[variable] = array.copy()

    def run_batches(
        self, fetches: Any, data: Any, order: Any, batch_size: int, feed_dict: Any = None, expected_steps: int = 0
    ) -> Any:
        out = [
            [
                self.run(
                    list(fetches), {**{n: a[rows[s : s + batch_size]] for n, a in data.items()}, **(feed_dict or {})}
                )
                for s in range(0, len(rows), batch_size)
            ]
            for rows in order
        ]
        return [
            None if out[0][0][i] is None else np.array([[b[i] for b in e] for e in out]) for i in range(len(fetches))
        ]

    def run(self, fetches: Any, feed_dict: Mapping[Any, Any] | None = None) -> Any:
        flat: list[Node] = []
        _map(fetches, lambda item: flat.append(self.resolve(item)))
        feeds = [self.resolve(key) for key in feed_dict or {}]
        key = (tuple(flat), tuple(feeds))
        plan = self._plans[key] = self._plans.get(key) or make_plan(flat, feeds)
        arrays = checked_feeds(feeds, (feed_dict or {}).values())
        if missing := [v for v in plan.reads if v not in self._values]:
            self.on_uninitialised(missing)
        values = interpret(
            plan, {v: self._values[v] for v in plan.reads} | dict(zip(feeds, arrays)), self.on_outer_product
        )
        self._values |= {v: values[n].copy() for v, n in plan.writes.items()}
        results = iter([None if n.op.key == "group" else values[n].copy()[()] for n in plan.results])
        return _map(fetches, lambda _: next(results))


def _map(x: Any, f: Any) -> Any:
    if isinstance(x, dict):
        return {k: _map(v, f) for k, v in x.items()}
    return type(x)([_map(v, f) for v in x]) if isinstance(x, list | tuple) else f(x)
