"""What `fit` tells its user: how far it has come, and why it diverged."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tfmini.errors import NonFiniteError
from tfmini.graph import Node
from tfmini.graph.origin import caller
from tfmini.train.data import Examples
from tfmini.train.history import History


@contextmanager
def progress_bar(history: History, epochs: int, verbose: bool) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the steps done and the steps planned, which shows them with the latest of `history`."""
    if not verbose:
        yield lambda steps, planned: None
        return
    from tqdm import tqdm

    def show(steps: int, planned: int) -> None:
        bar.total = planned
        bar.set_description_str(f"epoch {history.epochs}/{epochs}", refresh=False)
        bar.set_postfix({name: values[-1] for name, values in history.series.items() if values}, refresh=False)
        bar.update(steps - bar.n)

    # Plain text on stdout looks the same in a terminal and in a notebook, and is still there when one is reopened.
    layout = "{desc} |{bar:20}| {elapsed}<{remaining}{postfix}"
    with tqdm(desc=f"epoch 0/{epochs}", total=1, file=sys.stdout, bar_format=layout, miniters=1) as bar:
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
    for name, arrays in zip("Xy", unscaled, strict=True):
        largest = max((max(one.max(), -one.min()) for one in arrays if one.dtype.kind == "f"), default=1)
        if largest > 10 or 0 < largest < 0.01:
            yield f'scale="standard", as {name} reaches {"only " * bool(largest < 1)}{largest:.3g}'
