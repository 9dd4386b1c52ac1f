"""Optional libraries, imported when a feature first needs them."""

import importlib
from types import ModuleType

from tfmini.errors import MissingExtraError


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import `module`, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module}, which cannot be imported ({error}). "
            f'In tfmini\'s folder, run: pip install ".[{extra}]"'
        ) from error
