"""Checkpoints on disk. PREFIX.index holds the values, PREFIX.meta the graph, and `checkpoint` lists a folder's."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfmini.errors import FileError
from tfmini.io.archive import read_archive
from tfmini.io.atomic import replacing
from tfmini.v1.errors import DataLossError, NotFoundError

__all__ = [
    "CheckpointState", "NewCheckpointReader", "checkpoint_exists", "get_checkpoint_state", "latest_checkpoint",
    "list_variables", "load_checkpoint", "load_variable",
]  # fmt: skip


class _NoCheckpointError(NotFoundError, ValueError):
    pass


class CheckpointState(NamedTuple):
    """The newest checkpoint of a folder, and all that it keeps, oldest first."""

    model_checkpoint_path: str
    all_model_checkpoint_paths: list[str]

    def __str__(self) -> str:
        newest, *kept = (json.dumps(path, ensure_ascii=False) for path in [self[0], *self[1]])
        return "".join([f"model_checkpoint_path: {newest}\n", *(f"all_model_checkpoint_paths: {p}\n" for p in kept)])


def write_state(state_file: Path, prefixes: list[str]) -> None:
    """The paths are relative, so that the folder can be moved."""
    names = [os.path.relpath(prefix, state_file.parent) for prefix in prefixes]
    with replacing(state_file) as file:
        file.write(str(CheckpointState(names[-1], names)).encode())


def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> CheckpointState | None:
    """What a folder's `checkpoint` file says, or None."""
    try:
        text = Path(checkpoint_dir, latest_filename or "checkpoint").read_text("utf-8")
        paths = [os.path.join(checkpoint_dir, json.loads(name)) for name in re.findall(r'_paths?: (".*")', text)]
    except (OSError, ValueError):
        return None
    return CheckpointState(paths[0], paths[1:]) if paths else None


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    """Whether `Saver.save` has written to this path."""
    return os.path.isfile(f"{checkpoint_prefix}.index")


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The path of a folder's newest checkpoint, or None."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    return state.model_checkpoint_path if state and checkpoint_exists(state.model_checkpoint_path) else None


@contextmanager
def reading(path: str, kind: str) -> Iterator[dict[str, Any]]:
    """The content of one of a checkpoint's files."""
    prefix = os.path.splitext(path)[0]
    if not os.path.isfile(path):
        raise _NoCheckpointError(f"{prefix!r} is not a valid checkpoint: there is no {path}")
    try:
        with read_archive(path, kind) as (_, content):
            yield content
    except FileError as error:
        is_foreign = os.path.exists(f"{prefix}.data-00000-of-00001")
        cause = "; tfmini cannot read what TensorFlow itself saved" if is_foreign else ""
        raise DataLossError(f"{error}{cause}") from None


class NewCheckpointReader:
    """The values in a checkpoint, given its path or its folder."""

    def __init__(self, filepattern: Any) -> None:
        self.path = (os.path.isdir(filepattern) and latest_checkpoint(filepattern)) or os.fspath(filepattern)
        with reading(f"{self.path}.index", "checkpoint") as content:
            self._values = {name: np.asarray(value) for name, value in content["values"].items()}

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """The shape of each variable, by name."""
        return {name: list(value.shape) for name, value in self._values.items()}

    def has_tensor(self, name: str) -> bool:
        """Whether it holds a variable of this name."""
        return name in self._values

    def get_tensor(self, name: str) -> Any:
        """The value of one variable."""
        if name not in self._values:
            raise NotFoundError(f"Key {name} not found in checkpoint {self.path}, among {sorted(self._values)!s:.400}")
        return self._values[name][()]


load_checkpoint = NewCheckpointReader


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The name and shape of each variable in a checkpoint."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """The value of one variable in a checkpoint."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def print_tensors_in_checkpoint_file(
    file_name: Any, tensor_name: str | None, all_tensors: bool = False, all_tensor_names: bool = False
) -> None:
    """Print one variable of a checkpoint, or all; without a name, only their names and shapes."""
    reader = load_checkpoint(file_name)
    shapes = reader.get_variable_to_shape_map()
    for name in [tensor_name] if tensor_name and not all_tensors else sorted(shapes):
        print("tensor_name: ", name)
        print(reader.get_tensor(name) if tensor_name or all_tensors else shapes[name])
