"""Nodes as formulas, from each op's own notation and gradient rule."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, count
from typing import Any

import numpy as np

from tfmini.autodiff import gradients
from tfmini.draw.equations.tex import Binding, Math, filled, matrix, number, symbol, text
from tfmini.graph import OPS, Graph, Node, building_apart, keys, substitute, topological_order
from tfmini.layers.layer import Layer
from tfmini.ops import constant, placeholder, relu
from tfmini.ops.corners import step

SEED = Math("1", notation="seed")  # the derivative of a cost by itself, which products leave out
_LONGEST_KIND = 14


def shown_inputs(node: Node) -> list[Node]:
    """The inputs that a formula mentions."""
    inputs = node.value_inputs if node.op in (OPS["broadcast_like"], OPS["sum_like"]) else node.inputs
    return [source for source in inputs if not source.op.hidden]


def is_source(node: Node) -> bool:
    return node.is_placeholder or node.is_variable or node.is_constant


def is_number(node: Node) -> bool:
    """Whether `node` is written as its value."""
    return node.is_constant and node.label is None and node.shape == ()


def is_scalar(node: Node) -> bool:
    return node.shape is not None and all(dim == 1 for dim in node.shape)


def value_of(node: Node) -> Math:
    def one(item: Any) -> Math:
        return Math(text(f"“{item!s}”")) if isinstance(item, str | bytes) else number(item)

    value = node.attrs["value"]
    if value.ndim == 0:
        return one(value.item())
    return Math(matrix([one(item).tex for item in row] for row in np.atleast_2d(value).tolist()))


def short_name(scope: Sequence[str]) -> str:
    """A scope as a subscript. A long name that only says a layer's kind becomes its initials, as in "MHA1"."""
    kinds = {layer.kind for layer in Layer.kinds.values() if len(layer.kind) > _LONGEST_KIND and "_" in layer.kind}

    def shortened(name: str) -> str:
        kind, _, count = name.rpartition("_") if name.rpartition("_")[2].isdigit() else (name, "", "")
        return "".join(word[:1] for word in kind.split("_")).upper() + count if kind in kinds else name

    return "/".join(name if len(name) <= _LONGEST_KIND else shortened(name) for name in scope)


class Symbols:
    """Gives nodes their symbols, no two alike, and writes formulas in them."""

    def __init__(self, nodes: Sequence[Node] = (), reserved: Iterable[str] = ()) -> None:
        """The names that authors gave to `nodes` are kept for them, and a layer's output is called after the layer."""
        self.symbols: dict[Node, Math] = {}
        self.taken = set(reserved)
        self._numbers: dict[str, Any] = {}
        for node in nodes:
            if (call := node.graph.layer_calls.get(node)) and call.inputs:
                self._give(node, (symbol("a", short_name(call.scope) + "'" * primes) for primes in count()))
        named = [node for node in nodes if node.label is not None and node not in self.symbols]
        uses = Counter(symbol(str(node.label)) for node in named)
        for node in named:
            own, scope = str(node.label), short_name(node.scope)
            choices = [symbol(own)] * (uses[symbol(own)] == 1 or not scope) + [symbol(own, scope)]
            self._give(node, (one for group in (choices, (symbol(own, str(n)) for n in count(2))) for one in group))

    def name(self, node: Node) -> Math:
        """The node's symbol; a new one if it has none yet."""
        if node not in self.symbols:
            letter = "x" if node.is_placeholder else "w" if node.is_variable else "c" if node.is_constant else "v"
            self._give(node, (f"{letter}_{{{n}}}" for n in self._numbers.setdefault(letter, count(1))))
        return self.symbols[node]

    def state(self, node: Node) -> Math:
        """The symbol for a state of a loop: the last part of its name if that is a letter, or else h."""
        if node not in self.symbols:
            own = str(node.label).rpartition(".")[2]
            letters = [symbol(own)] * (own.isalpha() and own != "state") + ["h", "s", "q"]
            self._give(node, chain(letters, (f"h_{{{n}}}" for n in count(2))))
        return self.symbols[node]

    def labelled(self, node: Node) -> None:
        """Keep the name of a node that was not among the first ones."""
        if node not in self.symbols:
            own = str(node.label)
            self._give(node, chain([symbol(own)], (symbol(own, str(n)) for n in count(2))))

    def _give(self, node: Node, choices: Iterable[str]) -> None:
        self.symbols[node] = Math(choice := next(one for one in choices if one not in self.taken))
        self.taken.add(choice)

    def formula(self, node: Node, known: Mapping[Node, Math], scalars: bool = False) -> Math:
        """`node` in terms of the `known` nodes. With `scalars`, all values are taken as single numbers."""
        terms: dict[Node, Math] = {}
        for one in topological_order(node, lambda one: () if one in known else shown_inputs(one)):
            if one in known:
                terms[one] = known[one]
            elif is_source(one):
                terms[one] = value_of(one) if is_number(one) else self.name(one)
            else:
                terms[one] = applied(one, [terms[source] for source in shown_inputs(one)], scalars)
        return terms[node]

    def pulled_back(
        self, node: Node, gradient: Math, known: Mapping[Node, Math], scalars: bool = False
    ) -> dict[Node, Math]:
        """The chain rule from `node` to each of the `known` nodes that its formula is written in.

        The engine finds the rule, in a copy, so that the user's graph stays as it is.
        """
        inside = topological_order(node, lambda one: one.inputs if one is node or one not in known else ())
        leaves = [one for one in inside[:-1] if not is_number(one) and (one in known or not one.inputs)]
        with building_apart(graph := Graph()):
            graph.refuses_vector_against_column = False
            stand_ins = {one: placeholder(one.dtype, one.shape) for one in leaves}
            copy, incoming = _copied(inside, stand_ins, graph), placeholder(node.dtype, node.shape)
            sources = [one for one in leaves if one in known]
            vjps = gradients(copy, [stand_ins[one] for one in sources], incoming)
        terms = {stand_ins[one]: known.get(one) or self.name(one) for one in leaves}
        terms |= {incoming: gradient, copy: known[node]}
        for one in graph:  # the engine takes relu's slope from its result, and a lecture from z
            if one.op is step and one.inputs[0].op is relu:
                terms[one] = filled("[#1 > 0]", [self.formula(one.inputs[0].inputs[0], terms, scalars)])
        found = zip(sources, vjps, strict=True)
        return {source: self.formula(vjp, terms, scalars) for source, vjp in found if vjp is not None}


