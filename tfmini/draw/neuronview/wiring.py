"""A network as stages of units, each with the nodes of the graph that compute it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import ndarray as Array

from tfmini import layers as L
from tfmini import ops
from tfmini.errors import GraphError, ShapeError
from tfmini.graph import OPS, Node
from tfmini.graph.shapes import is_known
from tfmini.io.chain import Chain
from tfmini.io.subject import Subject, as_subject
from tfmini.layers.call import Call, steps_to
from tfmini.layers.chain import neurons_of
from tfmini.layers.neurons import Neurons
from tfmini.layers.recognise.activations import activation_name
from tfmini.layers.tied import TiedDense
from tfmini.runtime import Session
from tfmini.train.data.encodings import InputEncoding, OutputEncoding
from tfmini.train.data.examples import one_for_each
from tfmini.train.data.tables import as_observations

# In all but the first two, each unit takes the unit in the same place of each source.
Kind = Literal["input", "dense", "sum", "batch norm", "copy"]


@dataclass
class Stage:
    """`input` holds the units of all `sources` side by side. From it come `net_input`, `output` and `passed_on`."""

    kind: Kind
    size: int
    sources: list[int]
    input: Node
    net_input: Node
    output: Node
    passed_on: Node
    activation: str = "linear"
    afterwards: list[str] = field(default_factory=list)  # the dropout and scaling between the last two
    neurons: Neurons | None = None
    normalising: Call | None = None  # a batch normalisation's
    dropout_rate: float = 0  # of a draw that the picture makes

    @property
    def layer(self) -> L.Layer | None:
        """None for an input, for plain ops, and for neurons that were written by hand."""
        record = self.neurons or self.normalising
        return record.layer if record else None

    @property
    def scale_and_shift(self) -> dict[str, Node]:
        """A batch normalisation's γ and β, of which it may lack either."""
        own = self.normalising.parameters if self.normalising else {}
        return {name: own[name] for name in ("gamma", "beta") if name in own}

    @classmethod
    def of_input(cls, node: Node, size: int) -> "Stage":
        return cls("input", size, [], node, node, node, node)

    @classmethod
    def of_dense(cls, layer: Neurons, sources: list[int]) -> "Stage":
        nodes = layer.input, layer.net_input, layer.output, layer.output
        return cls("dense", layer.units, sources, *nodes, layer.activation, neurons=layer)


class Observation(NamedTuple):
    rows: list[Array]  # for each input, as given
    feeds: dict[Node, Any]  # with which any run repeats this one, random draws and all
    values: dict[Node, Array]


