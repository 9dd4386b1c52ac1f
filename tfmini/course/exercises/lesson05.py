"""Backpropagation."""

from typing import Any

import numpy as np

import tfmini as tf
from tfmini.course.marking import compare, node
from tfmini.course.shortcuts import without


def worksheet(dp: Any, dr: Any) -> str:
    one_path = "That is the gradient along one path. p is used twice, and the two gradients add."
    slips = {one_path: -15, f"{one_path} Do not forget the product.": 5, "The last step multiplies by 5.": -2}
    hint = "Start with 1 at h and go left. An add passes its gradient on; a product multiplies it by the other input."
    compare("∂h/∂p", dp, 5 * (-3 + 1), slips, hint=hint)
    slips = {"A product gives r the gradient times the other input, p.": -15, "The gradient that arrives is 5.": 2}
    compare("∂h/∂p is right, but ∂h/∂r", dr, 5 * 2, slips, hint=hint)
    return "Algebra agrees: h = 5(pr + p)."


@without("That asks tf.gradients for the derivative. Work it out on paper, and write its formula.", "tfmini.autodiff")
def rule(function: Any) -> str:
    z, grad = np.array([-2, 0.5, 3]), np.array([2, -1, 0.5])
    slips = {
        "That is the local derivative. The chain rule multiplies it by grad.": 2 * z / (1 + z * z),
        "The inside, 1 + z², has a derivative too.": grad / (1 + z * z),
        "The derivative of log(u) is 1/u, but `out` is log(u) itself.": grad * 2 * z / np.log1p(z * z),
    }
    result = node(function(*map(tf.constant, (grad, np.log1p(z * z), z))))
    hint = "With u = 1 + z², multiply three things: grad, the derivative of log(u), and the derivative of u."
    found = tf.Session().run(result)
    compare(f"For z = {z} and grad = {grad}, the result", found, grad * 2 * z / (1 + z * z), slips, hint=hint)
    return "With @tf.op(gradient=rule), that op could stand in any network."


@without("That uses an optimiser. Take the slope from tf.gradients, and write the step with w.assign.", tf.Optimizer)
def descend(build: Any) -> str:
    w, session = tf.var(1.0, name="w"), tf.Session()
    step = node(build(tf.square(w - 4), w, 0.1))
    session.run(step)
    slips = {
        "w does not change. Store the new value with w.assign(...).": 1,
        "That step goes uphill. Subtract the gradient.": 0.4,
        "The step must be scaled by the learning rate.": 7,
    }
    hint = "The new w is w − learning_rate × slope, where the slope is that of `cost`, from tf.gradients."
    compare("On the cost (w − 4)², one step from 1 at rate 0.1", session.run(w), 1.6, slips, hint=hint)
    session.run(step)
    compare("The first step is right, but the second", session.run(w), 2.08, hint=hint)
    session = tf.Session()
    session.run(node(build(w**3, w, 0.25)))
    compare("On the cost w³, one step from 1 at rate 0.25", session.run(w), 0.25, hint=hint)
    return "You have written tf.SGD."


EXERCISES = [worksheet, rule, descend]
