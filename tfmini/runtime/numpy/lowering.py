"""Primitives in the form in which NumPy does them fastest. Values stay the same, to rounding."""

import numpy as np

from tfmini.graph.dtypes import float32, float64
from tfmini.runtime.compiler.costs import SMALL
from tfmini.runtime.compiler.ir import IR, IRValue, Size
from tfmini.runtime.compiler.lowering import is_long_float32_sum

WITHOUT_SCALAR_LOOP = ("maximum", "minimum")  # against a scalar, they take three times as long as against an array
# np.sum pays a set-up for the call and for every row, so a matrix product wins on small arrays and on short rows.
_SMALL_SUM, _SHORT_ROW = 10_000, 64
_MOST_COPIED = 2**22  # elements; the product may need a wider copy of them


def for_numpy(ir: IR, value: IRValue, args: list[IRValue]) -> IRValue | None:
    """The same value, by the calls that NumPy does fastest."""
    if value.op == "reduce" and value.detail == "add":
        return _sum_as_product(ir, value, args[0])
    if value.op == "dot" and value.dtype.kind == "f" and min(arg.size for arg in args) == 1:
        # Here `dot` would scale by the single number, and BLAS takes 0 × NaN to be 0.
        return ir.plus_zero(ir.apply("multiply", args, value.dtype))
    if value.op == "dot" and not all(map(_suits_blas, args)):
        return ir.dot(*(arg if _suits_blas(arg) else ir.copy(arg) for arg in args))
    if value.op == "reduce" and value.detail in ("maximum", "minimum") and value.shape[1] == 1 < value.size:
        return _row_extremes(ir, value, args[0])
    if value.op == "scatter":
        return _flat_scatter(ir, value, *args)
    if value.op == "where" and 1 < value.size <= SMALL:
        mask, chosen = _written_out(ir, args[0], value.shape), _operand(ir, args[1], value)
        return ir.add("putmask", [mask, chosen, args[2]], None, value.shape, value.dtype)
    if value.elementwise and value.op != "copy" and 1 < value.size <= SMALL:
        return ir.add(value.op, [_operand(ir, arg, value) for arg in args], None, value.shape, value.dtype)
    return None


def _suits_blas(matrices: IRValue) -> bool:
    return matrices.layout is None or matrices.layout[(0,) * (len(matrices.shape) - 2)].flags.forc


def _sum_as_product(ir: IR, value: IRValue, block: IRValue) -> IRValue | None:
    """Σ x is the product of x and a vector of ones. Σ c x, as in a mean, is its product with a vector of c."""
    outer, n, inner = block.shape
    has_short_rows = 1 < (n if inner == 1 else inner) <= _SHORT_ROW
    is_quicker = 1 in (outer, inner) and block.size <= (_MOST_COPIED if has_short_rows else _SMALL_SUM)
    if not is_quicker or value.dtype not in (float32, float64) or is_long_float32_sum(value):
        return None
    terms, factor = block.args[0] if block.op == "reshape" else block, 1
    if terms.op == "multiply" and terms.args[1].is_fraction and terms.args[0].contiguous and terms.dtype == value.dtype:
        terms, factor = terms.args[0], terms.args[1].detail
    matrix = ir.view("reshape", ir.cast(terms, value.dtype), (outer, n) if inner == 1 else (n, inner))
    factors = ir.table(np.full((n, 1) if inner == 1 else (1, n), factor, value.dtype))
    return ir.dot(matrix, factors) if inner == 1 else ir.dot(factors, matrix)


def _operand(ir: IR, arg: IRValue, user: IRValue) -> IRValue:
    """On small arrays, it is quicker to write an operand out in full than to let the ufunc broadcast it."""
    if arg.shape == () and user.op not in WITHOUT_SCALAR_LOOP:
        return arg
    return _written_out(ir, arg, user.shape)


def _written_out(ir: IR, source: IRValue, shape: Size) -> IRValue:
    """`source` broadcast to this shape, as an array of its own. For many short rows, `take` is quicker than a copy."""
    view = ir.broadcast(source, shape)
    if view.op == "broadcast" and view.layout is not None and source.contiguous and source.base.op != "constant":
        row = len(np.nditer(view.layout, ["external_loop"], order="C").value)
        if row <= 6 and view.size >= 64 * row:
            places = np.broadcast_to(np.arange(source.size).reshape(source.shape), shape)
            return ir.add("spread", [source, ir.table(places.copy())], None, shape, source.dtype)
    return ir.contiguous(view)


def _flat_scatter(ir: IR, value: IRValue, terms: IRValue, positions: IRValue) -> IRValue:
    """`add.at` has a fast loop only for vectors, so the terms are added to the flattened result."""
    (outer, n, inner), places = value.shape, positions
    if value.size > n:
        starts = ir.take(ir.table(np.arange(n).reshape(1, n, 1) * inner), positions)
        offsets = ir.table(np.arange(outer)[:, None, None] * n * inner + np.arange(inner))
        summands = [ir.contiguous(ir.broadcast(part, terms.shape)) for part in (starts, offsets)]
        places = ir.add("add", summands, None, terms.shape, positions.dtype)
    args = [ir.view("reshape", x, -1) for x in (places, terms)]
    return ir.view("reshape", ir.add("add_at", args, None, (value.size,), value.dtype), value.shape)


def _row_extremes(ir: IR, value: IRValue, block: IRValue) -> IRValue:
    """Each row's maximum or minimum. `reduce` pays a set-up for every row, which a transpose or `reduceat` avoids."""
    rows, n, _ = block.shape
    if rows > 6 * n and block.size <= SMALL:
        columns = ir.copy(ir.view("transpose", block, (2, 1, 0)))
        return ir.view("reshape", ir.add("reduce", [columns], value.detail, (1, rows), value.dtype), value.shape)
    args = [ir.view("reshape", block, -1), ir.table(np.arange(rows) * n)]
    return ir.view("reshape", ir.add("reduceat", args, value.detail, (rows,), value.dtype), value.shape)
