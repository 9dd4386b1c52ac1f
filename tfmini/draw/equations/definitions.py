"""Layers as a textbook defines them, with their own settings filled in. All others are written op by op.

One observation is meant. Square brackets index an array, from 0, and the steps t of a sequence count from 1.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from tfmini.draw.equations.symbols import Symbols, short_name
from tfmini.draw.equations.tex import Binding, Math, filled, number, text
from tfmini.graph import Graph, Node, building, building_apart, is_node
from tfmini.layers import (
    GRU,
    LSTM,
    BatchNormalization,
    Bidirectional,
    Conv1D,
    Conv2D,
    Conv2DTranspose,
    Embedding,
    Flatten,
    LayerNormalization,
    Masking,
    MultiHeadAttention,
    Reshape,
    SimpleRNN,
)
from tfmini.layers.activation import activate
from tfmini.layers.call import Call
from tfmini.layers.masks import mask_of
from tfmini.layers.pooling import GlobalPooling, Pooling
from tfmini.ops import placeholder
from tfmini.ops.sliding import Window


class Use(NamedTuple):
    """One call of a layer, and the symbols for writing it."""

    call: Call
    symbols: Symbols
    term: Callable[[Node], Math]  # of an input
    tag: str  # a superscript for its own letters, where there are several such layers

    @property
    def x(self) -> Math:
        return self.term(self.call.input)

    @property
    def a(self) -> str:
        return self.symbols.name(self.call.output).tex

    def parameter(self, key: str) -> str:
        """Empty if the layer has none."""
        return self.symbols.name(self.call.parameters[key]).tex if key in self.call.parameters else ""

    def activated(self, z: str, function: Any) -> str:
        with building_apart(Graph()):
            net_input = placeholder(self.call.output.dtype, ["n", "units"])
            return self.symbols.formula(activate(net_input, function), {net_input: Math(z, Binding.SUM)}).tex


def _at(array: Math | str, *indices: str) -> str:
    return filled(f"#1[{', '.join(indices)}]", [Math(array) if isinstance(array, str) else array]).tex


def _sum(*terms: str) -> str:
    return " + ".join(filter(None, terms))


def _cells(window: Window, lengths: Sequence[Any], places: str) -> list[str]:
    """Along each axis, which cell of the padded input the window's cell i or j lies on, at one of its `places`."""
    known = all(isinstance(length, int) for length in lengths) or window.padding != "same" or max(window.strides) == 1
    margins = window.margins([length if isinstance(length, int) else 1 for length in lengths]) if known else None
    cells = []
    for axis, (stride, dilation) in enumerate(zip(window.strides, window.dilation, strict=True)):
        before = "p" if margins is None else margins[axis][0]
        place, cell = (
            f"{factor if factor > 1 else ''}{letter}"
            for factor, letter in ((stride, places[axis]), (dilation, "ij"[axis]))
        )
        cells.append(_sum(place, cell * (window.size[axis] > 1)) + f" - {before}" * bool(before))
    return cells


def _sums(sizes: Sequence[int], letters: str) -> str:
    """A sum of one term is not written."""
    pairs = zip(letters, sizes, strict=False)
    return "".join(rf"\sum_{{{letter}=0}}^{{{size - 1}}} " for letter, size in pairs if size > 1)


def _indices(sizes: Sequence[int], letters: str) -> list[str]:
    return [letter if size > 1 else "0" for letter, size in zip(letters, sizes, strict=False)]


def _padding(window: Window, words: str) -> str:
    is_padded = window.padding != "valid" and max(window.size) > 1
    return rf" \quad {text(f'({words})')}" * is_padded


