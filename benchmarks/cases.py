"""What is measured: the workloads, the cases of each, and the engines that take part."""

import math
import random
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from benchmarks import architectures
from benchmarks.architectures import LENET, LONG_LSTM, LSTM, TRANSFORMER, WIDE_CONVOLUTIONAL, Architecture

OURS = ("tfmini", "tfmini-numpy", "tfmini-native")  # after the dash, a fixed tier
PEERS = ("jax", "jax-scan", "torch", "torch-nchw", "torch-compile", "tensorflow", "sklearn")
ENGINES = (*OURS, *PEERS, "numpy")
LEARNING_RATES = {"sgd": 0.01, "momentum": 0.003, "adagrad": 0.02, "rmsprop": 0.002, "adam": 0.002}


@dataclass(frozen=True)
class Case:
    """One row of a table. Its network has dense layers of `sizes`, unless it has an `architecture`.

    A case with a `subject` is named by that.
    """

    workload: str = ""
    sizes: tuple[int, ...] = (2, 2, 1)
    batch: int = 4
    activation: str = "tanh"
    loss: str = "squared_error"
    optimizer: str = "adam"
    dtype: str = "float32"
    l2: float = 0.0
    dropout: float = 0.0
    batches: int = 32
    epochs: int = 1
    subject: str = ""
    seed: int = 0
    architecture: Architecture | None = None

    @classmethod
    def of(cls, architecture: Architecture, batches: int = 8) -> "Case":
        loss = "sparse_cross_entropy"
        return cls("", (), architecture.batch, "relu", loss, batches=batches, architecture=architecture)

    def __str__(self) -> str:
        if self.architecture:
            return self.subject or str(self.architecture._replace(batch=self.batch))
        fields = ["activation", "loss", "dtype", *(["optimizer", "l2", "dropout"] if self.trains else [])]
        unusual = [(name, getattr(self, name)) for name in fields if getattr(self, name) != getattr(Case, name)]
        words = [value if isinstance(value, str) else f"{name}={value}" for name, value in unusual]
        return self.subject or " ".join([f"{'-'.join(map(str, self.sizes))}/{self.batch}", *words])

    def is_among(self, words: list[str]) -> bool:
        return any(word in f"{self} {self.scale} {self.family}" for word in words)

    @property
    def trains(self) -> bool:
        return self.workload not in ("forward", "row", "rows")

    @property
    def family(self) -> str:
        return self.architecture.family if self.architecture else "dense"

    @property
    def input_dtype(self) -> str:
        return "int32" if self.family == "attention" else "uint8" if self.workload == "digits" else self.dtype

    @property
    def output(self) -> str:
        if self.architecture:
            return "softmax"
        return self.loss.partition("_")[0] if self.loss.endswith("entropy") else "linear"

    @property
    def scale(self) -> str:
        if self.subject == LARGE_GRAPH or self.architecture == WIDE_CONVOLUTIONAL:
            return "large"
        parameters = sum((before + 1) * after for before, after in pairwise(self.sizes))
        return "classroom" if parameters <= 10_000 else "medium" if parameters <= 500_000 else "large"

    @property
    def learning_rate(self) -> float:
        return LEARNING_RATES[self.optimizer] / (1 if self.scale == "classroom" and not self.architecture else 10)


class Workload(NamedTuple):
    """One table."""

    title: str
    others: tuple[str, ...]  # the engines beside tfmini
    alone: bool = False  # whether each measurement has a new process, and so a peak memory of its own
    repeats: bool = True  # whether there is a hot time
    whole: bool = False  # whether the time is that of the whole process, with its imports


