"""Checks of the arguments that all pictures share."""

from collections.abc import Collection, Iterable, Mapping

from tfmini.errors import ArgumentError
from tfmini.runtime import Session


def check_sources(session: object, feed_dict: object) -> None:
    """Both are easily given an observation by mistake."""
    if not isinstance(session, Session | None):
        raise ArgumentError(f"expected a Session, not {session!r:.60}; values go in inputs= or feed_dict=")
    if not isinstance(feed_dict, Mapping | None):
        raise ArgumentError(f"feed_dict maps nodes to values, but it is {feed_dict!r:.60}; one input goes in inputs=")


def one_of(argument: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ArgumentError(f"{argument} takes {', '.join(repr(one) for one in choices if one)}, not {value!r:.60}")


def any_of(argument: str, given: Iterable[str], choices: Collection[str]) -> frozenset[str]:
    """One of the words, or a list of them."""
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for value in listed:
        one_of(argument, value, choices)
    return frozenset(map(str, listed))


def check_shapes(shapes: object) -> None:
    if shapes not in (False, True, None, "numbers", "letters"):
        raise ArgumentError(f'shapes must be "numbers", "letters", True or False, not {shapes!r}')
