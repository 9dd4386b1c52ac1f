"""Thirty graphs of the kinds that people draw, and the measures by which their layouts are judged."""

import math
from itertools import combinations, pairwise

import numpy as np

import tfmini as tf
from tfmini.draw.scene import Arrow, Box, Circle, leaves

FIGURES = {}


def figure(**options):
    """Register a function that builds outputs, to be drawn with these options."""

    def register(build):
        def draw():
            with tf.Graph().as_default():
                return tf.draw.graph(build(), **options)

        FIGURES[build.__name__] = draw
        return build

    return register


def rows(name, width=2):
    return tf.placeholder(tf.float32, ["n", width], name=name)


def weights(name, *shape):
    return tf.var(np.full(shape, 0.5, "float32"), name=name)


def numbers(names):
    return [tf.var(0.5 + index, name=name) for index, name in enumerate(names.split())]


@figure(gradients=True)
def sum_times_number():
    x, y, z = numbers("x y z")
    return (x + y) * z


@figure(gradients=True)
def circuit_of_gates():
    w0, x0, w1, x1, w2 = numbers("w0 x0 w1 x1 w2")
    return 1 / (1 + tf.exp(-(w0 * x0 + w1 * x1 + w2)))


@figure(gradients=True)
def shared_input():
    x, y = numbers("x y")
    return x * y + tf.sin(x)


@figure()
def quadratic_formula():
    a, b, c = numbers("a b c")
    root = tf.sqrt(b * b - 4 * a * c)
    return [(-b + root) / (2 * a), (-b - root) / (2 * a)]


@figure()
def horner():
    x, total, *others = numbers("x a b c d e")
    for coefficient in others:
        total = total * x + coefficient
    return total


@figure()
def tree_of_sums():
    level = numbers("a b c d e f g h")
    while len(level) > 1:
        level = [one + other for one, other in zip(level[::2], level[1::2], strict=True)]
    return level


@figure()
def butterfly():
    a, b, c, d = numbers("a b c d")
    e, f, g, h = a + c, b + d, a - c, b - d
    return [e + f, e - f, g + h, g - h]


@figure()
def network_in_scalars():
    x1, x2 = numbers("x1 x2")
    hidden = [tf.tanh(x1 * u + x2 * v) for u, v in (numbers("w11 w21"), numbers("w12 w22"))]
    return tf.sigmoid(tf.add_n([h * v for h, v in zip(hidden, numbers("v1 v2"), strict=True)]))


@figure(shapes="letters")
def ridge_regression():
    w = weights("w", 2, 1)
    error = rows("X") @ w + weights("b") - rows("y", 1)
    return tf.reduce_mean(tf.square(error)) + 0.1 * tf.reduce_sum(tf.square(w))


@figure()
def logistic_loss():
    y, p = rows("y", 1), tf.sigmoid(rows("X") @ weights("w", 2, 1) + weights("b"))
    return -tf.reduce_mean(y * tf.log(p) + (1 - y) * tf.log(1 - p))


@figure(shapes=True)
def softmax_by_hand():
    z = rows("z", 3)
    powers = tf.exp(z - tf.reduce_max(z, axis=1, keepdims=True))
    return powers / tf.reduce_sum(powers, axis=1, keepdims=True)


@figure()
def batch_normalisation():
    x = rows("x")
    centred = x - tf.reduce_mean(x, axis=0)
    deviation = tf.sqrt(tf.reduce_mean(tf.square(centred), axis=0) + 1e-5)
    return weights("gamma", 2) * (centred / deviation) + weights("beta", 2)


def attend(x):
    q, k, v = (tf.matmul(x, weights(f"W{name}", 2, 2), name=name) for name in "QKV")
    return tf.softmax(q @ k.T / 1.41) @ v


@figure(shapes="letters")
def attention_head():
    return attend(rows("x"))


@figure()
def transformer_block():
    x = rows("x")
    with tf.name_scope("block"):
        with tf.name_scope("attention"):
            attended = attend(x)
        x = x + attended
        with tf.name_scope("feed_forward"):
            change = tf.dense(tf.dense(x, 4, "relu"), 2)
        return x + change


@figure()
def residual_blocks():
    x = rows("x")
    for _ in range(2):
        with tf.name_scope("block"):
            x = tf.relu(x + tf.dense(x, 2, "relu"))
    return x


@figure()
def two_heads():
    trunk = tf.dense(rows("x"), 4, "relu", name="trunk")
    return [tf.dense(trunk, 3, "softmax", name="kind"), tf.dense(trunk, 1, name="price")]


@figure(collapse=True)
def nested_skips():
    x, skips = rows("x"), []
    for _ in range(3):
        skips.append(x := tf.dense(x, 2, "relu", name="down"))
    x = tf.dense(x, 2, "relu", name="bottom")
    for skip in reversed(skips):
        x = tf.dense(tf.concat([x, skip], axis=1), 2, "relu", name="up")
    return x


@figure()
def twin_towers():
    W, b = weights("W", 2, 2), weights("b", 2)
    codes = []
    for name in ("left", "right"):
        x = rows(f"{name} image")
        with tf.name_scope(name):
            codes.append(tf.tanh(x @ W + b))
    return tf.reduce_sum(tf.square(codes[0] - codes[1]))


