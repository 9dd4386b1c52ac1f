"""TensorFlow's graph and Session."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import tensorflow
import tensorflow.compat.v1 as tf
from numpy import ndarray as Array

from benchmarks.cases import Case
from benchmarks.data import in_blocks, initial_layers, orders
from benchmarks.graphs import RATE
from benchmarks.layers.tensorflow import logits

LOSSES = {
    "squared_error": lambda y, z: tf.nn.l2_loss(z - y) / tf.cast(tf.shape(y)[0], y.dtype),
    "mean_squared_error": lambda y, z: tf.reduce_mean(tf.squared_difference(z, y)),
    "sigmoid_cross_entropy": lambda y, z: (
        tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=z)) * y.shape[1]
    ),
    "softmax_cross_entropy": lambda y, z: tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits_v2(y, z)),
    "sparse_cross_entropy": lambda y, z: tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=z)
    ),
}
OPTIMIZERS = {
    "sgd": tf.train.GradientDescentOptimizer,
    "momentum": partial(tf.train.MomentumOptimizer, momentum=0.9),
    "adagrad": tf.train.AdagradOptimizer,
    "rmsprop": tf.train.RMSPropOptimizer,
    "adam": tf.train.AdamOptimizer,
}
put = np.asarray


def _activate(name: str, z: Any) -> Any:
    return z if name == "linear" else getattr(tensorflow.nn if name == "gelu" else tf.nn, name)(z)


def _session(case: Case) -> Any:
    """Small graphs run soonest on the caller's own thread."""
    is_small = case.scale == "classroom" and not case.architecture
    return tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=-1 if is_small else 0))


class Model:
    def __init__(self, case: Case) -> None:
        self.case = case
        with tf.Graph().as_default():
            layers = [[tf.Variable(value, use_resource=False) for value in layer] for layer in initial_layers(case)]
            if case.architecture:
                self.x = tf.placeholder(case.input_dtype, [None, *case.architecture.inputs])
                z = logits(case.architecture, layers, self.x)
                self.y = tf.placeholder(tf.int32, z.shape[:-1])
            else:
                a = self.x = tf.placeholder(case.dtype, [None, case.sizes[0]])
                self.y = tf.placeholder(case.dtype, [None, case.sizes[-1]])
                for W, b in layers[:-1]:
                    a = _activate(case.activation, tf.nn.xw_plus_b(a, W, b))
                    a = tf.nn.dropout(a, rate=case.dropout) if case.trains and case.dropout else a
                z = tf.nn.xw_plus_b(a, *layers[-1])
            self.outputs = _activate(case.output, z)
            self.loss = LOSSES[case.loss](self.y, z)
            if case.l2:
                self.loss += 2 * case.l2 * tf.add_n([tf.nn.l2_loss(W) for W, _ in layers])
            self.train = OPTIMIZERS[case.optimizer](case.learning_rate).minimize(self.loss)
            if case.workload != "build":
                self.session = _session(case)
                self.session.run(tf.global_variables_initializer())

    def step(self, x: Array, y: Array) -> Any:
        return self.session.run([self.loss, self.train], {self.x: x, self.y: y})[0]

    def forward(self, x: Array) -> Array:
        return self.session.run(self.outputs, {self.x: x})


class Estimator(Model):
    def predict(self, x: Array) -> Array:
        return in_blocks(self.case, self.forward, x)

    def save(self, path: str) -> None:
        with self.session.graph.as_default():
            tf.train.Saver().save(self.session, path, write_meta_graph=False)

    def fit(self, x: Array, y: Array, shuffle: bool) -> list[Any]:
        return [
            np.mean([self.step(x.take(rows, 0), y.take(rows, 0)) for rows in epoch])
            for epoch in orders(self.case, shuffle)
        ]


def descent(case: Case, feeds: list[Array], weights: list[Array], loss: Callable[..., Any]) -> Callable[..., Any]:
    with tf.Graph().as_default():
        inputs = [tf.placeholder(feed.dtype, [None, *feed.shape[1:]]) for feed in feeds]
        ops = SimpleNamespace(**vars(tf.nn) | vars(tf))
        cost = loss(ops, *inputs, *(tf.Variable(value, use_resource=False) for value in weights))
        fetches, session = [cost, tf.train.GradientDescentOptimizer(RATE).minimize(cost)], _session(case)
        session.run(tf.global_variables_initializer())
    return lambda *values: session.run(fetches, dict(zip(inputs, values, strict=False)))[0]


def expression(case: Case) -> Callable[[Array, Array], Any]:
    with tf.Graph().as_default():
        a, b = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        result, session = a * b + a, _session(case)
    return lambda first, second: session.run(result, {a: first, b: second})


def chain(case: Case, function: Callable[[Any], Any]) -> list[Any]:
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [])
        y = function(x)
        return _session(case).run([y, *tf.gradients(y, [x])], {x: 1.0})
