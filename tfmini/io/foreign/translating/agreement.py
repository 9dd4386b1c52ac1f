"""The check that an imported network computes what its source does.

Each step gets the source's own input to it. So rounding cannot pile up in a deep network, and a fault has a place.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from numpy import ndarray as Array

from tfmini.errors import Error
from tfmini.graph import Node, topological_order
from tfmini.io.foreign.sizes import Capture, resized
from tfmini.io.foreign.source import Source, refusal
from tfmini.io.foreign.trace import BATCH, Run, Size, Step, Tensor
from tfmini.io.foreign.translating.permuted import is_stack
from tfmini.io.foreign.translating.translation import Translation
from tfmini.runtime import Session
from tfmini.train.data.encodings import End
from tfmini.train.predictor import Predictor

Feeds = dict[Node, Array]

_SPREADS = (1, 0.1, 3, 30, 1000)  # of each batch of probes, in the units of the scaled inputs
_ROWS, _FEW_ROWS, _FEW_SPREADS, _MANY_VALUES = 13, 4, (1, 100), 200_000  # fewer where an observation takes so many
_COPIES = 10  # of a batch, to measure how much rounding matters; one grows and one shrinks throughout
_ROUNDING = 3e-5  # of a long sum in float32, with room to spare


def check_agreement(translation: Translation, source: Source, found: Capture) -> None:
    """Refuse the network unless it agrees with the source on probe inputs, and keeps observations apart."""
    session, predictor, paths = _session(translation), translation.predictor, []
    for inputs in _probes(translation, found):
        try:
            run = source.run(inputs)
        except Exception as error:
            reason = f"it cannot be checked, since it fails on probe inputs ({error!s:.300})"
            raise refusal(source.title, reason) from error
        paths.append(run.path)
        if run.path != paths[0]:
            raise refusal(source.title, "its steps depend on the values or the sizes of its inputs")
        ends = _feeds(translation, [*translation.trace.inputs.values()], run)
        for step in translation.trace.steps:
            try:
                problem = _difference(translation, session, step, run, ends)
            except (Error, KeyError, ValueError) as error:
                problem = f"it does not fit the source ({str(error).partition(chr(10))[0]})"
            if problem:
                raise refusal(step.part, f"on probe inputs, {problem}")
        if len(paths) == 1:
            _check_rows_are_apart(translation, ends)
        if run.labels is not None and predictor.classifies:
            scores = _feeds(translation, translation.trace.outputs, run).popitem()[1]
            if not _labels_agree(predictor, ends.popitem()[1], scores, run.labels):
                raise refusal(source.title, "on probe inputs, its labels are not those that its scores stand for")


def _session(translation: Translation) -> Session:
    session = Session(translation.graph, tier="interpreter")
    parameters = [one for layer in translation.layers for one in layer.parameters.values()]
    session.restore({one.variable(translation.graph): one.value for one in parameters})
    return session


def _probes(translation: Translation, found: Capture) -> Iterator[list[Array]]:
    """Batches of another size than the source was traced with. Open lengths take both of theirs, and one between."""
    rng, trace = np.random.default_rng(0), translation.trace
    sizes = [
        [dim.values[0] if isinstance(dim, Size) else dim for dim in one.shape] for one in translation.built.values()
    ]
    is_large = sum(map(math.prod, sizes)) > _MANY_VALUES
    used = [x for x in trace.inputs.values() if x in translation.built]
    ends = dict(zip(used, translation.predictor.input_ends, strict=True))
    for turn, spread in enumerate(_FEW_SPREADS if is_large else _SPREADS):
        inputs = []
        for x, example in zip(trace.inputs.values(), found.inputs, strict=True):
            lengths = {axis: _length(dim, turn, len(x.shape)) for axis, dim in enumerate(x.shape) if type(dim) is Size}
            if BATCH in x.shape:
                lengths[x.shape.index(BATCH)] = _FEW_ROWS if is_large else _ROWS
            like = example if found.has_fixed_batch else resized(example, lengths)
            inputs.append(_probe(rng, like, ends[x], spread) if x in ends else like)
        yield inputs


def _length(size: Size, turn: int, rank: int) -> int:
    """An image may have to halve evenly, so it gets no size between the two."""
    return size.values[turn % 2] if turn % 3 != 1 or rank > 3 else sum(size.values) // 2


def _probe(rng: np.random.Generator, like: Array, end: End, spread: float) -> Array:
    """Random values of the kind that the input takes. Every other sequence ends in padding."""
    scaler = end.encoding.scaler
    values: Array
    if end.vocabulary:
        values = rng.integers(0, end.vocabulary, like.shape)
    elif like.dtype == np.uint8:
        values = rng.integers(0, 256, like.shape)
    elif like.dtype.kind != "f":  # masks, lengths or counts, of which only the example tells the range
        is_mask = like.ndim > 1 and np.isin(like, (0, 1)).all()
        values = np.where(rng.random(like.shape) < 0.3 * is_mask, 1 - like.astype(int), like)
        values[..., :1] = like[..., :1]
    else:
        values = spread * rng.standard_normal(like.shape)
        values = values * scaler.spread + scaler.offset if scaler else values
    if like.ndim > 1 and (end.vocabulary or end.padding is not None):
        values[1::2, 1 + like.shape[1] // 2 :] = end.padding or 0
    return values.astype(float if like.dtype.kind == "f" and scaler else like.dtype)


def _feeds(translation: Translation, tensors: list[Tensor], run: Run) -> Feeds:
    """The values that these tensors had in the source, by the nodes that stand for them."""
    built = {one: translation.built[one] for one in tensors if one.is_data and one in translation.built}
    feeds = {at.node: at.like_node(run.values[one.key]).astype(at.node.dtype) for one, at in built.items()}
    for node in [*filter(is_stack, feeds)]:
        feeds |= zip(node.inputs, feeds[node], strict=True)  # later steps may take a state from under its stack
    return feeds


def _difference(translation: Translation, session: Session, step: Step, run: Run, ends: Feeds) -> str | None:
    """How a step parts from the source, if it does by more than rounding explains."""
    operands, wanted = _feeds(translation, step.operands, run), _feeds(translation, step.outputs, run)
    if step.kind == "noise" or not wanted:
        return None
    for node, got in zip(wanted, session.run([*wanted], ends | operands), strict=True):
        if got.shape != wanted[node].shape:
            return f"the source gives the shape {list(wanted[node].shape)} where tfmini gets {list(got.shape)}"
        if got.dtype.kind == "f" and _is_close(got, wanted[node]):
            continue
        movement = partial(_movement, session, node, ends, operands, max(_ROUNDING, 4 * run.eps))
        if problem := _mismatch(got.astype(float), wanted[node].astype(float), operands, run.eps, movement):
            return problem
    return None


def _is_close(got: Array, wanted: Array) -> bool:
    """A quick test, which nearly all steps pass."""
    over = tuple(range(1, got.ndim))
    error, peak = np.abs(got - wanted).max(over, initial=0), np.abs(got).max(over, initial=0)
    return bool((error <= _ROUNDING / 16 * (1 + peak)).all() and np.isfinite(peak).all())


def _mismatch(got: Array, wanted: Array, operands: Feeds, eps: float, movement: Callable[[], Array]) -> str | None:
    """The worst value that is further off than the rounding of the step and of its operands explains."""
    # Where large values overflow in the source, a probe says nothing. No overflow explains a NaN from small ones.
    largest = max(np.abs(one.astype(float)).max(initial=0) for one in (got, *operands.values()))
    compared = (np.isfinite(wanted) | (largest < 10)) & (got != wanted) & ~(np.isnan(got) & np.isnan(wanted))
    if any(np.isnan(one).any() or np.isposinf(one).any() for one in operands.values()):
        compared &= np.isfinite(got)
    size = np.nan_to_num(np.abs(got), posinf=0)
    peak = size.max(tuple(range(1, size.ndim)), keepdims=True, initial=0)
    cancelling = max(_ROUNDING / 16, 2 * eps) * (1 + peak)  # as 1 + erf(z) does in gelu
    error, tolerance = np.abs(got - wanted), max(_ROUNDING, 4 * eps) * size + cancelling
    wrong = compared & ~(error <= tolerance)
    if wrong.any():  # only then is the movement worth measuring
        wrong &= ~(error <= tolerance + 3 * movement())
    if not wrong.any():
        return None
    worst = error[wrong].argmax()
    return f"the source gives {wanted[wrong][worst]:.6g} there, where tfmini gets {got[wrong][worst]:.6g}"


def _movement(session: Session, node: Node, ends: Feeds, operands: Feeds, rounding: float) -> Array:
    """How far rounding could move each of the node's values.

    That depends on the place: it is far where a sum cancels, or a softmax is tied between huge logits. So it is
    measured, with the operands or else a layer's net input perturbed by as much as rounding would.
    """
    inside = topological_order(node, lambda one: () if one in operands else one.inputs)
    net_inputs = [one for one in inside if one.shape and any(source.is_variable for source in one.inputs)][-1:]
    got, *values = session.run([node, *net_inputs], ends | operands)
    rng, movement = np.random.default_rng(0), np.zeros(got.shape)
    for moving, copy in product((operands, dict(zip(net_inputs, values, strict=True))), range(_COPIES)):
        noises = {one: (1, -1)[copy] if copy < 2 else rng.uniform(-1, 1, x.shape) for one, x in moving.items()}
        moved = {
            one: (x * (1 + rounding * noises[one])).astype(x.dtype) for one, x in moving.items() if x.dtype.kind == "f"
        }
        change = np.abs(session.run(node, ends | operands | moved).astype(float) - got)
        movement = np.maximum(movement, np.nan_to_num(change, nan=np.inf))
    return movement


def _check_rows_are_apart(translation: Translation, feeds: Feeds) -> None:
    """A Network predicts for some rows at a time, so no row may depend on the others."""
    feeds = {node: x if len(x) > 1 else np.concatenate([x, x[..., ::-1]]) for node, x in feeds.items()}
    others = {node: np.concatenate([x[:1]] * len(x)) for node, x in feeds.items()}
    watched = [
        (step, built, built.axis(tensor.shape.index(BATCH)))
        for step in translation.trace.steps
        for tensor in step.outputs
        if (built := translation.built.get(tensor)) and BATCH in tensor.shape
    ]
    runs = [_session(translation).run([built.node for _, built, _ in watched], one) for one in (feeds, others)]
    for (step, _, axis), *values in zip(watched, *runs, strict=True):
        first, second = (one.take(0, axis).astype(float) for one in values)
        if not np.allclose(first, second, 1e-3, 1e-3 * np.nan_to_num(np.abs(first), posinf=0).max(), equal_nan=True):
            raise refusal(step.part, "on probe inputs, it works across the observations")


def _labels_agree(predictor: Predictor, rows: Array, scores: Array, labels: Array) -> bool:
    """Whether `classify` gives the source's labels, in the rows where no rounding could tip the balance."""
    if scores.shape[1] == 1 or predictor.multilabel:
        margin = np.abs(scores - predictor.heads[0].threshold).min(1)
    else:
        margin = np.ptp(np.sort(scores)[:, -2:], axis=1)
    is_clear = margin > 1e-3 + 2 * np.abs(predictor.predict(rows) - scores).max(1)
    if not is_clear.any():
        return True
    return bool(predictor.classify(rows[is_clear]).ravel().tolist() == labels[is_clear].ravel().tolist())
