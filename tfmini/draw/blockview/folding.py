"""Making an architecture small enough for a slide. Each step takes a list of blocks and gives a shorter one."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, takewhile

from tfmini.draw.blockview.wording import title_of
from tfmini.io.architecture.description import Architecture, Block, Module, count_parameters, sharers

_LONGEST_REPEAT = 48  # blocks in one copy
_FOLLOWERS = ("normalization", "activation", "dropout")
_LEADERS = ("convolution", "dense", "embedding", "recurrent", "attention", "pooling", "normalization")
_MOST_FOLLOWERS = 3
_LONGEST_BRANCH = 16  # blocks between a fork and its join that may be drawn as one
_MOST_IN_U = 26  # blocks: five levels
_LEAST_SAVED = 3  # blocks, for a repeat to be worth folding


@dataclass
class Folded:
    """An architecture as it is shown."""

    blocks: list[Block]
    outputs: list[str]
    shared: set[str]  # the blocks that use weights of an earlier one
    shown_as: dict[str, str]  # for the name of each original block, that of the block or follower that stands for it
    followers: dict[str, list[Block]] = field(default_factory=dict)  # drawn as strips under the block that they follow
    parts: dict[str, list[Block]] = field(default_factory=dict)  # the originals in each block that holds several

    @property
    def has_repeats(self) -> bool:
        return any(module.times > 1 for block in self.blocks for module in block.within)

    @property
    def is_u(self) -> bool:
        """Whether it is one chain with two or more skips, each inside the one before it and at a new size: a U-Net."""
        place = {block.name: at for at, block in enumerate(self.blocks)}
        edges = sorted((place[source], place[block.name]) for block in self.blocks for source in block.sources)
        skips = [(start, end) for start, end in edges if end > start + 1]
        is_chain = len(edges) - len(skips) == len(place) - 1 and self.outputs == [self.blocks[-1].name]
        sizes = {self.blocks[start].shapes for start, _ in skips}
        return is_chain and len(sizes) == len(skips) > 1 and all(a < c and d < b for (a, b), (c, d) in pairwise(skips))

    def users(self) -> dict[str, list[Block | None]]:
        """None stands for being an output."""
        users: dict[str, list[Block | None]] = defaultdict(list, {name: [None] for name in self.outputs})
        for block in self.blocks:
            for source in block.sources:
                users[source].append(block)
        return users

    def rewire(self, blocks: list[Block], names: dict[str, str]) -> None:
        """Keep `blocks`. What came from a block among `names` now comes from the one that it maps to."""

        def renamed(sources: Iterable[str], own: str = "") -> list[str]:
            return [name for name in dict.fromkeys(names.get(name, name) for name in sources) if name != own]

        self.outputs = renamed(self.outputs)
        self.blocks = [
            block
            if names.keys().isdisjoint(block.sources)
            else replace(block, sources=(*renamed(block.sources, block.name),))
            for block in blocks
        ]

    def stand_in(self, names: dict[str, str]) -> None:
        self.shown_as = {original: names.get(shown, shown) for original, shown in self.shown_as.items()}

    def ending(self, block: Block) -> str:
        """The steps that follow a layer's own, such as "BatchNorm, relu"."""
        steps = [block.activation, *map(title_of, self.followers.get(block.name, ()))]
        return ", ".join(step for step in steps if step not in ("", "linear"))

    def merge(self, runs: Iterable[tuple[list[Block], Module | None, int]]) -> None:
        """Each run of blocks that comes with a module becomes one block, inside so many of its modules."""
        blocks, names, users = list[Block](), dict[str, str](), self.users()
        for run, module, depth in runs:
            if module is None:
                blocks += run
                continue
            endings = {self.ending(block) for block in run}
            members = [one for block in run for one in (block, *self.followers.pop(block.name, ()))]
            parts = [part for one in members for part in self.parts.pop(one.name, [one])]
            inside, name = {block.name for block in run}, run[-1].name
            ends = [b for b in run if any(user is None or user.name not in inside for user in users[b.name])]
            weighted = [part for part in parts if part.weights]
            # Layers of one kind keep the settings that they agree on, which say more than their number does.
            is_uniform = len({block.kind for block in run}) == len(endings) == 1 and not module.name
            agreed = {key: one for key, one in run[0].settings.items() if all(b.settings.get(key) == one for b in run)}
            merged = Block(
                name,
                run[0].kind if is_uniform else "module",
                module.title,
                shapes=tuple(shape for block in ends for shape in block.shapes),
                sources=tuple(source for block in run for source in block.sources),
                settings={"name": module.name, "layers": len(parts)} | ({**agreed, "layers": 0} if is_uniform else {}),
                activation=endings.pop() * is_uniform,
                weights=tuple(weights for part in parts for weights in part.weights),
                frozen=bool(weighted) and all(part.frozen for part in weighted),
                within=run[0].within[:depth],
                call=run[-1].call,
                channels_first=run[-1].channels_first,
            )
            if weighted and all(part.name in self.shared for part in weighted):
                self.shared = self.shared | {name}
            else:
                self.shared = self.shared - {name}
            blocks.append(merged)
            self.parts[name] = parts
            names |= {one.name: name for one in members}
        self.rewire(blocks, names)
        self.stand_in(names)


