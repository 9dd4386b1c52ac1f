"""A Layer is a function of nodes that has settings and parameters, and tells the graph what it built."""

import inspect
import re
from contextvars import ContextVar
from functools import wraps
from itertools import islice
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from tfmini.errors import ArgumentError, Error, GraphError, ShapeError
from tfmini.graph import Node, as_node, building, control_dependencies, current_context, is_node, name_scope
from tfmini.graph.dtypes import float32
from tfmini.graph.origin import caller, located
from tfmini.graph.shapes import show
from tfmini.layers.call import Call, map_nodes, nodes_in
from tfmini.layers.masks import mask_of
from tfmini.layers.parameter import Parameter, assign
from tfmini.ops import identity
from tfmini.ops.sources import convert


class OpenCall(NamedTuple):
    """A call in progress, as the layers inside it see it."""

    training: Any = False
    dtype: np.dtype = float32  # of its parameters
    used: dict[Parameter, Node] | None = None  # the parameters that it has asked for so far, with their variables


open_call = ContextVar("tfmini.layers.open_call", default=OpenCall())  # noqa: B039 (nothing changes the default)


# What takes the place of some of Keras's arguments, by a part of their names.
_INSTEAD = {
    "input_": "start the list with L.Input(shape)",
    "_regularizer": "give `fit` its l2",
    "weights": "give the array as its initializer, as in embeddings_initializer=array, or call set_weights later",
    "stateful": "carry the state with return_state=True and initial_state",
}


