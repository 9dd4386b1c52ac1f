"""Compiled programs against the interpreter, on the cases that the compiler's own passes make risky."""

import cProfile
import signal
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tfmini as tf
from tests.tiers import agree, run
from tfmini.runtime import cache


def network(sizes, dtype=tf.float32):
    tf.set_random_seed(0)
    x, y = tf.placeholder(dtype, [None, sizes[0]], name="x"), tf.placeholder(dtype, [None, sizes[-1]], name="y")
    out = x
    for units in sizes[1:]:
        out = tf.dense(out, units, "tanh")
    return x, y, tf.reduce_mean(tf.square(out - y))


@pytest.mark.parametrize("side", [1, 3, 40, 210])
@pytest.mark.parametrize("seed", range(6))
def test_random_updates_of_variables_by_each_other(compiled, side, seed):
    rng = np.random.default_rng([seed, side])
    variables = [tf.var(rng.uniform(-1, 1, (side, side))) for _ in range(4)]
    x = tf.placeholder(tf.float64, [side, side])
    moves = [
        lambda a, b: a * 0.5 + b,
        lambda a, b: a * b,
        lambda a, b: a - 0.25 * b,
        lambda a, b: a.T,
        lambda a, b: a[::-1],
        lambda a, b: a + b[0],
        lambda a, b: tf.tanh(a),
        lambda a, b: a - tf.reduce_mean(b),
        lambda a, b: a - tf.reduce_max(b, 1, keepdims=True),
        lambda a, b: a @ b / side,
        lambda a, b: tf.where(a > 0.1, a, b),
        lambda a, b: tf.concat([a[1:], b[:1]], 0),
    ]
    pool = [*variables, x]
    for _ in range(12):
        pool.append(moves[rng.integers(len(moves))](*(pool[at] for at in rng.integers(len(pool), size=2))))
    picks = [pool[at] for at in rng.integers(len(pool), size=7)]
    shared = moves[rng.integers(3)]  # one formula for several variables, as in an optimiser
    updates = [
        tf.assign(v, shared(v, pick) if rng.random() < 0.6 else pick) for v, pick in zip(variables, picks, strict=False)
    ]
    feeds = {x: np.asfortranarray(rng.uniform(-1, 1, (side, side)))}
    agree(compiled, [*updates, *picks[4:], variables[0]], feeds, rtol=1e-8)


