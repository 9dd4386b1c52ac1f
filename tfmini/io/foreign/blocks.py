"""A trace as the blocks that pictures and summaries show, whether or not tfmini can compute them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, takewhile
from typing import Any

from tfmini import ops
from tfmini.io.architecture.description import SIGNS, Architecture, Block, Module, Weights, unused_name
from tfmini.io.foreign.formulas import formulas, in_order_of
from tfmini.io.foreign.tidying import tidied
from tfmini.io.foreign.trace import BATCH, SLIDING, Scope, Size, Step, Tensor, Trace, leaves_of

_LAYERS = {*SLIDING, "dense", "embedding", "dropout", "batch_normalization", "layer_normalization", "masking"}
_LAYERS |= {"simple_rnn", "gru", "lstm", "bidirectional", "stacked_rnn", "cell", "multi_head_attention", "attention"}
_REARRANGING = ("reshape", "transpose", "index", "split", "stack", "expand", "tile", "repeat")
_SHOWN = {"filters", "kernel_size", "pool_size", "strides", "padding", "dilation_rate", "groups", "units", "input_dim"}
_SHOWN |= {"num_heads", "key_dim", "rate", "use_causal_mask", "go_backwards", "mask_zero", "formula"}


def architecture_of(trace: Trace) -> Architecture:
    """A block for each layer, and for each formula of plain ops between them."""
    tidy = tidied(trace)
    users, blocks = tidy.users(), _Blocks(any(step.channels_first for step in tidy.steps))
    for name, tensor in tidy.inputs.items():
        if users[tensor]:
            blocks.add(Block("input" if len(tidy.inputs) == 1 else name, "input", "Input", ()), [], [tensor], ())
    shown = replace(tidy, steps=[*_leaves_as_steps(_steps_on_data(tidy), users)])
    for step in in_order_of(shown, [step for group in formulas(shown, _is_plain) for step in _formula(group)]):
        parameters = {one: one.weights for one in step.needs if one.weights}
        sources = [one for one in step.needs if one in blocks.names and not one.weights]
        if _is_unseen(step) and len(set(sources)) == 1 and not parameters:
            blocks.names |= dict.fromkeys(step.outputs, blocks.names[sources[0]])
            continue
        if step.kind in ("elementwise", "concatenate") and trace.knows_parameters and not step.is_layer:
            for tensor, weights in parameters.items():  # such as a class token: each is a block that feeds the op
                if tensor not in blocks.names:
                    variable = Block(weights.name, "bare_variable", "Variable", (), weights=(weights,))
                    blocks.add(variable, [], [tensor], step.within)
            sources, parameters = [*sources, *parameters], {}
        blocks.add(_block(step, [*parameters.values()]), sources, [x for x in step.outputs if users[x]], step.within)
    drawn = {weights.identity for block in blocks.made.values() for weights in block.weights}
    unused = tuple(weights for weights in trace.parameters if weights.identity not in drawn)
    return Architecture([*blocks.made.values()], [*dict.fromkeys(blocks.names[x] for x in tidy.outputs)], unused)


class _Blocks:
    """The blocks so far, and the modules around the last one."""

    def __init__(self, channels_first: bool) -> None:
        self.channels_first = channels_first
        self.made: dict[str, Block] = {}
        self.names: dict[Tensor, str] = {}  # of the block that gives each
        self.open: dict[Scope, Module] = {}
        self.entries = Counter[str]()

    def add(self, block: Block, sources: list[Tensor], outputs: list[Tensor], within: tuple[Scope, ...]) -> None:
        """Each time that a module is entered it is a new one, so that its blocks come together."""
        self.open = {scope: self.open[scope] for scope in takewhile(self.open.__contains__, within)}
        for scope in within[len(self.open) :]:
            name, own = scope.name or scope.title, scope.name.rpartition(".")[2]
            self.entries[name] += 1
            says_more = scope.title in ("Sequential", "Functional") and not re.match(r"\d|sequential|functional|$", own)
            again = f" ({self.entries[name]})" if self.entries[name] > 1 else ""
            self.open[scope] = Module(name + again, own if says_more else scope.title)
        name = unused_name(block.name, self.made)
        self.made[name] = replace(
            block,
            name=name,
            shapes=tuple(_shape(one.shape) for one in outputs),
            sources=tuple(dict.fromkeys(self.names[one] for one in sources)),
            within=tuple(self.open.values()),
            channels_first=self.channels_first and len(outputs[0].shape or ()) > 3,
        )
        self.names |= dict.fromkeys(outputs, name)


def _shape(shape: Any) -> Any:
    """With the batch first, where pictures look for it."""
    if shape is None:
        return None
    sizes = [None if isinstance(dim, Size) else dim for dim in shape if dim != BATCH]
    return ("n", *sizes) if BATCH in shape else tuple(sizes)


def _steps_on_data(trace: Trace) -> list[Step]:
    """What is worked out without the data is part of whatever uses it, unless it is a layer, as for positions."""
    origins, makers = trace.origins(), trace.makers()
    kept = [s for s in trace.steps if any(x.is_data for x in s.outputs) or (s.kind in _LAYERS and s.weights)]
    results = {tensor for step in kept for tensor in step.outputs}

    def ancestors(tensors: Iterable[Tensor]) -> list[Tensor]:
        """The parameters and the layers' results that these are made of."""
        found, waiting = dict[Tensor, None](), [one for one in tensors if origins[one]]
        while waiting:
            found[tensor := waiting.pop()] = None
            if tensor in makers and tensor not in results:
                waiting += [one for one in makers[tensor].needs if origins[one] and one not in found]
        return [one for one in reversed(found) if one.weights or one in results]

    return [replace(s, inputs=[*s.inputs, *ancestors(s.operands)], weights=ancestors(s.weights)) for s in kept]


