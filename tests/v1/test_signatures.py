"""Every function and class takes its arguments as TensorFlow's does, and drops none that could change a result."""

import ast
import inspect
import os
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import tfmini.v1 as tf
from tfmini.v1.framework.keywords import DEFAULTS, HINTS, SYNONYMS

MODULES = (
    "nn nn.rnn_cell layers losses metrics train summary initializers linalg math random image io strings data nest"
)
CLASSES = "data.Dataset data.Iterator TensorArray train.Optimizer train.Saver nn.rnn_cell.RNNCell Session Graph"
# Programs get objects of these classes, and never call the class. Or the call takes anything, and means nothing.
NOT_CALLED = {
    "Tensor",
    "Operation",
    "DType",
    "GraphDef",
    "VariableScope",
    "OpError",
    "Optimizer",
    "Dataset",
    "Iterator",
}
NOT_CALLED |= {"IndexedSlices", "load_checkpoint"}

# TensorFlow 2.22 has put a new argument where 1.15 has the name. And the engine has its own word for one.
MOVED = {"matmul": "output_type", "top_k": "index_type", "scatter_nd": "bad_indices_policy", "unique_name": "name"}
MOVED |= {"is_nested": "seq"}

# The arguments that may go unread. They say how to work, what to call something, or what is evident from the others.
UNREAD = """
    name shared_name tensor_array_name values parallel_iterations swap_memory num_parallel_calls use_cudnn_on_gpu
    num_parallel_batches embed_sequence.unique
    colocate_gradients_with_ops gate_gradients aggregation_method use_locking use_resource caching_device device
    device_name_or_function clear_devices config options run_metadata sharded partition_strategy partition_info
    infer_shape expected_shape validate_shape validate_indices clear_after_read output_classes summarize add_shapes
    max_queue flush_secs FileWriter.session DataSet.one_hot moments.shift top_k.sorted argsort.stable py_func.stateful
    split.num map_fn.dtype map_fn.fn_output_signature prefetch.buffer_size TextLineDataset.buffer_size
    CsvDataset.buffer_size add_run_metadata.tag add_run_metadata.global_step is_feedable.tensor
    print_tensors_in_checkpoint_file.all_tensor_names
"""
NOT_TENSORFLOWS = {"find_spec", "ensure_shape", "underivable", "build", "call"}  # hooks, and the forwards of ops


def _parameters(function):
    try:
        return {name: one for name, one in inspect.signature(function).parameters.items() if name != "self"}
    except (TypeError, ValueError):
        return None


def _positions(parameters):
    return [name for name, one in parameters.items() if one.kind == one.POSITIONAL_OR_KEYWORD]


def _is_same_name(ours, theirs):
    return ours == theirs or any({ours, theirs} <= group for group in SYNONYMS)


def _is_plain(default):
    return isinstance(default, bool | int | float | str | tuple | list)


def differences(ours, theirs):
    own, other = _parameters(ours), _parameters(theirs)
    if own is None or other is None:
        return
    positions, wanted = getattr(ours, "positions", None) or _positions(own), _positions(other)
    is_open = any(one.kind == one.VAR_POSITIONAL for one in other.values())
    for at, name in enumerate(positions):
        if at < len(wanted) and not _is_same_name(name, wanted[at]) and not is_open:
            yield f"has {name} in the place of {wanted[at]}"
    for name, one in other.items():
        default = own[name].default if name in own else DEFAULTS.get(name)
        if (
            _is_plain(default)
            and _is_plain(one.default)
            and not np.all(np.equal(*map(np.ravel, (default, one.default))))
        ):
            yield f"has {name}={default!r}, not {one.default!r}"


def all_differences():
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    import tensorflow.compat.v1 as real
    import tf_slim

    pairs = {"": (tf, real), "contrib.slim": (tf.contrib.slim, tf_slim)}
    pairs |= {path: map(attrgetter(path), (tf, real)) for path in f"{MODULES} {CLASSES}".split()}
    count = 0
    for path, (ours, theirs) in pairs.items():
        for name in dir(ours):
            if name[0] != "_" and name not in NOT_CALLED and callable(getattr(theirs, name, None)):
                count += 1
                found = differences(getattr(ours, name), getattr(theirs, name))
                yield from (f"{path}.{name} {one}" for one in found if not one.endswith(f" of {MOVED.get(name)}"))
    assert count > 600


@pytest.mark.peers
def test_arguments_have_tensorflows_places_and_defaults():
    # In a process of its own, since which Keras holds TensorFlow 1's layers is settled on import.
    command = [sys.executable, "-m", "tests.v1.test_signatures"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert (result.returncode, result.stdout) == (0, ""), result.stderr[-1000:]


def test_the_comparison_sees_a_wrong_place_and_a_wrong_default():
    found = differences(lambda x, name=None, *, rate=1: 0, lambda x, data_format=None, name=None, rate=2: 0)
    assert list(found) == ["has name in the place of data_format", "has rate=1, not 2"]


def unread_arguments(tree):
    """Each with its function, or for an __init__ its class."""
    for owner in ast.walk(tree):
        for function in (node for node in ast.iter_child_nodes(owner) if isinstance(node, ast.FunctionDef)):
            title = owner.name if function.name == "__init__" else function.name
            read = {node.id for step in function.body for node in ast.walk(step) if isinstance(node, ast.Name)}
            given = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
            if title[0] != "_" and title not in NOT_TENSORFLOWS:
                yield from ((title, name) for name in given if name not in {*read, "self"} and name.strip("_"))


def test_no_argument_that_changes_a_result_goes_unread():
    assert list(unread_arguments(ast.parse("def pool(x, padding): return x"))) == [("pool", "padding")]
    trees = [ast.parse(path.read_text("utf-8")) for path in Path(tf.__file__).parent.rglob("*.py")]
    unread = [(name, f"{title}.{name}") for tree in trees for title, name in unread_arguments(tree)]
    assert [names[1] for names in unread if set(names).isdisjoint(UNREAD.split())] == []
    assert not HINTS & DEFAULTS.keys()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tf.nn.conv2d(x, x, 1, "SAME", data_format="NDHWC"),
        lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], 1, "SAME"),
        lambda x: tf.layers.conv2d(x, 1, 1, activity_regularizer=tf.nn.l2_loss),
        lambda x: tf.layers.Conv2D(1, 1, groups=2),
        lambda x: tf.layers.batch_normalization(x, renorm=True),
        lambda x: tf.contrib.slim.batch_norm(x, zero_debias_moving_mean=True),
        lambda x: tf.contrib.slim.arg_scope([tf.layers.conv2d], padding="same").__enter__(),
        lambda x: tf.contrib.slim.arg_scope({}, padding="same").__enter__(),
        lambda x: tf.image.resize_bicubic(x, [3, 3], half_pixel_centers=True),
        lambda x: tf.nn.rnn_cell.LSTMCell(2, num_unit_shards=2),
        lambda x: tf.nn.rnn_cell.GRUCell(2, dropout=0.5),
        lambda x: tf.data.Dataset.range(3).cache("file"),
        lambda x: tf.unique([1], tf.int64),
        lambda x: tf.strided_slice(x, [1], [2], [1], 1),
        lambda x: tf.multiply(x, x, x),
    ],
)
def test_an_option_that_is_not_there_is_refused(call):
    with pytest.raises((TypeError, ValueError, NotImplementedError)):
        call(tf.ones([2, 2, 2, 2]))


if __name__ == "__main__":
    for difference in all_differences():
        print(difference)
