"""Variables, which have no value until an initialiser runs, and the two ways to make one."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError, GraphError, ShapeError
from tfmini.graph import Node, as_node, building, substitute
from tfmini.graph import Variable as VariableNode
from tfmini.graph.origin import caller
from tfmini.layers.initializers import glorot_uniform
from tfmini.ops.grouping import with_rows
from tfmini.v1.framework.dtypes import as_dtype
from tfmini.v1.framework.graph import GraphKeys, get_default_graph, graph_of
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.scopes import AUTO_REUSE, get_collection, get_variable_scope
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.framework.tensor import Operation, Tensor, session_for
from tfmini.v1.framework.wrapping import node_of, tensor_op


@tensor_op("Assign")
def assign(ref: Node, value: Any, validate_shape: Any = None, use_locking: Any = None) -> Node:
    """Set a variable to `value`, and give the new value."""
    return ops.assign(ref, node_of(value, ref.dtype))


@tensor_op("AssignAdd")
def assign_add(ref: Node, value: Any, use_locking: Any = None) -> Node:
    """Add `value` to a variable, and give the new value."""
    return ops.assign_add(ref, value)


@tensor_op("AssignSub")
def assign_sub(ref: Node, value: Any, use_locking: Any = None) -> Node:
    """Subtract `value` from a variable, and give the new value."""
    return ops.assign_sub(ref, value)


class Variable(Tensor):
    """A tensor whose value stays in a session from run to run, once its initialiser has run there."""

    __node__: VariableNode
    maker = "the variable"  # in the explanation of a missing value
    constraint: Any = None

    def __init__(
        self, initial_value: Any = None, trainable: bool | None = None, collections: Any = None,
        validate_shape: bool = True, caching_device: Any = None, name: str | None = None, variable_def: Any = None,
        dtype: Any = None, expected_shape: Any = None, import_scope: Any = None, constraint: Any = None,
        use_resource: Any = None, *, shape: Any = None,
    ) -> None:  # fmt: skip
        refuse_options("Variable", variable_def=variable_def, import_scope=import_scope)
        if initial_value is None:
            raise ArgumentError("a Variable needs an initial value")
        graph, trainable = graph_of([initial_value]), trainable is None or bool(trainable)
        full = graph.claim(name or "Variable")
        with building(graph=graph, controls=(), guard=None):
            start = initial_value() if callable(initial_value) else initial_value
            with building(listed=False):
                start = graph.call(node_of, start, dtype).__node__
                TensorShape(shape).assert_is_compatible_with(start.shape)
                node = ops.var(start, trainable=trainable)
        graph.rename(node, full, name and name.rstrip("/").rpartition("/")[2])
        graph.variables.append(node)
        node.context = node.context._replace(listed=True)
        self._stand_for(node, [GraphKeys.GLOBAL_VARIABLES] if collections is None else collections)
        self.constraint = constraint

    def _stand_for(self, node: VariableNode, collections: Iterable[str]) -> None:
        super().__init__(node)
        self.graph.views[node] = self
        self.graph.add_to_collections([*collections, *[GraphKeys.TRAINABLE_VARIABLES] * node.trainable], self)

    @classmethod
    def of(cls, node: VariableNode, maker: str, collections: Iterable[str] = (GraphKeys.GLOBAL_VARIABLES,)) -> Variable:
        """The view of a variable that the engine made for `maker`."""
        variable = cls.__new__(cls)
        variable._stand_for(node, collections)
        variable.maker = maker
        return variable

    @property
    def trainable(self) -> bool:
        """Whether optimisers change it by default."""
        return self.__node__.trainable

    @property
    def initial_value(self) -> Tensor:
        """The tensor at which it starts."""
        return self.graph.view(self.__node__.initial)

    @cached_property
    def initializer(self) -> Operation:
        """The operation that gives it its initial value."""
        name = f"{self.op.name}/Assign"
        if name not in self.graph.nodes:
            with building(controls=(), guard=None, scope=self.__node__.scope), self.graph.backstage():
                self.graph.apply(f"{name}/", None, ops.assign, self, self.initial_value)
        return self.graph.operation(self.graph[name])

    def read_value(self) -> Tensor:
        """Its value, after the open control dependencies."""
        return self.graph.apply("read", None, ops.identity, self)

    value = initialized_value = read_value
    assign, assign_add, assign_sub = assign, assign_add, assign_sub

    def __getitem__(self, key: Any) -> Tensor:
        """A part of the variable, which can also `assign` to that part."""

        def build(whole: Any, key: Any, value: Any) -> Node:
            places = ops.reshape(ops.range(ops.size(whole)), whole.shape)[key]
            changed = with_rows(ops.reshape(whole, [-1]), node_of(value, whole.dtype), places)
            return ops.assign(whole, ops.reshape(changed, whole.shape))

        part = super().__getitem__(key)
        part.assign = lambda val, name=None: self.graph.apply("Assign", name, build, self, key, val)
        return part

    def eval(self, session: Any = None, feed_dict: Any = None) -> Any:  # type: ignore[override]
        """Its value in `session`, or in the default one."""
        return super().eval(feed_dict, session)

    def load(self, value: Any, session: Any = None) -> None:
        """Set its value in `session`, or in the default one, without adding to the graph."""
        (session or session_for("load")).restore({self.__node__: value})

    def __repr__(self) -> str:
        return f"<tf.Variable {self.name!r} shape={self.shape} dtype={self.dtype.name}_ref>"

    __str__ = __repr__


def get_variable(
    name: str, shape: Any = None, dtype: Any = None, initializer: Any = None, regularizer: Any = None,
    trainable: bool | None = None, collections: Any = None, caching_device: Any = None, partitioner: Any = None,
    validate_shape: bool = True, use_resource: Any = None, custom_getter: Any = None, constraint: Any = None,
) -> Variable:  # fmt: skip
    """The variable `name` of the open variable scope: a new one, or with `reuse` the one made before."""
    refuse_options("get_variable", partitioner=partitioner, custom_getter=custom_getter)
    graph, scope, shape = get_default_graph(), get_variable_scope(), TensorShape(shape)
    full = scope.full_name(name)
    if (found := graph.variable_store.get(full)) is not None:
        if not scope.reuse:
            raise GraphError(
                f"Variable {full} already exists; to share it, open its scope with reuse=True or reuse=tf.AUTO_REUSE, "
                f"and to start again, call tf.reset_default_graph()\n  made at {found.__node__.origin}"
            )
        if not shape.is_compatible_with(found.shape) or (dtype is not None and found.dtype != dtype):
            raise ShapeError(f"cannot share {found} as one of shape {shape} and {dtype or 'any dtype'}")
        return found
    if scope.reuse and scope.reuse != AUTO_REUSE:
        raise GraphError(f"Variable {full} does not exist, or was not made by get_variable; try reuse=tf.AUTO_REUSE")

    start = scope.initializer if initializer is None else initializer
    if callable(start) and not shape and not inspect.signature(start).parameters:
        start = start()
    if start is None or callable(start):
        dtype = as_dtype(dtype or scope.dtype)
        if not shape.is_fully_defined():
            raise ShapeError(f"the shape of the new variable {full} must be fully known, not {shape}")
        with building(graph=graph, listed=False, controls=(), guard=None):
            make = start or (glorot_uniform if dtype.is_floating else ops.zeros)
            make = make() if isinstance(make, type) else make
            unused = {"partition_info": None} if "partition_info" in inspect.signature(make).parameters else {}
            start = make(shape.as_list(), dtype=dtype, **unused)
    elif not shape.is_compatible_with(given := start.shape if isinstance(start, Tensor) else np.shape(start)):
        raise ShapeError(f"the initial value of {full} has shape {given}, not {shape}")
    name, constraint = f"{graph.unique_name(full)}/", constraint or scope.constraint  # no name scope changes that name
    variable = Variable(start, trainable, collections, name=name, dtype=dtype, constraint=constraint)
    graph.variable_store[full] = variable
    add_penalty(variable, regularizer or scope.regularizer, f"{full}/Regularizer/")
    return variable


def add_penalty(variable: Variable, regularizer: Any, name_scope: str) -> None:
    if regularizer is not None:
        with variable.graph.name_scope(name_scope):
            if (penalty := regularizer(variable)) is not None:
                variable.graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, penalty)


def global_variables(scope: str | None = None) -> list[Variable]:
    """The variables that a Saver saves and the global initialiser starts."""
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    """The variables that optimisers change by default."""
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    """The variables that are not saved, such as the totals of metrics."""
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    """The variables that slim's layers have made."""
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def _assignments(variables: list[VariableNode]) -> Node:
    """A variable that starts from another, in the same run, takes that one's initial value."""
    starts: dict[Node, Node] = {}
    chosen = set(variables)
    for variable in get_default_graph().variables:  # oldest first
        if variable in chosen:
            starts[variable] = substitute(variable.initial, starts)[variable.initial]
    return ops.group([ops.assign(variable, start) for variable, start in starts.items()])


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    """One operation that gives these variables their initial values."""
    variables = list(var_list)
    graph = graph_of(variables)
    graph.initializers.append((caller(), set(map(as_node, variables))))
    with building(controls=(), guard=None), graph.backstage():
        return graph.apply(name, None, _assignments, variables)


