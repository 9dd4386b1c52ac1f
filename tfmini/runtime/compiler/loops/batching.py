"""The work of all the steps of a loop at once: a primitive with one more axis in front, or its sum over that axis."""

from collections.abc import Collection, Sequence

from tfmini.runtime.compiler.ir import ALL, IR, IRValue

_ALWAYS_BATCHED = {"reshape", "transpose", "index", "broadcast", "reduce", "assemble", "check"}


def can_batch(value: IRValue, varying: Collection[IRValue]) -> bool:
    if value.op == "dot":  # rows from all steps against one matrix
        return value.args[1] not in varying and len(value.args[1].shape) == 2
    if value.op == "take":
        return value.args[0] not in varying and value.shape[0] == 1
    return value.elementwise or value.op in _ALWAYS_BATCHED


def batched(ir: IR, value: IRValue, args: Sequence[IRValue], count: int) -> IRValue:
    """[count, *value.shape], from arguments that have that first axis too, or are the same in every step."""
    shape = (count, *value.shape)
    if value.elementwise or value.op == "broadcast":
        lined_up = [
            arg if arg.shape == own.shape else ir.view("reshape", arg, (count, *_padded(own, len(value.shape))))
            for arg, own in zip(args, value.args, strict=True)
        ]
        return ir.broadcast(ir.apply(value.op, lined_up, value.dtype) if value.elementwise else lined_up[0], shape)
    match value.op:
        case "transpose":
            return ir.view("transpose", args[0], (0, *(axis + 1 for axis in value.detail)))
        case "index":
            return ir.view("index", args[0], (ALL, *value.detail))
        case "assemble":
            parts = [ir.broadcast(arg, (count, *own.shape)) for arg, own in zip(args, value.args, strict=True)]
            return ir.assemble(parts, [(ALL, *key) for key in value.detail], shape)
        case "check":
            return ir.add("check", args, value.detail, (), value.dtype)
        case "dot":
            result = ir.dot(*args)
        case "take":
            result = ir.take(args[0], ir.contiguous(args[1]))
        case "reduce":
            result = ir.reduce(value.detail, args[0], [2], value.dtype)
        case _:
            result = args[0]
    return ir.view("reshape", result, shape)


def _padded(value: IRValue, rank: int) -> tuple[int, ...]:
    return (1,) * (rank - len(value.shape)) + value.shape


def is_sum(value: IRValue, varying: Collection[IRValue]) -> bool:
    """Whether this adds up terms, so that its sum over all steps is the same primitive with more terms."""
    if not all(arg in varying for arg in value.args):
        return False
    is_total = value.op == "reduce" and value.detail == "add"
    return is_total or (value.op == "dot" and len(value.shape) == 2) or (value.op == "scatter" and value.shape[0] == 1)


def summed(ir: IR, value: IRValue, args: Sequence[IRValue]) -> IRValue:
    """The sum over all steps of a value that `is_sum`, from its batched arguments."""
    if value.op == "dot":  # Σ xₜᵀ δₜ = Xᵀ Δ, with the rows of all steps stacked
        left = ir.view("reshape", ir.view("transpose", args[0], (0, 2, 1)), (-1, value.shape[0]))
        return ir.dot(ir.view("transpose", left, (1, 0)), ir.view("reshape", args[1], (-1, value.shape[1])))
    if value.op == "scatter":
        terms, positions = map(ir.contiguous, args)
        args = [ir.view("reshape", terms, (1, -1, value.shape[2])), ir.view("reshape", positions, -1)]
        return ir.add("scatter", args, None, value.shape, value.dtype)
    block = args[0]
    if value.shape[0] == 1:
        block = ir.view("reshape", block, (1, 1, -1, value.shape[1]))
    return ir.view("reshape", ir.reduce("add", block, [0, 2], value.dtype), value.shape)


def linear_terms(value: IRValue, varying: Collection[IRValue]) -> list[IRValue]:
    """The arguments whose sums over all steps give this value's sum, when the same primitive is applied to them."""
    terms = [arg for arg in value.args if not (value.op == "add" and arg.equals(0))]
    is_linear = value.op in ("add", "subtract", "negative", "reshape", "transpose", "assemble")
    return terms if is_linear and all(term in varying for term in terms) else []
