"""Lowering: copying the IR with each primitive in the form in which a tier does it fastest. Each tier has its rules."""

from collections.abc import Callable

from tfmini.graph.dtypes import float32
from tfmini.ops.summing import LONG_SUM
from tfmini.runtime.compiler.ir import IR, VIEWS, IRValue
from tfmini.runtime.compiler.tracing import IRFunction

Lowering = Callable[[IR, IRValue, list[IRValue]], IRValue | None]


def lower(function: IRFunction, rule: Lowering) -> IRFunction:
    """A copy of the function, in which `rule(ir, old value, new arguments)` may give a replacement for each value."""
    ir, new = IR(), dict[IRValue, IRValue]()
    for value in function.ir.needed_for(function.roots):
        ir.node = value.node
        new[value] = lowered(ir, value, [new[arg] for arg in value.args], rule)
    return function.copied_to(ir, new)


def lowered(ir: IR, value: IRValue, args: list[IRValue], rule: Lowering | None = None) -> IRValue:
    """The same primitive on other arguments, or what the rule gives in its place."""
    if value.op == "constant":
        return ir.table(value.detail)
    if value.op in VIEWS:
        return ir.view(value.op, args[0], value.detail)
    return (rule and rule(ir, value, args)) or ir.add(value.op, args, value.detail, value.shape, value.dtype)


def is_long_float32_sum(value: IRValue) -> bool:
    is_sum = value.op == "reduce" and value.detail == "add"
    return is_sum and value.dtype == float32 and value.args[0].shape[1] > LONG_SUM
