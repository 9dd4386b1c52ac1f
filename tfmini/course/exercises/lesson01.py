"""Graphs."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, node, require


def hypotenuse(build: Any) -> str:
    a, b = (tf.placeholder(tf.float32, [], name) for name in "ab")
    result = node(build(a, b))
    for x, y in [(3, 4), (-5, 12), (0.5, 2)]:
        slips = {
            "That is a² + b²: the square root is missing.": x * x + y * y,
            "That is a + b. Square each side first, add, and then take the root.": x + y,
        }
        length = tf.Session().run(result, {a: x, b: y})
        hint = "Build it from the inside: a * a, then b * b, then their sum, and last tf.sqrt of that."
        compare(f"For a = {x} and b = {y}, the length", length, np.hypot(x, y), slips, hint=hint)
    return "You built the graph once, and the check ran it on three triangles."


def order(names: Any) -> str:
    needs = {"p": "", "q": "", "s": "pq", "u": "s", "t": "uq"}
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    require(isinstance(names, list | tuple), 'Give a list of names in quotes, such as ["p", "q"].')
    names = [getattr(name, "label", name) for name in names]
    for place, name in enumerate(names):
        require(name not in ("r", "v"), f"No path leads from {name} to t, so the run does not need it.")
        require(name in needs, f"The graph has no node {name!r}. Use the letters in the picture, one to a string.")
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
    hint = "The new value is the old balance plus the amount, and balance.assign(...) stores a new value."
    compare("After 20 and 5 are paid into 100, the balance", session.run(balance), 125, slips, hint=hint)
    return "Training will change weights in just this way."


EXERCISES = [hypotenuse, order, deposit]
