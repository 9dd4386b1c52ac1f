"""Draw a network, from its layer sizes or from a .npz, .keras or .onnx file."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

import tfmini as tf
from tfmini.arguments import whole_number
from tfmini.errors import ArgumentError, GraphError, UnsupportedError
from tfmini.io.architecture.reading import describe
from tfmini.io.chain import Chain
from tfmini.io.subject import as_subject

_LISTS = ("inputs", "target", "values", "annotate", "features", "classes", "letters")
_FOR_ALL = ("inputs", "theme")
_FOR_LAYOUT = ("bias", "letters", "max_units", "style")
_FOR_NEURONS = (*_FOR_LAYOUT, "weights", "values", "annotate", "notation", "labels", "features", "classes")
_FOR_NUMBERS = ("decimals", "gradients", "target", "loss")
_OPTIONS = {
    "neurons": (*_FOR_NEURONS, *_FOR_NUMBERS, "learning_rate", "dropout", "image"),
    "graph": (*_FOR_NUMBERS, "shapes", "collapse", "of", "direction", "derivatives", "fold_constants"),
    "layers": ("style", "depth", "expand", "fold_repeats", "rows", "layer", "step", "example"),
}
_IN_A_CHAIN = ("input", "dense", "activation", "dropout", "reshaping", "other")
_LAYER_STYLES = ("blocks", "volumes", "solids", "unrolled", "cell")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Lists are separated by commas or spaces. Example: tfmini draw 3-4-4-3 --mark hidden -o net.svg"
    add = parser.add_argument
    add("model", help="sizes such as 3-4-4-3, or model.npz, model.keras or model.onnx")
    add(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="ending in .svg, .png, .pdf, .tex, .dot, .pptx, .html or .gif",
    )
    add("--view", choices=list(_OPTIONS), help="neurons (default for a chain of dense layers), layers, or graph (ops)")
    add("--style", help=f"of neurons: classical, layers or basic; of layers: {', '.join(_LAYER_STYLES)}")
    add("--inputs", nargs="+", metavar="X", help="one observation, whose values are shown: numbers, or a .npy file")
    add("--theme", help="lecture (default), high_contrast, dark or transparent")
    add("--mark", action="append", default=[], metavar="TARGET[=CAPTION]", help='such as "hidden=Two layers"')
    add("--brace", action="append", default=[], metavar="TARGET[=CAPTION]", help='such as "dense..=Head"')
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
    add("--notation", help="round (default), square or ng")
    add("--bias", action=argparse.BooleanOptionalAction, help="draw the +1 nodes")
    add("--weights", metavar="AS", help="symbols, numbers, table, lines or none")
    add("--values", nargs="+", metavar="WHAT", help="inputs, sums, functions, activations, fill")
    add("--labels", help="what the circles say: functions or activations")
    add("--features", nargs="+", metavar="NAME", help="names of the inputs")
    add("--classes", nargs="+", metavar="NAME", help="names of the outputs")
    add("--letters", nargs="+", metavar="LETTER", help="a letter for the size of each column, such as p,K")
    add("--max-units", type=int, metavar="N", help="fold wider layers (default: 8)")
    add("--learning-rate", type=float, metavar="RATE", help="with --target: each weight, old and new")
    add("--image", action=argparse.BooleanOptionalAction, help="show --inputs as a picture")
    add("--dropout", type=float, metavar="RATE", help="cross out hidden units, drawn with --seed")

    add = parser.add_argument_group("with --view neurons or graph").add_argument
    add("--decimals", type=int, metavar="N", help="of the numbers (default: 2, or more if needed)")
    add("--gradients", action="store_const", const=True, help="backpropagation, for --inputs")
    add("--target", nargs="+", metavar="Y", help="the right answer for --inputs, a class or numbers: end in the cost")
    add("--loss", metavar="NAME", help="with --target: such as squared_error")

    add = parser.add_argument_group("with --view graph").add_argument
    add("--shapes", nargs="?", const="numbers", metavar="AS", help="on the edges: numbers (default) or letters")
    add("--of", metavar="OUTPUT", help="a class, or a position from 0: end in that one output")
    add("--collapse", action="store_const", const=True, help="one box for each name scope")
    add("--direction", help="right (default), down, up or left")
    add("--derivatives", action=argparse.BooleanOptionalAction, help="with --gradients: the local derivatives")
    add("--fold-constants", action="store_const", const=True, help="write each constant in its gate")

    add = parser.add_argument_group("with --view layers").add_argument
    add("--depth", type=int, metavar="N", help="open so many levels of layers inside layers (default: what fits)")
    add("--expand", nargs="+", metavar="TARGET", help="show these layer by layer in any case")
    add("--fold-repeats", action=argparse.BooleanOptionalAction, help='draw equal blocks once, with "× N" (default)')
    add("--rows", type=int, metavar="N", help="wrap into so many rows (default: what suits a slide)")
    add("--example", metavar="FILE", help="a .npy file with a batch of inputs, where the model leaves sizes open")
    add("--layer", metavar="NAME", help="the recurrent layer to unroll, or whose cell to draw (default: the first)")
    add("--step", type=int, metavar="N", help="the step whose values the cell shows, from 1 (default: the last)")


def run(arguments: argparse.Namespace) -> None:
    model = _model(arguments)
    view = arguments.view or _usual_view(arguments, model)
    foreign = tuple(name for names in _OPTIONS.values() for name in names if name not in _OPTIONS[view])
    _refuse(arguments, foreign, f"does not go with --view {view}")
    options = _given(arguments, (*_FOR_ALL, *_OPTIONS[view], *["seed"] * (arguments.dropout is not None)))
    for name in options.keys() & _LISTS:
        options[name] = [part.strip() for item in options[name] for part in item.split(",")]
    if "inputs" in options:
        options["inputs"] = _observation(options["inputs"])
    if "example" in options:
        options["example"] = _array("--example", options["example"])
    if "target" in options:
        target = [_number_or_name(text) for text in options["target"]]
        options["target"] = target if len(target) > 1 else target[0]
    if "of" in options:
        options["output"] = _number_or_name(options.pop("of"))

    figure = getattr(tf.draw, view)(model, **options)
    for method in ("mark", "brace"):
        for words in getattr(arguments, method):
            marked, _, caption = words.partition("=")
            figure = getattr(figure, method)(marked.strip(), caption or None)
    if arguments.caption:
        figure = figure.caption(arguments.caption)
    if arguments.worksheet or arguments.answer_key:
        figure = figure.worksheet() if arguments.worksheet else figure.answer_key()
    figure.save(arguments.output)


def _usual_view(arguments: argparse.Namespace, model: Any) -> str:
    """Layers, if an option asks for them or a neuron diagram cannot show the model."""
    if arguments.style in _LAYER_STYLES or _given(arguments, _OPTIONS["layers"][1:]):
        return "layers"
    if not isinstance(model, str) or _given(arguments, _OPTIONS["neurons"]):
        return "neurons"
    architecture, subject = describe(model)
    if subject is None and any(block.family not in _IN_A_CHAIN for block in architecture.blocks):
        return "layers"  # without reading the weights of a large model
    try:
        Chain.of(subject or as_subject(model))
    except (GraphError, UnsupportedError):
        return "layers"
    return "neurons"


def _observation(words: list[str]) -> Any:
    is_file = len(words) == 1 and words[0].lower().endswith(".npy")
    return _array("--inputs", words[0]) if is_file else [_number(text) for text in words]


def _array(option: str, path: str) -> Any:
    try:
        return np.load(path, allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise ArgumentError(f"{option} cannot read an array of numbers from {path!r}: {error}") from None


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
        _refuse(
            arguments,
            ("activation", "output_activation", *["seed"] * (arguments.dropout is None)),
            "goes with sizes; a file has its own",
        )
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
