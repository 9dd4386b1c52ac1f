"""Packing: an optimiser's one formula is applied once to all variables, laid end to end, which takes fewer calls."""

from typing import Any

from tfmini.runtime.compiler.costs import SMALL
from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.tracing import IRFunction
from tfmini.runtime.store import Store

_DEEPEST = 24  # of any formula worth packing; it also bounds the recursion


def pack_updates(function: IRFunction, store: Store) -> IRFunction:
    """Replace each family of like stores by one store to a flat array, of which the variables become views."""
    families: dict[Any, list[IRValue]] = {}
    stored = {_bare(value) for value in function.stores.values()}
    for target, value in function.stores.items():
        if target.dtype.kind == "f" and 0 < target.size <= SMALL and value.base.elementwise:
            families.setdefault((target.dtype, _formula(target, _bare(value), stored)), []).append(target)

    packer, stores = _Packer(function, store), dict(function.stores)
    for targets in families.values():
        if len(targets) > 1 and (flat := packer.flat_state(targets)):
            values = tuple(stores.pop(target) for target in targets)
            stores[flat] = packer.join(values)
    return function._replace(stores=stores)


def _formula(target: IRValue, root: IRValue, stored: set[IRValue]) -> Any:
    """How a variable's next value depends on its present one. Like updates have equal formulas."""
    if target.detail[0].trainable and target in map(_bare, root.args):
        return root.op

    def describe(value: IRValue, depth: int) -> Any:
        if value is target:
            return "itself"
        if not value.elementwise or (value in stored and value is not root) or depth == 0:
            return None
        parts = [describe(_bare(arg), depth - 1) for arg in value.args]
        return (value.op, *parts, *(arg for arg in value.args if arg.op == "constant")) if any(parts) else None

    return describe(root, 4)


def _bare(value: IRValue) -> IRValue:
    """The value itself, if it has only been reshaped: the IR does arithmetic on single elements as scalars."""
    return value.args[0] if value.op == "reshape" and value.size == 1 else value


def _lines_up(args: tuple[IRValue, ...], users: tuple[IRValue, ...]) -> bool:
    """Whether these, laid end to end, have an element for each one of their users laid end to end."""
    return all(arg.shape == user.shape and arg.dtype == args[0].dtype for arg, user in zip(args, users, strict=True))


class _Packer:
    def __init__(self, function: IRFunction, store: Store) -> None:
        self.ir, self.store = function.ir, store
        self.joined: dict[tuple[IRValue, ...], IRValue] = {}

    def flat_state(self, states: list[IRValue]) -> IRValue | None:
        variables = tuple(state.detail[0] for state in states)
        flat = self.store.pack(variables)
        return None if flat is None else self.ir.add("state", (), variables, flat.shape, flat.dtype)

    def join(self, values: tuple[IRValue, ...], depth: int = _DEEPEST) -> IRValue:
        """`values` laid end to end. Where all come from the same primitive, it is applied once, to joined arguments."""
        values = tuple(map(_bare, values))
        if values not in self.joined:
            self.joined[values] = self._join(values, depth)
        return self.joined[values]

    def _join(self, values: tuple[IRValue, ...], depth: int) -> IRValue:
        first, ir = values[0], self.ir
        if all(value.op == "state" for value in values) and (flat := self.flat_state(list(values))):
            return flat
        if depth and first.elementwise and len({(value.op, value.dtype) for value in values}) == 1:
            columns = list(zip(*(value.args for value in values), strict=True))
            # A single number that they all share, such as the rate, stays as it is.
            own = [column for column in columns if len(set(column)) > 1 or column[0].shape != ()]
            if own and all(_lines_up(column, values) for column in own):
                args = [self.join(column, depth - 1) if column in own else column[0] for column in columns]
                ir.node = first.node
                return ir.apply(first.op, args, first.dtype)
        ir.node = None
        return ir.concatenate([ir.view("reshape", value, -1) for value in values], 0)
