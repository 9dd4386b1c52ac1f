"""Exercises whose numbers can be worked by hand: dense networks, convolution and pooling."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator

from tfmini import ops
from tfmini.arguments import whole_number
from tfmini.draw.arguments import one_of
from tfmini.draw.figure import Figure
from tfmini.draw.gridview import grid
from tfmini.draw.neuronview import neurons
from tfmini.errors import ArgumentError
from tfmini.network import Network

_THEME = "high_contrast"  # which prints well without colour
_MOST_UNITS, _MOST_LAYERS, _MOST_CELLS, _MOST_CHANNELS = 6, 5, 8, 3
_MOST_ON_EDGES = 9  # weights of one layer; more go in a table
_DEAD = 0.15  # the chance that a relu is off
_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda z: np.maximum(z, 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "linear": lambda z: z,
}
_LOSSES = {"sigmoid": "sigmoid_cross_entropy", "softmax": "softmax_cross_entropy"}
_DEFINITIONS = {
    "relu": r"$a = \text{relu}(z) = \max(0, z)$",
    "sigmoid": r"$a = \sigma(z) = 1 / (1 + e^{-z})$",
    "tanh": r"$a = \tanh(z)$",
    "linear": "$a = z$",
    "softmax": "the softmax of all their $z$",
}


class Exercise(NamedTuple):
    make: Callable[[Any], Figure]  # from a generator
    instructions: str


def read_exercises(given: Any, options: dict[str, Any]) -> list[Exercise]:
    """Each gets the options that it knows."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    are_several = isinstance(given, list | tuple) and not all(isinstance(one, Integral) for one in given)
    builders = [_builder(one) for one in (given if are_several else [given])]
    known = [inspect.signature(builder).parameters for builder in builders]
    for name in options.keys() - {name for names in known for name in names}:
        choices = ", ".join(dict.fromkeys(name for names in known for name in names)) or "no options"
        raise ArgumentError(f"{name} does not go with this exercise, which takes {choices}")
    return [
        builder(**{name: options[name] for name in options.keys() & names})
        for builder, names in zip(builders, known, strict=True)
    ]


def _builder(given: Any) -> Callable[..., Exercise]:
    named: dict[str, Callable[..., Exercise]] = {
        "convolution": _convolution,
        "pooling": partial(_pooling, True),
        "max-pooling": partial(_pooling, True),
        "average-pooling": partial(_pooling, False),
    }
    if isinstance(given, str) and re.fullmatch(r"[0-9]{1,9}([-,x][0-9]{1,9})+", given):
        given = [*map(int, re.split("[-,x]", given))]
    if isinstance(given, list | tuple):
        return partial(_dense, [whole_number("a layer's size", size) for size in given])
    if isinstance(given, str) and given.replace("_", "-") in named:
        return named[given.replace("_", "-")]
    if callable(given) and not isinstance(given, Network):
        return lambda: Exercise(given, "Fill in the empty boxes, and show your working.")
    raise ArgumentError(
        f"an exercise is layer sizes such as 2-2-1, or {', '.join(named)}, or in Python a function from a seed "
        f"to a figure; not {given!r:.60}"
    )


def _dense(
    sizes: list[int],
    activation: str = "relu",
    output: str | None = None,
    gradients: bool = False,
    learning_rate: float | None = None,
    loss: str | None = None,
    notation: str = "round",
) -> Exercise:
    if not 2 <= len(sizes) <= _MOST_LAYERS or max(sizes) > _MOST_UNITS:
        raise ArgumentError(f"a network to work by hand has 2 to {_MOST_LAYERS} sizes, of up to {_MOST_UNITS} units")
    one_of("activation", activation, _FUNCTIONS)
    output = output or ("linear" if activation == "relu" and len(sizes) > 2 else activation)
    one_of("output", output, _DEFINITIONS)
    if output == "softmax" and sizes[-1] == 1:
        raise ArgumentError("the softmax of one output is always 1; take sigmoid, or more outputs")
    gradients = bool(gradients or loss) or learning_rate is not None
    functions = [*[activation] * (len(sizes) - 2), output]

    def make(random: Generator) -> Figure:
        x = a = random.permutation([-2, -1, 1, 2, 3, 4])[: sizes[0]]
        net, layers = Network(sizes, activation, output, seed=0, dtype=np.float64), []
        for units, function in zip(sizes[1:], functions, strict=True):
            # Going back, a dead relu would spare its student much of the work.
            most_dead = (units - gradients) // 2
            layers.append(_layer(random, a, units, function, min(random.binomial(units, _DEAD), most_dead)))
            a = _FUNCTIONS.get(function, np.asarray)(np.append(a, 1) @ layers[-1])
        net.weights, net.biases = [one[:-1] for one in layers], [one[-1] for one in layers]
        look: dict[str, Any] = {"inputs": x, "notation": notation, "theme": _THEME, "max_units": _MOST_UNITS}
        if gradients:
            look |= {"target": _target(random, a, output), "gradients": True}
            look |= {"learning_rate": learning_rate, "loss": loss or _LOSSES.get(output, "squared_error")}
        figure = neurons(net, values=["inputs", "activations"], **look)
        # A tag with three numbers would leave no room to write.
        if figure.remarks.obstacle or learning_rate is not None or max(one.size for one in layers) > _MOST_ON_EDGES:
            figure = neurons(net, values=["inputs", "activations"], weights="table", **look)
        is_whole = {*functions} <= {"relu", "linear"} and learning_rate is None and loss is None
        return replace(figure, remarks=figure.remarks._replace(rule="")) if is_whole else figure  # nothing to round

    task = "Work out the value of each unit, from left to right."
    if gradients:
        task = "Work out the values and the cost. Then go back, for each $\\delta$ and each gradient"
        task += "." if learning_rate is None else ", and give each weight after one step."
    hidden = f"Hidden units give {_DEFINITIONS[activation]}. " * (len(sizes) > 2)
    last = f"{'Outputs give' if sizes[-1] > 1 else 'The output gives'} {_DEFINITIONS[output]}."
    return Exercise(make, f"{task} A unit's $z$ is the weighted sum of its inputs, plus its bias.\n{hidden}{last}")


