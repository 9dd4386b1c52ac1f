"""Recording a Keras model: it is called on symbolic tensors, which remember the layer or op that made them."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.io.architecture.description import Weights
from tfmini.io.foreign.readers.borrowing import keeping_attributes
from tfmini.io.foreign.readers.keras_files import keras
from tfmini.io.foreign.readers.keras_layers import step_for
from tfmini.io.foreign.source import library_class
from tfmini.io.foreign.trace import HALF_PRECISION, Scope, Step, Tensor, Trace, leaves_of, map_leaves, widened

_GRAPHS = ("Sequential", "Functional")
_WITH_MASKS = ("SimpleRNN", "GRU", "LSTM", "Bidirectional", "MultiHeadAttention", "GlobalAveragePooling1D")
_WRAPPERS = (None, "Layer", "Model", "Lambda", "TimeDistributed", *_GRAPHS)  # those whose `call` is the user's


def is_graph(model: Any) -> bool:
    """Whether it is a Sequential or a functional model, with no `call` of the user's."""
    return library_class(model, "keras", "call") in _GRAPHS


class Recorder:
    """Notes a step for each of Keras's own layers and ops. A model or a layer of the user's is opened."""

    def __init__(self, inputs: dict[str, Any]) -> None:
        self.tensors: dict[int, Tensor] = {}
        self.seen: list[Any] = []  # so that no id is used twice
        self.calls: list[tuple[Any, Any, Any, list[Tensor]]] = []  # what `replayed` does
        self.output_keys: list[Any] = []
        self.uses_masks = False
        self.within: tuple[Scope, ...] = ()
        self.trace = Trace({name: self._new(x) for name, x in inputs.items()}, [], [])

    def record(self, model: Any, x: Any, arrays: list[Array]) -> None:
        try:
            outputs = self._opened(model, (x,), {})
        except Exception:
            if is_graph(model):
                raise
            outputs = self._watched(model, x, arrays)
        for step in self.trace.steps:  # a mask that Keras drops before any use
            if step.settings.get("mask_zero") and not self.uses_masks:
                step.settings["mask_zero"] = False
        self.output_keys = [tensor.key for tensor in outputs]
        self.trace.outputs = [*dict.fromkeys(outputs)]
        self.trace.parameters = [_weights(variable) for variable in model.weights]

    def _new(self, symbol: Any) -> Tensor:
        self.seen.append(symbol)
        self.tensors[id(symbol)] = Tensor(len(self.seen), tuple(symbol.shape), numpy_dtype(symbol.dtype))
        return self.tensors[id(symbol)]

    def _known(self, value: Any) -> Any:
        """The Tensor for a symbol, a variable or an array. Anything else stays as it is."""
        if id(value) not in self.tensors and hasattr(value, "shape") and not np.isscalar(value):
            tensor = self._new(value)
            tensor.read = partial(as_array, value)
            tensor.weights = _weights(value) if isinstance(value, keras.Variable) else None
            if not tensor.weights and len(np.unique(tensor.value)) == 1:  # as zeros, of any size
                self.trace.steps.append(Step("fill", [], {"value": tensor.value.flat[0].item()}, outputs=[tensor]))
        return self.tensors.get(id(value), value)

    def _opened(self, layer: Any, args: Any, kwargs: Any) -> list[Tensor]:
        """Follow the layer's `call`, and give its results."""
        takes = inspect.signature(layer.call).parameters
        kwargs = {key: value for key, value in kwargs.items() if value is not None or key != "training"}
        if "training" in takes:
            kwargs.setdefault("training", False)
        with _symbolic_positions(layer, self):
            results = keras.tree.flatten(layer.call(*args, **kwargs))
        self.uses_masks |= not self.within and any(_mask_of(one) is not None for one in results)  # in the loss
        waiting = results[::-1]  # back from the results, until tensors are met that are known already
        while waiting:
            if id(symbol := waiting[-1]) in self.tensors:
                waiting.pop()
                continue
            operation, use, _ = symbol._keras_history
            node = operation._inbound_nodes[use]
            if missing := [one for one in node.input_tensors if id(one) not in self.tensors]:
                waiting += missing[::-1]
            else:
                self._add(operation, node.arguments.args, node.arguments.kwargs, keras.tree.flatten(node.outputs))
        return [self.tensors[id(one)] for one in results]

    def _add(self, operation: Any, args: Any, kwargs: Any, results: list[Any]) -> None:
        is_layer = isinstance(operation, keras.Layer)
        problem, kind = "", library_class(operation, "keras", "call")
        if is_layer and kind in _WRAPPERS and not (problem := self._try_opening(operation, args, kwargs, results)):
            return
        masks = [mask for one in leaves_of((args, kwargs), keras.KerasTensor) if (mask := _mask_of(one)) is not None]
        self.uses_masks |= bool(masks) and kind in _WITH_MASKS
        # tfmini's layers find the masks that come with their inputs by themselves, as Keras's do.
        own = {key: value for key, value in kwargs.items() if not any(value is mask for mask in masks)}
        given = map_leaves(self._known, (args, own))
        weights = [self._known(variable) for variable in operation.weights] if is_layer else []
        step = None if problem else step_for(kind or "", operation, given, weights)
        step = step or Step.unknown(given, problem, weights)
        step.ignores_mask = not masks if kind in _WITH_MASKS else step.kind.endswith("1d")
        self._note(step, operation, results)
        self.calls.append((operation, args, kwargs, step.outputs))

    def _note(self, step: Step, operation: Any, results: list[Any]) -> None:
        step.title, step.within = type(operation).__name__, self.within
        if isinstance(operation, keras.Layer):
            step.name, step.is_layer = self._path_of(operation), True
            step.part = f"the Keras layer {operation.name!r} ({step.title})"
        else:
            step.title = step.title.lower()
            step.part = f"the op {step.title}" + (
                f" in the Keras layer {self.within[-1].name!r}" if self.within else ""
            )
        step.outputs = [self._new(one) for one in results]
        if getattr(operation, "hides_shape", False):  # a stand-in for a lambda
            step.output.shape = None
        self.trace.steps.append(step)

    def _path_of(self, layer: Any) -> str:
        return f"{self.within[-1].name}.{layer.name}" if self.within else layer.name

    def _try_opening(self, layer: Any, args: Any, kwargs: Any, results: list[Any]) -> str:
        """Add the steps inside a layer, or else say why they cannot be had."""
        outer, tensors, counts = self.within, dict(self.tensors), (len(self.trace.steps), len(self.calls))
        is_leaf = len(layer._flatten_layers()) == 1 or isinstance(layer, keras.layers.TimeDistributed)
        self.within = (*outer, Scope(self._path_of(layer), type(layer).__name__, is_leaf, counts[0]))
        try:
            outputs = self._opened(_without_time_axis(layer), args, kwargs)
            used = {one.weights.identity for step in self.trace.steps[counts[0] :] for one in step.needs if one.weights}
            if any(id(variable) not in used for variable in layer._trainable_variables):
                raise ValueError("it works on its weights before they meet the input")
            self.seen += results
            self.tensors |= {id(symbol): tensor for symbol, tensor in zip(results, outputs, strict=True)}
            return ""
        except Exception as error:
            self.tensors = tensors
            del self.trace.steps[counts[0] :], self.calls[counts[1] :]
            return f"its call method cannot be followed ({str(error).strip().splitlines()[0]:.200})"
        finally:
            self.within = outer

    def _watched(self, model: Any, x: Any, arrays: list[Array]) -> list[Tensor]:
        """For a `call` that uses TensorFlow, JAX or PyTorch itself: run it, and note the calls of its layers.

        What it does between those is one step, which takes whatever nothing else has used.
        """
        given = [keras.ops.convert_to_tensor(array) for array in arrays]
        self.tensors = dict(zip(map(id, given), self.trace.inputs.values(), strict=True))
        self.trace.steps, unused, depth = [], [*self.trace.inputs.values()], 0
        problem = "it is written with the back end's own functions; write it with keras.ops"

        def known(value: Any) -> Any:
            if keras.ops.is_tensor(value) and id(value) not in self.tensors:
                sources = [*unused] or self.trace.steps[-1].outputs
                self.trace.steps.append(Step("", sources, outputs=[self._new(value)], title="ops", problem=problem))
                self.trace.steps[-1].part = f"the call method of {type(model).__name__}"
                unused.clear()
            tensor = self.tensors.get(id(value), value)
            unused[:] = [one for one in unused if one is not tensor]
            return tensor

        def watching(layer: Any, call: Any, *args: Any, **kwargs: Any) -> Any:
            nonlocal depth
            inputs = map_leaves(known, (args, kwargs)) if not depth else None
            depth += 1
            result = call(*args, **kwargs)
            depth -= 1
            if inputs:
                weights = [self._known(variable) for variable in layer.weights]
                step = step_for(library_class(layer, "keras", "call") or "", layer, inputs, weights)
                step = step or Step.unknown(inputs, weights=weights)
                self._note(step, layer, keras.tree.flatten(result))
                unused.extend(step.outputs)
            return result

        layers = model._flatten_layers(include_self=False)
        with keeping_attributes(layers):
            for layer in layers:
                vars(layer)["call"] = partial(watching, layer, layer.call)
            results = keras.tree.flatten(model(keras.tree.pack_sequence_as(x, given), training=False))
        self.trace.problem = (f"the call method of {type(model).__name__}", problem)
        return [known(one) for one in results]

    def replayed(self, inputs: list[Any]) -> dict[Any, Array]:
        """The value of each tensor, by its key."""
        values = {tensor.key: x for tensor, x in zip(self.trace.inputs.values(), inputs, strict=True)}

        def value_of(symbol: Any) -> Any:
            if not isinstance(symbol, keras.KerasTensor):
                return symbol
            tensor = self.tensors[id(symbol)]
            return values[tensor.key] if tensor.key in values else keras.ops.convert_to_tensor(tensor.value)

        for operation, args, kwargs, outputs in self.calls:
            args, kwargs = map_leaves(value_of, (args, kwargs))
            if "training" in inspect.signature(operation.call).parameters:
                kwargs["training"] = bool(kwargs.get("training"))
            values |= zip([one.key for one in outputs], keras.tree.flatten(operation(*args, **kwargs)), strict=True)
        return {key: as_array(value) for key, value in values.items()}


