import math
import re
from itertools import combinations, pairwise

import numpy as np
import pytest

import tfmini as tf
from tests.draw.blockview import zoo
from tests.draw.pictures import AWKWARD_NAMES, words
from tfmini import layers as L
from tfmini.draw.scene import Arrow, Bounds, Box, Circle, Group, Image, Label, leaves
from tfmini.draw.scene.placement import cuts
from tfmini.errors import ArgumentError
from tfmini.io.architecture.description import Architecture, Block, Weights


def glyphs(figure):
    """The bounds of each card or circle, by the name of its block."""
    groups = (item for item in figure.scene.items if isinstance(item, Group))
    names = {block.name for block in figure.view.folded.blocks}
    found = ([part for part in group.items if isinstance(part, Box | Circle)] for group in groups)
    return {own[0].key: Bounds.around(part.bounds for part in own) for own in found if own and own[0].key in names}


def red_frames(figure):
    return [item.bounds for item in leaves(figure.scene.items) if isinstance(item, Box) and item.role == "mark"]


def holds(outer, inner):
    return Bounds.around([outer, inner]) == outer


def parameters_read_off(figure):
    """The total that a student gets from the picture: each count, times the "× N" of the frames around it."""
    items = list(leaves(figure.scene.items))
    frames = [(box.bounds, str(title.text)) for box, title in pairwise(items) if getattr(box, "frame", False)]
    total = 0
    for item in items:
        if match := re.search(r"([\d,]+) (params?|in all)$", str(getattr(item, "text", ""))):
            times = [re.search(r"× (\d+)", title) for bounds, title in frames if holds(bounds, item.bounds)]
            total += int(match[1].replace(",", "")) * math.prod(int(one[1]) for one in times if one)
    return total


def check_tidy(figure):
    cards = glyphs(figure)
    assert cards.keys() == {block.name for block in figure.view.folded.blocks}
    assert not any(a.meets(b) for a, b in combinations(cards.values(), 2))
    arrows = [item for item in figure.scene.items if isinstance(item, Arrow)]
    for arrow in arrows:
        assert not any(cuts(part, 0, card.grown(-1)) for part in pairwise(arrow.path()) for card in cards.values())
    for block in figure.view.folded.blocks:
        for source in block.sources:
            tips = [arrow.points[-1] for arrow in arrows if arrow.key == (source, block.name)]
            assert any(math.dist(tip, cards[block.name].nearest(*tip)) < 3 for tip in tips)


def test_lenet_says_what_the_slide_says():
    said = words(tf.draw.layers(zoo.lenet()))
    assert [one for one in said if one.endswith("params")] == [f"{n:,} params" for n in (156, 2416, 48120, 10164, 850)]
    assert {"28 × 28 × 6", "14 × 14 × 6", "10 × 10 × 16", "5 × 5 × 16", "400 values", "61,706 parameters"} <= set(said)
    assert said.count("relu") == 4 and "6 filters 5 × 5" in said


QUICK = (zoo.lenet, zoo.unet, zoo.inception, zoo.encoder_decoder, zoo.two_heads)


@pytest.mark.parametrize("model", [pytest.param(m, marks=[pytest.mark.slow] * (m not in QUICK)) for m in zoo.MODELS])
def test_each_model_is_tidy_adds_up_and_can_be_read_on_a_slide(model):
    subject = model()
    figure = tf.draw.layers(subject)
    check_tidy(figure)
    total = int(re.match(r"[\d,]+", figure.remarks.footnotes[0])[0].replace(",", ""))
    assert parameters_read_off(figure) == total
    for one in (figure, tf.draw.layers(subject, style="volumes")):
        page = one.scene.page
        assert 13 * min(1280 / page.width, 720 / page.height) >= 14
        assert 1 <= page.width / page.height <= 2.5


