"""Inside tfmini."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.checking import compare, node, numbers, require


def forward(function: Any) -> str:
    x, y = (tf.placeholder(tf.float64, [], name) for name in "xy")
    shared = tf.subtract(x, y, name="x − y")
    output, given = tf.divide(tf.tanh(shared), shared * x), {x: 2.0, y: 0.5}
    _compare_all("value", function(output, dict(given)), tf.Session().evaluate(output, given))
    return "That is an interpreter."


def backward(function: Any) -> str:
    x, y, z = (tf.placeholder(tf.float64, [], name) for name in "xyz")
    total, given = tf.add(x, y, name="x + y"), {x: 2.0, y: 3.0, z: -4.0}
    for output, hint in [
        (total * z, ""),
        (total * total + total * x, " Some nodes here are used more than once, and their gradients must add up."),
    ]:
        session, nodes = tf.Session(), tf.topological_order(output)[::-1]
        values = {one: float(value) for one, value in session.evaluate(output, given).items()}
        expected = dict(zip(nodes, session.run(tf.gradients(output, nodes), given), strict=True))
        _compare_all("gradient", function(output, values), expected, hint)
    return "That is backpropagation. With 17.1, you have written an engine."


def sign_step(build: Any) -> str:
    start, g = np.array([1.0, 2, 3]), np.array([50, -0.01, 0])
    w, session = tf.var(start, name="w"), tf.Session()
    session.run(node(build(tf.constant(g), w, 0.1)))
    slips = {
        "w does not change. Store the new value with w.assign(...).": start,
        "That step goes uphill.": start + 0.1 * np.sign(g),
        "That is plain descent. Use only the sign of the gradient.": start - 0.1 * g,
    }
    compare("After one step, w", session.run(w), start - 0.1 * np.sign(g), slips)
    return "It never settles, though, unless the rate shrinks. Can you see why?"


def _compare_all(what: str, given: Any, expected: dict[tf.Node, Any], hint: str = "") -> None:
    require(isinstance(given, dict), f"Return a dict from each node to its {what}, not {given!r:.60}.")
    for one, value in expected.items():
        require(one in given, f"The dict has no {what} for {one}.")
        found = numbers(f"The {what} of {one}", given[one])
        require(np.allclose(found, value), f"The {what} of {one} is {value:g}, but you have {found}.{hint}")


EXERCISES = [forward, backward, sign_step]
