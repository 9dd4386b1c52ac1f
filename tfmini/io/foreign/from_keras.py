"""Keras 3: a model is called on symbolic tensors, which remember the layer or op that made them."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.io.architecture.description import Weights
from tfmini.io.foreign.keras_files import keras, load
from tfmini.io.foreign.keras_layers import step_for
from tfmini.io.foreign.source import (
    HALF_PRECISION,
    Source,
    are_several,
    as_numbers,
    keeping_attributes,
    library_class,
    listed,
    widened,
)
from tfmini.io.foreign.trace import Run, Scope, Step, Tensor, Trace, leaves_of, map_leaves

_GRAPHS = ("Sequential", "Functional")
_WITH_MASKS = ("SimpleRNN", "GRU", "LSTM", "Bidirectional", "MultiHeadAttention", "GlobalAveragePooling1D")
_WRAPPERS = (None, "Layer", "Model", "Lambda", "TimeDistributed", *_GRAPHS)  # those whose `call` is the user's


def source_for(model: Any) -> Source:
    model = load(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(model, keras.Model):
        raise ArgumentError(f"expected a Keras model, but got {model!r:.60}")
    return KerasSource(model)


class KerasSource(Source):
    def __init__(self, model: Any) -> None:
        self.model, self.is_built = model, model.built
        self.is_graph = library_class(model, "keras", "call") in _GRAPHS and model.built
        self.structure: Any = "input"  # of the model's inputs, with a name for each
        if self.is_graph:
            inputs = getattr(getattr(model, "_functional", model), "_inputs_struct", model.inputs)
            self.declared = [(x.shape, _dtype(x.dtype)) for x in keras.tree.flatten(inputs)]
            self.structure = keras.tree.map_structure(lambda x: x.name, inputs)
        elif model.built:
            shape, *others = [*(model.get_build_config() or {}).values()] or [None]  # of its first call
            if shape and not others and all(isinstance(dim, int | None) for dim in shape):
                self.declared = [((None, *shape[1:]), _dtype(model.compute_dtype))]

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        with keeping_attributes([keras.src.backend.common.global_state.GLOBAL_STATE_TRACKER]):  # names and seeds
            if not self.is_built:  # running it would make its weights
                self.model = _twin(self.model)
            with keeping_attributes(self.model._flatten_layers()):
                yield

    def check_has_weights(self) -> None:
        if not self.is_built:
            raise ArgumentError(
                f"{self.model.name!r} has no weights yet: start it with keras.Input, or call or fit it first"
            )

    def arrays_in(self, example: Any) -> list[Array]:
        if not self.is_graph:
            places = [f"input_{at}" for at in range(len(example))] if are_several(example) else "input"
            self.declared, self.structure = (), {key: key for key in example} if isinstance(example, dict) else places
        names = sorted(self.structure) if isinstance(self.structure, dict) else keras.tree.flatten(self.structure)
        arrays = [*map(as_numbers, listed(example, names))]
        own = [np.dtype("float32") if x.dtype.kind == "f" else x.dtype for x in arrays]
        return [*map(np.asarray, arrays, [dtype for _, dtype in self.declared] or own)]

    def trace(self, inputs: list[Array]) -> Trace:
        return self._followed(inputs).trace

    def run(self, inputs: list[Array]) -> Run:
        """Each layer is called by itself, and the outputs are those of the whole model."""
        follower = self._followed(inputs)
        device = nullcontext() if keras.backend.backend() == "torch" else keras.device("cpu:0")  # with all digits
        with keras.StatelessScope(), device:  # which drops all updates, such as those of random seeds
            given = [keras.ops.convert_to_tensor(x) for x in inputs]
            values = follower.replayed(given)
            outputs = keras.tree.flatten(self.model(keras.tree.pack_sequence_as(self.structure, given), training=False))
            values |= {key: _array(value) for key, value in zip(follower.output_keys, outputs, strict=True)}
        eps = max(HALF_PRECISION.get(layer.compute_dtype, 0) for layer in self.model._flatten_layers())
        return Run(values, eps)

    def _followed(self, inputs: list[Array]) -> "_Follower":
        self.check_fit(inputs)
        dtypes = [dtype for _, dtype in self.declared] or [x.dtype for x in inputs]
        given = [keras.KerasTensor(x.shape, np.dtype(dtype).name) for x, dtype in zip(inputs, dtypes, strict=True)]
        if not self.model.built:
            self.model(keras.tree.pack_sequence_as(self.structure, [*map(keras.ops.convert_to_tensor, inputs)]))
        follower = _Follower(dict(zip(keras.tree.flatten(self.structure), given, strict=True)))
        with keras.StatelessScope():
            follower.follow_model(self.model, keras.tree.pack_sequence_as(self.structure, given), inputs)
        return follower


class _Follower:
    """Notes a step for each of Keras's own layers and ops. A model or a layer of the user's is opened."""

    def __init__(self, inputs: dict[str, Any]) -> None:
        self.tensors: dict[int, Tensor] = {}
        self.seen: list[Any] = []  # so that no id is used twice
        self.calls: list[tuple[Any, Any, Any, list[Tensor]]] = []  # what `replayed` does
        self.uses_masks = False
        self.within: tuple[Scope, ...] = ()
        self.trace = Trace({name: self._new(x) for name, x in inputs.items()}, [], [])

    def follow_model(self, model: Any, x: Any, arrays: list[Array]) -> None:
        try:
            outputs = self._opened(model, (x,), {})
        except Exception:
            if library_class(model, "keras", "call") in _GRAPHS:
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
        self.tensors[id(symbol)] = Tensor(len(self.seen), tuple(symbol.shape), _dtype(symbol.dtype))
        return self.tensors[id(symbol)]

    def _known(self, value: Any) -> Any:
        if id(value) not in self.tensors and hasattr(value, "shape") and not np.isscalar(value):
            tensor = self._new(value)
            tensor.read = partial(_array, value)
            tensor.weights = _weights(value) if isinstance(value, keras.Variable) else None
            if not tensor.weights and len(np.unique(tensor.value)) == 1:  # as zeros, of any size
                self.trace.steps.append(Step("fill", [], {"value": tensor.value.flat[0].item()}, outputs=[tensor]))
        return self.tensors.get(id(value), value)

    def _opened(self, layer: Any, args: Any, kwargs: Any) -> list[Tensor]:
        """Follow the layer's `call`, and give its results."""
        takes = inspect.signature(layer.call).parameters
        kwargs = {key: value for key, value in kwargs.items() if value is not None or key != "training"}
        with _symbolic_positions(layer, self):
            results = keras.tree.flatten(
                layer.call(*args, **{"training": False} | kwargs if "training" in takes else kwargs)
            )
        self.uses_masks |= not self.within and any(_mask_of(one) is not None for one in results)  # in the loss
        waiting = results[::-1]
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
        if is_layer and kind in _WRAPPERS and not (problem := self._open(operation, args, kwargs, results)):
            return
        masks = [mask for one in leaves_of((args, kwargs), keras.KerasTensor) if (mask := _mask_of(one)) is not None]
        self.uses_masks |= bool(masks) and kind in _WITH_MASKS
        # tfmini's layers find the masks that come with their inputs by themselves, as Keras's do.
        own = {key: value for key, value in kwargs.items() if not any(value is mask for mask in masks)}
        given = map_leaves(self._known, (args, own))
        weights = [self._known(variable) for variable in operation.weights] if is_layer else []
        step = None if problem else step_for(kind or "", operation, given, weights)
        step = step or Step("", leaves_of(given, Tensor), weights=weights, problem=problem)
        step.ignores_mask = not masks if kind in _WITH_MASKS else step.kind.endswith("1d")
        self._note(step, operation, results)
        self.calls.append((operation, args, kwargs, step.outputs))

    def _note(self, step: Step, operation: Any, results: list[Any]) -> None:
        step.title, step.within, step.is_layer = (
            type(operation).__name__,
            self.within,
            isinstance(operation, keras.Layer),
        )
        step.name = ".".join([*(scope.name for scope in self.within[-1:]), operation.name]) if step.is_layer else ""
        step.part = f"the Keras layer {operation.name!r} ({step.title})"
        if not step.is_layer:
            step.title = step.title.lower()
            step.part = f"the op {step.title}" + "".join(
                f" in the Keras layer {one.name!r}" for one in self.within[-1:]
            )
        step.outputs = [self._new(one) for one in results]
        self.trace.steps.append(step)

    def _open(self, layer: Any, args: Any, kwargs: Any, results: list[Any]) -> str:
        """Add the steps inside a layer, or else say why they cannot be had."""
        outer, tensors, counts = self.within, dict(self.tensors), (len(self.trace.steps), len(self.calls))
        name = ".".join([*(scope.name for scope in outer[-1:]), layer.name])
        is_leaf = len(layer._flatten_layers()) == 1 or isinstance(layer, keras.layers.TimeDistributed)
        self.within = (*outer, Scope(name, type(layer).__name__, is_leaf, counts[0]))
        try:
            inner = layer.layer if isinstance(layer, keras.layers.TimeDistributed) else None
            outputs = self._opened(_Calling(inner) if isinstance(inner, keras.layers.Dense) else layer, args, kwargs)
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
        self.trace.steps, unused, depth = [], [*self.trace.inputs.values()], [0]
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
            inputs = map_leaves(known, (args, kwargs)) if not depth[0] else None
            depth[0] += 1
            result = call(*args, **kwargs)
            depth[0] -= 1
            if inputs:
                weights = [self._known(variable) for variable in layer.weights]
                step = step_for(library_class(layer, "keras", "call") or "", layer, inputs, weights)
                self._note(
                    step := step or Step("", leaves_of(inputs, Tensor), weights=weights),
                    layer,
                    keras.tree.flatten(result),
                )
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
        return {key: _array(value) for key, value in values.items()}


