"""Which blocks a user means."""

import re
from collections.abc import Sequence

from tfmini.draw.arguments import each_target
from tfmini.errors import ArgumentError
from tfmini.graph import as_node, is_node
from tfmini.io.architecture.description import Architecture, Block


def blocks_for(target: object, architecture: Architecture) -> list[Block]:
    """A name, a layer, its position, an output node, a kind, a word such as "frozen", a range "a..b", or a list."""
    return [block for one in each_target(target) for block in _blocks_for_one(one, architecture)]


def _blocks_for_one(target: object, architecture: Architecture) -> list[Block]:
    blocks = architecture.blocks
    if found := _named(target, architecture):
        return found
    if isinstance(target, str) and ".." in target:
        first, last = target.split("..", 1)
        start = blocks.index(blocks_for(first, architecture)[0]) if first else 0
        end = blocks.index(blocks_for(last, architecture)[-1]) + 1 if last else len(blocks)
        if start < end:
            return blocks[start:end]
    names = [repr(block.name) for block in blocks]
    raise ArgumentError(
        f"no block is {target!r:.60}; give a layer, a kind such as {blocks[-1].title!r}, a range such as 'a..b', "
        f"or a name: {', '.join(names if len(names) <= 20 else [*names[:15], '...', *names[-4:]])}"
    )


def _named(target: object, architecture: Architecture) -> list[Block]:
    blocks = architecture.blocks
    if is_node(target):
        return [block for block in blocks if block.call and as_node(target) in block.call.outputs]
    if isinstance(target, int | slice) and not isinstance(target, bool):  # as in net.layers
        layers = list(dict.fromkeys(_outermost_layer(block) for block in blocks if _outermost_layer(block)))
        chosen = layers[target] if isinstance(target, slice) else layers[target:][:1] * (target >= -len(layers))
        return [block for block in blocks if _outermost_layer(block) in chosen]
    if not isinstance(target, str):
        return [block for block in blocks if any(layer is target for layer in _layers(block))]
    word = _plain(target)
    choices = (
        [b for b in blocks if target in (b.name, *(module.name for module in b.within))],
        [b for b in blocks if target == b.name.rpartition("/")[2]],
        [b for b in blocks if word in map(_plain, (b.kind, b.title, b.family, *(m.title for m in b.within)))],
        [b for b in blocks if word == "output" and b.name in architecture.outputs],
        [b for b in blocks if b.weights and word == ("frozen" if b.frozen else "trainable")],
    )
    return next(filter(None, choices), [])


def _layers(block: Block) -> Sequence[object]:
    """Its own layer and those that hold it, outermost first."""
    own = block.call.layer if block.call else None
    return [layer for layer in (*(module.layer for module in block.within), own) if layer is not None]


def _outermost_layer(block: Block) -> object:
    return next(iter(_layers(block)), None)


def _plain(word: str) -> str:
    return re.sub(r"[_ ]|s$", "", word.lower())
