"""Convolution and pooling of images, one cell at a time, as the definitions say."""

import itertools

import numpy as np


def cells(lengths, size, strides, margins, dilation=(1, 1)):
    """The number of places, and (place, cell of the window, cell of the image) for all that is not padding."""
    axes = []
    for length, count, stride, (before, after), gap in zip(lengths, size, strides, margins, dilation, strict=True):
        starts = range(-before, length + after - (count - 1) * gap, stride)
        triples = [(place, at, start + at * gap) for place, start in enumerate(starts) for at in range(count)]
        axes.append((len(starts), [triple for triple in triples if 0 <= triple[2] < length]))
    triples = itertools.product(*(triples for _, triples in axes))
    return [count for count, _ in axes], [tuple(zip(*both, strict=True)) for both in triples]


def _one_matrix(kernels, groups):
    """Kernels with groups, as plain ones that have zeros between the groups."""
    inputs, outputs = kernels.shape[-2:]
    return np.tile(kernels, (groups, 1)) * np.kron(np.eye(groups), np.ones((inputs, outputs // groups)))


def convolved(x, kernels, strides=(1, 1), margins=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    places, triples = cells(x.shape[1:3], kernels.shape[:2], strides, margins, dilation)
    y, kernels = np.zeros((len(x), *places, kernels.shape[-1])), _one_matrix(kernels, groups)
    for place, cell, source in triples:
        y[:, *place] += x[:, *source] @ kernels[cell]
    return y


def spread(y, kernels, lengths, strides, margins=((0, 0), (0, 0)), dilation=(1, 1), groups=1):
    kernels = _one_matrix(kernels, groups)
    x = np.zeros((len(y), *lengths, kernels.shape[-2]))
    for place, cell, source in cells(lengths, kernels.shape[:2], strides, margins, dilation)[1]:
        x[:, *source] += y[:, *place] @ kernels[cell].T
    return x


def pooled(reduce, x, size, strides, margins=((0, 0), (0, 0))):
    places, triples = cells(x.shape[1:3], size, strides, margins)
    y = np.zeros((len(x), *places, x.shape[-1]))
    for place in np.ndindex(*places):
        y[:, *place] = reduce([x[:, *source] for own, _, source in triples if own == place], 0)
    return y
