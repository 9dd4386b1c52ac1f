"""Finding loops whose step works on each row of a batch alone, so that it can be done for a block of rows at a time."""

from tfmini.runtime.compiler.ir import ALL, IRValue
from tfmini.runtime.compiler.loops.primitive import Loop

_FEWEST_ROWS, _BEST_ROWS, _MOST_BLOCKS = 4, 16, 32
_MOST_WEIGHTS = 2**18  # elements. Each block reads all the weights in every step, so they must stay in the cache.


def batch_and_block(loop: Loop) -> tuple[int, int]:
    """The number of independent rows and the size of a block of them, or zeros."""
    values = loop.needed_for([*loop.nexts, *loop.roots])
    batch = min((value.shape[0] if value.shape else 0 for value in values if value.op == "feed"), default=0)
    weights = sum(value.args[1].size for value in values if value.op == "dot")
    if batch < 2 * _FEWEST_ROWS or weights > _MOST_WEIGHTS or not loop.own.issuperset(loop.roots):
        return 0, 0
    if not all(value.shape and value.shape[0] % batch == 0 and _keeps_to_rows(value, loop) for value in values):
        return 0, 0
    blocks = min(_MOST_BLOCKS, 2 * max(1, batch // (2 * _BEST_ROWS)))
    block = -(-batch // blocks)
    if batch % block and any(_is_added_up_in_place(root.base) for root in loop.roots):
        return 0, 0  # the last block overlaps another, and two threads must not add to one total
    return batch, block


def _is_added_up_in_place(value: IRValue) -> bool:
    return any(part.base.op == "reduce" for part in (value.args if value.op == "assemble" else [value]))


def _keeps_to_rows(value: IRValue, loop: Loop) -> bool:
    """Whether a value's rows come from the same rows of its arguments. Its first axis may hold several for each."""
    if value.elementwise or value.op == "broadcast":
        return all(has_rows_of(arg, value) for arg in value.args if arg in loop.own)
    match value.op:
        case "dot":
            return value.args[1] not in loop.own and len(value.args[1].shape) == 2
        case "index":
            return value.detail[:1] == (ALL,)
        case "transpose":
            return value.detail[0] == 0
        case "assemble":
            return all(key[:1] == (ALL,) for key in value.detail)
    return value.op in ("feed", "reshape", "reduce")


def has_rows_of(arg: IRValue, user: IRValue) -> bool:
    """Whether an argument has a row for each of its user's, rather than one for all."""
    if user.op == "assemble":
        return True
    return user.op != "dot" and len(arg.shape) == len(user.shape) and arg.shape[0] == user.shape[0]
