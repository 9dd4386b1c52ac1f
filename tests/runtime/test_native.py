"""The native tier: fused kernels against the interpreter on each kind of processor, bad input, and memory."""

import ctypes
import gc
import math
import mmap
import platform
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tfmini as tf
from tests.runtime.random_convolutions import convolution_and_pooling
from tests.tiers import agree, run

pytest.importorskip("llvmlite")
from llvmlite import binding

from tfmini.runtime import program, store
from tfmini.runtime.native import epochs
from tfmini.runtime.native.dispatch import linking, signals, steps
from tfmini.runtime.native.dispatch.linking import InParts, calls_in, cost_of
from tfmini.runtime.native.kernels import recurrence
from tfmini.runtime.native.llvm import jit

on_x86 = pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="runs x86 code")


class WideVectors(jit.Processor):
    """This processor, running kernels that are laid out for AVX-512."""

    vector_bytes, registers = 64, 32


TARGETS = {
    "host": jit.processor,
    "sse2": jit.processor._replace(cpu="x86-64", features=""),
    "wide": WideVectors(*jit.processor),
}


def kernels_of(session):
    return list(calls_in(session._store.reader.whole.linked.steps))


def random_rows_and_columns(seed):
    """Fetches and feeds of broadcasts, reductions, reshapes and products, in sizes around where kernels change."""
    rng = np.random.default_rng(seed)
    dtype = [np.float32, np.float64][seed % 2]
    a, b, c = (int(rng.choice(sizes)) for sizes in ([1, 2, 5, 16, 37], [1, 3, 8, 50], [1, 2, 4, 10, 16, 33, 64, 600]))
    feeds = {}

    def fed(*shape):
        feeds[node := tf.placeholder(dtype, shape)] = rng.uniform(-1, 1, shape).astype(dtype)
        return node

    def axes():
        return [0, 1, 2, 2, 2, (0, 1), (1, 2), (0, 2), None][rng.integers(9)]

    moves = [
        lambda x, y: tf.tanh(x + fed(*(rng.choice([1, size]) for size in (a, b, c)))),
        lambda x, y: x * y + 0.25,
        lambda x, y: tf.relu(x) - tf.reduce_mean(y * x, axes(), keepdims=True),
        lambda x, y: x - tf.reduce_max(tf.exp(y), axes(), keepdims=True),
        lambda x, y: y * tf.sqrt(abs(tf.reduce_min(x, axes(), keepdims=True)) + 1),
        lambda x, y: tf.softmax(x, int(rng.choice([0, 1, 2, 2]))),
        lambda x, y: tf.reshape(tf.reshape(x, [a * b, c]) - fed(a * b, 1), [a, b, c]),
        lambda x, y: tf.reshape(tf.reshape(x, [c, b, a]) * fed(a), [a, b, c]),
        lambda x, y: tf.reshape(tf.transpose(x, rng.permutation(3).tolist()) + 1, [a, b, c]),
        lambda x, y: tf.relu(x @ fed(c, c) / c + fed(c)) + y,
        lambda x, y: x[::-1] + y[:, :1],
        lambda x, y: tf.concat([x[..., c // 2 :] * 2, tf.exp(y[..., : c // 2])], 2),
        lambda x, y: tf.where(fed(b, c) > 0, x, -y),
    ]
    pool = [fed(a, b, c), fed(a, b, c)]
    for _ in range(8):
        pool.append(moves[rng.integers(len(moves))](pool[-1], pool[rng.integers(len(pool))]))
    totals = [tf.reduce_mean(pool[at], axes()) for at in rng.integers(len(pool), size=3)]
    exact = [tf.argmax(pool[0], int(rng.integers(3))), tf.reduce_sum(tf.cast(pool[1] > 0, tf.int32), axes())]
    return [pool[-1], *totals, *exact], feeds


@pytest.mark.parametrize(
    ("target", "seed"),
    [
        *(("host", seed) for seed in range(3)),
        *(pytest.param("host", seed, marks=pytest.mark.slow) for seed in range(3, 30)),
        *(pytest.param("sse2", seed, marks=[pytest.mark.slow, on_x86]) for seed in range(30, 40)),
        *(pytest.param("wide", seed, marks=pytest.mark.slow) for seed in range(40, 50)),
    ],
)
def test_fused_kernels_agree_with_the_interpreter(monkeypatch, target, seed):
    monkeypatch.setattr(jit, "processor", TARGETS[target])
    agree("native", *random_rows_and_columns(seed), runs=2, rtol=1e-9 if seed % 2 else 3e-4)


def random_loop(seed):
    """A recurrence whose step is made of random moves, with its gradients. Some batches do not divide into blocks."""
    rng = np.random.default_rng(seed)
    count, rows, width = (int(rng.choice(sizes)) for sizes in ([1, 2, 7], [1, 9, 17, 32], [1, 5, 16, 33]))
    x = tf.placeholder(tf.float64, [count, rows, width])
    weights, start = (tf.var(rng.normal(0, 0.3, [n, width])) for n in (width, rows))
    moves = [
        lambda h, other: h @ weights + other,
        lambda h, other: tf.softmax(h) * other,
        lambda h, other: h - tf.reduce_mean(other * h, int(rng.integers(2)), keepdims=True),
        lambda h, other: tf.concat([h[:, 1:], other[:, :1]], 1),
        lambda h, other: tf.where(other > 0, h, start),
    ]

    def step(states, item):
        pool = [*states, item, states[0] + item]
        for _ in range(3):
            pool.append(moves[rng.integers(len(moves))](pool[-1], pool[rng.integers(len(pool))]))
        return tf.tanh(pool[-1]), pool[rng.integers(len(pool))]

    first, second = tf.scan(step, x, (start, x[0]), reverse=bool(rng.integers(2)))
    slopes = tf.gradients(tf.reduce_sum(first * second[-1]), [x, weights, start])
    return [first, *(slope for slope in slopes if slope is not None)], {x: rng.normal(size=x.shape)}


def fenced(shape, dtype, at_the_end):
    """An array full of NaN, which ends or begins at a page that may not be touched."""
    size, page = math.prod(shape) * dtype.itemsize, mmap.PAGESIZE
    room = -(-size // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    memory[...] = 255
    for fence in (0, page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), ctypes.c_size_t(page), 0) == 0
    return memory[page + (room - size) * at_the_end :][:size].view(dtype).reshape(shape)


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("make", [random_rows_and_columns, convolution_and_pooling, random_loop])
@pytest.mark.parametrize("seed", [101, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(102, 108))])
def test_kernels_stay_inside_their_arrays_and_read_nothing_that_is_unset(monkeypatch, make, seed):
    monkeypatch.setattr(jit, "processor", TARGETS["wide" if seed % 4 < 2 else "host"])
    for module in (store, program, linking, steps, recurrence):
        monkeypatch.setattr(module, "aligned", lambda shape, dtype: fenced(shape, dtype, seed % 3 > 0))
    fetches, feeds = make(seed)
    for node, values in feeds.items():
        feeds[node] = fenced(values.shape, values.dtype, seed % 3 > 0)
        feeds[node][...] = values
    agree("native", fetches, feeds, runs=2, rtol=1e-3)


def training_step(rows=6):
    tf.set_random_seed(0)
    x, y = tf.placeholder(shape=[None, 20]), tf.placeholder(tf.int32, [None])
    logits = tf.dense(tf.dropout(tf.dense(x, 40, "tanh"), 0.1), 10)
    loss = tf.reduce_mean(tf.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))
    rng = np.random.default_rng(0)
    return [loss, tf.Adam().minimize(loss)], {x: rng.normal(size=(rows, 20)), y: rng.integers(10, size=rows)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "instruction"),
    [
        (jit.Processor("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx,+avx512f"), "zmm"),
        (jit.Processor("x86_64-pc-windows-msvc", "haswell", "+avx"), "ymm"),
        (jit.Processor("arm64-apple-darwin", "apple-m1", "+neon"), "fmla.4s"),
    ],
)
def test_kernels_compile_for_other_processors(monkeypatch, target, instruction):
    from tfmini.runtime.native.dispatch import dispatcher, entry, threads

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    session, (fetches, feeds) = tf.Session(tier="native"), training_step()
    monkeypatch.setattr(jit, "processor", TARGETS["wide"] if "zmm" in instruction else jit.processor)
    session.run(fetches, feeds)
    sources = {call.source.replace("@kernel", f"@k{at}") for at, call in enumerate(kernels_of(session))}
    monkeypatch.setattr(jit, "processor", target)
    pool = threads.Pool()
    runner = dispatcher._print_run(pool)
    sources |= {function.source for function in (*pool.functions, runner, entry.print_entry(runner))}
    assert jit.object_code([*sources])
    assert instruction in target.machine().emit_assembly(binding.parse_assembly(jit.joined([*sources])))