class _Calling:
    """Stands for TimeDistributed(Dense), which is the dense layer itself."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer

    def call(self, x: Any, **_: Any) -> Any:
        return self.layer(x)


@contextmanager
def _symbolic_positions(layer: Any, follower: _Follower) -> Iterator[None]:
    """An Embedding of positions gets no symbolic tensor, so Keras would work it out at once, and forget the table."""
    tables = [one for one in getattr(layer, "_layers", ()) if library_class(one, "keras", "call") == "Embedding"]

    def symbolic(table: Any, ids: Any) -> Any:
        values, symbol = _array(ids), keras.KerasTensor(tuple(ids.shape), "int32")
        tensor = follower._new(symbol)
        tensor.read = lambda: values
        if np.array_equal(values.ravel(), np.arange(values.size)) and values.ndim == 1:
            follower.trace.steps.append(Step("range", [], {"ends": [values.size]}, outputs=[tensor], title="arange"))
        return table(symbol)

    for table in tables:
        vars(table)["call"] = partial(symbolic, table)
    try:
        yield
    finally:
        for table in tables:
            del vars(table)["call"]


def _twin(model: Any) -> Any:
    """A new model that is made as this one was. Keras does not keep a subclass's arguments, but its attributes may."""

    def outline(model: Any) -> list[Any]:
        return [
            (type(layer), {k: v for k, v in vars(layer).items() if isinstance(v, int | float | tuple) and k[0] != "_"})
            for layer in model._flatten_layers()
        ]

    with suppress(Exception):
        if isinstance(model, keras.Sequential):
            kinds = {type(layer).__name__: type(layer) for layer in model._flatten_layers()}
            return keras.Sequential.from_config(model.get_config(), kinds)
        takes = inspect.signature(type(model).__init__).parameters
        twin = type(model)(**{key: value for key, value in vars(model).items() if key in takes})
        if outline(twin) == outline(model) and set(twin._flatten_layers()).isdisjoint(model._flatten_layers()):
            return twin
    raise ArgumentError(f"{model.name!r} has no weights yet, and cannot be copied: call it once first")


def _mask_of(symbol: Any) -> Any:
    return getattr(symbol, "_keras_mask", None)


def _weights(variable: Any) -> Weights:
    return Weights(variable.name, tuple(variable.shape), variable.trainable, id(variable))


def _dtype(dtype: Any) -> np.dtype:
    name = keras.backend.standardize_dtype(dtype)
    return np.dtype("float32" if name in HALF_PRECISION else "O" if name == "string" else name)


def _array(values: Any) -> Array:
    return widened(np.asarray(values if np.isscalar(values) else keras.ops.convert_to_numpy(values)))