@pytest.mark.parametrize("optimizer", [tf.SGD, tf.Momentum, tf.Adagrad, tf.RMSProp, tf.Adam])
@pytest.mark.parametrize(("sizes", "rows"), [([2, 2, 1], 1), ([3, 5, 1, 2], 7), ([300, 150, 3], 300)])
def test_training_steps(compiled, optimizer, sizes, rows):
    x, y, loss = network(sizes, tf.float64)
    loss += tf.l2_penalty(loss, 1e-3)
    rng = np.random.default_rng(0)
    feeds = {x: rng.normal(size=(rows, sizes[0])), y: rng.normal(size=(rows, sizes[-1]))}
    agree(compiled, [loss, optimizer(0.01).minimize(loss)], feeds, rtol=1e-7)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products_of_every_layout(compiled, dtype):
    rng, feeds, products = np.random.default_rng(1), {}, []
    for m, k, n in [*rng.choice([1, 2, 3, 7, 10, 16, 37], (10, 3)), (130, 90, 100), (1, 1100, 1000), (2, 600, 3)]:
        for turn_a, turn_b in np.ndindex(2, 2):
            a, b = tf.placeholder(dtype), tf.placeholder(dtype)
            feeds |= {
                a: rng.integers(-3, 4, (k, m) if turn_a else (m, k)),
                b: rng.integers(-3, 4, (n, k) if turn_b else (k, n)),
            }
            products.append(tf.matmul(a, b, transpose_a=bool(turn_a), transpose_b=bool(turn_b)))
    agree(compiled, products, feeds, runs=1, rtol=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_are_accurate_over_the_whole_range(compiled, dtype):
    limits = np.finfo(dtype)
    spread = np.geomspace(float(limits.smallest_subnormal), float(limits.max) / 2, 20_000)
    size = np.concatenate(
        [spread, np.linspace(0, 760, 50_000), np.linspace(0, 2, 5000), [np.inf, np.nan, 1, limits.max]]
    )
    values, x = np.concatenate([size, -size]).astype(dtype), tf.placeholder(dtype, [None])
    names = ["exp", "expm1", "tanh", "log", "log1p", "sign"]
    results = run(compiled, [getattr(tf, name)(x) for name in names], {x: values})
    with np.errstate(all="ignore"):
        for name, got in zip(names, results, strict=True):
            want = getattr(np, name)(values.astype(np.longdouble)).astype(dtype)
            assert_allclose(got, want, 4 * limits.eps, 2 * limits.smallest_subnormal, err_msg=name)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_operators_agree_on_every_pair_of_special_values(compiled, dtype):
    specials = [-7, -2, -1, 1, 2, 7, -(2**31), 2**31 - 1]
    specials += [] if dtype is np.int32 else [0.0, -0.0, 0.1, -2.5, 1e-40, 1e38, np.inf, -np.inf, np.nan]
    a, b = tf.placeholder(dtype, [None]), tf.placeholder(dtype, [None])
    fetches = [a // b, a % b, a + -b, a - -b, -a + b, abs(-a), -a * 3, tf.equal(a > 0, b > 0), tf.where(a < b, a, -b)]
    if dtype is not np.int32:
        fetches += [tf.asin(a), tf.acos(a), tf.atan(a), tf.sinh(a), tf.cosh(a), tf.norm(tf.stack([a, b]), axis=0)]
    pairs = np.array(np.meshgrid(specials, specials), dtype).reshape(2, -1)
    agree(compiled, fetches, {a: pairs[0], b: pairs[1]}, runs=1, rtol=0 if compiled == "numpy" else 1e-6)


@pytest.mark.parametrize(("left", "right"), [((3,), (3,)), ((2, 3), (3,)), ((2, 1), (1, 3)), ((4,), ()), ((), (4,))])
def test_batches_of_products_and_their_gradients(compiled, left, right):
    rng, feeds, fetches, wanted = np.random.default_rng(2), {}, [], []
    for (m, k, n), (turn_a, turn_b) in zip(
        [(5, 9, 1), (1, 9, 4), (7, 3, 18), (2, 2, 2)], np.ndindex(2, 2), strict=True
    ):
        A, B = rng.integers(-3, 4, (*left, m, k)), rng.integers(-3, 4, (*right, k, n))
        given = [A.mT if turn_a else A, B.mT if turn_b else B]
        a, b = (tf.placeholder(shape=array.shape) for array in given)
        product = tf.matmul(a, b, transpose_a=bool(turn_a), transpose_b=bool(turn_b))
        weights = rng.integers(-3, 4, product.shape)
        feeds |= dict(zip([a, b], given, strict=True))
        fetches += [product, *tf.gradients(product, [a, b], weights.astype("f"))]
        dA, dB = summed_to(weights @ B.mT, A.shape), summed_to(A.mT @ weights, B.shape)
        wanted += [A @ B, dA.mT if turn_a else dA, dB.mT if turn_b else dB]
    for got, want in zip(run(compiled, fetches, feeds), wanted, strict=True):
        assert_array_equal(got, want.astype("f"), strict=True)
    assert "called as it is" not in tf.Session().source(fetches, feeds)


def summed_to(array, shape):
    array = array.sum(tuple(range(array.ndim - len(shape))))
    return array.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)


@pytest.mark.parametrize("shape", [(20_000, 3), (700, 64), (700, 65), (3, 20_000), (600, 1), (2, 300, 40)])
def test_long_sums_keep_their_small_terms_along_every_axis(compiled, shape):
    values = np.random.default_rng(3).uniform(1, 2, shape).astype("f")
    values.flat[0] = 2**12
    x, axes = tf.placeholder(shape=shape), [None, 0, -1, (0, 1)]
    fetches = [tf.reduce_sum(x, axis) for axis in axes] + [tf.reduce_sum(tf.transpose(x), 0)]
    for got, axis in zip(run(compiled, fetches, {x: values}), [*axes, -1], strict=True):
        want = values.sum(axis, float)
        is_long = values.size // want.size > 512
        assert_allclose(got, want if got.shape == want.shape else want.T, 1e-7 if is_long else 1e-5)
    agree(compiled, fetches[:-1], {x: values}, runs=1, rtol=1e-5)


def test_a_forward_pass_sees_every_change_of_its_variables(tier):
    x, b, session = tf.placeholder(shape=[None, 2]), tf.var([0.0, 10.0]), tf.Session(tier=tier)
    y, up, rows = x + b, tf.assign_add(b, [1.0, 1.0]), np.zeros((3, 2), "f")
    changes = [
        lambda: session.run(up),
        lambda: session.run(up, check_finite=True),
        lambda: session.restore({b: session.run(b) + 1}),
        lambda: session.run_batches([up], {x: rows}, [[0, 1, 2]], 3),
    ]
    for done, change in enumerate(4 * changes):
        for _ in range(3):
            assert session.run(y, {x: rows}).tolist() == 3 * [[done, done + 10]]
        change()
        assert session.run_batches([y], {x: rows}, [[0, 1, 2]], 3)[0][0, 0, 2, 0] == done + 1
        session.run(y, {x: rows})
        change()
        session.restore({b: session.run(y, {x: rows})[0] - 1})


def test_a_bad_feed_of_a_repeated_run_names_the_users_line(tier):
    x, session = tf.placeholder(shape=[2]), tf.Session(tier=tier)
    y = x + 1
    for _ in range(3):
        session.run(y, {x: [1, 2]})
    with pytest.raises(ValueError, match=r"at test_compiler.py, line \d+: session.run"):
        session.run(y, {x: [1, 2, 3]})


def test_programs_follow_variables_that_packing_has_moved(compiled):
    x, y, loss = network([2, 3, 1])
    first, *rest = tf.get_default_graph().variables
    steps = [loss, tf.Adam(0.1).minimize(loss, rest), tf.SGD(0.1).minimize(loss, [first, rest[0]])]
    feeds, histories = {x: [[0, 1], [1, 0]], y: [[1], [0]]}, []
    for session in (tf.Session(tier="interpreter"), tf.Session(tier=compiled)):
        histories.append([session.run(step, feeds) for _ in range(5) for step in steps][::3])
    assert_allclose(*histories, rtol=1e-4)
    assert len(set(histories[0])) == 5


def test_ops_that_cannot_be_traced_still_run(compiled):
    @tf.op(pure=True)
    def flip_if_negative(x):
        return -x if x.sum() < 0 else x

    @tf.op(shape=lambda x: (None,), pure=True)
    def positives(x):
        return x[x > 0]

    x, session = tf.placeholder(shape=[3]), tf.Session(tier=compiled)
    y = positives(flip_if_negative(x * 2)) + 1
    for value, want in [([1, 2, -1], [3, 5]), ([-1, -3, 1], [3, 7]), ([1, 1, 1], [3, 3, 3])] * 2:
        assert session.run(y, {x: value}).tolist() == want


@pytest.mark.parametrize(
    "forward",
    [
        lambda x: np.ravel(x, "F").reshape(x.shape),
        lambda x: np.reshape(np.reshape(x, -1, order="F"), x.shape),
        lambda x: np.clip(x, None, 2),
        lambda x: 2 * x if isinstance(x, np.ndarray) else x,
        lambda x: x - x.mean(0) + np.mean(x, keepdims=True) * np.mean(x > 1),
        lambda x: np.dot(x, x.T).dot(x),
        lambda x: x * np.min(x, initial=-9),
    ],
)
def test_a_pure_op_gives_what_its_forward_gives(compiled, forward):
    x, rows = tf.placeholder(shape=[2, 3]), np.arange(6, dtype=np.float32).reshape(2, 3)
    y = tf.op(pure=True)(forward)(x)
    assert_allclose(tf.Session(tier=compiled).run(y, {x: rows}), forward(rows), rtol=1e-6)


def test_source_is_the_program_and_runs_by_itself():
    x = tf.placeholder(shape=[None, 2], name="x")
    unused, twice = tf.cos(x), tf.exp(x) + tf.exp(x)
    source = tf.Session().source(tf.gradients(twice * tf.sqrt(4.0), x), {x: [[0, 1]]})
    assert source.count(" exp(") == 1
    assert unused.op.name not in source
    assert "sqrt(" not in source
    assert "# backward" in source
    names = {}
    exec(source, names)
    assert_allclose(names["run"](np.float32([[0, 1]]))[0], [[4, 4 * np.e]], rtol=1e-6)


@pytest.mark.parametrize("name", ["add", "for", "1", "é", "", "x)\nraise SystemExit #", "run", "'''", "kernel", "a\rb"])
def test_names_stay_text_in_source(name):
    x, v = tf.placeholder(shape=[2], name=name), tf.var([1.0, 2.0], name=name)
    with tf.name_scope(name):
        y = tf.add(x, v * v, name=name)
    agree("numpy", [y, *tf.gradients(y, v)], {x: [3, 4]})


def test_compiling_takes_work_in_proportion_to_the_variables():
    def calls(count):
        with tf.Graph().as_default():
            y = x = tf.placeholder(shape=[])
            for _ in range(count):
                y = tf.tanh(y * tf.var(0.5))
            step, profile = tf.Adam().minimize(y), cProfile.Profile()
            profile.runcall(tf.Session(tier="numpy").run, step, {x: 1})
        return sum(entry.callcount for entry in profile.getstats())

    calls(1)  # the compiler's imports
    assert calls(200) < 4.1 * calls(50)


def test_compiled_programs_are_bounded(monkeypatch):
    monkeypatch.setattr(cache, "MOST_PROGRAMS", 5)
    x, session = tf.placeholder(shape=[None]), tf.Session(tier="numpy")
    total = tf.reduce_sum(x)
    assert [session.run(total, {x: np.ones(n)}) for n in range(20)] == list(range(20))
    assert sum(len(job.programs) for job in session._requests.values()) == 5


@pytest.mark.skipif(sys.platform in ("win32", "emscripten"), reason="needs an interval timer")
@pytest.mark.parametrize("size", [4, 50_000])
def test_ctrl_c_never_splits_a_step(tier, size):
    a, b, count = tf.var(np.zeros(size)), tf.var(np.zeros(size + 1)), tf.var(0)
    step = tf.group(tf.assign(a, (a * 2 + 2) / 2), tf.assign(b, 1 + b - 3 + 3), tf.assign_add(count, 1))
    session = tf.Session(tier=tier)
    for _ in range(3):
        session.run(step)
    usual = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    on_ctrl_c = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    try:
        for delay in np.linspace(1e-4, 2e-3, 60):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay, 1)  # again, as Python drops one that lands in a __del__
                while True:
                    session.run(step)
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert len(np.unique(np.concatenate(list(session.snapshot().values()), None))) == 1
    finally:
        signal.signal(signal.SIGALRM, usual)
        signal.signal(signal.SIGINT, on_ctrl_c)