def _leaves_as_steps(steps: list[Step], users: dict[Tensor, list[Step | None]]) -> Iterator[Step]:
    """All that a module without inner modules does is one step, under the module's name."""

    def leaf(step: Step) -> tuple[Scope, ...]:
        return step.within[: next((at for at, scope in enumerate(step.within, 1) if scope.is_leaf), 0)]

    for within, group in groupby(steps, leaf):
        inner = [*group]
        if not within:
            yield from inner
            continue
        made = {tensor for step in inner for tensor in step.outputs}
        ends = [x for s in inner for x in s.outputs if any(not u or made.isdisjoint(u.outputs) for u in users[x])]
        working = [step for step in inner if not _is_unseen(step)] or inner
        layers = [step for step in working if step.kind in _LAYERS]
        main = layers if len(layers) == 1 else working
        yield replace(
            main[0] if len(main) == 1 else Step("", []),
            inputs=[one for step in inner for one in step.operands if one not in made],
            weights=[one for step in inner for one in step.weights if one not in made],
            outputs=ends or inner[-1].outputs,
            name=within[-1].name or within[-1].title.lower(),
            title=within[-1].title,
            within=within[:-1],
            is_layer=True,
        )


def _is_unseen(step: Step) -> bool:
    """Whether a step changes nothing that a picture shows."""
    is_idle = step.kind == "reshape" and step.inputs[0].shape == step.output.shape
    is_idle = is_idle or step.kind in ("identity", "cast", "detach")
    return is_idle and (not step.is_layer or step.title in ("Identity", "Dropout"))


def _is_plain(step: Step, _: Tensor | None = None) -> bool:
    """An op that may be part of a formula."""
    is_op = step.kind not in _LAYERS or step.kind == "attention"  # with the splitting of its heads
    return is_op and not step.is_layer and not any(one.weights for one in step.needs)


