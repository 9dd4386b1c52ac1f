"""Data for class. All but `mnist` is made on the spot, as (X, y) with observations in rows, the same for one seed."""

from tfmini.datasets.handwriting import mnist
from tfmini.datasets.pictures import digits, shapes
from tfmini.datasets.points import blobs, circles, logic_gate, moons, noisy_curve, noisy_surface, quadrants, spirals
from tfmini.datasets.sequences import pad, recall, rhyme, sorting, waves, windows
from tfmini.datasets.splitting import split

# fmt: off
__all__ = [  # noqa: RUF022
    "blobs", "circles", "logic_gate", "moons", "noisy_curve", "noisy_surface", "quadrants", "spirals",
    "digits", "mnist", "shapes",
    "recall", "rhyme", "sorting", "waves",
    "pad", "split", "windows",
]
# fmt: on
