"""Convolution and pooling with TensorFlow's arguments. The engine takes the channels last, so others are moved."""

from collections.abc import Callable
from typing import Any

from tfmini import ops
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph import Node, is_node
from tfmini.graph.shapes import same
from tfmini.ops import convolution as engine
from tfmini.ops.shaping import length
from tfmini.ops.sliding import Window, batch_shape, per_axis, sliding
from tfmini.v1.framework.layer import outline
from tfmini.v1.framework.wrapping import Function, fixed, named_after, node_of, sizes_of, tensor_op
from tfmini.v1.ops.checks import checked, with_rank_of

_LAST, _FIRST = (None, "NHWC", "NWC", "channels_last"), ("NCHW", "NCW", "channels_first")


def channel_axis(data_format: str | None) -> int:
    if data_format not in (*_LAST, *_FIRST):
        raise ArgumentError.unknown("data_format", data_format, [*_LAST[1:], *_FIRST])
    return 1 if data_format in _FIRST else -1


def _slid(build: Callable[..., Node], x: Any, rank: int, data_format: str | None, *settings: Any) -> Node:
    """`build(x, *settings)`, with the channels last in x and in each setting that lists all axes."""
    is_first, order = channel_axis(data_format) == 1, [0, *range(2, rank + 2), 1]

    def moved(setting: Any) -> Any:
        sizes: Any = 1 if setting is None else fixed(setting, "sizes of a window")
        count = len(sizes) if isinstance(sizes, list | tuple) else 0
        return sizes[0] if count == 1 else [sizes[axis] for axis in order] if is_first and count == rank + 2 else sizes

    y = build(ops.transpose(x, order) if is_first else x, *map(moved, settings))
    return ops.transpose(y, [0, rank + 1, *range(1, rank + 1)]) if is_first else y


@tensor_op("BiasAdd")
def bias_add(value: Any, bias: Any, data_format: str | None = None) -> Node:
    """value + bias, where the bias is a vector with a number for each channel."""
    axis = channel_axis(data_format)
    total = ops.add(value, bias if axis == -1 else with_rank_of(bias, node_of(value)[0]))
    same(node_of(bias).shape if axis == 1 else total.inputs[1].shape, ((total.inputs[0].shape or [None] * 2)[axis],))
    return total


@tensor_op("convolution")
def convolution(
    input: Any, filter: Any, padding: Any, strides: Any = None, dilation_rate: Any = None, name: Any = None,
    data_format: str | None = None,
) -> Node:  # fmt: skip
    """`conv1d` or `conv2d`, by the number of the filter's axes."""
    shape: Any = (filter if is_node(filter) else node_of(filter)).shape
    if len(shape or ()) not in (3, 4):
        raise UnsupportedError(f"tfmini.v1 convolves along one axis or two, so not with a filter of shape {shape}")
    return _convolved(len(shape) - 2, input, filter, data_format, strides, padding, dilation_rate)


def _convolved(rank: int, x: Any, kernels: Any, data_format: str | None, *slide: Any, groups: int = 1) -> Node:
    """`slide` is the strides, the padding and the dilation."""
    if slide[1] is None:
        raise ArgumentError('a convolution needs its padding, "SAME" or "VALID"')
    convolve = ops.conv1d if rank == 1 else ops.conv2d
    return _slid(lambda x, *slide: convolve(x, kernels, *slide, groups=groups), x, rank, data_format, *slide)  # type: ignore[misc]


@tensor_op("conv1d")
def conv1d(
    value: Any, filters: Any, stride: Any = None, padding: Any = None, use_cudnn_on_gpu: Any = None,
    data_format: str | None = None, name: Any = None, *, dilations: Any = None,
) -> Node:  # fmt: skip
    """Slide filters [width, in, out] along sequences [n, steps, in]."""
    return _convolved(1, value, filters, data_format, stride, padding, dilations)


@tensor_op("Conv2D")
def conv2d(
    input: Any, filter: Any, strides: Any = None, padding: Any = None, use_cudnn_on_gpu: Any = True,
    data_format: str = "NHWC", dilations: Any = None,
) -> Node:  # fmt: skip
    """Slide a filter [height, width, in, out] over images [n, height, width, in]."""
    return _convolved(2, input, filter, data_format, strides, padding, dilations)


@tensor_op("convolution")
def atrous_conv2d(value: Any, filters: Any, rate: Any, padding: Any) -> Node:
    """`conv2d` with the filter's cells `rate` apart."""
    return _convolved(2, value, filters, None, 1, padding, rate)


@tensor_op("depthwise")
def depthwise_conv2d(
    input: Any, filter: Any, strides: Any, padding: Any, rate: Any = None, name: Any = None, data_format: Any = None
) -> Node:
    """Each channel convolved by itself, with its part of a filter [height, width, in, multiplier]."""
    *size, channels, multiplier = fixed(ops.shape(filter), "shape of the filter")
    kernels = ops.reshape(filter, [*size, 1, channels * multiplier])
    return _convolved(2, input, kernels, data_format, strides, padding, rate, groups=channels)


