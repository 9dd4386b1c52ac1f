"""Draw a network, from its layer sizes or from a .npz or .onnx file."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import tfmini as tf
from tfmini.arguments import whole_number
from tfmini.errors import ArgumentError

_LISTS = ("inputs", "target", "values", "annotate", "features", "classes", "letters")
_FOR_BOTH = ("inputs", "theme")
_FOR_LAYOUT = ("bias", "letters", "max_units", "style")
_FOR_NEURONS = (*_FOR_LAYOUT, "weights", "values", "annotate", "notation", "labels", "features", "classes", "decimals")
_FOR_GRAPH = ("shapes", "gradients", "collapse", "target", "of")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Lists are separated by commas or spaces. Example: tfmini draw 3-4-4-3 --mark hidden -o net.svg"
    add = parser.add_argument
    add("model", help="sizes such as 3-4-4-3, or model.npz, or model.onnx")
    add("-o", "--output", required=True, metavar="FILE", help="ending in .svg, .png, .pdf, .tex or .dot")
    add("--view", choices=["neurons", "graph"], default="neurons", help="circles for neurons (default), or for ops")
    add("--inputs", nargs="+", metavar="X", help="one observation, whose values are shown")
    add("--theme", help="lecture (default) or high_contrast")
    add("--mark", action="append", default=[], metavar="TARGET[=CAPTION]", help='such as "hidden=Two layers"')
    add("--caption", help="text under the figure; $...$ is mathematics")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--worksheet", action="store_true", help="leave the computed values blank")
    add("--answer-key", action="store_true", help="show the computed values in red")

    add = parser.add_argument_group("with sizes").add_argument
    add("--activation", metavar="NAME", help="of the hidden layers (default: sigmoid)")
    add("--output-activation", metavar="NAME", help="of the last layer (default: the same)")
    add("--seed", type=int, help="of the random weights (default: 0)")

    add = parser.add_argument_group("with --view neurons").add_argument
    add(
        "--annotate",
        nargs="+",
        metavar="WHAT",
        help="layers, activations, weights, net_inputs, functions, sizes, shapes",
    )
    add("--notation", help="round (default) or square")
    add("--bias", action=argparse.BooleanOptionalAction, help="draw the +1 nodes")
    add("--weights", metavar="AS", help="symbols, numbers, lines or none")
    add("--values", nargs="+", metavar="WHAT", help="inputs, sums, functions, activations, fill")
    add("--labels", help="what the circles say: functions or activations")
    add("--features", nargs="+", metavar="NAME", help="names of the inputs")
    add("--classes", nargs="+", metavar="NAME", help="names of the outputs")
    add("--letters", nargs="+", metavar="LETTER", help="a letter for the size of each column, such as p,K")
    add("--max-units", type=int, metavar="N", help="fold wider layers (default: 8)")
    add("--decimals", type=int, metavar="N", help="of the numbers (default: 2, or more if needed)")
    add("--style", help="classical, layers or basic")

    add = parser.add_argument_group("with --view graph").add_argument
    add("--shapes", nargs="?", const="numbers", metavar="AS", help="on the edges: numbers (default) or letters")
    add("--gradients", action="store_const", const=True, help="backpropagation, for --inputs")
    add("--target", nargs="+", metavar="Y", help="the right answer for --inputs, a class or numbers: end in the cost")
    add("--of", metavar="OUTPUT", help="a class, or a position from 0: end in that one output")
    add("--collapse", action="store_const", const=True, help="one box for each name scope")


def run(arguments: argparse.Namespace) -> None:
    as_neurons = arguments.view == "neurons"
    own, foreign = (_FOR_NEURONS, _FOR_GRAPH) if as_neurons else (_FOR_GRAPH, _FOR_NEURONS)
    _refuse(arguments, foreign, f"does not go with --view {arguments.view}")
    options = _given(arguments, (*_FOR_BOTH, *own))
    for name in options.keys() & _LISTS:
        options[name] = [part.strip() for item in options[name] for part in item.split(",")]
    if "inputs" in options:
        options["inputs"] = [_number(text) for text in options["inputs"]]
    if "target" in options:
        target = [_number_or_name(text) for text in options["target"]]
        options["target"] = target if len(target) > 1 else target[0]
    if "of" in options:
        options["output"] = _number_or_name(options.pop("of"))

    figure = (tf.draw.neurons if as_neurons else tf.draw.graph)(_model(arguments), **options)
    for mark in arguments.mark:
        marked, _, caption = mark.partition("=")
        figure = figure.mark(marked.strip(), caption or None)
    if arguments.caption:
        figure = figure.caption(arguments.caption)
    if arguments.worksheet or arguments.answer_key:
        figure = figure.worksheet() if arguments.worksheet else figure.answer_key()
    figure.save(arguments.output)


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _refuse(arguments: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    for name in _given(arguments, names):
        raise ArgumentError(f"--{name.replace('_', '-')} {reason}")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ArgumentError(f"--inputs takes numbers, and {text!r} is not one") from None


def _number_or_name(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _model(arguments: argparse.Namespace) -> Any:
    if Path(arguments.model).is_file():
        _refuse(arguments, ("activation", "output_activation", "seed"), "goes with sizes; a file has its own")
        return arguments.model
    if not re.fullmatch(r"[1-9][0-9]*([-,x][1-9][0-9]*)+", arguments.model):
        raise ArgumentError(f"{arguments.model!r} is neither a file nor two or more positive sizes, such as 3-4-4-3")
    width, *sizes = map(int, re.split("[-,x]", arguments.model))
    hidden = arguments.activation or "sigmoid"
    # No weight is drawn at random unless the figure shows it, so any size is quick.
    with tf.Graph(seed=whole_number("--seed", arguments.seed or 0, least=0)).as_default():
        a = tf.placeholder(tf.float32, ["n", width], name="Inputs")
        for number, size in enumerate(sizes, 1):
            activation = hidden if number < len(sizes) else arguments.output_activation or hidden
            a = tf.dense(a, size, activation, name=f"layer{number}")
    return a
