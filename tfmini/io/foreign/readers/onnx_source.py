"""ONNX: the package's own inference gives each node's shapes, and what follows from sizes alone is worked out."""

import math
import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import ArgumentError, FileError
from tfmini.graph.shapes import is_known
from tfmini.io import atomic
from tfmini.io.architecture.description import Weights
from tfmini.io.archive import blaming
from tfmini.io.foreign.readers.examples import as_numbers, listed
from tfmini.io.foreign.readers.onnx_notes import add_encodings, mark_leaves, scopes_of
from tfmini.io.foreign.readers.onnx_operators import step_for
from tfmini.io.foreign.source import Source
from tfmini.io.foreign.trace import HALF_PRECISION, Run, Step, Tensor, Trace, widened
from tfmini.io.onnx_export.outline import outlined_network
from tfmini.io.onnx_reference import evaluator, node_values, onnx
from tfmini.train.predictor import Predictor

_SMALL = 256  # values, up to which a constant may be a size or a setting
_WITH_FLOAT_SIZES = ("Resize", "Upsample", "Range", "OneHot")
_RANDOM = ("RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike", "Bernoulli", "Multinomial")


def source_for(model: Any) -> Source:
    if isinstance(model, onnx.ModelProto):
        return OnnxSource(model, "")
    if not isinstance(model, str | os.PathLike):
        raise ArgumentError(f"expected an ONNX model or the path of one, but got {type(model).__name__}")
    with atomic.reading(model) as file, blaming(model):
        if file.read(2) == b"PK":
            raise FileError("it is a zip archive, not an ONNX model; tfmini's own files are read with tf.load")
        loaded = onnx.load(file.name, format="protobuf", load_external_data=False)
        if not loaded.graph.output or not loaded.opset_import:
            raise FileError("it is not an ONNX model")
    return OnnxSource(loaded, os.path.dirname(os.path.abspath(model)))


class OnnxSource(Source):
    def __init__(self, model: Any, folder: str) -> None:
        self.model, self.folder, graph = model, folder, model.graph
        stored = {one.name for one in graph.initializer}
        self.inputs = [one for one in graph.input if one.name not in stored]
        self.declared = [(_shape(one.type), _dtype(one.type)) for one in self.inputs]
        is_label = [_dtype(one.type).kind in "iuOb" and one.type.HasField("tensor_type") for one in graph.output]
        self.labels = [one.name for one, flag in zip(graph.output, is_label, strict=True) if flag and not all(is_label)]
        self.outputs = [one.name for one in graph.output if one.name not in self.labels]

    def own_network(self) -> Predictor | None:
        return outlined_network(self.model)

    def prepare_import(self) -> None:
        """A large model keeps its weights in files beside it."""
        if self.folder:
            onnx.load_external_data_for_model(self.model, self.folder)

    def arrays_in(self, example: Any) -> list[Array]:
        given = listed(example, [one.name for one in self.inputs])
        return [as_numbers(one).astype(dtype) for one, (_, dtype) in zip(given, self.declared, strict=True)]

    def trace(self, inputs: list[Array]) -> Trace:
        self.check_fit(inputs)
        recorder = _Recorder(self.model)
        given = {
            one.name: recorder.new(one.name, _type(one.type, x.shape))
            for one, x in zip(self.inputs, inputs, strict=True)
        }
        for one in self.model.graph.initializer:
            kind = onnx.helper.make_tensor_type_proto(one.data_type, one.dims)
            recorder.new(one.name, kind, partial(onnx.numpy_helper.to_array, one, self.folder), is_stored=True)
        steps = [step for node in self.model.graph.node if (step := recorder.step(node))]
        for step in steps if self.model.producer_name == "tfmini" else ():  # it writes layer/op/operator
            step.within = step.within[:-1]
        mark_leaves(steps)
        trace = Trace(given, steps, [recorder.tensors[name] for name in self.outputs], knows_parameters=False)
        add_encodings(trace, self.model)
        return trace

    def run(self, inputs: list[Array]) -> Run:
        names = [name for node in self.model.graph.node for name in node.output if name]
        kinds = [onnx.helper.tensor_dtype_to_np_dtype(one.type.tensor_type.elem_type) for one in self.inputs]
        feeds = {one.name: x.astype(kind) for one, x, kind in zip(self.inputs, inputs, kinds, strict=True)}
        values = feeds | dict(zip(names, map(np.asarray, evaluator(self.model).run(names, feeds)), strict=True))
        eps = max(HALF_PRECISION.get(one.dtype.name, 0) for one in values.values())
        labels = values[self.labels[0]] if self.labels and len(self.outputs) == len(self.inputs) == 1 else None
        for node in self.model.graph.node:  # of two classes' probabilities, a Network gives the second
            if node.op_type == "LinearClassifier":
                values[node.output[1], "second"] = values[node.output[1]][:, 1:]
        return Run({key: widened(value) for key, value in values.items()}, eps, labels)


