"""Inside tfmini."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, node, numbers, require
from tfmini.course.shortcuts import without


@without("That lets tfmini's engine do the run. Call each node.op.forward yourself, in order.", "tfmini.runtime")
def forward(function: Any) -> str:
    x, y = (tf.placeholder(tf.float64, [], name) for name in "xy")
    shared = tf.subtract(x, y, name="x − y")
    output, given = tf.divide(tf.tanh(shared), shared * x), {x: 2.0, y: 0.5}
    hint = "For each node in order, call node.op.forward on the values of node.inputs, in their own order."
    _compare_all("value", function(output, dict(given)), tf.Session().evaluate(output, given), hint)
    return "That is an interpreter."


@without("That lets tfmini's engine find them. Walk the order backwards yourself.", "tfmini.autodiff", "tfmini.runtime")
def backward(function: Any) -> str:
    x, y, z = (tf.placeholder(tf.float64, [], name) for name in "xyz")
    total, given = tf.add(x, y, name="x + y"), {x: 2.0, y: 3.0, z: -4.0}
    for output, hint in [
        (total * z, "Start with 1 at the output. An add passes it on; a product multiplies it by the other input."),
        (total * total + total * x, "Some nodes here are used more than once, and their gradients must add up."),
    ]:
        session, nodes = tf.Session(), tf.topological_order(output)[::-1]
        values = {one: float(value) for one, value in session.evaluate(output, given).items()}
        expected = dict(zip(nodes, session.run(tf.gradients(output, nodes), given), strict=True))
        _compare_all("gradient", function(output, values), expected, hint)
    return "That is backpropagation. With 17.1, you have written an engine."


@without("That uses one of tfmini's optimisers. Write the step with w.assign.", tf.Optimizer)
def sign_step(build: Any) -> str:
    start, g = np.array([1.0, 2, 3]), np.array([50, -0.01, 0])
    w, session = tf.var(start, name="w"), tf.Session()
    session.run(node(build(tf.constant(g), w, 0.1)))
    slips = {
        "w does not change. Store the new value with w.assign(...).": start,
        "That step goes uphill.": start + 0.1 * np.sign(g),
        "That is plain descent. Use only the sign of the gradient.": start - 0.1 * g,
    }
    hint = "It is the step of gradient descent, with tf.sign(g) in the place of g."
    compare("After one step, w", session.run(w), start - 0.1 * np.sign(g), slips, hint=hint)
    return "It never settles, though, unless the rate shrinks. Can you see why?"


def _compare_all(what: str, given: Any, expected: dict[tf.Node, Any], hint: str) -> None:
    require(isinstance(given, dict), f"Return a dict from each node to its {what}, not {given!r:.60}.")
    for one, value in expected.items():
        require(one in given, f"The dict has no {what} for {one}. {hint}")
        found = numbers(f"The {what} of {one}", given[one])
        require(np.allclose(found, value), f"The {what} of {one} is {value:g}, but you have {found}. {hint}")


EXERCISES = [forward, backward, sign_step]
