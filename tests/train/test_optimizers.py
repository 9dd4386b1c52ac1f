import numpy as np
import pytest

import tfmini as tf

CURVATURE, START = np.array([1.0, 3.0, 0.0]), np.array([1.0, -2.0, 0.5])


def bowl(dtype=tf.float64):
    w = tf.var(START, dtype, name="w")
    return w, tf.reduce_sum(CURVATURE.astype(dtype) * w * w) / 2


def path(optimizer, steps=30, dtype=tf.float64):
    w, loss = bowl(dtype)
    train, session = optimizer.minimize(loss), tf.Session()
    return np.array([session.run([train, w])[1] for _ in range(steps)])


def textbook(optimizer, steps=30):
    """The formulas as they are usually printed, in plain NumPy."""
    o, w, m, points = optimizer, START, 0, []
    v = {tf.Adagrad: getattr(o, "initial_accumulator_value", 0), tf.RMSProp: 1}.get(type(o), 0)
    for t in range(1, steps + 1):
        g, rate = CURVATURE * w, o.learning_rate
        match o:
            case tf.SGD():
                w = w - rate * g
            case tf.Momentum():
                m = o.momentum * m + g
                w = w - rate * (g + o.momentum * m if o.nesterov else m)
            case tf.Adagrad():
                v = v + g**2
                w = w - rate * g / np.sqrt(v)
            case tf.RMSProp():
                v = o.decay * v + (1 - o.decay) * g**2
                m = o.momentum * m + rate * g / np.sqrt(v + o.epsilon)
                w = w - m
            case tf.Adam():
                m, v = o.beta1 * m + (1 - o.beta1) * g, o.beta2 * v + (1 - o.beta2) * g**2
                w = w - rate * np.sqrt(1 - o.beta2**t) / (1 - o.beta1**t) * m / (np.sqrt(v) + o.epsilon)
        points.append(w)
    return np.array(points)


OPTIMIZERS = [
    tf.SGD(0.125),
    tf.Momentum(0.125, 0.875),
    tf.Momentum(0.125, 0.5, nesterov=True),
    tf.Adagrad(0.125),
    tf.Adagrad(0.125, 2.0),
    tf.RMSProp(0.0625),
    tf.RMSProp(0.125, decay=0.75, momentum=0.5, epsilon=0.25),
    tf.Adam(0.125),
    tf.Adam(0.125, beta1=0.5, beta2=0.75, epsilon=0.25),
    tf.Adam(0.125, beta1=0, beta2=0, epsilon=0.5),
]


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=repr)
@pytest.mark.parametrize(("dtype", "tolerance"), [(tf.float64, 1e-12), (tf.float32, 1e-5)])
def test_each_optimizer_follows_its_formula(optimizer, dtype, tolerance):
    np.testing.assert_allclose(path(optimizer, dtype=dtype), textbook(optimizer), atol=tolerance)


@pytest.mark.peers
def test_optimizers_agree_with_tensorflow():
    import tensorflow.compat.v1 as real

    names, ours_alone = {tf.SGD: "GradientDescent"}, ("clip", "slot", "weight_decay")
    for optimizer in OPTIMIZERS:
        settings = {key: value for key, value in vars(optimizer).items() if not key.startswith(ours_alone)}
        settings = {"use_nesterov" if key == "nesterov" else key: value for key, value in settings.items()}
        with real.Graph().as_default(), real.Session() as session:
            kind = getattr(real.train, names.get(type(optimizer), type(optimizer).__name__) + "Optimizer")
            w = real.Variable(START)
            train = kind(**settings).minimize(real.reduce_sum(CURVATURE * w * w) / 2)
            session.run(real.global_variables_initializer())
            theirs = [(session.run(train), session.run(w))[1] for _ in range(10)]
        np.testing.assert_allclose(path(optimizer, 10), theirs, atol=1e-5)


FADING = [tf.Adam(0.01, beta2=0.9), tf.Momentum(0.01), tf.RMSProp(0.01, momentum=0.9, epsilon=0)]


@pytest.mark.parametrize("optimizer", FADING, ids=repr)
def test_slots_never_fade_to_denormal_numbers_and_zeros_stay_zeros(optimizer):
    w, slope = tf.var([1.0, 0.0]), tf.placeholder(shape=[2])
    train, session = optimizer.minimize(tf.reduce_sum(w * slope)), tf.Session()
    session.run(train, {slope: [1, 0]})
    for _ in range(1200):
        session.run(train, {slope: [0, 0]})
    for values in session.snapshot().values():
        assert np.all((values == 0) | (abs(values) >= np.finfo(np.float32).tiny))
    assert session.run(w)[1] == 0


def test_var_list_and_frozen_variables_stay_out():
    a, b, frozen = tf.var(1.0), tf.var(1.0), tf.var(1.0, trainable=False)
    session = tf.Session()
    session.run(tf.SGD(0.25).minimize(a * b * frozen, var_list=[a, a]))
    assert session.run([a, b, frozen]) == [0.75, 1, 1]
    session.run(tf.SGD(1.0).minimize(a * b * frozen))
    assert session.run([a, b, frozen]) == [-0.25, 0.25, 1]


def test_gradients_can_be_changed_between_the_two_halves():
    (w, loss), unused, optimizer = bowl(), tf.var(1.0), tf.SGD(1.0)
    (grad, _), (none, _) = optimizer.compute_gradients(loss, [w, unused])
    train = optimizer.apply_gradients([(tf.sign(grad), w), (none, unused)])
    assert none is None
    np.testing.assert_array_equal(tf.Session().run([train, w])[1], [0, -1, 0.5])


