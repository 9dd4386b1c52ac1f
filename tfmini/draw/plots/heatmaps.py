"""Tables in colour: attention between tokens, and a confusion matrix."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.arguments import index, token_names
from tfmini.draw.gridview.finding import attention_at
from tfmini.draw.plots.canvas import Look, literal, one_or_all, palette, panels, prepare
from tfmini.draw.plots.images import show
from tfmini.draw.plots.points import in_order
from tfmini.draw.plots.predicting import is_function
from tfmini.draw.text import shortened
from tfmini.draw.values.source import Source
from tfmini.errors import ArgumentError, DataError
from tfmini.graph import topological_order
from tfmini.io.subject import as_subject
from tfmini.runtime import Session
from tfmini.train.data.tables import as_array, is_missing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED, _MOST_NUMBERED, _MOST_CLASSES = 24, 12, 1000
_LONGEST_NAME = 16


def attention(
    model: Any,
    inputs: Any = None,
    tokens: Any = None,
    *,
    layer: Any = None,
    head: int | None = None,
    observation: int = 0,
    session: Session | None = None,
    feed_dict: Mapping[Any, Any] | None = None,
    theme: Look = None,
    ax: Any = None,
) -> Any:
    """Show how much each query takes from each key, for one observation, with the heads side by side.

    >>> tf.plot.attention(net, ids[0], "the cat sat down")

    model:  a network, whose `layer` is by default the first with attention; a node with its `session`;
            or the weights themselves, as an array of [queries, keys] or [heads, queries, keys].
    inputs: one observation; or several, of which `observation` is shown.
    tokens: their names, as a list or a sentence; a pair of those if the keys are not the queries.
    head:   the only one to show, counted from 0.
    """
    if isinstance(model, np.ndarray | list):
        heads = as_array(model, "the weights").astype(float)
        if heads.ndim not in (2, 3) or inputs is not None:
            raise ArgumentError("weights are [queries, keys] or [heads, queries, keys], and their names go in tokens=")
    else:
        source = Source(model, session, feed_dict, inputs)
        nodes = topological_order(source.outputs) if layer is None else source.nodes_of(source.call(layer))
        if not (found := next(filter(None, map(attention_at, nodes)), None)):
            raise ArgumentError(f"there is no attention in this {'model' if layer is None else 'layer'}")
        source.keep_one(observation)
        (heads,) = source.run([found.weights])
        if heads.ndim > 2:
            heads = heads[0 if source.predictor else index("observation", observation, len(heads))]
    heads = heads.reshape(-1, *heads.shape[-2:])
    chosen = range(len(heads)) if head is None else [index("head", head, len(heads))]
    queries, keys = token_names(tokens, *heads.shape[1:])
    axes = panels(ax, len(chosen), theme, (5.4, 4.4))
    are_own = ax is None
    for ax, at in zip(axes, chosen, strict=True):
        prepare(ax, theme, "key", "query", f"Head {at}" if len(heads) > 1 else "Attention weights")
        words = np.char.mod("%.2f", heads[at]) if max(heads.shape[1:]) <= (9 if len(axes) == 1 else 6) else None
        _table(ax, heads[at], words, queries, keys, heads.max(initial=0, where=np.isfinite(heads)))
        if are_own:  # the names are the same for every head
            ax.label_outer()
    return one_or_all(axes)


def confusion_matrix(model: Any, X: Any, y: Any = None, *, theme: Look = None, ax: Axes | None = None) -> Axes:
    """Count the rows of each true class by the class that is predicted. A cell's colour is its share of its row.

    >>> tf.plot.confusion_matrix(net, X, y)
    >>> tf.plot.confusion_matrix(y, predicted)

    model: a network, or a function from rows to their labels.
    X, y:  the rows, and their true labels.
    """
    known = None
    if y is None:
        y, predicted = model, X
    elif is_function(model):
        predicted = model(X)
    else:
        if not (net := as_subject(model).predictor) or len(net.output_encodings) > 1:
            raise ArgumentError("give a network with one output, or the labels: confusion_matrix(y, predicted)")
        predicted, known = net.classify(X), net.output_encodings[0].classes
    names = None if known is None else known.tolist()
    true, guessed = _labels(y, "y", names), _labels(predicted, "the predictions", names)
    if len(true) != len(guessed) or not true:
        raise DataError(f"there are {len(true)} labels in y, and {len(guessed)} predictions")
    if names and (unknown := [label for label in true if label not in names]):
        raise DataError(f"y has the label {unknown[0]!r}, which is not among the network's classes {names!r:.200}")
    if len({isinstance(labels[0], str) for labels in (true, guessed)}) > 1:
        raise DataError(f"y has labels such as {true[0]!r}, but the predictions are such as {guessed[0]!r}")
    classes = in_order([*true, *guessed, *(names or ())])
    if len(classes) > _MOST_CLASSES or any(isinstance(one, float) and not one.is_integer() for one in classes):
        raise DataError(f"these {len(classes)} different values are numbers, not classes; net.classify gives classes")
    places, counts = {label: at for at, label in enumerate(classes)}, np.zeros((len(classes),) * 2, int)
    np.add.at(counts, ([places[one] for one in true], [places[one] for one in guessed]), 1)
    title = f"{np.trace(counts):,} of {len(true):,} right ({np.trace(counts) / len(true):.1%})"
    ax = prepare(panels(ax, 1, theme, (5.4, 4.8))[0], theme, "predicted", "true", title)
    shown = [str(int(one) if isinstance(one, float) else one) for one in classes]
    words = counts.astype(str) if len(classes) <= _MOST_NUMBERED else None
    return _table(ax, counts / counts.sum(1, keepdims=True).clip(1), words, shown, shown, 1)


def _labels(given: Any, title: str, classes: list[Any] | None) -> list[Any]:
    """From labels, or from one-hot rows or probabilities."""
    array = np.atleast_1d(as_array(given, title))
    if array.ndim == 2 and array.shape[1] > 1 and array.dtype.kind in "fiub":
        if not np.allclose(array.sum(1), 1, atol=0.02):
            raise DataError(f"the rows of {title} are not one-hot; a confusion matrix needs one class for each row")
        return [classes[at] if classes else at for at in array.argmax(1).tolist()]
    labels = array.ravel().tolist()
    if missing := [row for row, label in enumerate(labels) if is_missing(label)]:
        raise DataError(f"{title} has no label in row {missing[0]}; drop such rows first")
    return labels


def _name(name: str) -> str:
    return literal(shortened(name, _LONGEST_NAME))


def _table(
    ax: Axes, values: Array, words: Array | None, rows: Sequence[str], columns: Sequence[str], top: float
) -> Axes:
    """With `words` in the cells, or else a bar that says what the colours mean."""
    look, top = palette(ax), top or 1
    if words is None:
        show(ax, values, "heat", (0, top))
    else:
        ax.imshow(values, look.colour_map("heat"), vmin=0, vmax=top, interpolation="nearest")
        # A digit is 0.64 of its size wide. The names take their share of the Axes' room once all is laid out.
        room = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) * 72 / ax.figure.dpi
        cell = 0.85 * min(room / words.shape[::-1])
        size = min(11, cell / (0.64 * max(map(len, words.flat))))
        for (row, column), text in np.ndenumerate(words):
            colour = look.theme.paint("positive", float(np.nan_to_num(values[row, column] / top))).text
            style: dict[str, Any] = look.words | {"color": colour if float(text) else look.rule}
            ax.text(column, row, text, ha="center", va="center", size=size, **style)
    ax.locator_params(integer=True, min_n_ticks=1)
    if 0 < len(rows) <= _MOST_NAMED:
        ax.set_yticks(range(len(rows)), [*map(_name, rows)])
    if 0 < len(columns) <= _MOST_NAMED:
        is_crowded = len(columns) * max(map(len, columns)) > 30
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        ax.set_xticks(range(len(columns)), [*map(_name, columns)], **slant)
    ax.spines[:].set(visible=True, color=look.rule)
    return ax
