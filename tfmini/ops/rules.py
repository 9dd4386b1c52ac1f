"""Calling an op's gradient rules. What a user's rule returns is checked, so that a mistake names its op."""

from collections.abc import Collection
from typing import Any

from numpy import ndarray as Array

from tfmini.errors import DTypeError, Error, GraphError, ShapeError
from tfmini.graph import Node, as_node, is_node, op
from tfmini.graph.dtypes import FLOAT, OTHER
from tfmini.graph.origin import located
from tfmini.graph.shapes import Shape, compatible, is_known, show


def shares_of(node: Node, grad: Node, wanted: Collection[Node], *inputs: Node) -> list[Node | None]:
    """For each input of `node`, its share of `grad`, or None if it has no rule or is not `wanted`."""
    if node.op.built_in:
        return _call_rules(node, grad, wanted, inputs)
    try:
        rules = node.op.gradient
        shares = _call_rules(node, grad, wanted, inputs)
        if (count := len(shares if callable(rules) else rules or ())) != len(inputs):
            raise GraphError(f"it must give one gradient, or None, for each of {len(inputs)} inputs, not {count}")
        return [
            _checked(share, source, node) if share is not None and source in wanted else None
            for share, source in zip(shares, inputs, strict=True)
        ]
    except Exception as error:
        told = error if isinstance(error, Error) else GraphError(f"{type(error).__name__}: {error}")
        raise located(told, f"the gradient rule of {node.op.name}", node.origin, inputs) from error


def _call_rules(node: Node, grad: Node, wanted: Collection[Node], inputs: tuple[Node, ...]) -> list[Any]:
    rules = node.op.gradient
    if callable(rules):
        result = rules(grad, node, *inputs, **node.attrs)
        return list(result) if isinstance(result, list | tuple) else [result]
    return [
        rule(grad, node, *inputs, **node.attrs) if rule and source in wanted else None
        for rule, source in zip(rules or (), node.inputs, strict=False)
    ]


def _checked(share: Any, source: Node, node: Node) -> Node:
    if not is_node(share):
        raise DTypeError(f"it must build a node from `grad` with tfmini's ops, but gave {share!r:.60}")
    share = as_node(share)
    if share.dtype != source.dtype:
        raise DTypeError(f"it gave {share.dtype} for an input of {source.dtype}")
    fitting = [source, node] if node.op.elementwise else [source]  # `gradients` undoes broadcasting
    _share_shape(share.shape, *[one.shape for one in fitting], of="it")
    if all(is_known(one.shape) for one in (share, *fitting)):
        return share
    return _check_share(share, *fitting, of=f"the gradient rule of {node.op.name}")


def _share_shape(share: Shape, *fitting: Shape, of: str) -> Shape:
    if not any(compatible(share, shape) for shape in fitting):
        raise ShapeError(f"{of} gave the shape {show(share)} for an input of shape {show(fitting[0])}")
    return share


@op(
    takes=[FLOAT, OTHER],
    family="shape",
    notation="#1",
    shape=_share_shape,
    reshapes=True,
    shape_inputs=[1, 2],
    gradient=[lambda grad, *_, of: grad],
)
def _check_share(share: Array, *fitting: Array, of: str) -> Array:
    """The share itself: its shape rule makes the check in each run, when all sizes are known."""
    return share
