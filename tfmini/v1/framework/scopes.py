"""The `with` blocks and collections of the default graph, and the variable scopes in which variables are shared."""

import copy
import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.v1.framework.dtypes import float32
from tfmini.v1.framework.graph import Graph, GraphKeys, get_default_graph
from tfmini.v1.framework.keywords import refuse_options

AUTO_REUSE = "AUTO_REUSE"


def name_scope(name: str | None, default_name: str | None = None, values: Any = None) -> AbstractContextManager[str]:
    """Names made inside begin with `name/`, and their nodes are drawn in one box."""
    return get_default_graph().name_scope(default_name if name is None else name)


def _of_default_graph(method: Callable[..., Any]) -> Callable[..., Any]:
    def function(*args: Any, **kwargs: Any) -> Any:
        return method(get_default_graph(), *args, **kwargs)

    function.__name__, function.__doc__ = method.__name__, method.__doc__
    return function


control_dependencies, device = map(_of_default_graph, [Graph.control_dependencies, Graph.device])
add_to_collection, add_to_collections = map(_of_default_graph, [Graph.add_to_collection, Graph.add_to_collections])


def get_collection(key: str, scope: str | None = None) -> list[Any]:
    """A copy of a collection; with `scope`, a regular expression, only the items whose names begin so."""
    return get_default_graph().get_collection(key, scope)


def get_collection_ref(key: str) -> list[Any]:
    """The list itself that a collection is."""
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
    if not (scopes := get_default_graph().variable_scopes):
        scopes.append(VariableScope())
    return scopes[-1]


@contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None, default_name: str | None = None, values: Any = None,
    initializer: Any = None, regularizer: Any = None, caching_device: Any = None, partitioner: Any = None,
    custom_getter: Any = None, reuse: Any = None, dtype: Any = None, use_resource: Any = None, constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:  # fmt: skip
    """Inside, `get_variable("w")` makes "scope/w"; with `reuse=True` it finds it, and with AUTO_REUSE either."""
    refuse_options("variable_scope", partitioner=partitioner, custom_getter=custom_getter)
    graph, outer = get_default_graph(), get_variable_scope()
    if name_or_scope is None:
        if default_name is None or reuse:
            raise ArgumentError("variable_scope needs a name; a default_name will do only without `reuse`")
        names = (f"{default_name}_{count}" if count else default_name for count in itertools.count())
        name_or_scope = next(name for name in names if outer.full_name(name) not in graph.scope_uses)
    if isinstance(name_or_scope, VariableScope):
        scope, label = copy.copy(name_or_scope), name_or_scope.name.rpartition("/")[2]
    else:
        scope, label = copy.copy(outer), name_or_scope
        scope.name = outer.full_name(name_or_scope)
    scope.reuse, scope.constraint = reuse or scope.reuse, constraint  # a constraint alone is never inherited
    defaults = {"initializer": initializer, "regularizer": regularizer, "dtype": dtype}
    vars(scope).update({key: value for key, value in defaults.items() if value is not None})

    graph.scope_uses.add(scope.name)
    uses = set(graph.scope_uses)
    graph.variable_scopes.append(scope)
    try:
        with graph.name_scope(label) if label and auxiliary_name_scope else nullcontext("") as prefix:
            if isinstance(name_or_scope, str):
                scope.original_name_scope = prefix
            yield scope
    finally:
        graph.variable_scopes.pop()
        # Default names inside start afresh each time, which is how an unnamed layer finds its variables on reuse.
        if isinstance(name_or_scope, str):
            uses = {name for name in graph.scope_uses if not name.startswith(f"{scope.name}/")}
        graph.scope_uses = uses


__all__ = [
    "AUTO_REUSE", "VariableScope", "add_to_collection", "add_to_collections", "control_dependencies", "device",
    "get_collection", "get_collection_ref", "get_variable_scope", "name_scope", "variable_scope",
]  # fmt: skip
