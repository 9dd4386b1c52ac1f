"""Expressions in TensorFlow 1's API, and how to reduce each to plain data."""

from functools import cache

import numpy as np

SETUP = """
x = tf.placeholder(tf.float32, [None, 3])
u = tf.placeholder(tf.float32)
i = tf.placeholder(tf.int32, [None])
y = tf.constant([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])
v = tf.Variable([1.0, -2.0, 0.5])
m = tf.constant([[4.0, 1.0], [1.0, 3.0]])
yes = tf.placeholder(tf.bool, [])
feeds = {x: [[0.5, -1.5, 2.0], [3.0, 0.25, -0.75]], u: 2.0, i: [2, 0], yes: True}
column, row = np.float32([[1], [0], [1], [1]]), np.float32([1, 1, 0, 1])
table = tf.Variable(np.float32([[1, -2], [0.5, 3], [-1, 0.25], [2, 2]]), trainable=False, name="table")
ids = tf.placeholder(tf.int32, [None], "ids")

def fed(value, shape=None):  # a tensor of which only `shape` is known before the run
    tensor = tf.placeholder(tf.constant(value).dtype, shape)
    feeds[tensor] = value
    return tensor

def descent(optimizer, part, change=lambda gradient: gradient):  # on a part of the table, such as rows at `ids`
    [(gradient, _)] = optimizer.compute_gradients(tf.reduce_sum(tf.square(part - 0.3)), [table])
    return optimizer.apply_gradients([(change(gradient), table)])

def after(*steps, result=table):  # of four rounds, in which rows repeat, return or never come up
    tf.global_variables_initializer().run()
    for rows in [0, 0, 2], [1], [2, 1], [1, 1]:
        for step in steps:
            step.run({**feeds, ids: rows})
    return tf.constant(result.eval())
"""

