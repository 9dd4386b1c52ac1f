"""How every picture writes numbers, counts, lists, shapes and long names."""

import re
from collections.abc import Iterable

from tfmini.graph.shapes import Shape


def number(value: float, digits: int = 3) -> str:
    """A number as a slide shows it: about `digits` significant figures, a true minus, no trailing zeros."""
    whole = 10**digits - 0.5 <= abs(value) < 1e6
    text = f"{value:.0f}" if whole else f"{value + 0.0:.{digits}g}"
    return with_minus(re.sub(r"e\+?(-?)0*", r"e\1", text)).replace("inf", "∞").replace("nan", "NaN")


def with_minus(digits: str) -> str:
    """With the sign −, where Python writes a hyphen."""
    return digits.replace("-", "−")


def counted(count: int | str, noun: str) -> str:
    """As in "1 unit" and "1,024 units"; or with a letter for the count, "K units"."""
    amount = count if isinstance(count, str) else f"{count:,}"
    return f"{amount} {noun}" if count == 1 else f"{amount} {noun}s"


def listed(parts: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def times(sizes: Iterable[object]) -> str:
    """As in "28 × 28", with ? for a size that is not known."""
    return " × ".join("?" if size is None else str(size) for size in sizes)


def shape_text(shape: Shape) -> str:
    if shape is None:
        return "any shape"
    return f"[{times(shape)}]" if shape else "scalar"


def shortened(name: str, length: int) -> str:
    """On one line of at most `length` characters. The end stays, as it often tells names apart."""
    name = " ".join(name.split())
    return name if len(name) <= length else f"{name[: length - length // 3 - 1]}…{name[-(length // 3) :]}"