def test_a_softmax_is_one_kernel_and_equal_layers_share_theirs():
    x, session = tf.placeholder(shape=[64, 16]), tf.Session(tier="native")
    session.run(tf.softmax(x), {x: np.zeros((64, 16))})
    assert len(kernels_of(session)) == 1
    y = x
    for _ in range(5):
        y = tf.dense(y, 16, "relu")
    session.run(y, {x: np.zeros((64, 16))})
    assert len(kernels_of(session)) == 5
    assert len({call.source for call in kernels_of(session)}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(7, 3), (5, 41), (3, 700), (900, 2)])
def test_reductions_keep_nan_and_infinity_in_any_place(shape):
    rng, x = np.random.default_rng(0), tf.placeholder(shape=shape)
    fetches = [f(x, axis) for f in (tf.reduce_max, tf.reduce_min, tf.reduce_sum, tf.argmax) for axis in (0, 1)]
    plain, native = tf.Session(tier="interpreter"), tf.Session(tier="native")
    for _ in range(20):
        values = rng.integers(-3, 4, shape).astype("f")
        values.flat[rng.integers(values.size, size=4)] = rng.choice([np.nan, np.inf, -np.inf], 4)
        for got, want in zip(native.run(fetches, {x: values}), plain.run(fetches, {x: values}), strict=True):
            assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("real", ["float32", "float64"])
