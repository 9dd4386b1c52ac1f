"""A picture with sliders. Wherever no kernel runs them, as in a notebook that was saved and opened again, a still."""

import base64
import inspect
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

from tfmini.draw.writers.stills import display_with_still
from tfmini.errors import ArgumentError
from tfmini.extras import require


def sliders(draw: Callable[..., Any], **choices: Iterable[Any]) -> None:
    """Show a plot in a notebook, and draw it again whenever one of its sliders moves.

    >>> sliders(lambda name="tanh": tf.plot.activation(name), name=["sigmoid", "tanh", "relu"])

    draw:    returns a matplotlib Axes or Figure. It is called long after its cell has run, so it should make its own
             data, or take it as a default argument: a name from another cell may mean something else by then.
    choices: for some arguments of `draw`, the values that the slider offers. It starts at the argument's default.
    """
    ipywidgets = require("ipywidgets", "playground", "A slider")
    parameters = inspect.signature(draw).parameters
    if unknown := [name for name in choices if name not in parameters]:
        raise ArgumentError.unknown("argument of the function named", unknown[0], parameters)
    controls = {name: _slider(ipywidgets, parameters[name], list(values)) for name, values in choices.items()}
    image, fault = ipywidgets.Image(layout={"max_width": "100%", "align_self": "flex-start"}), ipywidgets.HTML()

    def redraw() -> str:
        chosen = {name: control.value for name, control in controls.items()}
        image.value = _png(draw(**chosen))
        return _still(image.value, ", ".join(f"{name} = {_label(value)}" for name, value in chosen.items()))

    def moved(_: object) -> None:
        fault.value = ""
        try:
            replace_still(redraw())
        except Exception as error:  # a widget's callback has no cell to fail in
            fault.value = f"<pre>{escape(f'{type(error).__name__}: {error}')}</pre>"

    replace_still = display_with_still(ipywidgets.VBox([*controls.values(), image, fault]), redraw())
    for control in controls.values():
        control.observe(moved, "value")


def _slider(ipywidgets: Any, parameter: inspect.Parameter, values: list[Any]) -> Any:
    name = parameter.name
    if not values:
        raise ArgumentError(f"the slider {name} has no values")
    start = values[0] if parameter.default is parameter.empty else parameter.default
    if start not in values:
        raise ArgumentError(f"the slider {name} starts at its default, {start!r}, which is not among its values")
    options = [(_label(value), value) for value in values]
    looks = {"style": {"description_width": "7em"}, "layout": {"width": "32em", "max_width": "95%"}}
    # A picture that takes a moment to draw must not queue up every position that the handle passes.
    return ipywidgets.SelectionSlider(options=options, value=start, description=name, continuous_update=False, **looks)


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _png(drawn: Any) -> bytes:
    if not hasattr(drawn, "figure"):
        raise ArgumentError(f"the function for sliders must return a matplotlib Axes or Figure, not {drawn!r:.60}")
    file = io.BytesIO()
    drawn.figure.savefig(file, format="png", facecolor="white")
    require("matplotlib.pyplot", "plots", "A slider").close(drawn.figure)
    return file.getvalue()


def _still(png: bytes, settings: str) -> str:
    return (
        f'<img src="data:image/png;base64,{base64.b64encode(png).decode()}" alt="The plot for {escape(settings)}">'
        f"<div>{escape(settings)}. Run this cell to move the sliders.</div>"
    )
