import pytest

import tfmini as tf
from tests.tiers import on_each_tier, run


@on_each_tier
@pytest.mark.parametrize(
    ("write", "after_two"), [(tf.assign, [3, 3]), (tf.assign_add, [7, 8]), (tf.assign_sub, [-5, -4])]
)
def test_writes(write, after_two, tier):
    v = tf.var([1, 2])
    node = write(v, [3, 3])
    nothing, value, written = run(tier, [tf.group(node), v, node])
    assert nothing is None and value.tolist() == written.tolist() == after_two
    assert (node.shape, node.dtype, value.dtype) == ((2,), tf.int32, tf.int32)


@pytest.mark.parametrize("write", [tf.assign, tf.assign_add, tf.assign_sub])
def test_a_write_keeps_the_shape_and_has_no_gradient(write):
    v, x = tf.var([1.0, 2.0]), tf.constant([1.0, 1.0])
    assert tf.gradients(write(v, x), [v, x]) == [None, None]
    with pytest.raises(ValueError, match="must be the same"):
        write(v, 1.0)
