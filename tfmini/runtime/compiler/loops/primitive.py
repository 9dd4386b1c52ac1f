"""The `loop` primitive. Its body is IR like any other, which is traced, lowered and printed once."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tfmini.runtime.compiler.ir import ASSUMPTION, IR, LEAVES, IRValue, Size


class Loop(IR):
    """The values of one step. Whatever is made from outer values alone goes to the outer IR, and is computed once.

    Its leaves are the states and the items. Once it is closed, each state and each `stacked` value has an output.
    """

    def __init__(self, outer: IR, count: int, reverse: bool) -> None:
        super().__init__()
        self.outer, self.count, self.reverse, self.node = outer, count, reverse, outer.node
        self.own: set[IRValue] = set()
        self.initial: dict[IRValue, IRValue] = {}  # for each state, the outer value that it starts from
        self.sequences: dict[IRValue, IRValue] = {}  # for each item, the outer value of which it is a row
        self.nexts: dict[IRValue, IRValue] = {}  # for each state, its value in the following step
        self.trails: dict[IRValue, IRValue] = {}  # for each state, an output: all count + 1 values, or only the last
        self.stacked: list[tuple[IRValue, IRValue]] = []  # a value, and the output that has a row of it for each step
        self.batch = self.block = 0  # if its values are for a block of rows, and the outer ones for a whole batch
        self.stepping: Any = None  # once it is scheduled

    def add(
        self, op: str, args: Iterable[IRValue], detail: Any, shape: Size, dtype: np.dtype, key: Any = None
    ) -> IRValue:
        if self.own.isdisjoint(args := tuple(args)):
            self.outer.node = self.node
            return self.outer.add(op, args, detail, shape, dtype, key)
        return self.add_own(op, args, detail, shape, dtype, key)

    def apply(self, op: str, args: Sequence[IRValue], dtype: np.dtype) -> IRValue:
        """Behind a mask, a gradient clears the weights that are not finite. One check spares doing so in each step."""
        if op == "where" and args[1].base.op == "state" and args[0].op == "logical_or":
            test = args[0].args[0]
            is_test_of_weights = test.op == "isfinite" and test.args[0] is args[1]
            if is_test_of_weights and args[0].shape == args[1].shape and not args[2].shape:
                self.check(super().apply("logical_not", [test], test.dtype), ASSUMPTION)
                return args[1]
        return super().apply(op, args, dtype)

    def add_own(self, *description: Any) -> IRValue:
        value = super().add(*description)
        self.own.add(value)
        return value

    def state(self, initial: IRValue) -> IRValue:
        leaf = self.add_own("feed", (), "state", self.for_block(initial.shape), initial.dtype, len(self.initial))
        self.initial[leaf] = initial
        return leaf

    def item(self, sequence: IRValue) -> IRValue:
        if sequence.layout is not None and sequence.layout.strides[0] == 0:  # the same row, repeated
            row = self.contiguous(self.view("index", sequence, (0,)))
            return self.block_of(row) if self.batch else row
        return self._item(self.contiguous(sequence))

    def block_of(self, outer: IRValue) -> IRValue:
        """The rows of an outer value that belong to the present block. They are an item that never moves on."""
        return self._item(self.view("broadcast", self.contiguous(outer), (self.count, *outer.shape)))

    def _item(self, sequence: IRValue) -> IRValue:
        leaf = self.add_own("feed", (), "item", self.for_block(sequence.shape[1:]), sequence.dtype, sequence)
        self.sequences[leaf] = sequence
        return leaf

    def for_block(self, shape: Size) -> Size:
        return (shape[0] // self.batch * self.block, *shape[1:]) if self.batch else shape

    def for_whole_batch(self, shape: Size) -> Size:
        return (shape[0] // self.block * self.batch, *shape[1:]) if self.batch else shape

    def close(
        self, nexts: dict[IRValue, IRValue], stacked: Sequence[IRValue], histories: Collection[IRValue]
    ) -> IRValue:
        """Add the loop and its outputs to the outer IR. The states among `histories` keep all their values."""
        self.nexts, roots = nexts, [*nexts.values(), *stacked]
        read = [*roots, *(arg for value in self.needed_for(roots) for arg in value.args)]
        args = dict.fromkeys([*self.initial.values(), *self.sequences.values(), *read])
        loop = self.add_outside("loop", [arg for arg in args if arg not in self.own], self, (), np.dtype(bool))

        def output(row: IRValue, rows: int) -> IRValue:
            self.node, number = row.node, len(self.trails) + len(self.stacked)
            return self.add_outside("loop_output", [loop], number, (rows, *self.for_whole_batch(row.shape)), row.dtype)

        for state in nexts:
            self.trails[state] = output(state, self.count + 1 if state in histories else 1)
        for value in stacked:
            self.stacked.append((value, output(value, self.count)))
        return loop

    def add_outside(self, *description: Any) -> IRValue:
        self.outer.node = self.node
        return self.outer.add(*description)

    @property
    def outputs(self) -> list[IRValue]:
        return [*self.trails.values(), *(output for _, output in self.stacked)]

    @property
    def roots(self) -> list[IRValue]:
        """What each step must leave behind."""
        return [*self.nexts.values(), *(value for value, _ in self.stacked)]

    def in_memory_of_its_own(self, values: Iterable[IRValue]) -> list[IRValue]:
        """For each of these, an equal value that the step computes, and that can be written straight to its place."""
        taken, results = set[IRValue](), list[IRValue]()
        for value in values:
            base = value.base
            is_computed = base in self.own and base.op not in (*LEAVES, "loop_output")
            is_whole = value.contiguous and value.size == base.size
            has_rows = not self.batch or (base.shape and base.shape[0] % self.block == 0)
            if not (is_computed and is_whole and has_rows) or base in taken:
                self.node = value.node
                value = self.add_own("copy", [value], None, value.shape, value.dtype, len(results))
            taken.add(value.base)
            results.append(value)
        return results
