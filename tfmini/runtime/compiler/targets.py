"""What the compiler must know of a tier, and the passes that bring a function and its loops into that tier's form."""

from collections.abc import Callable
from typing import NamedTuple

from tfmini.runtime.compiler.ir import IR, IRValue
from tfmini.runtime.compiler.loops.blocking import has_rows_of
from tfmini.runtime.compiler.loops.fission import GainsByBatching, split_loops
from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.loops.stepping import stepping
from tfmini.runtime.compiler.lowering import Lowering, lower, lowered
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.compiler.tracing import IRFunction


class Target(NamedTuple):
    """The choices in which the tiers differ."""

    rule: Lowering
    schedule: Callable[[IRFunction], list[Group]]
    gains_by_batching: GainsByBatching
    batch_and_block: Callable[[Loop], tuple[int, int]] = lambda loop: (0, 0)

    def prepare(self, function: IRFunction) -> tuple[IRFunction, list[Group]]:
        """The function, lowered, and its schedule."""
        function = lower(split_loops(function, self.gains_by_batching), self._lower_value)
        return function, self._groups(function)

    def _groups(self, function: IRFunction) -> list[Group]:
        return [group for group in self.schedule(function) if group.values[0].op != "loop_output"]  # the loop's work

    def _lower_value(self, ir: IR, value: IRValue, args: list[IRValue]) -> IRValue | None:
        return self._lower_loop(ir, value, args) if value.op == "loop" else self.rule(ir, value, args)

    def _lower_loop(self, ir: IR, value: IRValue, args: list[IRValue]) -> IRValue:
        old: Loop = value.detail
        loop, new = Loop(ir, old.count, old.reverse), dict(zip(value.args, args, strict=True))
        if not isinstance(ir, Loop):
            loop.batch, loop.block = self.batch_and_block(old)
        for one in old.needed_for([*old.nexts, *old.roots]):
            loop.node = one.node
            if one in old.initial:
                new[one] = loop.state(loop.contiguous(new[old.initial[one]]))
            elif one in old.sequences:
                new[one] = loop.item(new[old.sequences[one]])
            else:
                given = [new[arg] if arg in old.own else _for_step(loop, new[arg], one) for arg in one.args]
                new[one] = lowered(loop, _for_block(one, loop), given, self._lower_value)
        roots = loop.in_memory_of_its_own(new[root] for root in old.roots)
        nexts = {new[state]: roots.pop(0) for state in old.nexts}
        loop.node = value.node
        result = loop.close(nexts, roots, [new[state] for state, trail in old.trails.items() if trail.shape[0] > 1])
        loop.stepping = stepping(loop, self._groups(IRFunction(loop, [], {}, [*loop.roots])))
        return result


def _for_step(loop: Loop, outer: IRValue, user: IRValue) -> IRValue:
    """An outer value as a step reads it."""
    if loop.batch and has_rows_of(outer, user):
        return loop.block_of(outer)
    is_weights = user.op == "dot" and len(outer.shape) == 2 and loop.count > 2
    return loop.contiguous(outer) if is_weights else outer  # transposed once, and not in every step


def _for_block(value: IRValue, loop: Loop) -> IRValue:
    if not loop.batch:
        return value
    shape = loop.for_block(value.shape)
    detail = shape if value.op in ("reshape", "broadcast") else value.detail
    return IRValue(value.op, value.args, detail, shape, value.dtype)
