"""Opening a .keras file without running anything that is in it."""

import json
import os
import re
import zipfile
from typing import Any

from tfmini.errors import FileError
from tfmini.io import atomic
from tfmini.io.archive import blaming
from tfmini.io.foreign.readers.keras_lambdas import ADVICE, STAND_INS, keras, replace_lambdas
from tfmini.io.limits import MAX_HEADER_BYTES

# Keras keeps these as Python's bytecode, as a pickle, or as a program in another file.
_CODE = ("__lambda__", "TorchModuleWrapper", "TFSMLayer", "JaxLayer", "FlaxLayer")
_PARTS_OF_MODELS = re.compile(
    r"keras(\.src)?(\.(layers|models|ops|activations|initializers|regularizers|constraints|dtype_policies|applications)"
    r"(\.\w+)*)?"
)


def load(path: Any) -> tuple[Any, FileError | None]:
    """The model in the file. One with stand-ins for lambdas can only be drawn, and has an error for any import."""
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
        has_lambdas = replace_lambdas(config)
        json.loads(json.dumps(config), object_hook=_checked)
        if not has_lambdas:
            return keras.saving.load_model(file.name, compile=False, safe_mode=True), None
        model = keras.saving.deserialize_keras_object(config, STAND_INS, safe_mode=True)
    return model, FileError(f"cannot load {os.fspath(path)!r}: {_holds_code('lambda')}")


def _holds_code(kind: str) -> str:
    return f"it holds code ({kind}), which tfmini never runs; {ADVICE}"


def _checked(record: dict[str, Any]) -> dict[str, Any]:
    """Only Keras's own classes, and those that the running program has registered."""
    kind, module, name = map(record.get, ("class_name", "module", "registered_name"))
    if kind in _CODE:
        raise FileError(_holds_code(kind.strip("_")))
    is_keras = _PARTS_OF_MODELS.fullmatch(str(module)) or (module == "builtins" and kind == "function")
    if "module" in record and not is_keras and not keras.saving.get_registered_object(name, STAND_INS):
        raise FileError(f"it needs the class {kind!r:.60}, which is not one of Keras's layers; {ADVICE}")
    return record
