"""Arrays as pictures: from values to levels, from levels to a theme's colours, and from those to a PNG file."""

import struct
import zlib

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.scene import Bounds, Box, Group, Image, Label
from tfmini.draw.text import number, typeset
from tfmini.draw.themes import Scale, Theme, channels

_SHARP = 128  # pixels a side, from which a viewer that smooths images no longer blurs their squares much


def limits(values: Array, scale: Scale) -> tuple[float, float]:
    """The values at the two ends of a scale. 0 is the middle of "signed", and the start of "heat" if it can be."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if scale == "signed":
        return -(reach := max(-low, high) or 1.0), reach
    low = min(low, 0.0) if scale == "heat" or low == high else low
    return low, high if high > low else low + 1


def image(values: Array, bounds: Bounds, scale: Scale = "grey", ends: tuple[float, float] | None = None) -> Image:
    """`values`, [rows, columns] or [rows, columns, 1 or 3], filling `bounds`. Images that share `ends` compare."""
    values = np.asarray(values, float)
    values = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
    low, high = ends or limits(values, scale)
    levels = np.clip((np.nan_to_num(values, posinf=high, neginf=low) - low) / (high - low), 0, 1)
    return Image(*bounds.centre, bounds.width, bounds.height, levels, scale)


def colour_bar(scale: Scale, ends: tuple[float, float], size: float = 14, length: float = 120) -> Group:
    """A level legend around (0, 0), with a number at each end."""
    low, high = (typeset(number(end, 2), size=size) for end in ends)
    bar = Image(0, 0, length, 10, np.linspace(0, 1, 64)[None], scale)
    labels = [Label(side * (length + text.width + 10) / 2, 0, text) for side, text in ((-1, low), (1, high))]
    return Group([bar, Box(0, 0, length, 10, "note", line=0.5, corner=0), *labels], "legend")


def pixels(item: Image, theme: Theme) -> Array:
    """Bytes of [rows, columns, 3]."""
    if item.levels.ndim == 3:
        return np.rint(255 * item.levels).astype(np.uint8)
    stops = np.array([channels(colour) for colour in theme.scale(item.scale)])
    places = np.linspace(0, 1, len(stops))
    return np.rint(np.stack([np.interp(item.levels, places, one) for one in stops.T], -1)).astype(np.uint8)


def to_png(item: Image, theme: Theme) -> bytes:
    """Small images have their pixels repeated, since not every program can be told to keep them sharp."""
    colours = pixels(item, theme)
    for axis in (0, 1):
        colours = colours.repeat(-(-_SHARP // colours.shape[axis]), axis)
    height, width, _ = colours.shape
    rows = np.pad(colours.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with its filter: none
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 3), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
