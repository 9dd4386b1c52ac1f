"""Shapes in letters: n examples, m inputs, h units. Two dimensions share a letter only if the ops make them equal."""

from collections.abc import Iterator, Sequence
from itertools import chain, count

from tfmini.graph import OPS, Node
from tfmini.graph.shapes import Dim, Shape

Axis = tuple[Node, int]
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def lettered_shapes(nodes: Sequence[Node]) -> dict[Node, Shape]:
    """A dimension of 1 stays 1, and a letter that the author wrote is kept."""
    leaders: dict[Axis, Axis] = {}  # a union-find of the axes that must be equal

    def leader(axis: Axis) -> Axis:
        while axis in leaders:
            leaders[axis] = leaders.get(leaders[axis], leaders[axis])
            axis = leaders[axis]
        return axis

    for node in nodes:
        for one, other in _equal_axes(node):
            if 1 not in (_dim(one), _dim(other)) and leader(one) != leader(other):
                leaders[leader(one)] = leader(other)
    classes: dict[Axis, list[Axis]] = {}
    for axis in chain.from_iterable(map(_axes, nodes)):
        classes.setdefault(leader(axis), []).append(axis)
    letters = _letters(classes)
    return {node: node.shape and tuple(letters[leader(axis)] for axis in _axes(node)) for node in nodes}


def _axes(node: Node) -> list[Axis]:
    return [(node, index) for index in range(len(node.shape or ()))]


def _dim(axis: Axis) -> Dim:
    return (axis[0].shape or ())[axis[1]]


def _equal_axes(node: Node) -> Iterator[tuple[Axis, Axis]]:
    """The pairs of axes that this node's op makes equal."""
    own, inputs = _axes(node), [_axes(source) for source in node.inputs]
    if node.op is OPS["matmul"] and all(inputs):
        a, b = (axes[:: -1 if node.attrs[f"transpose_{side}"] else 1] for axes, side in zip(inputs, "ab", strict=True))
        yield from [(own[0], a[0]), (a[1], b[0]), (own[1], b[1])]
    elif node.op is OPS["transpose"] and inputs[0]:
        order = node.attrs["perm"] or range(len(own))[::-1]
        yield from zip(own, (inputs[0][index] for index in order), strict=True)
    else:
        reduced = node.attrs.get("axis") if node.op.reduces else None
        for axes in inputs:
            if reduced is not None and len(axes) > len(own):
                gone = {index % len(axes) for index in (reduced if isinstance(reduced, tuple | list) else [reduced])}
                axes = [axis for axis in axes if axis[1] not in gone]
            if node.op.elementwise:
                yield from zip(reversed(own), reversed(axes), strict=False)
            else:
                yield from ((one, other) for one, other in zip(own, axes, strict=False) if _dim(one) == _dim(other))


def _letters(classes: dict[Axis, list[Axis]]) -> dict[Axis, Dim]:
    letters: dict[Axis, Dim] = {}
    wanting: dict[str, list[Axis]] = {"n": [], "m": [], "h": []}  # the classes that want each letter
    data = next((axes[0][0] for axes in classes.values() if axes[0][0].is_placeholder), None)
    for key, axes in classes.items():
        dims = list(map(_dim, axes))
        if written := [dim for dim in dims if dim == 1 or isinstance(dim, str)]:
            letters[key] = written[0]
        elif any(node is data for node, _ in axes):
            weighted = any(node.is_variable for node, _ in axes)
            is_rows = (data, 0) in axes and len(_axes(data)) > 1  # type: ignore[arg-type]
            wanting["n" if not weighted and (is_rows or set(dims) == {None}) else "m"].append(key)
        else:
            wanting["n" if set(dims) == {None} else "h"].append(key)
    taken = set(letters.values())
    for letter, keys in wanting.items():
        letter = "p" if letter == "m" and "m" in taken else letter  # as in X: [p × m], with observations in columns
        numbered = (letter + str(index).translate(_SUBSCRIPTS) for index in count(1))
        free = (name for name in chain([letter] * (len(keys) == 1), numbered) if name not in taken)
        letters |= dict(zip(keys, free, strict=False))
    return letters
