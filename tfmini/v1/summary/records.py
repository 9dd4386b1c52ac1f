"""Summary ops. Their values are plain Python objects, so that a program runs without TensorBoard's libraries."""

import math
import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import NonFiniteError, ShapeError
from tfmini.graph import Node, dtypes, op
from tfmini.graph.shapes import Shape, is_known, show
from tfmini.v1.framework.graph import GraphKeys, get_default_graph, graph_of
from tfmini.v1.framework.messages import Repeated
from tfmini.v1.framework.nests import as_list
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.framework.wrapping import node_of

__all__ = ["Summary", "histogram", "image", "merge", "merge_all", "scalar", "text"]
_FRACTIONS = np.arange(1, 31) / 30  # of a histogram's range, at which its buckets end


@dataclass
class SummaryValue:
    """One tagged entry: a number, the fields of a histogram, an image of bytes [height, width, channels], or text."""

    tag: str = ""
    simple_value: float = 0.0
    histo: dict[str, Any] | None = None
    image: Array | None = None
    text: Array | None = None


class Summary:
    """What running a summary gives. Or make one: `Summary(value=[Summary.Value(tag=, simple_value=)])`."""

    Value = SummaryValue

    def __init__(self, value: Iterable[Any] = ()) -> None:
        self.value = Repeated(SummaryValue, value)

    def SerializeToString(self) -> "Summary":
        """A copy, which stands for TensorFlow's bytes: `add_summary` and `ParseFromString` take it."""
        return Summary(self.value)

    def __add__(self, other: "Summary | bytes") -> "Summary":
        """The entries of both, as joining TensorFlow's bytes gives. A sum may start from empty bytes."""
        return Summary([*self.value, *(() if other == b"" else other.value)])  # type: ignore[union-attr]

    __radd__ = __add__

    def ParseFromString(self, summary: "Summary") -> None:
        """Take the entries of a summary that a run gave."""
        self.value = Repeated(SummaryValue, summary.value)

    @classmethod
    def FromString(cls, summary: "Summary") -> "Summary":
        """A copy of a summary that a run gave."""
        return cls(summary.value)

    def __repr__(self) -> str:
        return f"<Summary of {', '.join(value.tag for value in self.value)}>"


def _histogram(values: Array, tag: str) -> SummaryValue:
    flat = np.sort(values, None).astype(float)  # a NaN comes last
    low, high = (flat.item(0), flat.item(-1)) if flat.size else (0.0, 0.0)
    if not math.isfinite(high - low):
        raise NonFiniteError(f"Nan or infinity in summary histogram for: {tag}")
    limits = _FRACTIONS * (high - low) + low
    ends = [*flat.searchsorted(limits[:-1]).tolist(), flat.size]
    counts = list(map(operator.sub, ends, [0, *ends]))
    kept = list(map(operator.or_, counts, [*counts[1:], 0]))  # empty buckets merge
    totals = {"min": low, "max": high, "num": flat.size, "sum": float(flat.sum()), "sum_squares": float(flat.dot(flat))}
    buckets = {"bucket_limit": list(compress(limits.tolist(), kept)), "bucket": list(compress(counts, kept))}
    return SummaryValue(tag, histo=totals | buckets)


def _pixels(picture: Array) -> Array:
    """Floats are scaled to fill 0 to 255; if any is negative, 0 becomes mid-grey."""
    if picture.dtype == np.uint8:
        return picture.copy()
    largest = float(np.abs(picture).max(initial=0)) or 1.0
    return (picture * (127 / largest) + 128 if (picture < 0).any() else picture * (255 / largest)).astype(np.uint8)


def _summarised(x: Shape, kind: str, **_: Any) -> Shape:
    if kind == "scalar" and is_known(x) and set(x or ()) - {1}:
        raise ShapeError(f"a scalar summary takes one number, not {show(x)}")
    if kind == "image" and x is not None and (len(x) != 4 or x[3] not in (1, 3, 4, None)):
        raise ShapeError(f"an image summary takes [batch, height, width, 1, 3 or 4 channels], not {show(x)}")
    return ()


@op(takes=dtypes.OTHER, returns=dtypes.text, family="plumbing", hidden=True, shape=_summarised)
def _summary(x: Array, *, kind: str, tag: str, most: int) -> Any:
    x = np.asarray(x)
    if kind == "image":
        tags = [f"{tag}/image/{place}" for place in range(most)] if most > 1 else [f"{tag}/image"]
        return Summary(SummaryValue(name, image=_pixels(picture)) for name, picture in zip(tags, x, strict=False))
    if kind == "text":
        return Summary([SummaryValue(tag, text=x.copy())])
    return Summary([SummaryValue(tag, float(x.item())) if kind == "scalar" else _histogram(x, tag)])


@op(takes=dtypes.OTHER, returns=dtypes.text, family="plumbing", hidden=True, shape=lambda *_: ())
def _merge_summaries(*summaries: Array) -> Any:
    return Summary([value for summary in summaries for value in np.asarray(summary).item().value])


def _summarise(kind: str, name: str, tensor: Any, collections: Any, family: str | None, most: int = 0) -> Tensor:
    def build(x: Any) -> Node:
        return _summary(node_of(x), kind=kind, tag=f"{family}/{full}" if family else full, most=most)

    graph, clean = graph_of([tensor]), re.sub(r"[^-/\w.]", "_", name).strip("/")
    full = graph.claim(f"{family}/{clean}" if family else clean)
    with graph.backstage():
        summary = graph.apply(f"{full}/", None, build, tensor)
    graph.add_to_collections([GraphKeys.SUMMARIES] if collections is None else collections, summary)
    return summary


def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A summary of one number."""
    return _summarise("scalar", name, tensor, collections, family)


def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """A summary of how the values are spread."""
    return _summarise("histogram", name, values, collections, family)


def image(name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None) -> Tensor:
    """A summary of the first pictures in [batch, height, width, channels]."""
    return _summarise("image", name, tensor, collections, family, max_outputs)


def text(name: str, tensor: Any, collections: Any = None) -> Tensor:
    """A summary of text."""
    return _summarise("text", name, tensor, collections, None)


def merge(inputs: Any, collections: Any = None, name: str | None = None) -> Tensor:
    """Several summaries as one."""
    graph = graph_of([inputs])
    with graph.backstage():
        merged = graph.apply("Merge/MergeSummary", name, _merge_summaries, *as_list(inputs))
    graph.add_to_collections(collections, merged)
    return merged


def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Tensor | None:
    """All the summaries made so far as one, or None if there are none."""
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None
