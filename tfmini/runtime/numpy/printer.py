"""Printing a schedule as the source of one function."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from tfmini.graph import Node
from tfmini.runtime.calls import Outcomes, call_op
from tfmini.runtime.compiler.costs import SMALL
from tfmini.runtime.compiler.ir import IRValue, index_view
from tfmini.runtime.compiler.loops.stepping import Copies, Stepping, with_bodies
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.compiler.tracing import IRFunction, state
from tfmini.runtime.numpy.loop_nests import run_nest
from tfmini.runtime.numpy.lowering import WITHOUT_SCALAR_LOOP
from tfmini.runtime.numpy.memory import Memory, indexed
from tfmini.runtime.numpy.statements import expression, failure_of, statement
from tfmini.runtime.store import Store

PIECE = 32_768  # elements that a long elementwise chain works on at a time, so that they stay in the cache


class NumPyPrinter:
    """Prints a call for each value. Groups for which `fused` holds become calls of kernels, compiled elsewhere."""

    def __init__(
        self, function: IRFunction, groups: list[Group], store: Store, fused: Callable[[Group], bool] | None
    ) -> None:
        self.memory = Memory(store)
        self.kernels: dict[str, list[Group]] = {}
        self.body: list[tuple[str, Node | None]] = []
        self.splits_stores = False  # whether Ctrl-C could come between two writes to variables
        self.numpy_calls = 0
        self.outcomes: Outcomes = {}  # shared by the calls of impure ops
        self._fused = {group for group in with_bodies(groups) if fused and fused(group)}
        self._written = {variable for target in function.stores for variable in target.detail}
        self._refreshing: list[str] = []
        self._depth = 0  # of loops around the lines that are being printed
        self.in_place: set[tuple[IRValue, int]] = set()
        self.parameters = self._take_feeds(function.feeds)
        self.results = [state(function.ir, r) if isinstance(r, Node) else r for r in function.results]
        self._write_all(groups, kept={result.base for result in self.results if result})
        copies = [f"{self.memory[r]}{'.copy()' if r.shape else '[()]'}" if r else "None" for r in self.results]
        self.body.append((f"return [{', '.join(copies)}]", None))

    def _write_all(self, groups: list[Group], kept: set[IRValue]) -> None:
        """Any buffer may be used again after its last reader, except those that are `kept`."""
        groups = self._unrolled(groups)
        self._place_parts(groups)
        last_use = {arg.base: group for group in groups for arg in group.inputs}
        for group in groups:
            dying = [arg.base for arg in group.inputs if last_use[arg.base] is group and arg.base not in kept]
            if group.values[0].op == "loop":
                self._write_loop(group)
                self.memory.release(dying)
            else:
                self._write(group, dying)

    def _write_loop(self, group: Group) -> None:
        """A `for`. NumPy works on the rows where they lie. Kernels need fixed arrays, which stand in for the rows."""
        memory, loop = self.memory, group.values[0].detail
        plan: Stepping = loop.stepping
        rows = plan.reads | plan.writes
        wholes = {array.base for value, array in plan.writes.items() if value.op == "assemble"}
        for output in loop.outputs:
            memory.allocate(output, fresh=output in wholes)
        memory.lines += [f"{memory[output]}[...] = 0" for output in loop.outputs if output in wholes]
        memory.introduce([*group.inputs, *rows.values(), *(target for target, _ in plan.starts + plan.saves)])
        for leaf, _ in plan.loads:
            memory.allocate(leaf, fresh=True)
        memory.names |= {value: memory[leaf] for value, leaf in plan.overwrites.items()}

        index, start = memory.new_name("t"), len(memory.lines)
        row_of = {value: f"{memory[array]}[{index}{'' if value.shape else ', ...'}]" for value, array in rows.items()}
        has_kernels = any(inner in self._fused for inner in with_bodies(plan.groups))
        for value in rows:
            if has_kernels:
                memory.allocate(value, fresh=True)
            else:
                memory.names[value] = memory.define(memory.stem_for(value), row_of[value])

        outer, self.body, kernels = self.body, [], dict(self.kernels)
        self._depth += 1
        self._write_all(plan.groups, kept={value.base for value in (*group.inputs, *loop.roots)})
        self._depth -= 1
        steps, self.body = self.body + self._copies(plan.carries), outer
        if group in self._fused:
            self.kernels = kernels
            self._call_kernel(group)
            return
        if has_kernels:
            steps[:0] = [(f"{memory[value]}[...] = {row_of[value]}", None) for value in plan.reads]
            steps += [(f"{row_of[value]}[...] = {memory[value]}", None) for value in plan.writes]
        steps[:0] = [(line, None) for line in memory.take_lines(start, depending_on=index)]
        order = f"reversed(range({loop.count}))" if loop.reverse else f"range({loop.count})"
        self.body += [*self._copies(plan.starts + plan.loads), (f"for {index} in {order}:", group.values[0].node)]
        self.body += [(f"    {code}", node) for code, node in steps] + self._copies(plan.saves)
        self.numpy_calls += 1

    def _copies(self, copies: Copies) -> list[tuple[str, Node | None]]:
        return [(f"{self.memory[target]}[...] = {self.memory[source]}", None) for target, source in copies]

    def _unrolled(self, groups: list[Group]) -> list[Group]:
        """Split the groups that get no loop into single calls. Their stores go last, where Ctrl-C cannot split them."""
        ordered, stores = [], []
        for group in groups:
            if group in self._fused or _goes_in_pieces(group):
                ordered.append(group)
                continue
            stores += [Group(None, [value]) for value in group.values if value.writes]
            values = [value for value in group.values if not value.writes]
            if group.loop is not None and values and values[0].shape == ():
                kept = {*group.outputs, *(value.args[1] for value in group.values if value.op == "store")}
                ordered.append(Group(group.loop, values, [value for value in values if value in kept]))
            else:
                ordered += [Group(None, [value], [] if value.op == "check" else [value]) for value in values]
        writing = [group for group in ordered if any(value.writes for value in group.values)]
        self.splits_stores |= bool(writing) and (
            bool(stores) or not self._fused.issuperset(ordered[ordered.index(writing[0]) :])
        )
        return ordered + stores

    def _take_feeds(self, feeds: list[IRValue]) -> list[str]:
        in_kernels = {arg.base for group in self._fused for arg in group.inputs}
        parameters = [self.memory.name_for(feed) for feed in feeds]
        for feed, parameter in zip(feeds, parameters, strict=True):
            if feed in in_kernels:
                self.memory.allocate(feed, fresh=True)
                self.body.append((f"{self.memory[feed]}[...] = {parameter}", feed.node))
            else:
                self.memory.names[feed] = parameter
                self.memory.passed.add(feed)
        return parameters

    def _place_parts(self, groups: list[Group]) -> None:
        """Have each part of a concatenation computed straight into its place, so that nothing is copied."""
        computed = {value for group in groups for value in group.outputs if value.op != "assemble"}
        computed -= self.memory.names.keys()  # what a step leaves behind has its place already
        for whole in (group.values[0] for group in groups if group.values[0].op == "assemble"):
            self.memory.allocate(whole, fresh=True)
            if sum(part.size for part in whole.args) < whole.size:
                self.memory.lines.append(f"{self.memory[whole]}[...] = 0")
            layout = np.empty(whole.shape, bool)
            for position, (part, key) in enumerate(zip(whole.args, whole.detail, strict=True)):
                is_all_of_it = part.contiguous and part.size == part.base.size
                if part.base in computed and is_all_of_it and index_view(layout, key).flags.c_contiguous:
                    computed.remove(part.base)
                    self.memory.place(part.base, indexed(self.memory[whole], key))
                    self.in_place.add((whole, position))

    def _write(self, group: Group, dying: list[IRValue]) -> None:
        """Print one group. It is the last to read the `dying` values, whose buffers then become free."""
        memory, value = self.memory, group.values[-1]
        memory.introduce(group.inputs)
        if not self._depth and self._only_copies_a_variable(group):
            memory.allocate(value, fresh=True)
            self._refreshing.append(statement(value, [memory[arg] for arg in value.args], memory[value]))
            return
        if len(group.values) == 1 and value.elementwise and value.size > 1 and group not in self._fused:
            views = {arg.base for arg in value.args if arg is not arg.base}
            memory.release(arg for arg in value.args if arg in dying and arg not in views)  # so that it works in place
        for output in group.outputs:
            memory.allocate(output)
        if group in self._fused:
            self._call_kernel(group)
        else:
            before = len(self.body)
            if group.loop is None:
                self._write_value(value)
            elif value.shape == ():
                self._write_scalars(group)
            else:
                self._write_pieces(group)
            self.numpy_calls += len(self.body) - before
        memory.release(dying)

    def _only_copies_a_variable(self, group: Group) -> bool:
        """Such as a bias, broadcast over the batch. The copy need be made again only when the variable changes."""
        value = group.values[0]
        source = value.args[0].base if value.op in ("copy", "spread") and len(group.values) == 1 else value
        return source.op == "state" and group not in self._fused and self._written.isdisjoint(source.detail)

    def _call_kernel(self, group: Group) -> None:
        """Groups that follow each other share one call of native code."""
        name = next(reversed(self.kernels), "")
        call = "if {}(): raise CheckFailed".format
        if self.body[-1:] != [(call(name), None)]:
            name = self.memory.new_name("kernel")
            self.kernels[name] = []
            self.body.append((call(name), None))
        self.kernels[name].append(group)

    def _write_value(self, value: IRValue) -> None:
        args = [self.memory[arg] for arg in value.args]
        out = "" if value.writes or value.op == "check" else self.memory[value]
        if value.op == "assemble":
            for position, (arg, key) in enumerate(zip(args, value.detail, strict=True)):
                if (value, position) not in self.in_place:
                    slot = self.memory.define(f"{out}_part", indexed(out, key))
                    self.body.append((f"{slot}[...] = {arg}", value.node))
        elif value.op == "nest":
            loops = self.memory.give(f"{value.detail.kind}_loops", partial(run_nest, value.detail), str(value.detail))
            self.body.append((f"{loops}({', '.join([out, *args])})", value.node))
        elif value.op == "call":
            node = value.detail
            call = partial(call_op, node, value.shape, self.outcomes)
            forward = self.memory.give(f"{node.op.name}_op", call, "an op that is called as it is")
            self.body.append((f"{out}[...] = {forward}({', '.join(args)})", node))
        elif failure := failure_of(value):
            self.body.append((f"try: {statement(value, args, out)}", value.node))
            self.body.append((f"except {failure}: raise CheckFailed", None))
        else:
            self.body.append((statement(value, args, out), value.node))

    def _write_scalars(self, group: Group) -> None:
        """Work on single numbers, as Python expressions."""
        names = {arg: self.memory.scalar(arg) for arg in group.inputs}
        reused, outputs = {arg for value in group.values for arg in value.args}, set(group.outputs)
        for value in group.values:
            targets = [f"{self.memory[value]}[()]"] if value in outputs else []
            if value in reused:
                targets.append(names.setdefault(value, self.memory.name_for(value)))
            self.body.append(
                (" = ".join([*targets, expression(value, [names[arg] for arg in value.args])]), value.node)
            )

    def _open_pieces(self, group: Group) -> dict[IRValue, str]:
        """Begin a loop over pieces of a group's arrays. Gives the name of the present piece of each."""
        memory = self.memory
        names = {arg: memory[arg] for arg in group.inputs}
        arrays = [*(arg for arg in group.inputs if arg.shape), *group.outputs]
        flats = [memory.new_name(f"{memory[array]}_flat") for array in arrays]
        self.body += [
            (f"{flat} = {memory[array]}.reshape(-1)", None) for array, flat in zip(arrays, flats, strict=True)
        ]
        self.body.append((f"for start in range(0, {group.values[0].size}, {PIECE}):", None))
        for array, flat in zip(arrays, flats, strict=True):
            names[array] = memory.new_name(f"{memory[array]}_piece")
            self.body.append((f"    {names[array]} = {flat}[start : start + {PIECE}]", None))
        return names

    def _write_pieces(self, group: Group) -> None:
        """A chain of elementwise calls on long arrays, a piece at a time. Values on the way lie in scratch buffers."""
        names, values = self._open_pieces(group), group.values
        last_read = {arg: at for at, value in enumerate(values) if value.op != "store" for arg in value.args}
        targets = {value.args[1]: value.args[0] for value in values if value.op == "store"}
        scratch: dict[IRValue, str] = {}
        free: list[tuple[np.dtype, str]] = []
        for at, value in enumerate(values):
            for arg in dict.fromkeys(value.args):
                if arg in scratch and last_read.get(arg) == at and arg not in targets:
                    free.append((arg.dtype, scratch[arg]))
            if value in targets and value not in names and last_read.get(targets[value], 0) <= at:
                names[value] = names[targets[value]]  # the old value is not needed again: write straight over it
            elif value.op != "store" and value not in names:
                spare = next((item for item in reversed(free) if item[0] == value.dtype), None)
                if spare:
                    free.remove(spare)
                names[value] = scratch[value] = (
                    spare[1] if spare else self._piece_of(f"empty(({PIECE},), {value.dtype})", value.size)
                )
            args = [names[arg] for arg in value.args]
            if value.op in WITHOUT_SCALAR_LOOP and value.args[1].op == "constant" and value.args[1].shape == ():
                args[1] = self._piece_of(f"full({PIECE}, {args[1]})", value.size)
            if value.op != "store" or args[0] != args[1]:
                self.body.append(("    " + statement(value, args, names.get(value, "")), value.node))

    def _piece_of(self, array: str, size: int) -> str:
        buffer = self.memory.define("scratch", array)
        name = self.memory.new_name("piece")
        self.body.append((f"    {name} = {buffer}[: {size} - start]", None))
        return name

    def source(self) -> str:
        lines = [f"def run({', '.join(self.parameters)}):"]
        if self._refreshing:
            steps = [f"    {line}" for line in self._refreshing]
            lines[:0] = ["def refresh():  # called before a run, if variables have changed", *steps, "", ""]
        section = ""
        for code, node in self.body:
            if node is None:
                lines.append(f"    {code}")
                continue
            if node.forward is not None:
                now, remark = "backward", f"through {node.forward.name!a}"
            else:
                now, remark = "forward" if section in ("", "forward") else "using the gradients", ascii(node.name)
            if now != section:
                lines.append(f"    # {now}")
                section = now
            lines.append(f"    {code:<64}  # {remark}")
        code = "\n".join(line.partition("#")[0] for line in [*self.memory.lines, *lines])
        used = sorted(set(re.findall(r"(?<![.\w])[a-z]\w*", code)) & vars(np).keys())
        heading = "# Made once. A call's last argument receives its result, and a buffer is used again once it is free."
        imports = [f"from numpy import {', '.join(used or ['empty'])}"]
        if "raise CheckFailed" in code:
            imports.append("from tfmini.runtime.calls import CheckFailed")
        return "\n".join([*imports, "", heading, *self.memory.lines, "", "", *lines, ""])


def _goes_in_pieces(group: Group) -> bool:
    first = group.values[0]
    return group.loop is not None and first.size > SMALL and (len(group.values) > 1 or first.op in WITHOUT_SCALAR_LOOP)
