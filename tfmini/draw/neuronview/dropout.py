"""Dropout in a picture: one draw of the real op decides which units are left out."""

from typing import Any

import numpy as np
from numpy import ndarray as Array

from tfmini import ops
from tfmini.arguments import number
from tfmini.draw.neuronview.wiring import Wiring
from tfmini.draw.values.costs import network_of
from tfmini.errors import ArgumentError
from tfmini.graph import Graph, building, building_apart, substitute
from tfmini.layers.call import Call, steps_to
from tfmini.layers.dropout import Dropout, dropout
from tfmini.runtime import Session
from tfmini.train.fitting.settings import hidden_calls


def add_dropout(wiring: Wiring, model: Any, given: Any, seed: int) -> dict[int, Array]:
    """Make the stages go on as in one step of training. Returns the factor of each of their units: 0 if it is out."""
    rates = _own_rates(wiring, model) if given is True else _given_rates(wiring, given)
    with building_apart(graph := Graph(seed)):
        draws = {at: dropout(ops.ones([wiring.stages[at].size], np.float64), rate) for at, rate in rates.items()}
    factors = Session(graph, "interpreter").run(draws)
    for at, factor in factors.items():
        stage = wiring.stages[at]
        stage.dropout_rate = rates[at]
        if "dropout" not in stage.afterwards:  # or else the graph makes a draw of its own
            _multiply(wiring, at, factor)
            stage.afterwards.append("dropout")
    return factors


def _own_rates(wiring: Wiring, model: Any) -> dict[int, float]:
    """Those of the network's Dropout layers, and of its last `fit`."""
    calls = [step for step in steps_to(wiring.outputs) if isinstance(step, Call) and isinstance(step.layer, Dropout)]
    places = [(call, call.layer.rate) for call in calls if isinstance(call.layer.rate, float | int)]
    if net := network_of(model):
        names = {call.name: call for call in wiring.outputs[0].graph.layer_calls.values()}
        places += zip((names[call.name] for call in hidden_calls(net.model)), net.progress.dropout, strict=False)
    rates: dict[int, float] = {}
    for call, rate in places:
        for at, stage in enumerate(wiring.stages):
            if rate and (call.output in (stage.output, stage.passed_on)):
                rates[at] = 1 - (1 - rates.get(at, 0)) * (1 - rate)
    if not rates:
        raise ArgumentError("this network has no dropout of its own; give a rate, as in dropout=0.5")
    return rates


def _given_rates(wiring: Wiring, given: Any) -> dict[int, float]:
    """One rate for all hidden layers, as in `fit`; or a list for those, which may start with one for the inputs."""
    feeding = sorted({source for stage in wiring.stages if stage.kind == "dense" for source in stage.sources})
    hidden = [at for at in feeding if at not in wiring.inputs and at not in wiring.ends]
    rates = list(given) if np.ndim(given) else [given] * len(hidden)
    if not rates or len(rates) not in (len(hidden), len(hidden) + len(wiring.inputs)):
        raise ArgumentError(
            f"dropout takes a rate, or a list with one for each of the {len(hidden)} hidden layers, "
            f"which may start with one for the inputs; not {given!r:.60}"
        )
    stages = [*wiring.inputs, *hidden][-len(rates) :]
    return {at: rate for at, one in zip(stages, rates, strict=True) if (rate := number("dropout", one, below=1))}


def _multiply(wiring: Wiring, at: int, factor: Array) -> None:
    """Copy all that follows stage `at`, with its values multiplied. The user's graph lists no new node."""
    stage = wiring.stages[at]
    before, shape = stage.passed_on, stage.passed_on.shape or ()
    factor = factor[:, None] if wiring.is_turned(shape, stage.size) else factor
    with building_apart(before.graph), building(listed=False):
        after = before * (np.reshape(factor, np.array(shape[1:])) if len(shape) > 2 else factor).astype(before.dtype)
        copies = substitute(wiring.outputs, {before: after})
    stage.passed_on = after
    for later in wiring.stages[at + 1 :]:
        nodes = later.input, later.net_input, later.output, later.passed_on
        later.input, later.net_input, later.output, later.passed_on = (copies.get(node, node) for node in nodes)
