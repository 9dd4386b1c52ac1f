"""What a user's gradient rule returns is checked, so that a mistake names its op."""

from collections.abc import Collection
from typing import Any

from numpy import ndarray as Array

from tfmini.autodiff.reverse import vjps
from tfmini.errors import DTypeError, Error, GraphError, ShapeError
from tfmini.graph import Node, as_node, is_node, op
from tfmini.graph.dtypes import FLOAT, OTHER
from tfmini.graph.origin import located
from tfmini.graph.shapes import Shape, compatible, is_known, show


def checked_vjps(node: Node, grad: Node, wanted: Collection[Node]) -> list[Node | None]:
    """`vjps`, once each is known to be a node of its input's dtype and shape."""
    try:
        rules, results = node.op.gradient, vjps(node, grad, wanted)
        if (count := len(results if callable(rules) else rules or ())) != len(node.inputs):
            raise GraphError(f"it must give one gradient, or None, for each of {len(node.inputs)} inputs, not {count}")
        return [
            _checked(vjp, source, node) if vjp is not None and source in wanted else None
            for vjp, source in zip(results, node.inputs, strict=True)
        ]
    except Exception as error:
        told = error if isinstance(error, Error) else GraphError(f"{type(error).__name__}: {error}")
        raise located(told, f"the gradient rule of {node.op.name}", node.origin, node.inputs) from error


def _checked(vjp: Any, source: Node, node: Node) -> Node:
    if not is_node(vjp):
        raise DTypeError(f"it must build a node from `grad` with tfmini's ops, but gave {vjp!r:.60}")
    vjp = as_node(vjp)
    if vjp.dtype != source.dtype:
        raise DTypeError(f"it gave {vjp.dtype} for an input of {source.dtype}")
    fitting = [source, node] if node.op.elementwise else [source]  # `gradients` undoes broadcasting
    _vjp_shape(vjp.shape, *[one.shape for one in fitting], of="it")
    if all(is_known(one.shape) for one in (vjp, *fitting)):
        return vjp
    return _check_share(vjp, *fitting, of=f"the gradient rule of {node.op.name}")


def _vjp_shape(vjp: Shape, *fitting: Shape, of: str) -> Shape:
    if not any(compatible(vjp, shape) for shape in fitting):
        raise ShapeError(f"{of} gave the shape {show(vjp)} for an input of shape {show(fitting[0])}")
    return vjp


@op(
    takes=[FLOAT, OTHER],
    family="shape",
    notation="#1",
    shape=_vjp_shape,
    reshapes=True,
    shape_inputs=[1, 2],
    gradient=[lambda grad, *_, of: grad],
)
def _check_share(vjp: Array, *fitting: Array, of: str) -> Array:  # saved files know it by this name
    """`vjp` itself: the shape rule makes the check in each run, when all sizes are known."""
    return vjp
