"""The signature of an op's forward: inputs come by position, and attributes by keyword."""

import inspect
import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph.node import Node
from tfmini.graph.operands import is_node

_NAME = inspect.Parameter("name", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=str | None)


class Signature:
    """Like `inspect.Signature`, whose `bind` is too slow to call for every node."""

    def __init__(self, forward: Callable[..., Any], built_in: bool) -> None:
        self.inspected, self.built_in = inspect.signature(forward), built_in
        every = self.inspected.parameters.values()
        attributes = [one for one in every if one.kind is one.KEYWORD_ONLY]
        self.attributes = dict.fromkeys(one.name for one in attributes)
        self.defaults = {one.name: one.default for one in attributes if one.default is not one.empty}
        self.inputs = sum(one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD) for one in every)
        self.most_inputs = sys.maxsize if any(one.kind is one.VAR_POSITIONAL for one in every) else self.inputs

    def for_callers(self) -> inspect.Signature:
        """What `help` shows: the op takes nodes or plain values where its forward takes arrays, and also a name."""
        own = [one for one in self.inspected.parameters.values() if one.name != "name"]
        shown = [one if one.name in self.attributes else one.replace(annotation=Any) for one in own]
        return inspect.Signature(sorted([*shown, _NAME], key=attrgetter("kind")), return_annotation=Node)

    def bind(
        self, arguments: tuple[Any, ...], attrs: dict[str, Any], name: str | None
    ) -> tuple[tuple[Any, ...], dict[str, Any], str | None]:
        """A call as its inputs, all its attributes, and the node's name."""
        if len(arguments) > self.most_inputs:  # attributes and the name may follow by position: softmax(z, 0)
            inputs, rest = arguments[: self.most_inputs], arguments[self.most_inputs :]
            extra = dict(zip([*self.attributes, "name"], rest, strict=False))
            if len(extra) == len(rest) and not any(map(is_node, rest)) and attrs.keys().isdisjoint(extra):
                name = extra.pop("name", name)
                arguments, attrs = inputs, extra | attrs
        if self.defaults:
            attrs = self.defaults | attrs
        attrs_fit = attrs.keys() == self.attributes.keys() if self.attributes else not attrs
        if not (attrs_fit and self.inputs <= len(arguments) <= self.most_inputs):
            arguments, attrs = self._with_named_inputs(arguments, attrs)
        for key, value in attrs.items():
            if isinstance(value, Node) and self.built_in:
                raise ArgumentError(f"{key} must be a plain value, known as the graph is built, not {value}")
        return arguments, attrs, name

    def _with_named_inputs(
        self, arguments: tuple[Any, ...], attrs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """For a call such as tf.gather(x, indices=rows), or else the error that Python would word."""
        try:
            inputs = self.inspected.bind(*arguments, **attrs).args
        except TypeError as error:
            raise ArgumentError(str(error)) from None
        if not self.built_in:  # a user's forward need not mark its attributes with `*`, so plain values remain such
            while len(inputs) > max(len(arguments), 1) and not is_node(inputs[-1]):
                inputs = inputs[:-1]
        named = list(self.inspected.parameters)[len(arguments) : len(inputs)]
        return inputs, {key: value for key, value in attrs.items() if key not in named}
