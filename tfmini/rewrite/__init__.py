"""Graph to graph: formulas that overflow as written, and their twins that do not."""

from collections.abc import Collection, Iterable

from tfmini.graph import Node


def stabilise(outputs: Iterable[Node], keep: Collection[Node] = ()) -> dict[Node, Node]:
    """For each node behind `outputs` that has a safer form, a twin with the same mathematical value.

    The graph as written stays as it is: twins are unlisted nodes. No twin bypasses a node in `keep`.
    """
    return {}
