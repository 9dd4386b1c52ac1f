import numpy as np
import pytest

import tfmini as tf
from tests import random_batches, random_graphs
from tests.tiers import assert_close, run
from tfmini.graph.shapes import compatible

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


@pytest.mark.parametrize("tier", ["numpy", pytest.param("native", marks=pytest.mark.slow)])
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


def batch_derivatives(program, xs, tier):
    """The value and its first and second gradients, each of which must have the shape of its input."""
    y = program.play(random_batches.Tfmini(), xs)
    first = tf.gradients(y, xs)
    grads = first + tf.gradients([grad * grad for grad in first], xs)
    values = run(tier, [y, *grads], dict(zip(xs, program.arrays, strict=True)))
    assert all(compatible(grad.shape, x.shape) for grad, x in zip(grads, xs * 2, strict=True))
    assert [value.shape for value in values[1:]] == [array.shape for array in program.arrays * 2]
    assert all(np.isfinite(value).all() for value in values)
    return values


@pytest.mark.parametrize("seed", range(8))
def test_gradients_do_not_depend_on_how_much_of_the_shapes_is_known(seed):
    program = random_batches.Program(seed, length=6)
    known = [tf.placeholder(tf.float64, array.shape) for array in program.arrays]
    wanted = batch_derivatives(program, known, "interpreter")
    assert_close(batch_derivatives(program, program.placeholders(), "interpreter"), wanted, rtol=1e-9, atol=1e-10)


@pytest.mark.peers
@pytest.mark.parametrize("seed", range(30))
def test_pytorch_agrees_on_batches_and_masks(seed):
    import torch

    program = random_batches.Program(seed)
    xs = [torch.tensor(array, requires_grad=True) for array in program.arrays]
    y = program.play(random_batches.Torch(torch), xs)
    first = torch.autograd.grad(y, xs, create_graph=True)
    second = torch.autograd.grad(sum((grad * grad).sum() for grad in first), xs)
    got = batch_derivatives(program, program.placeholders(), "interpreter" if seed % 4 else "numpy")
    assert_close(got, [value.detach().numpy() for value in (y, *first, *second)], rtol=1e-7, atol=1e-8)
