import importlib
import pkgutil

import numpy as np
import pytest

import tfmini as tf
from tests.ops.cases import CASES
from tests.tiers import on_each_tier, run
from tfmini.graph import OPS
from tfmini.graph.shapes import compatible
from tfmini.ops import text

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
# These have no one right value; test_random.py and test_state.py try them.
RANDOM = {"random_uniform", "random_normal", "truncated_normal", "multinomial", "permutation"}
STATEFUL = {"var", "assign", "assign_add", "assign_sub", "group", "stream", "entropy", "next_key"}
# The tests of derivatives try these.
GRADIENTS = {"kernel_gradient", "max_unpool", "at_maxima", "avg_unpool"}
LOOPS = {"scan", "every_step", "final_state", "step_keys"}  # see tests/loops


def built(case, floats=np.float64, shape_of=np.shape):
    arrays = [array.astype(floats) if array.dtype.kind == "f" else array for array in case.inputs]
    inputs = [tf.placeholder(array.dtype, shape_of(array)) for array in arrays]
    return case.build(*inputs), dict(zip(inputs, arrays, strict=True))


def test_joining_text():
    assert tf.Session().run(text.join(tf.constant(["a", "b"]), "é")).tolist() == ["aé".encode(), "bé".encode()]


def test_every_op_has_a_case():
    for module in pkgutil.iter_modules(tf.ops.__path__):
        importlib.import_module(f"tfmini.ops.{module.name}")
    covered = {node.op.key for case in CASES.values() for node in tf.topological_order(built(case)[0])}
    declared = {key for key, op in OPS.items() if op.forward.__module__.startswith("tfmini.ops.")}
    assert declared - covered == RANDOM | STATEFUL | GRADIENTS | LOOPS | {"join"}


@each_case
def test_static_shape(case):
    def unknown(array):
        return [None] * (array.ndim - case.known_last) + [*array.shape[-1:]] * case.known_last

    def lettered(array):
        return [size if size == 1 or case.known_last else f"n{size}" for size in array.shape]

    shape = np.shape(case.value)
    exact = built(case)[0].shape
    assert len(exact) == len(shape) and compatible(exact, shape)
    for shape_of in (unknown, lettered):
        out, feeds = built(case, shape_of=shape_of)
        assert len(out.shape) == len(shape)
        assert all(dim in (None, size, f"n{size}") for dim, size in zip(out.shape, shape, strict=True))
        np.testing.assert_allclose(tf.Session().run(out, feeds), case.value, rtol=1e-10, atol=1e-12)


@on_each_tier
@each_case
def test_value_and_dtype(case, tier):
    out, feeds = built(case, np.float32)
    slopes = [slope for slope in tf.gradients(out, list(feeds)) if slope is not None]
    value, *grads = run(tier, [out, *slopes], feeds)
    assert value.dtype == out.dtype == (case.dtype or np.float32)
    assert value.shape == np.shape(case.value)
    np.testing.assert_allclose(value, case.value, rtol=2e-5, atol=5e-6)
    assert all(grad.dtype == slope.dtype == np.float32 for grad, slope in zip(grads, slopes, strict=True))


NO_GRADIENT = {"floor", "ceil", "round", "floordiv", "stop_gradient", "shift_for", "ones_like", "one_hot_like"}
SMOOTH = {name: case for name, case in CASES.items() if name not in NO_GRADIENT and case.dtype in (None, np.float64)}


@pytest.mark.parametrize("name", sorted(CASES.keys() - SMOOTH.keys()))
def test_no_gradient(name):
    out, feeds = built(CASES[name])
    assert tf.gradients(out, list(feeds)) == [None] * len(feeds)


@on_each_tier
@pytest.mark.parametrize("case", SMOOTH.values(), ids=SMOOTH)
def test_first_and_second_derivative(case, tier):
    """Along a random line through the inputs, for a function of the output that gives `grad` a slope of its own."""
    random = np.random.default_rng(0)
    hidden = tier == "interpreter" and not case.known_last  # the compiled tiers get the rules for known shapes
    out, feeds = built(case, shape_of=lambda array: [None] * array.ndim if hidden else array.shape)
    line = {x: random.standard_normal(array.shape) for x, array in feeds.items() if array.dtype.kind == "f"}
    nodes = [tf.reduce_sum(tf.sin(out * 0.1 + random.standard_normal(np.shape(case.value))))]
    parts = []
    for _ in range(2):
        pairs = [(grad, x) for grad, x in zip(tf.gradients(nodes[-1], line), line, strict=True) if grad is not None]
        nodes.append(tf.add_n([tf.reduce_sum(grad * line[x]) for grad, x in pairs]))
        parts += pairs
    _, first, second, *grads = run(tier, nodes + [grad for grad, _ in parts], feeds)
    assert [grad.shape for grad in grads] == [feeds[x].shape for _, x in parts]
    up, down = (
        run("interpreter", nodes[:2], feeds | {x: feeds[x] + step * direction for x, direction in line.items()})
        for step in (1e-6, -1e-6)
    )
    np.testing.assert_allclose([first, second], np.subtract(up, down) / 2e-6, rtol=1e-6, atol=1e-8)
