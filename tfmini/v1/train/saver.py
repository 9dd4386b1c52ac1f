"""Saving and restoring variables, and whole graphs."""

import os
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, GraphError, UnsupportedError
from tfmini.graph import Variable as VariableNode
from tfmini.graph import as_node
from tfmini.graph.origin import caller
from tfmini.io.archive import write_archive
from tfmini.io.nodes import all_nodes, from_records, to_records
from tfmini.v1.errors import InvalidArgumentError
from tfmini.v1.framework.graph import Graph, GraphKeys, get_default_graph
from tfmini.v1.framework.keywords import refuse_options, with_all_keywords
from tfmini.v1.framework.tensor import Operation, Tensor, View
from tfmini.v1.framework.variables import Variable, global_variables
from tfmini.v1.train.checkpoints import NewCheckpointReader, checkpoint_exists, reading, write_state


class SaverDef:
    """TensorFlow's formats, for `write_version`. tfmini always writes its own."""

    V1, V2 = 1, 2


class Saver:
    """Saves and restores variables by name: all the global ones so far, a list of them, or a dict by other names."""

    @with_all_keywords
    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        *,
        allow_empty: bool = False,
        pad_step_number: bool = False,
    ) -> None:
        variables = global_variables() if var_list is None else var_list
        self._pairs = list(variables.items() if isinstance(variables, dict) else ((v.op.name, v) for v in variables))
        if strangers := [item for _, item in self._pairs if not isinstance(item, Variable)]:
            raise ArgumentError(f"a Saver takes variables, not {strangers[0]!r}")
        if not self._pairs and not allow_empty:
            raise GraphError("No variables to save; make the Saver after the variables")
        self._reshape, self._max_to_keep, self._step_format = reshape, max_to_keep, "08d" if pad_step_number else "d"
        self._seconds_apart, self._last_kept = keep_checkpoint_every_n_hours * 3600, time.time()
        self.last_checkpoints: list[str] = []

    def save(
        self,
        sess: Any,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str:
        """Write the variables' values, and return the path to restore from. If it fails, an older file stays whole."""
        prefix = os.fspath(save_path)
        if global_step is not None:
            step = sess.run(global_step) if isinstance(global_step, Tensor | str) else global_step
            prefix += f"-{int(step):{self._step_format}}"
        values = {name: np.asarray(value) for name, value in sess.run(dict(self._pairs)).items()}
        folder = Path(f"{prefix}.index").parent
        folder.mkdir(parents=True, exist_ok=True)
        write_archive(f"{prefix}.index", "checkpoint", {"values": values})
        if write_meta_graph:
            try:
                _write_graph(f"{prefix}.{meta_graph_suffix}", sess.graph, self._pairs)
            except UnsupportedError as error:
                warnings.warn_explicit(f"the values were saved, but not the graph: {error}", UserWarning, *caller())
        if write_state:
            self._record(prefix, folder / (latest_filename or "checkpoint"), meta_graph_suffix)
        return prefix

    def _record(self, prefix: str, state_file: Path, meta_suffix: str) -> None:
        kept = [*(other for other in self.last_checkpoints if other != prefix), prefix]
        self.last_checkpoints = kept[-(self._max_to_keep or 0) :]
        write_state(state_file, self.last_checkpoints)
        for old in kept[: -len(self.last_checkpoints)]:
            if checkpoint_exists(old) and os.path.getmtime(f"{old}.index") > self._last_kept + self._seconds_apart:
                self._last_kept += self._seconds_apart
                continue
            for suffix in ("index", meta_suffix):
                Path(f"{old}.{suffix}").unlink(missing_ok=True)

    def restore(self, sess: Any, save_path: Any) -> None:
        """Set the variables to their saved values: all of them, or none if one is missing or does not fit."""
        if save_path is None:
            raise ArgumentError("cannot restore from None; latest_checkpoint gives that if a folder has no checkpoint")
        checkpoint, values = NewCheckpointReader(save_path), {}
        for name, variable in self._pairs:
            node, value = as_node(variable), np.asarray(checkpoint.get_tensor(name))
            if self._reshape and value.size == variable.shape.num_elements():
                value = value.reshape(variable.shape.as_list())
            if value.shape != node.shape or variable.dtype != value.dtype:
                raise InvalidArgumentError(f"{name} {value.dtype} {value.shape} in {save_path} does not fit {variable}")
            values[node] = value
        sess.restore(values)

    def export_meta_graph(self, filename: Any) -> None:
        """Write the default graph, for `import_meta_graph`."""
        _write_graph(filename, get_default_graph(), self._pairs)


def export_meta_graph(filename: Any) -> None:
    """Write the default graph, for `import_meta_graph`."""
    Saver(allow_empty=True).export_meta_graph(filename)


def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    """Write a graph's operations as text, for reading. `export_meta_graph` writes one that can be loaded."""
    refuse_options("write_graph", **{"as_text=False": None if as_text else True})
    path = Path(logdir, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(str(getattr(graph_or_graph_def, "graph_def", graph_or_graph_def)), "utf-8")
    return str(path)


def _write_graph(path: Any, graph: Graph, saved: list[tuple[str, Variable]]) -> None:
    collections = {key: graph.get_collection(key) for key in graph.collections if isinstance(key, str)}
    collected = [as_node(item) for items in collections.values() for item in items if isinstance(item, View)]
    nodes = all_nodes([*graph, *collected])
    place = {node: at for at, node in enumerate(nodes)}

    def entry(item: Any) -> Any:
        return (place[as_node(item)], isinstance(item, Operation)) if isinstance(item, View) else item

    content = {
        "nodes": to_records(nodes),
        "random_ops": graph.random_op_count,
        "machinery": sorted(place[node] for node in graph.machinery if node in place),
        "saved": [(name, place[as_node(variable)]) for name, variable in saved],
        "collections": {
            key: [entry(item) for item in items if isinstance(item, View | str | bytes | int | float)]
            for key, items in collections.items()
        },
    }
    write_archive(path, "meta graph", content)


@with_all_keywords
def import_meta_graph(meta_graph_or_file: Any, clear_devices: bool = False) -> Saver | None:
    """Add a saved graph, with its collections, to the default one. Gives the Saver that restores its variables."""
    graph = get_default_graph()
    namesakes = {variable.op.name: variable for variable in global_variables()}
    with reading(os.fspath(meta_graph_or_file), "meta graph") as content:
        nodes = from_records(content["nodes"], graph)
        graph.random_op_count += content["random_ops"]
        graph.machinery.update(nodes[at] for at in content["machinery"])
        trainable = graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)
        for node in nodes:
            if isinstance(node, VariableNode) and node.context.listed:
                Variable.of(node, "the imported variable", collections=())
        graph.get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)[:] = trainable  # the file has its own list
        for key, items in content["collections"].items():
            for item in items:
                if isinstance(item, tuple):
                    item = (graph.operation if item[1] else graph.view)(nodes[item[0]])
                graph.add_to_collection(key, item)
        saved = {name: graph.view(nodes[at]) for name, at in content["saved"]}
    if not saved:
        return None
    saver = Saver(saved)
    # Programs often build their model and then import it too; they expect the variables that they hold to be restored.
    saver._pairs[:0] = [(key, own) for key, own in namesakes.items() if key in saved and own.shape == saved[key].shape]
    return saver


__all__ = ["Saver", "SaverDef", "export_meta_graph", "import_meta_graph", "write_graph"]
