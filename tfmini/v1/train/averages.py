"""Averages that follow variables through training."""

from collections.abc import Iterable
from typing import Any

from tfmini import ops
from tfmini.graph import building
from tfmini.layers import normalization
from tfmini.v1.framework.graph import GraphKeys, graph_of
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.scopes import get_collection
from tfmini.v1.framework.tensor import Operation, Tensor
from tfmini.v1.framework.variables import Variable, global_variables, trainable_variables
from tfmini.v1.framework.wrapping import tensor_op
from tfmini.v1.ops.sources import zeros


@tensor_op("AssignMovingAvg")
def assign_moving_average(variable: Any, value: Any, decay: Any, zero_debias: bool = True) -> Any:
    """variable ← decay × variable + (1 − decay) × value. It needs `zero_debias=False`."""
    refuse_options("assign_moving_average", **{"zero_debias=True": zero_debias or None})
    return normalization.follow(variable, value, decay)


class ExponentialMovingAverage:
    """Keeps, for variables and tensors, averages that follow them: average ← decay × average + (1 − decay) × value."""

    def __init__(
        self, decay: Any, num_updates: Any = None, zero_debias: bool = False, name: str = "ExponentialMovingAverage"
    ) -> None:
        refuse_options("ExponentialMovingAverage", zero_debias=zero_debias or None)
        self._decay, self._num_updates, self.name = decay, num_updates, name
        self._averages: dict[Tensor, Variable] = {}

    def apply(self, var_list: Iterable[Tensor] | None = None) -> Operation:
        """An operation that moves the averages. A variable's starts where it does, and a tensor's at 0."""
        values = trainable_variables() if var_list is None else list(var_list)
        graph = graph_of(values)
        for value in values:
            if value not in self._averages:
                with building(graph=graph, listed=False, controls=(), guard=None):
                    start = value if isinstance(value, Variable) else zeros(value.shape, value.dtype)
                name = f"{graph.unique_name(f'{value.op.name}/{self.name}')}/"
                self._averages[value] = Variable(start, trainable=False, name=name)
                self._averages[value].maker = "the moving average"
                graph.add_to_collections([GraphKeys.MOVING_AVERAGE_VARIABLES] * (start is value), value)

        def steps(decay: Any, count: Any, pairs: Any) -> Any:
            decay = ops.cast(decay, "float32")
            if count is not None:
                count = ops.cast(count, "float32")
                decay = ops.minimum(decay, (1 + count) / (10 + count))
            return ops.group([normalization.follow(*pair, ops.cast(decay, pair[0].dtype)) for pair in pairs])  # type: ignore[call-arg]

        with graph.backstage():
            pairs = [(self._averages[value], value) for value in values]
            return graph.apply(self.name, None, steps, self._decay, self._num_updates, pairs)

    def average(self, var: Tensor) -> Variable | None:
        """The variable that holds the average of `var`."""
        return self._averages.get(var)

    def average_name(self, var: Tensor) -> str:
        """The name of that variable in checkpoints."""
        return self._averages[var].op.name if var in self._averages else f"{var.op.name}/{self.name}"

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, Any]:
        """For a Saver that loads the trainable variables from their averages, and the others as usual."""
        averaged = moving_avg_variables or trainable_variables() + get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES)
        plain = {variable.op.name: variable for variable in global_variables() if variable not in averaged}
        return plain | {self.average_name(variable): variable for variable in averaged}