class _Recorder:
    """Notes a step for each node. One that does not depend on the data is worked out when its value is wanted."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.opsets = {_domain(one): one.version for one in model.opset_import}
        self.declared = {one.name: one.type for one in (*model.graph.value_info, *model.graph.output)}
        self.tensors: dict[str, Tensor] = {}
        self.types: dict[str, Any] = {}
        self.exact: dict[str, Callable[[], Array]] = {}  # each constant, in its own dtype

    def new(self, name: str, kind: Any, read: Callable[[], Array] | None = None, is_stored: bool = False) -> Tensor:
        if read and not is_known(_shape(kind)):
            kind = _type(kind, read().shape)
        self.types[name] = kind
        tensor = self.tensors[name] = Tensor(name, _shape(kind), _dtype(kind))
        if read:
            self.exact[name], tensor.read = read, lambda: widened(read())
        if is_stored and tensor.dtype.kind == "f" and tensor.shape:
            tensor.weights = Weights(name, tensor.shape, True, name)
        return tensor

    def step(self, node: Any) -> Step | None:
        operands: list[Any] = [self.tensors[name] if name else None for name in node.input]
        needs = [self.tensors[name] for name in (*node.input, *_names_inside(node)) if name in self.tensors]
        kind, types = node.op_type, self._inferred(node, needs)
        is_size = kind in ("Shape", "Size") and is_known(operands[0].shape)
        is_data = not is_size and (kind in _RANDOM or any(one.is_data for one in needs))
        # Exporters write an Identity for a parameter that happens to equal another.
        is_stored = kind == "Constant" or (kind == "Identity" and bool(operands[0].weights))
        values = cache(partial(self._values, node, operands[0].shape if is_size else None))

        def reader(at: int) -> Callable[[], Array] | None:
            return None if is_data else lambda: values()[at]

        outputs = [self.new(name, types[name], reader(at), is_stored) for at, name in enumerate(node.output) if name]
        if is_stored:
            return None
        shapes = [one.shape for one in (*needs[:1], outputs[0])]
        if kind == "Reshape" and all(map(is_known, shapes)) and math.prod(shapes[0]) != math.prod(shapes[1]):
            raise ValueError(f"its node {node.name!r} cannot reshape {list(shapes[0])} to {list(shapes[1])}")
        step = step_for(node, self.opsets.get("", 0), operands, outputs) or Step("", needs)
        for name in filter(None, node.output) if node.domain == "ai.onnx.ml" else ():  # their readers set the shapes
            self.types[name] = _type(types[name], self.tensors[name].shape)
        step.outputs, step.title, step.within = step.outputs or outputs, kind, scopes_of(node)
        step.part = f"the ONNX node {node.name or node.output[0]!r} ({kind})"
        return step

    def _values(self, node: Any, shape: Any) -> list[Array]:
        """With a `shape`, the node asks only for that of its input."""
        if shape is not None:
            return node_values(self.model, node, [np.broadcast_to(np.float32(0), shape)])
        return node_values(self.model, node, [self.exact[name]() if name else None for name in node.input])

    def _inferred(self, node: Any, needs: list[Tensor]) -> dict[str, Any]:
        """The types of a node's outputs. Of an operator that ONNX does not know, only the file can tell."""
        unknown = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, None)
        types = {name: self.declared.get(name, unknown) for name in node.output}
        if not onnx.defs.has(node.op_type, domain := _domain(node)):
            return types
        names = [name for name in (*node.input, *_names_inside(node)) if name in self.types]
        settings = [name for name in names if name in self.exact and math.prod(self.tensors[name].shape) <= _SMALL]
        data = {
            name: onnx.numpy_helper.from_array(self.exact[name](), name)
            for name in settings
            if self.tensors[name].dtype.kind != "f" or node.op_type in _WITH_FLOAT_SIZES
        }
        schema = onnx.defs.get_schema(node.op_type, self.opsets[domain], domain)
        try:
            given = {name: self.types[name] for name in names}
            return types | onnx.shape_inference.infer_node_outputs(
                schema, node, given, data, None, self.model.opset_import
            )
        except onnx.shape_inference.InferenceError:
            if not domain and all(is_known(one.shape) for one in needs):
                raise
            return types


def _domain(item: Any) -> str:
    return "" if item.domain == "ai.onnx" else str(item.domain)


def _type(kind: Any, shape: Any) -> Any:
    """The same type with another shape."""
    return onnx.helper.make_tensor_type_proto(kind.tensor_type.elem_type or onnx.TensorProto.FLOAT, shape)


def _shape(kind: Any) -> Any:
    if not kind.tensor_type.HasField("shape"):
        return None
    dims = kind.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None for dim in dims)


def _dtype(kind: Any) -> np.dtype:
    return widened(np.empty(0, onnx.helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type or 1))).dtype


def _names_inside(node: Any) -> list[str]:
    """What the bodies of a loop or a condition read."""
    names, waiting = [], [node]
    while waiting:
        inner = [one for attribute in waiting.pop().attribute if attribute.HasField("g") for one in attribute.g.node]
        names += [name for one in inner for name in one.input]
        waiting += inner
    return [*dict.fromkeys(names)]
