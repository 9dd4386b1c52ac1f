"""The signature of an op's forward: inputs come by position, and attributes by keyword."""

import inspect
import sys
from collections.abc import Callable
from typing import Any

from tfmini.errors import ArgumentError
from tfmini.graph.operands import is_node


class Signature:
    """Like `inspect.Signature`, whose `bind` is too slow to call for every node."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self.inspected = inspect.signature(forward)
        every = self.inspected.parameters.values()
        attributes = [one for one in every if one.kind is one.KEYWORD_ONLY]
        self.attributes = dict.fromkeys(one.name for one in attributes)
        self.defaults = {one.name: one.default for one in attributes if one.default is not one.empty}
        self.inputs = sum(one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD) for one in every)
        self.most_inputs = sys.maxsize if any(one.kind is one.VAR_POSITIONAL for one in every) else self.inputs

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
            try:
                self.inspected.bind(*arguments, **attrs)  # slow, but it words the mistake
            except TypeError as error:
                raise ArgumentError(str(error)) from None
        return arguments, attrs, name
