"""Models that are not dense networks, as course programs write them. `m` holds an engine's ops, by TensorFlow's names.

Each function takes its sizes from `draw`, and returns its feeds, its initial variables, and its loss.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

from benchmarks.cases import Case

Graph = tuple[list[Array], list[Array], Callable[..., Any]]
RATE = 0.01  # of plain gradient descent


class Draw:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng([seed, 2])

    def size(self, usual: int) -> int:
        return round(usual * 1.5 ** self.random.uniform(-1, 1))

    def numbers(self, *shape: int) -> Array:
        return np.asarray(0.3 * self.random.standard_normal(shape), np.float32)

    def classes(self, count: int, *shape: int) -> Array:
        return self.random.integers(count, size=shape, dtype=np.int32)


def _squared(m: Any, errors: Any) -> Any:
    return m.reduce_mean(m.square(errors))


def line(draw: Draw) -> Graph:
    n = draw.size(100)
    return (
        [draw.numbers(n), draw.numbers(n)],
        [draw.numbers(), draw.numbers()],
        lambda m, x, y, w, b: _squared(m, w * x + b - y),
    )


def logistic_by_hand(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, y: Any, W: Any, b: Any) -> Any:
        p = m.sigmoid(x @ W + b)
        return -m.reduce_mean(y * m.log(p) + (1 - y) * m.log(1 - p))

    n, k = draw.size(100), draw.size(8)
    return [draw.numbers(n, k), draw.classes(2, n, 1).astype(np.float32)], [draw.numbers(k, 1), draw.numbers(1)], loss


def hinge(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, y: Any, W: Any, b: Any) -> Any:
        return m.reduce_mean(m.maximum(0.0, 1 - y * (x @ W + b))) + 0.01 * m.reduce_sum(m.abs(W))

    n, k = draw.size(100), draw.size(4)
    return [draw.numbers(n, k), np.sign(draw.numbers(n, 1))], [draw.numbers(k, 1), draw.numbers(1)], loss


def k_means(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, centres: Any) -> Any:
        return m.reduce_mean(m.reduce_min(m.reduce_sum(m.square(x[:, None] - centres[None]), 2), 1))

    return [draw.numbers(draw.size(200), 2)], [draw.numbers(draw.size(5), 2)], loss


def batch_norm(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, y: Any, W: Any, gain: Any, b: Any, V: Any) -> Any:
        z = x @ W
        z = z - m.reduce_mean(z, 0)
        return _squared(m, m.tanh(z / m.sqrt(m.reduce_mean(m.square(z), 0) + 1e-5) * gain + b) @ V - y)

    n, k, h = draw.size(32), draw.size(10), draw.size(24)
    weights = [draw.numbers(k, h), draw.numbers(h), draw.numbers(h), draw.numbers(h, 2)]
    return [draw.numbers(n, k), draw.numbers(n, 2)], weights, loss


def recurrent(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, y: Any, W: Any, U: Any, b: Any, V: Any) -> Any:
        state = m.tanh(x[:, 0] @ W + b)
        for t in range(1, 8):
            state = m.tanh(x[:, t] @ W + state @ U + b)
        return _squared(m, state @ V - y)

    n, k, h = draw.size(16), draw.size(4), draw.size(16)
    weights = [draw.numbers(k, h), draw.numbers(h, h), draw.numbers(h), draw.numbers(h, 2)]
    return [draw.numbers(n, 8, k), draw.numbers(n, 2)], weights, loss


def lstm(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, y: Any, state: Any, W: Any, b: Any, V: Any) -> Any:
        cell = state
        for t in range(4):
            write, keep, show, news = m.split(m.concat([x[:, t], state], 1) @ W + b, 4, 1)
            cell = m.sigmoid(keep) * cell + m.sigmoid(write) * m.tanh(news)
            state = m.sigmoid(show) * m.tanh(cell)
        return _squared(m, state @ V - y)

    n, k, h = draw.size(16), draw.size(4), draw.size(8)
    weights = [draw.numbers(k + h, 4 * h), draw.numbers(4 * h), draw.numbers(h, 2)]
    return [draw.numbers(n, 4, k), draw.numbers(n, 2), draw.numbers(n, h)], weights, loss


def attention(draw: Draw) -> Graph:
    def loss(m: Any, x: Any, y: Any, Q: Any, K: Any, V: Any) -> Any:
        shares = m.softmax((x @ Q) @ m.transpose(x @ K, (0, 2, 1)) / 4)
        return _squared(m, m.reduce_mean(shares @ (x @ V), 1) - y)

    n, t, h = draw.size(8), draw.size(6), draw.size(16)
    return (
        [draw.numbers(n, t, h), draw.numbers(n, 4)],
        [draw.numbers(h, h), draw.numbers(h, h), draw.numbers(h, 4)],
        loss,
    )


def next_letter(draw: Draw) -> Graph:
    def loss(m: Any, letters: Any, labels: Any, table: Any, W: Any, b: Any) -> Any:
        logits = m.reshape(m.gather(table, letters), (-1, 3 * h)) @ W + b
        return m.reduce_mean(m.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))

    n, h = draw.size(32), draw.size(8)
    weights = [draw.numbers(27, h), draw.numbers(3 * h, 27), draw.numbers(27)]
    return [draw.classes(27, n, 3), draw.classes(27, n)], weights, loss


def ratings(draw: Draw, rows: int = 250, width: int = 8) -> Graph:
    def loss(m: Any, users: Any, films: Any, y: Any, U: Any, V: Any) -> Any:
        return _squared(m, m.reduce_sum(m.gather(U, users) * m.gather(V, films), 1) - y)

    n, users, films, h = draw.size(64), draw.size(rows), draw.size(rows), draw.size(width)
    feeds = [draw.classes(users, n), draw.classes(films, n), draw.numbers(n)]
    return feeds, [draw.numbers(users, h), draw.numbers(films, h)], loss


def large_tables(draw: Draw) -> Graph:
    return ratings(draw, 30_000, 64)


def graph_of(case: Case) -> Graph:
    return globals()[case.subject.replace(" ", "_").replace("-", "_").lower()](Draw(case.seed))