_STEPPERS = ("jax", "torch", "tensorflow")
_TUNED = (*_STEPPERS, "torch-nchw", "torch-compile")
_ONCE = {"alone": True, "repeats": False}
WORKLOADS = {
    "expression": Workload("`Session.run` of a × b + a on scalars", _STEPPERS),
    "step": Workload("`Session.run`, a training step with its loss", ("tfmini-numpy", *_TUNED, "numpy")),
    "forward": Workload("`Session.run`, a forward pass", ("tfmini-numpy", *_TUNED, "numpy")),
    "ragged": Workload("`Session.run`, a training step with 16 changing batch sizes", _STEPPERS),
    "graph": Workload("`Session.run`, a step of descent on other graphs", ("tfmini-numpy", "jax", "tensorflow")),
    "fit": Workload("`Network.fit`, for each step", (*PEERS, "numpy")),
    "row": Workload("`Network.predict` of one row", (*_STEPPERS, "torch-nchw", "sklearn")),
    "rows": Workload("`Network.predict` of many rows", (*_STEPPERS, "sklearn"), alone=True),
    "build": Workload("Building and differentiating a training step", ("tensorflow",)),
    "first": Workload("Building a training step, and its first run", _STEPPERS),
    "compile": Workload("Building and compiling a training step, and its first run", ("tfmini-native", "jax"), **_ONCE),
    "loop": Workload("A loop of `Session.run`, compiling included", OURS[1:], **_ONCE),
    "chain": Workload("A chain of scalar ops: build, differentiate, run once", ("torch", "tensorflow"), **_ONCE),
    "job": Workload("One long `Network.fit`, compiling included", ("jax-scan", "sklearn"), **_ONCE),
    "digits": Workload("A new process to a LeNet-5 that is trained and saved", _STEPPERS, **_ONCE, whole=True),
    "import": Workload("Import", (*_STEPPERS, "sklearn", "numpy"), **_ONCE),
    "picture": Workload(
        "A new process to a trained network, which tfmini also draws", (*_STEPPERS, "sklearn"), **_ONCE, whole=True
    ),
    "draw": Workload("Drawing to SVG", ()),
}

STANDARD = [
    Case(sizes=(2, 2, 1), batch=4),
    Case(sizes=(3, 4, 4, 3), batch=32),
    Case(sizes=(64, 64, 10), batch=32),
    Case(sizes=(784, 256, 10), batch=128),
    Case(sizes=(1024, 1024, 1024, 10), batch=512),
]
# Every activation, loss and optimiser. The seed gives each of these its shape.
VARIANTS = [
    Case(activation="relu", loss="softmax_cross_entropy", l2=0.001),
    Case(activation="sigmoid", loss="sigmoid_cross_entropy", optimizer="momentum", dtype="float64"),
    Case(activation="linear", optimizer="sgd"),
    Case(activation="tanh", loss="softmax_cross_entropy", optimizer="rmsprop", dtype="float64"),
    Case(activation="leaky_relu", loss="mean_squared_error", dropout=0.5),
    Case(activation="softplus", loss="sigmoid_cross_entropy", optimizer="adagrad", l2=0.001),
    Case(activation="softmax", loss="mean_squared_error", optimizer="rmsprop"),
    Case(activation="elu", loss="softmax_cross_entropy", optimizer="sgd"),
    Case(activation="selu", optimizer="adagrad", dtype="float64", dropout=0.5),
    Case(activation="relu6", loss="sigmoid_cross_entropy"),
    Case(activation="softsign", optimizer="momentum"),
    Case(activation="gelu", loss="softmax_cross_entropy"),
    Case(activation="silu", loss="mean_squared_error", optimizer="momentum"),
]
# Shapes at which some other cost than the products' takes over.
LOPSIDED = [
    Case(sizes=(32, 64, 1000), batch=64, loss="softmax_cross_entropy"),
    Case(sizes=(2, 8, 1), batch=10_000, batches=4),
]
FIGURES = ("worked neuron", "annotated 3-4-4-3", "op graph of a neuron", "300-node graph", "784-256-10 network")
LARGE_GRAPH = "large tables"
GRAPHS = (
    "line",
    "logistic by hand",
    "hinge",
    "k-means",
    "batch norm",
    "recurrent",
    "LSTM",
    "attention",
    "next letter",
    "ratings",
    LARGE_GRAPH,
)
SHORT_CHAIN, LONG_CHAIN = "10000 ops", "100000 ops"


