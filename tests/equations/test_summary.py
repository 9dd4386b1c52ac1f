import re
from xml.etree import ElementTree

import tfmini as tf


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