@dataclass
class Wiring:
    """The stages in topological order, the inputs first. `chain` is the same network, if it is a plain chain."""

    stages: list[Stage]
    inputs: dict[int, InputEncoding]  # by stage
    ends: dict[int, OutputEncoding]
    session: Session
    feeds: dict[Node, Any]
    input_names: Sequence[str] = ()
    chain: Chain | None = None

    @property
    def outputs(self) -> list[Node]:
        return [self.stages[at].passed_on for at in self.ends]

    @property
    def fed_inputs(self) -> Any:
        """The observation that came in `feed_dict`, if one did."""
        fed = [self.feeds.get(self.stages[at].input) for at in self.inputs]
        return None if any(one is None for one in fed) else fed[0] if len(fed) == 1 else fed

    def is_turned(self, shape: Sequence[Any], size: int) -> bool:
        """Whether an array of this shape has its observations in columns."""
        in_columns = self.chain is not None and self.chain.layers[0].columns
        return len(shape) == 2 and shape[0] == size and (in_columns or shape[1] != size)

    def vector(self, value: Array, size: int) -> Array:
        """The part of a node's value that belongs to the first observation."""
        return (value.T if self.is_turned(value.shape, size) else value).ravel()[:size]

    def observe(self, inputs: Any) -> Observation:
        """One observation's way through the network. Nothing in the session changes."""
        if self.chain:
            trace = self.chain.trace(inputs)
            rows, feeds, values = [trace.inputs], {self.chain.input: trace.values[self.chain.input]}, trace.values
        else:
            given = zip(self.inputs, one_for_each(inputs, self.input_names, "`inputs`", "input"), strict=True)
            read = [self._read(at, *data) for at, data in given]
            rows, feeds = [row for row, _ in read], {self.stages[at].input: x for at, (_, x) in enumerate(read)}
            values = self.session.evaluate(self.outputs, self.feeds | feeds)
        feeds = self.feeds | feeds | {node: value for node, value in values.items() if node.op.random}
        if not all(node in values for node in self.outputs):  # the picture has added dropout
            values = self.session.evaluate(self.outputs, feeds)
        return Observation(rows, feeds, values)

    def _read(self, at: int, data: Any, title: str) -> tuple[Array, Array]:
        """An input as a row, and as the network is fed it."""
        stage, encoding = self.stages[at], self.inputs[at]
        shape = (stage.input.shape or ())[1:]
        if not hasattr(data, "keys") and np.size(data) == stage.size:
            data = np.reshape(data, (1, *shape))
        table = as_observations(data, title, (None, *shape), encoding.feature_names)
        if table.shape[0] != 1:
            raise ShapeError(f"{title} is one observation of {stage.size} numbers, but {table.shape[0]} were given")
        scaled = table.values if encoding.scaler is None else encoding.scaler.scaled(table.values)
        return table.values.ravel().astype(float), scaled.reshape(table.shape)


def read_wiring(model: Any, session: Session | None, feed_dict: Mapping[Any, Any] | None) -> Wiring:
    """A plain chain may be written in any way. A network that branches must be made of layers."""
    subject = as_subject(model, session, feed_dict)
    try:
        return _of_chain(Chain.of(subject))
    except GraphError:
        steps = steps_to(subject.outputs, subject.inputs)
        if len(subject.outputs) == 1 and not any(isinstance(step, Call) for step in steps):
            raise
    wiring = _Reader(subject, steps).wiring()
    wiring.input_names = getattr(model, "input_names", None) or [stage.input.name for stage in wiring.stages]
    wiring.input_names = wiring.input_names[: len(wiring.inputs)]
    return wiring


def _of_chain(chain: Chain) -> Wiring:
    stages = [Stage.of_input(chain.input, chain.sizes[0])]
    stages += [Stage.of_dense(layer, [at]) for at, layer in enumerate(chain.layers)]
    onward = [*((layer.input, layer.before) for layer in chain.layers), (chain.output, chain.layers[-1].after)]
    for stage, (node, steps) in zip(stages, onward, strict=True):
        stage.passed_on, stage.afterwards = node, [step.kind for step in steps]
    first = InputEncoding(scaler=chain.scaler, feature_names=chain.feature_names)
    last = OutputEncoding(classes=chain.classes, scaler=chain.target_scaler)
    return Wiring(stages, {0: first}, {len(chain.layers): last}, chain.session, chain.feeds, chain=chain)


