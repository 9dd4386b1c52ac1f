"""What a newcomer is told who takes a node for its value, or the list from `tf.gradients` for a node."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from tfmini.errors import DTypeError, NoValueError
from tfmini.graph.dtypes import IdentityTest

# NumPy's functions, and what tfmini calls them.
_SAME = """abs acos add argmax argmin argwhere asin atan broadcast_to ceil cholesky concat cos cosh cumsum diag divide
    equal erf exp expand_dims expm1 floor greater greater_equal less less_equal log log1p logical_and logical_not
    logical_or matmul maximum minimum multiply negative norm not_equal ones_like pad pow reciprocal reshape round sign
    sin sinh split sqrt square squeeze stack subtract tan tanh tensordot tile transpose where zeros_like"""
COUNTERPARTS = {name: name for name in _SAME.split()} | {
    "absolute": "abs", "fabs": "abs", "arccos": "acos", "arcsin": "asin", "arctan": "atan", "power": "pow",
    "remainder": "mod", "floor_divide": "floordiv", "rint": "round", "clip": "clip_by_value", "expit": "sigmoid",
    "isnan": "is_nan", "isinf": "is_inf", "isfinite": "is_finite",
    "sum": "reduce_sum", "mean": "reduce_mean", "average": "reduce_mean", "prod": "reduce_prod", "max": "reduce_max",
    "min": "reduce_min", "all": "reduce_all", "any": "reduce_any", "var": "moments", "std": "moments",
    "dot": "matmul", "det": "matrix_determinant", "inv": "matrix_inverse", "solve": "matrix_solve",
    "concatenate": "concat", "hstack": "concat", "vstack": "concat", "ravel": "reshape", "flip": "reverse",
    "take": "gather",
}  # fmt: skip

# NumPy computes `array * node` as np.multiply(array, node). These are the node's methods that answer in its place.
_REFLECTED = {
    np.add: "__radd__", np.subtract: "__rsub__", np.multiply: "__rmul__", np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__", np.remainder: "__rmod__", np.power: "__rpow__", np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__", np.bitwise_or: "__ror__", np.equal: "__eq__", np.not_equal: "__ne__",
    np.less: "__gt__", np.less_equal: "__ge__", np.greater: "__lt__", np.greater_equal: "__le__",
}  # fmt: skip


class Valueless:
    """The part of a node that answers Python and NumPy when they ask for its value."""

    __slots__ = ()
    __pandas_priority__ = 5000  # so that pandas leaves `column * node` to the node
    __hash__ = object.__hash__

    # Nodes are keys of dicts, so == must ask whether two are the same one. Its answer is kept from entering a graph.
    def __eq__(self, other: object) -> Any:
        return self is other or (_FALSE if isinstance(other, _COMPARABLE) else NotImplemented)

    def __ne__(self, other: object) -> Any:
        return self is not other and (_TRUE if isinstance(other, _COMPARABLE) else NotImplemented)

    def __bool__(self) -> bool:
        raise NoValueError(f"{self} has no value until a session runs it; to choose inside the graph, use tf.where")

    def __float__(self, *_: Any) -> NoReturn:
        raise NoValueError(
            f"{self} is a node, not a number: use tfmini's ops on it, such as tf.exp and tf.sqrt, "
            "or get its value with session.run"
        )

    __int__ = __round__ = __contains__ = __float__

    def __format__(self, spec: str) -> str:
        return format(float(self) if spec.endswith(("d", "e", "f", "g", "%")) else str(self), spec)

    def __xor__(self, _: Any) -> NoReturn:
        raise NoValueError(f"{self} has no ^: in Python, a power is written x ** 2")

    __rxor__ = __xor__

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise NoValueError(f"{self} is a node, not an array: use tfmini's ops on it, or get its value with session.run")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__" and isinstance(operands[0], np.ndarray | np.generic):
            if "out" in options and ufunc in _REFLECTED:
                raise NoValueError(f"{self} is a node, so an array cannot hold the result: write a = a + b, not a += b")
            if not options and ufunc in _REFLECTED:
                return getattr(self, _REFLECTED[ufunc])(operands[0])
        raise self._needs_numbers("np", ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}")

    def __array_function__(self, function: Callable[..., Any], types: Any, arguments: Any, options: Any) -> Any:
        if function.__name__ in COUNTERPARTS:
            raise self._needs_numbers(function.__module__.replace("numpy", "np"), function.__name__)
        return np.empty(0).__array_function__(function, [np.ndarray], arguments, options)  # np.shape needs no value

    def _needs_numbers(self, library: str, function: str) -> NoValueError:
        instead = f"tf.{COUNTERPARTS[function]}" if function in COUNTERPARTS else "tfmini's ops"
        return NoValueError(
            f"{library}.{function} needs numbers, but {self} is a node, which has no value until a session runs it. "
            f"Use {instead} to build the graph, or get the value with session.run"
        )


_COMPARABLE = (Valueless, int, float, list, np.ndarray, np.generic)
_FALSE, _TRUE = IdentityTest(False), IdentityTest(True)


class GradientList(list):
    """What `tf.gradients` returns: a list that refuses arithmetic. A plain one would answer `2 * list` by repeating."""

    __array_ufunc__ = None  # so that `array * gradients` comes to __rmul__

    def refuse(self, *_: Any) -> NoReturn:
        raise DTypeError(
            "tf.gradients gives a list, with a gradient for each variable, even if there is only one. "
            "Take the gradient out first, as in `(slope,) = tf.gradients(cost, [w])`, or loop over the list"
        )

    def __add__(self, other: Any) -> Any:
        return super().__add__(other) if isinstance(other, list) else self.refuse()

    def __radd__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, list) else self.refuse()

    __mul__ = __rmul__ = __imul__ = __truediv__ = __rtruediv__ = __sub__ = __rsub__ = refuse
    __pow__ = __rpow__ = __matmul__ = __rmatmul__ = __neg__ = __abs__ = refuse
