"""`tf.random`. A seed repeats tfmini's own numbers, which are not TensorFlow's."""

from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError
from tfmini.graph import Node
from tfmini.graph.dtypes import float32, int64
from tfmini.layers.dropout import dropout
from tfmini.v1.framework.dtypes import numpy_dtype
from tfmini.v1.framework.graph import get_default_graph, graph_of
from tfmini.v1.framework.wrapping import fixed, node_of, scalar, sizes_of, tensor_op


def set_random_seed(seed: int | None) -> None:
    """Make the random ops that are added to the default graph from now on repeat in every session."""
    get_default_graph().seed = seed


@tensor_op("random_normal")
def random_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = float32, seed: Any = None) -> Node:
    """New normally distributed numbers in each run."""
    return ops.random_normal(sizes_of(shape), mean, stddev, numpy_dtype(dtype), seed)


@tensor_op("truncated_normal")
def truncated_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = float32, seed: Any = None) -> Node:
    """As `random_normal`, but a number more than two deviations from the mean is drawn again."""
    return ops.truncated_normal(sizes_of(shape), mean, stddev, numpy_dtype(dtype), seed)


@tensor_op("random_uniform")
def random_uniform(shape: Any, minval: Any = 0, maxval: Any = None, dtype: Any = float32, seed: Any = None) -> Node:
    """New numbers in each run, spread evenly from `minval` up to, but without, `maxval`."""
    if maxval is None and numpy_dtype(dtype).kind != "f":
        raise ArgumentError("random_uniform needs a maxval to draw integers")
    return ops.random_uniform(sizes_of(shape), minval, 1 if maxval is None else maxval, numpy_dtype(dtype), seed)


@tensor_op("RandomShuffle")
def random_shuffle(value: Any, seed: Any = None) -> Node:
    """The rows in a new order in each run."""
    return ops.random_shuffle(value, seed)


@tensor_op("random_crop")
def random_crop(value: Any, size: Any, seed: Any = None) -> Node:
    """A block of `size` elements, at a new place in each run."""
    value, sizes = node_of(value), fixed(size, "size")
    starts = ops.random_uniform([len(sizes)], 0, ops.shape(value) - sizes + 1, "int32", seed)
    return ops.reshape(value[tuple(slice(start, start + n) for start, n in zip(starts, sizes, strict=True))], sizes)


@tensor_op("multinomial")
def multinomial(logits: Any, num_samples: Any, seed: Any = None, name: Any = None, output_dtype: Any = None) -> Node:
    """For each row of logits, `num_samples` class numbers, drawn with the probabilities softmax(row)."""
    classes = ops.multinomial(logits, fixed(num_samples, "number of samples"), seed)
    return ops.cast(classes, int64 if output_dtype is None else numpy_dtype(output_dtype))


def dropped(x: Any, rate: Any, keep_prob: Any, noise_shape: Any, training: Any, seed: Any, name: str | None) -> Any:
    def build(x: Any, rate: Any, keep_prob: Any, noise_shape: Any, training: Any) -> Node:
        x, rate = node_of(x), 1 - scalar(keep_prob) if rate is None else scalar(rate)
        settings = rate, scalar(training), seed, name or "dropout"
        if noise_shape is None or training is False:
            return dropout(x, *settings)
        sizes = [ops.shape(x)[at] if size is None else size for at, size in enumerate(sizes_of(noise_shape))]
        return x * dropout(ops.ones(sizes, x.dtype), *settings)

    return graph_of([x]).call(build, x, rate, keep_prob, noise_shape, training)


def _categorical(logits: Any, num_samples: Any, dtype: Any = None, seed: Any = None, name: str | None = None) -> Any:
    """`tf.random.categorical`, the newer name for `multinomial`."""
    return multinomial(logits, num_samples, seed, name=name, output_dtype=dtype)


__all__ = [
    "multinomial", "random_crop", "random_normal", "random_shuffle", "random_uniform", "set_random_seed",
    "truncated_normal",
]  # fmt: skip
