"""`equations`: a network or a graph as LaTeX. In reading order:

tex          names, numbers and parentheses
symbols      a node as a formula, from its op's notation and gradient rule
graphs       any graph, forward and back
definitions  layers such as Conv2D and LSTM, as a textbook defines them
layers       chains of dense layers, for each unit and in matrix form
view         the equations as a figure
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from tfmini.arguments import whole_number
from tfmini.draw.arguments import NOTATIONS, one_of, read_model
from tfmini.draw.equations.graphs import Paragraph, graph_paragraphs
from tfmini.draw.equations.layers import ChainWriter
from tfmini.draw.equations.tex import is_tall
from tfmini.draw.equations.view import EquationsView
from tfmini.draw.figure import Figure
from tfmini.draw.themes import Theme
from tfmini.draw.writers.export import write_file
from tfmini.errors import ArgumentError, GraphError
from tfmini.graph import Graph, as_nodes, is_node
from tfmini.io.atomic import FilePath
from tfmini.io.chain import Chain
from tfmini.io.subject import as_subject
from tfmini.runtime import Session


@dataclass(frozen=True, repr=False)
class Equations:
    """Equations that show themselves as mathematics in Jupyter. `latex` is their source; `save` writes a file."""

    blocks: list[Paragraph]

    @property
    def lines(self) -> list[str]:
        """Each line by itself, with no mark for alignment."""
        return [re.sub(r" &(?==|\\leftarrow)", " ", line, count=1) for block in self.blocks for line in block]

    @property
    def latex(self) -> str:
        """One `aligned` environment, to go between dollar signs. It needs amsmath and amssymb."""
        body = " \\\\[3ex]\n".join(map(_joined, self.blocks))
        return f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"

    def figure(self, theme: str | Theme = "lecture") -> Figure:
        """The equations as a picture to mark, caption or put on a slide. A target is a position in `lines`."""
        return Figure(EquationsView(self.blocks), theme)

    def save(self, path: FilePath) -> None:
        """Write a picture (.svg, .png or .pdf), or a .tex document that compiles to one cropped page."""
        if Path(str(path)).suffix.lower() != ".tex":
            self.figure().save(path)
            return
        # pdfLaTeX stops at a character that it has no glyph for, so each such one is shown as its number.
        fallbacks = [
            rf"\ifcsname u8:\detokenize{{{one}}}\endcsname\else"
            rf"\DeclareUnicodeCharacter{{{ord(one):04X}}}{{{{\tiny[U+{ord(one):04X}]}}}}\fi"
            for one in sorted(set(self.latex))
            if not one.isascii()
        ]
        start = [r"\documentclass[border=8pt]{standalone}", r"\usepackage{amsmath,amssymb,iftex}"]
        fonts = [r"\ifpdftex\usepackage[T1]{fontenc}\usepackage{lmodern}", *fallbacks, r"\fi"] if fallbacks else []
        body = [r"\begin{document}", f"${self.latex}$", "\\end{document}\n"]
        write_file(Path(path), "\n".join([*start, *fonts, *body]))

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex}\n$$"

    def __repr__(self) -> str:
        return self.latex


def _joined(lines: Paragraph) -> str:
    gaps = [" \\\\[1ex]\n" if is_tall(line + below) else " \\\\\n" for line, below in pairwise(lines)]
    return "".join(line + gap for line, gap in zip(lines, [*gaps, ""], strict=True))


def equations(
    model: Any,
    session: Session | None = None,
    *,
    notation: str = "round",
    form: str | None = None,
    gradients: bool = False,
    weights: str = "symbols",
    feed_dict: Mapping[Any, Any] | None = None,
    max_units: int = 8,
) -> Equations:
    """A network, or any graph, written out as mathematics.

    model:     a node or a list of nodes, a Network, sizes such as [3, 4, 4, 3], a scikit-learn, Keras or PyTorch
               model, or the path of a .npz or .onnx file
    notation:  "round": observations in rows, a = f(XW + b), layers counted from (1);
               "square": observations in columns, a = g(b + Wᵀa), layers counted from [0];
               "ng": the same, but W has a row for each unit, so a = g(Wa + b)
    form:      "units" (a line for each neuron), "matrix" (a line for each layer), "both", or "graph" (op by op, in
               the names that the nodes were given). By default "both" for a chain of dense layers. In any other
               network, layers such as Conv2D and LSTM are written by their definitions, and the rest op by op
    gradients: add the equations of backpropagation
    weights:   "symbols", or "numbers" for their values; those of a node come from `session` and `feed_dict`
    max_units: wider layers are written for a unit j, with sums
    """
    one_of("notation", notation, NOTATIONS)
    one_of("form", form, ("units", "matrix", "both", "graph", None))
    one_of("weights", weights, ("symbols", "numbers"))
    model, _, feed_dict = read_model(model, session, None, feed_dict)
    are_several = isinstance(model, Graph) or (isinstance(model, list | tuple) and any(map(is_node, model)))
    if are_several and (form not in ("graph", None) or weights == "numbers"):
        raise ArgumentError("the equations of layers are those of one output node; several nodes are written op by op")
    if form == "graph" and weights == "numbers":
        raise ArgumentError('weights="numbers" writes the weights of layers, which form="graph" does not look for')
    if are_several:
        return Equations(graph_paragraphs(as_nodes(model), gradients, by_layer=form is None))
    subject = as_subject(model, session, feed_dict)
    if form == "graph":
        return Equations(graph_paragraphs(subject.outputs, gradients, subject))
    try:
        found = Chain.of(subject)
    except GraphError:
        if form is not None or weights == "numbers":
            raise
        return Equations(graph_paragraphs(subject.outputs, gradients, subject, by_layer=True))

    layers = ChainWriter(found, notation, weights == "numbers", whole_number("max_units", max_units, 2))
    parts = [
        (layers.forward_by_unit, form != "matrix"),
        (layers.forward_by_layer, form != "units"),
        (layers.backward_by_unit, gradients and form != "matrix"),
        (layers.backward_by_layer, gradients and form != "units"),
    ]
    return Equations([block for block in (layers.names(), *(write() for write, wanted in parts if wanted)) if block])
