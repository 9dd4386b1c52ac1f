"""tfmini, through its public names."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray as Array

import tfmini as tf
from benchmarks.cases import FIGURES, Case
from benchmarks.data import initial_layers
from benchmarks.graphs import RATE
from benchmarks.layers.tfmini import logits

OPTIMIZERS = {"sgd": tf.SGD, "momentum": tf.Momentum, "adagrad": tf.Adagrad, "rmsprop": tf.RMSProp, "adam": tf.Adam}
put = np.asarray
_latest: list[Any] = []


def _tier() -> str:
    return os.environ["BENCHMARK_ENGINE"].partition("-")[2] or "auto"


def _watched(runner: Any) -> Any:
    _latest[:] = [runner]
    return runner


def is_warming_up() -> bool:
    """Whether the session or network that was made last has run, and may yet move to native code."""
    return _tier() == "auto" and any(runner.last_tier in ("interpreter", "numpy") for runner in _latest)


def _inputs(case: Case) -> tf.Node:
    return tf.placeholder(case.input_dtype, ["n", *case.architecture.inputs])


def _flat_weights(case: Case) -> list[Array]:
    return [array for part in initial_layers(case) for array in part]


class Model:
    def __init__(self, case: Case) -> None:
        with tf.Graph(case.seed).as_default() as graph:
            if case.architecture:
                self.x = _inputs(case)
                z, _ = logits(case.architecture, self.x)
                self.y = tf.placeholder(tf.int32, z.shape[:-1])
                self.loss = tf.reduce_mean(tf.sparse_softmax_cross_entropy_with_logits(labels=self.y, logits=z))
            else:
                z = self._dense(case)
            self.outputs, variables = tf.activation(z, case.output), list(graph.variables)
            self.train = OPTIMIZERS[case.optimizer](case.learning_rate).minimize(self.loss)
        self.session = _watched(tf.Session(graph, _tier()))
        if case.architecture:
            self.session.restore(dict(zip(variables, _flat_weights(case), strict=True)))

    def _dense(self, case: Case) -> tf.Node:
        self.x = tf.placeholder(case.dtype, [None, case.sizes[0]])
        self.y = tf.placeholder(case.dtype, [None, case.sizes[-1]])
        *hidden, (last_W, last_b) = initial_layers(case)
        a = self.x
        for W, b in hidden:
            a = tf.dense(a, len(b), case.activation, weights=W, biases=b)
            a = tf.dropout(a, case.dropout, training=case.trains and case.dropout > 0)
        z = tf.dense(a, len(last_b), weights=last_W, biases=last_b)
        self.loss = getattr(tf, case.loss)(self.y, z)
        if case.l2:
            self.loss += tf.l2_penalty(self.loss, case.l2)
        return z

    def step(self, x: Array, y: Array) -> Any:
        return self.session.run([self.loss, self.train], {self.x: x, self.y: y})[0]

    def forward(self, x: Array) -> Array:
        return self.session.run(self.outputs, {self.x: x})


class Estimator:
    def __init__(self, case: Case) -> None:
        self.case = case
        if case.architecture:
            with tf.Graph().as_default():
                z, layers = logits(case.architecture, x := _inputs(case))
                self.net = tf.Network.from_nodes(x, tf.softmax(z), seed=0, tier=_tier())
            weights = iter(_flat_weights(case))
            for layer in layers:
                layer.set_weights([next(weights) for _ in layer.parameters])
        else:
            self.net = tf.Network(case.sizes, case.activation, case.output, seed=0, dtype=case.dtype, tier=_tier())
            self.net.weights, self.net.biases = zip(*initial_layers(case), strict=True)
        self.predict, self.save = self.net.predict, self.net.save
        _watched(self.net if case.trains else self.net.session)

    def fit(self, x: Array, y: Array, shuffle: bool) -> list[float]:
        case = self.case
        optimizer = OPTIMIZERS[case.optimizer](case.learning_rate)
        return self.net.fit(
            x, y, case.epochs, case.batch, optimizer, l2=case.l2, dropout=case.dropout, shuffle=shuffle, verbose=False
        ).loss

    def draw(self) -> str:
        return tf.draw.neurons(self.net, inputs=[0.0, 1.0]).svg


def descent(case: Case, feeds: list[Array], weights: list[Array], loss: Callable[..., Any]) -> Callable[..., Any]:
    with tf.Graph().as_default() as graph:
        inputs = [tf.placeholder(feed.dtype, [None, *feed.shape[1:]]) for feed in feeds]
        cost = loss(tf, *inputs, *map(tf.var, weights))
        fetches, session = [cost, tf.SGD(RATE).minimize(cost)], _watched(tf.Session(graph, _tier()))
    return lambda *values: session.run(fetches, dict(zip(inputs, values, strict=False)))[0]


def expression(case: Case) -> Callable[[Array, Array], Any]:
    with tf.Graph().as_default() as graph:
        a, b = tf.placeholder(tf.float32, []), tf.placeholder(tf.float32, [])
        result = a * b + a
    session = _watched(tf.Session(graph, _tier()))
    return lambda first, second: session.run(result, {a: first, b: second})


def chain(case: Case, function: Callable[[Any], Any]) -> list[Any]:
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [])
        y = function(x)
        return tf.Session(graph, _tier()).run([y, *tf.gradients(y, [x])], {x: 1.0})


def figure(case: Case) -> Callable[[], Any]:
    """A function that makes the figure anew from a graph that exists."""
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
        neuron = tf.dense(x, 1, "sigmoid")
        branches = [x, x]
        while len(tf.topological_order(branches[-1])) < 300:
            branches.append(tf.tanh(branches[-1] * tf.var(0.5)) + branches[-2])
    _latest.clear()
    session, small, medium = tf.Session(graph), tf.Network([3, 4, 4, 3]), tf.Network([784, 256, 10])
    makers = [
        lambda: tf.draw.neurons(neuron, session, inputs=[0.5, 1.0]),
        lambda: tf.draw.neurons(small, annotate=["layers", "activations", "weights", "net_inputs"]),
        lambda: tf.draw.graph(neuron),
        lambda: tf.draw.graph(branches[-1]),
        lambda: tf.draw.neurons(medium),
    ]
    return makers[FIGURES.index(case.subject)]