def test_floats_become_the_integers_that_numpy_makes_of_them(real):
    values = np.array([0.9, 1.5, 2**24 + 1, 2**31 - 1, 2**31, 2**31 + 1, 2**62, 2**63, 1e30, np.inf, np.nan], real)
    x, session, values = tf.placeholder(real, [22]), tf.Session(tier="native"), np.concatenate([values, -values])

    def unchecked_cast(whole):
        return tf.op(returns=np.dtype(whole), pure=True)(lambda x: x.astype(whole))(x)

    results = session.run([unchecked_cast("int32"), unchecked_cast("int64")], {x: values})
    assert kernels_of(session)
    with np.errstate(invalid="ignore"):
        for got, whole in zip(results, ["int32", "int64"], strict=True):
            assert_array_equal(got, values.astype(whole), strict=True)


@pytest.mark.parametrize("bad", [50, -51, 2**40, 2**63 - 1, -(2**63)])
def test_an_index_out_of_range_is_an_error_and_writes_nothing(bad):
    table, rows = tf.var(np.ones((50, 8), "f")), tf.placeholder(tf.int64, [None])
    step, session = tf.SGD(0.5).minimize(tf.reduce_sum(tf.gather(table, rows))), tf.Session(tier="native")
    session.run(step, {rows: [1, 2, 3]})
    with pytest.raises(IndexError):
        session.run(step, {rows: [1, bad, 3]})
    assert session.run(table).sum() == 400 - 12


@pytest.mark.slow
def test_empty_batches():
    tf.set_random_seed(0)
    x = tf.placeholder(shape=[None, 3])
    y = tf.softmax(tf.dense(x, 4, "relu"))
    agree("native", [y, tf.reduce_sum(y, 0), *tf.gradients(y, tf.get_default_graph().variables)], {x: np.ones((0, 3))})


@pytest.mark.slow
def test_more_elements_than_32_bits_can_count(monkeypatch):
    x, rows, session = tf.placeholder(tf.bool, [None, None]), tf.placeholder(tf.int32, [2]), tf.Session(tier="native")
    table = np.zeros((50_000, 50_000), bool)  # the system gives it memory only where it is written
    table[-1, -3:] = table[0, 0] = True
    monkeypatch.setattr(session._runner, "interpret", None)
    counts = tf.reduce_sum(tf.cast(tf.gather(x, rows), tf.int32), 1)
    assert session.run(counts, {x: table, rows: [49_999, 0]}).tolist() == [3, 1]


def test_results_are_the_callers_own_and_feeds_may_be_strided():
    x, session = tf.placeholder(shape=[None, 100]), tf.Session(tier="native")
    doubled, values = 2 * x, np.arange(20_000, dtype="f").reshape(200, 100)
    fetches = [doubled, tf.reshape(doubled, [-1]), x + 1, tf.pad(x, [[1, 0], [0, 0]])]
    feeds = [values[:100], values[::2], values[:100].T, np.broadcast_to(values[0], (100, 100))]
    for feed, results in zip(feeds, [session.run(fetches, {x: feed}) for feed in feeds], strict=True):
        for got, want in zip(
            results, [2 * feed, 2 * feed.ravel(), feed + 1, np.pad(feed, [[1, 0], [0, 0]])], strict=True
        ):
            assert_array_equal(got, want)
        assert not np.shares_memory(results[0], results[1])


