"""Ops that change variables, and ops that are run only for such effects."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node, as_node, building, control_dependencies, current_context, op
from tfmini.graph.dtypes import ANY, NUMBER, bool_
from tfmini.graph.shapes import same


@op(takes=ANY, shape=same, family="state", writes=True, notation=r"#1 \leftarrow #2")
def assign(variable: Array, value: Array) -> Array:
    """A node that sets `variable` to `value`, of the same shape, when its run ends. It gives the new value."""
    return value


@op(takes=NUMBER, shape=same, family="state", writes=True, notation=r"#1 \leftarrow #1 + #2")
def assign_add(variable: Array, change: Array) -> Array:
    """A node that adds `change`, of the same shape, to `variable` when its run ends. It gives the new value."""
    return variable + change


@op(takes=NUMBER, shape=same, family="state", writes=True, notation=r"#1 \leftarrow #1 - #2")
def assign_sub(variable: Array, change: Array) -> Array:
    """A node that takes `change`, of the same shape, from `variable` when its run ends. It gives the new value."""
    return variable - change


@op(shape=lambda: (), returns=bool_, family="state", commutative=True)
def _group() -> Array:
    return np.array(True)


def group(*nodes: Any, name: str | None = None) -> Node:
    """One node that runs all of `nodes`. Fetching it gives None."""
    members = [as_node(node) for item in nodes for node in (item if isinstance(item, list | tuple) else [item])]
    with building(graph=members[0].graph if members else current_context().graph), control_dependencies(members):
        return _group(name=name)
