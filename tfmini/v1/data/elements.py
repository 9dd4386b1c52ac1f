"""What datasets and iterators share. An element travels as a flat tuple of arrays; its nest is known beforehand."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfmini import ops
from tfmini.graph import Node, as_node, current_context, topological_order
from tfmini.graph.operands import holds_nodes
from tfmini.graph.shapes import Shape
from tfmini.v1.framework.dtypes import as_array, as_dtype
from tfmini.v1.framework.graph import get_default_graph, lowered
from tfmini.v1.framework.nests import flatten, map_structure, pack_sequence_as
from tfmini.v1.framework.shapes import TensorShape
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.ops.sources import convert_to_tensor

Element = tuple[Any, ...]


@dataclass(frozen=True)
class Spec:
    """What is known of one tensor in each element."""

    dtype: np.dtype
    shape: Shape

    def batched(self, count: int | None) -> "Spec":
        return Spec(self.dtype, None if self.shape is None else (count, *self.shape))

    def sliced(self) -> "Spec":
        return Spec(self.dtype, self.shape and self.shape[1:])


def spec_of(value: Any) -> Spec:
    return Spec(as_dtype(value.dtype).dtype, TensorShape(value.shape).sizes)


def specs_from(types: Any, shapes: Any) -> Any:
    shapes = map_structure(lambda _: None, types) if shapes is None else shapes
    return map_structure(lambda dtype, shape: Spec(as_dtype(dtype).dtype, TensorShape(shape).sizes), types, shapes)


class Structured:
    """It has `specs`: tuples and dicts, with a Spec for each tensor of an element."""

    specs: Any
    output_types = property(lambda self: map_structure(lambda spec: as_dtype(spec.dtype), self.specs))
    output_shapes = property(lambda self: map_structure(lambda spec: TensorShape(spec.shape), self.specs))
    output_classes = property(lambda self: map_structure(lambda _: Tensor, self.specs))


def components(value: Any) -> Any:
    """Tuples and dicts of tensors and arrays. Here a list is one tensor, and no nest."""
    if isinstance(value, Mapping):
        return {key: components(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(components, value))
    return convert_to_tensor(value) if holds_nodes(value) else as_array(lowered(value)).copy()


@dataclass
class Pass:
    """One pass of an iterator through its dataset, from one run of its initialiser."""

    session: Any
    values: dict[Node, Any]  # of the tensors that the dataset takes, as they were in that run
    generators: dict[Any, Any] = field(default_factory=dict)  # of random numbers, for each shuffle

    def __getitem__(self, argument: Any) -> Any:
        return self.values[as_node(argument)] if isinstance(argument, Tensor) else lowered(argument)


class Traced:
    """A user's function, called once on placeholders for an element. `result` is what it gave."""

    def __init__(self, function: Callable[..., Any], specs: Any, finish: Callable[[Any], Any]) -> None:
        graph = get_default_graph()
        with graph.as_default(), graph.name_scope("Dataset"), graph.backstage():
            self._scope = current_context().scope
            self.inputs = [ops.placeholder(spec.dtype, spec.shape) for spec in flatten(specs)]
            element = pack_sequence_as(specs, graph.lifted(self.inputs))
            self.result = finish(function(*element) if type(element) is tuple else function(element))

    def outer_tensors(self, outputs: Iterable[Any]) -> list[Node]:
        """What the outputs take from outside the function. Variables are read anew for each element."""

        def is_inside(node: Node) -> bool:
            return node.scope[: len(self._scope)] == self._scope

        order = topological_order(map(as_node, outputs), lambda node: node.needs if is_inside(node) else ())
        return [node for node in order if not (is_inside(node) or node.is_variable or node.is_constant)]

    def runner(self, run: Pass, outputs: list[Any]) -> Callable[[Element], list[Any]]:
        """The function from an element to the values of the outputs."""
        outer = {node: run.values[node] for node in self.outer_tensors(outputs)}
        return lambda element: run.session.run(outputs, outer | dict(zip(self.inputs, element, strict=True)))
