"""Optional libraries, imported when a feature first needs them."""

import importlib
from types import ModuleType

from tfmini.errors import MissingExtraError

_PIP_NAMES = {"PIL": "pillow", "pptx": "python-pptx", "sklearn": "scikit-learn"}


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise MissingExtraError(
            f"{purpose} needs {module}, which cannot be imported ({error}). "
            f'Run: pip install {_PIP_NAMES.get(library, library)}   (or in tfmini\'s folder: pip install ".[{extra}]")'
        ) from error
