"""What all optimisers share: finding gradients, clipping them, and adding one step of descent to the graph."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np

from tfmini.arguments import as_scalar, number
from tfmini.autodiff import gradients
from tfmini.errors import ArgumentError, GraphError, ShapeError
from tfmini.graph import (
    Node,
    Variable,
    as_node,
    as_nodes,
    building,
    control_dependencies,
    is_node,
    name_scope,
    topological_order,
)
from tfmini.graph.dtypes import float64, int64
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import compatible, show
from tfmini.ops import assign_add, assign_sub, cast, clip_by_value, group, var
from tfmini.ops.sources import convert
from tfmini.train.clipping import clip_by_global_norm

Rate = float | Node | Callable[[Node], Node]
Pairs = Sequence[tuple[Node, Variable]]  # gradients, each with its variable


@dataclass(frozen=True)
class Optimizer(ABC):
    """The base of all optimisers. One of your own is a frozen dataclass that defines `changes`.

    learning_rate: a number, a node, or a schedule such as `tf.ExponentialDecay`.
    clip_value:    cut each element of each gradient to this size.
    clip_norm:     shrink all gradients together, so that their joint length is at most this.
    weight_decay:  each step also takes rate × weight_decay × w from each variable, whatever its gradient is.
    """

    learning_rate: Rate = 0.01
    _: KW_ONLY
    clip_value: float | None = None
    clip_norm: float | None = None
    weight_decay: float = 0.0
    by_rows: ClassVar[bool] = False  # whether a step leaves alone the rows of a table that were not looked up
    # What the optimiser remembers from step to step: variables of its own, by the variable they serve and a name.
    slots: dict[tuple[Variable, str], Variable] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not is_node(self.learning_rate) and not callable(self.learning_rate):
            number("learning_rate", self.learning_rate)
        number("weight_decay", self.weight_decay)
        for name in ("clip_value", "clip_norm"):
            if getattr(self, name) is not None:
                number(name, getattr(self, name), positive=True)

    @abstractmethod
    def changes(self, pairs: Pairs, rate: Node) -> Iterator[Node]:
        """One step: an assignment to each variable and slot. All of `pairs` have the dtype of `rate`."""

    def minimize(
        self, loss: Node, var_list: Iterable[Variable] | None = None, global_step: Any = None, name: str | None = None
    ) -> Node:
        """A node that, each time it is run, takes one step downhill on `loss`.

        It changes `var_list`: by default, the trainable variables that the loss depends on.
        `global_step`, a variable, goes up by 1 with each step, and is the step that a schedule sees.
        """
        return self.apply_gradients(self.compute_gradients(loss, var_list), global_step, name)

    def compute_gradients(
        self, loss: Node, var_list: Iterable[Variable] | None = None
    ) -> list[tuple[Node | None, Variable]]:
        """The first half of `minimize`: a list of (gradient, variable), with None where no gradient arrives."""
        loss = as_node(loss)
        variables = trainable_variables(loss) if var_list is None else list(map(_variable, as_nodes(var_list)))
        variables = list(dict.fromkeys(variables))
        grads = gradients(loss, variables)
        if all(grad is None for grad in grads):
            raise located(GraphError(_why_no_gradient(loss, variables)), f"cannot minimize {loss}", caller())
        return list(zip(grads, variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, Any]],
        global_step: Any = None,
        name: str | None = None,
        *,
        cohorts: Mapping[Variable, int] | None = None,
    ) -> Node:
        """The second half of `minimize`: a node that takes one step with these (gradient, variable) pairs.

        If some variables have taken more steps than others, `cohorts` sorts them into groups that count theirs apart.
        """
        given = [(grad, _variable(variable)) for grad, variable in grads_and_vars if grad is not None]
        if not given:
            raise located(GraphError("there is no gradient that is not None"), "apply_gradients", caller())
        variables = [variable for _, variable in given]
        with building(graph=variables[0].graph), name_scope(name or type(self).__name__):
            pairs = list(zip(self._clipped([_gradient(*pair) for pair in given]), variables, strict=True))
            step = None if global_step is None else _variable(global_step)
            rate: Any = self.learning_rate
            if callable(rate):
                step = self.slot(variables[0], "step", np.zeros((), int64)) if step is None else step
                rate = rate(cast(step, float64))
            changes = [] if step is None else [assign_add(step, 1)]
            alike: dict[tuple[np.dtype, Any], list[tuple[Node, Variable]]] = {}
            for grad, variable in pairs:
                alike.setdefault((variable.dtype, (cohorts or {}).get(variable)), []).append((grad, variable))
            for (dtype, _), together in alike.items():
                own = list(self.changes(together, own_rate := as_scalar(rate, dtype)))
                changes += own + (self._decays(together, own_rate, own) if self.weight_decay else [])
            return group(changes, name="train")

    def slot(self, variable: Variable, name: str, initial: float | np.ndarray = 0.0) -> Variable:
        """What this optimiser remembers for `variable` under `name`. A plain number fills the variable's shape."""
        if (variable, name) not in self.slots:
            shape: Any = variable.shape
            start = initial if isinstance(initial, np.ndarray) else np.full(shape, initial, variable.dtype)
            self.slots[variable, name] = var(start, name=f"{variable.name}/{name}", trainable=False)
        return self.slots[variable, name]

    def _decays(self, pairs: Pairs, rate: Node, changes: list[Node]) -> list[Node]:
        """w ← w − rate × weight_decay × w, from the w that the step began with."""
        decays, share = [], rate * self.weight_decay
        writes = {change.inputs[0]: change for change in changes if change.op.writes}
        for _, w in pairs:
            amount = share * w
            with control_dependencies([writes[w]] if w in writes else changes):
                decays.append(assign_sub(w, amount))
        return decays

    def _clipped(self, grads: list[Node]) -> list[Node]:
        if self.clip_value is not None:
            grads = [clip_by_value(grad, -self.clip_value, self.clip_value) for grad in grads]
        return grads if self.clip_norm is None else clip_by_global_norm(grads, self.clip_norm)[0]


def trainable_variables(of: Node | Iterable[Node]) -> list[Variable]:
    """The trainable variables that a node depends on, and so none left over from an earlier run of a cell."""
    return [node for node in topological_order(of) if isinstance(node, Variable) and node.trainable]


def _variable(item: Any) -> Variable:
    node = as_node(item)
    if not isinstance(node, Variable):
        raise ArgumentError(f"{node} is not a variable, so an optimiser cannot change it; tf.var makes one")
    return node


def _gradient(value: Any, variable: Variable) -> Node:
    grad = convert(value, variable.dtype)
    if not compatible(grad.shape, variable.shape):
        raise located(ShapeError(f"it has shape {show(grad.shape)}"), f"the gradient for {variable}", caller())
    return grad


def _why_no_gradient(loss: Node, variables: Sequence[Variable]) -> str:
    from tfmini.runtime.gradient_check import gradient_blockers  # only a mistake needs it

    if not variables:
        return "it has no trainable variable to change; weights are made with tf.var, not tf.constant"
    if all(variable.dtype.kind != "f" for variable in variables):
        return f"only floats have gradients, and {variables[0]} is not one; write 1.0 for 1"
    blockers = gradient_blockers(loss, variables)
    if not blockers:
        return f"it does not depend on {', '.join(repr(variable.name) for variable in variables):.200}"
    lines = [f"{node.op.name} {node.name!r}, from {node.origin}" for node in blockers[:3]]
    advice = "Train on a smooth loss, such as a cross-entropy of the logits, and keep steps and counts for measuring."
    return "\n  ".join(["no gradient reaches its variables, because none passes through", *lines, advice])
