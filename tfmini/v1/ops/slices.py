"""The gradient of a table that is only looked up: some rows, and their positions. Optimisers leave the rest alone."""

import functools
from typing import Any

from tfmini import ops
from tfmini.graph import OPS, Node, Variable, as_node, topological_order
from tfmini.graph.dtypes import int32
from tfmini.ops.grouping import segment_sum
from tfmini.ops.loops import is_output, loop
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import Function, cast_to, fixed, node_of, sizes_of

Path = tuple[tuple[Node, int], ...]  # from a lookup back to its table: each node, and which of its inputs comes next


class IndexedSlices(Tensor):
    """The rows `values` at `indices`, which may repeat. Ops and runs take it for the whole table of their sums."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any, whole: Any = None) -> None:
        graph = graph_of([values])
        self.values, self.indices, self.dense_shape = (graph.call(node_of, x) for x in (values, indices, dense_shape))
        if whole is None:
            count = fixed(as_node(self.dense_shape), "dense_shape")[0]
            whole = graph.call(segment_sum, self.values, self.indices, count)
        super().__init__(as_node(whole))

    def __neg__(self) -> "IndexedSlices":
        return with_values(self, -self.values)


def values_of(tensor: Any) -> Any:
    return tensor.values if isinstance(tensor, IndexedSlices) else tensor


def with_values(tensor: Any, values: Any) -> Any:
    return IndexedSlices(values, tensor.indices, tensor.dense_shape) if isinstance(tensor, IndexedSlices) else values


def keeping_slices(function: Function) -> Function:
    """Let a function of one tensor work on the values of slices, each on its own, and give slices again."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        slices = next((item for item in (*args, *kwargs.values()) if isinstance(item, IndexedSlices)), None)
        return with_values(slices, function(*map(values_of, args), **{k: values_of(v) for k, v in kwargs.items()}))

    return call


def _is_lookup(node: Node) -> bool:
    if node.op is ops.gather_nd:
        return (node.inputs[1].shape or ())[-1] == 1
    return node.op is ops.gather and node.attrs["axis"] == 0


def _passes_slices(node: Node) -> bool:
    return node.op in (ops.identity, OPS["concat"]) or (node.op is OPS["cast"] and node.dtype == node.inputs[0].dtype)


def lookups(ys: list[Node]) -> dict[Node, list[Path]]:
    """The variables whose whole gradient comes from lookups of their rows, outside any cond, with those lookups."""

    def sources(node: Node) -> list[Node]:
        passes = node.op.gradient or node.op is loop or is_output(node)
        return [source for source in node.value_inputs if passes and (source.dtype.kind == "f" or source.op is loop)]

    dense, paths = set(ys), dict[Node, list[Path]]()
    for node in reversed(topological_order(ys, sources)):
        for place, source in enumerate(sources(node)):
            if _is_lookup(node) and node.context.guard is None:
                paths.setdefault(source, []).append(((node, place),))
            elif node not in dense and _passes_slices(node):
                paths.setdefault(source, []).extend((*path, (node, place)) for path in paths[node])
            else:
                dense.add(source)
    return {node: found for node, found in paths.items() if isinstance(node, Variable) and node not in dense}


def rows_and_indices(paths: list[Path], grads: dict[Node, Node]) -> list[Node]:
    """The values and the indices of a table's slices, from the gradient of each of its lookups."""
    parts = []
    for (lookup, _), *steps in (path for path in paths if path[0][0] in grads):
        indices = ops.reshape(cast_to(lookup.inputs[1], int32), [-1])
        rows = ops.reshape(grads[lookup], [ops.size(indices), *sizes_of(ops.shape(lookup.inputs[0])[1:])])
        for join, place in (step for step in steps if step[0].op is OPS["concat"]):
            axis = join.attrs["axis"] % len(join.shape or ())
            *before, length = (ops.shape(part)[axis] for part in join.inputs[: place + 1])
            start = sum(before)
            if axis:
                rows = rows[(*[slice(None)] * axis, slice(start, start + length))]
            else:
                is_own = (indices >= start) & (indices < start + length)
                rows, indices = rows[is_own], indices[is_own] - start
        parts.append((rows, indices))
    return [ops.concat(pieces) for pieces in zip(*parts, strict=True)]
