import itertools
import math

import pytest

import tfmini as tf
from tests.draw.pictures import elements, numbers, random_figure, words, worked_neuron
from tfmini.draw.scene import Circle, Label, leaves

NETWORK = tf.draw.neurons([3, 4, 4, 3], features=["a", "b", "c"])


def frames(figure):
    """(centre x, width, height, dashes) of each red frame."""
    found = [rect for rect in elements(figure, "rect") if rect.get("stroke") == "#C00000"]
    sizes = [numbers(rect, "x", "width", "height") for rect in found]
    return [(x + w / 2, w, h, rect.get("stroke-dasharray")) for (x, w, h), rect in zip(sizes, found, strict=True)]


@pytest.mark.parametrize(
    ("target", "xs"),
    [
        ("input", [198]),
        ("Hidden layers", [302, 406]),
        ("output", [514]),
        ("layer 2", [302]),
        ("weights", [250, 354, 460]),
        ("weights 3", [460]),
    ],
)
def test_layers_and_gaps_get_the_slides_capsule(target, xs):
    assert frames(NETWORK.mark(target)) == [(x, 63, 281, "6.84 2.28") for x in xs]


def test_layers_are_numbered_as_the_notation_does():
    assert frames(tf.draw.neurons([3, 4, 4, 3], notation="square").mark("layer 2"))[0][0] == 406


def test_a_group_gets_one_dotted_box():
    ((x, width, height, dashes),) = frames(NETWORK.mark(["x1", "b"]))
    assert (x, dashes) == (198, "2.28 2.28")
    assert 61 < width < 82
    assert 138 < height < 159


def test_a_box_never_takes_in_a_node_that_was_not_named():
    assert [x for x, *_ in frames(NETWORK.mark(["x1", "x3", "y1", "y2"]))] == [198, 198, 514]


def test_an_edge_turns_red():
    red = [line for line in elements(NETWORK.mark(("x2", "layer 2 unit 1")), "line") if line.get("stroke") == "#C00000"]
    assert [numbers(line, "x1", "y1") for line in red] == [(228.5, 218)]


def test_nodes_of_the_graph_are_targets():
    a = worked_neuron()
    figure = tf.draw.neurons(a, bias=True)
    for name, target in (("W", "weights"), ("b", "bias"), ("Inputs", "input")):
        assert figure.mark(a.graph.nodes[name]).svg == figure.mark(target).svg != figure.svg


def test_marks_chain_and_leave_the_first_figure_alone():
    before = NETWORK.svg
    marked = NETWORK.mark("input", "one").callout("y1", "two").caption("three $x^2$", "right")
    assert words(marked)[-3:] == ["one", "two", "three x2"]
    assert NETWORK.svg == before


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("middle", "Targets are"),
        ("layer 9", "from 1 to 3"),
        ("x3", "2 units"),
        ("layer 2 unit 20", "max_units"),
        ("bias", "bias=True"),
        (("x1", "y1"), "no edge"),
        ([], "nothing to mark"),
    ],
)
def test_a_target_that_is_not_there_says_why_at_once(target, cause):
    with pytest.raises(tf.Error, match=cause):
        tf.draw.neurons([2, 50, 1]).mark(target)


@pytest.mark.parametrize("seed", range(30))
def test_labels_keep_clear_by_the_figures_own_measure(seed):
    items = list(leaves(random_figure(seed).scene.items))
    labels = [item.bounds for item in items if isinstance(item, Label)]
    assert not any(a.meets(b) for a, b in itertools.combinations(labels, 2))
    for label, circle in itertools.product(labels, (item for item in items if isinstance(item, Circle))):
        assert math.dist(label.nearest(circle.x, circle.y), (circle.x, circle.y)) >= circle.radius


def test_a_weight_of_a_neuron_spelled_out_on_scalars_can_be_marked():
    x1, x2, w1, w2 = tf.placeholder(shape=[]), tf.placeholder(shape=[]), tf.var(2.0), tf.var(3.0)
    figure = tf.draw.neurons(tf.sigmoid(w1 * x1 + w2 * x2 + tf.var(1.0)))
    plain = figure.svg
    assert figure.mark(w1).svg != plain


def test_a_brace_spans_its_target_clear_of_the_nodes():
    figure = tf.draw.neurons([3, 4, 4, 3]).brace("hidden", "two layers")
    curve, label = next(item for item in figure.scene.items if getattr(item, "name", "") == "brace").items
    nodes = [item.bounds for item in leaves(figure.scene.items) if item.role == "neuron"]
    assert curve.bounds.left == pytest.approx(min(node.left for node in nodes), abs=5)
    assert curve.bounds.right == pytest.approx(max(node.right for node in nodes), abs=5)
    assert max(node.bottom for node in nodes) < curve.bounds.top < label.bounds.top


def test_a_brace_over_a_chain_that_wraps_comes_once_in_each_row():
    layers = [tf.layers.Input([2]), *(tf.layers.Dense(units) for units in range(3, 8))]
    for rows, target, braces in [(1, "Dense", 1), (2, "Dense", 2), (2, -1, 1)]:
        assert tf.draw.layers(layers, rows=rows).brace(target, "kept").svg.count(">kept<") == braces