def _copied(nodes: list[Node], stand_ins: Mapping[Node, Node], graph: Graph) -> Node:
    """The last of `nodes` in another graph, without whatever else is ordered before them."""
    ordering = {other for node in nodes for other in node.needs[len(node.inputs) :]}
    return substitute(nodes[-1], {**dict.fromkeys(ordering, constant(True)), **stand_ins}, into=graph)[nodes[-1]]


def applied(node: Node, terms: list[Math], scalars: bool = False) -> Math:
    """The node's op, applied to these formulas for its `shown_inputs`."""
    op, attrs, inputs, notation = node.op, node.attrs, shown_inputs(node), node.op.notation
    times = partial(_product, are_arrays=not scalars and not any(map(is_scalar, inputs)))
    if op is OPS["cast"]:
        notation = "[#1]" if inputs[0].dtype.kind == "b" else "#1" if node.dtype.kind == "f" else notation
    elif op is OPS["broadcast_like"] or (op is OPS["broadcast_to"] and node.forward is not None):
        return SEED if node.forward is not None and terms[0].tex == "1" else terms[0]
    elif op is OPS["sum_like"]:
        notation = "#1" if scalars or inputs[0].shape == node.shape else r"\sum_{\text{copies}} #1"
    elif op is OPS["where"]:
        notation = r"\begin{cases} #2 & \text{if } {#1} \\ #3 & \text{otherwise} \end{cases}"
    elif op is OPS["if_larger"]:
        return times(terms[0], filled(r"[#1 \ge #2]" if attrs["tie"] else "[#1 > #2]", terms[1:]))
    elif op is OPS["matmul"]:
        flags = attrs["transpose_a"], attrs["transpose_b"]
        terms = [filled("{#1}^T", [term]) if flag else term for term, flag in zip(terms, flags, strict=True)]
        notation = r"#1 \, #2"
    elif op is OPS["transpose"] and attrs["perm"] not in (None, (1, 0)):
        notation = None
    elif op is OPS["slice"]:
        return _indexed(terms, attrs["key"])
    elif op in (OPS["max_pool"], OPS["avg_pool"]):
        notation = None  # the window matters
    elif op is OPS["add_n"]:
        notation = " + ".join(f"#{place + 1}" for place in range(len(terms)))
    elif notation == r"#1 \times #2":
        return times(terms[0], terms[1])
    elif notation == r"\frac{#1}{#2}" and r"\partial" in terms[0].tex:
        return times(terms[0], filled(r"\frac{1}{#1}", terms[1:]))
    elif op.reduces and notation and isinstance(attrs.get("axis"), tuple):
        below = text(f"axis {', '.join(map(str, attrs['axis']))}")
        sign = next((sign for sign in (r"\sum", r"\prod") if sign in notation), None)
        notation = sign and notation.replace(sign, f"{sign}_{{{below}}}")
    return filled(notation, terms) if notation else _call(node, terms)


def _product(a: Math, b: Math, are_arrays: bool) -> Math:
    if SEED in (a, b):
        return b if a == SEED else a
    if a.notation == "-#1":  # (−a) b is −(a b)
        return filled("-#1", [_product(a.operands[0], b, are_arrays)])
    if a.tex == b.tex:
        return filled("{#1}^2", [a])
    are_arrays = are_arrays and not any(term.tex.replace(".", "").isdigit() for term in (a, b))
    return filled(r"#1 \odot #2" if are_arrays else r"#1 \cdot #2", [a, b])


def _call(node: Node, terms: list[Math]) -> Math:
    """name(inputs; the settings that are not the usual ones)"""
    settings = [
        f"{name} = {list(value) if isinstance(value, tuple) else value}"
        for name, value in node.attrs.items()
        if value is not None and name != "keepdims" and str(value) != str(node.op.defaults.get(name))
    ]
    inside = [", ".join(f"#{place + 1}" for place in range(len(terms))), text(", ".join(settings)) if settings else ""]
    return filled(rf"{text(node.op.name)}({'; '.join(filter(None, inside))})", terms)._replace(binding=Binding.ATOM)


def _indexed(terms: list[Math], pattern: keys.Pattern) -> Math:
    def part(index: Any) -> str:
        if isinstance(index, slice):
            ends = ["" if end is None else str(end) for end in (index.start, index.stop, index.step)]
            return "{:}".join(ends if index.step is not None else ends[:2])
        return r"\ldots" if index is ... else text("None") if index is None else str(index)

    places = keys.join(pattern, (f"#{place}" for place in count(2)))
    return filled(f"#1[{', '.join(map(part, places))}]", terms)._replace(binding=Binding.ATOM)


def varies_by_unit(start: Node, end: Node) -> bool:
    """Whether the formula from `start` to `end` cannot be written for one unit by itself."""
    nodes = topological_order(end, lambda node: () if node is start else node.value_inputs)
    return any(
        not (is_scalar(node) if not node.inputs else node.op.elementwise or node.op is OPS["broadcast_like"])
        for node in nodes
        if node is not start
    )