@pytest.mark.parametrize("levels", [2, 4])
def test_a_u_net_goes_down_and_up_with_level_skips(levels):
    figure = tf.draw.layers(zoo.unet(levels))
    check_tidy(figure)
    cards, joins = glyphs(figure), [block for block in figure.view.folded.blocks if len(block.sources) == 2]
    heights = [cards[join.name].centre[1] for join in joins]
    assert len(joins) == levels and heights == sorted(set(heights), reverse=True)
    for join, y in zip(joins, heights, strict=True):
        skipped, raised = (cards[source] for source in join.sources)
        assert skipped.top < y < skipped.bottom < raised.top and skipped.right < cards[join.name].left


def test_a_long_chain_that_has_no_repeats_loses_its_middle_but_not_its_count():
    output = zoo.chain(L.Input([8]), *(L.Dense(10 + at, ["relu", "tanh"][at % 2]) for at in range(50)))
    figure = tf.draw.layers(output)
    said = words(figure)
    assert said.count("Dense") == 19 and "31 layers" in said
    assert parameters_read_off(figure) == 90 + sum(units * units for units in range(11, 60))
    assert words(tf.draw.layers(output, fold_repeats=False)).count("Dense") == 50


def test_layers_drawn_as_one_keep_what_follows_each():
    x = L.Input([64, 64, 3])
    for filters in range(1, 10):
        x = L.MaxPool2D(2, 1)(zoo.normalised(zoo.normalised(x, filters, 3), filters, 3))
    assert words(tf.draw.layers(x)).count("BatchNorm, relu") == 9


def test_a_scan_is_unrolled_with_its_states():
    x = tf.placeholder(tf.float32, [None])
    for reverse, states in ((False, ["2", "7", "19"]), (True, ["28", "13", "5"])):
        totals = tf.scan(lambda total, item: 2 * total + item, x, 0.0, reverse=reverse)
        said = words(tf.draw.layers(totals, feed_dict={x: [2, 3, 5]}, style="unrolled"))
        assert [one for one in said if one.isdigit()] == ["2", "3", "5", *states] and "U" not in said
    with pytest.raises(ArgumentError, match="a SimpleRNN, a GRU or an LSTM"):
        tf.draw.layers(totals, style="cell")


def test_resnet50_has_the_count_that_keras_gives_and_its_four_stages():
    for scoped in (False, True):
        said = words(tf.draw.layers(zoo.resnet50(scoped)))
        assert [one for one in said if one.startswith("×")] == ["× 2", "× 3", "× 5", "× 2"]
        assert said[-1] == "25,636,712 parameters, 25,583,592 of them trainable"


def random_network(random):
    """Skips, branches, name scopes and repeats."""
    nodes = [L.Input([4], name=f"in{at}") for at in range(random.integers(1, 3))]
    for at in range(random.integers(2, 12)):
        a, b = nodes[-1], nodes[random.integers(len(nodes))]
        kind = random.integers(5)
        if kind == 0:
            a = L.Add()([a, L.Dense(4)(b)])
        elif kind == 1:
            a = L.Dense(4, "relu")(L.Concatenate()([a, b]))
        elif kind == 2:
            for _ in range(random.integers(2, 4)):
                a = L.LayerNormalization()(a + L.Dense(4)(a))
        elif kind == 3:
            with tf.name_scope(f"part{at}"):
                a = L.BatchNormalization()(L.Dense(4)(a)) * L.Dense(4)(b)
        else:
            a = L.Dense(4)(b)
        nodes.append(a)
    return [nodes[-1], nodes[random.integers(len(nodes))]]


@pytest.mark.parametrize("seed", [*range(14), 29, 118])
def test_random_networks(seed):
    random = np.random.default_rng(seed)
    outputs = random_network(random)
    figure = tf.draw.layers(outputs, rows=[None, 1, 3][seed % 3], fold_repeats=seed % 4 > 0)
    check_tidy(figure)
    variables = [node for node in tf.graph.topological_order(outputs) if node.is_variable]
    assert parameters_read_off(figure) == sum(math.prod(node.shape) for node in variables)


