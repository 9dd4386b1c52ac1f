"""A picture that stands in for a widget wherever no kernel runs it: on GitHub, in an export, in a reopened notebook."""

from collections.abc import Callable
from typing import Any

# The still is an output of its own, after the widget's, since JupyterLab never falls back from a widget that it has
# lost. The first rule hides the still while the widget lives. The second hides JupyterLab's error once it does not.
_STILL = """<style>
body:has(.{live}:not(:empty)) .{still} {{ display: none }}
.jp-OutputArea-child:has(+ .jp-OutputArea-child .{still}):not(:has(.{live})) {{ display: none }}
</style><div class="{still}">{html}</div>"""


def display_with_still(widget: Any, html: str) -> Callable[[str], None]:
    """Show an ipywidget in a notebook, with `html` as its still. Returns a function that replaces the still."""
    from IPython.display import display, update_display

    live, still = f"tfmini-live-{widget.model_id}", f"tfmini-still-{widget.model_id}"

    def output(html: str) -> dict[str, str]:
        return {"text/html": _STILL.format(live=live, still=still, html=html), "text/plain": "<A still of the widget>"}

    widget.add_class(live)
    view = {"model_id": widget.model_id, "version_major": 2, "version_minor": 0}
    display({"application/vnd.jupyter.widget-view+json": view, "text/plain": ""}, raw=True)
    display(output(html), raw=True, display_id=still)
    return lambda html: update_display(output(html), raw=True, display_id=still)