@tensor_op("separable_conv2d")
def separable_conv2d(
    input: Any, depthwise_filter: Any, pointwise_filter: Any, strides: Any, padding: Any, rate: Any = None,
    name: Any = None, data_format: Any = None,
) -> Node:  # fmt: skip
    """`depthwise_conv2d`, and then a 1 × 1 convolution that mixes the channels."""
    spread = depthwise_conv2d(input, depthwise_filter, strides, padding, rate, data_format=data_format)
    return _convolved(2, spread, pointwise_filter, data_format, 1, "valid", 1)


@tensor_op("conv2d_transpose")
def conv2d_transpose(
    value: Any, filter: Any, output_shape: Any, strides: Any, padding: Any = "SAME", data_format: str = "NHWC",
    name: Any = None, *, dilations: Any = None,
) -> Node:  # fmt: skip
    """The transpose of `conv2d` on images of `output_shape`, so the filter is [height, width, out, in].

    Without an `output_shape`, the images grow by the factor `strides`.
    """

    def build(y: Any, strides: Any, padding: Any, dilation: Any) -> Node:
        usual = ops.conv2d_transpose(y, filter, strides, padding, dilation)
        if output_shape is None:
            return usual
        (y, kernels), sizes = usual.inputs, sizes_of(output_shape)
        if isinstance(sizes, list | tuple) and isinstance(sizes[0], int) and sizes[0] < 0:
            sizes = [length(y, 0), *sizes[1:]]
        like = ops.broadcast_to(ops.zeros([], y.dtype), sizes)  # only its shape counts
        like = ops.transpose(like, [0, 2, 3, 1]) if channel_axis(data_format) == 1 else like
        slide = sliding(2, strides, padding, dilation)
        window = Window(tuple(fixed(ops.shape(kernels), "shape of the filter")[:2]), **slide)
        same(window.places(batch_shape(like.shape, 2)[1:3]), batch_shape(y.shape, 2)[1:3])
        fits = ops.equal(ops.shape(y)[1:3], _places(window, ops.shape(like)[1:3]))
        like = checked(like, fits, message="convolving images of this output_shape would not give the input's size")
        return engine.transposed_convolution(y, kernels, like, **slide, groups=1)

    return _slid(build, value, 2, data_format, strides, padding, dilations)


def _places(window: Window, lengths: Node) -> Node:
    """`window.places`, for lengths that only the run settles."""
    margins = window.margins([1, 1])
    spare = [-1 if window.padding == "same" else sum(margins[axis]) - window.spans[axis] for axis in (0, 1)]
    return (lengths + spare) // window.strides + 1


def _pooling(kind: str, pool: Function, rank: int) -> Function:
    def pooling(value: Any, ksize: Any, strides: Any, padding: Any, data_format: str | None = None) -> Node:
        def build(x: Any, size: Any, *slide: Any) -> Node:
            size = per_axis("the pool's size", size, rank)
            if pool is ops.max_pool and is_node(x) and x.dtype.kind in "iu":  # the engine pools only floats
                return ops.cast(pool(ops.cast(x, "float64"), size, *slide), x.dtype)
            return pool(x, size, *slide)

        return _slid(build, value, rank, data_format, ksize, strides, padding)

    return tensor_op(kind)(named_after(pool, pooling))


max_pool1d, avg_pool1d = _pooling("MaxPool1d", ops.max_pool, 1), _pooling("AvgPool1D", ops.avg_pool, 1)
max_pool = max_pool2d = _pooling("MaxPool", ops.max_pool, 2)
avg_pool = avg_pool2d = _pooling("AvgPool", ops.avg_pool, 2)


@tensor_op("LRN")
def local_response_normalization(
    input: Any, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Node:
    """x / (bias + alpha × Σx²)^beta, where the sum is over the channels within `depth_radius` of each."""
    x = node_of(input)
    channels = ops.range(batch_shape(x.shape, 2)[-1] or length(x, 3))
    is_near = abs(channels[:, None] - channels[None]) <= int(depth_radius)
    y = x * (bias + alpha * (ops.square(x) @ ops.cast(is_near, x.dtype))) ** -beta
    outline("LocalResponseNormalization", x, y)
    return y


lrn = local_response_normalization

__all__ = [
    "atrous_conv2d", "avg_pool", "avg_pool1d", "avg_pool2d", "bias_add", "conv1d", "conv2d", "conv2d_transpose",
    "convolution", "depthwise_conv2d", "local_response_normalization", "lrn", "max_pool", "max_pool1d", "max_pool2d",
    "separable_conv2d",
]  # fmt: skip
