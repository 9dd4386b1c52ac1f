"""The engine's Session with TensorFlow's manners: explicit initialisation, a default session, and its error classes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from tfmini import errors, ops, runtime
from tfmini.errors import DTypeError, Error, FeedError, RunError, UnsupportedError
from tfmini.graph import Node, Variable, building, topological_order
from tfmini.graph.dtypes import to_array
from tfmini.graph.origin import caller
from tfmini.runtime.fetches import flatten
from tfmini.v1.errors import FailedPreconditionError, InvalidArgumentError, OpError
from tfmini.v1.framework.feeds import as_numbers, unnested
from tfmini.v1.framework.graph import Graph, GraphKeys, Supply, default_graphs, get_default_graph
from tfmini.v1.framework.tensor import Operation, default_sessions

_run = runtime.Session.run
_FAILURES = DTypeError, FeedError, RunError, errors.ShapeError, errors.OutOfRangeError, errors.NonFiniteError


class Session(runtime.Session):
    """Runs a graph, and holds the values of its variables. Inside `with`, it and its graph are the defaults."""

    graph: Graph
    watchers: ClassVar[list[Callable[["Session"], None]]] = []  # each is told of every new session

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        if target:
            raise UnsupportedError(f"a session's target ({target!r}) is out of scope: tfmini.v1 has no clusters")
        super().__init__(graph or get_default_graph())
        self._is_closed = False
        self._blocks = ExitStack()
        self._steps: dict[Node, Node] = {}
        self.iterators: dict[Any, Iterator[Any]] = {}  # where each of tf.data's has got to
        for watcher in self.watchers:
            watcher(self)

    def run(self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None, **kw: Any) -> Any:
        """The values of `fetches`: tensors, operations or their names, alone or in lists, tuples and dicts."""
        if self._is_closed:
            raise RunError("Attempted to use a closed Session.")
        if self.graph.supplies:
            feed_dict = self._supplied(fetches, feed_dict or {})
        try:
            return _run(self, fetches, feed_dict, **kw) if kw else _run(self, fetches, feed_dict)
        except _FAILURES as error:
            if not isinstance(error, DTypeError) or (mended := self._converted(feed_dict or {})) is None:
                if isinstance(error, OpError | DTypeError) or kw:
                    raise
                raise InvalidArgumentError(str(error)) from error.__cause__
        return self.run(fetches, mended, **kw)

    def _supplied(self, fetches: Any, feed_dict: Mapping[Any, Any]) -> dict[Node, Any]:
        """The feeds, with those that the graph supplies by itself."""
        feeds = {self.resolve(key): value for key, value in unnested(feed_dict).items()}
        leaves: list[Any] = []
        flatten(fetches, leaves)
        with self._lock:
            for supply in _needed_supplies(self.graph, tuple(map(self.resolve, leaves)), frozenset(feeds)):
                feeds = supply(self, feeds) | feeds
        return feeds

    def has_value(self, variable: Node) -> bool:
        """Whether a variable has been initialised."""
        return variable in self._store.arrays

    def _converted(self, feed_dict: Mapping[Any, Any]) -> dict[Any, Any] | None:
        """The feeds as TensorFlow reads them, where the engine is stricter. None if that changes nothing."""
        if any(isinstance(key, tuple) for key in feed_dict):
            return unnested(feed_dict)
        for key, item in feed_dict.items():
            node = self.resolve(key)
            try:
                to_array(item, node.dtype)
            except DTypeError as error:
                if (array := as_numbers(item, node)) is None:
                    return None
                if node.dtype.kind != "f" and np.any(array != np.asarray(item, float)):
                    self._warn_once(node, f"the feed for {node} was cut to fit, as in TensorFlow: {error}")
                return {**feed_dict, key: array}
        return None

    def _warn_once(self, subject: Any, message: str) -> None:
        if subject not in self.graph.warned:
            self.graph.warned.add(subject)
            warnings.warn_explicit(message, RuntimeWarning, *caller())

    def resolve(self, item: Any) -> Node:
        item = self.graph.as_graph_element(item)
        node = super().resolve(item)
        if isinstance(item, Operation) and not node.is_group:
            if node not in self._steps:
                with building(listed=False, controls=(), guard=None):
                    self._steps[node] = ops.group(node)
            return self._steps[node]
        return node

    def on_uninitialised(self, variables: Sequence[Variable]) -> None:
        if own := [variable for variable in variables if variable in self.graph.views]:
            raise FailedPreconditionError(_why_uninitialised(self.graph, own))
        super().on_uninitialised(variables)  # the streams of random ops

    def on_outer_product(self, error: Error) -> None:
        self._warn_once(str(error).rpartition("\n")[2], str(error))  # its last line is the program's

    @contextmanager
    def as_default(self) -> Iterator[Self]:
        """Inside, `eval` and `run` use this session. It stays open afterwards."""
        default_sessions.append(self)
        try:
            yield self
        finally:
            default_sessions.pop(max(place for place, session in enumerate(default_sessions) if session is self))

    @property
    def graph_def(self) -> Any:
        """The operations of its graph."""
        return self.graph.as_graph_def()

    def close(self) -> None:
        """Refuse further runs. The values of variables can still be drawn."""
        self._is_closed = True

    def __enter__(self) -> Self:
        self._blocks.enter_context(self.graph.as_default())
        return self._blocks.enter_context(self.as_default())

    def __exit__(self, *_: object) -> None:
        self._blocks.close()
        self.close()


class InteractiveSession(Session):
    """A session that is the default one from when it is made until it is closed."""

    def __init__(self, target: str = "", graph: Graph | None = None, config: Any = None) -> None:
        super().__init__(target, graph, config)
        default_sessions.append(self)
        self._is_graph_pushed = graph is not None
        if graph is not None:
            default_graphs.append(graph)

    def close(self) -> None:
        if not self._is_closed:
            default_sessions.remove(self)
            if self._is_graph_pushed and self.graph in default_graphs[1:]:
                del default_graphs[default_graphs.index(self.graph, 1)]
        super().close()


@lru_cache(256)
def _needed_supplies(graph: Graph, fetches: tuple[Node, ...], fed: frozenset[Node]) -> list[Supply]:
    needed = topological_order(fetches, lambda node: () if node in fed else node.needs)
    return list(dict.fromkeys(graph.supplies[node] for node in needed if node in graph.supplies and node not in fed))


def _why_uninitialised(graph: Graph, variables: list[Variable]) -> str:
    causes = []
    local = graph.get_collection(GraphKeys.LOCAL_VARIABLES)
    for variable in variables:
        view = graph.view(variable)
        function = f"tf.{'local' if view in local else 'global'}_variables_initializer()"
        covering = [origin for origin, covered in graph.initializers if variable in covered]
        newer = graph.variables[graph.variables.index(variable) :]
        earlier = [origin for origin, covered in graph.initializers if covered.isdisjoint(newer)]
        if covering:
            causes.append(f"the initialiser has not run in this session; it is at {covering[-1]}")
        elif earlier and view not in local:
            made, started = variable.origin, earlier[-1]
            causes.append(
                f"{view.maker} on line {made.line} was made after the initialiser on line {started.line}, which covers "
                f"only the variables that existed then; call {function} after it\n    {started}\n    {made}"
            )
        else:
            causes.append(f"run {function} in this session first, or restore a checkpoint")
    names = ", ".join(variable.name for variable in variables[:8])
    more = f" and {len(variables) - 8} more" if len(variables) > 8 else ""
    return "\n  ".join([f"Attempting to use uninitialized value {names}{more}", *list(dict.fromkeys(causes))[:3]])


__all__ = ["InteractiveSession", "Session"]
