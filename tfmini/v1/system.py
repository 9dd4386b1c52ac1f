"""`tf.gfile` and `tf.logging`: Python's own files and logging, under TensorFlow's names."""

import glob
import logging as python_logging
import os
import shutil
from functools import partial
from typing import IO, Any

from tfmini.v1.framework.namespaces import namespace


def _open(name: str, mode: str = "r") -> IO[Any]:
    return open(name, mode, encoding=None if "b" in mode else "utf-8")


def _copy(source: str, target: str, overwrite: bool = False) -> None:
    with open(source, "rb") as old, open(target, "wb" if overwrite else "xb") as new:
        shutil.copyfileobj(old, new)


_FILES = [  # the older name, the newer one, and what they do
    ("Exists", "exists", os.path.exists),
    ("IsDirectory", "isdir", os.path.isdir),
    ("MakeDirs", "makedirs", partial(os.makedirs, exist_ok=True)),
    ("MkDir", "mkdir", partial(os.makedirs, exist_ok=True)),
    ("ListDirectory", "listdir", os.listdir),
    ("Glob", "glob", glob.glob),
    ("Walk", "walk", os.walk),
    ("Copy", "copy", _copy),
    ("Remove", "remove", os.remove),
    ("DeleteRecursively", "rmtree", shutil.rmtree),
    ("Open", "GFile", _open),
    ("FastGFile", "GFile", _open),
]
gfile = namespace("tf.gfile", **{name: function for *names, function in _FILES for name in names})

_logger = python_logging.getLogger("tfmini.v1")
_handler = python_logging.StreamHandler()
_handler.setFormatter(python_logging.Formatter("%(levelname)s:tensorflow:%(message)s"))
_logger.addHandler(_handler)
_logger.propagate = False


def get_logger() -> python_logging.Logger:
    """The logger of `tf.logging`."""
    return _logger


logging = namespace(
    "tf.logging",
    *(_logger.debug, _logger.info, _logger.warning, _logger.error, _logger.log),
    warn=_logger.warning,
    fatal=_logger.critical,
    set_verbosity=_logger.setLevel,
    get_verbosity=_logger.getEffectiveLevel,
    **{level: getattr(python_logging, level) for level in ("DEBUG", "INFO", "WARN", "ERROR", "FATAL")},
)
