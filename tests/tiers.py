"""Running one graph on each tier."""

import numpy as np
import pytest

import tfmini as tf
from tfmini.runtime.tiers import has_native_tier

needs_native = pytest.mark.skipif(not has_native_tier(), reason="needs llvmlite")
NATIVE = pytest.param("native", marks=[pytest.mark.slow, needs_native])
on_each_tier = pytest.mark.parametrize("tier", ["interpreter", "numpy", NATIVE])


def run(tier, fetches, feeds=None):
    """The results of a run that this tier has really made."""
    if tier == "native":
        pytest.importorskip("llvmlite")
    session = tf.Session(tier=tier)
    for _ in range(3 if tier == "auto" else 2):  # a first run may be interpreted, to learn the shapes
        results = session.run(fetches, feeds)
    assert session.last_tier in (("numpy", "native") if tier == "auto" else (tier,))
    return results


def agree(tier, fetches, feeds=None, runs=3, rtol=1e-4):
    """Some runs on this tier give the interpreter's results, and leave the variables as it does."""
    plain, fast = tf.Session(tier="interpreter"), tf.Session(tier=tier)
    fast.run(tf.get_default_graph().variables)
    for _ in range(runs):
        for want, got in zip(plain.run(fetches, feeds), fast.run(fetches, feeds), strict=True):
            if want is not None:
                np.testing.assert_allclose(got, want, rtol, rtol / 10, strict=True)
        assert fast.last_tier == tier
    for variable, want in plain.snapshot().items():
        np.testing.assert_allclose(fast.snapshot()[variable], want, rtol, rtol / 10, strict=True)


def derivatives(tier, function, at, order=1, dtype=tf.float32):
    """[f(x), d sum(f)/dx, ...] at a fed x, so that nothing can be worked out in advance."""
    x = tf.placeholder(dtype, np.shape(at))
    nodes = [function(x)]
    for _ in range(order):
        slope = tf.gradients(nodes[-1], x)[0]
        nodes.append(tf.zeros_like(x) if slope is None else slope)
    return run(tier, nodes, {x: at})


def assert_close(got, wanted, rtol=2e-5, atol=1e-6):
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_allclose(one, np.broadcast_to(other, np.shape(one)), rtol=rtol, atol=atol)
