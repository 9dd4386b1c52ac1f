"""What is written beside a diagram: shapes and values over the links, gradients under them, derivatives under nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tfmini import ops
from tfmini.draw.opview.backprop import Backprop
from tfmini.draw.opview.diagram import Diagram, Link, Vertex, is_plain_number
from tfmini.draw.opview.glyphs import is_gate, mention, sign_of
from tfmini.draw.opview.layout import Room
from tfmini.draw.opview.letters import lettered_shapes
from tfmini.draw.opview.numbers import Numbers
from tfmini.draw.opview.wording import array_text, factor
from tfmini.draw.scene.worksheet import writable
from tfmini.draw.text import Name, Text, listed, shape_text, shortened, typeset
from tfmini.graph import Node, topological_order
from tfmini.ops.loops import loop

BACK_OFFSET = 8  # from an arrow to the one that runs back beside it
_MOST_EXITS = 6
_NARROWEST = 50  # a worksheet's box fits in this


@dataclass
class Annotations:
    """Each `Text` is an object of its own, by which its label can be found in a scene."""

    over: dict[Link, Text] = field(default_factory=dict)
    gradients: dict[Link, Text] = field(default_factory=dict)
    under: dict[Vertex, Text] = field(default_factory=dict)
    prompts: dict[Vertex, str] = field(default_factory=dict)  # what a worksheet keeps of the text under a node
    exits: dict[Link, Text] = field(default_factory=dict)  # after an arrow out: whose gradient it is
    given: set[Node] = field(default_factory=set)  # a worksheet keeps their values
    has_values: bool = False
    has_derivatives: bool = False
    is_sum: bool = False  # whether the gradients are those of a sum of several numbers

    @property
    def room(self) -> Room:
        """With gradients, enough for a worksheet's boxes."""
        links: dict[Link, tuple[float, float]] = {}
        for texts, gap in ((self.over, 4), (self.gradients, BACK_OFFSET + 4)):
            for link, text in texts.items():
                text = writable(text, "") if self.gradients else text
                width, height = links.get(link, (_NARROWEST, 0))
                links[link] = (
                    max(width, text.width + (18 if self.under else 14 if self.gradients else 2)),
                    height + text.height + gap,
                )
        heights = (writable(text, self.prompts[vertex]).height + 4 for vertex, text in self.under.items())
        return Room(links, max(heights, default=0), apart=bool(self.gradients))


def annotate(diagram: Diagram, shapes: bool | str, numbers: Numbers, derivatives: bool = True) -> Annotations:
    shown = lettered_shapes(diagram.nodes) if shapes == "letters" else numbers.shapes(diagram.nodes)
    values, backprop = numbers.values, numbers.backprop
    is_sum = sum(values[node].size for node in diagram.outputs if node in values) > 1
    result = Annotations(given=numbers.given, has_values=bool(values), has_derivatives=derivatives, is_sum=is_sum)
    outputs: dict[Vertex, list[Node]] = {}
    for node in diagram.outputs:
        outputs.setdefault(diagram.vertex_of[node], []).append(node)
    for link in diagram.links:
        node, lines = link.node, []
        if link.end is None and (by := _gradients_leaving(outputs[link.start])):
            result.exits[link] = _text(by, 14)
        if link.is_control or link.user in diagram.unused or not _carries_one_value(link, diagram, outputs):
            continue
        if shapes and not is_plain_number(node) and node.op is not loop:
            lines.append(shape_text(shown[node]))
        is_value = node in values and node.op is not loop and not link.is_shape_only
        if is_value and not (link.start is node and is_plain_number(node)):
            lines.append(array_text(values[node]))
        if lines:
            result.over[link] = _text("\n".join(lines), 14 if len(lines) == 1 and "[" not in lines[0] else 12)
        if backprop and link in backprop.vjps:
            vjp = backprop.vjps[link]
            result.gradients[link] = _text(array_text(vjp), 14 if vjp.size == 1 else 12)
    for vertex in diagram.members:
        if backprop and isinstance(vertex, Node) and (facts := _derivatives(vertex, diagram, backprop, derivatives)):
            answers = [(prompt, ("\n" if "\n" in answer else " ") + answer) for prompt, answer in facts]
            result.under[vertex] = _text("\n".join(prompt + answer for prompt, answer in answers), 12)
            result.prompts[vertex] = Name("\n".join(prompt + "\n" * answer.count("\n") for prompt, answer in answers))
    return result


