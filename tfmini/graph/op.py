"""An Op is a kind of computation, declared once. Calling it computes nothing: it adds a node to the graph."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from tfmini.errors import Error
from tfmini.graph.checks import check_inputs
from tfmini.graph.dtypes import FLOAT, Kind, kinds_for
from tfmini.graph.graph import get_default_graph
from tfmini.graph.node import OPS, Node
from tfmini.graph.operands import as_inputs, is_node
from tfmini.graph.origin import caller, located
from tfmini.graph.properties import Properties
from tfmini.graph.shapes import Shape, broadcast
from tfmini.graph.signature import Signature

Rule = Callable[..., Any]


@dataclass(eq=False, repr=False)
class Op(Properties):
    """A kind of computation, such as `tf.add`. Calling it adds a node to the graph, and `tf.op` declares a new one.

    Its attributes are its `name`, its `forward` function of arrays, and each keyword of `tf.op`.
    """

    forward: Rule  # arrays to an array
    _: KW_ONLY
    gradient: Rule | Sequence[Rule | None] | None = None  # nodes to a node
    shape: Callable[..., Shape] = broadcast  # shapes to a shape
    takes: Kind | Sequence[Kind] = FLOAT
    returns: np.dtype | Callable[..., np.dtype] | None = None

    def __post_init__(self) -> None:
        self.name, self.__doc__ = self.forward.__name__.strip("_"), self.forward.__doc__
        self.elementwise = self.shape is broadcast
        self.built_in = (self.forward.__module__ or "").startswith("tfmini.")
        self.complete(self.built_in)
        self.signature = Signature(self.forward, self.built_in)
        self.__signature__, self.defaults = self.signature.for_callers(), self.signature.defaults
        self.key = self.name if self.built_in else f"user.{self.name}"  # your own `sigmoid` leaves tfmini's alone
        OPS[self.key] = self

    def __call__(self, *arguments: Any, name: str | None = None, **attrs: Any) -> Node:
        """Wrap plain values as constants, check dtypes and shapes, and link a new node to its inputs."""
        inputs: tuple[Node, ...] = ()
        try:
            arguments, attrs, name = self.signature.bind(arguments, attrs, name)
            kinds = kinds_for(self.takes, len(arguments))
            inputs = as_inputs(arguments, kinds)
            dtype = check_inputs(inputs, kinds, writes=self.writes, elementwise=self.elementwise)
            if self.returns is not None:
                dtype = self.returns(dtype, **attrs) if callable(self.returns) else self.returns
            shape = self.shape(*[node.shape for node in inputs], **attrs)
        except Error as error:
            subject = self.name if name is None else f"{self.name} {name!r}"
            raise located(error, subject, caller(), inputs or filter(is_node, arguments)) from None
        graph = inputs[0].graph if inputs else get_default_graph()
        return Node(graph, self, inputs, attrs, shape, dtype, name)

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __deepcopy__(self, memo: Any) -> "Op":
        return self  # an op is known by its identity, as a function is


def op(**declaration: Any) -> Callable[[Rule], Op]:
    """Declare an op, by decorating its forward computation in plain NumPy.

    >>> @tf.op(gradient=lambda grad, out, x: grad * 3 * x * x)
    ... def cube(x):
    ...     return x**3

    Inputs come by position, attributes by keyword. The forward must not change them.

    gradient: `rule(grad, out, *inputs, **attrs)` builds an input's gradient from the output's, as more graph.
        For several inputs give a list of rules (None for an input without one), or one rule that returns a list.
    shape:    `rule(*shapes, **attrs)` gives the result's shape. Without it, the op is elementwise and broadcasts.
    takes:    the `Kind` of each input, the last one repeating; floats by default.
    returns:  the result's dtype, or `rule(input dtype, **attrs)`; that of the inputs by default.
    """
    return lambda forward: Op(forward, **declaration)


op.__doc__ = f"{op.__doc__}\n    {Properties.__doc__}"  # so that help(tf.op) lists every keyword
