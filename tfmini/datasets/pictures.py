"""Small grey pictures, each drawn with a pen along a line that is turned, stretched and moved at random."""

import numpy as np
from numpy import ndarray as Array

from tfmini.arguments import number, whole_number
from tfmini.datasets.seeding import Data, generator_for


def digits(n: int = 1000, noise: float = 0.05, seed: int | None = 0, *, size: int = 28) -> Data:
    """The digits 0 to 9, white on black: X is [n × size × size × 1] in uint8. Nobody wrote them; `mnist` is real."""
    lines = [
        _arc(0, 0, 0.55, 1, 0, 360),
        [(-0.3, 0.6), (0.1, 1), (0.1, -1)],
        [*_arc(0, 0.5, 0.55, 0.5, 170, -30), (-0.6, -1), (0.6, -1)],
        [*_arc(0, 0.52, 0.5, 0.48, 160, -90), *_arc(0, -0.48, 0.58, 0.52, 90, -160)],
        [(0.3, -1), (0.3, 1), (-0.65, -0.35), (0.65, -0.35)],
        [(0.55, 1), (-0.4, 1), *_arc(0, -0.38, 0.6, 0.62, 140, -150)],
        [*_arc(0.4, -0.4, 0.95, 1.4, 90, 180), *_arc(0, -0.42, 0.55, 0.58, 180, 540)],
        [(-0.6, 1), (0.6, 1), (-0.2, -1)],
        [*_arc(0, 0.54, 0.45, 0.46, -90, 270), *_arc(0, -0.46, 0.56, 0.54, 90, 450)],
        [*_arc(0, 0.47, 0.52, 0.53, 0, 360), (0.35, -1)],
    ]
    return _drawn(lines, n, noise, seed, size, turn=15)


def shapes(n: int = 1000, noise: float = 0.05, seed: int | None = 0, *, size: int = 28) -> Data:
    """Outlines at any angle, labelled "circle", "cross", "square" or "triangle", in pictures like those of `digits`."""
    lines = {
        "circle": _arc(0, 0, 0.9, 0.9, 0, 360),
        "cross": [(-1, 0), (1, 0), (0, 0), (0, 1), (0, -1)],
        "square": _arc(0, 0, 1.1, 1.1, 0, 360, 4),
        "triangle": _arc(0, 0, 1.1, 1.1, 0, 360, 3),
    }
    X, y = _drawn([*lines.values()], n, noise, seed, size, turn=180)
    return X, np.array([*lines])[y]


def _arc(x: float, y: float, width: float, height: float, start: float, stop: float, pieces: int = 0) -> list:
    """Points on an ellipse around (x, y), between two angles in degrees."""
    angles = np.radians(np.linspace(start, stop, 1 + (pieces or int(abs(stop - start) // 30))))
    return list(zip(x + width * np.cos(angles), y + height * np.sin(angles), strict=True))


def _drawn(lines: list, n: int, noise: float, seed: int | None, size: int, turn: float) -> Data:
    """Points are complex numbers here, so that a product turns them."""
    generator, size, noise = generator_for(seed), whole_number("size", size, 8), number("noise", noise)
    y = generator.permutation(whole_number("n", n)) % len(lines)
    centres = np.linspace(-1, 1, size)
    pixels = (centres - 1j * centres[:, None]).reshape(-1, 1).astype(np.complex64)
    X = np.empty((len(y), size, size, 1), np.uint8)
    for picture, label in zip(X, y, strict=True):
        width, height, angle, pen = generator.uniform([0.5, 0.55, -turn, 0.06], [0.7, 0.7, turn, 0.11])
        points = np.array(lines[label]) @ [width, 1j * height] * np.exp(1j * np.radians(angle))
        points += generator.uniform(-0.15, 0.15, 2) @ [1, 1j]
        ink = (pen - _distances(pixels, points.astype(np.complex64))) * size / 2 + 0.5
        picture.flat[:] = np.round(255 * np.clip(np.clip(ink, 0, 1) + generator.normal(0, noise, ink.shape), 0, 1))
    return X, y


def _distances(pixels: Array, points: Array) -> Array:
    """From each pixel to the line through the points."""
    pieces, offsets = np.diff(points), pixels - points[:-1]
    along = np.clip((offsets * pieces.conj()).real / np.maximum(np.abs(pieces) ** 2, 1e-9), 0, 1)
    return np.abs(offsets - along * pieces).min(1)