def _convolution(use: Use) -> Iterator[str]:
    layer, (_, *lengths, channels) = use.call.layer, use.call.input.shape or ()
    rank, depth = layer.rank, int(channels or 0) // layer.groups
    sizes, letters = (*layer.kernel_size, depth), "ij"[:rank] + "c"
    indices = _indices(sizes, letters)
    channel = indices[-1]
    if layer.groups > 1:
        group = rf"\lfloor o / {layer.filters // layer.groups} \rfloor" if layer.filters > layer.groups else "o"
        channel = f"{depth} {group} + c" if depth > 1 else group
    x, W = _at(use.x, *_cells(layer.window, lengths, "rs"), channel), _at(use.parameter("W"), *indices, "o")
    total = rf"{_sums(sizes, letters)}{x} \, {W}"
    z = _sum(use.parameter("b") and _at(use.parameter("b"), "o"), total)
    note = _padding(layer.window, "0 outside")
    yield f"{_at(use.a, *'rs'[:rank], 'o')} &= {use.activated(z, layer.activation)}{note}"


def _transposed_convolution(use: Use) -> Iterator[str]:
    layer, (_, *lengths, _) = use.call.layer, use.call.output.shape or ()
    sums = " ".join(
        rf"\sum_{{{cell} = {place}}}" for cell, place in zip(_cells(layer.window, lengths, "uv"), "rs", strict=True)
    )
    W = _at(use.parameter("W"), *_indices(layer.kernel_size, "ij"), "o", "c")
    total = rf"{sums} \sum_c {_at(use.x, *'uvc')} \, {W}"
    z = _sum(use.parameter("b") and _at(use.parameter("b"), "o"), total)
    yield f"{_at(use.a, *'rso')} &= {use.activated(z, layer.activation)}"


def _pooling(use: Use) -> Iterator[str]:
    layer, (_, *lengths, _) = use.call.layer, use.call.input.shape or ()
    window, note = layer.window, _padding(layer.window, "padding does not count")
    if layer.takes_maximum or note:
        limits = r",\; ".join(rf"0 \le {letter} < {size}" for letter, size in zip("ij", window.size, strict=False))
        sign = (r"\max" if layer.takes_maximum else r"\operatorname{mean}") + f"_{{{limits}}}"
    else:
        sign = rf"\frac{{1}}{{{math.prod(window.size)}}} " + _sums(window.size, "ij").strip()
    yield f"{_at(use.a, *'rs'[: layer.rank], 'c')} &= {sign} {_at(use.x, *_cells(window, lengths, 'rs'), 'c')}{note}"


def _global_pooling(use: Use) -> Iterator[str]:
    layer = use.call.layer
    places, sign = "rs" if layer.rank == 2 else "t", r"\max" if layer.takes_maximum else r"\operatorname{mean}"
    yield f"{_at(use.a, 'c')} &= {sign}_{{{', '.join(places)}}} {_at(use.x, *places, 'c')}{_skips(use, 'do not count')}"


def _has_mask(x: Node) -> bool:
    with building(graph=x.graph, listed=False):
        return mask_of(x) is not None


def _skips(use: Use, words: str) -> str:
    is_masked = use.call.kwargs.get("mask") is not None or _has_mask(use.call.input)
    return rf" \quad {text(f'(padded steps {words})')}" * is_masked


def _reshaping(use: Use) -> Iterator[str]:
    sizes = r" \times ".join(str(dim) if isinstance(dim, int) else "?" for dim in (use.call.output.shape or ())[1:])
    yield rf"{use.a} &= {text(use.call.kind)}({use.x.tex}) \in \mathbb{{R}}^{{{sizes}}}"


def _masking(use: Use) -> Iterator[str]:
    padding = rf"{_at(use.x, 't')} = {number(use.call.layer.mask_value).tex}"
    yield rf"{_at(use.a, 't')} &= {_at(use.x, 't')}, {text(' or 0 at a padded step, where ')} {padding}"


