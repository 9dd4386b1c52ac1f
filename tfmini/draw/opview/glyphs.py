"""How one vertex looks: its shape, colours and words."""

import inspect
import math
import re
import unicodedata
from functools import lru_cache

import numpy as np

from tfmini import ops
from tfmini.draw.opview.diagram import Diagram, Scope, Vertex, is_plain_number, loss_name
from tfmini.draw.opview.wording import constant_text
from tfmini.draw.scene import DOTTED, Box, Circle
from tfmini.draw.text import Name, Text, counted, fitted, shape_text, shortened, times, typeset
from tfmini.graph import Node

Glyph = Circle | Box
DIAMETER, BOX_WIDTH, BOX_HEIGHT = 64.7, 113, 48
_NUMBER_DIAMETER = 44
_SIZE, _SMALLEST = 12, 10
LONGEST_NAME, _MOST_FACTS = 80, 5
_GATE_DIAMETER, _SIGN_SIZE = 44, 22
# By an op's notation: its sign, and how it reads with a number c as its first input, and as its second.
_SIGNS = {
    "#1 + #2": ("+", "+c", "+c"),
    "#1 - #2": ("−", "c − x", "−c"),
    "#2 - #1": ("−", "−c", "c − x"),
    r"#1 \times #2": ("×", "×c", "×c"),
    r"\frac{#1}{#2}": ("÷", "c/x", "÷c"),
    "{#1}^{#2}": ("xʸ", "c^x", "x^c"),
    "#1 < #2": ("<", "> c", "< c"),
    "#1 > #2": (">", "< c", "> c"),
    r"#1 \le #2": ("≤", "≥ c", "≤ c"),
    r"#1 \ge #2": ("≥", "≤ c", "≥ c"),
    "#1 = #2": ("=", "= c", "= c"),
    r"#1 \ne #2": ("≠", "≠ c", "≠ c"),
    "-#1": ("×−1",),
    "{#1}^2": ("x²",),
    r"\sqrt{#1}": ("√x",),
    r"\frac{1}{#1}": ("1/x",),
    "|#1|": ("|x|",),
    r"\sum #1": ("Σ",),
    r"\prod #1": ("Π",),
}
_POWERS = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_ROLES = {  # by an op's family
    "variable": "input",
    "constant": "input",
    "random": "input",
    "product": "product",
    "sum": "neuron",
    "activation": "activation",
    "reduction": "reduction",
    "shape": "structure",
    "logic": "structure",
    "state": "update",
}


def name_of(vertex: Vertex) -> str:
    """The name that its author gave it, else its op; for a plain number, the number."""
    if not isinstance(vertex, Node):
        return loss_name(vertex) or vertex[-1].strip()
    return constant_text(vertex.attrs["value"]) if is_plain_number(vertex) else vertex.label or vertex.op.name


def mention(vertex: Vertex, length: int) -> str:
    """Its name for a sentence. A mark after one that runs right to left keeps it from pulling in the next number."""
    name = shortened(name_of(vertex), length)
    return name + "\u200e" * any(unicodedata.bidirectional(character) in ("R", "AL") for character in name)


def output_name(node: Node, length: int) -> str:
    """A gate that says × is not called "multiply" anywhere in its picture."""
    return "the output" if not node.label and node.op.notation in _SIGNS else mention(node, length)


def sign_of(node: Node, diagram: Diagram) -> str | None:
    """An op as a circuit writes it: its sign, with any number that is folded into it."""
    sign, *with_number = _SIGNS.get(node.op.notation or "", [None])
    if node not in diagram.folded:
        return sign
    at = diagram.folded[node]
    digits = name_of(node.inputs[at])
    if not with_number:
        return f"{node.op.name}({', '.join([digits, 'x'][:: -1 if at else 1])})"
    form = str(with_number[at])
    if form == "x^c" and digits.lstrip("−").isdigit():
        return "x" + digits.translate(_POWERS)
    if form in ("+c", "−c") and digits.startswith("−"):
        return {"+c": "−", "−c": "+"}[form] + digits[1:]
    return form.replace("c", f"({digits})" if form == "c^x" and digits.startswith("−") else digits)


