"""A Session holds the values of variables, and runs graphs."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from tfmini.errors import ArgumentError, Error, FeedError, GraphError, RunError
from tfmini.graph import Graph, Node, Variable, as_node, get_default_graph, topological_order
from tfmini.graph.mistakes import GradientList
from tfmini.runtime.batches import run_batches
from tfmini.runtime.cache import MOST_PROGRAMS
from tfmini.runtime.feeds import checked_feeds
from tfmini.runtime.fetches import flatten, rebuilder
from tfmini.runtime.initialising import initialise
from tfmini.runtime.non_finite import first_non_finite
from tfmini.runtime.plan import make_plan
from tfmini.runtime.request import Request
from tfmini.runtime.runner import Runner
from tfmini.runtime.store import Store
from tfmini.runtime.tiers import checked_tier

MOST_REQUESTS = 2 * MOST_PROGRAMS
Feeds = Mapping[Any, Any] | None
_STAGES = ("plan", "ir", "numpy", "native")
_NO_FEEDS: Mapping[Any, Any] = {}


class Session:
    """Runs a graph, and keeps the values of its variables from run to run. They take their initial ones on first use.

    graph: by default the current one.
    tier:  "interpreter", "numpy" or "native". With "auto", a run that repeats is compiled, first to NumPy and then to
           native code.
    """

    def __init__(self, graph: Graph | None = None, tier: str = "auto") -> None:
        if not isinstance(graph, Graph | None):
            raise ArgumentError(f"a Session takes a Graph, not {graph!r:.60}")
        self.graph = graph or get_default_graph()
        self._store = Store()
        self._runner = Runner(self._store, checked_tier(tier), self.on_uninitialised, self.on_outer_product)
        self._requests: dict[Any, Request] = {}
        self._closed = False
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        self._refuse_if_closed()
        return self

    def __exit__(self, *_: object) -> None:
        """The session stays usable after `with`, so that its values can be read and drawn."""

    def __repr__(self) -> str:
        return f"<Session with values for {sum(v.context.listed for v in self._store.arrays)} variables>"

    @property
    def tier(self) -> str:
        """How it runs: "auto", "interpreter", "numpy" or "native". It may be set at any time."""
        return self._runner.tier

    @tier.setter
    def tier(self, tier: str) -> None:
        with self._lock:
            self._refuse_if_closed()
            if checked_tier(tier) != self.tier:
                self._runner.tier = tier
                self._runner.forget_programs()

    @property
    def last_tier(self) -> str | None:
        """The tier that did the latest run, or None before the first."""
        return self._runner.last_tier

    def close(self) -> None:
        """Free the session's memory. The values of its variables are gone, so it refuses all further work."""
        with self._lock:
            self._closed = True
            self._runner.forget_programs()
            self._requests.clear()
            self._store.clear()

    def run(self, fetches: Any, feed_dict: Feeds = None, *, check_finite: bool = False) -> Any:
        """The values of `fetches`: a node or its name, or lists, tuples and dicts of them.

        `feed_dict` gives values to placeholders, or to any other nodes. Only what the fetches need is computed.
        Ops see variables as they were when the run began; all writes land together at its end, or not at all.
        With `check_finite`, a run that reaches inf or NaN fails, and names the op where that first happened.
        """
        feeds = _NO_FEEDS if feed_dict is None else feed_dict
        with self._lock:
            try:
                if (kind := type(fetches)) is list or kind is GradientList:
                    request = self._requests[list, *fetches, None, *feeds]
                elif kind is dict:
                    request = self._requests[dict, tuple(fetches), *fetches.values(), None, *feeds]
                else:
                    request = self._requests[kind, fetches, *feeds]
                values = feeds.values()
            except (KeyError, TypeError, AttributeError):
                request, values = self._request(fetches, feeds), feeds.values()
            return request.rebuild(self._runner.run_checking(request, values) if check_finite else request.run(values))

    def run_batches(
        self,
        fetches: Sequence[Any],
        data: Mapping[Any, Any],
        order: Any,
        batch_size: int,
        feed_dict: Feeds = None,
        expected_steps: int = 0,
    ) -> list[Any]:
        """One run for each mini-batch, without the cost of a Python loop. Each fetch gives [epochs, batches, ...].

        fetches:        a list of nodes, whose shapes must not depend on the size of a batch.
        data:           a dict from placeholders to arrays, with a row for each observation.
        order:          a matrix of row numbers, with a line for each epoch.
        batch_size:     the rows in a batch. An epoch's last batch may be shorter.
        feed_dict:      feeds that are the same in every run.
        expected_steps: the length of the whole training, which lets a long one start on the native tier.
        """
        with self._lock:
            feeds = {**data, **(feed_dict or {})}
            request = self._request(list(fetches), feeds)
            return run_batches(
                self._runner, request, list(feeds.values()), len(data), order, batch_size, expected_steps
            )

    def source(self, fetches: Any, feed_dict: Feeds = None, *, stage: str = "numpy") -> str:
        """The NumPy program that this run becomes, for feeds of these shapes. Nothing is written.

        `stage` shows a step on the way there: the "plan" that the interpreter walks, or the compiler's "ir". The stage
        "native" shows the native tier's program instead: its kernels in order, and then the LLVM IR of each.
        """
        from tfmini.runtime.compiler.listing import list_ir, list_plan
        from tfmini.runtime.compiler.tracing import trace

        if stage not in _STAGES:
            raise ArgumentError.unknown("stage", stage, _STAGES)
        with self._lock:
            request, arrays = self._prepare(fetches, feed_dict)
            if stage == "plan":
                return list_plan(request.plan)
            self._runner.initialise(request.plan.writes)
            example = self._runner.interpret(request.plan, arrays)
            if stage == "ir":
                return list_ir(request.plan, example)
            return self._runner.build(request.plan, trace(request.plan, example), checked_tier(stage)).listing()

    def evaluate(self, fetches: Any, feed_dict: Feeds = None) -> dict[Node, Any]:
        """The value of `fetches` and of all their ancestors, in topological order. Nothing is written."""
        with self._lock:
            request, _ = self._prepare(fetches, feed_dict)
            fed = set(request.plan.feeds)
            nodes = topological_order(request.fetches, lambda node: () if node in fed else node.needs)
            request, arrays = self._prepare(nodes, feed_dict)
            self._runner.initialise(node for node in nodes if isinstance(node, Variable) and node not in fed)
            values = self._runner.interpret(request.plan, arrays)
            before = self._store.arrays | values
            results = zip(nodes, request.plan.results, strict=True)
            return {node: before[node if isinstance(node, Variable) else result].copy() for node, result in results}

    def first_non_finite(self, fetches: Any, feed_dict: Feeds = None) -> Node | None:
        """The node at which an inf or NaN first arises in this run, if any does. Nothing is written."""
        with self._lock:
            request, arrays = self._prepare(fetches, feed_dict)
            return first_non_finite(request.plan, self._runner.interpret(request.plan, arrays))

    def snapshot(self) -> dict[Variable, np.ndarray]:
        """A copy of all state: the variables that have values, those of optimisers and random ops included."""
        with self._lock:
            self._refuse_if_closed()
            return {variable: array.copy() for variable, array in self._store.arrays.items()}

    def restore(self, values: Mapping[Any, Any]) -> None:
        """Set variables, all at once: to a `snapshot`, or to any values of their shapes."""
        with self._lock:
            self._refuse_if_closed()
            variables: list[Any] = [self.resolve(key) for key in values]
            if strangers := [node for node in variables if not isinstance(node, Variable)]:
                raise ArgumentError(f"only variables can be set, not {strangers[0]}")
            self._store.write(dict(zip(variables, checked_feeds(variables, values.values()), strict=True)))

    def resolve(self, item: Any) -> Node:
        """The node that a fetch or a feed's key stands for."""
        node = self.graph[item] if isinstance(item, str) else as_node(item)
        if node.graph is not self.graph:
            raise GraphError(f"{node} belongs to another graph than this session's; use tf.Session(node.graph)")
        return node

    def on_uninitialised(self, variables: Sequence[Variable]) -> None:
        """A run needs variables that have no value yet."""
        initialise(variables, self._runner)

    def on_outer_product(self, error: Error) -> None:
        """A run has met a vector against a column. Each run is checked once for its shapes."""
        raise error

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise RunError("this session is closed, and the values of its variables are gone")

    def _prepare(self, fetches: Any, feed_dict: Feeds) -> tuple[Request, list[np.ndarray]]:
        feeds = _NO_FEEDS if feed_dict is None else feed_dict
        request = self._request(fetches, feeds)
        return request, checked_feeds(request.plan.feeds, feeds.values())

    def _request(self, fetches: Any, feeds: Mapping[Any, Any]) -> Request:
        self._refuse_if_closed()
        if type(feeds) is not dict and not isinstance(feeds, Mapping):
            raise FeedError(f"feeds are a dict from nodes to values, such as {{x: rows}}, not {type(feeds).__name__}")
        leaves: list[Any] = []
        outline: Any = flatten(fetches, leaves)
        # For a node, or a flat list, tuple or dict of them, this is the key that `run` makes without calling `flatten`.
        kind, names, parts = outline or (None, None, ())
        if kind is None or (kind is tuple and not any(parts)):
            key = (type(fetches), fetches, *feeds)
        else:
            head = (outline,) if any(parts) else (dict, names) if kind is dict else (list if kind is list else outline,)
            key = (*head, *leaves, None, *feeds)
        try:
            return self._requests[key]
        except (KeyError, TypeError):  # `resolve` explains what cannot be hashed
            pass
        nodes, fed = [self.resolve(leaf) for leaf in leaves], [self.resolve(item) for item in feeds]
        if len(set(fed)) < len(fed):
            raise FeedError(f"{next(node for node in fed if fed.count(node) > 1)} is fed twice, under two keys")
        if len(self._requests) >= MOST_REQUESTS:  # forget the oldest that has not been compiled
            del self._requests[next(old for old, request in self._requests.items() if not request.programs)]
        request = self._requests[key] = Request(nodes, make_plan(nodes, fed), rebuilder(outline), self._runner)
        return request