def _embedding(use: Use) -> Iterator[str]:
    layer, E = use.call.layer, use.parameter("E")
    table = rf"{E} \in \mathbb{{R}}^{{{layer.input_dim} \times {layer.output_dim}}}"
    steps = ["t"] * (len(use.call.input.shape or ()) > 1)
    a, x = (_at(one, *steps) if steps else one.tex for one in (Math(use.a), use.x))
    yield rf"{a} &= {_at(E, x)}, \quad {table}"


def _normalization(use: Use) -> Iterator[str]:
    layer, x = use.call.layer, use.x
    if isinstance(layer, LayerNormalization):
        mean, variance = (filled(rf"\operatorname{{{name}}}(#1)", [x]).tex for name in ("mean", "var"))
        note = "over the features" if layer.axis == -1 else f"over axis {layer.axis}"
    else:
        mean, variance = (rf"{sign}_{{{text(short_name(use.call.scope))}}}" for sign in (r"\mu", r"\sigma^2"))
        note = "of the batch in training, or else running averages"
    scaled = rf"\frac{{{x.tex} - {mean}}}{{\sqrt{{{variance} + {number(layer.epsilon).tex}}}}}"
    gamma = use.parameter("gamma") and rf"{use.parameter('gamma')} \odot "
    yield rf"{use.a} &= {_sum(gamma + scaled, use.parameter('beta'))} \quad {text(f'({note})')}"


def _attention(use: Use) -> Iterator[str]:
    call, layer, tag = use.call, use.call.layer, use.tag
    given = dict(zip(("query", "value", "key"), call.args, strict=False)) | call.kwargs
    value = given["query"] if given.get("value") is None else given["value"]
    sources = {"Q": given["query"], "K": value if given.get("key") is None else given["key"], "V": value}

    def affine(x: Math, letter: str, head: str) -> str:
        bias = rf"b_{{{letter}{head}}}{tag}" * layer.use_bias
        return _sum(filled(rf"#1 \, W_{{{letter}, h}}{tag}", [x]).tex, bias)

    for letter, node in sources.items():
        heads = rf", \quad h = 1, \ldots, {layer.num_heads}" * (letter == "Q")
        yield f"{letter}_h{tag} &= {affine(use.term(node), letter, ', h')}{heads}"
    hidden = ["later keys"] * bool(given.get("use_causal_mask"))
    hidden += ["masked keys"] * (given.get("attention_mask") is not None or _has_mask(sources["K"]))
    keys = f"K_h{tag}"
    scores = _sum(rf"\frac{{Q_h{tag} {{{keys}}}^T}}{{\sqrt{{{layer.key_dim}}}}}", "M" * bool(hidden))
    mask = r", \quad M = -\infty" + text(f" at {' and '.join(hidden)}, or else 0") if hidden else ""
    yield rf"A_h{tag} &= \operatorname{{softmax}}\left({scores}\right){mask}"
    yield rf"{use.a} &= \sum_h {affine(Math(f'A_h{tag} V_h{tag}', Binding.FRACTION), 'O', '')}"
    for weights in call.outputs[1:]:
        yield f"{_at(use.symbols.name(weights), 'h')} &= A_h{tag}"


def _cell(use: Use, layer: Any, accent: str = "") -> Iterator[str]:
    """The equations of one step."""
    x, tag = _at(use.x, "t"), use.tag

    def own(letter: str, below: str = "t") -> str:
        return (f"{accent}{{{letter}}}" if accent else letter) + f"_{{{below}}}" * bool(below) + tag

    before = "t+1" if layer.go_backwards else "t-1"
    h = own("h", before)

    def net_input(gate: str, state: str = "") -> str:
        return _sum(rf"{x} \, {own('W', gate)}", state or f"{h} {own('U', gate)}", own("b", gate) * layer.use_bias)

    if isinstance(layer, SimpleRNN):
        yield f"{own('h')} &= {use.activated(net_input(''), layer.activation)}"
        return
    for gate in "fio" if isinstance(layer, LSTM) else "zr":
        yield f"{own(gate)} &= {use.activated(net_input(gate), layer.recurrent_activation)}"
    if isinstance(layer, LSTM):
        yield f"{own('g')} &= {use.activated(net_input('g'), layer.activation)}"
        yield rf"{own('c')} &= {own('f')} \odot {own('c', before)} + {own('i')} \odot {own('g')}"
        yield rf"{own('h')} &= {own('o')} \odot {use.activated(own('c'), layer.activation)}"
        return
    from_state = _sum(f"{h} {own('U', 'g')}", own("b", "U") * layer.use_bias)
    after = rf"{own('r')} \odot ({from_state})"
    state = after if layer.reset_after else rf"({own('r')} \odot {h}) {own('U', 'g')}"
    yield f"{own('g')} &= {use.activated(net_input('g', state), layer.activation)}"
    yield rf"{own('h')} &= {own('z')} \odot {h} + (1 - {own('z')}) \odot {own('g')}"


