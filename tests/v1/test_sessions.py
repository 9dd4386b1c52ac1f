import subprocess
import sys

import numpy as np
import pytest

import tfmini
import tfmini.v1 as tf


def test_a_variable_has_no_value_until_its_initialiser_runs():
    w = tf.Variable(1.0, name="w")
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"value w\n.*global_variables_initializer"):
        tf.Session().run(w)
    tf.global_variables_initializer()
    with pytest.raises(tf.errors.FailedPreconditionError, match="has not run in this session"):
        tf.Session().run(w)


def test_an_optimiser_made_after_the_initialiser_is_named_with_both_lines():
    w = tf.Variable(1.0)
    line = sys._getframe().f_lineno
    init = tf.global_variables_initializer()
    train = tf.train.AdamOptimizer().minimize(w * w)
    session = tf.Session()
    session.run(init)
    with pytest.raises(tf.errors.FailedPreconditionError) as caught:
        session.run(train)
    assert f"the optimiser on line {line + 2} was made after the initialiser on line {line + 1}" in caught.value.message
    assert isinstance(caught.value, tfmini.Error)


def test_a_program_can_ask_which_variables_have_values():
    a, _ = tf.Variable(1, name="a"), tf.Variable(2, name="b")
    questions, session = [tf.report_uninitialized_variables(), tf.is_variable_initialized(a)], tf.Session()
    assert session.run(questions)[0].tolist() == [b"a", b"b"]
    session.run(a.initializer)
    assert [np.asarray(answer).tolist() for answer in session.run(questions)] == [[b"b"], True]
    with pytest.raises(tf.errors.InvalidArgumentError, match="needs a feed"):
        session.run(tf.placeholder(tf.float32))


def test_a_metric_asks_for_the_local_initialiser():
    _, update = tf.metrics.mean([1.0])
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    with pytest.raises(tf.errors.FailedPreconditionError, match="local_variables_initializer"):
        session.run(update)


def test_a_variable_made_from_another_shares_its_random_start(started):
    a = tf.Variable(tf.random_normal([3]))
    b = tf.Variable(a.initialized_value() * 2)
    c = tf.Variable(b + 1)
    session = started()
    np.testing.assert_allclose(session.run(c), session.run(a) * 2 + 1)
    a.load([1, 2, 3], session)
    session.run(b.initializer)
    assert session.run(b).tolist() == [2, 4, 6]


def test_an_initial_value_can_be_fed_through_the_assign_operation():
    w = tf.get_variable("w", [2])
    start = tf.get_default_graph().get_operation_by_name("w/Assign").inputs[1]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer(), {start: [3, 4]})
        assert w.eval().tolist() == [3, 4]


def test_default_sessions_nest_and_end():
    w = tf.Variable(0)
    interactive = tf.InteractiveSession()
    w.initializer.run()
    with tf.Session() as inner:
        w.assign(5).eval()
        assert (w.eval(), w.eval(interactive)) == (5, 0)
    assert tf.get_default_session() is interactive
    interactive.close()
    with pytest.raises(ValueError, match="needs a session"):
        w.eval()
    with pytest.raises(RuntimeError, match="closed Session"):
        inner.run(w)


def test_a_session_makes_its_graph_the_default():
    graph = tf.Graph()
    with tf.Session(graph=graph):
        assert tf.constant(1).graph is graph
    session = tf.InteractiveSession(graph=graph)
    assert tf.constant(1).graph is graph
    session.close()
    assert tf.get_default_graph() is not graph


def test_an_op_joins_the_graph_of_its_inputs():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 2])
    assert tf.layers.dense(tf.nn.dropout(x * 2, 0.5), 3).graph is graph
    assert tf.get_default_graph().get_operations() == []


def test_fetching_and_feeding_by_name_and_operations_give_none():
    x = tf.placeholder(tf.float32, name="x")
    y = tf.add(x, 1, name="y")
    assert tf.Session().run(["y:0", "y", y.op, {"k": (y,)}], {"x:0": 1}) == [2, None, None, {"k": (2,)}]
    with pytest.raises(KeyError, match="no tensor named 'z:0'"):
        tf.Session().run("z:0")


def test_feeds_may_be_numbers_as_text_or_grouped_in_tuples():
    a, b = tf.placeholder(tf.float32), tf.placeholder(tf.int32)
    assert tf.Session().run([a, b], {(a, b): ("1.5", 2.0)}) == [1.5, 2]
    for rows in (["1", "cat"], ["cat", "1"], [[2, "1"], ["cat", "3"]], np.array(["1", "cat"])):
        with pytest.raises(TypeError, match="found 'cat'"):
            tf.Session().run(a, {a: rows})
    large = tf.placeholder(tf.int64)
    assert tf.Session().run(large, {large: str(2**53 + 1)}) == 2**53 + 1


@pytest.mark.parametrize(
    ("dtype", "value", "expected"),
    [(tf.int32, 14.9, 14), (tf.int64, [-1.9, 2], [-1, 2]), (tf.uint8, np.r_[300], [44]), (tf.bool, [0.5], [True])],
)
def test_a_feed_that_does_not_fit_is_cut_as_in_tensorflow_and_warns_once(dtype, value, expected):
    x = tf.placeholder(dtype)
    with pytest.warns(RuntimeWarning, match="cut to fit") as caught:
        for session in (tf.Session(), tf.Session()):
            assert [session.run(x, {x: value}).tolist() for _ in range(4)] == [expected] * 4
    assert len(caught) == 1 and caught[0].filename == __file__


@pytest.mark.parametrize("value", [np.nan, np.r_[np.inf], 2**40, None])
def test_what_no_integer_stands_for_is_refused(value):
    x = tf.placeholder(tf.int32)
    with pytest.raises(TypeError, match="the feed for"):
        tf.Session().run(x, {x: value})


