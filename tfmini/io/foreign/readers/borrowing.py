"""Leaving a model, and the process around it, as they were before the model was run."""

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """Put back the global generators of Python and NumPy."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def keeping_attributes(objects: Iterable[Any]) -> Iterator[None]:
    """Put back the attributes of these objects, and the items of those that are lists or dicts.

    Running a model changes more than it seems to: `self.calls += 1` and `self.seen.append(x)` are common in a forward.
    """
    containers = [each for one in objects for each in (vars(one), *vars(one).values()) if isinstance(each, list | dict)]
    saved = [[*each.items()] if isinstance(each, dict) else [*each] for each in containers]
    try:
        yield
    finally:
        for container, items in zip(containers, saved, strict=True):
            if isinstance(container, list):
                if [*map(id, container)] != [*map(id, items)]:
                    container[:] = items
            elif [(key, id(value)) for key, value in container.items()] != [(key, id(value)) for key, value in items]:
                container.clear()
                container.update(dict(items))
