"""The first cell of a lesson: are the libraries that it uses installed?"""

from importlib.util import find_spec

from tfmini.errors import ArgumentError, MissingExtraError

# For each of tfmini's extras, the modules that lessons use, and what pip calls them.
EXTRAS = {
    "plots": {"matplotlib": "matplotlib"},
    "playground": {"ipywidgets": "ipywidgets", "anywidget": "anywidget"},
    "sklearn": {"sklearn": "scikit-learn"},
    "onnx": {"onnx": "onnx"},
}


def needs(*extras: str) -> None:
    """Stop a lesson in its first cell if it lacks any of these extras of tfmini, and say what to install."""
    missing: dict[str, str] = {}
    for extra in extras:
        if extra not in EXTRAS:
            raise ArgumentError.unknown("extra for lessons named", extra, EXTRAS)
        missing |= {library: extra for module, library in EXTRAS[extra].items() if not find_spec(module)}
    if missing:
        lacking = list(dict.fromkeys(missing.values()))
        raise MissingExtraError(
            f"This lesson needs tfmini's extra{'s' * (len(lacking) > 1)} [{','.join(lacking)}]. "
            f"Run this in a new cell, and then reload the page: %pip install {' '.join(missing)}"
        )