def unfolded(architecture: Architecture) -> Folded:
    names = {block.name: block.name for block in architecture.blocks}
    return Folded(list(architecture.blocks), list(architecture.outputs), sharers(architecture.blocks), names)


def fold(architecture: Architecture, depth: int | None, opened: Collection[str], repeats: bool, most: int) -> Folded:
    """As much detail as `most` blocks can show. The blocks named in `opened` are shown in any case."""
    architecture = _longest_first(architecture)
    deepest = max(len(block.within) for block in architecture.blocks)
    tried = []
    for squeezes in ([], [merge_runs], [merge_branches, merge_runs]) if repeats and depth is None else ([],):
        for levels in range(deepest, -1, -1) if depth is None and repeats else [deepest if depth is None else depth]:
            folded = unfolded(architecture)
            close_modules(folded, levels, opened)
            attach_followers(folded)
            if folded.is_u and repeats and depth is None:
                merge_runs(folded, opened)
                if len(folded.blocks) <= _MOST_IN_U:
                    folded.blocks = [replace(block, within=()) for block in folded.blocks]  # it has no room for frames
                    return folded
            for squeeze in squeezes:
                squeeze(folded, opened)
            if repeats:
                fold_repeats(folded, opened)
            tried.append(folded)
            if len(folded.blocks) <= most:
                if levels == deepest or len(folded.blocks) > most / 3:
                    return folded
                break
    fitting = [one for one in tried if len(one.blocks) <= most]
    if fitting:
        return max(fitting, key=lambda one: len(one.blocks))
    folded = min(tried, key=lambda one: len(one.blocks))
    if repeats and depth is None and not opened and len(folded.blocks) > 1.5 * most:
        merge_middle(folded, most)
    return folded


def _longest_first(architecture: Architecture) -> Architecture:
    """The longest path into a block comes first, as an encoder before its decoder, unless that splits a module."""
    blocks, lengths = {block.name: block for block in architecture.blocks}, dict[str, int]()
    for block in architecture.blocks:
        lengths[block.name] = 1 + max((lengths[source] for source in block.sources), default=0)
    feeding: dict[Module, list[str]] = defaultdict(list)
    for block in architecture.blocks:
        for module in block.within:
            feeding[module] += [source for source in block.sources if module not in blocks[source].within]
    order: dict[str, Block] = {}
    begun = set[str]()
    stack = architecture.outputs[::-1]
    while stack:
        block = blocks[stack[-1]]
        begun.add(block.name)
        before_modules = [name for module in block.within for name in feeding[module] if name not in begun]
        if missing := before_modules or [s for s in block.sources if s not in order]:
            stack.append(max(missing, key=lengths.__getitem__))
        else:
            order.setdefault(stack[-1], blocks[stack.pop()])

    def entries(blocks: Iterable[Block]) -> int:
        return sum(len(b.within) - common_depth(a.within, b.within) for a, b in pairwise(blocks))

    is_whole = len(order) == len(blocks) and entries(order.values()) <= entries(architecture.blocks)
    return architecture._replace(blocks=list(order.values())) if is_whole else architecture


def close_modules(folded: Folded, depth: int, opened: Collection[str] = ()) -> None:
    """Modules that lie inside `depth` others become blocks."""
    kept = {module for block in folded.blocks if block.name in opened for module in block.within}

    def closed(block: Block) -> tuple[Module | None, int]:
        candidates = ((one, at) for at, one in enumerate(block.within) if at >= depth and one not in kept)
        return next(candidates, (None, 0))

    runs = [(list(run), *key) for key, run in groupby(folded.blocks, closed)]
    folded.merge((run, module if len(run) > 1 else None, at) for run, module, at in runs)


