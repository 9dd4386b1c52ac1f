"""Convolutions, cells, loops, pictures and datasets on random arguments. Each case takes a module and a generator."""

import tempfile
from pathlib import Path

import numpy as np


class Draws:
    """Seeded arguments, and inputs that a case is differentiated by."""

    def __init__(self, tf, seed):
        self.tf, self.random, self.feeds, self.inputs = tf, np.random.default_rng(seed), {}, []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def size(self, low=1, high=3):
        return int(self.random.integers(low, high + 1))

    def fed(self, value, is_open=True):
        value = np.asarray(value)
        tensor = self.tf.placeholder(value.dtype, [None, *value.shape[1:]] if is_open and value.ndim else value.shape)
        self.feeds[tensor] = value
        return tensor

    def floats(self, *shape, is_open=True):
        self.inputs.append(self.fed(self.random.normal(size=shape).astype("f"), is_open))
        return self.inputs[-1]

    def images(self, channels=None):
        return self.floats(2, self.size(6, 9), self.size(6, 9), channels or self.size())

    def kernel(self, *shape):
        return self.floats(*shape, is_open=False)

    def padding(self):
        return self.pick("SAME", "VALID")

    def slide(self):
        """A stride and a dilation. TensorFlow takes only one of them above 1."""
        return self.pick((self.size(), 1), (1, 2))

    def cell(self, units=None):
        cells, units, activation = self.tf.nn.rnn_cell, units or self.size(2, 4), self.pick(None, self.tf.nn.softsign)
        extras = {"use_peepholes": self.pick(True, False), "cell_clip": self.pick(None, 0.3), "forget_bias": 0.4}
        return self.pick(
            lambda: cells.BasicRNNCell(units, activation),
            lambda: cells.GRUCell(units, activation),
            lambda: cells.BasicLSTMCell(units, self.pick(0.0, 1.0), self.pick(True, False), activation),
            lambda: cells.LSTMCell(units, activation=activation, **extras),
            lambda: cells.LSTMCell(5, num_proj=units, proj_clip=self.pick(None, 0.2), name="own", **extras),
        )()

    def lengths(self, rows, steps):
        return self.pick(None, self.fed(self.random.integers(0, steps + 1, rows)))


def convolutions(tf, d):
    x, (stride, rate), nn = d.images(2), d.slide(), tf.nn
    kernel = d.kernel(d.size(), d.size(), 2, 3)
    padding = d.pick("SAME", "VALID", [[0, 0], [1, 2], [0, 1], [0, 0]])
    return [
        nn.conv2d(x, kernel, [1, stride, d.size(), 1], padding),
        nn.conv2d(input=x, filters=kernel, strides=stride, padding=d.padding(), use_cudnn_on_gpu=False),
        nn.atrous_conv2d(x, kernel, rate, d.padding()),
        nn.convolution(x, kernel, d.padding(), [stride] * 2, [rate] * 2),
        nn.conv1d(x[:, 0], kernel[0], stride, d.padding()),
        nn.depthwise_conv2d(x, kernel, [1, stride, stride, 1], d.padding(), [rate] * 2),
        nn.separable_conv2d(x, kernel, d.kernel(1, 1, 6, 2), [1, stride, stride, 1], d.padding()),
    ]


def transposed_convolutions(tf, d):
    x, kernel = d.images(2), d.kernel(d.size(), d.size(), 2, 3)
    slide = [1, d.size(), d.size(), 1], d.padding()
    y = tf.nn.conv2d(x, kernel, *slide)
    sizes = d.pick(tf.shape(x), [2, *x.shape.as_list()[1:]], tf.stack([tf.shape(x)[0], *x.shape.as_list()[1:]]))
    return tf.nn.conv2d_transpose(tf.tanh(y), kernel, sizes, *slide)


