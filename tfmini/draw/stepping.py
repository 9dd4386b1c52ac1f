"""`draw.steps`: a run and its gradients, a step at a time, as ops, as neurons or as a grid."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from tfmini.draw.arguments import one_of
from tfmini.draw.player import Player
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError
from tfmini.runtime import Session


def steps(
    model: Any,
    session: Session | None = None,
    inputs: Any = None,
    *,
    view: str = "graph",
    feed_dict: Mapping[Any, Any] | None = None,
    gradients: bool = True,
    target: Any = None,
    theme: str | Theme = "lecture",
    **options: Any,
) -> Player:
    """Step through the run of `model`, and then back through its gradients. Nothing in the session changes.

    >>> tf.draw.steps(loss, session, {x: 3.0}).save("run.html")
    >>> tf.draw.steps(net, inputs=x0, target=y0, view="neurons", learning_rate=0.5)

    model, session, inputs, feed_dict, target, theme: as for `draw.graph` and `draw.neurons`.
    view:      "graph" goes an op at a time, for up to 100 nodes. Edges that carry a value are red, those already
               passed pale blue, and those to come green. It takes the other arguments of `draw.graph`, and `unused`:
               False leaves out the nodes joined to these that the run does not need.
               "neurons" goes a layer at a time, with the chain rule written out: in symbols, and with `inputs` and a
               `target` in numbers too. It takes the other arguments of `draw.neurons`.
               "grid" goes a cell at a time, forward only. It takes the other arguments of `draw.grid`.
    gradients: False stops after the forward pass.
    """
    one_of("view", view, ("graph", "neurons", "grid"))
    options |= {"feed_dict": feed_dict, "theme": theme}
    if view == "grid":
        from tfmini.draw.gridview import grid

        if target is not None:
            raise ArgumentError('view="grid" shows no cost; target= goes with view="graph" or "neurons"')
        _refuse_unknown(options, grid, view)
        return grid(model, session, inputs, **options).steps()
    options |= {"gradients": gradients, "target": target}
    if view == "graph":
        from tfmini.draw.opview.stepping import op_steps

        _refuse_unknown(options, op_steps, view)
        return op_steps(model, session, inputs, **options)
    from tfmini.draw.neuronview import neurons
    from tfmini.draw.neuronview.stepping import neuron_steps

    _refuse_unknown(options, neurons, view)
    return neuron_steps(model, session, inputs, **options)


def _refuse_unknown(options: Mapping[str, Any], draw: Callable[..., Any], view: str) -> None:
    known = [name for name, one in inspect.signature(draw).parameters.items() if one.kind is one.KEYWORD_ONLY]
    for name in options:
        if name not in known:
            raise ArgumentError(f'{name}= does not go with view="{view}", which takes {", ".join(known)}')
