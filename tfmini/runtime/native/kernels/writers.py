"""Which primitives become kernels, and which function writes each."""

from collections.abc import Callable, Iterable

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.schedule import Group
from tfmini.runtime.native import products
from tfmini.runtime.native.dispatch.steps import StepList
from tfmini.runtime.native.kernels import moves
from tfmini.runtime.native.kernels.epilogues import Result
from tfmini.runtime.native.kernels.formulas import can_fold, has_formula
from tfmini.runtime.native.kernels.recurrence import write_loop
from tfmini.runtime.native.kernels.sweeps import ArrayOf, Band, Sweep, write_band

# Each is write(steps, value, result, *arrays of the arguments). The rest are elementwise or reduce: see `sweeps`.
WRITERS: dict[str, Callable[..., None]] = {
    "dot": products.write_dot,
    "nest": products.write_nest,
    "copy": lambda steps, _, out, source: products.write_transposed(steps, out, source),
    "assemble": moves.write_assemble,
    "take": moves.write_take,
    "scatter": moves.write_put,
    "mark": moves.write_put,
    "put": moves.write_put,
}
TAKES_EPILOGUE = {"dot", "nest", "copy"}


def is_supported(value: IRValue) -> bool:
    if any(item.dtype.kind not in "fiub" or item.dtype.char in "eg" or not item.size for item in (value, *value.args)):
        return False
    if value.op in ("dot", "nest", "scatter"):
        return value.dtype.kind == "f"
    if value.op == "reduce":
        return can_fold(value)
    return value.op in ("store", "check") or (has_formula(value) if value.elementwise else value.op in WRITERS)


def is_swept(value: IRValue) -> bool:
    """Whether a sweep does it. A copy that transposes floats is left to a writer, which does that in registers."""
    if value.op == "copy" and (source := value.args[0]).layout is not None and source.dtype == value.dtype:
        strides = source.layout.squeeze().strides
        if value.dtype.kind == "f" and 1 in strides and abs(strides[-1]) > 1:
            return False
    return (value.elementwise or value.op in ("reduce", "check")) and is_supported(value)


def can_fuse(group: Group) -> bool:
    if (value := group.values[0]).op == "loop":
        return all(map(can_fuse, value.detail.stepping.groups))
    return is_supported(value)


def write_groups(steps: StepList, groups: Iterable[Group], array_of: ArrayOf) -> None:
    """Add the kernels for some of `fused_groups`. `array_of` is asked for their inputs and outputs."""
    for group in groups:
        with steps.primitive(_purpose(group)):
            if isinstance(group, Band):
                write_band(steps, group, array_of)
            elif group.values[0].op == "loop":
                write_loop(steps, group.values[0].detail, array_of, write_groups)
            else:
                _write_primitive(steps, group, array_of)


def _purpose(group: Group) -> str:
    nodes = [value.node for value in group.values if value.node is not None]
    names = (ascii(node.name) if node.forward is None else f"the gradient of {node.forward.name!a}" for node in nodes)
    return ", ".join(dict.fromkeys(names))


def _write_primitive(steps: StepList, group: Group, array_of: ArrayOf) -> None:
    value = group.values[0]
    args = [array_of(arg) for arg in value.args]
    if len(group.values) == 1:
        WRITERS[value.op](steps, value, Result(args.pop(0) if value.writes else array_of(value)), *args)
        return
    array = array_of(value) if value in group.outputs else steps.temporary(value.shape, value.dtype)
    result = Result(array, group, array_of)
    WRITERS[value.op](steps, value, result, *args)
    if rest := result.epilogue:  # the writer has not taken it on
        band = Band(None, rest, [output for output in group.outputs if output is not value], [Sweep(rest)])
        write_band(steps, band, lambda arg: array if arg.base is value else array_of(arg))
