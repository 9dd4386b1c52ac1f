"""The `with` blocks and collections of the default graph, and the variable scopes in which variables are shared."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.v1.framework.dtypes import float32
from tfmini.v1.framework.graph import GraphKeys, get_default_graph
from tfmini.v1.framework.namespaces import refuse_options

AUTO_REUSE = "AUTO_REUSE"


def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> AbstractContextManager[str]:
    """Names made inside begin with `name/`, and their nodes are drawn in one box."""
    return get_default_graph().name_scope(default_name if name is None else name)


def control_dependencies(control_inputs: Iterable[Any] | None) -> AbstractContextManager[None]:
    """Operations made inside run after `control_inputs`."""
    return get_default_graph().control_dependencies(control_inputs)


def device(device_name_or_function: Any) -> AbstractContextManager[None]:
    """Does nothing: everything runs on the processor."""
    return get_default_graph().device(device_name_or_function)


def add_to_collection(name: Any, value: Any) -> None:
    """Append `value` to a collection of the default graph."""
    get_default_graph().add_to_collection(name, value)


def add_to_collections(names: Any, value: Any) -> None:
    """Append `value` to several collections of the default graph."""
    get_default_graph().add_to_collections(names, value)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """A copy of a collection of the default graph; with `scope`, only the items whose names begin so."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: Any) -> list[Any]:
    """The list itself that a collection of the default graph is."""
    return get_default_graph().get_collection_ref(key)


@dataclass
class VariableScope:
    """Where `get_variable` names its variables, whether it makes or finds them, and its defaults."""

    reuse: Any = False
    name: str = ""
    initializer: Any = None
    regularizer: Any = None
    dtype: Any = float32
    constraint: Any = None
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        """From now on, `get_variable` finds variables in this scope instead of making them."""
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        """Set the default initialiser."""
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        """Set the default regulariser."""
        self.regularizer = regularizer

    def full_name(self, name: str) -> str:
        """The name of a variable or scope inside this one."""
        return f"{self.name}/{name}" if self.name else name

    def get_collection(self, name: str) -> list[Any]:
        """This scope's part of a collection."""
        return get_collection(name, self.full_name(""))

    def global_variables(self) -> list[Any]:
        """The variables of this scope."""
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def trainable_variables(self) -> list[Any]:
        """The trainable variables of this scope."""
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)


def get_variable_scope() -> VariableScope:
    """The innermost open variable scope."""
    scopes = get_default_graph().variable_scopes
    if not scopes:
        scopes.append(VariableScope())
    return scopes[-1]


def _unused_name(outer: VariableScope, wanted: str) -> str:
    name, count = wanted, 0
    while get_default_graph().scope_uses.get(outer.full_name(name)):
        count += 1
        name = f"{wanted}_{count}"
    return name


@contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: Any = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Inside, `get_variable("w")` makes "scope/w"; with `reuse=True` it finds it, and with AUTO_REUSE either."""
    refuse_options("variable_scope", partitioner=partitioner, custom_getter=custom_getter)
    graph, outer = get_default_graph(), get_variable_scope()
    if name_or_scope is None:
        if default_name is None:
            raise ArgumentError("variable_scope needs a name or a default_name")
        name_or_scope = _unused_name(outer, default_name)
    if isinstance(name_or_scope, VariableScope):
        scope, label = copy.copy(name_or_scope), name_or_scope.name.rpartition("/")[2]
    else:
        scope, label = copy.copy(outer), name_or_scope
        scope.name = outer.full_name(name_or_scope)
    scope.reuse = reuse or scope.reuse or outer.reuse
    defaults = {"initializer": initializer, "regularizer": regularizer, "dtype": dtype, "constraint": constraint}
    vars(scope).update({key: value for key, value in defaults.items() if value is not None})

    graph.scope_uses[scope.name] = 1
    uses = dict(graph.scope_uses)
    graph.variable_scopes.append(scope)
    try:
        with graph.name_scope(label) if label and auxiliary_name_scope else nullcontext("") as names:
            if isinstance(name_or_scope, str):
                scope.original_name_scope = names
            yield scope
    finally:
        graph.variable_scopes.pop()
        # Default names inside start afresh each time, which is how an unnamed layer finds its variables on reuse.
        if isinstance(name_or_scope, str):
            uses = {name: 1 for name in graph.scope_uses if not name.startswith(f"{scope.name}/")}
        graph.scope_uses = uses


__all__ = [
    "AUTO_REUSE", "VariableScope", "add_to_collection", "add_to_collections", "control_dependencies", "device",
    "get_collection", "get_collection_ref", "get_variable_scope", "name_scope", "variable_scope",
]  # fmt: skip
