"""A picture with sliders. Its output also holds a still, for readers who have no kernel."""

import base64
import inspect
import io
from collections.abc import Callable, Iterable
from html import escape
from typing import Any


def sliders(draw: Callable[..., Any], **choices: Iterable[Any]) -> None:
    """Show the figure of the matplotlib Axes that `draw` returns, with a slider for each argument in `choices`.

    Each slider starts at its argument's default.
    """
    import ipywidgets
    from IPython.display import display

    defaults = inspect.signature(draw).parameters
    controls = {name: _slider(name, list(values), defaults[name].default) for name, values in choices.items()}
    image, fault = ipywidgets.Image(layout={"max_width": "100%", "align_self": "flex-start"}), ipywidgets.HTML()

    def redraw() -> None:
        image.value = _png(draw(**{name: control.value for name, control in controls.items()}))

    def moved(_: object) -> None:
        fault.value = ""
        try:
            redraw()
        except Exception as error:  # a widget's callback has no cell to fail in
            fault.value = f"<pre>{escape(f'{type(error).__name__}: {error}')}</pre>"

    redraw()
    for control in controls.values():
        control.observe(moved, "value")
    still = {"image/png": base64.b64encode(image.value).decode()}
    live = ipywidgets.VBox([*controls.values(), image, fault])._repr_mimebundle_()
    display(live | still | {"text/plain": f"Run this cell for sliders: {', '.join(controls)}"}, raw=True)


def _slider(name: str, values: list[Any], start: Any) -> Any:
    import ipywidgets

    options = [(value if isinstance(value, str) else f"{value:g}", value) for value in values]
    looks = {"style": {"description_width": "7em"}, "layout": {"width": "32em", "max_width": "95%"}}
    # A picture that takes a moment to draw must not queue up every position that the handle passes.
    return ipywidgets.SelectionSlider(options=options, value=start, description=name, continuous_update=False, **looks)


def _png(drawn: Any) -> bytes:
    import matplotlib.pyplot as plt

    file = io.BytesIO()
    drawn.figure.savefig(file, format="png", facecolor="white")
    plt.close(drawn.figure)
    return file.getvalue()
