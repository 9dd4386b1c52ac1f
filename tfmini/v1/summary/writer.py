"""Event files, made of TensorBoard's own messages."""

import io
import itertools
import os
import platform
import time
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np

from tfmini.errors import DTypeError, Error, MissingExtraError
from tfmini.extras import require
from tfmini.graph.origin import caller
from tfmini.ops.text import as_bytes
from tfmini.v1.framework.graph import Graph, GraphDef
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.summary.records import Summary, SummaryValue

__all__ = ["FileWriter"]
_file_numbers = itertools.count()


def _library(module: str) -> ModuleType:
    return require(module, "v1", "Writing TensorBoard's event files")


def _warn(message: str) -> None:
    warnings.warn_explicit(message, UserWarning, *caller())


class FileWriter:
    """Writes summaries to an event file in `logdir`, and a graph also to graph.svg beside it.

    Without the `v1` extra it warns that there is no event file, and the program goes on.
    """

    def __init__(
        self,
        logdir: Any,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir, self._suffix = os.fspath(logdir), filename_suffix or ""
        Path(self._logdir).mkdir(parents=True, exist_ok=True)
        self._file: Any = None
        try:
            self._new_event = _library("tensorboard.compat.proto.event_pb2").Event
            self._crc = _library("google_crc32c").value  # TensorBoard's own, in Python, takes longer than a step
        except MissingExtraError as error:
            _warn(f"no summaries will be written to {self._logdir}. {error}")
            self._new_event = None
        self.reopen()
        if graph or graph_def:
            self.add_graph(graph or graph_def)

    def reopen(self) -> None:
        """After `close`, go on in a new event file."""
        if self._new_event and not self._file:
            name = f"events.out.tfevents.{int(time.time())}.{platform.node()}.{os.getpid()}.{next(_file_numbers)}"
            # Unbuffered, so that TensorBoard is up to date and nothing is lost by a program that never closes it.
            self._file = open(Path(self._logdir, name + self._suffix), "xb", buffering=0)  # noqa: SIM115
            self._close = weakref.finalize(self, self._file.close)
            self._write(file_version="brain.Event:2")

    def _write(self, step: Any = None, **content: Any) -> None:
        self.reopen()
        if self._file:
            event = self._new_event(wall_time=time.time(), step=0 if step is None else int(step), **content)
            data = event.SerializeToString()
            self._file.write(self._checked(len(data).to_bytes(8, "little")) + self._checked(data))

    def _checked(self, data: bytes) -> bytes:
        """Half of a TFRecord: the bytes, and their rotated and shifted checksum."""
        crc = self._crc(data)
        return data + (((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32).to_bytes(4, "little")

    def add_summary(self, summary: Summary, global_step: Any = None) -> None:
        """Record what running a summary gave, as of a step."""
        if not isinstance(summary, Summary) or isinstance(global_step, Tensor):
            stranger = global_step if isinstance(summary, Summary) else summary
            raise DTypeError(f"add_summary takes what a run gave for a summary, and a number; not {stranger!r:.80}")
        if self._new_event:
            self._write(global_step, summary={"value": [_message(value) for value in summary.value]})

    def add_graph(self, graph: Graph | GraphDef, global_step: Any = None) -> None:
        """Record a graph for TensorBoard, and draw its model as graph.svg."""
        from tfmini.v1.pictures import model_svg  # only programs that write a graph wait for the drawing code

        graph = graph.graph if isinstance(graph, GraphDef) else graph
        if self._new_event:
            nodes = [vars(step.node_def) for step in graph.get_operations()]
            definition = _library("tensorboard.compat.proto.graph_pb2").GraphDef(node=nodes)
            self._write(global_step, graph_def=definition.SerializeToString())
        try:
            if svg := model_svg(graph):
                Path(self._logdir, "graph.svg").write_text(svg, "utf-8")
        except Error as error:
            _warn(f"the graph was not drawn: {error}")

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Warns that tfmini does not time the operations of a run."""
        _warn("tfmini does not trace runs, so there is no run metadata to record")

    def get_logdir(self) -> str:
        """The folder that it writes to."""
        return self._logdir

    def flush(self) -> None:
        """Every event is written at once, so none is ever waiting."""

    def close(self) -> None:
        """Close the event file."""
        if self._file:
            self._close()
            self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def summary_iterator(path: Any) -> Iterator[Any]:
    """The events in a file, as TensorBoard's messages. A last one that is only half written is left out."""
    parse = _library("tensorboard.compat.proto.event_pb2").Event.FromString
    with open(path, "rb") as file:
        while len(head := file.read(12)) == 12:
            size = int.from_bytes(head[:8], "little")
            if size + 4 > os.path.getsize(path) - file.tell():
                return
            yield parse(file.read(size + 4)[:-4])


def new_projector_config() -> Any:
    """`projector.ProjectorConfig`: which variables are embeddings, and where their labels and pictures are."""
    return _library("tensorboard.plugins.projector.projector_config_pb2").ProjectorConfig()


def visualize_embeddings(summary_writer: FileWriter, config: Any) -> None:
    """Write the settings of TensorBoard's projector."""
    Path(summary_writer.get_logdir(), "projector_config.pbtxt").write_text(str(config), "utf-8")
    if not all(embedding.tensor_path for embedding in config.embeddings):
        _warn("TensorBoard cannot read tfmini's checkpoints; give each embedding a tensor_path, to a TSV file")


def _message(value: SummaryValue) -> dict[str, Any]:
    """The fields of TensorBoard's Summary.Value."""
    if value.histo is not None:
        return {"tag": value.tag, "histo": value.histo}
    if value.image is not None:
        (height, width, channels), png = value.image.shape, io.BytesIO()
        _library("PIL.Image").fromarray(value.image[..., 0] if channels == 1 else value.image).save(png, "PNG")
        image = {"height": height, "width": width, "colorspace": channels, "encoded_image_string": png.getvalue()}
        return {"tag": value.tag, "image": image}
    if value.text is not None:
        shape = {"dim": [{"size": size} for size in value.text.shape]}
        tensor = {"dtype": "DT_STRING", "tensor_shape": shape, "string_val": list(map(as_bytes, value.text.flat))}
        return {"tag": value.tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": "text"}}}
    return {"tag": value.tag, "simple_value": np.asarray(value.simple_value, float).item()}
