"""ONNX has no word for most layers. So an exported network also carries its outline, by which it comes back whole."""

import base64
import hashlib
import io
import zlib
from contextlib import suppress
from typing import Any

from tfmini.errors import Error
from tfmini.io.archive import read_content, write_content
from tfmini.io.limits import MAX_HEADER_BYTES
from tfmini.io.models import predictor_content, predictor_from
from tfmini.io.onnx_export.builder import onnx
from tfmini.train.predictor import Predictor

_OUTLINE, _DIGEST = "tfmini.outline", "tfmini.digest"


def add_outline(model: Any, predictor: Predictor) -> None:
    """What a saved file would hold, but with the names of the model's own arrays in place of the weights."""
    names = {(tuple(one.dims), one.raw_data): one.name for one in model.graph.initializer}
    with suppress(Error):  # a network that cannot be saved can still be exported
        content, file = predictor_content(predictor), io.BytesIO()
        for record in content["parameters"]:
            record["value"] = names.get((record["value"].shape, record["value"].tobytes()), record["value"])
        write_content(file, "network", content)
        model.metadata_props.add(key=_OUTLINE, value=base64.b64encode(zlib.compress(file.getvalue())).decode())
        model.metadata_props.add(key=_DIGEST, value=_digest(model))


def outlined_network(model: Any) -> Predictor | None:
    """None if there is no outline, if the graph has been changed since, or if a layer's class is not declared."""
    notes = {entry.key: entry.value for entry in model.metadata_props}
    if _OUTLINE not in notes or notes.get(_DIGEST) != _digest(model):
        return None
    arrays = {one.name: one for one in model.graph.initializer}
    with suppress(Error):
        packed = zlib.decompressobj().decompress(base64.b64decode(notes[_OUTLINE]), MAX_HEADER_BYTES)
        _, content = read_content(io.BytesIO(packed), "network")
        for record in (record for record in content["parameters"] if isinstance(record["value"], str)):
            record["value"] = onnx.numpy_helper.to_array(arrays[record["value"]])
        return predictor_from(content)
    return None


def _digest(model: Any) -> str:
    outline = next(entry.value for entry in model.metadata_props if entry.key == _OUTLINE)
    return hashlib.sha256(model.graph.SerializeToString(deterministic=True) + outline.encode()).hexdigest()