def test_only_equal_blocks_that_feed_each_other_are_folded():
    def repeats(outputs):
        return [one for one in words(tf.draw.layers(outputs)) if one.startswith("×")]

    x = L.Input([4])
    assert repeats(zoo.chain(x, *(L.Dense(4, "relu") for _ in range(5)))) == ["× 5"]
    assert repeats(zoo.chain(x, *(L.Dense(4, f) for f in ("relu", "relu", "tanh", "relu", "relu")))) == []
    assert repeats(L.Add()([L.Dense(4)(x) for _ in range(5)])) == []
    middle = zoo.chain(x, *(L.Dense(4) for _ in range(3)))
    assert repeats([middle, zoo.chain(middle, *(L.Dense(4) for _ in range(3)))]) == []
    assert repeats(zoo.encoder_decoder()) == ["× 3", "× 3"]


def test_all_that_feeds_a_name_scope_comes_before_its_frame():
    x = L.Input([5, 8])
    figure = tf.draw.layers(tf.attention(*(L.Dense(8, name=name)(x) for name in "qkv")), rows=1)
    (frame,) = [item.bounds for item in figure.scene.items if getattr(item, "frame", False)]
    assert all(glyphs(figure)[name].right < frame.left for name in "qkv")


def test_modules_open_and_close():
    model = zoo.transformer()
    assert {"TransformerBlock  × 6", "Attention"} <= set(words(tf.draw.layers(model)))
    closed = words(tf.draw.layers(model, depth=0))
    assert {"TransformerBlock", "× 6", "49,984 params"} <= set(closed) and "Attention" not in closed
    assert words(tf.draw.layers(model, depth=0, expand="transformer_block_2")).count("Attention") == 1
    assert words(tf.draw.layers(model, fold_repeats=False)).count("Attention") == 6


def test_a_layer_of_layers_keeps_its_own_parameters_and_freezes_whole():
    class Gated(L.Layer):
        def __init__(self):
            self.dense = L.Dense(4)

        def call(self, x):
            return self.dense(x) * self.parameter("g", [4], "ones") + x @ self.parameter("M", [4, 4])

    net = zoo.network([4], Gated(), L.Dense(2))
    net.layers[0].trainable = False
    assert parameters_read_off(tf.draw.layers(net)) == 20 + 4 + 16 + 10
    counts = [row[-1] for row in tf.summary(net).rows if row[-1]]
    assert counts == ["20 (frozen)", "4 (frozen)", "16 (frozen)", "10"]


def test_a_description_alone_is_enough():
    weights = (Weights("weight", (5, 3), True, "w"), Weights("bias", (5,), True, "b"))
    blocks = [
        Block("x", "input", "Input", (("n", 3),)),
        Block("fc", "mixer", "Mixer", (("n", 5),), ("x",), weights=weights),
    ]
    architecture = Architecture(blocks, ["fc"])
    assert {"Mixer", "fc", "5 values", "20 params"} <= set(words(tf.draw.layers(architecture).mark("fc")))
    assert tf.summary(architecture).rows[1] == ("fc (mixer)", "[n × 5]", "", "[5 × 3]", "[5]", "20")
    with pytest.raises(ArgumentError, match="no values"):
        tf.draw.layers(architecture, inputs=[1, 2, 3])


def test_a_list_of_layers_and_neurons_written_term_by_term():
    assert "8 params" in words(tf.draw.layers([L.Input([3]), L.Dense(2)]))
    a, b = (tf.placeholder(tf.float32, name=name) for name in "ab")
    neuron = tf.sigmoid(tf.var(1.0) * a + tf.var(2.0) * b + tf.var(-5.0))
    assert "0.5" in words(tf.draw.layers(neuron, feed_dict={a: 1, b: 2}))


