"""What an ONNX model tells besides its arithmetic: the modules around its nodes, its classes and its scalers."""

import json
from contextlib import suppress
from typing import Any

import numpy as np

from tfmini.io.foreign.readers.onnx_operators import attributes
from tfmini.io.foreign.trace import Scope, Step, Tensor, Trace, fitted_scaler
from tfmini.io.onnx_reference import onnx
from tfmini.train.data.encodings import OutputEncoding


def scopes_of(node: Any) -> tuple[Scope, ...]:
    """Exporters keep the modules around a node in its metadata, or else in its name."""
    notes = {entry.key: entry.value for entry in getattr(node, "metadata_props", ())}
    with suppress(KeyError, ValueError):
        lists = (notes[f"pkg.torch.onnx.{key}"].replace("'", '"') for key in ("name_scopes", "class_hierarchy"))
        names, kinds = (json.loads(one)[1:-1] for one in lists)  # without the whole model and the operator
        return tuple(map(Scope, names, [kind.rpartition(".")[2] for kind in kinds]))
    path = [part for part in node.name.split("/")[:-1] if part]
    return tuple(Scope("/".join(path[:at]), part) for at, part in enumerate(path, 1))


def mark_leaves(steps: list[Step]) -> None:
    """A module without inner ones is a layer. Its operator names it better: a convolution may have absorbed it."""
    holders = {scope for step in steps for scope in step.within[:-1]}
    layers = {step.within[-1]: step for step in steps if step.within and (step.weights or step.channels_first)}
    for step in (step for step in steps if step.within and step.within[-1] not in holders):
        *outer, scope = step.within
        main = layers.get(scope)
        title = "Embedding" if main and main.kind == "embedding" else main.title if main else scope.title
        step.within = (*outer, scope._replace(title=title, is_leaf=True))


def add_encodings(trace: Trace, model: Any) -> None:
    """Give the trace the names, classes and kinds of scalers that tfmini keeps in the metadata."""
    if len(trace.outputs) > 1 or len(trace.inputs) > 1:
        return
    notes = json.loads({entry.key: entry.value for entry in model.metadata_props}.get("tfmini", "{}"))
    classes, scaler = _classes(model) or notes.get("classes"), None
    multilabel = bool(notes.get("multilabel")) or any(node.op_type == "Binarizer" for node in model.graph.node)
    makers, (end,), (x,) = trace.makers(), trace.outputs, trace.inputs.values()

    def before_copies(tensor: Tensor) -> Tensor:
        while tensor in makers and makers[tensor].kind in ("identity", "cast"):
            tensor = makers[tensor].inputs[0]
        return tensor

    if kind := notes.get("target_scale"):  # tfmini writes it as y × spread + offset
        product, offset = makers[before_copies(end)].inputs
        end, spread = makers[product].inputs
        end, scaler = before_copies(end), fitted_scaler(kind, offset.value, spread.value)
    elif classes and (last := makers[before_copies(end)]).kind == "concatenate" and len(classes) == 2:
        end = last.inputs[-1]  # [1 − p, p] is p
    elif classes and last.title == "LinearClassifier":
        end = last.output
    fits = len(classes or ()) == max(2, (end.shape or [0])[-1] or 0)
    trace.outputs, trace.encoding = [end], OutputEncoding(np.array(classes) if fits else None, multilabel, scaler)
    if len(notes.get("feature_names") or ()) == x.shape[-1]:
        trace.feature_names = [*map(str, notes["feature_names"])]
    for step in trace.steps if notes.get("scale") else ():
        step.settings |= {"scale": notes["scale"]} if step.operands[:1] == [x] else {}


def _classes(model: Any) -> list[Any] | None:
    """skl2onnx keeps them in the nodes that turn scores into labels."""
    classes, constants = None, {one.name: one for one in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "ArrayFeatureExtractor" and node.input[0] in constants:
            classes = onnx.numpy_helper.to_array(constants[node.input[0]]).tolist()
        for key, labels in attributes(node).items() if node.domain == "ai.onnx.ml" else ():
            classes = labels if key.startswith("classlabels_") else classes
    return classes
