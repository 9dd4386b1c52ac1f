"""Loop fission: only what one step needs from the step before has to stay in a loop.

Work that depends on no state, such as xₜ W, can be done for all steps before it. Work on which no state depends, such
as the sum Σ xₜᵀ δₜ that is W's gradient, can be done after it. Both become a few large primitives. On the way, the
states and outputs that nothing reads are dropped.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from tfmini.runtime.compiler.ir import IR, MAY_FAIL, VIEWS, IRValue
from tfmini.runtime.compiler.loops.batching import batched, can_batch, is_sum, linear_terms, summed
from tfmini.runtime.compiler.loops.primitive import Loop
from tfmini.runtime.compiler.lowering import lowered
from tfmini.runtime.compiler.tracing import IRFunction

GainsByBatching = Callable[[IRValue], bool]  # whether a tier does a step's value faster for all steps at once
_MOST_BATCHED = 2**22  # elements: a larger array costs more in memory than its one call saves


def split_loops(function: IRFunction, gains_by_batching: GainsByBatching) -> IRFunction:
    if not any(value.op == "loop" for value in function.ir.values.values()):
        return function
    ir, splitter = IR(), _Splitter(_live(function.ir, function.roots), gains_by_batching)
    splitter.copy(ir, function.ir.values.values())
    return function.copied_to(ir, splitter.new)


def _live(ir: IR, roots: Iterable[IRValue]) -> set[IRValue]:
    """All that the roots need, in and out of loops. A state is needed only if something else than itself needs it."""
    sources: dict[IRValue, list[IRValue]] = {}
    waiting, bodies = list(roots), [(ir, list[IRValue]())]
    for body, around in bodies:
        for value in body.values.values():
            if value.op == "loop":
                loop: Loop = value.detail
                bodies.append((loop, [value]))
                sources[value] = around
                sources |= {item: [sequence, value] for item, sequence in loop.sequences.items()}
                sources |= {state: [loop.initial[state], after, value] for state, after in loop.nexts.items()}
                sources |= {output: [state] for state, output in loop.trails.items()}
                sources |= {output: [row, value] for row, output in loop.stacked}
            elif value.op in MAY_FAIL:
                waiting.append(value)
    live = set(waiting)
    for value in waiting:
        waiting += (found := set(sources.get(value, value.args)) - live)
        live |= found
    return live


class _Splitter:
    def __init__(self, live: set[IRValue], gains_by_batching: GainsByBatching) -> None:
        self.live, self.gains_by_batching = live, gains_by_batching
        self.new: dict[IRValue, IRValue] = {}

    def copy(self, ir: IR, values: Iterable[IRValue]) -> None:
        for value in values:
            ir.node = value.node
            if value in self.live and value.op == "loop":
                _Fission(value.detail, self).write(ir)
            elif value in self.live and value.op != "loop_output":
                self.new[value] = lowered(ir, value, [self.new[arg] for arg in value.args])


class _Fission:
    """Where each value of one loop's body goes: `inside` the new loop, `outside` it for all steps at once, or both."""

    def __init__(self, old: Loop, splitter: _Splitter) -> None:
        self.old, self.splitter, self.new, live = old, splitter, splitter.new, splitter.live
        self.values = [value for value in old.values.values() if value in live]
        self.rows = [(row, output) for row, output in old.stacked if output in live]
        self.totals, self.terms = self._running_sums([state for state in old.nexts if state in live])
        self.states = [state for state in old.nexts if state in live and state not in self.totals]

        self.stateless: set[IRValue] = set()  # these can be done before the loop
        self.hoisted: set[IRValue] = set()  # and of those, these are best done so
        for value in self.values:
            varying = [arg for arg in value.args if arg in old.own]
            if value in old.sequences or (varying and self._can_batch(value) and self.stateless.issuperset(varying)):
                self.stateless.add(value)
                follows_product = value.elementwise and all(arg.op == "dot" and arg in self.hoisted for arg in varying)
                if value in old.sequences or follows_product or self._gains(value):
                    self.hoisted.add(value)

        self.inside = {old.nexts[state] for state in self.states} | {*self.states}
        self.outside: set[IRValue] = set()
        self.stacked: list[IRValue] = []  # from inside, for use outside
        self._place({row for row, _ in self.rows} | self._operands_of_sums())

    def _can_batch(self, value: IRValue) -> bool:
        fits = value.op in VIEWS or value.size * self.old.count <= _MOST_BATCHED
        return fits and can_batch(value, self.old.own)

    def _gains(self, value: IRValue) -> bool:
        return value.op not in VIEWS and self.splitter.gains_by_batching(value)

    def _running_sums(self, states: list[IRValue]) -> tuple[dict[IRValue, IRValue], dict[IRValue, list[IRValue]]]:
        """For each state that only adds up a term which can be summed after the loop, that term.

        Also, for the values of which such terms are made, the arguments that are to be summed first.
        """
        old, candidates = self.old, {}
        uses = Counter(arg.base for value in self.values if value.base is value for arg in value.args)
        uses.update(value.base for value in [*map(old.nexts.__getitem__, states), *(row for row, _ in self.rows)])
        for state in states:
            total = old.nexts[state].base
            if total.op == "add" and total.dtype.kind == "f" and uses[state] == uses[total] == 1:
                first, term = total.args
                is_whole = all(one.contiguous and one.size == state.size for one in (first, total, old.nexts[state]))
                if first.base is state and is_whole and term.size == state.size:
                    candidates[state] = term
        recurrent = set(old.needed_for(old.nexts[state] for state in states if state not in candidates))
        summable: dict[IRValue, list[IRValue]] = {}
        for value in self.values:
            terms = linear_terms(value, old.own)
            if value in recurrent or is_sum(value, old.own):
                summable[value] = []
            elif terms and all(term in summable for term in terms):
                summable[value] = terms
        totals = {state: term for state, term in candidates.items() if term in summable}
        needed = set(totals.values())
        for value in reversed(summable):
            needed.update(summable[value] if value in needed else ())
        return totals, {value: terms for value, terms in summable.items() if value in needed}

    def _operands_of_sums(self) -> set[IRValue]:
        ends = [value for value, terms in self.terms.items() if not terms]
        return {one for value in ends for one in (value.args if is_sum(value, self.old.own) else [value])}

    def _place(self, wanted: set[IRValue]) -> None:
        """Work back from what the next step needs, and from what is `wanted` outside."""
        for value in reversed(self.values):
            if value.op in MAY_FAIL:
                (wanted if value in self.stateless else self.inside).add(value)
            if value in self.inside and value in self.hoisted:
                wanted.add(value)
            if value in wanted and (value in self.stateless or self._goes_after(value)):
                self.outside.add(value)
                wanted.update(value.args)
            elif value in wanted:
                self.stacked.append(value)
                self.inside.add(value)
            if value in self.inside and value not in self.hoisted:
                self.inside.update(value.args)

    def _goes_after(self, value: IRValue) -> bool:
        if value.op == "feed" or not self._can_batch(value):
            return False
        return value.size >= value.base.size if value.op in VIEWS else value not in self.inside and self._gains(value)

    def write(self, ir: IR) -> None:
        old, new, node = self.old, self.new, ir.node
        every = {item: new[sequence] for item, sequence in old.sequences.items() if item in self.outside}
        self._write_outside(ir, every, [value for value in self.values if value in self.stateless])
        if any(value in self.inside for value in self.values):
            ir.node = node
            self._write_loop(ir, every)
        self._write_outside(ir, every, self.values)
        for row, output in self.rows:
            ir.node = output.node
            new[output] = ir.contiguous(every[row] if row in old.own else ir.broadcast(new[row], output.shape))
        self._write_sums(ir, every)

    def _write_outside(self, ir: IR, every: dict[IRValue, IRValue], values: list[IRValue]) -> None:
        for value in values:
            if value in self.outside and value not in every:
                ir.node = value.node
                args = [every[arg] if arg in self.old.own else self.new[arg] for arg in value.args]
                every[value] = batched(ir, value, args, self.old.count)

    def _write_loop(self, ir: IR, every: dict[IRValue, IRValue]) -> None:
        old, new, node = self.old, self.new, ir.node
        loop = Loop(ir, old.count, old.reverse)
        for value in filter(self.inside.__contains__, self.values):
            loop.node = value.node
            if value in old.initial:
                new[value] = loop.state(new[old.initial[value]])
            elif value in self.hoisted:
                new[value] = loop.item(every[value])
            else:
                self.splitter.copy(loop, [value])

        # A state's values before and after each step are two views of one array, its history.
        after_step = {old.nexts[state]: state for state in self.states}
        histories = {value: value if value in old.initial else after_step.get(value) for value in self.stacked}
        rows = [value for value, state in histories.items() if state is None]
        loop.node = node
        nexts = {new[state]: new[old.nexts[state]] for state in self.states}
        loop.close(nexts, [new[row] for row in rows], [new[state] for state in histories.values() if state])
        every |= {row: output for row, (_, output) in zip(rows, loop.stacked, strict=True)}
        for value, state in histories.items():
            if state is not None:
                is_early = (value is state) != old.reverse
                key = (None, -1, None) if is_early else (1, None, None)
                every[value] = ir.view("index", loop.trails[new[state]], (key,))
        for state in self.states:
            key = (None, 1, None) if old.reverse else (-1, None, None)
            new[old.trails[state]] = ir.view("index", loop.trails[new[state]], (key,))

    def _write_sums(self, ir: IR, every: dict[IRValue, IRValue]) -> None:
        sums: dict[IRValue, IRValue] = {}
        for value, terms in self.terms.items():
            ir.node = value.node
            if terms:
                sums[value] = lowered(ir, value, [sums[arg] if arg in terms else self.new[arg] for arg in value.args])
            elif is_sum(value, self.old.own):
                sums[value] = summed(ir, value, [every[arg] for arg in value.args])
            else:
                sums[value] = ir.view("reshape", ir.reduce("add", every[value], [0], value.dtype), value.shape)
        for state, term in self.totals.items():
            trail, start = self.old.trails[state], self.new[self.old.initial[state]]
            total = ir.apply("add", [start, ir.view("reshape", sums[term], state.shape)], state.dtype)
            self.new[trail] = ir.view("reshape", ir.contiguous(total), trail.shape)
