"""The ONNX forms of convolution and pooling.

ONNX's own operators want the channels first, and ONNX Runtime has them only for float32. For float64, and for
gradients, the windows are written out by Gather, and put back by ScatterElements.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.graph import OPS
from tfmini.graph.dtypes import float32, int32
from tfmini.graph.shapes import is_known
from tfmini.io.onnx_export.builder import OnnxBuilder, OnnxValue
from tfmini.ops.convolution import LETTERS, convolution, kernel_gradient, spread_lengths, transposed_convolution
from tfmini.ops.pooling import at_maxima, avg_unpool, cell_axes, max_unpool, pool_window
from tfmini.ops.sliding import Window


def _window_of(kernels: OnnxValue, **slide: Any) -> Window:
    if not is_known(size := kernels.shape and kernels.shape[:-2]):
        raise UnsupportedError("the size of its kernels must be known")
    return Window(size, **slide)  # type: ignore[arg-type]


def _fixed_pads(x: OnnxValue, window: Window) -> list[int] | None:
    """All margins before and then all after, unless they depend on the lengths in a run."""
    lengths = (x.shape or ())[1:-1]
    if not lengths or not is_known(lengths):
        if window.padding == "same" and max(window.strides) > 1:
            return None
        lengths = window.spans  # any will do
    return [margin[side] for side in (0, 1) for margin in window.margins(lengths)]


def _padded(g: OnnxBuilder, x: OnnxValue, window: Window, fill: float = 0) -> OnnxValue:
    if (pads := _fixed_pads(x, window)) is None:
        rest = g.Mod(g.Shape(x, start=1, end=-1) - 1, window.strides)
        totals = g.Max([span - 1 for span in window.spans] - rest, 0)
        pads = g.Concat(totals / 2, totals - totals / 2, axis=0)  # type: ignore[assignment]
    return g.Pad(x, pads, fill, list(range(1, len(window.size) + 1)))


def _cut(g: OnnxBuilder, x: OnnxValue, window: Window, fill: float = 0) -> OnnxValue:
    """`Window.cut`"""
    x, rank = _padded(g, x, window, fill), len(window.size)
    for axis in reversed(range(rank)):
        end = g.Gather(g.Shape(x), np.array(axis + 1)) - (window.spans[axis] - 1)
        starts = g.Unsqueeze(g.Range(0, end, window.strides[axis]), [1])
        x = g.Gather(x, starts + list(range(0, window.spans[axis], window.dilation[axis])), axis=axis + 1)
    return g.Transpose(x, perm=[0, *range(1, 2 * rank, 2), *range(2, 2 * rank + 1, 2), 2 * rank + 1])


def _pasted(g: OnnxBuilder, patches: OnnxValue, window: Window, shape: OnnxValue) -> OnnxValue:
    """`Window.paste`: number the cells from 1, cut those numbers, and add each value at its own. Padding is 0."""
    end = g.ReduceProd(shape, keepdims=0) + 1
    places = _cut(g, g.Reshape(g.Range(1, end, 1), shape), window)
    zeros, values = g.Expand(np.zeros((), patches.dtype), g.Reshape(end, [1])), g.Expand(patches, g.Shape(places))
    sums = g.ScatterElements(zeros, g.Reshape(places, [-1]), g.Reshape(values, [-1]), reduction="add")
    return g.Reshape(g.Slice(sums, [1], g.Reshape(end, [1])), shape)


def _channels_first(g: OnnxBuilder, operator: str, x: OnnxValue, *kernels: OnnxValue, **attrs: Any) -> OnnxValue:
    """One of ONNX's own operators."""
    rank = len(attrs["strides"])
    kernels = tuple(g.Transpose(one, perm=[rank + 1, rank, *range(rank)]) for one in kernels)
    y = getattr(g, operator)(g.Transpose(x, perm=[0, rank + 1, *range(1, rank + 1)]), *kernels, **attrs)
    return g.Transpose(y, perm=[0, *range(2, rank + 2), 1])


# Convolution


def _product(g: OnnxBuilder, template: str, a: OnnxValue, b: OnnxValue, window: Window, groups: int) -> OnnxValue:
    """One of the three products of windows, kernels and results, with the channels split into groups."""
    a, b = (g.Reshape(x, g.Concat(g.Shape(x, end=-1), [groups], g.Shape(x, start=-1) / groups, axis=0)) for x in (a, b))
    y = g.Einsum(a, b, equation=template.format(*LETTERS[len(window.size)]))
    return g.Reshape(y, g.Concat(g.Shape(y, end=-2), g.Shape(y, start=-1) * groups, axis=0))


def _convolution(g: OnnxBuilder, x: OnnxValue, kernels: OnnxValue, groups: int, **slide: Any) -> OnnxValue:
    window = _window_of(kernels, **slide)
    if x.dtype != float32:
        return _product(g, "{0},{1}->{2}", _cut(g, x, window), kernels, window, groups)
    pads = _fixed_pads(x, window)
    attrs = {"kernel_shape": window.size, "strides": window.strides, "dilations": window.dilation, "group": groups}
    return _channels_first(g, "Conv", x if pads else _padded(g, x, window), kernels, pads=pads, **attrs)