@figure()
def variational_autoencoder():
    x = rows("x")
    with tf.name_scope("encoder"):
        mean, log_variance = x @ weights("Wm", 2, 2), x @ weights("Wv", 2, 2)
    code = mean + tf.exp(log_variance / 2) * tf.random_normal([2], name="noise")
    rebuilt = tf.dense(code, 2, "sigmoid", name="decoder")
    with tf.name_scope("loss"):
        return tf.reduce_sum(tf.square(rebuilt - x)) + tf.reduce_sum(tf.square(mean) - log_variance)


def recurrence(steps):
    U, W, b, states = weights("U", 2, 2), weights("W", 2, 2), weights("b", 2), [rows("h0")]
    for step in range(1, steps + 1):
        states.append(tf.tanh(rows(f"x{step}") @ U + states[-1] @ W + b))
    return states[1:]


@figure()
def unrolled_recurrence():
    return recurrence(4)[-1]


@figure()
def recurrence_with_outputs():
    V = weights("V", 2, 1)
    return [state @ V for state in recurrence(3)]


@figure()
def recurrence_in_scopes():
    U, W, state = weights("U", 2, 2), weights("W", 2, 2), rows("h0")
    for step in range(1, 4):
        x = rows(f"x{step}")
        with tf.name_scope(f"step{step}"):
            state = tf.tanh(x @ U + state @ W)
    return state


@figure()
def lstm_cell():
    joined = tf.concat([rows("h"), rows("x")], axis=1)
    forget, write, read = (tf.sigmoid(joined @ weights(f"W{gate}", 4, 2), name=gate) for gate in "fio")
    cell = forget * rows("c") + write * tf.tanh(joined @ weights("Wc", 4, 2))
    return [cell, read * tf.tanh(cell)]


@figure()
def gru_cell():
    x, h = rows("x"), rows("h")
    update, reset = (tf.sigmoid(x @ weights(f"W{gate}", 2, 2) + h @ weights(f"U{gate}", 2, 2)) for gate in "zr")
    return (1 - update) * h + update * tf.tanh(x @ weights("W", 2, 2) + (reset * h) @ weights("U", 2, 2))


@figure()
def gradients_of_a_neuron():
    W, b = weights("W", 2, 1), weights("b")
    return tf.gradients(tf.sigmoid(rows("x") @ W + b), [W, b])


def loss_of_two_layers():
    output = tf.dense(tf.dense(rows("x"), 4, "tanh", name="hidden"), 1, "sigmoid", name="output")
    y = rows("y", 1)
    with tf.name_scope("loss"):
        return tf.reduce_mean(tf.square(output - y))


@figure()
def training_step():
    return tf.Adam(0.01).minimize(loss_of_two_layers())


@figure(collapse=False)
def training_step_in_full():
    return tf.SGD(0.1).minimize(loss_of_two_layers())


@figure(collapse=False)
def descent_on_a_line():
    w, b = numbers("w b")
    x, y = (tf.placeholder(tf.float32, [], name=name) for name in "xy")
    return tf.SGD(0.1).minimize(tf.square(w * x + b - y))


@figure()
def ordered_updates():
    count, total = numbers("count total")
    with tf.control_dependencies([tf.assign_add(count, 1.0), tf.assign_add(total, tf.reduce_sum(rows("x")))]):
        return total / count


@figure()
def three_hundred_nodes():
    values = [rows("x")] * 2
    for _ in range(75):
        values.append(tf.tanh(values[-1] * tf.var(0.5)) + values[-2])
    return values[-1]


def arrows_of(figure):
    return [item for item in leaves(figure.scene.items) if isinstance(item, Arrow) and hasattr(item.key, "user")]


def glyphs_of(figure):
    shapes = (item for item in leaves(figure.scene.items) if isinstance(item, Circle | Box))
    return {shape.key: shape for shape in shapes if shape.key in figure.view.diagram.members}


def crossings(figure):
    """The places where two arrows cross. Arrows that run together from one node are one line, and are crossed once."""
    places = []
    for (one, bounds), (other, other_bounds) in combinations([(a, a.bounds) for a in arrows_of(figure)], 2):
        if bounds.meets(other_bounds):
            for point in _intersections(one.path(), other.path()):
                if not (one.ends[0] == other.ends[0] and _is_branch(point, one, other)):
                    places += [point] * all(math.dist(point, place) > 1 for place in places)
    return len(places)


def _is_branch(point, one, other):
    """Whether the two part at `point`, having been one line just before it."""
    before = point[0] - math.copysign(12, one.points[-1][0] - one.points[0][0])
    heights = [np.interp(before, *zip(*sorted(arrow.path()), strict=True)) for arrow in (one, other)]
    return abs(heights[0] - heights[1]) < 2


def _intersections(path, other):
    for (ax, ay), (bx, by) in pairwise(path):
        for (cx, cy), (dx, dy) in pairwise(other):
            if abs(turn := (bx - ax) * (dy - cy) - (by - ay) * (dx - cx)) > 1e-6:
                along = ((cx - ax) * (dy - cy) - (cy - ay) * (dx - cx)) / turn
                along_other = ((cx - ax) * (by - ay) - (cy - ay) * (bx - ax)) / turn
                if 0 <= along <= 1 and 0 <= along_other <= 1:
                    yield ax + along * (bx - ax), ay + along * (by - ay)