def test_two_losses_share_the_memory_of_one_optimizer():
    (w, loss), optimizer, session = bowl(), tf.Adam(0.125), tf.Session()
    steps = [optimizer.minimize(loss), optimizer.minimize(loss)]
    points = [session.run([steps[turn % 2], w])[1] for turn in range(30)]
    np.testing.assert_allclose(points, textbook(optimizer), atol=1e-12)


def test_variables_of_two_dtypes_train_together():
    a, b = tf.var(1.0), tf.var(1.0, tf.float64)
    train = tf.Adam(0.25).minimize(tf.cast(a, tf.float64) + b)
    assert tf.Session().run([train, a, b])[1:] == pytest.approx([0.75, 0.75], abs=1e-6)


def test_a_fed_rate_and_a_global_step():
    w, rate, step = tf.var(0.0, tf.float64), tf.placeholder(), tf.var(0, trainable=False)
    train, session = tf.SGD(rate).minimize(w, global_step=step), tf.Session()
    for value in (0.5, 0.25):
        session.run(train, {rate: value})
    assert session.run([w, step]) == [-0.75, 2]


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (tf.ExponentialDecay(1, 2, 0.25), [1, 0.5, 0.25, 0.125]),
        (tf.ExponentialDecay(1, 2, 0.25, staircase=True), [1, 1, 0.25, 0.25]),
        (tf.InverseTimeDecay(6, 2, 2), [6, 3, 2, 1.5]),
        (tf.CosineDecay(3, 2, final_rate=1), [3, 2, 1, 1]),
        (tf.PiecewiseConstant([0, 2], [3, 2, 1]), [3, 2, 2, 1]),
        (lambda step: step * step, [0, 1, 4, 9]),
    ],
)
def test_schedules_give_the_rate_of_each_step(schedule, rates):
    w = tf.var(0.0)
    train, session = tf.SGD(schedule).minimize(-w), tf.Session()
    np.testing.assert_allclose([session.run([train, w])[1] for _ in rates], np.cumsum(rates), rtol=1e-6)


@pytest.mark.parametrize(
    ("clipping", "size", "expected"),
    [
        ({"clip_value": 3.5}, 1, [-3, 3.5]),
        ({"clip_norm": 1}, 1, [-0.6, 0.8]),
        ({"clip_norm": 1}, 1e30, [-0.6, 0.8]),
        ({"clip_norm": 10}, 1, [-3, 4]),
        ({"clip_norm": 1}, 0, [0, 0]),
    ],
)
def test_clipping(clipping, size, expected):
    a, b = tf.var(0.0), tf.var(0.0)
    train = tf.SGD(1.0, **clipping).minimize(size * (3 * a - 4 * b))
    assert tf.Session().run([train, a, b])[1:] == pytest.approx(expected)


def test_a_loss_without_a_gradient_names_the_op_in_the_way():
    z = tf.dense(tf.placeholder(shape=[None, 2]), 3)
    with pytest.raises(tf.Error, match=r"(?s)argmax.*test_optimizers\.py"):
        tf.SGD().minimize(tf.reduce_mean(tf.cast(tf.argmax(z, 1), tf.float32)))
    with pytest.raises(tf.Error, match=r"write 1\.0"):
        tf.SGD().minimize(tf.square(tf.var(3)))
    with pytest.raises(tf.Error, match="does not depend on 'other'"):
        tf.SGD().minimize(z, [tf.var(1.0, name="other")])
    with pytest.raises(tf.Error, match="no trainable variable"):
        tf.SGD().minimize(tf.square(tf.constant(1.0)))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: tf.SGD(-0.1), "learning_rate"),
        (lambda: tf.SGD("0.1"), "learning_rate"),
        (lambda: tf.Adam(float("nan")), "learning_rate"),
        (lambda: tf.Adam(beta1=1), "beta1"),
        (lambda: tf.Adam(clip_norm=0), "clip_norm"),
        (lambda: tf.ExponentialDecay(0.1, 0, 0.5), "decay_steps"),
        (lambda: tf.PiecewiseConstant([5], [0.1]), "one value more"),
        (lambda: tf.SGD().minimize(bowl()[1], [tf.constant(1.0)]), "not a variable"),
        (lambda: tf.SGD().apply_gradients([([1.0], bowl()[0])]), r"shape \[1\]"),
    ],
)
def test_bad_settings_are_named(make, words):
    with pytest.raises(tf.Error, match=words):
        make()


def test_weight_decay_is_decoupled_from_the_gradient():
    """The last weight has no gradient, and shrinks by the same factor under every optimiser."""
    for optimizer in (tf.AdamW(0.125, 0.5), tf.Momentum(0.125, weight_decay=0.5), tf.RMSProp(0.125, weight_decay=0.5)):
        np.testing.assert_allclose(path(optimizer, 5)[:, 2], 0.5 * (15 / 16) ** np.arange(1, 6))
    np.testing.assert_allclose(path(tf.SGD(0.125, weight_decay=0.5), 1)[0], START * (1 - 0.125 * (CURVATURE + 0.5)))
    np.testing.assert_array_equal(path(tf.AdamW(0.125, 0)), path(tf.Adam(0.125)))
    with pytest.raises(tf.Error, match="weight_decay"):
        tf.AdamW(0.1, -1)


@pytest.mark.peers
def test_adamw_agrees_with_pytorch():
    import torch

    w = torch.tensor(START, requires_grad=True)
    theirs = torch.optim.AdamW([w], 0.1)
    schedule = torch.optim.lr_scheduler.ExponentialLR(theirs, 0.9)
    for ours in path(tf.AdamW(tf.ExponentialDecay(0.1, 1, 0.9))):
        w.grad = torch.tensor(CURVATURE) * w.detach()
        theirs.step()
        schedule.step()
        np.testing.assert_allclose(ours, w.detach(), atol=1e-6)
