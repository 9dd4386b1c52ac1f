"""JAX with one `jit` call a step. The state is donated, and the data stays on the device."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, nn

from benchmarks.cases import Case
from benchmarks.data import in_blocks, initial_layers, orders
from benchmarks.graphs import RATE
from benchmarks.layers.jax import logits

jax.config.update("jax_cpu_enable_async_dispatch", False)  # a thread's hand-over takes longer than a small step
ACTIVATIONS: dict[str, Any] = {
    "linear": lambda z: z,
    "leaky_relu": partial(nn.leaky_relu, negative_slope=0.2),
    "softsign": nn.soft_sign,
    "gelu": partial(nn.gelu, approximate=False),
}
LOSSES = {
    "squared_error": lambda y, z: jnp.sum((z - y) ** 2) / (2 * len(y)),
    "mean_squared_error": lambda y, z: jnp.mean((z - y) ** 2),
    "sigmoid_cross_entropy": lambda y, z: jnp.sum(nn.softplus(z) - y * z) / len(y),
    "softmax_cross_entropy": lambda y, z: -jnp.sum(y * nn.log_softmax(z)) / len(y),
    "sparse_cross_entropy": lambda y, z: -jnp.mean(jnp.take_along_axis(nn.log_softmax(z), y[..., None], -1)),
}
# The initial values of each optimiser's slots.
SLOTS: dict[str, list[float]] = {"sgd": [], "momentum": [0], "adagrad": [0.1], "rmsprop": [1], "adam": [0, 0]}
OPS = SimpleNamespace(
    **vars(nn) | vars(jnp) | {"concat": jnp.concatenate},
    reduce_mean=jnp.mean,
    reduce_sum=jnp.sum,
    reduce_min=jnp.min,
    gather=lambda table, rows: table[rows],
    sparse_softmax_cross_entropy_with_logits=lambda labels, logits: (
        -nn.log_softmax(logits)[jnp.arange(len(labels)), labels]
    ),
)
put = jax.device_put


def _activate(name: str, z: Array) -> Array:
    return (ACTIVATIONS.get(name) or getattr(nn, name))(z)


def _logits(case: Case, parameters: list[Array], a: Array, key: Array | None = None) -> Array:
    if case.architecture:
        flat = iter(parameters)
        return logits(case.architecture, [[next(flat) for _ in part] for part in case.architecture.weight_shapes()], a)
    for layer in range(0, len(parameters) - 2, 2):
        a = _activate(case.activation, a @ parameters[layer] + parameters[layer + 1])
        if key is not None:
            kept = jax.random.bernoulli(jax.random.fold_in(key, layer), 1 - case.dropout, a.shape)
            a = jnp.where(kept, a / (1 - case.dropout), 0)
    return a @ parameters[-2] + parameters[-1]


def _descend(case: Case, t: Array, g: Array, w: Array, *slots: Array) -> tuple[Array, ...]:
    """The next w and slots, by TensorFlow 1's formulas."""
    rate = case.learning_rate
    if case.optimizer == "sgd":
        return (w - rate * g,)
    if case.optimizer == "momentum":
        v = 0.9 * slots[0] + g
        return w - rate * v, v
    if case.optimizer == "adam":
        m, v = 0.9 * slots[0] + 0.1 * g, 0.999 * slots[1] + 0.001 * g * g
        return w - rate * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (jnp.sqrt(v) + 1e-8), m, v
    s = slots[0] + g * g if case.optimizer == "adagrad" else 0.9 * slots[0] + 0.1 * g * g
    return w - rate * g * jax.lax.rsqrt(s + 1e-10), s


def update(case: Case, state: Any, x: Array, y: Array) -> tuple[Any, Array]:
    """The state after one step, and the loss before it. A state is the count of steps, and each w with its slots."""
    steps, groups = state
    key = jax.random.fold_in(jax.random.key(case.seed), steps) if case.dropout else None

    def cost(parameters: list[Array]) -> Array:
        penalty = case.l2 * sum(jnp.sum(W * W) for W in parameters[::2]) if case.l2 else 0
        return LOSSES[case.loss](y, _logits(case, parameters, x, key)) + penalty

    loss, gradients = jax.value_and_grad(cost)([group[0] for group in groups])
    t = (steps + 1).astype(case.dtype)
    return (steps + 1, [_descend(case, t, g, *group) for g, group in zip(gradients, groups, strict=True)]), loss


class Model:
    def __init__(self, case: Case) -> None:
        jax.config.update("jax_enable_x64", case.dtype == "float64")
        self.case = case
        values = [array for layer in initial_layers(case) for array in layer]
        groups = [(w.copy(), *(np.full_like(w, start) for start in SLOTS[case.optimizer])) for w in values]
        self.state, self.parameters = put((np.int32(0), groups)), put(values)
        self.update = jax.jit(partial(update, case), donate_argnums=0)
        self.outputs = jax.jit(lambda parameters, x: _activate(case.output, _logits(case, parameters, x)))

    def step(self, x: Array, y: Array) -> Any:
        self.state, loss = self.update(self.state, x, y)
        return np.asarray(loss)

    def forward(self, x: Array) -> Array:
        return self.outputs(self.parameters, x).block_until_ready()


class Estimator(Model):
    def __init__(self, case: Case) -> None:
        super().__init__(case)

        def advance(state: Any, totals: Array, x: Array, y: Array, order: Array) -> tuple[Any, Array]:
            epoch, batch = divmod(state[0] % (case.epochs * case.batches), case.batches)
            state, loss = update(case, state, x[order[epoch, batch]], y[order[epoch, batch]])
            return state, totals.at[epoch].add(loss)

        self.advance = jax.jit(advance, donate_argnums=(0, 1))

    def fit(self, x: Any, y: Any, shuffle: bool) -> np.ndarray:
        case, state = self.case, self.state
        totals, x, y, order = put((np.zeros(case.epochs, case.dtype), x, y, orders(case, shuffle)))
        for _ in range(case.epochs * case.batches):
            state, totals = self.advance(state, totals, x, y, order)
        self.state = state
        return np.asarray(totals) / case.batches

    def predict(self, x: np.ndarray) -> np.ndarray:
        return in_blocks(self.case, lambda block: np.asarray(self.outputs(self.parameters, block)), x)

    def save(self, path: str) -> None:
        np.savez(path, *jax.tree.leaves(self.state))


def descent(case: Case, feeds: list[Any], weights: list[Any], loss: Callable[..., Array]) -> Callable[..., Any]:
    jax.config.update("jax_enable_x64", False)
    state = put(weights)

    @partial(jax.jit, donate_argnums=0)
    def descend(weights: list[Array], *feeds: Array) -> tuple[list[Array], Array]:
        cost, gradients = jax.value_and_grad(lambda weights: loss(OPS, *feeds, *weights))(weights)
        return [w - RATE * g for w, g in zip(weights, gradients, strict=True)], cost

    def step(*feeds: Array) -> Any:
        nonlocal state
        state, cost = descend(state, *feeds)
        return np.asarray(cost)

    return step


def expression(case: Case) -> Callable[[Array, Array], Any]:
    compiled = jax.jit(lambda a, b: a * b + a)
    return lambda a, b: np.asarray(compiled(a, b))