# Their value, dtype and, where there is one, the gradient with respect to x are compared.
VALUES = """
x + 1
2 - x
np.ones(3) * x
x / u
x ** 2
2 ** x
x // 2
x % 2
-abs(x)
(x > 0) & (x < 1) | ~(x >= -1)
(x > 0) ^ (x <= 1)
x @ tf.transpose(x)
x[0]
x[:, -1]
x[1:, ::2]
x[..., tf.newaxis]
x[i[1], i[0]]
x[:i[0] - 1]
tf.add(1.0, 2)
tf.add(x, x, "named")
tf.subtract(x=x, y=1)
tf.multiply(2, v)
tf.div(7, 2)
tf.nn.relu([-1, 2])
tf.nn.crelu(x)
tf.nn.bias_add(x, v, data_format="NHWC")
tf.nn.embedding_lookup(x, [1, 1], partition_strategy="div")
tf.einsum("ij,kj->ik", x, x * x)
tf.einsum("ij,j", x, v)
tf.einsum("bi,bj,j->jb", x, x, v)
tf.einsum("i,j->ij", v, x[0])
tf.einsum("ij->j", x)
tf.svd(y + [1, 2, 3], compute_uv=False)
[abs(factor) for factor in tf.svd(y + [1, 2, 3], full_matrices=True)]
[abs(factor) for factor in tf.qr(m)]
tf.hessians(tf.reduce_sum(m @ m * m), m)
tf.scan(lambda total, row: total * 2 + row, v, 1.0)
tf.foldl(lambda total, row: total - row, v)
tf.meshgrid(v, x[:, 0])
tf.meshgrid(i, [3, 4, 5], indexing="ij")
[tf.sequence_mask(i), tf.sequence_mask(2, 3, tf.float32)]
[tf.segment_sum(x, [0, 2]), tf.segment_mean(v, [0, 0, 1])]
tf.dynamic_partition(x, [1, 0], 2)
tf.scatter_nd([[2], [2]], x, [3, 3])
tf.sparse_to_dense([[0, 1], [1, 0]], tf.shape(x), 1.0, -1.0)
tf.sparse_to_dense([0, 2], [4], [5, 6])
tf.setdiff1d([4, 2, 3, 0], i)
tf.invert_permutation([1, 2, 0])
v[1:].assign([3.0, 4.0])
v[i[0]].assign(u)
tf.metrics.auc(y, tf.sigmoid(x))[1]
tf.metrics.auc(y, tf.sigmoid(x), weights=tf.abs(x), num_thresholds=5)[1]
tf.dtypes.cast(x, tf.int32)
tf.div(i, -3)
tf.div(x, 2)
tf.divide(i, 4)
tf.truediv(3, 4)
tf.truncatediv([-7, 7], 2)
tf.floor_div(x, 2.0)
tf.mod(22.0, 5.0)
tf.div_no_nan(x, y)
tf.pow(x, 2)
tf.maximum(0.0, x)
tf.minimum(x, [0.0, 1.0, 2.0])
tf.squared_difference(x, 1.0)
tf.add_n([x, x, x])
tf.scalar_mul(2.0, x)
[tf.sign(x), tf.round(x), tf.floor(x), tf.ceil(x), tf.negative(x), tf.reciprocal(x)]
[tf.exp(x), tf.log(x * x), tf.sqrt(x * x + 1), tf.rsqrt(x * x), tf.log1p(x * x), tf.expm1(x)]
[tf.sin(x), tf.cos(x), tf.tan(x), tf.atan(x), tf.tanh(x), tf.sigmoid(x), tf.math.log_sigmoid(x)]
tf.clip_by_value(x, -1, 1)
tf.clip_by_norm(x, clip_norm=1.0, axes=1)
tf.clip_by_global_norm([x, v], 1.0)
tf.global_norm([x, v])
tf.reduce_sum(x, reduction_indices=[1], keep_dims=True)
tf.reduce_sum(x, 1, True, "named")
tf.reduce_sum(input_tensor=x, axis=tf.constant(0))
tf.reduce_sum([x, x])
tf.reduce_mean([1, 2])
tf.reduce_mean(x, axis=-1)
[tf.reduce_max(x, 0), tf.reduce_min(x), tf.reduce_prod(x, 1), tf.reduce_logsumexp(x, 1)]
[tf.reduce_all(x > 0), tf.reduce_any(x > 0, 1), tf.count_nonzero(y)]
[tf.math.reduce_variance(x, 0), tf.math.reduce_std(x)]
[tf.argmax(x), tf.argmax(x, 1), tf.arg_max(x, dimension=1), tf.argmin(x, axis=1, output_type=tf.int32)]
tf.equal(tf.argmax(x, 1), 2)
tf.cumsum(x, 1, exclusive=True)
[tf.cast(x, "int32"), tf.cast(x > 0, "float"), tf.cast(x, np.float64), tf.cast([1.8, 2.2], tf.int32)]
[tf.to_float(i), tf.to_int32(x), tf.to_int64(i), tf.cast(0.1, tf.float64) > 0]
[tf.constant(1), tf.constant(1.0), tf.constant([1, 2.5]), tf.constant(True), tf.constant(np.ones(2))]
[tf.constant([np.float64(1)]), tf.constant([np.int64(1)]), tf.constant(2**40), tf.constant([])]
[tf.constant([1, 2], shape=[2, 2]), tf.constant(0.1, shape=[3]), tf.constant([1, 2, 3, 4], tf.float32, [2, 2])]
tf.constant(np.array([0.5, 1.5]), dtype=tf.float32)
tf.constant("Hello, ") + "world"
tf.add(tf.constant(["a", "é"]), tf.constant("b"))
tf.constant(1 + 2j, tf.complex64)
[tf.zeros_like(["a", "b"]), tf.ones_like([False]), tf.zeros_like(x, tf.int32), tf.zeros_like(x, optimize=False)]
[tf.convert_to_tensor([v, v]), tf.convert_to_tensor(np.arange(3), tf.float32)]
[tf.zeros(2), tf.zeros([2.0]), tf.ones([1, 2], tf.int32), tf.zeros([]), tf.ones(y.shape), tf.zeros([y.shape[1]])]
[tf.zeros(tf.shape(x)), tf.ones([tf.shape(x)[0], 1]), tf.fill([2], 7), tf.fill(tf.shape(x), u)]
[tf.range(3), tf.range(0, 1, 0.25), tf.range(start=6, limit=15, delta=3), tf.range(tf.shape(x)[0])]
[tf.linspace(start=0.0, stop=1.0, num=3), tf.lin_space(-1.0, u, 4), tf.eye(2), tf.eye(2, 3, dtype=tf.int32)]
tf.placeholder_with_default(x * 2, [None, 3])
[tf.shape(x), tf.size(x), tf.rank(x), tf.shape(x, out_type=tf.int64)]
[tf.reshape(x, [-1]), tf.reshape(x, shape=(-1, 2)), tf.reshape(x, [tf.shape(x)[0], 3, 1])]
tf.reshape(y, [y.shape[0] * y.shape[1]])
[tf.transpose(x, perm=[1, 0]), tf.expand_dims(x, 1), tf.expand_dims(x, dim=-1), tf.squeeze([[0], [1]])]
tf.squeeze(x[:, None], axis=[1])
[tf.concat([x, y], 0), tf.concat(values=[x, [[1.0], [2.0]]], axis=1), tf.stack([v, v], axis=1)]
tf.unstack(x, axis=1)
tf.split(x, 3, 1)
tf.split(x, [1, 2], axis=1)
[tf.tile(x, [2, 1]), tf.pad(x, [[1, 0], [0, 2]]), tf.reverse(x, [1]), tf.broadcast_to(v, [2, 3])]
[tf.slice(x, [0, 1], [-1, 2]), tf.slice(x, [i[1], 0], [1, 1]), tf.strided_slice(x, [0, 0], [2, 3], [1, 2])]
[tf.gather(x, [1, 1]), tf.gather(x, i, axis=1), tf.gather_nd(params=x, indices=[[0, 1], [1, 2]])]
tf.boolean_mask(x, [False, True])
[tf.where(x > 0, x, y), tf.where([True, False], x, y), tf.where(x > 0)]
[tf.one_hot(i, 3), tf.one_hot([-1, 5, 1], 3), tf.one_hot(1, 3), tf.one_hot([1], 3, 1, 0), tf.one_hot(i, 3, -1.0)]
[tf.one_hot(i, tf.constant(4), axis=0), tf.one_hot([[0], [1]], depth=3, axis=1, dtype=tf.int32)]
tf.one_hot(np.array([1, 2], np.uint8), 300)[:, :3]
tf.unique([3, 1, 3, 2])
tf.unique_with_counts(tf.constant([3.0, 1.0, 3.0]))
[tf.argsort(x), tf.argsort(v, direction="DESCENDING"), tf.sort(x) * y, tf.erf(x)]
[tf.unsorted_segment_sum(x, i, 3), tf.unsorted_segment_mean(x, [1, 1], 2), tf.bincount(i)]
tf.confusion_matrix([0, 1, 2, 2], [0, 2, 2, 2])
[tf.identity(x), tf.stop_gradient(x) * x]
[tf.matmul(x, x, transpose_b=True), tf.matmul([[1, 2]], [[3], [4]]), tf.matmul(x[:, :, None], x[:, None])]
[tf.matrix_inverse(m), tf.matrix_determinant(m), tf.cholesky(m), tf.matrix_solve(m, x), tf.trace(m)]
[tf.diag(v), tf.diag_part(m), tf.matrix_diag_part(m), tf.tensordot(x, v, 1), tf.norm(x), tf.norm(x, 1, axis=1)]
[tf.self_adjoint_eig(m + x[:, :2] @ tf.transpose(x[:, :2]))[0], tf.cross(x, y)]
tf.self_adjoint_eig(tf.matmul(x, x, transpose_b=True))[1] ** 4
[tf.nn.relu(x), tf.nn.relu6(x * 3), tf.nn.elu(x), tf.nn.selu(x), tf.nn.softplus(x), tf.nn.softsign(x)]
[tf.nn.leaky_relu(x), tf.nn.leaky_relu(x, alpha=0.01), tf.nn.swish(x), tf.nn.relu(features=x)]
[tf.nn.softmax(x) * y, tf.nn.softmax(x, dim=0) * y, tf.nn.log_softmax(logits=x)]
[tf.nn.bias_add(x, v), tf.nn.xw_plus_b(x, tf.transpose(y), [1.0, 2.0])]
tf.nn.sigmoid_cross_entropy_with_logits(labels=y, logits=x)
tf.nn.softmax_cross_entropy_with_logits(labels=[[0, 1, 0], [1, 0, 0]], logits=x)
tf.nn.softmax_cross_entropy_with_logits(labels=tf.nn.softmax(2 * x), logits=x)
tf.nn.softmax_cross_entropy_with_logits_v2(labels=tf.nn.softmax(2 * x), logits=x)
tf.nn.softmax_cross_entropy_with_logits_v2(labels=tf.one_hot(i[:, None], 3), logits=x)
tf.nn.sparse_softmax_cross_entropy_with_logits(labels=i, logits=x)
tf.nn.weighted_cross_entropy_with_logits(logits=x, targets=y, pos_weight=tf.constant(0.5))
[tf.nn.l2_loss(x), tf.nn.l2_normalize(x, 1), tf.nn.zero_fraction(y)]
tf.nn.moments(x, [0], keep_dims=True)
tf.nn.batch_normalization(x, *tf.nn.moments(x, [0]), v, v, 1e-3)
[tf.nn.batch_norm_with_global_normalization(x, v, v * v, -v, v, 1e-3, scales) for scales in (True, False)]
[tf.nn.crelu(x, "named", 0), tf.arg_max(x, 1, tf.int32), tf.eye(2, 3, None, tf.int32)]
[tf.nn.dropout(x, 1), tf.nn.dropout(x, keep_prob=u / 2), tf.nn.dropout(x, rate=0.0)]
[tf.nn.embedding_lookup(x, [1, 1]), tf.nn.embedding_lookup([v], i)]
tf.nn.top_k(x, k=2)
[tf.nn.in_top_k(x, i, 1), tf.nn.in_top_k(x, [0, 2], 2), tf.nn.in_top_k(y * 0, i, 1)]
[tf.losses.mean_squared_error(y, x), tf.losses.mean_squared_error([1, 2], [1.0, 3.0])]
tf.losses.mean_squared_error(labels=y, predictions=x, weights=[[2.0], [0.0]], scope="cost")
[tf.losses.absolute_difference(y, x, 3.0), tf.losses.huber_loss(y, x), tf.losses.hinge_loss(y, x)]
[tf.losses.absolute_difference(y, x, 2.0, reduction=r) for r in ("none", "weighted_sum", "weighted_mean")]
tf.losses.log_loss(y, tf.sigmoid(x))
[tf.losses.sigmoid_cross_entropy(y, x, label_smoothing=0.2), tf.losses.softmax_cross_entropy(y, x, [1.0, 3.0], 0.1)]
[tf.losses.sparse_softmax_cross_entropy(i, x), tf.losses.sparse_softmax_cross_entropy(i[:, None], x)]
[tf.losses.huber_loss(y, x), tf.losses.get_total_loss(), tf.losses.get_regularization_loss()]
[tf.metrics.accuracy(i, [2, 1])[1], tf.metrics.mean(x, y)[1], tf.metrics.root_mean_squared_error(y, x)[1]]
[metric(y, x > 0)[1] for metric in (tf.metrics.precision, tf.metrics.recall, tf.metrics.false_positives)]
tf.cond(yes, lambda: x * 2, lambda: x[:1])
tf.cond(u > 5, lambda: (x, 1), lambda: (x * x, 2))
tf.cond(u > 5, lambda: tf.gather(v, 9 + i[0]), lambda: v[0])
tf.case({u > 5: lambda: x, u > 1: lambda: -x}, default=lambda: y, exclusive=True)
tf.while_loop(lambda n, total: n < 4, lambda n, total: (n + 1, total + tf.reshape(u, []) * v), [0, v])
tf.py_func(lambda a: a.sum(), [x], tf.float32)
tf.map_fn(lambda row: row * u, y)
[tf.assign(v, [3.0, 2.0, 1.0]), v.initial_value]
v.assign_add(x[0])
tf.scatter_update(v, [0, 2], [7.0, 8.0])
tf.scatter_add(v, [0, 0], [7.0, 8.0])
tf.train.exponential_decay(0.1, i[0], 3, 0.5)
tf.train.exponential_decay(u, 7, 3, 0.5, staircase=True)
[tf.train.inverse_time_decay(0.1, 7, 3, 0.5), tf.train.natural_exp_decay(0.1, 7, 3, 0.5)]
[tf.train.cosine_decay(0.1, 2, 5, 0.1), tf.train.polynomial_decay(0.1, 2, 5, 0.01, 2.0)]
tf.train.piecewise_constant(i[0], [1, 2], [1.0, 0.5, 0.1])
[tf.constant_initializer([1, 2, 3, 4])([2, 2]), tf.zeros_initializer()([2]), tf.initializers.identity(2.0)([2, 2])]
tf.get_variable("w", initializer=np.arange(3.0))
tf.get_variable("w", [2], tf.int32, tf.ones_initializer)
tf.Variable(v * 2)
tf.Variable(3, dtype=tf.float32)
tf.gradients(v * v, [v, u], unconnected_gradients="zero")
[tf.slice(x, [0, 0], tf.stack([tf.shape(x)[0], -1])), tf.slice(x, fed([1, 1]), fed([-1, 1]))]
[tf.slice(x, [2, 3], [-1, 0]), tf.slice(fed([[1, 2], [3, 4]]), np.int64([0, 1]), np.int64([-1, 1]))]
x[[0, 1]]
tf.cond(yes, lambda: x, lambda: tf.reshape(tf.reshape(x, [-1, 4]), [-1, 3]))
[tf.where(fed([True, False]), x[:, :2], y[:, :2]), tf.where([True, False], fed(np.eye(2)), fed(-np.eye(2)))]
[tf.where(y), tf.boolean_mask(x, [1, 0]), tf.one_hot(fed(1), 3), tf.sequence_mask(fed(1), 3)]
tf.ensure_shape(fed(np.eye(2)), [None, None])
[tf.range(tf.constant(0), 3, 0.5), tf.range(u, i[0] + 3), tf.range(np.int64(3)), tf.range(1, 1.3, 0.1)]
[tf.cast(16777217.0, tf.int32), tf.convert_to_tensor(1, preferred_dtype=tf.float32), tf.nn.relu6([7, -1])]
[tf.equal(tf.constant("a"), "a"), tf.not_equal(fed(["é", "b"]), tf.constant("é"))]
[tf.argsort(a, direction="DESCENDING") for a in (np.uint8([0, 1, 2]), [1, 2, 2, -(2**31)], [1.0, 2, 2, 1])]
tf.sort(fed([3.0, 1, 2], [None]), direction="DESCENDING")
[tf.diag_part(np.arange(16.0).reshape(2, 2, 2, 2)), tf.linalg.diag_part(np.arange(8.0).reshape(2, 2, 2))]
[tf.cholesky(m + x[:, :2] / 10), tf.self_adjoint_eigvals(m + x[:, :2] / 10)]
[tf.unsorted_segment_sum(x, [0, -1], 1), tf.unsorted_segment_mean(x, [-1, 1], i[0])]
[tf.segment_mean([1, 2, -1, -2], [0, 0, 2, 2]), tf.segment_sum(x, i[::-1])]
[tf.bincount([1, 1, 3], [1.0, 2, 3]), tf.confusion_matrix([0, 1, 1], [1, 1, 1], 3, weights=[1, 2, 3])]
tf.scatter_nd([[0, 1], [1, 1]], [1.0, 2], tf.shape(x))
tf.map_fn(lambda pair: (pair[0] * pair[1], pair[0]), [v, v * 2], (tf.float32, tf.float32), parallel_iterations=1)
tf.map_fn(tf.square, tf.reshape(x, [2, 3]), back_prop=False)
[tf.scan(lambda a, b: (a[1], a[0] + b), v, (0.0, 1.0)), tf.scan(lambda a, b: a * 2 + b, v, reverse=True)]
tf.while_loop(lambda n: n < 3, lambda n: n + 1, [0], back_prop=False, swap_memory=True, return_same_structure=True)
v.assign_sub(delta=[1.0, 1, 1], use_locking=True)
tf.get_variable("w", initializer=lambda: tf.ones(2))
[tf.nn.softmax_cross_entropy_with_logits_v2(labels=a, logits=b) for a, b in [([y], x), (y, [x]), (y[:1], x[0])]]
tf.nn.softmax_cross_entropy_with_logits(labels=fed([[[0.0, 1, 0], [1, 0, 0]]]), logits=x)
tf.nn.nce_loss(table, table[:, 0], i[:, None], x[:, :2], 2, 4, 1, ([1, 2], [[0.5], [0.3]], [0.5, 0.1]))
tf.nn.sampled_softmax_loss(table, table[:, 0], i[:, None], x[:, :2], 2, 4, 1, ([1, 2], [[0.5], [0.3]], [0.5, 0.1]))
[tf.losses.mean_squared_error(y, x, w, "s", "c", r) for w in (0, y) for r in ("weighted_mean", "none")]
[tf.losses.mean_squared_error(y[:0], x[:0]), tf.losses.softmax_cross_entropy(y, x, fed([0.0, 0.0]))]
[tf.losses.compute_weighted_loss(x, [[1], [-1]], reduction="weighted_mean"), tf.losses.compute_weighted_loss([1, 4])]
[tf.losses.sparse_softmax_cross_entropy(a, x, w) for a in (i, i[:, None]) for w in ([[1], [2]], fed([[1.0], [2]]))]
[tf.metrics.accuracy(a, tf.constant(b), [1.0, 0, 2, 3])[1] for a, b in [(column, column[::-1]), (column, row)]]
[tf.metrics.true_positives(column, column[::-1], row)[1], tf.metrics.recall(row, row[::-1], column)[1]]
[tf.metrics.mean_absolute_error(fed(column), fed(row), fed(column))[1], tf.metrics.mean(x, [1.0, 2])[1]]
[tf.metrics.auc(y, tf.sigmoid(x), w)[1] for w in ([2.0, 3], [[2.0, 3, 1]], fed([2.0, 3]), 2.0)]
[tf.metrics.mean(v, [-1.0, -2, 1])[1], tf.metrics.mean_absolute_error(np.r_[1e9], tf.constant(np.r_[1e9 + 1]))[1]]
[tf.train.exponential_decay(np.float64(0.1), 3, 2, 0.5), tf.train.exponential_decay(0.1, 3, 4, u)]
[tf.train.polynomial_decay(0.1, 5, 4, cycle=True), tf.train.piecewise_constant(i[0], [1, 3], [5, -6, 7])]
after(*[descent(adam, table) for adam in [tf.train.AdamOptimizer(0.1)] * 2])
[after(*[adam.minimize(w * w, var_list=[w]) for w in (v, table)]) for adam in [tf.train.AdamOptimizer(0.1)]]
""".strip().splitlines()

