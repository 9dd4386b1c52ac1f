import numpy as np
import pytest

import tfmini as tf
from tests import random_graphs
from tests.tiers import assert_close, run

TFMINI = random_graphs.Library(tf, [tf.reduce_sum, tf.reduce_mean, tf.reduce_max])


def built(seed):
    """The value, its gradients, and the gradients of their squared length; odd seeds hide the shapes."""
    arrays = random_graphs.inputs(seed)
    xs = [tf.placeholder(tf.float64, [None] * array.ndim if seed % 2 else array.shape) for array in arrays]

    def slopes(y):
        return [tf.zeros_like(x) if grad is None else grad for x, grad in zip(xs, tf.gradients(y, xs), strict=True)]

    y = random_graphs.play(seed, TFMINI, xs)
    first = slopes(y)
    return [y, *first, *slopes([grad * grad for grad in first])], dict(zip(xs, arrays, strict=True))


@pytest.mark.parametrize("tier", ["numpy", pytest.param("numba", marks=pytest.mark.slow)])
@pytest.mark.parametrize("seed", range(3))
def test_tiers_agree(seed, tier):
    fetches, feeds = built(seed)
    assert_close(run(tier, fetches, feeds), run("interpreter", fetches, feeds), rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("seed", range(6, 12))
def test_finite_differences_agree(seed):
    fetches, feeds = built(seed)
    assert tf.check_gradients(fetches[0], feed_dict=feeds).difference < 1e-5


@pytest.mark.peers
@pytest.mark.parametrize("seed", range(60))
def test_pytorch_agrees(seed):
    import torch

    xs = [torch.tensor(array, requires_grad=True) for array in random_graphs.inputs(seed)]

    def slopes(y):
        return torch.autograd.grad(y, xs, create_graph=True, materialize_grads=True)

    y = random_graphs.play(seed, random_graphs.Library(torch, [torch.sum, torch.mean, torch.amax]), xs)
    first = slopes(y)
    wanted = [value.detach().numpy() for value in (y, *first, *slopes(sum((grad * grad).sum() for grad in first)))]
    assert all(np.isfinite(value).all() for value in wanted)
    assert_close(run("numpy", *built(seed)), wanted, rtol=1e-7, atol=1e-8)
