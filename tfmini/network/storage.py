"""Opening any of tfmini's files."""

from typing import Any

from tfmini.io.archive import read_archive
from tfmini.io.atomic import FilePath
from tfmini.io.sessions import session_from
from tfmini.network.network import loaded_network


def load(path: FilePath) -> Any:
    """Read a file: the Network that `net.save` wrote, or the Session, on a graph of its own, that `tf.save` wrote.

    Training goes on from it exactly as if it had never stopped. Nothing in the file is run, and it holds no pickle.
    If it uses ops, layers or an optimiser of your own, declare those first.
    """
    with read_archive(path, "network", "graph") as (kind, content):
        return loaded_network(content) if kind == "network" else session_from(content)
