"""The native kernels for products and nests: for each kind of vector, with every array next to a forbidden page."""

import ctypes
import itertools
import math
import mmap
import sys

import numpy as np
import pytest

import tfmini as tf
from tests.runtime.random_convolutions import assert_as_interpreted, convolution_and_pooling
from tfmini.runtime import store

pytest.importorskip("llvmlite")
from tfmini.runtime.native.llvm import jit
from tfmini.runtime.native.products import blocks
from tfmini.runtime.native.products.axes import Axis, is_separable

pytestmark = pytest.mark.slow
VECTORS = [(32, 16), (64, 32), (16, 16), (16, 32)]  # the bytes and registers of AVX2, AVX-512, SSE2 and NEON


def fenced(shape, dtype, at_end):
    """An array that ends, or starts, where touching memory stops the process. It is full of NaN."""
    size, page = math.prod(shape) * dtype.itemsize, mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + -size % page + 2 * page), np.uint8)
    memory[...] = 255
    for fence in (memory[:page], memory[-page:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), ctypes.c_size_t(page), 0) == 0
    start = len(memory) - page - size if at_end else page
    return memory[start : start + size].view(dtype).reshape(shape)


@pytest.fixture
def on_machine(monkeypatch):
    """Plan for one of the VECTORS. LLVM makes vectors of any width from the host's own."""
    if sys.platform == "win32":
        pytest.skip("needs mprotect")
    tf.Session(tier="native").run(-(x := tf.placeholder(tf.float32)), {x: 1})  # the threads' own memory is not fenced
    usual = store.aligned

    def choose(seed):
        vector_bytes, registers = VECTORS[seed % 4]
        kind = type("Target", (jit.Processor,), {"vector_bytes": vector_bytes, "registers": registers})
        monkeypatch.setattr(jit, "processor", kind(*jit.processor))
        for name, module in list(sys.modules.items()):
            if name.startswith("tfmini.") and getattr(module, "aligned", None) is usual:
                monkeypatch.setattr(module, "aligned", lambda shape, dtype: fenced(shape, dtype, seed % 3))
        return lambda array: copied(fenced(array.shape, array.dtype, seed % 3), array)

    return choose


def copied(target, source):
    target[...] = source
    return target


@pytest.fixture(params=["usual", "tiny"])
def caches(request, monkeypatch):
    """With tiny limits, small arrays are cut into blocks and tasks, and packed, as large ones are."""
    limits = {"_PANEL_BYTES": 1024, "_PANEL_WIDTH": 24, "FAR_BYTES": 2048, "_TASK_CYCLES": 50}
    for name, limit in (
        limits | {"_ROWS_PER_COPY": 7, "_ROWS_TO_PACK": 3, "_MOST_UNFINISHED": 300, "_FEW_TERMS": 5}
    ).items():
        if request.param == "tiny":
            monkeypatch.setattr(blocks, name, limit)
    return 1000 * (request.param == "tiny")


@pytest.mark.parametrize("seed", range(16))
def test_random_convolutions(seed, on_machine, caches):
    fence = on_machine(seed)
    fetches, feeds = convolution_and_pooling(seed + caches)
    assert_as_interpreted("native", fetches, {node: fence(array) for node, array in feeds.items()})


@pytest.mark.parametrize("seed", range(12))
def test_random_products_are_exact_on_whole_numbers(seed, on_machine, caches):
    fence, random = on_machine(seed), np.random.default_rng(seed + caches)
    fetches, feeds, wanted = [], {}, []
    for turn_a, turn_b in itertools.product([False, True], repeat=2):
        m, k, n = (int(random.choice([1, 2, 3, 7, 8, 16, 23, 50, 97, 160])) for _ in range(3))
        batch, dtype = [[], [], [3], [2, 5]][random.integers(4)], [np.float32, np.float64][random.integers(2)]
        k *= 1 if batch or random.random() < 0.7 else 26
        a, b, bias = (random.integers(-3, 4, shape) for shape in ([*batch, m, k], [*batch[1:], k, n], [n]))
        arrays = [a.mT if turn_a else a, b.mT if turn_b else b, bias]
        left, right, offset = nodes = [tf.placeholder(dtype, array.shape) for array in arrays]
        feeds |= {node: fence(array.astype(dtype)) for node, array in zip(nodes, arrays, strict=True)}
        fetches.append(tf.relu(tf.matmul(left, right, transpose_a=turn_a, transpose_b=turn_b) + offset))
        wanted.append(np.maximum(a @ b + bias, 0).astype(dtype))
    session = tf.Session(tier="native")
    for got, want in zip(session.run(fetches, feeds), wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
    assert session.last_tier == "native"


@pytest.mark.parametrize("seed", range(4))
def test_products_read_slices_reversals_and_broadcasts_as_they_lie(seed, on_machine, caches):
    fence, random = on_machine(seed), np.random.default_rng(seed + caches)
    x, values = tf.placeholder(tf.float32, [80, 90]), random.integers(-3, 4, (80, 90)).astype(np.float32)

    def view(rows, columns):
        is_turned, repeats = random.random() < 0.4, random.random(2) < 0.15
        shape = (columns, rows) if is_turned else (rows, columns)
        ends = [1 if repeated else length for length, repeated in zip(shape, repeats, strict=True)]
        steps = random.choice([1, 1, 2, -1], 2).tolist()
        key = tuple(
            slice(n - 1, None, -1) if step < 0 else slice(0, n * step, step)
            for n, step in zip(ends, steps, strict=True)
        )
        node, array = tf.broadcast_to(x[key], shape), np.broadcast_to(values[key], shape)
        return (tf.transpose(node), array.T) if is_turned else (node, array)

    pairs = [(view(m, k), view(k, n)) for m, k, n in random.choice([1, 5, 16, 37], (5, 3)).tolist()]
    results = tf.Session(tier="native").run([a @ b for (a, _), (b, _) in pairs], {x: fence(values)})
    for got, ((_, a), (_, b)) in zip(results, pairs, strict=True):
        np.testing.assert_array_equal(got, a @ b, strict=True)


def test_threads_share_only_axes_whose_indices_never_meet():
    random, shared = np.random.default_rng(0), 0
    for _ in range(2000):
        axes = [Axis(int(random.integers(2, 5)), (int(random.choice([1, 2, 3, 4, 8, 12, 24, 48])),)) for _ in "abc"]
        places = sum(np.ix_(*(np.arange(axis.length) * axis.steps[0] for axis in axes)))
        if is_separable(axes, 0):
            shared += 1
            assert sum(len(np.unique(part)) for part in places) == len(np.unique(places))
    assert shared > 200
