"""The engine's Graph with TensorFlow's names, collections and default graph, and the bridge between views and nodes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import Any, Self

import numpy as np

from tfmini import graph as engine
from tfmini.errors import GraphError
from tfmini.graph import Node, building, current_context
from tfmini.graph.origin import Origin
from tfmini.ops import placeholder
from tfmini.v1.framework.dtypes import DType
from tfmini.v1.framework.messages import NodeDef, Repeated
from tfmini.v1.framework.shapes import Dimension, TensorShape
from tfmini.v1.framework.tensor import Operation, Tensor, View

Supply = Callable[[Any, dict[Node, Any]], dict[Node, Any]]  # from a session and a run's feeds, to more feeds


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES, METRIC_VARIABLES = "local_variables", "metric_variables"
    TRAINABLE_VARIABLES, MODEL_VARIABLES = "trainable_variables", "model_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    WEIGHTS, BIASES, ACTIVATIONS = "weights", "biases", "activations"
    LOSSES, REGULARIZATION_LOSSES = "losses", "regularization_losses"
    SUMMARIES, GLOBAL_STEP = "summaries", "global_step"
    UPDATE_OPS, TRAIN_OP, INIT_OP = "update_ops", "train_op", "init_op"


class _UnknownNameError(GraphError, KeyError):
    __str__ = GraphError.__str__


class Graph(engine.Graph):
    """A graph whose nodes have TensorFlow's names, and whose collections list some of them by a key."""

    refuses_vector_against_column = refuses_unordered_writes = False

    def __init__(self) -> None:
        super().__init__()
        self.views: dict[Node, Any] = {}
        self.variable_store: dict[str, Any] = {}  # what get_variable has made
        self.variable_scopes: list[Any] = []  # those that are open
        self.scope_uses: set[str] = set()
        self.initializers: list[tuple[Origin, set[Node]]] = []
        self.machinery: set[Node] = set()  # the nodes of initialisers, optimisers and summaries
        self.supplies: dict[Node, Supply] = {}  # placeholders that the session feeds by itself, as from an iterator
        self.iterators: dict[bytes, Any] = {}  # those of tf.data, by their handles
        self.static_steps: set[Node] = set()  # outputs of a static_rnn, which its next step does not take
        self.warned: set[Any] = set()  # the likely mistakes that a session has pointed out
        self.finalized = False
        self._collections: dict[Any, list[Any]] = {}
        self._owner: str | None = None

    @contextmanager
    def as_default(self) -> Iterator[Self]:
        """New operations join this graph inside a `with` block."""
        with building(graph=self) if get_default_graph() is self else super().as_default():
            yield self

    def unique_name(self, wanted: str) -> str:
        """As in TensorFlow, names that differ only in case clash, and an op's inner nodes are named after it."""
        if self._owner is not None:
            wanted = f"{self._owner}/{wanted.rpartition('/')[2]}"
        return wanted + super().unique_name(wanted.lower()).removeprefix(wanted.lower())

    def apply(self, kind: str, name: str | None, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function of the engine on views. Its result takes `name`, or else TensorFlow's name for its `kind`."""
        outer = self._owner
        full = self._owner = self.claim(name or kind)
        try:
            result = self.call(function, *args, **kwargs)
        finally:
            self._owner = outer
        first = result[0] if isinstance(result, list | tuple) and result else result
        if isinstance(first, View) and first.__node__.name.startswith(f"{full}/"):
            self.rename(first.__node__, full, name and name.rstrip("/").rpartition("/")[2])
        return result

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function of the engine on views, and leave the naming to it."""
        if self.finalized:
            raise GraphError("this graph is finalized, so nothing can be added to it")
        with building(graph=self):
            return self.lifted(function(*map(lowered, args), **{key: lowered(item) for key, item in kwargs.items()}))

    @contextmanager
    def backstage(self) -> Iterator[None]:
        """The nodes made inside are `machinery`, which the picture of the model leaves out."""
        count = len(self.nodes)
        yield
        self.machinery.update(islice(reversed(self.nodes.values()), len(self.nodes) - count))

    def supplied(self, supply: Supply, dtype: Any, shape: Any) -> Node:
        """A node that `supply` feeds, in each run that needs it. It is called once for all the nodes that it feeds."""
        node = placeholder(dtype, shape)
        self.supplies[node] = supply
        return node

    def claim(self, name: str) -> str:
        """A unique name in the open name scope. One that ends in "/" is a scope's own, and already unique."""
        return name[:-1] if name.endswith("/") else self.unique_name("/".join((*current_context().scope, name)))

    def rename(self, node: Node, name: str, label: str | None) -> None:
        if self.nodes.get(node.name) is node:
            del self.nodes[node.name]
        node.name, node.label = self.unique_name(name) if name in self.nodes else name, label or node.label
        self.nodes[node.name] = node

    def view(self, node: Node) -> Any:
        """The one Tensor, Variable or Operation that stands for a node."""
        if node not in self.views:
            self.views[node] = (Operation if node.is_group else Tensor)(node)
        return self.views[node]

    def operation(self, node: Node) -> Operation:
        view = self.view(node)
        return view if isinstance(view, Operation) else view.op

    def lifted(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return getattr(type(value), "_make", type(value))(map(self.lifted, value))
        return self.view(value) if isinstance(value, Node) else value

    def as_graph_element(self, obj: Any) -> Any:
        """The tensor that "x:0" names, or the operation that "x" names."""
        if not isinstance(obj, str):
            return obj
        name, colon, output = obj.partition(":")
        variable = self.nodes.get(name.removesuffix("/Assign"))
        if name not in self.nodes and isinstance(variable, engine.Variable):
            name = self.view(variable).initializer.name  # which is made on first use
        if name not in self.nodes or (colon and (output != "0" or isinstance(self.view(self[name]), Operation))):
            raise _UnknownNameError(f"the graph has no {'tensor' if colon else 'operation'} named {obj!r}")
        return self.view(self[name]) if colon else self.operation(self[name])

    def get_tensor_by_name(self, name: str) -> Tensor:
        """The tensor with a name such as "x:0"."""
        if ":" not in name:
            raise GraphError(f"{name!r} names an operation; its tensor is '{name}:0'")
        return self.as_graph_element(name)

    def get_operation_by_name(self, name: str) -> Operation:
        """The operation with a name such as "x"."""
        if ":" in name:
            raise GraphError(f"{name!r} names a tensor; its operation is {name.partition(':')[0]!r}")
        return self.as_graph_element(name)

    def get_operations(self) -> list[Operation]:
        """Every operation, oldest first."""
        return [self.operation(node) for node in self]

    def as_graph_def(self, *, add_shapes: bool = False) -> GraphDef:
        """A list of the operations, to print or to give to a FileWriter."""
        return GraphDef(self)

    graph_def = property(as_graph_def)

    def is_feedable(self, tensor: Tensor) -> bool:
        """Always true: any tensor can be fed."""
        return True

    def finalize(self) -> None:
        """Refuse new operations from now on."""
        self.finalized = True

    def get_collection_ref(self, name: str) -> list[Any]:
        """The list itself that a collection is."""
        return self._collections.setdefault(name, [])

    def get_collection(self, name: str, scope: str | None = None) -> list[Any]:
        """A copy of a collection; with `scope`, a regular expression, only the items whose names begin so."""
        items = self._collections.get(name, [])
        return [item for item in items if scope is None or (hasattr(item, "name") and re.match(scope, item.name))]

    def add_to_collection(self, name: Any, value: Any) -> None:
        """Append `value` to a collection."""
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        """Append `value` to each of several collections."""
        for name in dict.fromkeys([names] if isinstance(names, str) else names or ()):
            self.add_to_collection(name, value)

    def clear_collection(self, name: Any) -> None:
        """Empty a collection."""
        self._collections.pop(name, None)

    def get_all_collection_keys(self) -> list[Any]:
        """The names of the collections that hold something."""
        return [name for name, items in self._collections.items() if items]

    collections = property(get_all_collection_keys)

    @contextmanager
    def name_scope(self, name: str | None) -> Iterator[str]:
        """Names made inside begin with `name/`. "a/b/" enters that scope again, and None leaves all scopes."""
        if name and not name.endswith("/"):
            with engine.name_scope(name, self) as scope:
                yield f"{scope}/"
        else:
            with building(scope=tuple((name or "").split("/")[:-1])):
                yield name or ""

    def get_name_scope(self) -> str:
        """The open name scope."""
        return "/".join(current_context().scope)

    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
        """Operations made inside run after `control_inputs`. None lifts the dependencies of outer blocks."""
        if control_inputs is None:
            return building(controls=())
        return engine.control_dependencies([engine.as_node(self.as_graph_element(item)) for item in control_inputs])

    def device(self, device_name_or_function: Any) -> AbstractContextManager[None]:
        """Does nothing: everything runs on the processor."""
        return nullcontext()


class GraphDef:
    """The operations of a graph at one moment. It prints like TensorFlow's, without the attributes."""

    def __init__(self, graph: Graph | None = None) -> None:
        self.graph = graph or Graph()
        self.node = Repeated(NodeDef, (step.node_def for step in self.graph.get_operations()))

    def __repr__(self) -> str:
        return "".join("node {\n" + re.sub(r"(?m)^(?=.)", "  ", str(node)) + "}\n" for node in self.node)


def lowered(value: Any) -> Any:
    """An argument as the engine takes it: nodes for views, and plain values for dtypes, shapes and dimensions."""
    if isinstance(value, View):
        return value.__node__
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {int, float}:
        # TensorFlow takes NumPy's scalars in a list for Python's, so that they too become float32.
        items = [item.item() if isinstance(item, np.generic) else lowered(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, TensorShape):
        return value.sizes
    return value.dtype if isinstance(value, DType) else value.value if isinstance(value, Dimension) else value


def graph_of(values: Iterable[Any]) -> Graph:
    """The graph of the first tensor among `values`, or else the default one."""
    for value in values:
        if isinstance(value, list | tuple) and value:
            value = value[0]
        if isinstance(value, View):
            return value.graph
    return get_default_graph()


default_graphs = [Graph()]  # apart from plain tfmini's; an InteractiveSession may put its own on top


def get_default_graph() -> Graph:
    """The graph that new operations join."""
    graph = current_context().graph
    return graph if isinstance(graph, Graph) else default_graphs[-1]


def reset_default_graph() -> None:
    """Start again with an empty default graph."""
    default_graphs[:] = [Graph()]


__all__ = ["Graph", "GraphDef", "GraphKeys", "get_default_graph", "reset_default_graph"]
