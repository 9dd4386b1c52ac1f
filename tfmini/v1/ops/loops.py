"""`scan`, `map_fn` and the folds, each as one loop of the engine."""

from collections.abc import Callable
from operator import itemgetter
from typing import Any

from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Node, as_node
from tfmini.graph.nests import map_nest
from tfmini.ops.loops import common_length
from tfmini.ops.scanning import scan_with_outputs
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.nests import flatten, map_structure, pack_sequence_as
from tfmini.v1.framework.scopes import AUTO_REUSE, get_variable_scope, variable_scope
from tfmini.v1.ops.arrays import concat, identity, stack, stop_gradient
from tfmini.v1.ops.sources import convert_to_tensor

Step = Callable[[Any, Any], tuple[Any, Any]]


def tensors(nest: Any) -> Any:
    """The nest with each leaf as a tensor. A list of plain numbers is one tensor."""
    return map_nest(lambda _, leaf: convert_to_tensor(leaf), "", nest)


def looped(step: Step, items: Any, initial: Any, name: str, reverse: bool = False) -> tuple[Any, Any]:
    """`state, output = step(state, item)` for each row of the items. Gives the last state, and the stacked outputs."""
    graph, returned = graph_of(flatten(items)), list[Any]()

    def on_nodes(states: list[Node], rows: list[Node]) -> tuple[list[Node], list[Node]]:
        state, row = pack_sequence_as(initial, graph.lifted(states)), pack_sequence_as(items, graph.lifted(rows))
        returned[:] = tensors(step(state, row))
        if len(nexts := flatten(returned[0])) != len(states):
            raise ArgumentError(f"{name} starts with {len(states)} tensors as its state, but a step gives {len(nexts)}")
        return list(map(as_node, nexts)), list(map(as_node, flatten(returned[1])))

    with graph.as_default(), graph.name_scope(name):
        ends = graph.call(scan_with_outputs, on_nodes, flatten(items), flatten(initial), reverse)
    return pack_sequence_as(returned[0], ends[0]), pack_sequence_as(returned[1], ends[1])


def _looped_or_unrolled(step: Step, items: Any, initial: Any, name: str, reverse: bool = False) -> tuple[Any, Any]:
    """The engine's loop cannot assign. A step that does is built again for each row, if their number is known."""
    graph = graph_of(flatten(items))
    node_count, scope_uses = len(graph.nodes), set(graph.scope_uses)
    try:
        return looped(step, items, initial, name, reverse)
    except GraphError:
        written = [node.inputs[0] for node in list(graph)[node_count:] if node.op.writes]
        count = common_length([rows.shape.sizes for rows in flatten(items)])
        if not any(variable in graph.views for variable in written) or not isinstance(count, int) or not count:
            raise
    state, outputs, order = initial, list[Any](), slice(None, None, -1 if reverse else 1)
    later_uses, graph.scope_uses = graph.scope_uses, scope_uses  # so that unnamed layers find their variables again
    for at in range(count)[order]:
        with (
            graph.as_default(),
            variable_scope(get_variable_scope(), reuse=AUTO_REUSE, auxiliary_name_scope=False),
            graph.name_scope(name),
            graph.control_dependencies(flatten((state, outputs[-1:]))),
        ):
            state, output = map_structure(identity, tensors(step(state, map_structure(itemgetter(at), items))))
        outputs.append(output)
    graph.scope_uses = later_uses
    return state, map_structure(lambda *rows: stack(rows), *outputs[order])


def cut_off(result: Any, back_prop: bool) -> Any:
    return result if back_prop else map_structure(stop_gradient, result)


def map_fn(
    fn: Any, elems: Any, dtype: Any = None, parallel_iterations: Any = None, back_prop: bool = True,
    swap_memory: bool = False, infer_shape: bool = True, name: Any = None, fn_output_signature: Any = None,
) -> Any:  # fmt: skip
    """`fn` of each row, stacked. The results have the dtypes that `fn` gives them."""
    _, results = _looped_or_unrolled(lambda state, row: (state, fn(row)), tensors(elems), (), name or "map")
    return cut_off(results, back_prop)


def _totals(fn: Any, elems: Any, initializer: Any, name: str, reverse: bool) -> tuple[Any, Any]:
    """The last total, and all of them. Without an initializer, the first row is the first total."""

    def step(total: Any, row: Any) -> tuple[Any, Any]:
        return (total := fn(total, row)), total

    if initializer is not None:
        return _looped_or_unrolled(step, tensors(elems), tensors(initializer), name, reverse)
    first, rest = (-1, slice(-1)) if reverse else (0, slice(1, None))
    start, items = (map_structure(itemgetter(key), tensors(elems)) for key in (first, rest))
    last, later = _looped_or_unrolled(step, items, start, name, reverse)
    return last, map_structure(lambda rows, row: concat([row[None], rows][:: -1 if reverse else 1], 0), later, start)


def scan(
    fn: Any, elems: Any, initializer: Any = None, parallel_iterations: int = 10, back_prop: bool = True,
    swap_memory: bool = False, infer_shape: bool = True, reverse: bool = False, name: Any = None,
) -> Any:  # fmt: skip
    """`total = fn(total, row)` after each row, stacked."""
    return cut_off(_totals(fn, elems, initializer, name or "scan", reverse)[1], back_prop)


def _fold(kind: str, reverse: bool) -> Callable[..., Any]:
    def fold(
        fn: Any, elems: Any, initializer: Any = None, parallel_iterations: int = 10, back_prop: bool = True,
        swap_memory: bool = False, name: Any = None,
    ) -> Any:  # fmt: skip
        """The last total of `scan`, which `foldl` starts at the first row and `foldr` at the last."""
        return cut_off(_totals(fn, elems, initializer, name or kind, reverse)[0], back_prop)

    return fold


foldl, foldr = _fold("foldl", reverse=False), _fold("foldr", reverse=True)


__all__ = ["foldl", "foldr", "map_fn", "scan"]