def test_ctrl_c_waits_until_llvm_has_freed_its_strings(monkeypatch):
    strings = pytest.importorskip("llvmlite.binding.ffi").OutputString
    begun, finished, y = [], [], tf.var(0.731) * 1.0625 + 7.03125

    def interrupted_exit(string, *_):
        begun.append(string)
        signal.raise_signal(signal.SIGINT)
        string.close()
        finished.append(string)

    session = tf.Session(tier="native")
    session.run(y - 1)
    monkeypatch.setattr(strings, "__exit__", interrupted_exit)
    on_ctrl_c = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            session.run(y)
    finally:
        signal.signal(signal.SIGINT, on_ctrl_c)
    monkeypatch.undo()
    assert begun and finished == begun
    assert session.run(y) == pytest.approx(7.8079375)


@pytest.mark.parametrize("batch_size", [4, 5, 50])
def test_batches_equal_a_loop_of_runs(tier, batch_size):
    x, y, loss = network([3, 4, 2])
    rate, rng = tf.placeholder(shape=[]), np.random.default_rng(0)
    fetches = [loss, tf.Adam(rate).minimize(loss), tf.get_default_graph().variables[0]]
    inputs, targets = rng.normal(size=(12, 6))[:, ::2], rng.normal(size=(12, 2))
    order, plain = np.array([rng.permutation(12) for _ in range(3)]), tf.Session(tier="interpreter")
    batches = [rows[start : start + batch_size] for rows in order for start in range(0, 12, batch_size)]
    want = [plain.run(fetches, {x: inputs[rows], y: targets[rows], rate: 0.05}) for rows in batches]
    session = tf.Session(tier=tier)
    losses, nothing, weights = session.run_batches(fetches, {x: inputs, y: targets}, order, batch_size, {rate: 0.05})
    assert nothing is None
    assert session.last_tier == tier.replace("auto", "numpy")
    assert losses.shape == (3, len(batches) // 3)
    assert_allclose(losses.ravel(), [step[0] for step in want], rtol=1e-4)
    assert_allclose(weights[-1, -1], want[-1][2], rtol=1e-4)


def test_batches_stop_at_the_step_that_fails(tier):
    classes, count, session = tf.placeholder(tf.int32, [None]), tf.var(0), tf.Session(tier=tier)
    fetches = [tf.reduce_sum(tf.one_hot(classes, 3)), tf.assign_add(count, 1)]
    with pytest.raises(IndexError, match="class 7"):
        session.run_batches(fetches, {classes: [0, 1, 7, 2]}, [[0, 1, 2, 3]], 1)
    assert session.run(count) == 2
    with pytest.raises(IndexError, match="not among the 4"):
        session.run_batches(fetches, {classes: [0, 1, 2, 2]}, [[0, 4]], 1)


@pytest.mark.slow
def test_native_code_starts_by_itself_only_for_long_requests():
    pytest.importorskip("llvmlite")
    x, y, loss = network([2, 2, 1])
    fetches, data = [loss, tf.Adam().minimize(loss)], {x: [[0, 1]], y: [[1]]}
    for steps, want in [(500, "numpy"), (10**6, "native")]:
        session = tf.Session()
        session.run_batches(fetches, data, [[0]], 1, expected_steps=steps)
        assert session.last_tier == want
    session, tiers = tf.Session(), []
    while session.last_tier != "native" and len(tiers) < 10**6:
        session.run(fetches, data)
        tiers.append(session.last_tier)
    assert_array_equal([tiers[0], tiers[500], tiers[-1]], ["interpreter", "numpy", "native"])


def test_training_resumes_bit_for_bit_in_a_new_session():
    x, y, loss = network([5, 30, 3])
    rng = np.random.default_rng(0)
    step, feeds = tf.Adam(0.01).minimize(loss), {x: rng.normal(size=(50, 5)), y: rng.normal(size=(50, 3))}
    steady, state = tf.Session(tier="numpy"), {}
    for _ in range(6):
        resumed = tf.Session(tier="numpy")
        resumed.restore(state)
        assert resumed.run([loss, step], feeds) == steady.run([loss, step], feeds)
        state = resumed.snapshot()
    for variable, value in steady.snapshot().items():
        assert_array_equal(state[variable], value)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "leaky_relu", "elu", "softplus", "softmax"])
