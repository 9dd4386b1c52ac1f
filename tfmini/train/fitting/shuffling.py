"""The order of the rows in each epoch."""

import numpy as np
from numpy import ndarray as Array


def shuffled(seed: int, first_epoch: int, epochs: int, rows: int) -> Array:
    """A permutation of the rows for each epoch. It depends on the seed and the epoch's number, and on no earlier call.

    Each row's number goes in the low bits of a random key, so that one sort shuffles all the epochs.
    """
    dtype = np.dtype("<u4" if rows <= 1 << 12 else "<u8")  # at least 20 random bits, so that ties are rare
    draws = -(-rows * dtype.itemsize // 8)
    stream = np.random.PCG64(seed)
    stream.advance(first_epoch * draws)
    keys = stream.random_raw((epochs, draws)).view(dtype)[:, :rows]
    low = dtype.type((1 << (rows - 1).bit_length()) - 1)
    keys &= ~low
    keys |= np.arange(rows, dtype=dtype)
    keys.sort()
    return np.bitwise_and(keys, low, dtype=np.intp, casting="unsafe")
