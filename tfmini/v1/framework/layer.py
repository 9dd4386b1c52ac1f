"""What all of TensorFlow's layers and cells share: a variable scope each, and variables that are made on first use."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from tfmini import ops
from tfmini.errors import ShapeError
from tfmini.graph import topological_order
from tfmini.layers.call import Call, nodes_in
from tfmini.v1 import initializers
from tfmini.v1.framework.graph import graph_of
from tfmini.v1.framework.nests import as_list, map_structure
from tfmini.v1.framework.scopes import get_variable_scope, variable_scope
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.variables import Variable, add_penalty, get_variable
from tfmini.v1.ops.sources import convert_to_tensor

Weight = Callable[[list[int], Any], Variable]


def layer_scope(name: Any, default_name: str, reuse: Any, **options: Any) -> AbstractContextManager[Any]:
    return variable_scope(name or (default_name if reuse else None), default_name, reuse=reuse, **options)


def width_of(inputs: Tensor, layer: str, axis: int = -1) -> int:
    if (inputs.shape.rank or 0) < 2 or inputs.shape[axis].value is None:
        raise ShapeError(f"{layer} takes rows of a known width, such as a placeholder [None, 3], not {inputs!r}")
    return inputs.shape[axis].value


def weight(name: str, initializer: Any, regularizer: Any = None, trainable: bool = True, **options: Any) -> Weight:
    """How to make or find one of a layer's variables, once its shape and dtype are known."""

    def make(shape: list[int], dtype: Any) -> Variable:
        start = getattr(initializers, initializer) if isinstance(initializer, str) else initializer
        is_new = get_variable_scope().full_name(name) not in graph_of(()).variable_store
        variable = get_variable(name, shape, dtype, start, trainable=trainable, **options)
        add_penalty(variable, regularizer if is_new else None, f"{name}/Regularizer")  # beside that of the scope
        return variable

    return make


def activated(z: Tensor, activation: Callable[[Tensor], Tensor] | str | None) -> Tensor:
    if isinstance(activation, str):
        return z.graph.apply(activation.title(), None, ops.activation, z, activation, None)
    return z if activation is None else activation(z)


def outline(title: str, inputs: Any, output: Any, others: Any = (), **settings: Any) -> None:
    """Have block diagrams show the ops from the inputs to the output, and to any others, as one layer."""
    given, ends = nodes_in(inputs), nodes_in((output, others))
    inside = topological_order(ends, lambda node: () if node in given or node.op.random else node.value_inputs)
    parameters = {node.name: node for node in inside if node.is_variable and node not in given}
    kind, words = title.lower(), {"title": title, "settings": settings}
    call = Call(kind, None, (*ends[0].scope, kind), tuple(given), words, tuple(nodes_in(output)), parameters)
    ends[0].graph.outlines |= dict.fromkeys(ends, call)


class Layer:
    """Its first call settles its variable scope and runs `build`. Every call runs `call`, and shares the variables."""

    # These stand here, since cells that were written before TensorFlow 1.2 never call this class's __init__.
    trainable, built = True, False
    _name = _dtype = _reuse = _scope = _graph = None
    _opens_name_scope = True

    def __init__(self, trainable: bool = True, name: str | None = None, dtype: Any = None, *, _reuse: Any = None):
        self.trainable, self._name, self._dtype, self._reuse = trainable, name, dtype, _reuse

    def build(self, input_shape: Any) -> None:
        """Make the variables, with `add_variable`."""

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        """The layer's output."""
        raise NotImplementedError(f"{type(self).__name__} must define `call`")

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        inputs = map_structure(convert_to_tensor, inputs) if _holds_arrays(inputs) else convert_to_tensor(inputs)
        self._graph, self._dtype = as_list(inputs)[0].graph, self._dtype or as_list(inputs)[0].dtype
        with self._graph.as_default():
            if self._scope is None:
                with layer_scope(scope, self.name, self._reuse, auxiliary_name_scope=False) as self._scope:
                    pass
            with variable_scope(self._scope, reuse=self.built, auxiliary_name_scope=self._opens_name_scope):
                if not self.built:
                    self.build(map_structure(Tensor.get_shape, inputs))
                outputs = self.call(inputs, *args, **kwargs)
        self.built = True
        return outputs

    apply = __call__

    def add_variable(
        self, name: str, shape: Any, dtype: Any = None, initializer: Any = None, regularizer: Any = None,
        trainable: bool = True, constraint: Any = None,
    ) -> Variable:  # fmt: skip
        """A variable in the layer's scope."""
        make = weight(name, initializer, regularizer, trainable and self.trainable, constraint=constraint)
        return make(shape, dtype or self._dtype)

    add_weight = add_variable

    @property
    def name(self) -> str:
        """The name that it was given, or else that of its class, as in "basic_lstm_cell"."""
        return self._name or re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", type(self).__name__).lower()

    @property
    def dtype(self) -> Any:
        """That of its variables."""
        return self._dtype

    @property
    def variables(self) -> list[Variable]:
        """The variables in its scope, the trainable ones first."""
        made = self._graph.variable_store.items() if self._graph and self._scope else ()
        own = [variable for name, variable in made if name.startswith(self._scope.full_name(""))]  # type: ignore[union-attr]
        return sorted(own, key=lambda variable: not variable.trainable)

    @property
    def trainable_variables(self) -> list[Variable]:
        """Those of its variables that optimisers change."""
        return [variable for variable in self.variables if variable.trainable]

    weights, trainable_weights = variables, trainable_variables


def _holds_arrays(inputs: Any) -> bool:
    return any(getattr(item, "shape", ()) != () or isinstance(item, Tensor) for item in as_list(inputs))