def is_gate(vertex: Vertex, diagram: Diagram) -> bool:
    """Whether it is drawn as its sign alone. The add of a dense layer keeps the name that the lecture gives it."""
    if not isinstance(vertex, Node) or vertex.label or not sign_of(vertex, diagram):
        return False
    adds_bias = vertex.op is ops.add and sum(source.op is ops.matmul for source in vertex.inputs) == 1
    return vertex in diagram.folded or not adds_bias


def glyph(vertex: Vertex, diagram: Diagram, with_op: bool) -> Glyph:
    """The shape for `vertex`, centred on the origin."""
    name, under = words_for(vertex, diagram, with_op)
    if not isinstance(vertex, Node):
        if vertex in diagram.loss_scopes:
            text = typeset(Name("\n".join(filter(None, [_wrapped(name, 14), under]))), size=14, bold=True)
            return Box(0, 0, text.width + 24, max(DIAMETER, text.height + 16), "cost", text, vertex, corner=12)
        text = _bold(f"{_wrapped(name, 20)}\n{under}")
        role = "update" if vertex in diagram.gradient_scopes or vertex in diagram.optimiser_scopes else "scope"
        return Box(0, 0, max(90, text.width + 24), max(DIAMETER, text.height + 16), role, text, vertex, corner=12)
    unused = vertex in diagram.unused
    if vertex.is_placeholder:
        text = _bold(_wrapped(name, 20))
        width, height = max(BOX_WIDTH, text.width + 20), max(BOX_HEIGHT, text.height + 16)
        return Box(0, 0, width, height, "unused" if unused else "placeholder", text, vertex, 2.28, DOTTED)
    if is_gate(vertex, diagram):
        text = typeset(Name(name), size=_SIGN_SIZE if len(name) == 1 else 16 if len(name) < 5 else 14, bold=True)
        has_ordinals = len(diagram.into[vertex]) > 1 and not vertex.op.commutative  # which need room at its rim
        diameter = max(DIAMETER if has_ordinals else _GATE_DIAMETER, _reach(text) + 6)
    else:
        text, diameter = _in_circle(name, under, _NUMBER_DIAMETER if is_plain_number(vertex) else DIAMETER)
    role = "unused" if unused else _ROLES.get(vertex.op.family, "function")
    if role == "product" and (is_gate(vertex, diagram) or "strides" in vertex.attrs):
        role = "cell"  # the same fill, with letters dark enough for a sign or small print
    return Circle(0, 0, diameter / 2, role, text, vertex)


def words_for(vertex: Vertex, diagram: Diagram, with_op: bool) -> tuple[str, str]:
    """A name, and the lines under it. `with_op` puts the op under an author's name, so that numbers can be followed."""
    name = shortened(name_of(vertex), LONGEST_NAME)
    if not isinstance(vertex, Node):
        if vertex in diagram.loss_scopes:
            label = diagram.members[vertex][-1].label  # as J is, in the picture of a target
            return name.replace("_", " "), "" if label in (None, name) else shortened(label or "", 14)
        kind, *settings = summary_of(vertex, diagram)
        is_named_by_kind = re.fullmatch(rf"{re.escape(kind)}(_\d+)?", name)
        return name, _packed(settings if settings and is_named_by_kind else [kind, *settings], 16)
    if vertex.is_constant and not is_plain_number(vertex):
        return name if vertex.label else "const", _brief(vertex.attrs["value"])
    if is_gate(vertex, diagram):
        return sign_of(vertex, diagram) or name, ""
    if "strides" in vertex.attrs and vertex.forward is None:
        return name, _window(vertex)
    if (with_op or vertex in diagram.folded) and vertex.inputs and vertex.label not in (None, vertex.op.name):
        return name, sign_of(vertex, diagram) or _wrapped(vertex.op.name.replace("_", " "), 12)
    if vertex in diagram.folded:
        return name, sign_of(vertex, diagram) or ""
    return name, "var" if vertex.is_variable and vertex.label else ""