def _gradients_leaving(outputs: list[Node]) -> str:
    """A line ∂/∂x for each x that `tf.gradients` gave one of these outputs for."""
    xs = dict.fromkeys(x for node in outputs for x in node.graph.derivatives.get(node, ()))
    # A layer's W is one of several, so it goes by its whole name.
    lines = [f"∂/∂({shortened(x.name, 30)})" if x.scope else f"∂/∂{mention(x, 30)}" for x in xs]
    return "\n".join(lines if len(lines) <= _MOST_EXITS else [*lines[: _MOST_EXITS - 1], "…"])


def _carries_one_value(link: Link, diagram: Diagram, outputs: dict[Vertex, list[Node]]) -> bool:
    """An arrow to or from a collapsed scope may stand for several."""
    if link.end is None:
        return len(outputs[link.start]) == 1
    if isinstance(link.start, Node):
        return True
    crossing = {source for user in diagram.members[link.end] for source in user.inputs}
    return len(crossing.intersection(diagram.members[link.start])) == 1


def _text(words: str, size: float) -> Text:
    text = typeset(Name(words), size=size)
    return replace(text, width=text.width + 6)  # or it would read on from a label beside it


def _derivatives(node: Node, diagram: Diagram, backprop: Backprop, with_local: bool) -> list[tuple[str, str]]:
    """The local derivative by each input, after the total where gradients from several uses meet."""
    facts = []
    arriving = [backprop.vjps[link] for link in diagram.out_of[node] if link in backprop.vjps]
    if len(arriving) > 1:
        facts.append(("total:", summed(arriving, backprop.totals[node])))
    links = [link for link in diagram.into[node] if link in backprop.vjps and with_local and node.op is not loop]
    names = [_input_name(link.node, node, diagram) for link in links]
    own = mention(node, 14) if node.label else "out"
    for link, name in zip(links, names, strict=True):
        source = f"(input {link.position + 1})" if names.count(name) > 1 else name
        prompt = f"∂{'out' if own in names else own}/∂{source}{_held_fixed(link, diagram)} ="
        facts.append((prompt, _local(node, link, backprop, diagram)))
    return facts


def _input_name(source: Node, user: Node, diagram: Diagram) -> str:
    """The name that its author gave it; else "in", if the op has no other such input; else its formula or its op."""
    if source.label or not source.inputs:
        return mention(source, 14)
    if sum(not other.label and bool(other.inputs) for other in set(user.value_inputs)) == 1:
        return "in"
    if not (sign := sign_of(source, diagram)) or not is_gate(source, diagram):
        return mention(source, 14)
    parts = [mention(one, 14) for one in source.inputs if one.label or is_plain_number(one)]
    is_short = len(parts) == len(source.inputs) == 2 and len(sign) == 1 and len("".join(parts)) <= 8
    return f"({sign.join(parts) if is_short else sign})"


def _held_fixed(link: Link, diagram: Diagram) -> str:
    """In g = u (u + v), u also reaches g through the sum, so a bare ∂g/∂u would claim to be the total derivative."""
    if link.user is None or len(diagram.out_of[link.start]) == 1:
        return ""
    others = [other for other in dict.fromkeys(link.user.value_inputs) if other is not link.node]
    varying = [_input_name(other, link.user, diagram) for other in others if link.node in topological_order(other)]
    return f" ({listed(varying)} fixed)" if varying else ""


def summed(terms: Sequence[np.ndarray], total: np.ndarray) -> str:
    if total.size > 1 or len(terms) > 4:
        return array_text(total)
    return f"{' + '.join([array_text(terms[0]), *map(factor, terms[1:])])} = {array_text(total)}"


def _local(node: Node, link: Link, backprop: Backprop, diagram: Diagram) -> str:
    if link in backprop.local:
        slope = backprop.local[link]
        is_uniform = slope.size > 1 and (node.op.elementwise or node.op.reduces) and (slope == slope.flat[0]).all()
        if is_uniform:
            return f"{array_text(slope.ravel()[0])} each"
        return f"{array_text(slope.T)}ᵀ" if slope.size > 1 and slope.shape[1:] == (1,) else array_text(slope)
    if node.op is ops.matmul:
        other = 1 - link.position
        is_turned = node.attrs["transpose_" + "ab"[other]]
        return _input_name(node.inputs[other], node, diagram) + "ᵀ" * (not is_turned)
    return f"{shape_text((backprop.totals[node].size, backprop.totals[link.node].size))} Jacobian"