class Layer:
    """The base of all layers. One of your own defines `call`, and asks for its parameters there.

    >>> class Scale(L.Layer):
    ...     def call(self, x):
    ...         return x * self.parameter("factor", x.shape[-1:], "ones")

    A `call` that takes `training` is told whether `fit` is running it, and one with `mask=None` which steps
    of its input are not padding. A layer may hold and call other layers.
    """

    kinds: ClassVar[dict[str, type["Layer"]]] = {}  # every declared class, by its key
    kind: ClassVar[str] = "layer"  # the class's name in snake case, which is also a layer's default name
    key: ClassVar[str] = "Layer"  # its name in a file
    name: str | None = None
    drawn_for: object = None  # the steps of the model that drew its weights; `new_model` compares them
    parameters: dict[str, Parameter]  # its own and those of the layers inside it, once it has been called
    _own: dict[str, Parameter]  # those that its own `call` asks for
    _arguments: tuple[Any, Any]  # of its __init__
    _trainable = True
    _called = False
    _call_takes: ClassVar[tuple[str, ...]] = ()  # the names of the arguments of `call`

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "build"):
            raise ArgumentError(f"{cls.__name__} needs no `build`: ask for parameters in `call`, with self.parameter")
        cls.kind = vars(cls).get("kind") or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()
        cls.key = cls.__name__ if cls.__module__.startswith("tfmini.") else f"user.{cls.__name__}"
        cls._call_takes = tuple(inspect.signature(cls.call).parameters)[1:]
        Layer.kinds[cls.key] = cls

    def __init__(self, *, name: str | None = None, trainable: bool = True, **unknown: Any) -> None:
        """Every layer takes a `name`, for pictures and `net.get_layer`, and `trainable=False`, which freezes it."""
        for key in unknown:
            cure = next((f"; {words}" for part, words in _INSTEAD.items() if part in key), "")
            raise ArgumentError(f"{type(self).__name__} has no setting {key!r}{cure}")
        self.name, self.trainable = None if name is None else str(name), trainable

    @wraps(__init__, assigned=())  # type: ignore[misc]  # so that help() shows those arguments
    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """What every layer needs is set up here, so that a user's __init__ need not call Layer's."""
        self = super().__new__(cls)
        self.parameters, self._own, self._arguments = {}, {}, (args, kwargs)
        return self

    def __repr__(self) -> str:
        declared = inspect.signature(type(self).__init__).parameters
        shown = [
            f"{key}={value!r:.40}"
            for key, value in self.settings.items()
            if key not in declared or repr(value) != repr(declared[key].default)
        ]
        return f"{type(self).__name__}({', '.join(shown + [f'name={self.name!r}'] * bool(self.name))})"

    def call(self, *inputs: Any, **options: Any) -> Any:
        """Build the layer's subgraph, and give its output: a node, or a list of nodes."""
        raise GraphError("it must define `call(self, x)`, which builds its output from tfmini's ops")

    def __call__(self, inputs: Any = None, *more: Any, **options: Any) -> Any:
        """Add the layer's subgraph to the graph of its inputs. Each call in one graph uses the same variables."""
        if inputs is None and self._call_takes:  # given by its name in `call`, as in attention(query=x, value=y)
            inputs = options.pop(self._call_takes[0], None)
        if inputs is None:
            raise ArgumentError(f"call {self} on a node, as in layer(x)")
        if not isinstance(inputs, Node) and not nodes_in(inputs):
            inputs = convert(inputs, None if hasattr(inputs, "dtype") else float32)
        args, kwargs = map_nodes(as_node, ((inputs, *more), options))
        # A switch for `training` is not recorded as an input, since a network knows for itself whether it trains.
        training = kwargs.pop("training") if is_node(kwargs.get("training")) else kwargs.get("training")
        return self.add_to_graph(args, kwargs, training)

    def add_to_graph(self, args: tuple[Any, ...], kwargs: dict[str, Any], training: Any) -> Any:
        """Run `call` in the layer's own scope, and record it."""
        given, outer, name = nodes_in((args, kwargs)), open_call.get(), self.name or self.kind
        graph, used = given[0].graph, dict[Parameter, Node]()
        dtype = next((node.dtype for node in given if node.dtype.kind == "f"), outer.dtype)
        token = open_call.set(OpenCall(outer.training if training is None else training, dtype, used))
        try:
            with building(graph=graph), name_scope(name):
                result, scope = self._checked_call(args, kwargs, given), current_context().scope
                self._take_parameters(used, scope)
        except Error as error:
            if "\n  at " in str(error):  # an op has told its inputs and its line already
                raise type(error)(f"in {self.kind} {name!r}: {error}") from None
            raise located(error, f"{self.kind} {name!r}", caller(), given) from None
        finally:
            open_call.reset(token)

        if outer.used is not None:  # a layer has the parameters of the layers inside it
            outer.used.update(used)
        variables = {key: used[parameter] for key, parameter in self.parameters.items() if parameter in used}
        outputs = tuple(nodes_in(result))
        covers = {node: graph.layer_calls[node] for node in outputs if node in graph.layer_calls}
        call = Call(self.kind, self, scope, args, kwargs, outputs, variables, covers)
        graph.layer_calls |= dict.fromkeys(call.outputs, call)
        return result

    def _checked_call(self, args: tuple[Any, ...], kwargs: dict[str, Any], given: list[Node]) -> Any:
        options = {key: value for key, value in kwargs.items() if key != "training"}
        if "training" in self._call_takes:
            options["training"] = open_call.get().training
        wants_mask = "mask" in self._call_takes[len(args) :] and options.get("mask") is None
        if wants_mask and (mask := mask_of(given[0])) is not None:
            options["mask"] = mask
        if not self._called:
            self._own = {}  # whatever a failed first call left
        graph = given[0].graph
        count = len(graph.nodes)
        result = self.call(*args, **options)
        nodes = result if isinstance(result, list | tuple) else [result]
        if not nodes or not all(map(is_node, nodes)):
            raise GraphError(f"its `call` must give a node or a list of nodes, not {result!r:.60}")
        made = islice(reversed(graph.nodes.values()), len(graph.nodes) - count)
        if writes := [node for node in made if node.op.writes]:
            with control_dependencies(writes):  # updates of the layer's state run whenever its output does
                return map_nodes(identity, result)
        # A layer that changes nothing still needs an output of its own, under which its record can stand.
        return map_nodes(lambda node: node if node.inputs and node not in given else identity(node), result)

    def _take_parameters(self, used: dict[Parameter, Node], scope: tuple[str, ...]) -> None:
        """The first call settles what the parameters are."""
        if not self._called:
            own = {parameter: key for key, parameter in self._own.items()}
            prefix = "/".join(scope) + "/"
            self.parameters = {own.get(one) or node.name.removeprefix(prefix): one for one, node in used.items()}
            self._called = True
            if not self._trainable:
                self.trainable = False  # now that its parameters are known, this freezes them
        elif new := used.keys() - set(self.parameters.values()):
            raise GraphError(
                f"this call makes the parameter {used[new.pop()].name!r}, which its first call did not use; "
                "make the layers inside a layer once, in its __init__"
            )

    def parameter(self, name: str, shape: Any, initializer: Any = "glorot_uniform", *, trainable: bool = True) -> Node:
        """The variable for one of this layer's parameters. It is made when `call` first asks for it.

        initializer: a name such as "zeros" or "he_normal", a number, an array, or a function of (shape, dtype).
        trainable:   False for what the layer updates itself, such as a running average.
        """
        _, dtype, used = open_call.get()
        if used is None:
            raise GraphError("a layer asks for its parameters inside `call`, where it knows the shape of its input")
        if not all(isinstance(size, int | np.integer) for size in shape):
            raise ShapeError(f"its parameter {name!r} would have the shape {show(tuple(shape))}; give all those sizes")
        shape = tuple(map(int, shape))
        if name not in self._own:
            self._own[name] = Parameter(name, shape, dtype, initializer, learnt=trainable)
            self._own[name].frozen = not self._trainable
        parameter = self._own[name]
        if (parameter.shape, parameter.dtype) != (shape, dtype):
            raise ShapeError(
                f"its parameter {name!r} is {parameter.dtype} {show(parameter.shape)} since its first call, "
                f"and this input needs {dtype} {show(shape)}; make a new layer for it"
            )
        used[parameter] = parameter.variable()
        return used[parameter]

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that make an equal layer, without `name` and `trainable`."""
        args, kwargs = self._arguments
        bound = inspect.signature(type(self).__init__).bind(self, *args, **kwargs)
        bound.apply_defaults()
        given = dict([*bound.arguments.items()][1:])
        for key, declared in bound.signature.parameters.items():
            if declared.kind is declared.VAR_KEYWORD:
                given |= given.pop(key)
        settings = {key: value for key, value in given.items() if key not in ("name", "trainable")}
        # tfmini's own layers keep each setting, checked, under its name.
        return settings if self.key.startswith("user.") else {key: getattr(self, key) for key in settings}

    @property
    def trainable(self) -> bool:
        """Set it to False to freeze the layer: later calls of `fit` leave its parameters as they are."""
        return not any(parameter.frozen for parameter in self._own.values()) if self._own else self._trainable

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool | np.bool_):
            raise ArgumentError(f"trainable is True or False, not {trainable!r:.60}")
        self._trainable = bool(trainable)
        for parameter in self.parameters.values():
            parameter.frozen = not trainable

    def get_weights(self) -> list[np.ndarray]:
        """A copy of each parameter's value, in Keras's order and layout."""
        values = [parameter.value for parameter in self.parameters.values()]
        if not self._called or any(value is None for value in values):
            raise GraphError(f"{self} has no weights before it is in a Network; on a bare graph, a session holds them")
        return [np.array(value) for value in values]

    def set_weights(self, values: Any) -> None:
        """Set all parameters, from a list such as `get_weights` gives."""
        if not self._called:
            raise GraphError(f"{self} has no weights before it is called, or put in a Network")
        if not isinstance(values, list | tuple) or len(values) != len(self.parameters):
            raise ShapeError(f"{self} takes a list of {len(self.parameters)} arrays, for {', '.join(self.parameters)}")
        assign(dict(zip(self.parameters.values(), values, strict=True)), [*self.parameters])

    def fix_settings(self, output: Node) -> None:
        """A model builds its layers several times, so no setting may change from then on, as a closure can."""