def test_an_old_and_a_new_head_share_their_frozen_trunk():
    figure = tf.draw.layers(zoo.old_and_new_head())
    said = words(figure)
    assert (said.count("Input"), said.count("Conv2D"), said.count("Dense"), said.count("frozen")) == (1, 2, 4, 5)
    assert sum("frozen" in one for one in words(tf.draw.layers(zoo.old_and_new_head(), style="solids"))) == 1
    assert said[-1] == "61,961 parameters, 255 of them trainable"
    roles = {item.key: item.role for item in leaves(figure.scene.items) if isinstance(item, Box)}
    assert roles["max_pool2d"] == roles["dense_2"] == "frozen" != roles["new"]


def test_a_graph_written_by_hand_and_a_shared_layer():
    said = words(tf.draw.layers(zoo.by_hand()))
    assert {"÷ 255", "4 filters 3 × 3", "40 params", "relu", "MaxPool2D", "303 params", "softmax"} <= set(said)
    assert {"144 params", "144 shared", "217 parameters"} <= set(words(tf.draw.layers(zoo.siamese())))


def test_every_kind_of_target():
    net = zoo.lenet()
    figure = tf.draw.layers(net, rows=1)

    def marked(target):
        one = figure.mark(target)
        return [name for name, card in glyphs(one).items() if any(holds(frame, card) for frame in red_frames(one))]

    for target in (net.layers[2], "conv2d_1", 2, -6, net.model.calls[2].output):
        assert marked(target) == ["conv2d_1"]
    for target in ("Dense", "dense..", slice(-3, None), ["dense..dense_1", "output"]):
        assert marked(target) == ["dense", "dense_1", "dense_2"]
    assert marked("pooling") == ["max_pool2d", "max_pool2d_1"]
    red = [item.key for item in figure.mark(("flatten", "dense")).scene.items if getattr(item, "role", "") == "mark"]
    assert red == [("flatten", "dense")]
    for wrong in ("conv3", 8, -9, L.Dense(1), "frozen", ("dense", "flatten"), "dense..flatten"):
        with pytest.raises(ArgumentError, match=r"no (block|arrow)"):
            figure.mark(wrong)


def test_volumes_hold_the_real_feature_maps():
    net = zoo.network([6, 6, 1], L.Conv2D(2, 3, use_bias=False), L.Flatten())
    kernels, image = np.random.default_rng(0).normal(size=(3, 3, 1, 2)), np.arange(36.0).reshape(6, 6, 1) % 5
    net.layers[0].set_weights([kernels])
    maps = np.array(
        [[np.einsum("ijc,ijco->o", image[r : r + 3, s : s + 3], kernels) for s in range(4)] for r in range(4)]
    )
    scene = tf.draw.layers(net, inputs=image, style="volumes").scene
    _, back, front, _ = [item.levels for item in leaves(scene.items) if isinstance(item, Image)]
    assert np.allclose(np.stack([front, back], -1), (maps / np.abs(maps).max((0, 1)) + 1) / 2, atol=1e-5)
    with pytest.raises(ArgumentError, match="one observation, not 2"):
        tf.draw.layers(net, inputs=[image, image])


def test_an_inner_node_may_have_steps_where_the_input_has_its_batch():
    ids = L.Input([None], dtype=tf.int32)
    output = L.Embedding(9, 4)(ids) + L.Embedding(12, 4)(tf.range(tf.shape(ids)[1]))
    scene = tf.draw.layers(output, feed_dict={ids: [[1, 2, 3, 4, 5]]}).scene
    assert [item.levels.shape for item in leaves(scene.items) if isinstance(item, Image)].count((4, 5)) == 2


def test_a_window_is_drawn_to_the_scale_of_its_map():
    scene = tf.draw.layers(zoo.lenet(), style="volumes").scene
    first_map = next(item for item in leaves(scene.items) if isinstance(item, Box))
    window = next(item for item in scene.items if isinstance(item, Box))
    assert holds(first_map.bounds, window.bounds) and window.width / first_map.width == pytest.approx(5 / 28)


