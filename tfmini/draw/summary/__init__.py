"""`summary`: a table of layers, shapes and parameters. `table` shows it as text and HTML, and `view` as a figure."""

import re
from collections import Counter
from typing import Any, NamedTuple

from tfmini.arguments import whole_number
from tfmini.draw.arguments import read_model
from tfmini.draw.blockview.folding import close_modules, unfolded
from tfmini.draw.blockview.wording import lettered, settings_of
from tfmini.draw.summary.table import Summary
from tfmini.draw.text import printable
from tfmini.graph import Node
from tfmini.io.architecture.description import Block, count_parameters
from tfmini.io.architecture.reading import describe

_WITH_SETTINGS = ("convolution", "pooling", "attention", "recurrent")  # of others, the shapes tell all


class SummaryRow(NamedTuple):
    layer: str
    output: str
    settings: str = ""
    activation: str = ""
    weights: str = ""
    biases: str = ""
    sources: str = ""
    parameters: str = ""


_HEADINGS = SummaryRow("Layer", "Output", "Settings", "Activation", "Weights", "Biases", "From", "Parameters")


def summary(model: Any, depth: int | None = None, *, example: Any = None) -> Summary:
    """A table of a network's layers, with their settings, shapes and numbers of parameters.

    model:   an output node or a list of them, a Network, layer sizes, another library's model, or a file
    depth:   how many levels of layers inside layers, or of name scopes, are listed one by one. By default, all
    example: a batch of inputs, for another library's model that does not know their shape
    """
    model, _, _ = read_model(model, None, None, None)
    architecture, subject = describe(model, example=example)
    folded = unfolded(architecture)
    if depth is not None:
        close_modules(folded, whole_number("depth", depth, least=0))
    names = {b.name: b.settings["name"] if b.name in folded.parts else b.name for b in folded.blocks}
    scalers = dict(zip(subject.inputs, subject.input_encodings, strict=False)) if subject else {}
    rows = []
    for block in folded.blocks:
        rows.append(_row(block, names, block.name in folded.shared))
        rows += _scaling(scalers.get(block.call.output), block.call.output, "scaling") if scalers else []
    for node, encoding in zip(subject.outputs, subject.output_encodings, strict=False) if subject else ():
        rows += _scaling(encoding, node, "scaling undone")
    if architecture.unused:
        rows.append(SummaryRow("not used", "", parameters=f"{sum(one.size for one in architecture.unused):,}"))

    branches = len(architecture.outputs) > 1 or any(len(block.sources) > 1 for block in folded.blocks)
    left_out = {"sources": not branches, "settings": not any(row.settings for row in rows)}
    headings, *lines = (
        tuple(printable(cell).replace("\n", " ") for column, cell in row._asdict().items() if not left_out.get(column))
        for row in (_HEADINGS, *rows)
    )
    return Summary(headings, lines, architecture.count_parameters(), architecture.count_parameters(True))


def _row(block: Block, names: dict[str, str], is_shared: bool) -> SummaryRow:
    name, kind = names[block.name], block.title if block.kind == "module" else block.kind
    is_evident = kind in ("input", "dense", "bare_variable") or name.rpartition("/")[2].startswith(kind)
    notes = [note for note, holds in (("shared", is_shared), ("frozen", _is_frozen(block))) if holds]
    count = f"{count_parameters([block]):,}" + f" ({', '.join(notes)})" * bool(notes)
    return SummaryRow(
        name if is_evident else f"{name} ({kind})",
        ", ".join(map(_shape, block.shapes)),
        ", ".join(settings_of(block)) * (block.family in _WITH_SETTINGS or block.kind == "module"),
        block.activation,
        *(("", "") if block.kind == "module" else _arrays(block)),
        ", ".join(names[source].removeprefix(name.rpartition("/")[0] + "/") for source in block.sources),
        count * bool(block.weights),
    )


def _is_frozen(block: Block) -> bool:
    """By hand, weights that no training changes are simply constants."""
    return block.frozen and not any(isinstance(array.identity, Node) for array in block.weights)


def _arrays(block: Block) -> tuple[str, str]:
    """The shapes of the weights, and of the biases."""
    weights, biases = Counter[str](), Counter[str]()
    for array in block.weights:
        (biases if re.fullmatch(r"(.*/)?b([a-z]?|ias.*)", array.name) else weights)[_shape(array.shape)] += 1
    listed = [", ".join(f"{n} of {shape}" if n > 1 else shape for shape, n in one.items()) for one in (weights, biases)]
    return listed[0], listed[1] or "none" * (block.family in ("dense", "convolution") and bool(weights))


def _scaling(encoding: Any, node: Node, words: str) -> list[SummaryRow]:
    return [SummaryRow(f"{encoding.scaler.kind} {words}", _shape(node.shape))] if encoding and encoding.scaler else []


def _shape(shape: Any) -> str:
    if not shape:
        return "?" if shape is None else "scalar"
    return f"[{' × '.join([str(shape[0] or 'n'), *lettered(shape[1:])])}]"