def poolings(tf, d):
    x, nn, window = d.images(d.size(1, 6)), tf.nn, lambda: [1, d.size(), d.size(), 1]
    return [
        *(pool(x, window(), window(), d.padding()) for pool in (nn.max_pool, nn.avg_pool)),
        nn.max_pool(value=x, ksize=2, strides=[d.size()], padding=d.padding()),
        *(pool(x[:, 0], d.size(), d.size(), d.padding()) for pool in (nn.max_pool1d, nn.avg_pool1d)),
        nn.lrn(x, d.size(0, 4), 1.5, 0.3, d.pick(0.5, 0.75)),
        nn.local_response_normalization(x),
    ]


def layers(tf, d):
    x, L, (stride, rate) = d.images(), tf.layers, d.slide()
    shared = L.Conv2D(2, 1, activation=tf.nn.elu, name=d.pick(None, "shared"))
    return [
        L.conv2d(x, 2, (d.size(), d.size()), stride, d.padding().lower(), "channels_last", rate, tf.tanh),
        L.conv2d(inputs=x, filters=1, kernel_size=[2, 2], padding="SAME", use_bias=False, name="named"),
        L.conv1d(x[:, 0], 2, d.size(), stride, d.pick("same", "valid", "causal"), dilation_rate=rate),
        L.conv2d_transpose(x, 2, d.size(), (d.size(), d.size()), d.padding(), activation=tf.nn.relu),
        *(pool(x, d.size(), (d.size(), 2), d.padding()) for pool in (L.max_pooling2d, L.average_pooling2d)),
        *(pool(x[:, 0], 2, d.size(), d.padding()) for pool in (L.max_pooling1d, L.average_pooling1d)),
        shared(x) + shared(-x),
        L.Dense(2)(L.Flatten()(L.MaxPooling2D(2, 2)(L.BatchNormalization()(x, training=True)))),
        L.flatten(x, data_format="channels_first"),
        L.dense(x[:, 0], 2),
        L.dropout(x, 0.7, d.fed(True)),  # which programs mean as `training`
    ]


def _slim_of(tf):
    if hasattr(tf, "contrib"):
        return tf.contrib.slim
    import tf_slim

    return tf_slim


def slim(tf, d):
    slim = _slim_of(tf)
    x, norm = d.images(), {"normalizer_fn": slim.batch_norm, "normalizer_params": {"scale": d.pick(True, False)}}
    with slim.arg_scope([slim.conv2d, slim.max_pool2d], padding=d.padding()):
        with slim.arg_scope([slim.conv2d], weights_regularizer=slim.l2_regularizer(0.1), activation_fn=tf.tanh):
            deep = slim.repeat(x, 2, slim.conv2d, 2, [2, 2], scope=d.pick("block", None))
            wide = slim.conv2d(x, 3, d.size(), d.size(), **d.pick({}, norm))
        pooled = slim.max_pool2d(deep, [2, 2])
    return [
        slim.stack(slim.flatten(pooled), slim.fully_connected, [3, (2, None)], scope="head"),
        slim.conv2d_transpose(wide, 2, d.size(), d.size(), d.padding()),
        slim.layer_norm(slim.avg_pool2d(x, 2, d.size())),
        tf.losses.get_regularization_loss(),
    ]


def words(tf, d):
    slim, ids = _slim_of(tf), d.fed(d.random.integers(0, 5, (3, 4)))
    start = tf.placeholder(tf.float32)  # of any shape
    d.feeds[start] = d.random.normal(size=(3, 2))
    x = tf.nn.embedding_lookup(tf.get_variable("table", [5, d.size()], regularizer=slim.l2_regularizer(0.1)), ids)
    z = tf.layers.dense(tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), x, initial_state=start)[0], 5)[:, -1]
    y, weights = slim.one_hot_encoding(ids[:, 0], 5, scope="y"), d.pick(0.5, tf.constant([1.0, 0, 2]))
    return [
        slim.losses.softmax_cross_entropy(z, y, weights, d.pick(0, 0.1)),
        slim.losses.sparse_softmax_cross_entropy(z, labels=ids[:, 1], weights=weights),
        slim.losses.sigmoid_cross_entropy(logits=z, multi_class_labels=y),
        slim.losses.mean_squared_error(z, y),
        slim.losses.get_total_loss(),
    ]