def test_a_worksheet_asks_for_shapes_and_counts():
    said = " ".join(words(tf.draw.layers(zoo.lenet()).worksheet()))
    assert "6 filters 5 × 5" in said and "28 × 28 × 1" in said and "120 units" in said
    assert not re.search(r"param|14 × 14|400", said)


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_stay_text(name, tmp_path):
    figure = tf.draw.layers(L.Dense(2, name=name[:24])(L.Input([3]))).mark(-1)
    assert any(name[:24].rpartition("/")[2] == one for one in words(figure))
    for ending in ("tex", "dot"):
        figure.save(tmp_path / f"net.{ending}")


@pytest.mark.parametrize("style", ["blocks", "volumes", "solids", "unrolled", "cell"])
def test_every_style_with_values_is_written_as_tikz_and_dot(style, tmp_path):
    net = zoo.network([3, 5], L.GRU(6), L.Dense(4, "softmax"))
    figure = tf.draw.layers(net, inputs=np.ones((3, 5)), style=style)
    for ending in ("tex", "dot"):
        figure.save(path := tmp_path / f"net.{ending}")
        assert ("update" if style == "cell" else "GRU") in path.read_text(encoding="utf-8")


def test_the_states_are_those_of_the_recurrence():
    net = zoo.network([3, 1], L.SimpleRNN(1), L.Dense(1))
    net.layers[0].set_weights([[[0.5]], [[-1.0]], [0.25]])
    net.layers[1].set_weights([[[2.0]], [0.0]])
    states = [0.0]
    for x in (1, 2, -1):
        states.append(math.tanh(0.5 * x - states[-1] + 0.25))
    said = [one for one in words(tf.draw.layers(net, inputs=[[1], [2], [-1]], style="unrolled")) if "." in one]
    assert said == [f"{value:.2f}".replace("-", "−") for value in (*states[1:], 2 * states[-1])]


@pytest.mark.parametrize("backwards", [False, True])
def test_the_gates_of_an_lstm(backwards):
    net = zoo.network([2, 1], L.LSTM(1, go_backwards=backwards))
    W, U, b = np.array([0.5, -1, 2, 1]), np.array([1, 2, -1, 0.5]), np.array([0, 1, 0, -1])
    net.layers[0].set_weights([W[None], U[None], b])
    h = c = 0
    for x in (1, 0.5)[:: -1 if backwards else 1]:
        z, before = x * W + h * U + b, (c, h)
        (i, f, _, o), g = 1 / (1 + np.exp(-z)), np.tanh(z[2])
        c = f * c + i * g
        h = o * np.tanh(c)
    scene = tf.draw.layers(net, inputs=[[1], [0.5]], style="cell").scene
    boxes = (list(leaves(group.items)) for group in scene.items if isinstance(group, Group))
    shown = {own[0].key: float(str(own[2].text).replace("−", "-")) for own in boxes if isinstance(own[-1], Label)}
    expected = {"c before": before[0], "h before": before[1], "x": x, "c": c, "h": h}
    assert shown == pytest.approx(expected | {"forget": f, "input": i, "candidate": g, "output": o}, abs=0.005)


def test_drawing_states_leaves_the_network_as_it_was(tmp_path):
    net, x = zoo.stacked_recurrence(), np.ones((20, 3))
    count, before = len(list(net.graph)), net.predict([x])
    tf.draw.layers(net, inputs=x, style="unrolled").mark("step 2").mark("lstm").save(tmp_path / "net.svg")
    net.save(tmp_path / "net.npz")
    assert len(list(net.graph)) == count
    assert np.array_equal(tf.load(tmp_path / "net.npz").predict([x]), before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"style": "stacks"}, "'volumes'"),
        ({"depth": -1}, "depth"),
        ({"rows": 0}, "rows"),
        ({"step": 2}, "step= does not go with style='blocks'"),
        ({"style": "cell", "layer": "dense"}, "only Dense"),
        ({"style": "cell", "step": 5, "inputs": np.ones((4, 1))}, "4 steps"),
    ],
)
def test_mistakes(options, cause):
    with pytest.raises(ArgumentError, match=cause):
        tf.draw.layers(zoo.small_rnn(), **options)
