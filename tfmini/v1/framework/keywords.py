"""The arguments of TensorFlow's functions: their older keywords, their hints, and options that this layer lacks."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from tfmini.errors import UnsupportedError

# The keywords that one argument has had, in one function or another.
SYNONYMS = [
    {"axis", "reduction_indices", "dimension", "dim", "squeeze_dims", "concat_dim", "split_dim"},
    *({"keepdims", "keep_dims"}, {"labels", "targets"}, {"num_or_size_splits", "num_split"}, {"value", "delta"}),
    *({"input", "value", "input_tensor", "string_tensor"}, {"filter", "filters"}, {"stride", "strides"}),
    *({"dilations", "dilation_rate", "rate"}, {"seq_axis", "seq_dim"}, {"batch_axis", "batch_dim"}),
    *({"sep", "delimiter"}, {"tensor", "t", "x"}, {"message", "msg"}),
]
# Keywords that only tell TensorFlow how to work, and so cannot change a result.
HINTS = {"use_locking", "validate_indices", "partition_strategy", "optimize", "a_is_sparse", "b_is_sparse"}
HINTS |= {"read_value", "write_version", "save_relative_paths", "restore_sequentially", "filename"}
HINTS |= {"fancy_upscaling", "dct_method", "num_threads", "output_buffer_size", "deterministic"}
# Keywords that this layer takes at their default value alone.
DEFAULTS: dict[str, Any] = {"adjoint": False, "conjugate": False, "batch_dims": 0, "ratio": 1, "beta": 1.0}
DEFAULTS |= dict.fromkeys(["max_norm", "batch_shape", "import_scope", "batch_weights", "virtual_batch_size"])
DEFAULTS |= {"renorm": False, "renorm_momentum": 0.99, "renorm_decay": 0.99, "zero_debias_moving_mean": False}
DEFAULTS |= dict.fromkeys(["renorm_clipping", "adjustment", "maxlength"])
_Function = TypeVar("_Function", bound=Callable[..., Any])


def refuse_options(subject: str, **options: Any) -> None:
    """An option that would change the result is never ignored."""
    for option, value in options.items():
        if value is not None:
            raise UnsupportedError(f"tfmini.v1's {subject} does not take `{option}`")


def with_all_keywords(function: _Function) -> _Function:
    """Let a function also take TensorFlow's older keywords, its hints, and the defaults of options that it lacks."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        for key in [key for key in kwargs if key not in known]:
            value = kwargs.pop(key)
            synonyms = (other for group in SYNONYMS if key in group for other in group if other in known)
            if key in DEFAULTS:
                refuse_options(function.__qualname__, **{key: None if value == DEFAULTS[key] else True})
            elif key not in HINTS and ((own := next(synonyms, key)) == key or value is not None):
                kwargs[own] = value
        return function(*args, **kwargs)

    return cast(_Function, call)


def followed_by(tail: Callable[..., Any], kind: str, **fixed: Any) -> Callable[[Callable[..., Any]], Any]:
    """For functions that end with the same arguments, and do the same with them. `tail` has those, written once.

    The decorated function takes its own arguments and then those. It runs as `tail(itself with its own, kind, ...)`.
    """

    def decorate(head: Callable[..., Any]) -> Callable[..., Any]:
        own = [one for one in inspect.signature(head).parameters.values() if one.kind == one.POSITIONAL_OR_KEYWORD]
        whole = inspect.Signature([*own, *list(inspect.signature(tail).parameters.values())[2:]])

        @functools.wraps(head)
        def function(*args: Any, **kwargs: Any) -> Any:
            given = whole.bind(*args, **kwargs).arguments
            first = {one.name: given.pop(one.name, one.default) for one in own}
            return tail(functools.partial(head, **first, **fixed), kind, **given)

        function.__signature__ = whole  # type: ignore[attr-defined]
        return function

    return decorate