def global_variables_initializer() -> Operation:
    """One operation that gives their initial values to all the global variables made so far."""
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    """One operation that gives their initial values to all the local variables made so far."""
    return variables_initializer(local_variables())


@tensor_op("IsVariableInitialized")
def is_variable_initialized(variable: Node) -> Node:
    """Whether the variable has a value when the run begins."""
    probe: Node = get_default_graph().supplied(lambda session, _: {probe: session.has_value(variable)}, "bool", [])
    return probe


def report_uninitialized_variables(var_list: Iterable[Variable] | None = None, name: str | None = None) -> Tensor:
    """The names of the variables that have no value when the run begins."""

    def build(nodes: list[Node], are_set: list[Node]) -> Node:
        return ops.boolean_mask(node_of([node.name for node in nodes], "string"), ~node_of(are_set, "bool"))

    variables = global_variables() + local_variables() if var_list is None else list(var_list)
    with (graph := graph_of(variables)).backstage():
        are_set = [is_variable_initialized(variable) for variable in variables]
        return graph.apply("report_uninitialized_variables", name, build, variables, are_set)


all_variables, initialize_variables = global_variables, variables_initializer
initialize_all_variables, initialize_local_variables = global_variables_initializer, local_variables_initializer


__all__ = [
    "Variable", "all_variables", "assign", "assign_add", "assign_sub", "get_variable", "global_variables",
    "global_variables_initializer", "initialize_all_variables", "initialize_local_variables", "initialize_variables",
    "is_variable_initialized", "local_variables", "local_variables_initializer", "model_variables",
    "report_uninitialized_variables", "trainable_variables", "variables_initializer",
]  # fmt: skip
