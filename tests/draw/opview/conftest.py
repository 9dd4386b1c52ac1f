import random
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import tfmini as tf

NAMES = ["w", "loss", "learning_rate_multiplier", "a b c", '<b>"x":\\y & $z$', "权重", "W" * 30, "naïve", *[None] * 12]


@pytest.fixture
def neuron():
    """The lecture's worked neuron."""
    x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
    W, b = tf.var([[-40.0], [5.0]], name="W"), tf.var(5.0, name="b")
    z = tf.matmul(x, W) + b
    return SimpleNamespace(x=x, W=W, b=b, z=z, a=tf.activation(z, "sigmoid"))


@pytest.fixture
def expression():
    """f = (x + y) z at (−2, 5, −4)."""
    x, y, z = (tf.var(value, name=name) for name, value in zip("xyz", (-2.0, 5.0, -4.0), strict=True))
    return tf.multiply(tf.add(x, y, name="q"), z, name="f")


@pytest.fixture
def random_graph():
    """A function from a seed to the output of a new graph, with odd names, shared nodes and nested scopes."""

    def build(seed):
        tf.reset_default_graph()
        rng = random.Random(seed)
        shape = rng.choice([(), (), (2,), (2, 2)])

        def leaf():
            return tf.var(tf.ones(shape, tf.float64) * rng.uniform(-1, 1), name=rng.choice(NAMES))

        nodes = [leaf(), leaf()]
        for _ in range(rng.randint(1, 5)):
            with ExitStack() as scopes:
                for _ in range(rng.choice([0, 0, 1, 2])):
                    scopes.enter_context(tf.name_scope(rng.choice(NAMES[:8])))
                for _ in range(rng.randint(1, 4)):
                    if rng.random() < 0.3:
                        op, others = rng.choice([tf.tanh, tf.sin, tf.sigmoid]), []
                    else:
                        op = rng.choice([tf.add, tf.multiply, tf.subtract])
                        others = [rng.choice([nodes[-1], rng.choice(nodes), rng.choice(nodes), leaf(), 0.5])]
                    nodes.append(op(nodes[-1], *others, name=rng.choice(NAMES)))
        return tf.reduce_sum(nodes[-1] * rng.choice(nodes))

    return build
