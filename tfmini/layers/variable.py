"""A `tf.var` among a network's plain ops is treated as a layer without inputs, so that it is trained and saved too."""

from typing import Any

from tfmini.graph import Node, Variable, get_default_graph, substitute, topological_order
from tfmini.layers.call import Call
from tfmini.layers.layer import Layer
from tfmini.layers.parameter import Parameter
from tfmini.ops.random import new_keys


class BareVariable(Layer):
    def __init__(self, shape: tuple[int, ...], dtype: Any, initializer: Any = "zeros", **common: Any) -> None:
        super().__init__(**common)
        self.shape, self.dtype, self.initializer = shape, dtype, initializer
        self.parameters = {"value": Parameter("var", shape, dtype, initializer, learnt=dtype.kind == "f")}
        self.trainable = self.trainable

    @classmethod
    def call_for(cls, variable: Variable, parameter: Parameter | None = None) -> Call:
        """If the variable stands for another layer's `parameter`, the two layers share that."""

        def initializer(shape: Any, dtype: Any) -> Node:
            graph, start = get_default_graph(), variable.initial
            while ahead := [n for n in topological_order(start) if isinstance(n, Variable) and n.context.listed]:
                start = substitute(start, {other: other.initial for other in ahead})[start]
            return substitute(start, new_keys(topological_order(start), graph), into=graph)[start]

        shape: Any = variable.shape
        layer = cls(shape, variable.dtype, initializer, name=variable.label or "var", trainable=variable.trainable)
        layer.parameters["value"] = parameter or layer.parameters["value"]
        return layer._record(variable)

    def add_to_graph(self, args: Any, kwargs: Any, training: Any) -> Node:
        self.parameters["value"].name = self.name or "var"
        variable = self.parameters["value"].variable()
        variable.graph.layer_calls[variable] = self._record(variable)
        return variable

    def _record(self, variable: Node) -> Call:
        return Call(self.kind, self, (*variable.scope, str(self.name)), (), {}, (variable,), {"value": variable})