def attach_followers(folded: Folded) -> None:
    """A normalisation, an activation or a dropout joins the layer before it, if nothing else uses that."""
    users, blocks, names = folded.users(), list[Block](), dict[str, str]()
    for before, block in zip([None, *folded.blocks], folded.blocks, strict=False):
        follows = before and block.sources == (before.name,) and len(users[before.name]) == 1
        if follows and block.family in _FOLLOWERS and block.name not in folded.parts:
            leader = blocks[-1]
            fits = leader.within == block.within and leader.shapes == block.shapes
            if fits and leader.family in _LEADERS and len(folded.followers.get(leader.name, ())) < _MOST_FOLLOWERS:
                folded.followers.setdefault(leader.name, []).append(block)
                names[block.name] = leader.name
                continue
        blocks.append(block)
    folded.rewire(blocks, names)


def merge_runs(folded: Folded, opened: Collection[str]) -> None:
    """Layers of one kind, one after another, become one block."""
    users, runs = folded.users(), list[list[Block]]()
    for before, block in zip([None, *folded.blocks], folded.blocks, strict=False):
        if (
            before
            and (block.title, block.within, block.sources) == (before.title, before.within, (before.name,))
            and folded.ending(block) == folded.ending(before)
            and len(users[before.name]) == 1
            and not any(one.name in opened or one.name in folded.parts for one in (before, block))
        ):
            runs[-1].append(block)
        else:
            runs.append([block])
    titles = (Module("", f"{run[0].title} × {len(run)}") if len(run) > 1 else None for run in runs)
    folded.merge((run, module, len(run[0].within)) for run, module in zip(runs, titles, strict=True))


def merge_branches(folded: Folded, opened: Collection[str]) -> None:
    """What lies between a fork and the join of its branches becomes one block, with an activation after the join."""
    place = {block.name: at for at, block in enumerate(folded.blocks)}
    last_use = {
        name: max((place[user.name] if user else len(place) for user in users), default=0)
        for name, users in folded.users().items()
    }
    runs, reach = list[list[Block]](), 0
    for at, block in enumerate(folded.blocks):
        is_passed = reach >= at  # by something from before the last block
        follows_join = at and len(runs[-1]) > 1 and block.family == "activation" and not is_passed
        if (is_passed and at > 1) or follows_join:
            runs[-1].append(block)
        else:
            runs.append([block])
        reach = max(reach, last_use.get(folded.blocks[at - 1].name, 0)) if at else 0

    def module(run: list[Block]) -> Module | None:
        is_whole = all(block.within == run[0].within and block.sources and block.name not in opened for block in run)
        title = "Residual block" if any(block.kind == "add" for block in run) else "Branches"
        return Module("", title) if is_whole and 1 < len(run) <= _LONGEST_BRANCH else None

    folded.merge((run, module(run), len(run[0].within)) for run in runs)


def merge_middle(folded: Folded, most: int) -> None:
    """The last resort: all but the start and the end become one block, if no skip or frame reaches into that."""
    blocks = folded.blocks
    place = {block.name: at for at, block in enumerate(blocks)}
    passed = {at for b in blocks for source in b.sources for at in range(place[source] + 2, place[b.name] + 1)}
    passed |= {at for name in folded.outputs for at in range(place[name] + 1, len(blocks))}
    cuts = [at for at in range(1, len(blocks)) if at not in passed and blocks[at].sources]
    cuts = [at for at in cuts if not common_depth(blocks[at - 1].within, blocks[at].within)]
    start = max((at for at in cuts if at <= most / 2), default=0)
    end = min((at for at in cuts if len(blocks) - at <= most / 3), default=0)
    if 0 < start < end and not any(module.times > 1 for block in blocks[start:end] for module in block.within):
        folded.merge(
            [(blocks[:start], None, 0), (blocks[start:end], Module("", "More layers"), 0), (blocks[end:], None, 0)]
        )