@pytest.mark.parametrize("seed", range(8))
def test_numpy_code_and_the_interpreter_agree_to_rounding(activation, seed):
    rng = np.random.default_rng(seed)
    (rows, *sizes), dtype = rng.choice([1, 2, 3, 10, 33, 300], 4).tolist(), ["float32", "float64"][seed % 2]
    x, y = tf.placeholder(dtype, [None, sizes[0]]), tf.placeholder(dtype, [None, sizes[2]])
    tf.set_random_seed(seed)
    logits = tf.dense(tf.dropout(tf.dense(x, sizes[1], activation), 0.2), sizes[2])
    losses = [loss(y, logits) for loss in (tf.squared_error, tf.sigmoid_cross_entropy, tf.softmax_cross_entropy)]
    fetches = [tf.softmax(logits), *losses, tf.Adam().minimize(sum(losses) + tf.l2_penalty(logits, 0.01))]
    rtol = 1e-4 if dtype == "float32" else 1e-12
    agree("numpy", fetches, {x: rng.normal(size=(rows, sizes[0])), y: rng.random((rows, sizes[2]))}, rtol=rtol)


def test_large_feeds_are_read_afresh_in_runs_and_in_batches(compiled):
    x, session = tf.placeholder(shape=[None, 400]), tf.Session(tier=compiled)
    total, rows = tf.reduce_sum(x[:, 1:] * 2), np.random.default_rng(0).integers(9, size=(600, 400)).astype("f")
    for block in (rows[:300], rows[::2], np.asfortranarray(rows[300:])):
        assert session.run([total], {x: block}) == [2 * block[:, 1:].sum()]
    (totals,) = session.run_batches([total], {x: rows}, [range(600)], 300)
    assert totals.tolist() == [[2 * rows[:300, 1:].sum(), 2 * rows[300:, 1:].sum()]]
