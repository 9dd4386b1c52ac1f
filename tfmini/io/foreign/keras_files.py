"""Opening a .keras file without running anything that is in it."""

import json
import re
import zipfile
from typing import Any

from tfmini.errors import FileError, MissingExtraError
from tfmini.io import atomic
from tfmini.io.archive import blaming
from tfmini.io.limits import MAX_HEADER_BYTES

try:
    import keras
except ImportError as error:
    raise MissingExtraError(
        f"A .keras file needs Keras 3, which cannot be imported ({error}). Run: pip install keras"
    ) from error

# Keras keeps these as Python's bytecode, as a pickle, or as a program in another file.
_CODE = ("__lambda__", "TorchModuleWrapper", "TFSMLayer", "JaxLayer", "FlaxLayer")
_PARTS_OF_MODELS = re.compile(
    r"keras(\.src)?(\.(layers|models|ops|activations|initializers|regularizers|constraints|dtype_policies|applications)"
    r"(\.\w+)*)?"
)


def load(path: Any) -> Any:
    """The model in the file."""
    with atomic.reading(path) as file, blaming(path):
        if not zipfile.is_zipfile(file):
            raise FileError("it is not a .keras file of Keras 3, which is a zip archive")
        with zipfile.ZipFile(file) as archive:
            if "model.weights.h5" not in archive.namelist():
                raise FileError("its weights are not in model.weights.h5, and tfmini reads no pickle")
            if archive.getinfo("config.json").file_size > MAX_HEADER_BYTES:
                raise FileError(f"its config.json is past the limit of {MAX_HEADER_BYTES:,} bytes")
            config = json.loads(archive.read("config.json"))
            config.pop("compile_config", None)
            json.loads(json.dumps(config), object_hook=_checked)
        return keras.saving.load_model(file.name, compile=False, safe_mode=True)


def _checked(record: dict[str, Any]) -> dict[str, Any]:
    """Only Keras's own classes, and those that the running program has registered."""
    kind, module = record.get("class_name"), record.get("module")
    advice = "load it in Python with keras.saving.load_model, and give tfmini the model"
    if kind in _CODE:
        raise FileError(f"it holds code ({kind.strip('_')}), which tfmini never runs; {advice}")
    is_keras = _PARTS_OF_MODELS.fullmatch(str(module)) or (module == "builtins" and kind == "function")
    if "module" in record and not is_keras and not keras.saving.get_registered_object(record.get("registered_name")):
        raise FileError(f"it needs the class {kind!r:.60}, which is not one of Keras's layers; {advice}")
    return record
