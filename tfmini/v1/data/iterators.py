"""An iterator's tensors are placeholders, which the session feeds with the next element whenever a run needs one."""

from typing import Any, Self

import numpy as np

from tfmini import ops
from tfmini.errors import ArgumentError, UnsupportedError
from tfmini.graph import Node, current_context
from tfmini.graph.dtypes import text
from tfmini.graph.shapes import compatible
from tfmini.ops.text import as_bytes
from tfmini.v1.data.elements import Pass, Structured, specs_from
from tfmini.v1.errors import FailedPreconditionError, InvalidArgumentError, OutOfRangeError
from tfmini.v1.framework.graph import get_default_graph
from tfmini.v1.framework.nests import flatten, flatten_up_to, pack_sequence_as
from tfmini.v1.framework.tensor import Operation, Tensor
from tfmini.v1.ops.sources import constant


class Iterator(Structured):
    """A place in a dataset, which each session keeps for itself."""

    def __init__(self, specs: Any, one_shot: Any = None, handle: Any = None) -> None:
        self.specs, self._one_shot, self._handle = specs, one_shot, handle
        self._graph = get_default_graph()
        self._name = self._graph.claim("Iterator").encode()
        self._graph.iterators[self._name] = self
        self._initializer: Operation | None = None

    @classmethod
    def from_structure(
        cls, output_types: Any, output_shapes: Any = None, shared_name: Any = None, output_classes: Any = None
    ) -> Self:
        """An iterator that `make_initializer` can start on any dataset with such elements."""
        return cls(specs_from(output_types, output_shapes))

    @classmethod
    def from_string_handle(
        cls, string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Self:
        """An iterator that stands, in each run, for the one whose `string_handle()` is fed."""
        return cls(specs_from(output_types, output_shapes), handle=string_handle)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A text that names this iterator, for `from_string_handle`."""
        with self._graph.as_default(), self._graph.backstage():
            return constant(self._name, name=name)

    @property
    def initializer(self) -> Operation:
        """The operation that starts it, or starts it again."""
        if self._initializer is None:
            raise ArgumentError("only an iterator from make_initializable_iterator has an initializer of its own")
        return self._initializer

    def make_initializer(self, dataset: Any, name: str | None = None) -> Operation:
        """An operation that starts it at the first element of `dataset`, with the feeds of that run."""
        for own, given in zip(flatten(self.specs), flatten_up_to(self.specs, dataset.specs), strict=True):
            if own.dtype != getattr(given, "dtype", None) or not compatible(own.shape, given.shape):
                raise ArgumentError(f"this iterator gives {self.output_types} {self.output_shapes}, unlike {dataset}")

        def start(session: Any, feeds: dict[Node, Any]) -> dict[Node, Any]:
            self._start(dataset, session, feeds)
            return {started: True}

        with self._graph.as_default(), self._graph.backstage():
            started: Node = self._graph.supplied(start, "bool", [])
            return self._graph.apply("MakeIterator", name, ops.group, started)

    def _start(self, dataset: Any, session: Any, feeds: dict[Node, Any]) -> None:
        values = dict(zip(dataset.tensors, session.run(dataset.tensors, feeds), strict=True))
        session.iterators[self] = iter(dataset.elements(Pass(session, values)))

    def _next(self, session: Any, feeds: dict[Node, Any]) -> Any:
        if self._handle is not None:
            if (handle := as_bytes(session.run(self._handle, feeds))) not in self._graph.iterators:
                raise InvalidArgumentError(f"{handle!r:.60} is no iterator's handle; run its string_handle() for one")
            return self._graph.iterators[handle]._next(session, feeds)
        if self not in session.iterators and self._one_shot is None:
            raise FailedPreconditionError("the iterator has not been initialised; run its initializer first")
        if self not in session.iterators:
            self._start(self._one_shot, session, {})
        if (element := next(session.iterators[self], None)) is None:
            raise OutOfRangeError("End of sequence")
        return element

    def get_next(self, name: str | None = None) -> Any:
        """The tensors of an element. Each run that needs any of them takes the next, or raises OutOfRangeError."""
        context, specs = current_context(), flatten(self.specs)
        if context.loops:
            raise UnsupportedError("tfmini.v1 takes one element in each run, so get_next cannot stand inside a loop")

        def supply(session: Any, feeds: dict[Node, Any]) -> dict[Node, Any]:
            if context.guard is not None and not session.run(context.guard, feeds):  # in a branch not taken
                return {
                    node: np.full([n or 1 for n in node.shape or ()], b"" if node.dtype == text else 0)
                    for node in nodes
                }
            return dict(zip(nodes, self._next(session, feeds), strict=True))

        supplied = self._graph.supplied
        views = [self._graph.apply("IteratorGetNext", name, supplied, supply, one.dtype, one.shape) for one in specs]
        nodes = [view.__node__ for view in views]
        return pack_sequence_as(self.specs, views)
