"""A model's outputs for many rows at once, whatever the model is, with nothing changed in its session."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.draw.plots.points import Points, read_points
from tfmini.errors import ArgumentError, GraphError, UnsupportedError
from tfmini.graph import Node, Variable, topological_order
from tfmini.io.chain import as_chain
from tfmini.runtime import Session

_ROWS_AT_A_TIME = 4096


class Predictor:
    """Called with rows, it gives [rows × outputs]. `model` is None if all that is known is a function of rows."""

    def __init__(self, subject: Any, session: Session | None = None, feed_dict: Mapping[Any, Any] | None = None):
        self.function = subject if inspect.isroutine(subject) else None
        try:
            self.model = None if self.function else as_chain(subject, session, feed_dict)
        except (GraphError, UnsupportedError) as error:
            hint = "To plot any other model, give a function from rows to predictions, such as model.predict."
            raise type(error)(f"{error}\n  {hint}") from None
        if model := self.model:
            variables = [node for node in topological_order([model.output]) if isinstance(node, Variable)]
            variables = [variable for variable in variables if variable.op.family != "plumbing"]
            self.session = Session(model.output.graph, tier="numpy")
            self.session.restore(dict(zip(variables, model.session.run(variables), strict=True)))

    def read(self, X: Any, columns: Any = None) -> Points:
        """X, with a frame's columns in the order that the model knows."""
        if self.model is None:
            return read_points(X, columns=columns)
        return read_points(X, self.model.sizes[0], self.model.feature_names, columns)

    def __call__(self, rows: Array, parameters: Mapping[Node, Array] | None = None) -> Array:
        """`parameters` stand in for the model's own."""
        if self.model is None:
            assert self.function is not None
            outputs = np.asarray(self.function(rows))
            if outputs.shape[:1] != (len(rows),):
                raise ArgumentError(
                    f"the function must give one result for each of {len(rows)} rows, not {outputs.shape}"
                )
            return outputs.reshape(len(rows), -1)
        model, shape = self.model, self.model.input.shape or (None, None)
        rows = rows if model.scaler is None else model.scaler.scaled(rows)
        turned = model.layers[0].columns
        # A graph may be written for one observation, or for a fixed number: it then gets just so many at a time.
        fixed = 1 if len(shape) == 1 else shape[1 if turned else 0]
        step = fixed if isinstance(fixed, int) else min(len(rows), _ROWS_AT_A_TIME)
        blocks = np.resize(rows, (-(-len(rows) // step), step, rows.shape[1])).astype(model.input.dtype)
        feeds, results = {**model.feeds, **(parameters or {})}, []
        for block in blocks:
            feeds[model.input] = block[0] if len(shape) == 1 else block.T if turned else block
            result = np.asarray(self.session.run(model.output, feeds))
            results.append((result.T if turned else result).reshape(step, -1))
        return np.concatenate(results)[: len(rows)]
