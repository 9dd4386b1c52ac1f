"""The engine's optimisers, with TensorFlow's arguments and its collections."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

from tfmini import ops, train
from tfmini.graph import as_node
from tfmini.v1.framework.graph import GraphKeys, graph_of, lowered
from tfmini.v1.framework.namespaces import refuse_options
from tfmini.v1.framework.tensor import Operation, flat
from tfmini.v1.framework.variables import Variable
from tfmini.v1.framework.wrapping import fixed
from tfmini.v1.train import adaptive


class Optimizer:
    """The base of the optimisers. The variables that one adds need initialising, like any others."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)

    def __init__(self, kind: type[train.Optimizer], name: str, learning_rate: Any, **settings: Any) -> None:
        self._name, self._learning_rate = name, learning_rate
        self._lr = learning_rate  # what programs read from an AdamOptimizer
        rate = lowered(learning_rate() if callable(learning_rate) else learning_rate)
        if not hasattr(rate, "op") and (not isinstance(rate, Real) or rate < 0):  # TensorFlow also climbs
            rate = graph_of(()).call(ops.constant, rate, "float64").__node__
        self._engine = kind(rate, **settings)

    def get_name(self) -> str:
        """The name that its operations get."""
        return self._name

    def variables(self) -> list[Variable]:
        """The variables in which it remembers earlier steps."""
        return [slot.graph.view(slot) for slot in self._engine.slots.values()]  # type: ignore[attr-defined]

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
    ) -> Operation:
        """An operation that takes one step downhill on `loss`, for `var_list` or else all trainable variables."""
        return self.apply_gradients(self.compute_gradients(loss, var_list, grad_loss=grad_loss), global_step, name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: Any = None,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
    ) -> list[Any]:
        """The first half of `minimize`: a list of (gradient, variable), with None where no gradient arrives."""
        graph = graph_of([loss])
        variables = graph.get_collection(GraphKeys.TRAINABLE_VARIABLES) if var_list is None else flat(var_list)
        target = loss if grad_loss is None else loss * graph.call(ops.stop_gradient, grad_loss)
        return graph.call(self._engine.compute_gradients, target, variables)

    def apply_gradients(self, grads_and_vars: Iterable[Any], global_step: Any = None, name: Any = None) -> Operation:
        """The second half of `minimize`: an operation that takes one step with these (gradient, variable) pairs."""
        pairs = [tuple(pair) for pair in grads_and_vars]
        graph = graph_of([variable for _, variable in pairs])
        count = len(graph.variables)
        with graph.backstage():
            step = graph.call(self._engine.apply_gradients, pairs, global_step, name or self._name)
            scope = "/".join(as_node(step).scope)
            if limited := [variable for grad, variable in pairs if grad is not None and variable.constraint]:
                with graph.control_dependencies([step]):
                    step = graph.call(
                        ops.group, [variable.assign(variable.constraint(variable)) for variable in limited]
                    )
            graph.rename(as_node(step), scope, None)
        for slot in graph.variables[count:]:
            Variable.of(slot, "the optimiser")
        graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step


def _numbers(**settings: Any) -> dict[str, Any]:
    return {name: fixed(lowered(value), name) for name, value in settings.items()}


class GradientDescentOptimizer(Optimizer):
    """w ← w − learning_rate × g"""

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(train.SGD, name, learning_rate)


class MomentumOptimizer(Optimizer):
    """Descent that gathers speed; see `tfmini.Momentum`."""

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(train.Momentum, name, learning_rate, momentum=lowered(momentum), nesterov=use_nesterov)


class AdagradOptimizer(Optimizer):
    """Smaller steps for weights that have moved much; see `tfmini.Adagrad`."""

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(train.Adagrad, name, learning_rate, initial_accumulator_value=initial_accumulator_value)


class RMSPropOptimizer(Optimizer):
    """Adagrad that forgets; see `tfmini.RMSProp`."""

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        refuse_options("RMSPropOptimizer", centered=centered or None)
        super().__init__(
            train.RMSProp, name, learning_rate, **_numbers(decay=decay, momentum=momentum, epsilon=epsilon)
        )


class AdamOptimizer(Optimizer):
    """Momentum and RMSProp together; see `tfmini.Adam`."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(train.Adam, name, learning_rate, **_numbers(beta1=beta1, beta2=beta2, epsilon=epsilon))


class AdadeltaOptimizer(Optimizer):
    """Steps scaled by fading means of past steps and gradients."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(adaptive.Adadelta, name, learning_rate, **_numbers(rho=rho, epsilon=epsilon))


class FtrlOptimizer(Optimizer):
    """Adagrad whose L1 penalty sets weights to exactly 0."""

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
    ) -> None:
        settings = {"power": learning_rate_power, "l1": l1_regularization_strength, "l2": l2_regularization_strength}
        super().__init__(
            adaptive.Ftrl, name, learning_rate, initial_accumulator_value=initial_accumulator_value, **settings
        )


class ProximalGradientDescentOptimizer(Optimizer):
    """Gradient descent whose L1 penalty sets weights to exactly 0."""

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        penalties = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}
        super().__init__(adaptive.Proximal, name, learning_rate, **penalties)


class ProximalAdagradOptimizer(ProximalGradientDescentOptimizer):
    """The same, with Adagrad's steps."""

    def __init__(self, learning_rate: Any, initial_accumulator_value: float = 0.1, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("name", "ProximalAdagrad")
        super().__init__(learning_rate, *args, **kwargs)
        self._engine = replace(self._engine, initial_accumulator_value=initial_accumulator_value)  # type: ignore[call-arg]


__all__ = [
    "AdadeltaOptimizer", "AdagradOptimizer", "AdamOptimizer", "FtrlOptimizer", "GradientDescentOptimizer",
    "MomentumOptimizer", "Optimizer", "ProximalAdagradOptimizer", "ProximalGradientDescentOptimizer",
    "RMSPropOptimizer",
]  # fmt: skip