def catalogue(seed: int, quick: bool) -> list[Case]:
    """Every case, in the order of the tables."""
    tiny, small, wide, medium, large = STANDARD
    draw = random.Random(seed)
    drawn = [_reshaped(case, draw, "classroom", 2, 128) for case in VARIANTS]
    drawn_medium = _reshaped(VARIANTS[0], draw, "medium", 100, 800)
    networks = [small, drawn[0], medium, large] if quick else [*STANDARD, *drawn, drawn_medium, *LOPSIDED]
    networks = [replace(case, batches=4) if case.scale == "large" else case for case in networks]
    usual = [Case.of(architecture) for architecture in (LENET, LSTM, TRANSFORMER)]
    others = [Case.of(WIDE_CONVOLUTIONAL, batches=4), *map(Case.of, architectures.drawn(draw))]
    course = usual if quick else [*usual, *others]
    few = [small] if quick else [small, wide, drawn[0]]
    epochs = {"classroom": 64, "medium": 8, "large": 4}
    cases = {
        "expression": [Case(subject="a × b + a")],
        "step": [*networks, *course],
        "forward": [*networks, *course],
        "ragged": [replace(case, batch=64, batches=16) for case in few[:2]],
        "graph": [Case(subject=graph) for graph in (["ratings"] if quick else GRAPHS)],
        # A Network's loss follows from its output layer, and is never the mean squared error.
        "fit": [replace(case, epochs=epochs[case.scale], loss=case.loss.removeprefix("mean_")) for case in networks]
        + [replace(case, epochs=1 if case.scale == "large" else 4, batches=2 * case.batches) for case in course],
        "row": [replace(case, batch=1) for case in (*few, medium, *course)],
        "rows": [
            replace(wide, batch=1_000_000, batches=1),
            *(replace(case, batch=10_000, batches=1) for case in usual),
        ],
        "build": few,
        "first": few,
        "compile": [*few, *usual, Case.of(LONG_LSTM)],
        "loop": [
            replace(case, epochs=steps // case.batches, subject=f"{case}, {steps:,} steps")
            for case, lengths in ((small, (128, 3200, 12_800, 51_200)), (usual[0], (8, 64, 256)))
            for steps in lengths
        ],
        "chain": [Case(subject=SHORT_CHAIN), Case(subject=LONG_CHAIN)],
        "job": [
            replace(small, epochs=200, subject="3-4-4-3/32, 6,400 steps"),
            replace(small, epochs=10_000, subject="3-4-4-3/32, 320,000 steps"),
            replace(medium, batches=500, epochs=4, subject="784-256-10/128, 2,000 steps on 200 MB"),
        ],
        "digits": [replace(usual[0], batches=937, epochs=3, subject="three epochs of 59,968 pictures of bytes")],
        "import": [Case(subject="in a new process")],
        "picture": [replace(tiny, batches=1, epochs=2000, subject="2-2-1, 2,000 steps")],
        "draw": [Case(subject=figure) for figure in FIGURES],
    }
    names = [name for name in WORKLOADS if not quick or name not in ("ragged", "rows", "loop", "job", "digits")]
    return [replace(case, workload=name, seed=seed) for name in names for case in cases[name]]


def library(engine: str) -> str:
    return engine.partition("-")[0]


def takes_part(engine: str, case: Case) -> bool:
    """Whether the engine can do this work at all, and within seconds."""
    if engine == "tfmini":
        return case.workload != "compile"
    if engine not in WORKLOADS[case.workload].others or case.subject == LONG_CHAIN:
        return False
    if engine == "torch-nchw":
        return case.family == "convolutional"
    if engine == "torch-compile":  # it leaves recurrent layers as they are, and its call costs more than a small step
        return case.family in ("convolutional", "attention") or (case.family == "dense" and case.scale != "classroom")
    if case.architecture:
        return engine not in ("sklearn", "numpy") and (engine, case.family) != ("jax-scan", "convolutional")
    return engine != "sklearn" or (
        case.activation in ("linear", "sigmoid", "tanh", "relu")
        and case.optimizer in ("sgd", "momentum", "adam")
        and not case.dropout
        and case.sizes[-1] < 100  # it needs an example of every class
        and case.epochs * case.batches < 10_000
    )


def _reshaped(case: Case, draw: random.Random, scale: str, low: int, high: int) -> Case:
    def width(least: int) -> int:
        return round(math.exp(draw.uniform(math.log(least), math.log(high))))

    while True:
        hidden = [width(max(low, 4)) for _ in range(draw.randint(1, 3))]
        shaped = replace(case, sizes=(width(low), *hidden, draw.randint(3, 10)), batch=min(width(max(low, 8)), 256))
        if shaped.scale == scale:
            return shaped
