"""`tf.data`: a dataset is a recipe for a Python generator of arrays, and an iterator feeds those to the graph."""

from operator import attrgetter

from tfmini.v1.data.datasets import CsvDataset, Dataset, TextLineDataset
from tfmini.v1.data.iterators import Iterator as Iterator
from tfmini.v1.framework.namespaces import missing, namespace

AUTOTUNE = -1
make_one_shot_iterator = Dataset.make_one_shot_iterator
get_output_types, get_output_shapes = attrgetter("output_types"), attrgetter("output_shapes")


def make_initializable_iterator(dataset: Dataset, shared_name: object = None) -> Iterator:
    """The newer spelling of the dataset's method."""
    return dataset.make_initializable_iterator()


def batch_and_drop_remainder(batch_size: int) -> object:
    """For `dataset.apply`, from before `batch` had `drop_remainder`."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


def shuffle_and_repeat(buffer_size: int, count: int | None = None, seed: int | None = None) -> object:
    """For `dataset.apply`: `shuffle`, and then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def map_and_batch(
    map_func: object, batch_size: int, num_parallel_batches: object = None, drop_remainder: bool = False,
    num_parallel_calls: object = None,
) -> object:  # fmt: skip
    """For `dataset.apply`: `map`, and then `batch`."""
    return lambda dataset: dataset.map(map_func).batch(batch_size, drop_remainder)


experimental = namespace("tf.data.experimental", CsvDataset, map_and_batch, shuffle_and_repeat, AUTOTUNE=AUTOTUNE)

__all__ = [
    "AUTOTUNE", "CsvDataset", "Dataset", "Iterator", "TextLineDataset", "batch_and_drop_remainder", "experimental",
    "get_output_shapes", "get_output_types", "make_initializable_iterator", "make_one_shot_iterator",
    "map_and_batch", "shuffle_and_repeat",
]  # fmt: skip
__getattr__ = missing("tf.data")
