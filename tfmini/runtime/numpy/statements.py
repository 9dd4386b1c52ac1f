"""Each primitive as a NumPy statement. The result goes to the last argument, so nothing is allocated."""

from collections.abc import Sequence

from tfmini.runtime.compiler.ir import IRValue

OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_CLEARING_COSTS = 20_000  # elements from which `dot`, which clears its result first, loses to `matmul`


def statement(value: IRValue, args: Sequence[str], out: str) -> str:
    listed = ", ".join(args)
    match value.op:
        case "copy":
            return f"{out}[...] = {args[0]}"
        case "store":
            return f"{args[0]}[...] = {args[1]}"
        case "check":
            return f"if count_nonzero({args[0]}): raise CheckFailed"
        case "where":
            return f"{out}[...] = where({listed})"
        case "putmask":
            return f"{out}[...] = {args[2]}; putmask({out}, {args[0]}, {args[1]})"
        case "dot":
            # `matmul` leaves an outer product to a slow loop of its own.
            by_dot = len(value.shape) == 2 and (value.size < _CLEARING_COSTS or value.args[0].shape[1] == 1)
            return f"{args[0]}.dot({args[1]}, {out})" if by_dot else f"matmul({listed}, {out})"
        case "take":
            return f"{args[0]}.take({args[1]}, 1, {out})"
        case "spread":
            return f"{args[0]}.take({args[1]}, None, {out}, 'clip')"
        case "put":
            return f"{args[0]}[:, {args[2]}] = {args[1]}"
        case "mark":
            return f"{out}[:, {args[1]}] = {args[0]}"
        case "add_at":
            return f"{out}.fill(0); add.at({out}, {listed})"
        case "reduce":
            return f"{value.detail}.reduce({args[0]}, 1, {value.dtype}, {out})"
        case "reduceat":
            return f"{value.detail}.reduceat({listed}, out={out})"
        case "argmax":
            return f"{args[0]}.argmax(1, {out})"
        case "multiply" if value.args[0] is value.args[1] and value.dtype.kind != "b":
            return f"square({args[0]}, {out})"
        case "maximum" | "minimum":
            return f"{value.op}({listed}, out={out})"
    return f"{value.op}({listed}, {out})"


def failure_of(value: IRValue) -> str | None:
    """The exception by which NumPy refuses bad input to this primitive, if there can be any."""
    if value.op in ("take", "mark", "add_at"):
        return "IndexError"
    return "ValueError" if value.op == "power" and value.dtype.kind == "i" else None


def expression(value: IRValue, args: Sequence[str]) -> str:
    """An elementwise primitive on NumPy's scalars, whose operators are several times quicker than a call."""
    if value.op in OPERATORS:
        return f"{args[0]} {OPERATORS[value.op]} {args[1]}"
    if value.op == "where":
        return f"{args[1]} if {args[0]} else {args[2]}"
    return f"-{args[0]}" if value.op == "negative" else f"{value.op}({', '.join(args)})"