def _without_time_axis(layer: Any) -> Any:
    """TimeDistributed(Dense) is the dense layer itself, which takes any leading axes."""
    if isinstance(layer, keras.layers.TimeDistributed) and isinstance(layer.layer, keras.layers.Dense):
        return SimpleNamespace(call=lambda x, **_: layer.layer(x))
    return layer


@contextmanager
def _symbolic_positions(layer: Any, recorder: Recorder) -> Iterator[None]:
    """An Embedding of positions gets no symbolic tensor, so Keras would work it out at once, and forget the table."""
    tables = [one for one in getattr(layer, "_layers", ()) if library_class(one, "keras", "call") == "Embedding"]

    def symbolic(table: Any, ids: Any) -> Any:
        values, symbol = as_array(ids), keras.KerasTensor(tuple(ids.shape), "int32")
        tensor = recorder._new(symbol)
        tensor.read = lambda: values
        if np.array_equal(values.ravel(), np.arange(values.size)) and values.ndim == 1:
            recorder.trace.steps.append(Step("range", [], {"ends": [values.size]}, outputs=[tensor], title="arange"))
        return table(symbol)

    for table in tables:
        vars(table)["call"] = partial(symbolic, table)
    try:
        yield
    finally:
        for table in tables:
            del vars(table)["call"]


def _mask_of(symbol: Any) -> Any:
    return getattr(symbol, "_keras_mask", None)


def _weights(variable: Any) -> Weights:
    return Weights(variable.name, tuple(variable.shape), variable.trainable, id(variable))


def numpy_dtype(dtype: Any) -> np.dtype:
    name = keras.backend.standardize_dtype(dtype)
    return np.dtype("float32" if name in HALF_PRECISION else "O" if name == "string" else name)


def as_array(values: Any) -> Array:
    return widened(np.asarray(values if np.isscalar(values) else keras.ops.convert_to_numpy(values)))
