import xml.etree.ElementTree as ET

import pytest

import tfmini as tf

RED, BLUE, GREEN, GREY = "#C00000", "#A9CCE3", "#9AB803", "#B5B5B5"


def tags(frame, name):
    return list(ET.fromstring(frame.svg).iter(f"{{http://www.w3.org/2000/svg}}{name}"))


def texts(frame, colour):
    return ["".join(text.itertext()) for text in tags(frame, "text") if text.get("fill") == colour]


def heads(frame):
    return [polygon.get("fill") for polygon in tags(frame, "polygon")]


def test_forward_and_then_back(expression):
    assert [frame.caption for frame in tf.draw.steps(expression).frames[1:]] == [
        "x holds −2.",
        "y holds 5.",
        "q takes −2 and 5, and gives 3.",
        "z holds −4.",
        "f takes 3 and −4, and gives −12.",
        "The run gives f = −12.",
        "Now backwards. The gradient of an output by itself is 1.",
        "f multiplies its gradient by the local derivative, and passes −4 to q and 3 to z.",
        "q multiplies its gradient by the local derivative, and passes −4 to x and −4 to y.",
        "The gradient is −4 for x, −4 for y and 3 for z.",
    ]


def test_colours_say_what_has_run(expression):
    first, *_, working, last = tf.draw.steps(expression, gradients=False).frames
    assert heads(first) == [GREEN] * 5
    assert heads(working) == [BLUE, BLUE, RED, RED, GREEN]
    assert texts(working, RED) == ["3", "−4", "3 × (−4) = −12"]
    (ring,) = (circle for circle in tags(working, "circle") if circle.get("stroke") == RED)
    assert ring.get("stroke-dasharray") and ring.get("cx") == tags(working, "circle")[4].get("cx")
    assert heads(last) == [BLUE] * 4 + [RED]


def test_all_frames_share_one_page(neuron):
    frames = tf.draw.steps(neuron.a, inputs=[0.5, 1]).frames
    assert len({ET.fromstring(frame.svg).get("viewBox") for frame in frames}) == 1
    sums = {text for frame in frames for text in texts(frame, RED)}
    assert {"0.5 × (−40) + 1 × 5 = −15", "σ(−10) = 4.54e−5"} <= sums


def test_nodes_that_are_not_needed_are_grey_and_never_run():
    a = tf.constant(7.0, name="a")
    product, later = a * 3, tf.log(a + tf.placeholder(name="unfed"))
    tf.var(1.0, name="stranger"), tf.gradients(later, a)
    frames = tf.draw.steps(product, gradients=False).frames
    assert sorted(texts(frames[-1], "#8C8C8C")) == ["+", "log", "not needed", "unfed"]
    assert heads(frames[-1]).count(GREY) == 3 and len(frames) == 4
    assert GREY not in heads(tf.draw.steps(product, unused=False).frames[0])


def test_a_feed_cuts_off_what_is_behind_it(neuron):
    frames = tf.draw.steps(neuron.a, feed_dict={neuron.z: [[0.0]]}, gradients=False).frames
    assert [frame.caption for frame in frames[1:3]] == ["add is fed 0.", "activation takes 0, and gives 0.5."]


def test_any_op_can_be_the_working_node():
    @tf.op(notation=r"\unknown{#1}")
    def halve(x):
        return x / 2

    x = tf.var(7.0)
    frames = tf.draw.steps(tf.where(x > 1, halve(x // 2), tf.reduce_sum(x * [1.0, 2.0]))).frames
    sums = {text for frame in frames for text in texts(frame, RED)}
    assert {"7 > 1 = True", "halve(3) = 1.5", "where(True, 1.5, 21) = 1.5"} <= sums


def test_a_training_step_is_stepped_through_by_scope(neuron):
    captions = [frame.caption for frame in tf.draw.steps(tf.SGD().minimize(neuron.a), inputs=[0.5, 1]).frames]
    assert [caption.split(" runs")[0] for caption in captions[-3:]] == ["gradients", "SGD", "The run is done."]


def test_too_many_steps_are_refused():
    y = tf.var(1.0)
    for _ in range(100):
        y = tf.tanh(y)
    with pytest.raises(tf.Error, match=r"limit is 100.*collapse"):
        tf.draw.steps(y)


def test_saving(expression, tmp_path):
    player = tf.draw.steps(expression)
    player.save(tmp_path / "run.html"), player.save(tmp_path / "run.svg")
    assert (tmp_path / "run.html").read_text(encoding="utf-8") == player.html
    assert [path.read_text(encoding="utf-8") for path in sorted(tmp_path.glob("*.svg"))] == [
        f.svg for f in player.frames
    ]
    with pytest.raises(tf.Error, match="html"):
        player.save(tmp_path / "run.mp4")


def test_captions_name_the_layer_and_the_scaling():
    net = tf.Network([1, 1, 1], scale="standard", seed=0)
    net.fit([[0.0], [4.0]], [10.0, 30.0], 1, verbose=False)
    captions = [frame.caption for frame in tf.draw.steps(net, inputs=[6], target=20).frames]
    assert captions[1] == "Inputs is fed 2, which scaling made of your 6."
    assert "Scaling back to your units: spread holds 10." in captions
    assert all(f"for {name} of {layer}" in captions[-1] for name in "Wb" for layer in ("hidden_1", "output"))
    first, _, last = (frame.caption for frame in tf.draw.steps(net, inputs=[6], view="neurons").frames)
    assert "scaled" in first and "back to your units" in last
