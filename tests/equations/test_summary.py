import re
from xml.etree import ElementTree

import pytest

import tfmini as tf
from tfmini import layers as L
from tfmini.layers.model import Model
from tfmini.train.predictor import OutputEncoding, Predictor


def test_a_networks_table():
    assert str(tf.summary(tf.Network([784, 300, 10], output="softmax"))).splitlines() == [
        "Layer     Output     Activation  Weights      Biases  Parameters",
        "----------------------------------------------------------------",
        "Inputs    [n × 784]",
        "hidden_1  [n × 300]  relu        [784 × 300]  [300]      235,500",
        "output    [n × 10]   softmax     [300 × 10]   [10]         3,010",
        "----------------------------------------------------------------",
        "Total                                                    238,510",
    ]


def test_columns_shared_and_fixed_weights_and_a_scalar_bias():
    x, W = tf.placeholder(tf.float32, [2, "m"]), tf.var(tf.ones([2, 2]))
    table = tf.summary(tf.ones([1, 2]) @ tf.dropout(W @ tf.tanh(W @ x + tf.var(0.0)), 0.5))
    assert table.rows == [
        ("input", "[2 × m]", "", "", "", ""),
        ("layer 1", "[2 × m]", "tanh", "[2 × 2]", "scalar", "5"),
        ("layer 2", "[2 × m]", "linear", "[2 × 2]", "none", "4 (shared)"),
        ("dropout", "[2 × m]", "", "", "", ""),
        ("layer 3", "[1 × m]", "linear", "[1 × 2]", "none", "2"),
    ]
    assert (table.parameters, table.trainable) == (7, 5)
    assert re.search(r"Trainable +5$", str(table))


def test_a_fixed_batch_as_wide_as_the_input():
    assert tf.summary(tf.dense(tf.ones([3, 3]), 2)).rows[1][1] == "[3 × 2]"


def test_names_stay_text_in_html():
    name = "<b>$a$ & </td>"
    table = ElementTree.fromstring(tf.summary(tf.dense(tf.ones([1, 2]), 2, name=name))._repr_html_())
    assert "".join(table.findall("tbody/tr/td")[6].itertext()) == name


def two_heads():
    x, shared = L.Input([4]), L.Dense(4, "tanh", name="shared")
    h = L.BatchNormalization(name="norm")(L.Add()([x, shared(shared(x / 2))])) * tf.var(1.0, name="gain")
    return x, [L.Dense(3, "softmax", name="kind")(h), L.Dense(1, lambda z: z * tf.sigmoid(z), False, name="size")(h)]


def test_a_skip_a_shared_layer_and_two_heads():
    x, outputs = two_heads()
    for subject in (outputs, Predictor(Model(x, outputs))):
        assert str(tf.summary(subject)).splitlines() == [
            "Layer                       Output   Activation  Weights   Biases  From               Parameters",
            "------------------------------------------------------------------------------------------------",
            "Inputs                      [n × 4]",
            "divide                      [n × 4]                                Inputs",
            "shared                      [n × 4]  tanh        [4 × 4]   [4]     divide                     20",
            "shared_1                    [n × 4]  tanh        [4 × 4]   [4]     shared            20 (shared)",
            "add                         [n × 4]                                Inputs, shared_1",
            "norm (batch_normalization)  [n × 4]              4 of [4]          add                        16",
            "gain                        scalar               scalar                                        1",
            "multiply                    [n × 4]                                norm, gain",
            "kind                        [n × 3]  softmax     [4 × 3]   [3]     multiply                   15",
            "size                        [n × 1]  silu        [4 × 1]   none    multiply                    4",
            "------------------------------------------------------------------------------------------------",
            "Total                                                                                         56",
            "Trainable                                                                                     48",
        ]


def test_equations_of_a_branching_network_are_called_after_its_layers():
    scaler = tf.Scaler().fit([[1.0], [3.0]])
    predictor = Predictor(Model(*two_heads()), outputs=[OutputEncoding(), OutputEncoding(scaler=scaler)])
    lines = tf.equations(predictor).lines
    assert r"a_{\text{kind}} = \text{softmax}(v_{1} \, W_{\text{kind}} + b_{\text{kind}})" in lines
    assert lines[-1] == r"\text{predicted} = \text{offset}_y + \text{spread}_y \cdot a_{\text{size}}"
    with pytest.raises(tf.Error, match="one output, not 'kind' and 'size'"):
        tf.equations(predictor, form="units")


def test_a_network_of_layers_written_by_hand():
    x = tf.placeholder(tf.float32, [None, 2], "x")
    net = tf.Network.from_nodes(x, tf.softmax(x @ tf.var(tf.ones([2, 3])) + tf.var(tf.ones([3]))))
    assert tf.summary(net).rows[1] == ("layer 1", "[n × 3]", "softmax", "[2 × 3]", "[3]", "9")
