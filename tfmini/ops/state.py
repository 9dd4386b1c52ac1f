"""Ops that change variables, and ops that are run only for such effects."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.graph import Node, as_node, building, control_dependencies, current_context, op
from tfmini.graph.dtypes import ANY, NUMBER
from tfmini.graph.shapes import same


@op(takes=ANY, shape=same, family="state", writes=True, notation=r"#1 \leftarrow #2")
def assign(variable: Array, value: Array) -> Array:
    """Set a variable to `value` when the run ends. Gives the new value."""
    return value


@op(takes=NUMBER, shape=same, family="state", writes=True, notation=r"#1 \leftarrow #1 + #2")
def assign_add(variable: Array, change: Array) -> Array:
    """Add `change` to a variable when the run ends. Gives the new value."""
    return variable + change


@op(takes=NUMBER, shape=same, family="state", writes=True, notation=r"#1 \leftarrow #1 - #2")
def assign_sub(variable: Array, change: Array) -> Array:
    """Subtract `change` from a variable when the run ends. Gives the new value."""
    return variable - change


@op(shape=lambda: (), family="state", commutative=True)
def _group() -> Array:
    return np.array(True)


def group(*nodes: Any, name: str | None = None) -> Node:
    """One node that runs all of `nodes`. Fetching it gives None."""
    members = [as_node(node) for item in nodes for node in (item if isinstance(item, list | tuple) else [item])]
    with building(graph=members[0].graph if members else current_context().graph), control_dependencies(members):
        return _group(name=name)
