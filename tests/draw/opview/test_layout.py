import math
import os
import subprocess
import sys
from itertools import combinations, pairwise

import numpy as np
import pytest

import tfmini as tf
from tests.draw.opview.varied_graphs import FIGURES, arrows_of, crossings, glyphs_of
from tfmini.draw.scene import Arrow, Box, Circle, Label, leaves
from tfmini.graph import building

OPTIONS = [{}, {"shapes": "letters"}, {"gradients": True}, {"collapse": True, "gradients": True}]
# What tfmini 0.2.0 drew, with Graphviz.
CROSSINGS_BEFORE = {
    "sum_times_number": 0,
    "circuit_of_gates": 0,
    "shared_input": 0,
    "quadratic_formula": 8,
    "horner": 4,
    "tree_of_sums": 0,
    "butterfly": 8,
    "network_in_scalars": 1,
    "ridge_regression": 0,
    "logistic_loss": 0,
    "softmax_by_hand": 0,
    "batch_normalisation": 1,
    "attention_head": 0,
    "transformer_block": 1,
    "residual_blocks": 0,
    "two_heads": 2,
    "nested_skips": 0,
    "twin_towers": 2,
    "variational_autoencoder": 3,
    "unrolled_recurrence": 4,
    "recurrence_with_outputs": 11,
    "recurrence_in_scopes": 0,
    "lstm_cell": 2,
    "gru_cell": 6,
    "gradients_of_a_neuron": 2,
    "training_step": 0,
    "training_step_in_full": 52,
    "descent_on_a_line": 2,
    "ordered_updates": 0,
    "three_hundred_nodes": 74,
}


def depth_inside(glyph, x, y):
    if isinstance(glyph, Circle):
        return glyph.radius - math.hypot(x - glyph.x, y - glyph.y)
    return min(glyph.width / 2 - abs(x - glyph.x), glyph.height / 2 - abs(y - glyph.y))


def check_nothing_overlaps(figure):
    items, glyphs = list(leaves(figure.scene.items)), glyphs_of(figure)
    boxes = {key: glyph.bounds for key, glyph in glyphs.items()}
    for arrow in arrows_of(figure):
        start, end = arrow.ends
        assert abs(depth_inside(glyphs[start], *arrow.points[0])) < 3
        assert end is None or -8 < depth_inside(glyphs[end], *arrow.points[-1]) < -1
        points = np.concatenate([np.linspace(a, b, 2 + int(math.dist(a, b) / 8)) for a, b in pairwise(arrow.path())])
        reach = arrow.bounds
        near = [glyphs[key] for key, box in boxes.items() if key not in arrow.ends and box.meets(reach)]
        assert all(depth_inside(glyph, x, y) < 0 for glyph in near for x, y in points[abs(points[:, 0] - glyph.x) < 99])
    assert not any(one.meets(other) for one, other in combinations(boxes.values(), 2))
    frames = {item.key: item.bounds for item in items if isinstance(item, Box) and item.frame}
    for scope, frame in frames.items():
        for key, box in boxes.items():
            is_member = getattr(key, "scope", key)[: len(scope)] == scope
            assert (frame.meets(box), frame.around([frame, box]) == frame) == (is_member, is_member)
    for outer, inner in combinations(sorted(frames, key=len), 2):
        one, other = frames[outer], frames[inner]
        assert one.around([one, other.grown(5)]) == one if inner[: len(outer)] == outer else not one.meets(other)


@pytest.mark.parametrize("seed", range(24))
def test_edges_join_their_nodes_and_pass_through_no_other(random_graph, seed):
    output = random_graph(seed)
    figure = tf.draw.graph(output, **OPTIONS[seed % 4])
    if seed % 4 < 3 and len(glyphs_of(figure)) == len(nodes := tf.topological_order(output)):
        assert len(arrows_of(figure)) == 1 + sum(len(node.inputs) for node in nodes)
    check_nothing_overlaps(figure)


@pytest.mark.parametrize("name", CROSSINGS_BEFORE)
def test_varied_graphs_have_no_more_crossings_than_graphviz_gave_them(name):
    figure = FIGURES[name]()
    is_better = CROSSINGS_BEFORE[name] > 0 and ("recurrence" in name or "training" in name)
    assert crossings(figure) <= CROSSINGS_BEFORE[name] - is_better
    check_nothing_overlaps(figure)
    assert not any(isinstance(item, Label) and item.backed for item in figure.scene.items)


def test_crossings_are_counted():
    sources = [tf.var(1.0) for _ in range(3)]
    assert crossings(tf.draw.graph([tf.add_n(sources) for _ in range(3)])) in (7, 9)  # 7 if three meet in the middle


def test_each_layer_of_a_training_step_looks_like_the_lectures():
    glyphs = {getattr(key, "name", key): glyph for key, glyph in glyphs_of(FIGURES["training_step"]()).items()}
    for layer in ("hidden", "output"):
        (main_line,), (below,) = (
            {glyphs[f"{layer}/{name}"].y for name in names} for names in (["matmul", "add", "activation"], "Wb")
        )
        assert below > main_line
    assert glyphs["x"].y == glyphs["hidden/matmul"].y


@pytest.mark.parametrize("depth", [3, 6, 12])
def test_a_long_chain_wraps_to_the_shape_of_a_slide(depth):
    figure = tf.draw.graph(tf.Network([2] * (depth + 1), seed=0), collapse=False)
    assert 1 < figure.scene.page.width / figure.scene.page.height < 2.6
    assert crossings(figure) == 0
    check_nothing_overlaps(figure)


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


def test_another_process_draws_the_same_bytes_with_no_graphviz():
    program = """if True:
        import sys
        from tests.draw.opview.varied_graphs import FIGURES
        sys.stdout.buffer.write(FIGURES["training_step_in_full"]().svg.encode())
        assert not [name for name in sys.modules if "graphviz" in name]
    """
    environment = os.environ | {"PYTHONHASHSEED": "random", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, env=environment, check=True)
    assert (done.stdout.decode(), done.stderr) == (FIGURES["training_step_in_full"]().svg, b"")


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
