"""`draw.steps`: a run and its gradients, a step at a time, as ops, as neurons or as a grid."""

from collections.abc import Mapping
from typing import Any

from tfmini.draw.arguments import one_of
from tfmini.draw.player import Player
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError
from tfmini.runtime import Session


def steps(
    outputs: Any,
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
    """Step through the run of `outputs`, and then back through its gradients. Nothing in the session changes.

    >>> tf.draw.steps(loss, session, {x: 3.0}).save("run.html")
    >>> tf.draw.steps(net, inputs=x0, target=y0, view="neurons", learning_rate=0.5)

    view:      "graph" goes an op at a time, for up to 100 nodes. Edges that carry a value are red, those already
               passed pale blue, and those to come green. It takes the other arguments of `draw.graph`, and `unused`:
               False leaves out the nodes joined to these that the run does not need.
               "neurons" goes a layer at a time, with the chain rule written out: in symbols, and with `inputs` and a
               `target` in numbers too. It takes the other arguments of `draw.neurons`.
               "grid" goes a cell at a time, forward only. It takes the other arguments of `draw.grid`.
    gradients: False stops after the forward pass.
    """
    one_of("view", view, ("graph", "neurons", "grid"))
    if view == "grid":
        from tfmini.draw.gridview import grid

        if target is not None:
            raise ArgumentError('view="grid" shows no cost; target= goes with view="graph" or "neurons"')
        return grid(outputs, session, inputs, feed_dict=feed_dict, theme=theme, **options).steps()
    options |= {"feed_dict": feed_dict, "gradients": gradients, "target": target, "theme": theme}
    if view == "graph":
        from tfmini.draw.opview.stepping import op_steps

        return op_steps(outputs, session, inputs, **options)
    from tfmini.draw.neuronview.stepping import neuron_steps

    return neuron_steps(outputs, session, inputs, **options)
