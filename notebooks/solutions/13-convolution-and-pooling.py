"""Solutions for 13-convolution-and-pooling.ipynb."""

import numpy as np

# %% 13.1
# Each cell is twice its window's upper left pixel, less the lower left, plus the lower right.
feature_map = [[2 - 0 + 3, 4 - 3 + 1], [0 - 2 + 1, 6 - 1 + 4]]
side = (32 + 2 * 1 - 5) // 2 + 1


# %% 13.2
def convolve(picture, kernel):
    height, width = kernel.shape
    result = np.zeros((picture.shape[0] - height + 1, picture.shape[1] - width + 1))
    for i, j in np.ndindex(result.shape):
        result[i, j] = np.sum(picture[i : i + height, j : j + width] * kernel)
    return result


# %% 13.3
def unpool(picture, grad):
    result = np.zeros(picture.shape)
    for i, j in np.ndindex(grad.shape):
        rows, columns = slice(2 * i, 2 * i + 2), slice(2 * j, 2 * j + 2)
        window = picture[rows, columns]
        result[rows, columns] = grad[i, j] * (window == window.max())
    return result