def dynamic_rnn(tf, d):
    time_major, cells = d.pick(True, False), tf.nn.rnn_cell
    x, cell = d.floats(4, 4, 3), d.cell()
    stacked = [cells.DropoutWrapper(d.cell(3), d.fed(np.float32(1))), cells.ResidualWrapper(d.cell(3)), d.cell()]
    start = tf.nest.map_structure(lambda size: d.floats(4, size), cell.state_size)
    return [
        tf.nn.dynamic_rnn(cell, x, d.lengths(4, 4), d.pick(None, start), tf.float32, time_major=time_major),
        tf.nn.dynamic_rnn(cells.MultiRNNCell(stacked), x, d.lengths(4, 4), dtype=tf.float32, scope="deep"),
        tf.nn.dynamic_rnn(cell, -x, initial_state=cell.zero_state(tf.shape(x)[0], tf.float32)),
    ]


def static_and_bidirectional(tf, d):
    x, f = d.floats(3, 4, 2), tf.float32
    steps, cell = tf.unstack(x, axis=1), d.cell()
    with tf.variable_scope("by_hand"):
        output, state = cell(steps[0], cell.zero_state(3, f))
    return [
        cell(steps[1], state),
        output,
        tf.nn.static_rnn(d.cell(), steps, dtype=f, sequence_length=d.lengths(3, 4)),
        tf.nn.static_bidirectional_rnn(d.cell(), d.cell(), steps, dtype=f, sequence_length=d.lengths(3, 4)),
        tf.nn.bidirectional_dynamic_rnn(d.cell(), d.cell(), x, d.lengths(3, 4), dtype=f, scope="both"),
        tf.reverse_sequence(x, d.fed(d.random.integers(0, 4, 4)), seq_dim=0, batch_dim=1),
    ]


def own_cells(tf, d):
    class Older(tf.nn.rnn_cell.RNNCell):
        state_size = output_size = 2

        def __init__(self):
            pass

        def __call__(self, inputs, state, scope=None):
            with tf.variable_scope(scope or "Older"):
                state = tf.tanh(tf.concat([inputs, state], 1) @ tf.get_variable("W", [5, 2]))
            return state * 2, state

    class NewerCell(tf.nn.rnn_cell.RNNCell):
        state_size, output_size = (2, 1), 2

        def build(self, shape):
            self.kernel, self.built = self.add_weight("kernel", [int(shape[1]), 2]), True

        def call(self, inputs, state):
            h = tf.tanh(inputs @ self.kernel + tf.layers.dense(state[0], 2))
            return h * state[1], (h, state[1] + 1)

    x = d.floats(2, 4, 3)
    return [tf.nn.dynamic_rnn(cell, x, d.lengths(2, 4), dtype=tf.float32) for cell in (Older(), NewerCell())]


def loops(tf, d):
    x, w, count = d.floats(d.size(2, 5), 3), d.kernel(3), d.fed(np.int32(d.size(0, 2)))

    def step(total, row):
        return tf.tanh(total * w + row)

    return [
        tf.scan(step, x, d.pick(None, w), reverse=d.pick(True, False)),
        tf.scan(lambda state, rows: (state[1], step(state[0], rows["a"]) * rows["b"]), {"b": -x, "a": x}, (w, w * 2)),
        [fold(step, x, d.pick(None, w)) for fold in (tf.foldl, tf.foldr)],
        tf.map_fn(lambda row: (tf.reduce_sum(row * w), w), x, (tf.float32, tf.float32)),
        tf.map_fn(lambda row: tf.map_fn(lambda one: tf.cond(one > 0, lambda: one * w, lambda: -w), row), x),
        tf.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, step(y, x[i])), [0, w]),
        tf.while_loop(lambda y: tf.reduce_sum(y) < 8, lambda y: y * 1.5 + w * w + 0.1, [w * w]),
        tf.while_loop(lambda y: True, lambda y: step(y, w), [w], maximum_iterations=count + 1),
        tf.while_loop(
            lambda i, y: i < 3,
            lambda i, y: (i + 1, tf.while_loop(lambda j, z: j < i, lambda j, z: (j + 1, step(z, y)), (0, y))[1]),
            (0, w),
        ),
        tf.while_loop(
            lambda rows: tf.shape(rows)[0] < 4,
            lambda rows: tf.concat([rows, rows[-1:] * w], 0),
            [w[None]],
            [tf.TensorShape([None, 3])],
            back_prop=False,
        ),
    ]


