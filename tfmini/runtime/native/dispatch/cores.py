"""How many threads to use."""

import contextlib
import math
import os
from pathlib import Path

_MOST = 32  # handing out a kernel takes time in proportion to the threads
_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_QUOTAS = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # in the two versions of Linux's cgroups


def thread_count() -> int:
    """The cores that this process may use, or fewer if one of the usual settings says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    settings = (os.environ.get(name, "").split(",")[0].strip() for name in _SETTINGS)
    asked = next((int(text) for text in settings if text.isdecimal() and int(text)), _MOST)
    return min(cores, asked, _container_quota(), _MOST)


def _container_quota() -> int:
    """A container may see every core of its host, and be given the time of only a few."""
    for names in _QUOTAS:
        with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
            quota, period = map(int, " ".join(Path("/sys/fs/cgroup", name).read_text() for name in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return _MOST