def _layer(random: Generator, inputs: Array, units: int, function: str, dead: int) -> Array:
    """Weights, with the biases as their last row. None is 0, and no z lies at relu's kink or where a curve is flat."""
    is_straight = function in ("relu", "linear")
    choices = np.array([1, 1, 2, 2, 3]) if is_straight else np.arange(1, 10) / 10
    reach = {"relu": 9, "linear": 15, "tanh": 1.5}.get(function, 2.5)
    columns = random.choice([*choices, *-choices], (len(inputs) + 1, 400))
    z = np.append(inputs, 1) @ columns
    signs = random.permutation([-1] * dead + [1] * (units - dead)) if function == "relu" else [0] * units
    # How far each candidate is from being easy. They are in random order, so the first of the best is as good as any.
    faults = np.maximum(abs(z) - reach, 0) + 1e3 * (abs(z) < 0.05)
    chosen = []
    for sign in signs:
        chosen.append(columns[:, best := np.argmin(faults + 1e6 * (sign * z < 0))])
        faults += 1e2 * np.isclose(z, z[best])  # units with equal values would hide a mix-up
    return np.transpose(chosen)


def _target(random: Generator, outputs: Array, function: str) -> Any:
    """One that the network misses, so that there are gradients to find."""
    if function == "softmax":
        return int(random.integers(len(outputs)))
    if function in ("sigmoid", "tanh"):
        return random.choice([0.0 if function == "sigmoid" else -1.0, 1.0], len(outputs))
    return np.round(outputs) + random.choice([-3, -2, -1, 1, 2, 3], len(outputs))


def _convolution(size: int = 5, kernel: int = 3, stride: int = 1, padding: int = 0, channels: int = 1) -> Exercise:
    size, kernel, stride, padding, channels = _window(size, kernel, stride, padding, channels)

    def make(random: Generator) -> Figure:
        image = random.integers(0, 4, (1, size, size, channels)).astype(float)
        weights = random.choice([-2.0, -1, -1, 0, 1, 1, 2], (kernel, kernel, channels, 1))
        weights.flat[random.integers(weights.size)] = random.choice([-1, 1, 2])  # so that they are never all 0
        sums = ops.conv2d(image, weights, stride, padding)
        return grid(sums + random.choice([-2.0, -1, 1, 2], 1), theme=_THEME)

    task = "Slide the kernel over the input, without flipping it. At each place, add up the products and the bias."
    return Exercise(make, task)


def _pooling(
    is_max: bool, size: int = 6, kernel: int = 2, stride: int | None = None, padding: int = 0, channels: int = 1
) -> Exercise:
    size, kernel, stride, padding, channels = _window(
        size, kernel, kernel if stride is None else stride, padding, channels
    )

    def make(random: Generator) -> Figure:
        image = random.integers(0, 10, (1, size, size, channels)).astype(float)
        return grid((ops.max_pool if is_max else ops.avg_pool)(image, kernel, stride, padding), theme=_THEME)

    task = f"Give the {'largest' if is_max else 'mean'} of the numbers in each window of {kernel} × {kernel}."
    return Exercise(make, task + " Cells of padding do not count." * bool(padding))


def _window(size: int, kernel: int, stride: int, padding: int, channels: int) -> tuple[int, ...]:
    size, kernel, stride = whole_number("size", size), whole_number("kernel", kernel), whole_number("stride", stride)
    padding, channels = whole_number("padding", padding, 0), whole_number("channels", channels)
    if size > _MOST_CELLS or channels > _MOST_CHANNELS:
        raise ArgumentError(
            f"an input to work by hand has a size of up to {_MOST_CELLS}, and {_MOST_CHANNELS} channels"
        )
    if not padding < kernel <= size + 2 * padding:
        raise ArgumentError(f"a kernel of {kernel} must be larger than the padding, and fit the padded input")
    return size, kernel, stride, padding, channels
