"""What the view offers for each setting. A keyword or a URL may give other values, within the limits."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from tfmini.draw.playground.settings import MOST_LAYERS, MOST_UNITS, OPTIMIZERS, Settings, as_text

Options = dict[str, str]  # from the text in a URL to the words that are shown


def _numbers(*values: float) -> Options:
    return {as_text(value): f"{value:g}" for value in values}


def _plain(names: Iterable[str]) -> Options:
    return {name: name.replace("_", " ") for name in names}


# name: (group, label, options)
_CONTROLS: dict[str, tuple[str, str, Options]] = {
    "data": ("Data", "Data", {}),
    "n": ("Data", "Points", _numbers(20, 30, 50, 100, 150, 200, 300, 500, 1000)),
    "noise": ("Data", "Noise", _numbers(0, 0.03, 0.05, 0.1, 0.2, 0.5, 1)),
    "validation_split": ("Data", "Held out", {"0": "none", "0.1": "10%", "0.25": "25%", "0.5": "50%"}),
    "scale": ("Data", "Scaling", {"none": "none", "standard": "standard", "unit": "0 to 1", "symmetric": "−1 to 1"}),
    "activation": ("Network", "Activation", _plain(["relu", "tanh", "sigmoid", "leaky_relu", "elu", "gelu", "linear"])),
    "seed": ("Network", "Seed", _numbers(*range(10))),
    "optimizer": ("Training", "Optimiser", {name: kind.__name__ for name, kind in OPTIMIZERS.items()}),
    "learning_rate": ("Training", "Rate", _numbers(0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100)),
    "batch_size": ("Training", "Batch", _numbers(1, 4, 8, 16, 32, 64, 128, 512) | {"none": "all"}),
    "l2": ("Training", "L2", _numbers(0, 0.00001, 0.0001, 0.001, 0.003, 0.01, 0.03, 0.1)),
    "dropout": ("Training", "Dropout", _numbers(0, 0.05, 0.1, 0.2, 0.3, 0.5)),
    "theme": ("View", "Theme", {"auto": "auto", "lecture": "light", "dark": "dark", "high_contrast": "projector"}),
}


def controls(
    settings: Settings, fixed: Collection[str], own: dict[str, Options], features: Sequence[str], outputs: Sequence[str]
) -> dict[str, Any]:
    """A menu for each setting that is not `fixed`. `own` has the options that depend on the user's data and network."""
    texts, menus = settings.texts(), []
    tables = dict(_CONTROLS)
    if len(outputs) > 1:
        tables["output_shown"] = ("Plot", "Output", {str(at): name for at, name in enumerate(outputs)})
    for name, (group, label, options) in tables.items():
        if name not in fixed:
            options = own.get(name, {}) | options
            options.setdefault(texts[name], texts[name])
            menus.append({"name": name, "group": group, "label": label, "options": list(options.items())})
    layers = None if "hidden" in fixed else {"most": MOST_LAYERS, "widest": MOST_UNITS}
    return {"menus": menus, "values": texts, "layers": layers, "features": features if len(features) > 2 else []}