@pytest.mark.parametrize(("tier", "steps_in_a_call"), [("numpy", 1), *(("native", steps) for steps in (1, 2, 3, 7))])
def test_epochs_in_several_calls_on_bytes(monkeypatch, tier, steps_in_a_call):
    monkeypatch.setattr(epochs, "_CYCLES_PER_STEP", epochs.CYCLES_TO_CTRL_C / (steps_in_a_call + 0.5))
    x, session = tf.placeholder(shape=[None, 3]), tf.Session(tier=tier)
    data, order = (
        np.arange(226, 256, dtype=np.uint8).reshape(10, 3),
        np.random.default_rng(0).integers(10, size=(5, 10)),
    )
    (totals,) = session.run_batches([tf.reduce_sum(x)], {x: data}, order, 4)
    assert_array_equal(totals, np.add.reduceat(data.sum(1)[order], [0, 4, 8], axis=1))


@pytest.mark.parametrize("reverse", [False, True])
def test_long_work_is_cut_into_slices_between_which_ctrl_c_is_answered(monkeypatch, reverse):
    """A worker cannot ask about signals, so no step that threads share may be long."""
    monkeypatch.setattr(signals, "CYCLES_TO_CTRL_C", 5000)
    monkeypatch.setattr(signals.dispatcher().pool, "usable", 1)
    rng, x = np.random.default_rng(0), tf.placeholder(shape=[97, 17, 24])
    weights = tf.var(rng.normal(0, 0.2, (24, 24)).astype("f"))
    states = tf.scan(lambda h, item: tf.tanh(h @ weights + item), x, tf.zeros([17, 24]), reverse=reverse)
    fetches, feeds = [states @ tf.tile(weights, [1, 4])], {x: rng.normal(size=x.shape)}
    agree("native", fetches, feeds, runs=1)

    session = tf.Session(tier="native")
    session.run(fetches, feeds)
    listed = session._store.reader.whole.linked.steps
    loops = [step for step in listed if isinstance(step, InParts)]
    products = [step for step in listed if getattr(step, "name", "") == "product"]
    assert min(len(loops), len(products)) > 5
    assert max(cost_of([step]) for step in loops + products) < cost_of(listed) / 10


def test_machine_code_is_freed_with_its_session():
    x, session = tf.placeholder(shape=[123]), tf.Session(tier="native")
    session.run(x * 0.321, {x: np.ones(123)})
    (code,) = jit.compile_kernels([call.source for call in kernels_of(session)])
    engine = weakref.ref(code.engine)
    del code
    session.close()
    gc.collect()
    assert engine() is None


def test_a_large_run_is_compiled_without_being_interpreted(monkeypatch):
    x, session = tf.placeholder(shape=[None, 1]), tf.Session()
    distances, values = tf.reduce_mean(abs(x - tf.reshape(x[:500], [1, -1])), 1), np.linspace(0, 1, 2**21, dtype="f")
    monkeypatch.setattr(session._runner, "interpret", None)
    got = session.run(distances[:: 2**19], {x: values[:, None]})
    assert session.last_tier == "native"
    assert_allclose(got, abs(values[:: 2**19, None] - values[:500]).mean(1), 1e-5)


@pytest.mark.slow
def test_a_convolutional_network_trains_natively_from_its_first_step(monkeypatch):
    x, kernels = tf.placeholder(shape=[256, 28, 28, 1]), tf.var(np.ones((5, 5, 1, 4), "f"))
    session, step = tf.Session(), tf.SGD(1.0).minimize(tf.reduce_mean(tf.conv2d(x, kernels) * [1, 2, 3, 4]))
    session.run(kernels)
    monkeypatch.setattr(session._runner, "interpret", None)
    session.run(step, {x: np.ones(x.shape, "f")})
    assert session.last_tier == "native"
    assert_allclose(session.snapshot()[kernels][0, 0, 0], [0.75, 0.5, 0.25, 0], atol=1e-5)


def test_mistakes_in_a_large_run_are_still_explained():
    x, y, rows = tf.placeholder(), tf.placeholder(), tf.placeholder(tf.int32)
    session, large = tf.Session(tier="native"), np.zeros(2**18, "f")
    with pytest.raises(tf.Error, match="add"):
        session.run(x + y, {x: large, y: large[1:]})
    with pytest.raises(tf.Error, match="column"):
        session.run(x + y, {x: large, y: large[:2, None]})
    with pytest.raises(IndexError, match="gather"):
        session.run(tf.gather(x, rows), {x: large, rows: [2**18]})


def test_the_source_names_the_nodes_and_is_llvm_ir():
    x = tf.placeholder(shape=[4, 8], name="x")
    y = tf.sqrt(x, name="root\n}")
    source = tf.Session().source(y, {x: np.ones((4, 8))}, stage="native")
    assert ";                for 'root\\n}'" in source
    assert [function.name for function in binding.parse_assembly(source).functions if not function.is_declaration] == [
        "kernel1"
    ]
    assert run("native", y, {x: np.full((4, 8), 9)}).sum() == 96