def tensor_arrays(tf, d):
    x, w, is_dynamic = d.floats(4, 2, 3), d.kernel(3, 3), d.pick(True, False)
    rows = tf.TensorArray(tf.float32, 4).unstack(x)
    empty = tf.TensorArray(tf.float32, 0 if is_dynamic else tf.shape(x)[0], dynamic_size=is_dynamic)

    def step(t, h, outputs):
        h = tf.tanh(h @ w + rows.read(t))
        return t + 1, h, outputs.write(t, h)

    def fibonacci(n, terms):
        return n + 1, terms.write(n, terms.read(n - 1) + terms.read(n - 2))

    _, h, outputs = tf.while_loop(lambda t, *_: t < tf.shape(x)[0], step, (0, x[0], empty))
    begun = tf.TensorArray(tf.float32, 5, clear_after_read=False).write(0, w[0]).write(1, w[1])
    growing = tf.TensorArray(tf.int32, 0, dynamic_size=True, clear_after_read=False).unstack([1, 1])
    terms = [tf.while_loop(lambda n, _: n < 5, fibonacci, (2, start))[1] for start in (begun, growing)]
    return [h, outputs.stack(), outputs.size(), terms[0].gather([4, 2]), terms[1].stack()]


def resizing(tf, d):
    x, image, size = d.images(), tf.image, [d.size(1, 14), d.size(2, 14)]
    corners, halves = d.pick((False, False), (True, False), (False, True))
    return [
        *(image.resize_images(x, size, method, corners) for method in range(3)),
        tf.stop_gradient(image.resize_images(x, size, image.ResizeMethod.AREA, corners)),
        image.resize(x[0], d.fed(np.int32([9, 5]), is_open=False), preserve_aspect_ratio=d.pick(True, False)),
        *(resize(x, size, corners, None, halves) for resize in (image.resize_bilinear, image.resize_nearest_neighbor)),
    ]


def augmenting(tf, d):
    x, image = d.pick(d.images(3), d.images(3)[0]), tf.image
    unit, uint8 = d.fed(d.random.random((2, 3, 4, 3), "f")), d.fed(d.random.integers(0, 256, (3, 4, 3), "uint8"))
    return [
        *(turn(x) for turn in (image.flip_left_right, image.flip_up_down, image.transpose_image)),
        image.rot90(x, d.size(0, 5)),
        image.resize_image_with_crop_or_pad(x, d.size(3, 12), d.size(3, 12)),
        image.resize_image_with_crop_or_pad(uint8, 6, 1),
        image.crop_to_bounding_box(x, 1, d.size(0, 2), 3, 2),
        image.pad_to_bounding_box(x, 1, d.size(0, 2), 10, 11),
        image.central_crop(x, d.pick(0.5, 0.7, 1.0)),
        image.per_image_standardization(x),
        *(image.adjust_brightness(one, 0.3) for one in (x, uint8)),
        *(image.adjust_contrast(one, 1.7) for one in (unit, uint8)),
        image.grayscale_to_rgb(image.rgb_to_grayscale(x)),
        image.flip_left_right(tf.placeholder_with_default(unit[0], None)),
        *(image.convert_image_dtype(uint8, dtype) for dtype in (tf.float32, tf.int16)),
        image.convert_image_dtype(unit, tf.uint8),
    ]


CASES = [convolutions, transposed_convolutions, poolings, layers, slim, dynamic_rnn, static_and_bidirectional]
CASES += [own_cells, loops, tensor_arrays, resizing, augmenting, words]


def _digest(array):
    """Two sums with uneven weights, so that an element that is wrong or out of place shows."""
    flat = np.ravel(array).astype(float)
    return [float(flat @ np.cos(np.arange(flat.size) * rate) / (1 + np.abs(flat).sum())) for rate in (0.7, 2.3)]