def _formula(group: list[Step]) -> list[Step]:
    """Ops that start from one tensor, as one step. An activation at their start stays with the layer before."""
    first, *rest = group
    if rest and first.kind == "activation" and not any(first.inputs[0] in step.operands for step in rest):
        return [first, *_formula(rest)]
    working = [step for step in group if not _is_unseen(step)] or group[-1:]
    made = {tensor for step in group for tensor in step.outputs}
    scopes = takewhile(lambda column: len(set(column)) == 1, zip(*(step.within for step in group), strict=False))
    ends: dict[str, Any] = {
        "inputs": [one for step in group for one in step.operands if one not in made],
        "outputs": group[-1].outputs,
        "within": tuple(column[0] for column in scopes),
    }
    words, kinds = tuple(map(_in_words, working)), [step.kind for step in working]
    if "attention" in kinds or (kinds.count("matmul") == 2 and "softmax" in kinds):
        settings = working[kinds.index("attention")].settings if "attention" in kinds else {}
        return [Step("attention", settings=settings, title="Attention", **ends)]
    if len(working) == 1 and (words[0] == working[0].title or not _is_plain(working[0])):
        return [replace(working[0], **ends)]
    return [Step("", settings={"formula": words}, title=words[0], name="formula", **ends)]


def _in_words(step: Step) -> str:
    """An op's name, or else what it does, as in "÷ 255" and "[:, -1]"."""
    if step.kind == "index":
        return f"[{', '.join(map(_index, step.settings['key']))}]"
    sign, data = SIGNS.get(step.settings.get("op")), [one for one in step.operands if one.is_data]
    if not sign or len(data) != 1 or len(step.inputs) != 2 or (sign in "−÷" and step.inputs[0] is not data[0]):
        return "transpose" if step.title in ("t", "T", "mT") else step.title
    other = step.inputs[step.inputs[0] is data[0]]
    return f"{sign} {other:.4g}" if isinstance(other, int | float) else f"{sign} constant"


def _index(part: Any) -> str:
    if isinstance(part, slice):
        ends = ["" if end is None else _index(end) for end in (part.start, part.stop, part.step)]
        return ":".join(ends).removesuffix(":")
    return "…" if part is ... else "n" if part == BATCH else "T" if isinstance(part, Size) else str(part)


def _block(step: Step, weights: list[Weights]) -> Block:
    settings: dict[str, Any] = step.settings | step.settings.get("call", {})
    if "halves" in settings:
        settings |= settings["halves"][0]
    shown = {key: value for key, value in settings.items() if key in _SHOWN and not leaves_of(value, Size)}
    if shown.get("strides") == shown.get("pool_size", ()):
        del shown["strides"]
    kind = step.kind if step.kind in _LAYERS else _kind_of_op(step)
    if kind == "stacked_rnn":
        facts = [f"{settings['depth']} layers"] if settings["depth"] > 1 else []
        facts += ["both ways"] if settings["directions"] > 1 else []
        kind, shown = settings["layer"].lower(), shown | ({"layer": ", ".join(facts)} if facts else {})
    elif kind == "bidirectional":
        shown["layer"] = settings["layer"]
    function = settings.get("activation", "")
    if step.kind == "softmax":
        function = "log_softmax" if settings["log"] else "softmax"
    return Block(
        step.name or step.title.lower(),
        kind,
        step.title,
        (),
        settings=shown,
        activation=function if isinstance(function, str) else step.title if kind == "activation" else "f",
        weights=tuple(one._replace(name="b") if re.search("bias|beta", one.name[-12:]) else one for one in weights),
        frozen=bool(weights) and not any(one.trainable for one in weights) and step.kind != "scale",
    )


def _kind_of_op(step: Step) -> str:
    """For what tfmini lacks, its name gives it the colour of its family."""
    if step.kind in ("activation", "softmax") or (step.is_layer and re.search("(?i)elu|activation", step.title)):
        return "activation"
    if step.kind == "elementwise" and step.settings["op"] in (ops.add, ops.multiply):
        return "add" if step.settings["op"] is ops.add else "multiply"
    if step.kind in (*_REARRANGING, "concatenate"):
        return "concatenate" if step.kind in ("concatenate", "stack") else "reshape"
    return "formula" if "formula" in step.settings else step.title.lower().replace("matmul", "product")
