"""DOT files and `to_graphviz`. The tests that run Graphviz's own programs carry the `browser` marker."""

import json
import re
import subprocess
import xml.etree.ElementTree as ElementTree

import graphviz
import numpy as np
import pytest

import tfmini as tf
from tests.draw.opview.varied_graphs import FIGURES, arrows_of, loss_of_two_layers, recurrence
from tests.draw.pictures import AWKWARD_NAMES

NAMES = [*AWKWARD_NAMES, '\\"', '\\\\"', "<a>", "}; x -> y", "node", "a:b:n", "\\G\\l", "שלום"]


def run_dot(source, output_format):
    done = subprocess.run(["dot", f"-T{output_format}"], input=source.encode(), capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def shown_words(source):
    drawn = ElementTree.fromstring(run_dot(source, "svg"))
    return [text.text for text in drawn.iter("{http://www.w3.org/2000/svg}text")]


def test_a_neuron_has_the_lectures_colours_and_its_shapes():
    a = tf.dense(tf.placeholder(tf.float32, ["n", 2], name="Inputs"), 3, "sigmoid")
    digraph = tf.to_graphviz(a)
    assert isinstance(digraph, graphviz.Digraph)
    fills = dict(re.findall(r'label="?(\w+).*fillcolor="(#\w+)"', digraph.source))
    assert fills.items() >= {"W": "#84AEAD", "matmul": "#E1ECEC", "add": "#D06930", "activation": "#9BB808"}.items()
    shapes = re.findall(r'-> \w+ \[label="(.*?)"', digraph.source)
    assert shapes == ["[n × 2]", "[2 × 3]", "[n × 3]", "[3]", "[n × 3]", "[n × 3]"]
    assert "[m × h]" in tf.to_graphviz(a, shapes="letters").source
    assert "×" not in tf.to_graphviz(a, shapes=False).source
    assert r"dense\n3 units, sigmoid" in tf.to_graphviz(a, collapse=True).source


def test_it_takes_what_draw_graph_takes():
    a, b = tf.var(1.0, name="a"), tf.var(2.0, name="b")
    difference = tf.subtract(b, a, name="d")
    source = tf.to_graphviz(difference).source
    assert re.findall(r'(n\d) -> n2 \[label="(\w+): scalar', source) == [("n0", "1st"), ("n1", "2nd")]
    assert 'n0 [label="b' in source
    assert tf.to_graphviz({"d": [difference, None]}).source == tf.to_graphviz(a.graph).source == source
    assert tf.to_graphviz("d", tf.Session()).source == source
    assert tf.to_graphviz(tf.Network([2, 3, 1])).source.count("subgraph") == 2
    for mistake, message in [({"model": []}, "nothing to draw"), ({"model": a, "shapes": "words"}, "letters")]:
        with pytest.raises(tf.Error, match=message):
            tf.to_graphviz(**mistake)


def test_it_has_no_limit_and_places_nothing():
    y = tf.var(1.0)
    for _ in range(1200):
        y = tf.tanh(y)
    source = tf.to_graphviz(y).source
    assert source.count("->") == 1201 and "pos=" not in source


@pytest.mark.browser
def test_scopes_are_nested_clusters():
    with tf.name_scope("model"):
        loss = loss_of_two_layers()
    objects = json.loads(run_dot(tf.to_graphviz(loss).source, "json0"))["objects"]
    clusters = {item["label"]: item for item in objects if item["name"].startswith("cluster")}
    assert {objects[index]["label"] for index in clusters["model"]["subgraphs"]} == {"hidden", "output", "loss"}
    assert {objects[index]["label"] for index in clusters["loss"]["nodes"]} == {"−", "x²", "reduce_mean"}


@pytest.mark.browser
@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    x = tf.placeholder(tf.float32, [name], name=name)
    with tf.name_scope(name.replace("/", "")):
        y = tf.sin(x, name=name)
    assert {name, name.replace("/", ""), f"[{name}]"} <= set(shown_words(tf.to_graphviz(y).source))


@pytest.mark.browser
def test_dot_lays_out_thousands_of_nodes():
    x = tf.placeholder(tf.float32, ["n", 2])
    for _ in range(340):
        x = x + tf.dense(x, 2, "relu")
    for outputs in (x, recurrence(150)[-1]):
        placed = run_dot(tf.to_graphviz(outputs).source, "plain")
        assert placed.count("\nnode n") == len(tf.topological_order(outputs)) > 900
    assert placed.count('"from W"') > 140


@pytest.mark.browser
def test_a_dot_file_is_the_network_and_names_stay_text(tmp_path):
    tf.draw.neurons([5, 2, 1], features=AWKWARD_NAMES).save(tmp_path / "net.dot")
    source = (tmp_path / "net.dot").read_text(encoding="utf-8")
    graph = json.loads(run_dot(source, "json0"))
    circles = {item["_gvid"] for item in graph["objects"] if item["shape"] == "circle"}
    assert len(circles) == 8
    assert sum({edge["tail"], edge["head"]} <= circles for edge in graph["edges"]) == 12
    assert all(name in " ".join(shown_words(source)) for name in AWKWARD_NAMES)


@pytest.mark.browser
def test_a_dot_file_keeps_the_places_of_ops(tmp_path):
    figure = FIGURES["quadratic_formula"]()
    figure.save(tmp_path / "graph.dot")
    graph = json.loads(run_dot((tmp_path / "graph.dot").read_text(encoding="utf-8"), "json0"))
    assert len(graph["edges"]) == len(arrows_of(figure))
    placed = [item["pos"].split(",") for item in graph["objects"] if item["shape"] == "circle"]
    drawn = re.findall(r'<circle cx="(.*?)" cy="(.*?)"', figure.svg)
    assert np.ptp(np.array(placed, float) * [1, -1] - np.array(drawn, float), axis=0).max() < 0.5
