"""Names that few programs use, against values worked out by hand."""

import subprocess
import sys

import numpy as np
import pytest

import tfmini.v1 as tf


def test_importing_loads_only_what_most_programs_need():
    code = (
        "import sys, tfmini.v1 as tf; before = [*sys.modules]; [getattr(tf, name) for name in dir(tf)]; print(*before)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"tfmini.v1.nn", "tfmini.v1.ops.resampling"} <= set(loaded)
    assert not {"tfmini.v1.slim", "tfmini.v1.data", "tfmini.datasets", "tfmini.draw"} & set(loaded)


def test_random_ops():
    tf.set_random_seed(0)
    grid = np.arange(20).reshape(4, 5)
    draws = [tf.truncated_normal([999], 5, 2), tf.random_shuffle(grid), tf.random_crop(grid, [2, 3])]
    normal, shuffled, crop, classes = tf.Session().run([*draws, tf.random.categorical([[0.0, 50.0]], 3, tf.int32)])
    assert 1 <= normal.min() < 2 and 8 < normal.max() <= 9
    assert sorted(shuffled.tolist()) == grid.tolist()
    assert (crop - crop[0, 0]).tolist() == [[0, 1, 2], [5, 6, 7]]
    assert classes.tolist() == [[1, 1, 1]] and classes.dtype == np.int32


def test_moving_averages_are_restored_in_place_of_the_variables(started, tmp_path):
    w = tf.Variable(1.0, name="w")
    averages = tf.train.ExponentialMovingAverage(0.99, num_updates=0)  # so the decay is 1 / 10
    step = averages.apply([w])
    session = started()
    w.load(11, session)
    session.run(step)
    path = tf.train.Saver().save(session, tmp_path / "model")
    tf.train.Saver(averages.variables_to_restore()).restore(session, path)
    assert session.run(w) == pytest.approx(0.1 * 1 + 0.9 * 11)


def test_small_ops(started, capsys):
    table, x = tf.Variable([[1.0], [2.0]]), tf.constant([[1.0, -2.0]])
    results = [
        tf.scatter_sub(table, [1, 1], [[0.5], [0.25]]),
        tf.nn.relu_layer(x, np.eye(2, dtype="float32"), [1.0, 1.0]),
        tf.concat(1, [x, x]),
        tf.TensorArray(tf.float32, 2).unstack([[1.0, 2], [3, 4]]).concat(),
        tf.contrib.layers.apply_regularization(tf.contrib.layers.l1_regularizer(0.5), [x]),
        tf.layers.dense(x, 1, "relu", kernel_initializer=tf.ones_initializer()),
        tf.print("x is", x[0, 0], output_stream=sys.stdout),
    ]
    got = [np.asarray(one).tolist() for one in started().run(results)]
    assert got == [[[1], [1.25]], [[2, 0]], [[1, -2, 1, -2]], [1, 2, 3, 4], 1.5, [[0]], None]
    assert capsys.readouterr().out == "x is 1.0\n"


def test_a_graph_as_text_and_as_a_file(tmp_path):
    tf.add(tf.placeholder(tf.float32, name="x"), tf.image.resize_images(tf.ones([1, 1, 1]), [2, 2]), name="y")
    text = (tmp_path / tf.train.write_graph(tf.get_default_graph(), tmp_path, "graph.pbtxt")).read_text()
    assert 'node {\n  name: "y"\n  op: "Add"\n  input: "x"\n' in text
    tf.train.export_meta_graph(tmp_path / "model.meta")
    tf.reset_default_graph()
    assert tf.train.import_meta_graph(tmp_path / "model.meta") is None
    assert tf.Session().run("y:0", {"x:0": 2}).tolist() == [[[3], [3]], [[3], [3]]]


def test_a_loss_of_weights_that_are_all_zero_is_zero_and_teaches_nothing():
    x = tf.constant([1.0, 2.0])
    loss = tf.losses.mean_squared_error([0.0, 0.0], x, weights=[0.0, 0.0])
    value, (slope,) = tf.Session().run([loss, tf.gradients(loss, x)])
    assert (value, slope.tolist()) == (0, [0, 0])
