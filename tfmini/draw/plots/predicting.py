"""A model's outputs for many rows at once, whatever the model is, with nothing changed in its session."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.plots.points import Points, read_points
from tfmini.draw.values.arithmetic import last_function
from tfmini.errors import ArgumentError, GraphError, UnsupportedError
from tfmini.graph import topological_order
from tfmini.graph.shapes import is_known, show
from tfmini.io.chain import Chain
from tfmini.io.subject import as_subject
from tfmini.runtime import Session
from tfmini.train.data.encodings import InputEncoding, OutputEncoding

_ROWS_AT_A_TIME = 4096


class FunctionPredictions:
    """A model of which all that is known is a function from rows to predictions."""

    classes = None

    def __init__(self, function: Any) -> None:
        self.function = function

    def read(self, X: Any, columns: Any = None) -> Points:
        return read_points(X, columns=columns)

    def __call__(self, rows: Array) -> Array:
        outputs = np.asarray(self.function(rows))
        if outputs.shape[:1] != (len(rows),):
            raise ArgumentError(f"the function must give one result for each of {len(rows)} rows, not {outputs.shape}")
        return outputs.reshape(len(rows), -1)


class GraphPredictions:
    """Called with rows, it gives [rows × outputs]. Both are in the user's units."""

    def __init__(self, model: Any, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None) -> None:
        subject = as_subject(model, session, feed_dict)
        if len(subject.inputs) > 1 or len(subject.outputs) > 1:
            counts = f"{len(subject.inputs) or 1} and {len(subject.outputs)}"
            raise GraphError(f"a plot shows a network with one input and one output, and this one has {counts}")
        if subject.inputs:
            (self.input,), (self.output,), self.feeds, self.turned = subject.inputs, subject.outputs, {}, False
            self.incoming, self.outgoing = subject.input_encodings[0], subject.output_encodings[0]
            if not is_known(shape := (self.input.shape or ())[1:]):
                raise GraphError(f"a plot needs observations of a known size, not {show(self.input.shape)}")
            self.width, self.activation = math.prod(shape), last_function(self.output)  # type: ignore[arg-type]
        else:  # a graph written by hand does not say where its observations enter, or which way they lie
            chain = Chain.of(subject)
            self.input, self.output, self.feeds = chain.input, chain.output, chain.feeds
            self.incoming, self.outgoing = InputEncoding(feature_names=chain.feature_names), OutputEncoding()
            self.turned, self.width = chain.layers[0].columns, chain.sizes[0]
            self.activation = chain.layers[-1].activation
        self.classes = None if self.outgoing.classes is None else self.outgoing.classes.tolist()
        if self.classes is not None and self.activation == "linear":
            self.activation = "logit"
        variables = [node for node in topological_order([self.output]) if node.is_variable]
        self.session = Session(self.output.graph, tier="numpy")
        self.session.restore(dict(zip(variables, subject.session.run(variables), strict=True)))

    def read(self, X: Any, columns: Any = None) -> Points:
        """X, with a frame's columns in the order that the model knows."""
        return read_points(X, self.width, self.incoming.feature_names, columns)

    def __call__(self, rows: Array) -> Array:
        shape = self.input.shape or (None, None)
        rows = self.incoming.scaler.scaled(rows) if self.incoming.scaler else rows
        # A graph may be written for one observation, or for a fixed number: it then gets just so many at a time.
        fixed = 1 if len(shape) == 1 else shape[1 if self.turned else 0]
        step = fixed if isinstance(fixed, int) else min(len(rows), _ROWS_AT_A_TIME)
        blocks = np.resize(rows, (-(-len(rows) // step), step, rows.shape[1])).astype(self.input.dtype)
        feeds, results = dict(self.feeds), []
        for block in blocks:
            block = block.reshape(step, *shape[1:]) if len(shape) > 2 else block
            feeds[self.input] = block[0] if len(shape) == 1 else block.T if self.turned else block
            result = np.asarray(self.session.run(self.output, feeds))
            results.append((result.T if self.turned else result).reshape(step, -1))
        outputs = np.concatenate(results)[: len(rows)]
        return self.outgoing.scaler.unscaled(outputs) if self.outgoing.scaler else outputs


Predictions = FunctionPredictions | GraphPredictions


def is_function(model: Any) -> bool:
    """The models of Keras and PyTorch can be called too, but they are read as networks."""
    return callable(model) and not hasattr(model, "layers") and not hasattr(model, "forward")


def predictions_of(model: Any, session: Session | None, feed_dict: Mapping[Any, Any] | None) -> Predictions:
    if is_function(model):
        return FunctionPredictions(model)
    try:
        return GraphPredictions(model, session, feed_dict)
    except (GraphError, UnsupportedError) as error:
        hint = "To plot any other model, give a function from rows to predictions, such as model.predict."
        raise type(error)(f"{error}\n  {hint}") from None