def _recurrent(use: Use) -> Iterator[str]:
    call, layer = use.call, use.call.layer
    ways = {"": layer.layer, r"\tilde": layer.backward_layer} if isinstance(layer, Bidirectional) else {"": layer}
    given = [*call.args[1:2], call.kwargs.get("initial_state")][0]
    starts = iter(given if isinstance(given, list | tuple) else [] if given is None else [given])
    sequences, finals = [], []
    for accent, one in ways.items():
        letters = [f"{accent}{{{name}}}" if accent else name for name in one.states]
        first, last = ("T+1", "1") if one.go_backwards else ("0", "T")
        values: list[Any] = [next(starts, 0) for _ in letters]
        values = [use.term(v).tex if is_node(v) else "0" if given is None else text("given") for v in values]
        start = r", \quad ".join(f"{name}_{{{first}}}{use.tag} = {v}" for name, v in zip(letters, values, strict=True))
        yield start.replace(" = ", " &= ", 1) + _skips(use, "keep the state")
        yield from _cell(use, one, accent)
        step = "T+1-t" if one.go_backwards and not accent else "t"
        sequences.append(f"{letters[0]}_{{{step if one.return_sequences else last}}}{use.tag}")
        finals += [f"{name}_{{{last}}}{use.tag}" for name in letters] * one.return_state
    merges = {"concat": "({}, {})", "sum": "{} + {}", "mul": r"{} \odot {}", "ave": "({} + {}) / 2"}
    if merge := merges.get(getattr(layer, "merge_mode", None) or ""):
        sequences = [merge.format(*sequences)]
    for at, (node, value) in enumerate(zip(call.outputs, [*sequences, *finals], strict=True)):
        name = use.symbols.name(node)
        yield f"{_at(name, 't') if layer.return_sequences and at < len(sequences) else name.tex} &= {value}"


_DEFINITIONS: dict[type, Callable[[Use], Iterator[str]]] = {
    Conv1D: _convolution,
    Conv2D: _convolution,
    Conv2DTranspose: _transposed_convolution,
    Pooling: _pooling,
    GlobalPooling: _global_pooling,
    Flatten: _reshaping,
    Reshape: _reshaping,
    Masking: _masking,
    Embedding: _embedding,
    BatchNormalization: _normalization,
    LayerNormalization: _normalization,
    MultiHeadAttention: _attention,
    **dict.fromkeys([SimpleRNN, GRU, LSTM, Bidirectional], _recurrent),
}


def definition_of(layer: Any) -> Callable[[Use], Iterator[str]] | None:
    """None for a user's layer, even one that derives from tfmini's, since it may compute something else."""
    held = [layer.layer, layer.backward_layer] if isinstance(layer, Bidirectional) else []
    if any(one.key.startswith("user.") for one in (layer, *held)):
        return None
    return next((write for kind, write in _DEFINITIONS.items() if isinstance(layer, kind)), None)


def has_own_letters(layer: Any) -> bool:
    return definition_of(layer) in (_attention, _recurrent)
