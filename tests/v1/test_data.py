"""Iterators and shuffling. What the other transformations give is compared with TensorFlow in networks.py."""

import numpy as np
import pytest

import tfmini.v1 as tf

Dataset = tf.data.Dataset


def drained(session, element, feeds=None):
    values = []
    with pytest.raises(tf.errors.OutOfRangeError, match="End of sequence"):
        while True:
            values.append(np.asarray(session.run(element, feeds)).tolist())
    return values


def elements(dataset):
    return drained(tf.Session(), dataset.make_one_shot_iterator().get_next())


def test_a_run_takes_one_element_if_it_needs_one():
    x, y = Dataset.from_tensor_slices(([1, 2, 3], [4, 5, 6])).make_one_shot_iterator().get_next()
    session = tf.Session()
    assert session.run([x, x + y]) == [1, 5]
    assert session.run(x * 2, {x: 10}) == 20 and session.run(tf.constant(7)) == 7
    assert session.run(x + y, {x: 10}) == 15
    assert drained(session, y) == [6] and drained(session, y) == []
    assert tf.Session().run(x) == 1


def test_an_initialiser_takes_the_feeds_of_its_run():
    rows, size = tf.placeholder(tf.int32, [None]), tf.placeholder(tf.int64)
    iterator = tf.data.make_initializable_iterator(Dataset.from_tensor_slices(rows).batch(size))
    element, session = iterator.get_next(), tf.Session()
    with pytest.raises(tf.errors.FailedPreconditionError, match="initializer"):
        session.run(element)
    with pytest.raises(tf.errors.InvalidArgumentError, match="needs a feed"):
        session.run(iterator.initializer, {size: 2})
    for count, batches in (2, [[1, 2], [3]]), (3, [[1, 2, 3]]):
        session.run(tf.group(iterator.initializer, tf.global_variables_initializer()), {rows: [1, 2, 3], size: count})
        assert drained(session, element) == batches


def test_one_iterator_serves_several_datasets():
    first, second = Dataset.range(2), Dataset.range(5, 8)
    iterator, session = tf.data.Iterator.from_structure(first.output_types, first.output_shapes), tf.Session()
    element = iterator.get_next()
    for dataset, numbers in (first, [0, 1]), (second, [5, 6, 7]), (first, [0, 1]):
        session.run(iterator.make_initializer(dataset))
        assert drained(session, element) == numbers
    with pytest.raises(ValueError, match="unlike"):
        iterator.make_initializer(first.batch(2))


def test_a_handle_or_a_branch_chooses_an_iterator_and_leaves_the_other_in_its_place():
    iterators, session = [Dataset.range(start, 99).make_one_shot_iterator() for start in (0, 10)], tf.Session()
    handle, is_first = tf.placeholder(tf.string, []), tf.placeholder(tf.bool)
    element = tf.data.Iterator.from_string_handle(handle, tf.int64, []).get_next()
    handles = session.run([iterator.string_handle() for iterator in iterators])
    assert [session.run(element, {handle: handles[at]}) for at in (0, 1, 1, 0)] == [0, 10, 11, 1]
    element = tf.cond(is_first, iterators[0].get_next, iterators[1].get_next)
    assert [session.run(element, {is_first: choice}) for choice in (True, True, False, True)] == [2, 3, 12, 4]


def test_a_shuffle_draws_from_its_buffer_and_differs_from_epoch_to_epoch():
    first, second = elements(Dataset.range(50).shuffle(5, seed=1).batch(50).repeat(2))
    assert sorted(first) == sorted(second) == list(range(50)) and first != second
    assert max(number - at for at, number in enumerate(first)) == 4
    assert elements(Dataset.range(50).shuffle(5, seed=1)) == first
    first, second = elements(Dataset.range(50).shuffle(99, reshuffle_each_iteration=False).batch(50).repeat(2))
    assert first == second != sorted(first)
    starts = elements(Dataset.range(4).shuffle(3, seed=0).take(1).repeat(900))
    assert np.bincount(starts) == pytest.approx([300] * 3, abs=45)


def test_random_rows_are_drawn_once_and_a_random_map_for_each_element():
    x = tf.random_uniform([3])
    pairs = np.array(elements(Dataset.from_tensor_slices((x, x * 2)).repeat(2)))
    assert (pairs[:3] == pairs[3:]).all() and (pairs[:, 1] == 2 * pairs[:, 0]).all()
    tf.set_random_seed(0)
    picture = np.float32([[[0], [1]]])
    flips = Dataset.from_tensors(picture).repeat(1000).map(tf.image.random_flip_left_right)
    assert np.mean(elements(flips), 0).ravel() == pytest.approx([0.5, 0.5], abs=0.06)
    for change in lambda x: tf.image.random_brightness(x, 0.2), lambda x: tf.image.random_contrast(x, 0.6, 1.4):
        darks = np.array(elements(Dataset.from_tensors(picture).repeat(200).map(change)))[:, 0, 0, 0]
        assert [darks.min(), darks.max()] == pytest.approx([-0.2, 0.2], abs=0.02)


def test_training_ends_with_the_data(started):
    x, y = (
        Dataset.from_tensor_slices(([1.0, 2, 3], [2.0, 4, 6])).batch(2).repeat(40).make_one_shot_iterator().get_next()
    )
    w, count = tf.Variable(0.0), tf.Variable(0)
    train, session = (
        tf.train.GradientDescentOptimizer(0.05).minimize(tf.reduce_mean((w * x - y) ** 2), count),
        started(),
    )
    drained(session, train)
    assert session.run([w, count]) == pytest.approx([2, 80])


def test_older_spellings_of_map():
    doubled = Dataset.range(5).map(lambda x: x * 2, num_threads=2, output_buffer_size=4)
    assert elements(doubled.apply(tf.contrib.data.map_and_batch(lambda x: x + 1, 2, None, True))) == [[1, 3], [5, 7]]


def test_csv_files(tmp_path):
    (tmp_path / "a.csv").write_text('n,name,x\n1,"a, b",\n2,c,0.5\n')
    rows = tf.data.experimental.CsvDataset(tmp_path / "a.csv", [tf.int32, [9.0]], header=True, select_cols=[0, 2])
    assert elements(rows) == [[1, 9], [2, 0.5]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="no default"):
        elements(tf.data.experimental.CsvDataset(tmp_path / "a.csv", [tf.float32], header=True, select_cols=[2]))


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Dataset.from_tensor_slices(([1, 2], [1])), ValueError, "one length"),
        (lambda: Dataset.range(3).map(tf.range).batch(3), tf.errors.InvalidArgumentError, "padded_batch"),
        (lambda: Dataset.range(3).batch(0), tf.errors.InvalidArgumentError, "at least 1"),
        (lambda: Dataset.range(3).filter(lambda x: x), ValueError, "one bool"),
        (lambda: Dataset.from_generator(lambda: [[1, 2]], tf.int32, [3]), tf.errors.InvalidArgumentError, "declared"),
        (lambda: tf.data.TextLineDataset("no such file"), tf.errors.NotFoundError, "no such file"),
        (lambda: Dataset.range(3).window(2), NotImplementedError, "Dataset.window is not among"),
        (lambda: list(Dataset.range(3)), NotImplementedError, "eager"),
    ],
)
def test_mistakes_are_named(make, error, words):
    with pytest.raises(error, match=words):
        elements(make())