class _Reader:
    """Goes through the layers and ops in order, and notes which stages' units each of them gives."""

    def __init__(self, subject: Subject, steps: list[Call | Node]) -> None:
        self.subject = subject
        inputs = subject.inputs or [step for step in steps if isinstance(step, Node) and step.is_placeholder]
        self.steps = [step for step in steps if step not in inputs]
        self.stages = [Stage.of_input(node, _width(node)) for node in inputs]
        self.held = {node: [at] for at, node in enumerate(inputs)}
        self.uses = Counter([*subject.outputs, *(source for step in self.steps for source in step.inputs)])

    def wiring(self) -> Wiring:
        subject = self.subject
        inputs = dict(enumerate(subject.input_encodings or [InputEncoding()] * len(self.stages)))
        for step in self.steps:
            if any(source in self.held for source in step.inputs):
                self._take(step)
        if strays := [node for node in subject.outputs if node not in self.held]:
            raise _in_the_way(strays[0])
        encodings = subject.output_encodings or [OutputEncoding()] * len(subject.outputs)
        ends = {self._own_stage(node, node): one for node, one in zip(subject.outputs, encodings, strict=True)}
        if not any(stage.kind == "dense" for stage in self.stages):
            raise GraphError("this network has no dense layer to draw as neurons; tf.draw.layers draws any network")
        return Wiring(self.stages, inputs, ends, subject.session, subject.feeds)

    def _take(self, step: Call | Node) -> None:
        node, layer, op = (step.output, step.layer, None) if isinstance(step, Call) else (step, None, step.op)
        x, sources = step.inputs[0], [at for source in step.inputs for at in self.held.get(source, ())]
        is_whole = all(source in self.held for source in step.inputs) and len(set(sources)) == len(sources)
        are_rows = all(len(one.shape or ()) == 2 for one in (*step.inputs, node))
        if x in self.held and not isinstance(layer, L.Dropout) and _only_reshapes(x, node):
            self.held[node] = self.held[x]
            self.uses[node] += self.uses[x] - 1
        elif not (is_whole and are_rows):
            raise _in_the_way(step)
        elif isinstance(step, Call) and type(layer) in (L.Dense, TiedDense):
            self._add(Stage.of_dense(neurons_of(step), sources))
        elif isinstance(step, Call) and isinstance(layer, L.BatchNormalization):
            self._add(Stage("batch norm", _width(node), sources, x, node, node, node, normalising=step))
        elif (isinstance(layer, L.Add) or op is ops.add) and all(_width(one) == _width(node) for one in step.inputs):
            self._add(Stage("sum", _width(node), sources, x, node, node, node))
        elif (isinstance(layer, L.Concatenate) or op is OPS["concat"]) and _width(node) > _width(x):
            self.held[node] = sources
        elif isinstance(layer, L.Dropout):
            stage = self.stages[self._own_stage(x, node)]
            stage.passed_on = node
            stage.afterwards += ["dropout"] * (node.op is not ops.identity)  # outside training, it does nothing
        elif isinstance(layer, L.Activation) or (op and op.activation):
            stage = self.stages[self._own_stage(x, node, for_activation=True)]
            stage.output = stage.passed_on = node
            stage.activation = activation_name(stage.net_input, node)
        else:
            raise _in_the_way(step)

    def _add(self, stage: Stage) -> None:
        self.held[stage.output] = [len(self.stages)]
        self.stages.append(stage)

    def _own_stage(self, x: Node, node: Node, for_activation: bool = False) -> int:
        """The stage that `node` goes on from `x` in: that of x, or a copy if others need x as it is."""
        first, *others = self.held[x]
        stage = self.stages[first]
        is_taken = for_activation and (stage.kind == "input" or stage.passed_on is not stage.net_input)
        if others or is_taken or (self.uses[x] > 1 and (node is not x or stage.kind == "input")):
            self.stages.append(Stage("copy", _width(x), self.held[x], x, x, x, x))
            first = len(self.stages) - 1
        self.held[node] = [first]
        return first


def _only_reshapes(x: Node, node: Node) -> bool:
    """Whether `node` has the numbers of each observation in x, in their order."""
    end = node
    while node is not x and node.op in (ops.identity, OPS["reshape"]):
        node = node.inputs[0]
    return node is x and _width(end) == _width(x)


def _width(node: Node) -> int:
    """How many numbers one observation has."""
    if not node.shape or not is_known(node.shape[1:]):
        raise _in_the_way(node)
    return math.prod(node.shape[1:])  # type: ignore[arg-type]


def _in_the_way(step: Call | Node) -> GraphError:
    what = f"the {step.kind.replace('_', ' ')} layer {step.name!r}" if isinstance(step, Call) else str(step)
    return GraphError(
        f"{what} cannot be drawn as neurons, which show dense layers, sums, concatenation, dropout and batch "
        "normalisation. tf.draw.layers draws any network as blocks, and tf.draw.graph draws its ops"
    )