# An optimiser leaves alone the rows that were not looked up, if lookups are all that the loss does with the table.
_OPTIMIZERS = """GradientDescent(0.1) Momentum(0.1,0.9,use_nesterov=True) Adagrad(0.1) RMSProp(0.1,0.8,0.5) Adam(0.1)
Adadelta(1.0,0.9,0.01) Ftrl(0.3,-0.4,0.2,0.1,0.2) ProximalGradientDescent(0.1,0.1,0.2) ProximalAdagrad(0.1,0.2,0.1)"""
_PARTS = """
tf.gather(table, ids) * tf.gather(tf.identity(table), [[3]])
tf.gather(table, ids) + table[0]
tf.gather(table, ids) + tf.floor(tf.gather(table, ids + 1))
tf.gather(table, ids) * tf.to_float(ids[0] * tf.shape(table)[1])
tf.gather(table, ids % 2, axis=1)
table[ids[0]]
tf.gather_nd(table, ids[:, None])
tf.gather_nd(table, tf.stack([ids, ids * 0], 1))
tf.gather(tf.concat([tf.zeros([1, 2]), table], 0), ids)
tf.gather(tf.concat([tf.ones([4, 1]), table], 1), ids), lambda g: tf.clip_by_norm(g, 1.0)
tf.cond(yes, lambda: tf.gather(table, ids), lambda: tf.gather(table, ids + 1))
tf.gather(table, ids), lambda g: tf.clip_by_value(g, -1, 1)
tf.gather(table, ids), lambda g: tf.clip_by_global_norm([g, v], 1.0)[0][0]
tf.gather(table, ids), lambda g: -tf.scalar_mul(-2.0, tf.identity(g))
tf.gather(table, ids), lambda g: g * tf.constant(2.0)
tf.gather(table, ids), lambda g: tf.IndexedSlices(g.values * 2, g.indices, g.dense_shape)
""".strip().splitlines()
_OPTIMIZER_CALLS = [f"tf.train.{call.replace('(', 'Optimizer(')}" for call in _OPTIMIZERS.split()]
VALUES += [f"after(descent({call}, tf.nn.embedding_lookup(table, ids)))" for call in _OPTIMIZER_CALLS]
VALUES += [f"after(descent(tf.train.MomentumOptimizer(0.01, 0.9), {part}))" for part in _PARTS]

