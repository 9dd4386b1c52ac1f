"""Which primitives a kernel can do, and each elementwise one as an expression on single numbers."""

from collections.abc import Sequence

import numpy as np

from tfmini.runtime.compiler.ir import IRValue
from tfmini.runtime.compiler.statements import OPERATORS
from tfmini.runtime.fused.functions import NAMES

_ORDERINGS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==", "not_equal": "!="}
_LOGIC = {"logical_and": "&", "logical_or": "|", "logical_xor": "^", "bitwise_and": "&", "bitwise_or": "|"}
_SYMBOLS = OPERATORS | _ORDERINGS | _LOGIC | {"bitwise_xor": "^", "right_shift": ">>"}
_FORMULAS = {name: f"{{0}} {symbol} {{1}}" for name, symbol in _SYMBOLS.items()} | {
    "copy": "{0}",
    "where": "select({0}, {1}, {2})",
    "negative": "-{0}",
    "absolute": "abs({0})",
    "logical_not": "not {0}",
    "invert": "not {0}",
    "isnan": "{0} != {0}",
    "maximum": "select(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "minimum": "select(({0} < {1}) | ({0} != {0}), {0}, {1})",
}
# Numba takes it that an int64 never overflows, and so that x + 1 > x. Unsigned integers wrap, as NumPy's all do.
_WRAPPING = {name: f"uint64({{0}}) {OPERATORS[name]} uint64({{1}})" for name in ("add", "subtract", "multiply")} | {
    "negative": "uint64(0) - uint64({0})",
    "absolute": "select({0} < 0, uint64(0) - uint64({0}), uint64({0}))",
}
_ON_FLOATS = {*NAMES, "sqrt", "power", "sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh"}
_ON_FLOATS |= {"floor", "ceil", "rint", "sign", "copysign", "isfinite", "isinf"}
_ON_ANYTHING = {"where", "equal", "not_equal", "logical_not", "argmax", "check"}
_ON_ANYTHING |= {"store", "assemble", "take", "mark", "put"}
_BLAS_FROM = 2**21  # multiply-adds; from here its threads and its blocking for the cache win
_DEEPEST_PANEL = 512  # rows of a transposed matrix that are copied to the stack


def is_supported(value: IRValue) -> bool:
    """Corners where a loop would differ from NumPy, such as `%` or a float cast to an integer, are left to it."""
    if any(item.dtype.kind not in "fiub" or item.dtype.char in "eg" or not item.size for item in (value, *value.args)):
        return False
    kind = value.args[0].dtype.kind
    match value.op:
        case "copy":
            return kind != "f" or value.dtype.kind in "fb"
        case "dot":
            return kind == "f" and _is_small_product(*value.args)
        case "scatter":
            return kind == "f"
        case "reduce":
            return kind in (value.dtype.kind, "b")
        case op if op in _LOGIC or op == "invert":
            return kind == "b"
        case "right_shift":
            return (
                kind == "u" and value.args[1].op == "constant" and value.args[1].detail.max() < 8 * value.dtype.itemsize
            )
        case op if op in _ON_ANYTHING:
            return True
    return (value.op in _FORMULAS and kind != "b") or (value.op in _ON_FLOATS and kind == "f")


def _is_small_product(a: IRValue, b: IRValue) -> bool:
    """The others are left to NumPy's BLAS and its threads. Numba would bring a second BLAS, which competes with it."""
    (m, k), n = a.shape[-2:], b.shape[-1]
    work = max(m * n, 8 * max(m, n)) * k  # a matrix by a vector waits for memory
    return work < _BLAS_FROM and (b.contiguous or k <= _DEEPEST_PANEL or min(m, n) == 1)


def formula(op: str, args: Sequence[str], dtype: np.dtype) -> str:
    if op in NAMES:
        return f"{op}_{dtype}({args[0]})"
    if op in _WRAPPING and dtype == np.int64:
        return f"int64({_WRAPPING[op].format(*args)})"
    if op == "sign":
        return f"np.sign({args[0]}) + {dtype}(0)"  # NumPy's is +0 for −0
    code = _FORMULAS[op].format(*args) if op in _FORMULAS else f"np.{op}({', '.join(args)})"
    if dtype.kind == "b":
        return f"{code} != 0" if op == "copy" else code
    return f"{dtype}({code})" if op == "copy" or dtype.kind != "f" else code  # Numba widens integers