def _window(node: Node) -> str:
    """The settings of a convolution or a pooling: its window, and its stride and padding unless they are the usual."""
    kernels = node.inputs[1].shape if len(node.inputs) > 1 else None
    size, strides = tuple(node.attrs.get("size") or (kernels or ())[:-2]), tuple(node.attrs["strides"])
    facts = [times(size)]
    if strides != (size if "size" in node.attrs else (1,) * len(strides)):
        facts.append("stride " + ", ".join(map(str, strides if len(set(strides)) > 1 else strides[:1])))
    padding = node.attrs["padding"]
    if padding != "valid" and (isinstance(padding, str) or np.any(padding)):
        facts.append(padding if isinstance(padding, str) else "padded")
    return "\n".join(filter(None, facts))


def summary_of(scope: Scope, diagram: Diagram) -> list[str]:
    """What a collapsed scope holds: a layer's kind and chief settings, as in "dense", "3 units", "relu"; or "5 ops"."""
    call = diagram.layer_in(scope)
    if call is None:
        return [counted(len(diagram.members[scope]), "op")]
    facts = [call.kind]
    declared = inspect.signature(type(call.layer).__init__).parameters
    for key, value in call.layer.settings.items():
        if key == "units" and isinstance(value, int):
            facts.append(counted(value, "unit"))
        elif key == "activation":  # a picture that ends at the net input leaves it out
            if value not in (None, "linear") and call.output in diagram.vertex_of:
                facts.append(value if isinstance(value, str) else "own activation")
        elif isinstance(value, int | float | str | tuple) and not key.endswith(("initializer", "seed")):
            is_default = key in declared and repr(value) == repr(declared[key].default)
            facts += [] if is_default else [f"{key} {value}"]
    return [shortened(fact, 24) for fact in facts[:_MOST_FACTS]]


def _packed(facts: list[str], letters: int) -> str:
    """The facts, as many to a line as fit in so many letters."""
    lines = facts[:1]
    for fact in facts[1:]:
        lines[-1:] = [f"{lines[-1]}, {fact}"] if len(lines[-1] + fact) + 2 <= letters else [lines[-1], fact]
    return "\n".join(lines)


def _brief(value: np.ndarray) -> str:
    text = constant_text(value)
    return text if value.ndim == 0 or (value.size <= 4 and len(text) <= 18) else shape_text(value.shape)


@lru_cache(maxsize=1024)
def _in_circle(name: str, under: str, diameter: float) -> tuple[Text, float]:
    """The words and the circle's diameter. A long name shrinks a little, then wraps, and then the circle grows."""

    def set_in(letters: int) -> str:
        return "\n".join(filter(None, [_wrapped(name, letters), under])) or " "

    widths = [len(name)] + list(range(18, 3, -1)) * (len(name) > 11 or len(_words(name)) > 1)
    choices = [set_in(letters) for letters in widths]
    whole = fitted(Name(choices[0]), diameter=diameter, size=_SIZE, bold=True)
    if whole.size >= _SMALLEST and _reach(whole) <= diameter:
        return whole, diameter
    longest_word = max(map(len, _words(name)), default=0)
    unbroken = [words for words, letters in zip(choices, widths, strict=True) if letters >= min(longest_word, 14)]
    words = min(unbroken, key=lambda words: _reach(_bold(words)))
    size = max(_SMALLEST, min(_SIZE, math.floor(_SIZE * (diameter - 4) / _reach(_bold(words)))))
    text = typeset(Name(words), size=size, bold=True)
    return text, max(diameter, _reach(text) + 4)


def _reach(text: Text) -> float:
    """The diameter of the smallest circle around the letters."""
    return max(
        math.hypot(text.size * line.row.width, 2 * abs(text.size * (line.baseline - 0.3) - text.height / 2) + text.size)
        for line in text.lines
    )


def _bold(words: str) -> Text:
    return typeset(Name(words), size=_SIZE, bold=True)


def _words(name: str) -> list[str]:
    return [word for word in re.split(r"(?<=[ _/\u2e80-\u9fff-])|(?<=[a-z])(?=[A-Z])", name) if word]


def _wrapped(name: str, letters: int) -> str:
    """`name` in lines of at most so many letters, broken where its words end if that is possible."""
    lines = [""]
    for word in _words(name):
        for start in range(0, len(word), letters + 1):
            piece = word[start : start + letters + 1]
            if lines[-1] and len(lines[-1] + piece.rstrip()) > letters:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.strip() for line in lines)