# Building or running them fails.
REFUSED = """
tf.slice(x, [0, 0], [3, 1])
tf.slice(x, [-1, 0], [1, 1])
tf.slice(x, fed([1, 1]), [2, 1])
tf.slice(x, [0], [1])
tf.ensure_shape(fed(np.ones((2, 3))), [3, 2])
tf.range(i[0], 0)
tf.range(1, 3, -1)
tf.fill([2], [1, 2])
tf.argsort(v, direction="down")
tf.unique(y)
tf.diag_part(np.ones((2, 2, 2)))
tf.confusion_matrix([0, 1, 2], [0, 1, 1], 2)
tf.confusion_matrix([0, 1], [0, -1])
tf.segment_sum(v, [0, 1, 0])
tf.unsorted_segment_sum(x, i, i[0])
tf.dynamic_partition(x, i, 2)
tf.invert_permutation([0, 0, 1])
tf.sparse_to_dense([0, 0], [3], [1, 2])
tf.scatter_add(table, [0, 1], [1.0, 2])
tf.nn.bias_add(x, [1.0])
tf.nn.softmax_cross_entropy_with_logits_v2(labels=[tf.transpose(y)], logits=x)
tf.losses.mean_squared_error(m, m, [1.0, 0.0])
tf.losses.hinge_loss(y, x, fed([1.0, 2, 3]))
tf.losses.sparse_softmax_cross_entropy(i[None], x)
tf.losses.sparse_softmax_cross_entropy([i, i], [x, x], [1.0, 2])
tf.metrics.mean([x, x], [1.0, 2])[1]
tf.metrics.auc(y, x)[1]
tf.metrics.accuracy(y, y, [2.0, 3, 1])[1]
tf.metrics.accuracy(y, tf.reshape(y, [-1]))[1]
tf.Variable([1.0], shape=[2])
after(descent(tf.train.GradientDescentOptimizer([0.1, 0.2]), table))
after(descent(tf.train.FtrlOptimizer(0.1, 0.5), table))
""".strip().splitlines()

