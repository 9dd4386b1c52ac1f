"""Sliding windows over NumPy arrays: the words in which convolutions, pooling and their gradients are written.

Images are [n, *space, channels], and their windows are [n, *places, *size, channels]. The compiler has a primitive
for each function here, so a forward that uses them says what is computed, and leaves the how to it.
"""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from numpy import ndarray as Array
from numpy.lib.stride_tricks import sliding_window_view

_AT_ONCE = 2**20  # elements of windows that are written out at a time


def traceable(function: Callable[..., Array]) -> Callable[..., Array]:
    """Let the compiler's stand-ins for arrays take over a call, as they do with NumPy's own functions."""

    @wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Array:
        for arg in args:
            if _is_stand_in(arg):
                return arg.__array_function__(dispatch, (type(arg),), args, kwargs)
        return function(*args, **kwargs)

    return dispatch


def _is_stand_in(arg: Any) -> bool:
    return hasattr(arg, "__array_function__") and not issubclass(type(arg), Array)


@traceable
def windows(x: Array, size: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> Array:
    """A view, with windows[n, h, w, i, j] = x[n, h × stride + i × dilation, w × stride + j × dilation]."""
    rank = len(size)
    spans = [(length - 1) * dilation + 1 for length, dilation in zip(size, dilations, strict=True)]
    every = sliding_window_view(x, spans, tuple(range(1, rank + 1)), writeable=x.flags.writeable)
    every = np.moveaxis(every, range(-rank, 0), range(rank + 1, 2 * rank + 1))
    return every[:, *(slice(None, None, step) for step in (*strides, *dilations))]


@traceable
def overlap_add(patches: Array, space: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> Array:
    """The reverse of `windows`: images of this height and width, with each patch added where its window lies."""
    rank = len(space)
    size = patches.shape[rank + 1 : 2 * rank + 1]
    images = np.zeros((len(patches), *space, *patches.shape[2 * rank + 1 :]), patches.dtype)
    places = windows(images, size, strides, dilations)
    for cell in np.ndindex(size):  # one cell of every window at a time, as those never overlap
        key = (*[slice(None)] * (rank + 1), *cell)
        places[key] += patches[key]
    return images


@traceable
def at_first_maximum(patches: Array, values: Array) -> Array:
    """Patches of zeros, with each of `values` [n, *places, channels] where its patch has its first maximum or NaN."""
    rank = patches.ndim - values.ndim
    size = patches.shape[rank + 1 : 2 * rank + 1]
    cells = patches.reshape(*values.shape[:-1], math.prod(size), values.shape[-1])
    routed = np.zeros(cells.shape, values.dtype)
    np.put_along_axis(routed, cells.argmax(-2, keepdims=True), values[..., None, :], -2)
    return routed.reshape(patches.shape)


@traceable
def contract(equation: str, a: Array, b: Array) -> Array:
    """np.einsum of two arrays. It writes windows out as a matrix, so it is given a few rows of `a` at a time."""
    of_a, of_b, of_result = equation.replace("->", ",").split(",")
    letter, rows = of_a[0], max(1, _AT_ONCE * len(a) // max(a.size, 1))
    parts = []
    for start in range(0, max(len(a), 1), rows):
        key = tuple(slice(start, start + rows) if own == letter else slice(None) for own in of_b)
        parts.append(np.einsum(equation, a[start : start + rows], b[key], optimize=True))
        if letter not in of_result:
            parts = [sum(parts)]
    return np.concatenate(parts, of_result.index(letter)) if letter in of_result else parts[0]


def in_small_batches(batched: int) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    """For a forward that makes patches: give it a few examples at a time of its first `batched` arguments."""

    def decorate(forward: Callable[..., Array]) -> Callable[..., Array]:
        @wraps(forward)
        def in_turn(*args: Any, **attrs: Any) -> Array:
            if any(map(_is_stand_in, args)) or not args[0].size:
                return forward(*args, **attrs)
            count = len(args[0])
            rows = max(1, _AT_ONCE // 16 * count // args[0].size)  # a window has some 16 cells
            batches = ([arg[start : start + rows] for arg in args[:batched]] for start in range(0, count, rows))
            return np.concatenate([forward(*batch, *args[batched:], **attrs) for batch in batches])

        return in_turn

    return decorate
