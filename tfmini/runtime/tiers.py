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
            'tier="native" needs llvmlite 0.45 or later, and permission to run the code that it makes. '
            'llvmlite is installed with tfmini where it has a wheel. Elsewhere, tier="auto" runs on NumPy'
        )
    return tier


@cache
def has_native_tier() -> bool:
    try:
        binding = importlib.import_module("llvmlite.binding")
        binding.check_jit_execution()  # a hardened system may forbid running code that was made in memory
    except (ImportError, OSError):
        return False
    return binding.llvm_version_info >= (20,)
