"""What `fit` tells its user: how far it has come, and why it diverged."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from tfmini.errors import NonFiniteError
from tfmini.graph import Node
from tfmini.graph.origin import caller
from tfmini.train.data.examples import Examples
from tfmini.train.history import History


@contextmanager
def progress_bar(
    history: History, length: int, unit: str, verbose: bool
) -> Iterator[Callable[[int, int, dict[str, float]], None]]:
    """Gives a function that shows the steps done, the steps planned, and the scores of an unfinished epoch."""
    if not verbose:
        yield lambda steps, planned, so_far: None
        return
    from tqdm import tqdm

    def show(steps: int, planned: int, so_far: dict[str, float]) -> None:
        bar.total = planned
        bar.set_description_str(f"{unit} {steps if unit == 'step' else history.epochs}/{length}", refresh=False)
        latest = {name: values[-1] for name, values in history.series.items() if values}
        bar.set_postfix(latest | so_far, refresh=False)
        bar.update(steps - bar.n)

    # Plain text on stdout looks the same in a terminal and in a notebook, and is still there when one is reopened.
    layout = "{desc} |{bar:20}| {percentage:3.0f}% {elapsed}<{remaining}{postfix}"
    with tqdm(desc=f"{unit} 0/{length}", total=1, file=sys.stdout, bar_format=layout, miniters=1) as bar:
        yield show


def divergence(step: int, epoch: int, node: Node | None, unscaled: Examples, rate: object) -> NonFiniteError:
    """The error for training whose first inf or NaN arose at `node`."""
    place = "" if node is None else f": the first inf or NaN arose in {node.op.name} {node.name!r}"
    if node is not None and node.forward is not None:
        place += f", part of the gradient of {node.forward.name!r}"
    remedies = [
        *scaling_advice(unscaled),
        "a lower learning rate" if callable(rate) else f"a learning rate below {rate:g}",
        "clip_norm=1 in the optimiser",
    ]
    lines = [
        f"training diverged at step {step}, in epoch {epoch}{place}",
        "This network keeps its last finite weights. With a new one, try:",
        *(f"- {remedy}" for remedy in remedies),
        f"at {caller()}",
    ]
    return NonFiniteError("\n  ".join(lines))


def scaling_advice(unscaled: Examples) -> Iterator[str]:
    """What to do about inputs and targets that have no scaler, and lie far from 1."""
    for name, arrays in (("X", unscaled.x), ("y", unscaled.y)):
        ends = [float(end(one)) for one in arrays if one.dtype.kind in "fu" for end in (np.nanmin, np.nanmax)]
        largest = max(map(abs, ends), default=1)
        if largest > 10 or 0 < largest < 0.01:
            yield f'scale="standard", as {name} reaches {"only " * bool(largest < 1)}{largest:.3g}'
