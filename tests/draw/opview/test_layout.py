import math
from itertools import combinations, pairwise

import numpy as np
import pytest

import tfmini as tf
from tfmini.draw.scene import Arrow, Box, Circle, leaves
from tfmini.graph import building

OPTIONS = [{}, {"shapes": "letters"}, {"gradients": True}, {"collapse": True, "gradients": True}]


def depth_inside(glyph, x, y):
    if isinstance(glyph, Circle):
        return glyph.radius - math.hypot(x - glyph.x, y - glyph.y)
    return min(glyph.width / 2 - abs(x - glyph.x), glyph.height / 2 - abs(y - glyph.y))


@pytest.mark.parametrize("seed", range(24))
def test_edges_join_their_nodes_and_pass_through_no_other(random_graph, seed, capfd):
    output = random_graph(seed)
    figure = tf.draw.graph(output, **OPTIONS[seed % 4])
    items = list(leaves(figure.scene.items))
    glyphs = {item.key: item for item in items if isinstance(item, Circle | Box) and not getattr(item, "frame", False)}
    arrows = [item for item in items if isinstance(item, Arrow) and item.role == "edge" and item.key]
    if seed % 4 < 3 and len(glyphs) == len(nodes := tf.topological_order(output)):
        assert len(arrows) == 1 + sum(len(node.inputs) for node in nodes)
    for arrow in arrows:
        start, end = arrow.ends
        assert abs(depth_inside(glyphs[start], *arrow.points[0])) < 3
        assert end is None or -8 < depth_inside(glyphs[end], *arrow.points[-1]) < -1
        points = np.concatenate([np.linspace(a, b, 2 + int(math.dist(a, b) / 8)) for a, b in pairwise(arrow.path())])
        near = [glyph for key, glyph in glyphs.items() if key not in arrow.ends and glyph.bounds.meets(arrow.bounds)]
        assert all(depth_inside(glyph, x, y) < 0 for glyph in near for x, y in points)
    assert not any(one.bounds.meets(other.bounds) for one, other in combinations(glyphs.values(), 2))
    for frame in (item for item in items if isinstance(item, Box) and item.frame):
        for key, glyph in glyphs.items():
            assert frame.bounds.meets(glyph.bounds) == (getattr(key, "scope", key)[: len(frame.key)] == frame.key)
    assert capfd.readouterr() == ("", "")


def edges(figure):
    return [item for item in figure.scene.items if isinstance(item, Arrow) and item.role in ("edge", "mark")]


def unrolled(steps):
    state, W = tf.placeholder(tf.float32, [None, 2]), tf.var(np.eye(2, dtype="float32"), name="W")
    for _ in range(steps):
        state = tf.tanh(state @ W)
    return state, W


def test_an_unrolled_loop_is_level_and_its_weights_arrive_by_one_lane():
    state, W = unrolled(150)
    figure = tf.draw.graph(state)
    from_W = [arrow for arrow in edges(figure) if arrow.ends[0] is W]
    assert len(from_W) == 150 and len({arrow.points[3][1] for arrow in from_W[3:]}) == 1
    assert figure.scene.page.height < 250


def test_a_marked_arrow_lies_over_those_that_share_its_lane():
    state, W = unrolled(8)
    marked = edges(tf.draw.graph(state).mark((W, "matmul_5")))
    assert [arrow.role for arrow in marked].index("mark") == len(marked) - 1


def test_collapsed_scopes_may_form_a_ring():
    with tf.name_scope("part"):
        first = tf.var(1.0) + 1
    between = tf.tanh(tf.sin(tf.exp(first)))
    with building(scope=first.scope):
        last = between * first
    arrows = edges(tf.draw.graph(last, collapse=True))
    assert len(arrows) == 5 and sum(arrow.points[-1][0] < arrow.points[0][0] for arrow in arrows) == 1


def test_the_same_graph_gives_the_same_bytes(random_graph):
    assert len({tf.draw.graph(random_graph(5), gradients=True).svg for _ in range(3)}) == 1


@pytest.mark.browser
@pytest.mark.parametrize("seed", range(40))
def test_no_label_overlaps_or_is_clipped_in_chromium(random_graph, layout_faults, seed):
    output = random_graph(seed)
    figure = tf.draw.graph(output, **OPTIONS[seed % 4]).mark(output, "the result, $J$").mark((None, output), "summed")
    assert layout_faults(figure.svg) == []
    if "gradients" in OPTIONS[seed % 4]:
        assert layout_faults(figure.worksheet().svg) == []


@pytest.mark.browser
@pytest.mark.parametrize("sizes", [[2, 1], [2, 2, 1], [3, 4, 4, 3], [784, 30, 10]])
def test_layers_with_their_gradients_in_chromium(layout_faults, sizes):
    figure = tf.draw.graph(tf.Network(sizes, seed=0), inputs=np.linspace(-1, 1, sizes[0]), gradients=True, shapes=True)
    assert layout_faults(figure.svg) == []


@pytest.mark.browser
@pytest.mark.parametrize("seed", range(4))
def test_every_step_in_chromium(random_graph, layout_faults, seed):
    for frame in tf.draw.steps(random_graph(seed)).frames:
        assert layout_faults(frame.svg) == []
