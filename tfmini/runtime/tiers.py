"""The ways of running a graph, and which of them this installation has."""

import importlib
from functools import cache

from tfmini.errors import ArgumentError, MissingExtraError

TIERS = ("auto", "interpreter", "numpy", "native")


def checked_tier(tier: str) -> str:
    if tier not in TIERS:
        raise ArgumentError.unknown("tier", tier, TIERS)
    if tier == "native" and not has_native_tier():
        raise MissingExtraError(
            'tier="native" needs llvmlite 0.45 or later. That is installed with tfmini on the systems '
            'for which it has a wheel. Elsewhere, tier="auto" runs on NumPy'
        )
    return tier


@cache
def has_native_tier() -> bool:
    try:
        return importlib.import_module("llvmlite.binding").llvm_version_info >= (20,)
    except (ImportError, OSError):
        return False