# What they print is compared.
TEXTS = """
x
u
[x, u, v]
v.initializer.name, v.op.name, v.op.type, x.op.type, (x @ x[0, :, None]).op.type
[x.shape, x.shape[0], x.shape[1:], u.shape, v.get_shape(), y.shape.dims]
str(x.shape), str(u.shape), str(v.shape), str(x.shape[0]), str(tf.constant(1).shape)
x.shape.as_list(), x.shape[1].value, x.shape.ndims, len(x.shape), int(x.shape[1]), y.shape.num_elements()
x.shape == [None, 3], y.shape == (2, 3), y.shape[0] == 2, y.shape[0] > 1, x.shape.is_compatible_with([5, 3])
y.shape[0] * 2, 1 + y.shape[0], y.shape[1] // 2, x.shape[0] * 2, y.shape.concatenate([4])
[tf.float32, tf.as_dtype("int64"), x.dtype, tf.string, tf.int32.as_numpy_dtype, tf.uint8.max], str(tf.float32)
tf.float32 == np.float32, tf.float32 == "float32", tf.int32 == np.int64, x.dtype.name, x.dtype.is_floating
[t.name for t in (x + 1, x - 1, x * 2, x / 2, x**2, -x, x > 1, x[0], 1 + x, tf.add(x, 1), tf.multiply(x, 2))]
[t.name for t in (tf.zeros([2]), tf.reduce_mean(x), tf.nn.relu(x), tf.argmax(x), tf.random_normal([2]))]
[t.name for t in (tf.matmul(m, m), tf.sigmoid(x), tf.square(x), tf.constant(1), tf.assign(v, v), tf.no_op())]
[tf.global_variables_initializer(), tf.train.GradientDescentOptimizer(0.1).minimize(v * v)]
tf.summary.scalar("a b:0", u).name, tf.summary.scalar("a b:0", u).name
[t.name for t in tf.global_variables() + tf.trainable_variables("V") + tf.trainable_variables("w")]
tf.get_default_graph().get_tensor_by_name("Placeholder:0") is x, (x + u).op.inputs[1] is u, v.graph is x.graph
tf.slice(x, [i[0], 0], [1, 2]).shape, tf.slice(x, [0, 1], [-1, -1]).shape
tf.train.AdamOptimizer().compute_gradients(u, [v])
tf.train.get_or_create_global_step(), tf.train.get_or_create_global_step() is tf.train.get_global_step()
""".strip().splitlines()


