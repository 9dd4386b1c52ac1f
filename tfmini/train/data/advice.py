"""What to tell users whose data does not fit their network."""

import math
from collections.abc import Sequence
from typing import Any

from tfmini.graph.shapes import compatible, show

ANY_LENGTH = "an Input with None for the length takes sequences of any lengths, and tf.datasets.pad gives them one"


def shape_advice(given: tuple[int, ...], wanted: tuple[Any, ...], title: str) -> str:
    """The likely cure for an array of the `given` shape, to follow a sentence that names both shapes."""
    if len(given) == len(wanted) > 2 and compatible((given[0], *given[2:], given[1]), wanted):
        return f"; it has its channels first, and np.moveaxis({title}, 1, -1) puts them last"
    if len(given) == len(wanted) - 1 > 2 and compatible((*given[1:], given[0]), wanted[1:]):
        return f"; it has its channels first, and np.moveaxis({title}, 0, -1) puts them last"
    if all(isinstance(size, int) for size in wanted[1:]) and math.prod(given[1:]) == math.prod(wanted[1:]):
        return f"; {title}.reshape{(-1, *wanted[1:])} would fit"
    if len(given) == len(wanted) < 4 and compatible(given[2:], wanted[2:]):
        return f"; {ANY_LENGTH}"
    if len(wanted) == 4 and compatible(given[:3], wanted[:3]) and len(given) in (3, 4):
        return f"; its pictures have {(*given, 1)[3]} for the number of channels, which the Input must have too"
    return ""


def label_advice(given: tuple[int, ...], output: tuple[Any, ...]) -> str:
    """The same for targets that have too few or too many steps."""
    if len(output) > 2 and given[1:] in ((), (1,), output[-1:]):
        return (
            f"; the output, {show(output)}, has an answer for each step or pixel. For one answer a row, "
            "put Flatten or a global pooling before the last layer, or leave out return_sequences"
        )
    if len(output) == 2 and len(given) > 1 and given[1] > 1:
        return "; for an answer at each step, the output must keep its steps, as with return_sequences=True"
    return ""


def preparation_advice(text: Sequence[Any], gaps: Sequence[Any], mixed: Sequence[Any]) -> str:
    """Names a frame's columns of text and those with missing values, and gives the lines that mend them.

    The `mixed` ones have numbers or pandas' NA among their text, which an encoder refuses.
    """
    found = [f"{what} {list(names)!r}" for what, names in (("text in", text), ("missing values in", gaps)) if names]
    imports, steps = ["from sklearn.compose import make_column_transformer"], []
    if numbers := [name for name in gaps if name not in text]:
        imports.append("from sklearn.impute import SimpleImputer")
        steps.append(f'    (SimpleImputer(strategy="median"), {numbers!r}),')
    if text:
        imports.append("from sklearn.preprocessing import OneHotEncoder")
        steps.append(f'    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), {list(text)!r}),')
    lines = [
        *imports,
        *[f"X = X.astype(dict.fromkeys({list(mixed)!r}, str))"] * bool(mixed),
        "prepare = make_column_transformer(",
        *steps,
        '    remainder="passthrough",',
        ")",
        "X = prepare.fit_transform(X)  # the network takes X.shape[1] inputs; give later rows to prepare.transform",
    ]
    heading = f"\n  In all, it has {' and '.join(found)}. Drop the columns that you do not need, and prepare the rest:"
    return "\n    ".join([heading, *lines])