def test_checks_hold_in_runs_that_are_compiled(started):
    scores, start = tf.placeholder(tf.float32, [2]), tf.placeholder(tf.int32, [1])
    fetches = [tf.metrics.auc([0, 1], scores)[1], tf.slice(scores, start, [1])]
    session, feeds = started(), {scores: [0.2, 0.7], start: [1]}
    for mistake, words in [({scores: [0.2, 7]}, "from 0 to 1"), ({start: [2]}, "leaves its input")]:
        for _ in range(4):
            session.run(fetches, feeds)
        assert session.last_tier != "interpreter"
        with pytest.raises(tf.errors.InvalidArgumentError, match=words):
            session.run(fetches, feeds | mistake)


def test_minimize_says_what_stops_the_gradient():
    with pytest.raises(ValueError, match="none passes through\n  argmax"):
        tf.train.AdamOptimizer().minimize(tf.to_float(tf.argmax(tf.Variable([1.0, 2.0]))))


@pytest.mark.parametrize(("value", "words"), [(None, "needs a feed"), ([1, 2], "shape"), ([[1], [2], [3]], "2 .* 3")])
def test_a_bad_run_is_an_invalid_argument(value, words):
    x = tf.placeholder(tf.float32, [None, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match=words) as caught:
        tf.Session().run(tf.matmul([[1.0, 2.0]], x), {} if value is None else {x: value})
    assert isinstance(caught.value, ValueError) and caught.value.message == str(caught.value)


def test_a_vector_against_a_column_runs_and_warns_once():
    gap, session = tf.constant([[1.0], [2.0]]) - [1.0, 2.0], tf.Session()
    with pytest.warns(RuntimeWarning, match="reshape") as caught:
        assert [session.run(gap).shape for _ in range(3)] == [(2, 2)] * 3
    assert len(caught) == 1


def test_two_training_steps_in_one_run_both_count(started):
    w, count = tf.Variable(1.0), tf.train.get_or_create_global_step()
    steps = [tf.train.GradientDescentOptimizer(rate).minimize(w * 1, count) for rate in (0.5, 0.25)]
    session = started()
    session.run(steps)
    assert session.run([w, count]) == [0.25, 2]


def test_the_branch_not_taken_has_no_effect(started, capsys):
    n, a, b = tf.Variable(0), tf.placeholder(tf.bool), tf.placeholder(tf.bool)

    def inner():
        return tf.cond(b, lambda: tf.Print(n.assign_add(1), [], "one"), lambda: n.assign_add(10))

    step, session = tf.cond(a, inner, lambda: n.assign_add(100)), started()
    feeds = [(True, True), (True, False), (False, True)] * 2
    assert [session.run(step, {a: p, b: q}) for p, q in feeds] == [1, 11, 111, 112, 122, 222]
    assert capsys.readouterr().err.split() == ["one", "one"]


def test_python_functions_are_called_once_in_every_run():
    calls, session = [], tf.Session()
    count = tf.py_func(lambda: calls.append(1) or len(calls), [], tf.int64)
    assert [session.run(count) for _ in range(5)] == [1, 2, 3, 4, 5]


def test_failed_checks_are_invalid_arguments():
    x = tf.placeholder(tf.float32)
    for check in (tf.assert_equal(x, 1.0, message="mine"), tf.check_numerics(1 / x, "mine")):
        tf.Session().run(check, {x: 1})
        with pytest.raises(tf.errors.InvalidArgumentError, match="mine"):
            tf.Session().run(check, {x: 0})


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        *[("FIFOQueue", "queues"), ("train.shuffle_batch", "queues"), ("estimator", "estimators")],
        *[("keras.Sequential", "Keras"), ("train.ClusterSpec", "clusters"), ("enable_eager_execution", "eager")],
    ],
)
def test_a_name_out_of_scope_says_so_in_one_line(name, topic):
    with pytest.raises(tfmini.Error, match=f"^tf.{name} is out of scope: .*{topic}.*$") as caught:
        eval(f"tf.{name}")
    assert isinstance(caught.value, AttributeError)


def test_an_option_that_would_change_the_result_is_refused():
    with pytest.raises(NotImplementedError, match="adjoint"):
        tf.matrix_inverse([[1.0]], adjoint=True)


def test_plain_tfmini_is_left_as_it_was():
    tf.constant(1.0)
    assert tfmini.get_default_graph().nodes == {}
    assert tfmini.Session().run(tfmini.var(2.0)) == 2
    with pytest.raises(tfmini.Error, match="against a column"):
        tfmini.constant([[1.0], [2.0]]) - [1.0, 2.0]


def test_nothing_is_shadowed_or_loaded_unasked():
    code = (
        "import sys, tfmini; assert 'tfmini.v1' not in sys.modules; finders = list(sys.meta_path); import tfmini.v1;"
        "assert sys.meta_path == finders and not {'tensorflow', 'tensorboard', 'IPython'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_graphs_draw_step_compile_and_print_as_equations():
    x = tf.placeholder(tf.float32, [None, 2], name="Inputs")
    y = tf.layers.dense(tf.layers.dense(x, 3, tf.tanh), 1, tf.sigmoid, kernel_initializer=tf.constant_initializer(0.75))
    with tf.Session() as session:
        tf.global_variables_initializer().run()
        assert "tanh" in session.source(y, {x: [[1, 2]]})
    assert "Inputs" in tfmini.draw.graph(y).svg
    assert "0.75" in tfmini.draw.neurons(y, session, inputs=[1, 2]).svg
    assert len(tfmini.draw.steps(y, session, feed_dict={x: [[1, 2]]}).frames) > 5
    assert r"\tanh" in tfmini.equations(y).latex
