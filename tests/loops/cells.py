"""Loops of many kinds. Each takes the function to loop with: `tf.scan`, or `unrolled`, which is written without it."""

from collections import namedtuple

import numpy as np

import tfmini as tf
from tfmini.graph.nests import leaves, map_nest

Memory = namedtuple("Memory", "h c")
STEPS, ROWS, WIDTH, UNITS = 5, 3, 2, 4


def unrolled(step, items, initial, reverse=False):
    count = leaves(items)[0].shape[0]
    state, states = initial, [None] * count
    for t in reversed(range(count)) if reverse else range(count):
        state = states[t] = step(state, map_nest(lambda _, sequence, t=t: sequence[t], "", items))
    return map_nest(lambda _, *rows: tf.stack(rows), "", *states)


def weights(x, *shapes):
    rng = np.random.default_rng(1)
    return [tf.var(rng.normal(0, 0.5, shape).astype(x.dtype)) for shape in shapes]


def zero_state(x, units=UNITS):
    return tf.zeros([tf.shape(x)[1], units], x.dtype)


def simple(scan, x, units=UNITS):
    W, U, b = weights(x, (x.shape[2], units), (units, units), units)
    return [scan(lambda h, x: tf.tanh(x @ W + h @ U + b), x, zero_state(x, units))]


def lstm(scan, x, units=UNITS, reverse=False):
    W, U, b = weights(x, (x.shape[2], 4 * units), (units, 4 * units), 4 * units)

    def step(state, x):
        i, f, g, o = tf.split(x @ W + state.h @ U + b, 4, axis=1)
        c = tf.sigmoid(f) * state.c + tf.sigmoid(i) * tf.tanh(g)
        return Memory(tf.sigmoid(o) * tf.tanh(c), c)

    return list(scan(step, x, Memory(zero_state(x, units), zero_state(x, units)), reverse=reverse))


def backwards(scan, x):
    return [lstm(scan, x, reverse=True)[0][0]]


def gru(scan, x, units=UNITS):
    W, U, b = weights(x, (x.shape[2], 3 * units), (units, 3 * units), (2, 3 * units))

    def step(h, x):
        (xz, xr, xh), (hz, hr, hh) = tf.split(x @ W + b[0], 3, axis=1), tf.split(h @ U + b[1], 3, axis=1)
        z = tf.sigmoid(xz + hz)
        return z * h + (1 - z) * tf.tanh(xh + tf.sigmoid(xr + hr) * hh)

    return [scan(step, x, zero_state(x, units))[-1]]


def joined(scan, x):
    """One matrix for the input and the state together, and a state that is learnt."""
    W, start = weights(x, (WIDTH + UNITS, UNITS), UNITS)
    return [scan(lambda h, x: tf.softsign(tf.concat([x, h], 1) @ W), x, zero_state(x) + start)]


def padded(scan, x):
    W, U = weights(x, (WIDTH, UNITS), (UNITS, UNITS))

    def step(h, item):
        return tf.where(item["real"], tf.tanh(item["x"] @ W + h @ U), h)

    return [scan(step, {"x": x, "real": x[:, :, :1] > -0.5}, zero_state(x))]


def normalised(scan, x):
    """A sum along each row, and an outer value with a row for each."""
    (W,), scale = weights(x, (WIDTH, WIDTH)), tf.cos(x[0])
    return [scan(lambda h, x: tf.softmax((h * scale + x) @ W), x, x[1])]


def counting(scan, x):
    def step(state, x):
        count, seen = state["count"] + 1, state["seen"] | tf.reduce_any(x > 1)
        return {"seen": seen, "count": count, "mean": state["mean"] + (x - state["mean"]) / tf.cast(count, x.dtype)}

    states = scan(step, x, {"count": tf.constant(0), "seen": tf.constant(False), "mean": tf.zeros_like(x[0])})
    return [states["mean"], states["count"], states["seen"]]


def swapping(scan, x):
    """States that are another state, an item, an outer node, and the same node twice."""
    outer = tf.sin(x[0])

    def step(state, x):
        total = state[0] * state[1] + x
        return state[1], state[0], x, outer, total, total

    return list(scan(step, x, (x[1], x[2], *[tf.ones_like(outer)] * 4)))


def nested(scan, x):
    (w,) = weights(x, WIDTH)

    def step(total, rows):
        return scan(lambda inner, row: tf.sin(inner * w + row) + total, rows, total)[-1]

    return [scan(step, x, w * 2)]


def attending(scan, x):
    """The step reads a whole outer sequence, and mixes the rows of its state."""
    (W,) = weights(x, (WIDTH, WIDTH))

    def step(h, item):
        shares = tf.softmax(tf.reduce_sum(x * (h @ W), 2, keepdims=True), 0)
        return tf.reduce_sum(shares * x, 0) + item - tf.reduce_mean(h, 0)

    return [scan(step, x, x[0])]


def looking_up(scan, x):
    (table,) = weights(x, (3, WIDTH))

    def step(h, item):
        return tf.tanh(tf.gather(table, tf.argmax(h, 1)) + tf.gather(table, item[1]) * h + item[0])

    return [scan(step, (x, tf.cast(x[:, :, 0] > 0, tf.int32)), x[0])]


def scalar(scan, x):
    (rate,) = weights(x, ())
    return [scan(lambda total, x: total * rate + x * x, tf.reduce_sum(x, [1, 2]), rate)]


def descending(scan, x):
    """A gradient inside the step."""

    def step(w, rows):
        return w - 0.1 * tf.gradients(-tf.log(tf.sigmoid(tf.reduce_sum(rows * w, 1))), w)[0]

    return [scan(step, x, *weights(x, WIDTH))]


def stacked(scan, x):
    return lstm(scan, simple(scan, x)[0])


CELLS = [simple, lstm, backwards, gru, joined, padded, counting, swapping, nested, attending, looking_up, scalar]
CELLS += [normalised, descending, stacked]


def built(cell, scan, dtype=tf.float64, shape=(STEPS, ROWS, WIDTH), order=1):
    """In a new graph: the input, and the cell's outputs followed by the gradients of each order."""
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(dtype, shape, name="x")
        nodes = ys = cell(scan, x)
        for _ in range(order):
            total = tf.add_n([tf.reduce_sum(tf.sin(y)) for y in ys if y.dtype.kind == "f"])
            ys = tf.gradients(total, [x, *graph.variables])
            nodes = nodes + ys
    return x, nodes


def data(shape=(STEPS, ROWS, WIDTH)):
    return np.random.default_rng(0).normal(size=shape)
