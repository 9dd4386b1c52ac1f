"""Graphs."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.checking import compare, node, require


def hypotenuse(build: Any) -> str:
    a, b = (tf.placeholder(tf.float32, [], name) for name in "ab")
    result = node(build(a, b))
    for x, y in [(3, 4), (-5, 12), (0.5, 2)]:
        slips = {
            "That is a² + b²: the square root is missing.": x * x + y * y,
            "That is a + b. Square each side first, add, and then take the root.": x + y,
        }
        compare(f"For a = {x} and b = {y}, the length", tf.Session().run(result, {a: x, b: y}), np.hypot(x, y), slips)
    return "You built the graph once, and the check ran it on three triangles."


def order(names: Any) -> str:
    needs = {"p": "", "q": "", "s": "pq", "u": "s", "t": "uq"}
    names = [getattr(name, "label", name) for name in names]
    for place, name in enumerate(names):
        require(name not in ("r", "v"), f"No path leads from {name} to t, so the run does not need it.")
        require(name in needs, f"The graph has no node {name!r}.")
        require(name not in names[:place], f"{name} is listed twice, but a run computes each node once.")
        for source in needs[name]:
            require(source in names[:place], f"{name} needs {source}, which must come before it.")
    require("t" in names, "The list must go on until t itself is computed.")
    return "p and q may swap places; the rest is fixed."


def deposit(build: Any) -> str:
    balance, amount = tf.var(100.0, name="balance"), tf.placeholder(tf.float32, [], "amount")
    step, session = node(build(balance, amount)), tf.Session()
    for value in (20, 5):
        session.run(step, {amount: value})
    slips = {
        "The balance never changes. A sum only computes a value; balance.assign(...) stores one.": 100,
        "The amount replaces the balance. Assign the sum of the two.": 5,
    }
    compare("After 20 and 5 are paid into 100, the balance", session.run(balance), 125, slips)
    return "Training will change weights in just this way."


EXERCISES = [hypotenuse, order, deposit]
