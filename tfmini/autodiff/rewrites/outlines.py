"""A quick look before matching. A graph has many nodes but few outlines, and most outlines rule out every pattern."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tfmini.autodiff.rewrites.spellings import COMMUTATIVE, FILLERS, SPELLINGS, passes_on, split
from tfmini.autodiff.rewrites.terms import BOTH, Form, Rule, Term
from tfmini.graph import OPS, Node, Op

DEPTH = 4
# An op and the outlines of its inputs; for a constant, the op and its number; and None where the look ends.
Outline = tuple[Any, ...] | None


def outline(subject: Any, depth: int = DEPTH) -> Outline:
    """The top few ops of a subject."""
    head, parts = split(subject)
    if not isinstance(head, Op) or (isinstance(subject, Node) and passes_on(subject) is not None):
        return None
    if isinstance(subject, Node) and subject.forward is not None:
        return (OPS["placeholder"],)  # a gradient has twins of its own, so it is taken as it is
    if head.key == "constant":
        value = subject.attrs["value"]
        return head, _telling(value.item(0)) if value.size else None
    return (head, *[outline(part, depth - 1) if depth > 1 else None for part in parts])


def _telling(number: Any) -> Any:
    """The numbers that tell spellings apart. All others look alike."""
    return number if number in (-1, 0, 0.5, 1, 2) else None


@lru_cache(4096)
def rules_for(form: Form, top: Outline) -> list[Rule]:
    """The rules of `form` that a subject with this outline might fit."""
    return [rule for rule in form.rules if _might_fit(rule[0], top)]


def _might_fit(pattern: Any, top: Outline) -> bool:
    if top is None:
        return True
    op, *parts = top
    if not isinstance(pattern, Term):
        return op.key in FILLERS or (op.key == "constant" and parts[0] == _telling(pattern))
    head = pattern.head
    if isinstance(head, str):
        return True
    if isinstance(head, Form):
        return bool(rules_for(head, top))
    if head is BOTH:
        return all(_might_fit(part, top) for part in pattern.parts)
    if not isinstance(head, Op):
        return head.admits(op) and _all_might_fit(pattern.parts, parts)
    for spelling, usual in [(pattern, None), *SPELLINGS.get(head, ())]:
        orders = [] if spelling.head is not op else [parts, parts[::-1]] if op in COMMUTATIVE else [parts]
        for order in orders:
            if _all_might_fit(spelling.parts, order):
                letters = dict(zip(spelling.parts, order, strict=True))
                if usual is None or _all_might_fit(pattern.parts, [_known(part, letters) for part in usual.parts]):
                    return True
    return False


def _all_might_fit(patterns: Sequence[Any], outlines: Sequence[Outline]) -> bool:
    if len(patterns) == 2 and patterns[0] is patterns[1] and len({top[0] for top in outlines if top}) > 1:
        return False  # a * a
    return all(map(_might_fit, patterns, outlines))


def _known(part: Any, letters: dict[Any, Outline]) -> Outline:
    return letters.get(part) if isinstance(part, Term) else (OPS["constant"], part)
