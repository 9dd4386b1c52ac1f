"""Keras 3: any model that runs, or a .keras file."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError
from tfmini.io.foreign.readers.borrowing import keeping_attributes
from tfmini.io.foreign.readers.examples import are_several, as_numbers, listed
from tfmini.io.foreign.readers.keras_files import keras, load
from tfmini.io.foreign.readers.keras_recorder import Recorder, as_array, is_graph, numpy_dtype
from tfmini.io.foreign.source import Source
from tfmini.io.foreign.trace import HALF_PRECISION, Run, Trace


def source_for(model: Any) -> Source:
    model, import_error = load(model) if isinstance(model, str | os.PathLike) else (model, None)
    if not isinstance(model, keras.Model):
        raise ArgumentError(f"expected a Keras model, but got {model!r:.60}")
    return KerasSource(model, import_error)


class KerasSource(Source):
    def __init__(self, model: Any, import_error: Exception | None) -> None:
        self.model, self.is_built, self.import_error = model, model.built, import_error
        self.is_graph = is_graph(model) and model.built
        self.structure: Any = "input"  # of the model's inputs, with a name for each
        if self.is_graph:
            inputs = getattr(getattr(model, "_functional", model), "_inputs_struct", model.inputs)
            self.declared = [(x.shape, numpy_dtype(x.dtype)) for x in keras.tree.flatten(inputs)]
            self.structure = keras.tree.map_structure(lambda x: x.name, inputs)
        elif model.built:
            shape, *others = [*(model.get_build_config() or {}).values()] or [None]  # of its first call
            if shape and not others and all(isinstance(dim, int | None) for dim in shape):
                self.declared = [((None, *shape[1:]), numpy_dtype(model.compute_dtype))]

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        with keeping_attributes([keras.src.backend.common.global_state.GLOBAL_STATE_TRACKER]):  # names and seeds
            if not self.is_built:  # running it would make its weights
                self.model = _unbuilt_copy(self.model)
            with keeping_attributes(self.model._flatten_layers()):
                yield

    def prepare_import(self) -> None:
        if self.import_error:
            raise self.import_error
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
        return self._recorded(inputs).trace

    def run(self, inputs: list[Array]) -> Run:
        """Each layer is called by itself, and the outputs are those of the whole model."""
        recorder = self._recorded(inputs)
        device = nullcontext() if keras.backend.backend() == "torch" else keras.device("cpu:0")  # with all digits
        with keras.StatelessScope(), device:  # which drops all updates, such as those of random seeds
            given = [keras.ops.convert_to_tensor(x) for x in inputs]
            values = recorder.replayed(given)
            outputs = keras.tree.flatten(self.model(keras.tree.pack_sequence_as(self.structure, given), training=False))
            values |= {key: as_array(value) for key, value in zip(recorder.output_keys, outputs, strict=True)}
        eps = max(HALF_PRECISION.get(layer.compute_dtype, 0) for layer in self.model._flatten_layers())
        return Run(values, eps)

    def _recorded(self, inputs: list[Array]) -> Recorder:
        self.check_fit(inputs)
        dtypes = [dtype for _, dtype in self.declared] or [x.dtype for x in inputs]
        given = [keras.KerasTensor(x.shape, np.dtype(dtype).name) for x, dtype in zip(inputs, dtypes, strict=True)]
        if not self.model.built:
            self.model(keras.tree.pack_sequence_as(self.structure, [*map(keras.ops.convert_to_tensor, inputs)]))
        recorder = Recorder(dict(zip(keras.tree.flatten(self.structure), given, strict=True)))
        with keras.StatelessScope():
            recorder.record(self.model, keras.tree.pack_sequence_as(self.structure, given), inputs)
        return recorder


def _unbuilt_copy(model: Any) -> Any:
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