# TensorFlow can crash in reporting an error, if the code that made the op has been freed.
_compiled = cache(compile)


def _prepared(tf, expression):
    names = {"tf": tf, "np": np}
    exec(_compiled(SETUP, "<setup>", "exec"), names)
    return eval(_compiled(expression, "<expression>", "eval"), names), names


def _flat(nest):
    return [item for part in nest for item in _flat(part)] if isinstance(nest, list | tuple) else [nest]


def _plain(value):
    array = np.asarray(value)
    return array.tolist() if array.dtype.kind in "fiub" else repr(array.tolist())


def value_of(tf, expression):
    with tf.Graph().as_default(), tf.Session() as session:
        result, names = _prepared(tf, expression)
        tensors = _flat(result)
        floats = [t for t in tensors if t.dtype.is_floating and not any(word in expression for word in _NO_GRADIENT)]
        grads = [tf.gradients(tensor, names["x"])[0] for tensor in floats]
        grads = [tf.zeros_like(names["x"]) if grad is None else tf.convert_to_tensor(grad) for grad in grads]
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        return {
            "dtypes": [tensor.dtype.base_dtype.name for tensor in tensors],
            "values": list(map(_plain, session.run(tensors, names["feeds"]))),
            "gradients": list(map(_plain, session.run(grads, names["feeds"]))),
        }


_NO_GRADIENT = ("assign", "metrics", "scatter", "py_func", "//", "floor_div")


def is_refused(tf, expression):
    try:
        value_of(tf, expression)
    except (ValueError, TypeError, tf.errors.InvalidArgumentError):
        return True
    return False


def text_of(tf, expression):
    with tf.Graph().as_default():
        return str(_prepared(tf, expression)[0])
