"""The engine's optimisers, with TensorFlow's arguments and its collections."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from tfmini import ops, train
from tfmini.errors import ArgumentError
from tfmini.graph import as_node, is_node
from tfmini.graph.shapes import same
from tfmini.v1.framework.graph import GraphKeys, graph_of, lowered
from tfmini.v1.framework.keywords import refuse_options
from tfmini.v1.framework.nests import as_list
from tfmini.v1.framework.tensor import Operation
from tfmini.v1.framework.variables import Variable
from tfmini.v1.framework.wrapping import fixed
from tfmini.v1.ops.control import gradients
from tfmini.v1.ops.slices import IndexedSlices
from tfmini.v1.train import adaptive


class Optimizer:
    """The base of the optimisers. The variables that one adds need initialising, like any others."""

    GATE_NONE, GATE_OP, GATE_GRAPH = range(3)
    _updates_by_rows = True  # given slices, it leaves the other rows and what it remembers of them as they are

    def __init__(self, kind: type[train.Optimizer], name: str, learning_rate: Any, **settings: Any) -> None:
        self._name = name
        self._learning_rate = self._lr = learning_rate  # programs read these
        rate = lowered(learning_rate() if callable(learning_rate) else learning_rate)
        if not is_node(rate) and (not isinstance(rate, Real) or rate < 0):  # TensorFlow also climbs
            rate = graph_of(()).call(ops.constant, rate, "float64").__node__
        same(getattr(rate, "shape", ()), ())
        self._engine = kind(rate, **settings)

    def get_name(self) -> str:
        """The name that its operations get."""
        return self._name

    def variables(self) -> list[Variable]:
        """The variables in which it remembers earlier steps."""
        return [slot.graph.view(slot) for slot in self._engine.slots.values()]  # type: ignore[attr-defined]

    def minimize(
        self, loss: Any, global_step: Any = None, var_list: Any = None, gate_gradients: Any = None,
        aggregation_method: Any = None, colocate_gradients_with_ops: Any = False, name: Any = None,
        grad_loss: Any = None,
    ) -> Operation:  # fmt: skip
        """An operation that takes one step downhill on `loss`, for `var_list` or else all trainable variables."""
        pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss)
        if all(grad is None for grad, _ in pairs):  # the engine's error says what stopped them
            graph_of([loss]).call(self._engine.compute_gradients, loss, [variable for _, variable in pairs])
        return self.apply_gradients(pairs, global_step, name)

    def compute_gradients(
        self, loss: Any, var_list: Any = None, gate_gradients: Any = None, aggregation_method: Any = None,
        colocate_gradients_with_ops: Any = False, grad_loss: Any = None,
    ) -> list[Any]:  # fmt: skip
        """The first half of `minimize`: a list of (gradient, variable), with None where no gradient arrives."""
        chosen = (
            graph_of([loss]).get_collection(GraphKeys.TRAINABLE_VARIABLES) if var_list is None else as_list(var_list)
        )
        variables = list(dict.fromkeys(chosen))
        return list(zip(gradients([loss], variables, [grad_loss]), variables, strict=True))

    def apply_gradients(self, grads_and_vars: Iterable[Any], global_step: Any = None, name: Any = None) -> Operation:
        """The second half of `minimize`: an operation that takes one step with these (gradient, variable) pairs."""
        pairs = [tuple(pair) for pair in grads_and_vars]
        graph = graph_of([variable for _, variable in pairs])
        count, engine = len(graph.variables), self._engine
        rows = {as_node(w): as_node(g.indices) for g, w in pairs if isinstance(g, IndexedSlices)}
        if rows and self._updates_by_rows:
            engine = adaptive.ByRows(engine.learning_rate, optimizer=engine, rows=rows)
        with graph.backstage():
            step = graph.call(engine.apply_gradients, pairs, global_step, name or self._name)
            scope = "/".join(as_node(step).scope)
            if limited := [variable for grad, variable in pairs if grad is not None and variable.constraint]:
                with graph.control_dependencies([step]):
                    step = graph.call(ops.group, [w.assign(w.constraint(w)) for w in limited])
            graph.rename(as_node(step), scope, None)
        for slot in graph.variables[count:]:
            Variable.of(slot, "the optimiser")
        graph.add_to_collection(GraphKeys.TRAIN_OP, step)
        return step


def _numbers(**settings: Any) -> dict[str, Any]:
    return {name: fixed(lowered(value), name) for name, value in settings.items()}


def _penalties(l1: Any, l2: Any) -> dict[str, Any]:
    if min((penalties := _numbers(l1=l1, l2=l2)).values()) < 0:
        raise ArgumentError(f"the strength of a penalty cannot be negative, as in {penalties}")
    return penalties


class GradientDescentOptimizer(Optimizer):
    """w ← w − learning_rate × g"""

    _updates_by_rows = False  # a gradient of 0 changes nothing in any case

    def __init__(self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent") -> None:
        super().__init__(train.SGD, name, learning_rate)


class MomentumOptimizer(Optimizer):
    """Descent that gathers speed; see `tfmini.Momentum`."""

    def __init__(
        self, learning_rate: Any, momentum: Any, use_locking: bool = False, name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:  # fmt: skip
        super().__init__(train.Momentum, name, learning_rate, momentum=lowered(momentum), nesterov=use_nesterov)


class AdagradOptimizer(Optimizer):
    """Smaller steps for weights that have moved much; see `tfmini.Adagrad`."""

    def __init__(
        self, learning_rate: Any, initial_accumulator_value: Any = 0.1, use_locking: bool = False, name: str = "Adagrad"
    ) -> None:
        settings = _numbers(initial_accumulator_value=initial_accumulator_value)
        super().__init__(train.Adagrad, name, learning_rate, **settings)


class RMSPropOptimizer(Optimizer):
    """Adagrad that forgets; see `tfmini.RMSProp`."""

    def __init__(
        self, learning_rate: Any, decay: Any = 0.9, momentum: Any = 0.0, epsilon: Any = 1e-10,
        use_locking: bool = False, centered: bool = False, name: str = "RMSProp",
    ) -> None:  # fmt: skip
        refuse_options("RMSPropOptimizer", centered=centered or None)
        settings = _numbers(decay=decay, momentum=momentum, epsilon=epsilon)
        super().__init__(train.RMSProp, name, learning_rate, **settings)


class AdamOptimizer(Optimizer):
    """Momentum and RMSProp together; see `tfmini.Adam`."""

    _updates_by_rows = False  # as in TensorFlow, the rows that a step did not look up keep moving

    def __init__(
        self, learning_rate: Any = 0.001, beta1: Any = 0.9, beta2: Any = 0.999, epsilon: Any = 1e-8,
        use_locking: bool = False, name: str = "Adam",
    ) -> None:  # fmt: skip
        settings = _numbers(beta1=beta1, beta2=beta2, epsilon=epsilon)
        super().__init__(adaptive.SharedAdam, name, learning_rate, **settings)


class AdadeltaOptimizer(Optimizer):
    """Steps scaled by fading means of past steps and gradients."""

    def __init__(
        self, learning_rate: Any = 0.001, rho: Any = 0.95, epsilon: Any = 1e-8,
        use_locking: bool = False, name: str = "Adadelta",
    ) -> None:  # fmt: skip
        super().__init__(adaptive.Adadelta, name, learning_rate, **_numbers(rho=rho, epsilon=epsilon))


class FtrlOptimizer(Optimizer):
    """Adagrad whose L1 penalty sets weights to exactly 0."""

    def __init__(
        self, learning_rate: Any, learning_rate_power: float = -0.5, initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0, l2_regularization_strength: float = 0.0,
        use_locking: bool = False, name: str = "Ftrl",
    ) -> None:  # fmt: skip
        if learning_rate_power > 0 or initial_accumulator_value < 0:
            raise ArgumentError("Ftrl's learning_rate_power is at most 0, and its initial_accumulator_value at least 0")
        settings = _penalties(l1_regularization_strength, l2_regularization_strength)
        settings |= {"power": learning_rate_power, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(adaptive.Ftrl, name, learning_rate, **settings)


class ProximalGradientDescentOptimizer(Optimizer):
    """Gradient descent whose L1 penalty sets weights to exactly 0."""

    def __init__(
        self, learning_rate: Any, l1_regularization_strength: float = 0.0, l2_regularization_strength: float = 0.0,
        use_locking: bool = False, name: str = "ProximalGradientDescent",
    ) -> None:  # fmt: skip
        settings = _penalties(l1_regularization_strength, l2_regularization_strength)
        super().__init__(adaptive.Proximal, name, learning_rate, **settings)


class ProximalAdagradOptimizer(Optimizer):
    """The same, with Adagrad's steps."""

    def __init__(
        self, learning_rate: Any, initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0, l2_regularization_strength: float = 0.0,
        use_locking: bool = False, name: str = "ProximalAdagrad",
    ) -> None:  # fmt: skip
        settings = _penalties(l1_regularization_strength, l2_regularization_strength)
        settings |= {"initial_accumulator_value": initial_accumulator_value}
        super().__init__(adaptive.Proximal, name, learning_rate, **settings)


__all__ = [
    "AdadeltaOptimizer", "AdagradOptimizer", "AdamOptimizer", "FtrlOptimizer", "GradientDescentOptimizer",
    "MomentumOptimizer", "Optimizer", "ProximalAdagradOptimizer", "ProximalGradientDescentOptimizer",
    "RMSPropOptimizer",
]  # fmt: skip
