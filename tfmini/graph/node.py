"""A Node is one op applied to other nodes. It holds no value: a Session computes that."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tfmini.errors import DTypeError
from tfmini.graph import keys
from tfmini.graph.graph import Graph, current_context
from tfmini.graph.mistakes import Valueless
from tfmini.graph.origin import Origin, caller
from tfmini.graph.shapes import Shape, show

if TYPE_CHECKING:
    from tfmini.graph.op import Op

OPS: dict[str, Op] = {}  # every declared op, by name


class Node(Valueless):
    """One step of a computation: an op applied to other nodes. Calling an op makes one.

    op:     what it computes.
    inputs: the nodes that it computes that from.
    attrs:  the op's settings, such as an axis.
    shape:  what is known of its value's shape: for each axis a size, a letter or None. None if even the rank is open.
    dtype:  the dtype of its value.
    label:  the name that it was given, or None.
    name:   its unique name in its `graph`, with any scopes in front.
    """

    __slots__ = ("attrs", "context", "dtype", "graph", "inputs", "label", "name", "needs", "op", "origin", "shape")

    def __init__(
        self,
        graph: Graph,
        op: Op,
        inputs: tuple[Node, ...],
        attrs: dict[str, Any],
        shape: Shape,
        dtype: np.dtype,
        label: str | None = None,
    ) -> None:
        self.graph, self.op, self.inputs, self.attrs = graph, op, inputs, attrs
        self.shape, self.dtype = shape, dtype
        self.label = label
        self.context = context = current_context()  # what the enclosing `with` blocks say
        self.needs = inputs + context.waits_for  # all that must run before this node
        self.origin: Origin = caller() if context.forward is None else context.forward.origin  # the line, for errors
        self.name = graph.add(self)

    @property
    def scope(self) -> tuple[str, ...]:
        """The name scopes around this node, outermost first."""
        return self.context.scope

    @property
    def forward(self) -> Node | None:
        """For a node made by `gradients`, the node whose derivative it helps to compute."""
        return self.context.forward

    @property
    def value_inputs(self) -> tuple[Node, ...]:
        """The inputs without those that only give the result its shape."""
        return tuple(source for at, source in enumerate(self.inputs) if at not in self.op.shape_inputs)

    @property
    def is_constant(self) -> bool:
        """Whether `tf.constant` made it, or it stands for a plain operand."""
        return self.op is OPS["constant"]

    @property
    def is_placeholder(self) -> bool:
        """Whether `tf.placeholder` made it."""
        return self.op is OPS["placeholder"]

    @property
    def is_variable(self) -> bool:
        """Whether `tf.var` made it."""
        return self.op is OPS["var"]

    @property
    def is_group(self) -> bool:
        """Whether it is run only for its effects, as a `tf.group` or an optimiser's step is."""
        return self.op is OPS["group"]

    def __repr__(self) -> str:
        return f"<{self.op.name} {self.name!r} {self.dtype} {show(self.shape)}>"

    def __iter__(self) -> Iterator[Node]:
        if not self.shape or not isinstance(self.shape[0], int):
            raise DTypeError(f"cannot iterate over {self}: its first dimension must be a known size")
        return (self[row] for row in range(self.shape[0]))

    def __getitem__(self, key: Any) -> Node:
        op_name, indices, attrs = keys.as_call(key)
        return OPS[op_name](self, *indices, **attrs)

    @property
    def T(self) -> Node:
        """The transpose."""
        return OPS["transpose"](self)

    # Python turns `a * b` into a.__mul__(b), and `2 * b` into b.__rmul__(2).
    # fmt: off
    def __neg__(self) -> Node: return OPS["negative"](self)
    def __abs__(self) -> Node: return OPS["abs"](self)
    def __invert__(self) -> Node: return OPS["logical_not"](self)
    def __add__(self, other: Any) -> Node: return OPS["add"](self, other)
    def __radd__(self, other: Any) -> Node: return OPS["add"](other, self)
    def __sub__(self, other: Any) -> Node: return OPS["subtract"](self, other)
    def __rsub__(self, other: Any) -> Node: return OPS["subtract"](other, self)
    def __mul__(self, other: Any) -> Node: return OPS["multiply"](self, other)
    def __rmul__(self, other: Any) -> Node: return OPS["multiply"](other, self)
    def __truediv__(self, other: Any) -> Node: return OPS["divide"](self, other)
    def __rtruediv__(self, other: Any) -> Node: return OPS["divide"](other, self)
    def __floordiv__(self, other: Any) -> Node: return OPS["floordiv"](self, other)
    def __rfloordiv__(self, other: Any) -> Node: return OPS["floordiv"](other, self)
    def __mod__(self, other: Any) -> Node: return OPS["mod"](self, other)
    def __rmod__(self, other: Any) -> Node: return OPS["mod"](other, self)
    def __pow__(self, other: Any) -> Node: return OPS["pow"](self, other)
    def __rpow__(self, other: Any) -> Node: return OPS["pow"](other, self)
    def __matmul__(self, other: Any) -> Node: return OPS["matmul"](self, other)
    def __rmatmul__(self, other: Any) -> Node: return OPS["matmul"](other, self)
    def __and__(self, other: Any) -> Node: return OPS["logical_and"](self, other)
    def __rand__(self, other: Any) -> Node: return OPS["logical_and"](other, self)
    def __or__(self, other: Any) -> Node: return OPS["logical_or"](self, other)
    def __ror__(self, other: Any) -> Node: return OPS["logical_or"](other, self)
    def __lt__(self, other: Any) -> Node: return OPS["less"](self, other)
    def __le__(self, other: Any) -> Node: return OPS["less_equal"](self, other)
    def __gt__(self, other: Any) -> Node: return OPS["greater"](self, other)
    def __ge__(self, other: Any) -> Node: return OPS["greater_equal"](self, other)
    # fmt: on


class Variable(Node):
    """A node whose value lives in a Session from run to run. `tf.var` makes one.

    initial:   the node that gives its first value.
    trainable: whether optimisers change it.
    """

    __slots__ = ("initial", "trainable")
    initial: Node
    trainable: bool

    def assign(self, value: Any, name: str | None = None) -> Node:
        """A node that, when run, sets this variable to `value`."""
        return OPS["assign"](self, value, name=name)

    def assign_add(self, change: Any, name: str | None = None) -> Node:
        """A node that, when run, adds `change` to this variable."""
        return OPS["assign_add"](self, change, name=name)

    def assign_sub(self, change: Any, name: str | None = None) -> Node:
        """A node that, when run, subtracts `change` from this variable."""
        return OPS["assign_sub"](self, change, name=name)
