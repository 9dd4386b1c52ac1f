"""The part of a program that runs once: it names every array, and gives each a buffer, reusing those that are free."""

import ast
import builtins
import keyword
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfmini.ops.windows import windows
from tfmini.runtime.compiler.ir import VIEWS, IRValue
from tfmini.runtime.store import Store, aligned

_RESERVED = {*dir(builtins), *keyword.kwlist, *vars(np), "run", "refresh", "windows", "start", "CheckFailed"}


def indexed(array: str, key: Iterable[Any]) -> str:
    """The source of a view: array[key]."""

    def printed(part: Any) -> str:
        ends = part if isinstance(part, tuple) else [str(part)]
        return ":".join("" if end is None else str(end) for end in ends).removesuffix(":")

    return f"{array}[{', '.join([*map(printed, key), '...'])}]"


class Memory:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.lines: list[str] = []
        self.given: dict[str, Any] = {}  # what the source takes from outside: variables, tables and functions
        self.names: dict[IRValue, str] = {}
        self.passed: set[IRValue] = set()  # feeds that are used where the caller has them
        self.bytes = 0
        self._uses: dict[str, int] = {}
        self._buffers: dict[IRValue, str] = {}
        self._shaped: dict[tuple[str, tuple[int, ...]], str] = {}
        self._scalars: dict[IRValue, str] = {}
        self._free: dict[tuple[int, np.dtype], list[str]] = {}

    def new_name(self, wanted: str) -> str:
        """An identifier like `wanted`. Only letters, digits and underscores of a user's text reach the source."""
        stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")[-40:]
        stem = f"v{stem}" if not stem[:1].isalpha() else f"{stem}_out" if stem in _RESERVED else stem
        name = stem
        while name in self._uses:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._uses[name] = 0
        return name

    def name_for(self, value: IRValue) -> str:
        return self.new_name(self.stem_for(value))

    def stem_for(self, value: IRValue) -> str:
        node = value.node
        return "joined" if node is None else node.name if node.forward is None else f"back_{node.forward.name}"

    def take_lines(self, start: int, depending_on: str) -> list[str]:
        """Remove the lines after `start` that depend on a loop's index. They must run in each of its steps."""
        moving, taken, left = {depending_on}, list[str](), list[str]()
        for line in self.lines[start:]:
            names = re.findall(r"(?<![.\w])[A-Za-z]\w*", line.partition("#")[0])
            if moving.isdisjoint(names):
                left.append(line)
            else:
                moving.add(names[0])
                taken.append(line)
        self.lines[start:] = left
        return taken

    def give(self, wanted: str, thing: Any, what: str) -> str:
        name = self.new_name(wanted)
        self.given[name] = thing
        self.lines.append(f"# {name}: {what}")
        return name

    def __getitem__(self, value: IRValue) -> str:
        """The expression for a value's array."""
        if value.op in VIEWS and value.base in self.passed:
            return self._view(value)
        if value not in self.names:
            self.names[value] = self._first_mention(value)
        return self.names[value]

    def introduce(self, values: Iterable[IRValue]) -> None:
        """See that each of these has a name by now."""
        for value in values:
            self[value]

    def _first_mention(self, value: IRValue) -> str:
        if value.op == "state":
            names = ", ".join(ascii(variable.name) for variable in value.detail)
            what = f"the variable {names}" if len(value.detail) == 1 else f"the variables {names}, end to end"
            wanted = (
                value.detail[0].name if len(value.detail) == 1 else f"all_{value.detail[0].name.rpartition('/')[2]}"
            )
            return self.give(wanted, self.store.array_of(value.detail), f"{what}, {list(value.shape)}")
        if value.op == "constant":
            return self._constant(value)
        suffix = "T" if value.op == "transpose" else "part" if value.op == "index" else "x".join(map(str, value.shape))
        return self.define(f"{self[value.args[0]]}_{suffix or 'scalar'}", self._view(value))

    def scalar(self, value: IRValue) -> str:
        """The expression for a value without dimensions, as one of NumPy's scalars."""
        if value.op != "constant":
            return f"{self[value]}[()]"
        if value not in self._scalars:
            self._scalars[value] = self.define(f"{self[value]}_scalar", f"{self[value]}[()]")
        return self._scalars[value]

    def _constant(self, value: IRValue) -> str:
        array = value.detail
        is_number = value.dtype.kind in "fiub" and value.shape == () and np.isfinite(array)
        if is_number and np.array(ast.literal_eval(str(array[()])), value.dtype) == array:  # its digits give it back
            digits = str(array[()]).replace("-", "minus_")
            return self.define(f"c_{digits}", f"array({array[()]!s}, {value.dtype})")
        table = aligned(value.shape, value.dtype)
        table[...] = array
        self.bytes += table.nbytes
        same = value.dtype.kind == "f" and array.size and array.min() == array.max()
        what = f"{array.flat[0]} throughout" if same else "a constant"
        return self.give("constant", table, f"{what}, {list(value.shape)}")

    def _view(self, value: IRValue) -> str:
        source = self[value.args[0]]
        if value.op == "transpose":
            return f"{source}.T" if value.detail == (1, 0) else f"{source}.transpose{value.detail}"
        if value.op == "windows":
            self.given["windows"] = windows
            return f"windows({source}, *{value.detail})"
        if value.op == "index":
            return indexed(source, value.detail)
        return f"{source}.reshape({value.shape})" if value.op == "reshape" else f"broadcast_to({source}, {value.shape})"

    def define(self, wanted: str, expression: str) -> str:
        name = self.new_name(wanted)
        self.lines.append(f"{name} = {expression}")
        return name

    def allocate(self, value: IRValue, fresh: bool = False) -> None:
        """Give `value` the buffer that was freed last, or a new one."""
        if value in self.names:
            return
        name = self.names[value] = self.name_for(value)
        free = None if fresh else self._free.get((value.size, value.dtype))
        if free:
            buffer = self._buffers[value] = free.pop()
            # NumPy works in place fastest when it is given the very same object, not another view.
            same = self._shaped.setdefault((buffer, value.shape), name)
            self.lines.append(f"{name} = {buffer}.reshape({value.shape})" if same == name else f"{name} = {same}")
        else:
            self.lines.append(f"{name} = empty({value.shape}, {value.dtype})")
            self.bytes += value.size * value.dtype.itemsize
            if not fresh:
                self._buffers[value] = self._shaped[name, value.shape] = name

    def place(self, value: IRValue, expression: str) -> None:
        """Have `value` computed straight into a part of another array."""
        self.names[value] = self.name_for(value)
        self.lines.append(f"{self.names[value]} = {expression}.reshape({value.shape})")

    def is_lent(self, value: IRValue) -> bool:
        """Whether `value` has one of the buffers that are used again."""
        return value in self._buffers

    def release(self, values: Iterable[IRValue]) -> None:
        for value in values:
            if value in self._buffers:
                self._free.setdefault((value.size, value.dtype), []).append(self._buffers.pop(value))
