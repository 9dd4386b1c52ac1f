"""What all generated sets share: they are (X, y), and the same for one seed."""

import numpy as np

from tfmini.arguments import whole_number

Data = tuple[np.ndarray, np.ndarray]


def generator_for(seed: int | None) -> np.random.Generator:
    return np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
