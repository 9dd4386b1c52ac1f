"""The engine's Session with TensorFlow's manners: explicit initialisation, a default session, and its error classes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, ClassVar, Self

import numpy as np

from tfmini import ops, runtime
from tfmini.errors import (
    DTypeError,
    Error,
    FeedError,
    NonFiniteError,
    OutOfRangeError,
    RunError,
    ShapeError,
    UnsupportedError,
)
from tfmini.graph import Node, Variable, building, is_node
from tfmini.graph.origin import Origin, caller
from tfmini.v1.errors import FailedPreconditionError, InvalidArgumentError, OpError
from tfmini.v1.framework.graph import Graph, GraphKeys, default_graphs, get_default_graph
from tfmini.v1.framework.tensor import Operation, default_sessions

_run = runtime.Session.run


class ConfigProto:
    """Accepts any setting, at any depth, and changes nothing: tfmini has no devices or thread pools to set up."""

    FULL_TRACE = ON_1 = ON_2 = L0 = L1 = NO_TRACE = 0

    def __init__(self, **settings: Any) -> None:
        vars(self).update(settings)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, ConfigProto())


GPUOptions = GraphOptions = OptimizerOptions = RunOptions = RunMetadata = ConfigProto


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
        self._warnings: set[str] = set()
        for watcher in self.watchers:
            watcher(self)

    def run(
        self, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None, **more: Any
    ) -> Any:
        """The values of `fetches`: tensors, operations or their names, alone or in lists, tuples and dicts."""
        if self._is_closed:
            raise RunError("Attempted to use a closed Session.")
        try:
            return _run(self, fetches, feed_dict, **more) if more else _run(self, fetches, feed_dict)
        except (DTypeError, FeedError, ShapeError, OutOfRangeError, RunError, NonFiniteError) as error:
            mended = self._plainer(feed_dict or {}) if isinstance(error, DTypeError) else self._probed(feed_dict, error)
            if mended is None:
                if isinstance(error, OpError | DTypeError) or more:
                    raise
                raise InvalidArgumentError(str(error)) from error.__cause__
        return self.run(fetches, mended, **more)

    def _probed(self, feed_dict: Any, error: Error) -> dict[Any, Any] | None:
        """The feeds with the answers to `is_variable_initialized`, if the run may have lacked those."""
        probes, feed_dict = self.graph.probes, feed_dict or {}
        if not isinstance(error, FeedError) or not isinstance(feed_dict, Mapping) or probes.keys() <= feed_dict.keys():
            return None
        values = self.snapshot()
        return {**feed_dict, **{probe: variable in values for probe, variable in probes.items()}}

    def _plainer(self, feed_dict: Mapping[Any, Any]) -> dict[Any, Any] | None:
        """TensorFlow also takes a tuple of tensors as one key, and numbers as text. None if there is neither."""
        if any(isinstance(key, tuple) for key in feed_dict):
            groups = [
                zip(key, item, strict=True) if isinstance(key, tuple) else [(key, item)]
                for key, item in feed_dict.items()
            ]
            return {key: item for group in groups for key, item in group}
        parsed = {}
        for key, item in feed_dict.items():
            dtype = self.resolve(key).dtype
            if dtype.kind in "fiu" and not is_node(item) and _is_numbers_as_text(item):
                parsed[key] = np.asarray(item, object).astype(float)
        return {**feed_dict, **parsed} if parsed else None

    def resolve(self, item: Any) -> Node:
        item = self.graph.as_graph_element(item)
        node = super().resolve(item)
        if isinstance(item, Operation) and node.op.key != "group":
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
        if (place := str(error).rpartition("\n")[2]) not in self._warnings:
            self._warnings.add(place)
            warnings.warn_explicit(str(error), RuntimeWarning, *caller())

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


def _is_numbers_as_text(value: Any) -> bool:
    try:
        items = np.asarray(value, object)
        return any(isinstance(item, str | bytes) for item in items.flat) and items.astype(float).size > 0
    except (TypeError, ValueError):
        return False


def _why_uninitialised(graph: Graph, variables: list[Variable]) -> str:
    causes: dict[str, None] = {}
    local = graph.get_collection(GraphKeys.LOCAL_VARIABLES)
    for variable in variables:
        view = graph.view(variable)
        function = f"tf.{'local' if view in local else 'global'}_variables_initializer()"
        covering = [origin for origin, covered in graph.initializers if variable in covered]
        earlier = [origin for origin, covered in graph.initializers if _is_newer(graph, variable, covered)]
        if covering:
            causes[f"the initialiser has not run in this session; it is at {covering[-1]}"] = None
        elif earlier and view not in local:
            causes[_too_late(view.maker, variable.origin, earlier[-1], function)] = None
        else:
            causes[f"run {function} in this session first, or restore a checkpoint"] = None
    names = ", ".join(variable.name for variable in variables[:8])
    more = f" and {len(variables) - 8} more" if len(variables) > 8 else ""
    return "\n  ".join([f"Attempting to use uninitialized value {names}{more}", *list(causes)[:3]])


def _is_newer(graph: Graph, variable: Variable, others: set[Node]) -> bool:
    return others.isdisjoint(graph.variables[graph.variables.index(variable) :])


def _too_late(maker: str, made: Origin, initialiser: Origin, function: str) -> str:
    return (
        f"{maker} on line {made.line} was made after the initialiser on line {initialiser.line}, which covers only "
        f"the variables that existed then; call {function} after it\n    {initialiser}\n    {made}"
    )


__all__ = [
    "ConfigProto", "GPUOptions", "GraphOptions", "InteractiveSession", "OptimizerOptions", "RunMetadata", "RunOptions",
    "Session",
]  # fmt: skip