def _transposed(
    g: OnnxBuilder, y: OnnxValue, kernels: OnnxValue, *like: OnnxValue, groups: int, output_padding: Any, **slide: Any
) -> OnnxValue:
    window = _window_of(kernels, **slide)
    # Each length is the stride times the places, plus a constant. Find that from places that are surely enough.
    many = 1 + sum(map(sum, window.margins(window.spans)))
    lengths = spread_lengths([many] * len(window.size), window, output_padding)
    beyond = [length - (many - 1) * stride for length, stride in zip(lengths, window.strides, strict=True)]
    if like or y.dtype != float32:
        space = (g.Shape(y, start=1, end=-1) - 1) * window.strides + beyond
        channels = g.Shape(kernels, start=-2, end=-1) * groups
        shape = g.Shape(like[0]) if like else g.Concat(g.Shape(y, end=1), space, channels, axis=0)
        return _pasted(g, _product(g, "{2},{1}->{0}", y, kernels, window, groups), window, shape)
    before = [margin[0] for margin in window.margins(lengths)]
    excess = [span - first - last for span, first, last in zip(window.spans, before, beyond, strict=True)]
    attrs = {"kernel_shape": window.size, "strides": window.strides, "dilations": window.dilation, "group": groups}
    ends = {"pads": before + [max(cells, 0) for cells in excess], "output_padding": [max(-one, 0) for one in excess]}
    return _channels_first(g, "ConvTranspose", y, kernels, **attrs, **ends)


def _kernel_gradient(g: OnnxBuilder, x: OnnxValue, y: OnnxValue, like: OnnxValue, groups: int, **slide: Any) -> Any:
    window = _window_of(like, **slide)
    return _product(g, "{0},{2}->{1}", _cut(g, x, window), y, window, groups)


# Pooling


def _pooled(g: OnnxBuilder, operator: str, x: OnnxValue, window: Window) -> OnnxValue:
    pads = _fixed_pads(x, window)
    if x.dtype == float32 and pads:
        return _channels_first(g, operator, x, kernel_shape=window.size, strides=window.strides, pads=pads)
    if operator == "MaxPool":
        return g.ReduceMax(_cut(g, x, window, -math.inf), cell_axes(window.size), keepdims=0)
    return _sums(g, _cut(g, x, window), window) / _counts(g, x, window)


def _sums(g: OnnxBuilder, patches: OnnxValue, window: Window) -> OnnxValue:
    return g.ReduceSum(patches, cell_axes(window.size), keepdims=0)


def _counts(g: OnnxBuilder, x: OnnxValue, window: Window) -> OnnxValue:
    return _sums(g, _cut(g, g.Expand(np.ones((), x.dtype), g.Shape(x)), window), window)


def _max_pool(g: OnnxBuilder, x: OnnxValue, **attrs: Any) -> OnnxValue:
    """ONNX Runtime may pass over a NaN."""
    window, is_nan = pool_window(**attrs), replace(g.IsNaN(x).to(float32), shape=x.shape)
    return g.Where(_pooled(g, "MaxPool", is_nan, window) > 0, math.nan, _pooled(g, "MaxPool", x, window))


def _winners(g: OnnxBuilder, x: OnnxValue, window: Window) -> OnnxValue:
    """True at the first maximum of each window."""
    patches, count = _cut(g, g.Max(x, np.finfo(x.dtype).min), window, -math.inf), math.prod(window.size)
    shape = g.Concat(g.Shape(patches, end=len(window.size) + 1), [count], g.Shape(patches, start=-1), axis=0)
    cells = g.Reshape(patches, shape)
    first = g.ArgMax(g.Where(g.IsNaN(cells), math.inf, cells), axis=-2).to(int32)
    return g.Reshape(first.equals(np.arange(count, dtype=int32)[:, None]), g.Shape(patches))


def _max_unpool(g: OnnxBuilder, y: OnnxValue, x: OnnxValue, **attrs: Any) -> OnnxValue:
    window = pool_window(**attrs)
    return _pasted(g, g.Where(_winners(g, x, window), g.Unsqueeze(y, cell_axes(window.size)), 0), window, g.Shape(x))


def _at_maxima(g: OnnxBuilder, values: OnnxValue, x: OnnxValue, **attrs: Any) -> OnnxValue:
    window = pool_window(**attrs)
    return _sums(g, g.Where(_winners(g, x, window), _cut(g, values, window), 0), window)


def _avg_unpool(g: OnnxBuilder, y: OnnxValue, like: OnnxValue, **attrs: Any) -> OnnxValue:
    window = pool_window(**attrs)
    return _pasted(g, g.Unsqueeze(y / _counts(g, like, window), cell_axes(window.size)), window, g.Shape(like))


convolution.onnx, transposed_convolution.onnx, kernel_gradient.onnx = _convolution, _transposed, _kernel_gradient
OPS["max_pool"].onnx, max_unpool.onnx, at_maxima.onnx = _max_pool, _max_unpool, _at_maxima
OPS["avg_pool"].onnx = lambda g, x, **attrs: _pooled(g, "AveragePool", x, pool_window(**attrs))
avg_unpool.onnx = _avg_unpool