def results_of(tf, case, seed, tier=None):
    """The variables, and from the same start, digests of the values and of their gradients."""
    with tf.Graph().as_default(), tf.Session() as session:
        draws = Draws(tf, seed)
        outputs, variables = tf.nest.flatten(case(tf, draws)), tf.global_variables()
        floats = [output for output in outputs if output.dtype.is_floating]
        loss = tf.add_n([tf.reduce_sum(tf.sin(output + at)) for at, output in enumerate(floats)])
        xs = [*draws.inputs, *sorted(tf.trainable_variables(), key=lambda variable: variable.name)]
        gradients = list(map(tf.convert_to_tensor, tf.gradients(loss, xs, unconnected_gradients="zero")))
        for variable in variables:
            start = np.random.default_rng(list(variable.name.encode())).uniform(-0.7, 0.7, variable.shape.as_list())
            variable.load(np.abs(start) if "variance" in variable.name else start, session)
        if tier:
            session.tier = tier
        values, slopes = session.run([outputs, gradients], draws.feeds)
    return {
        "variables": sorted(f"{variable.name} {variable.shape.as_list()}" for variable in variables),
        "kinds": [f"{value.dtype} {value.shape}" for value in values],
        "values": list(map(_digest, values)),
        "gradients": list(map(_digest, slopes)),
    }


def datasets(tf, seed):
    """All that some random pipelines give, and what is known of it beforehand."""
    with tf.Graph().as_default(), tf.Session() as session, tempfile.TemporaryDirectory() as folder:
        d, Dataset, path = Draws(tf, seed), tf.data.Dataset, Path(folder, "rows.csv")
        path.write_bytes(b'x,y,z\r\n1.5,,"a, b"\n#no\n-2,7,c d')
        count, scale = d.size(3, 7), d.fed(np.float32(2))
        rows = Dataset.from_tensor_slices((d.floats(count, 2), {"b": np.arange(count), "a": list("abcdefg")[:count]}))
        for _ in range(4):
            rows = d.pick(
                lambda rows: rows.map(lambda x, y: [x * scale, y], num_parallel_calls=2),
                lambda rows: rows.filter(lambda x, y: tf.reduce_sum(x) > -0.5),
                lambda rows: rows.repeat(d.size(0, 2) or 1),
                lambda rows: rows.take(d.pick(-1, 4)).skip(d.size(0, 1)).cache().prefetch(1),
                lambda rows: rows.concatenate(rows.batch(2).unbatch()),
            )(rows)

        def ragged(most):
            return (([0.5] * n, n) for n in range(most))

        generated = Dataset.from_generator(ragged, (tf.float32, tf.int32), ([None], []), args=[count])
        lines = tf.data.TextLineDataset(str(path)).skip(1).filter(lambda line: tf.not_equal(tf.substr(line, 0, 1), "#"))
        pipelines = [
            rows.batch(d.pick(2, d.fed(np.int64(3))), d.pick(True, False)),
            generated.padded_batch(2, (d.pick([None], [-1], [7]), []), d.pick(None, (-1.0, 0))),
            Dataset.zip((Dataset.range(1, 9, 2).flat_map(Dataset.range), Dataset.from_tensors([1, 2]).repeat())),
            lines.map(lambda line: tf.decode_csv(line, [[0.0], [3], [""]])).batch(2),
            lines.map(lambda line: tf.string_split([line], ", ").values),
            Dataset.from_tensor_slices(["1", "-2.5"]).map(tf.string_to_number),
            Dataset.list_files(f"{folder}/*.csv").map(tf.read_file),
        ]
        results = []
        for dataset in pipelines:
            iterator = dataset.make_initializable_iterator()
            element = iterator.get_next()
            results.append([f"{one.dtype.name} {one.shape.as_list()}" for one in tf.nest.flatten(element)])
            session.run(iterator.initializer, d.feeds)
            try:
                while True:
                    results.append([repr(np.asarray(one).tolist()) for one in tf.nest.flatten(session.run(element))])
            except tf.errors.OutOfRangeError:
                pass
        return results
