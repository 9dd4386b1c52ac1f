"""Roots of sums of squares, computed so that no square overflows or vanishes."""

from functools import reduce

from tfmini import ops
from tfmini.autodiff.rewrites.terms import again
from tfmini.graph import Node
from tfmini.ops.guards import root
from tfmini.ops.statistics import unit_for

Sides = tuple[Node, ...]


def side(z: Node) -> Sides:
    return (z,)


def weighted_sides(weight: Node, sides: Sides) -> Sides:
    return tuple(ops.sqrt(weight) * z for z in sides)


def hypotenuse(sides: Sides, reduction: Node | None = None) -> Node:
    """√(a² + b² + …), with the squares also summed or averaged as in `reduction`."""
    largest = reduce(ops.maximum, map(ops.abs, sides))
    if reduction is not None:
        largest = ops.reduce_max(largest, reduction.attrs["axis"], keepdims=True)
    unit = unit_for(largest)
    squares = reduce(ops.add, [ops.square(z / unit) for z in sides])
    if reduction is not None:
        squares = again(reduction, squares)
        unit = unit if reduction.attrs["keepdims"] else ops.squeeze(unit, reduction.attrs["axis"])
    return unit * root(squares)