def fold_repeats(folded: Folded, opened: Collection[str] = ()) -> None:
    """Of equal runs of blocks, each of which feeds the next, the first stays, in a module that says how many."""
    start = 0
    codes: dict[Hashable, int] = {}
    likeness = {block.name: codes.setdefault(_likeness(folded, block), len(codes)) for block in folded.blocks}
    users = folded.users()
    while start < len(folded.blocks):
        blocks = folded.blocks
        found = max(_repeats(blocks, start, likeness, users, opened), key=lambda one: one[0] * one[1], default=None)
        if found is None or (found[0] * (found[1] - 1) < _LEAST_SAVED and blocks[start].name not in folded.parts):
            start += 1
            continue
        length, times, depth = found
        first, end = blocks[start : start + length], start + length * times
        names: dict[str, str] = {}
        for at, block in enumerate(blocks[start + length : end]):
            counterpart = first[at % length]
            pairs = zip(*([one, *folded.followers.get(one.name, ())] for one in (block, counterpart)), strict=True)
            names |= {dropped.name: kept.name for dropped, kept in pairs}
        own = first[0].within[depth : depth + 1]
        own = own if all(block.within[depth : depth + 1] == own for block in first) else ()
        module = replace(own[0], times=times) if own else Module(f"{first[0].name} × {times}", "", times=times)
        first = [replace(b, within=(*b.within[:depth], module, *b.within[depth + len(own) :])) for b in first]
        folded.rewire([*blocks[:start], *first, *blocks[end:]], names)
        folded.stand_in(names)
        users = folded.users()


def _repeats(
    blocks: list[Block],
    start: int,
    likeness: dict[str, int],
    users: dict[str, list[Block | None]],
    opened: Collection[str],
) -> Iterator[tuple[int, int, int]]:
    """The repeats that begin at `start`: the length of one copy, their number, and how many modules hold them all."""
    for length in range(1, min(_LONGEST_REPEAT, (len(blocks) - start) // 2) + 1):
        if likeness[blocks[start].name] != likeness[blocks[start + length].name]:
            continue
        first = previous = blocks[start : start + length]
        depth = common_depth(first[0].within, blocks[start + length].within)
        if start and common_depth(blocks[start - 1].within, first[0].within) > depth:
            continue  # it would begin in the middle of a module
        times = 1
        while len(copy := blocks[start + times * length : start + (times + 1) * length]) == length:
            after = blocks[start + (times + 1) * length :][:1]
            if (
                any(likeness[a.name] != likeness[b.name] or b.name in opened for a, b in zip(first, copy, strict=True))
                or common_depth(previous[-1].within, copy[0].within) != depth
                or common_depth(first[0].within, copy[-1].within) != depth
                or any(common_depth(copy[-1].within, block.within) > depth for block in after)
                or not _continues(first, previous, copy, users)
            ):
                break
            previous, times = copy, times + 1
        if times > 1:
            yield length, times, depth


def _continues(
    first: list[Block], previous: list[Block], copy: list[Block], users: dict[str, list[Block | None]]
) -> bool:
    """Whether `copy` is wired as `first` is, but takes the end of `previous` for its input, and nothing else does."""
    counterparts = {a.name: b.name for a, b in zip(first, copy, strict=True)}
    if any(len(a.sources) != len(b.sources) for a, b in zip(first, copy, strict=True)):
        return False
    pairs = {pair for a, b in zip(first, copy, strict=True) for pair in zip(a.sources, b.sources, strict=True)}
    changed = [(old, new) for old, new in pairs if counterparts.get(old, old) != new]
    if len(changed) != 1 or changed[0][1] != previous[-1].name or changed[0][0] in counterparts:
        return False
    inside = {block.name for block in (*previous, *copy)}
    return all(user and user.name in inside for block in (*previous, *copy[:-1]) for user in users[block.name])


def _likeness(folded: Folded, block: Block) -> Hashable:
    """What is equal in two blocks that are copies of each other."""
    members = [*folded.parts.get(block.name, [block]), *folded.followers.get(block.name, ())]
    place = {one.name: at for at, one in enumerate(members)}
    return block.name in folded.shared, *(
        (
            one.title,
            repr(one.settings),
            one.activation,
            one.shapes,
            one.frozen,
            count_parameters([one]),
            tuple(place.get(source) for source in one.sources),
            tuple(re.sub(r"[_.]?\d+", "", module.title) for module in one.within),
        )
        for one in members
    )


def common_depth(some: Sequence[Module], others: Sequence[Module]) -> int:
    """How many modules two blocks are both in."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(some, others, strict=False)))
