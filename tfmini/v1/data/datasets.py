"""`Dataset`: where elements come from, and what is done to them. Each method wraps one generator in another."""

import builtins
import glob
import gzip
import itertools
import os
import random
from collections.abc import Callable, Iterable
from collections.abc import Iterator as Generator
from typing import Any

import numpy as np

from tfmini.errors import ArgumentError, ShapeError, UnsupportedError
from tfmini.graph import Node, as_node
from tfmini.graph.dtypes import int64, text
from tfmini.graph.shapes import compatible
from tfmini.ops.loops import common_length
from tfmini.ops.text import as_bytes
from tfmini.v1.data.elements import Element, Pass, Spec, Structured, Traced, components, spec_of, specs_from
from tfmini.v1.data.iterators import Iterator
from tfmini.v1.errors import InvalidArgumentError, NotFoundError
from tfmini.v1.framework.dtypes import as_array
from tfmini.v1.framework.graph import get_default_graph
from tfmini.v1.framework.keywords import refuse_options, with_all_keywords
from tfmini.v1.framework.namespaces import missing
from tfmini.v1.framework.nests import flatten, flatten_up_to, map_structure
from tfmini.v1.framework.shapes import common_shape
from tfmini.v1.framework.tensor import Tensor
from tfmini.v1.ops.sources import convert_to_tensor
from tfmini.v1.ops.text import decode_csv

Elements = Callable[[Pass], Iterable[Element]]


class Dataset(Structured):
    """A sequence of elements, each a tensor or tuples and dicts of them. A count or a size may itself be a tensor."""

    def __init__(self, elements: Elements, specs: Any, *sources: Any) -> None:
        """`sources` are what `elements` takes: other datasets, tensors and plain values."""
        self.elements, self.specs = elements, specs
        found = [one.tensors if isinstance(one, Dataset) else [one] for one in sources]
        nodes = (as_node(one) for group in found for one in group if isinstance(one, Tensor | Node))
        self.tensors: list[Node] = list(dict.fromkeys(nodes))  # an initialiser computes them all in one run

    def __repr__(self) -> str:
        shapes = str(map_structure(str, self.output_shapes)).replace("'", "")
        return f"<Dataset shapes: {shapes}, types: {self.output_types}>"

    def __iter__(self) -> Any:
        raise UnsupportedError("a loop over a dataset needs eager execution; run get_next() of its iterator instead")

    def __getattr__(self, name: str) -> Any:
        missing("tf.data.Dataset")(name)

    # Where elements come from

    @staticmethod
    def from_tensors(tensors: Any) -> "Dataset":
        """One element."""
        leaves = flatten(nest := components(tensors))
        return Dataset(lambda run: [tuple(map(run.__getitem__, leaves))], map_structure(spec_of, nest), *leaves)

    @staticmethod
    def from_tensor_slices(tensors: Any) -> "Dataset":
        """An element for each row."""
        whole = Dataset.from_tensors(tensors)
        common_length([spec.shape for spec in flatten(whole.specs)])
        return whole.unbatch()

    @staticmethod
    def from_generator(generator: Any, output_types: Any, output_shapes: Any = None, args: Any = None) -> "Dataset":
        """What `generator(*args)` yields, which is called anew for each pass."""
        specs, arguments = specs_from(output_types, output_shapes), [convert_to_tensor(one) for one in args or ()]

        def checked(spec: Spec, value: Any) -> np.ndarray:
            array = np.array(value, spec.dtype) if spec.dtype != text else as_array(value, text)
            if not compatible(array.shape, spec.shape):
                raise InvalidArgumentError(
                    f"the generator gave the shape {array.shape}, where {spec.shape} is declared"
                )
            return array

        def elements(run: Pass) -> Generator[Element]:
            for item in generator(*map(run.__getitem__, arguments)):
                yield tuple(map(checked, flatten(specs), flatten_up_to(specs, item)))

        return Dataset(elements, specs, *arguments)

    @staticmethod
    def range(*args: Any) -> "Dataset":
        """The numbers of Python's `range(*args)`, as int64."""

        def elements(run: Pass) -> Generator[Element]:
            return zip(map(np.int64, builtins.range(*(int(run[end]) for end in args))))

        return Dataset(elements, Spec(int64, ()), *args)

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: int | None = None) -> "Dataset":
        """The names of the files that match one pattern or several, by default in a random order."""

        def elements(run: Pass) -> Iterable[Element]:
            patterns = [os.fsencode(one) for one in np.ravel(np.array(run[file_pattern], object))]
            if not (names := sorted(name for pattern in patterns for name in glob.glob(pattern))):
                raise InvalidArgumentError(f"no files match {patterns}")
            return zip(names)

        names = Dataset(elements, Spec(text, ()), file_pattern)
        return names.shuffle(2**31, seed) if shuffle is None or shuffle else names

    @staticmethod
    def zip(datasets: Any) -> "Dataset":
        """An element of each of a tuple or a dict of datasets, until one of them ends."""
        parts = flatten(datasets)

        def elements(run: Pass) -> Generator[Element]:
            return (sum(group, ()) for group in builtins.zip(*(part.elements(run) for part in parts), strict=False))

        return Dataset(elements, map_structure(lambda part: part.specs, datasets), *parts)

    # Which elements come, and in which order

    def concatenate(self, dataset: "Dataset") -> "Dataset":
        """These elements, and then the other's."""

        def either(a: Spec, b: Spec) -> Spec:
            if a.dtype != b.dtype:
                raise ArgumentError(f"cannot concatenate {self} and {dataset}")
            return Spec(a.dtype, common_shape(a.shape, b.shape))

        specs = map_structure(either, self.specs, dataset.specs)
        return Dataset(lambda run: itertools.chain(self.elements(run), dataset.elements(run)), specs, self, dataset)

    def repeat(self, count: Any = None) -> "Dataset":
        """All elements `count` times, or for ever."""

        def elements(run: Pass) -> Generator[Element]:
            for _ in itertools.islice(itertools.count(), _limit(run[count])):
                element = None
                for element in self.elements(run):
                    yield element
                if element is None:
                    return

        return Dataset(elements, self.specs, self, count)

    def take(self, count: Any) -> "Dataset":
        """The first `count` elements; with -1, all."""
        return Dataset(lambda run: itertools.islice(self.elements(run), _limit(run[count])), self.specs, self, count)

    def skip(self, count: Any) -> "Dataset":
        """All but the first `count` elements; with -1, none."""

        def elements(run: Pass) -> Iterable[Element]:
            return () if run[count] < 0 else itertools.islice(self.elements(run), int(run[count]), None)

        return Dataset(elements, self.specs, self, count)

    def shuffle(self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: Any = True) -> "Dataset":
        """Each element is drawn from a buffer of the next `buffer_size`. Only one as large as the data mixes it all."""
        graph, usual = get_default_graph(), random.SystemRandom().random()
        graph.random_op_count += 1
        graph_seed, seed = graph.seed, graph.random_op_count if seed is None and graph.seed is not None else seed
        reshuffles = reshuffle_each_iteration is None or reshuffle_each_iteration

        def elements(run: Pass) -> Generator[Element]:
            if elements not in run.generators or not reshuffles:
                own = f"{graph_seed} {run[seed]}" if seed is not None else None if reshuffles else usual
                run.generators[elements] = random.Random(own)
            draws, source = run.generators[elements], iter(self.elements(run))
            buffer = list(itertools.islice(source, _positive(run[buffer_size], "buffer_size")))
            for element in source:
                yield buffer[place := int(draws.random() * len(buffer))]
                buffer[place] = element
            draws.shuffle(buffer)
            yield from buffer

        return Dataset(elements, self.specs, self, buffer_size, seed)

    def cache(self, filename: str = "") -> "Dataset":
        """Once it has gone through its elements, it gives the same again without computing them."""
        refuse_options("Dataset.cache", filename=filename or None)

        def elements(run: Pass) -> Generator[Element]:
            kept = []
            for element in run.generators.get(elements) or self.elements(run):
                kept.append(element)
                yield element
            run.generators[elements] = kept

        return Dataset(elements, self.specs, self)

    def prefetch(self, buffer_size: Any) -> "Dataset":
        """The same elements. tfmini makes each when it is needed."""
        return self

    # Functions of elements

    @with_all_keywords
    def map(self, map_func: Any, num_parallel_calls: Any = None) -> "Dataset":
        """`map_func` of each element. It is called once, on tensors: with an argument for each part of a tuple."""

        def finish(result: Any) -> Any:
            return map_structure(convert_to_tensor, components(tuple(result) if isinstance(result, list) else result))

        traced = Traced(map_func, self.specs, finish)
        outputs = flatten(traced.result)

        def elements(run: Pass) -> Iterable[Element]:
            return builtins.map(tuple, builtins.map(traced.runner(run, outputs), self.elements(run)))

        return Dataset(elements, map_structure(spec_of, traced.result), self, *traced.outer_tensors(outputs))

    def filter(self, predicate: Any) -> "Dataset":
        """The elements for which `predicate` is true."""
        traced = Traced(predicate, self.specs, convert_to_tensor)
        if traced.result.dtype != bool or not compatible(spec_of(traced.result).shape, ()):
            raise ArgumentError(f"the predicate of a filter must give one bool, not {traced.result}")

        def elements(run: Pass) -> Iterable[Element]:
            holds = traced.runner(run, [traced.result])
            return (element for element in self.elements(run) if holds(element)[0])

        return Dataset(elements, self.specs, self, *traced.outer_tensors([traced.result]))

    def flat_map(self, map_func: Any) -> "Dataset":
        """For each element, all those of the dataset that `map_func` makes of it."""
        traced = Traced(map_func, self.specs, lambda result: result)
        if not isinstance(inner := traced.result, Dataset):
            raise ArgumentError(f"the function of a flat_map must give a Dataset, not {inner!r:.80}")

        def elements(run: Pass) -> Generator[Element]:
            for values in builtins.map(traced.runner(run, inner.tensors), self.elements(run)):
                yield from inner.elements(Pass(run.session, dict(zip(inner.tensors, values, strict=True))))

        return Dataset(elements, inner.specs, self, *traced.outer_tensors(inner.tensors))

    def apply(self, transformation_func: Any) -> "Dataset":
        """`transformation_func(dataset)`"""
        return transformation_func(self)

    # Batches

    def batch(self, batch_size: Any, drop_remainder: Any = False) -> "Dataset":
        """`batch_size` elements stacked as one. The last batch may be smaller, unless it is dropped."""
        joins = [lambda run, column, dtype=spec.dtype: _stacked(column, dtype) for spec in flatten(self.specs)]
        return self._batches(batch_size, drop_remainder, self.specs, joins)

    def padded_batch(
        self, batch_size: Any, padded_shapes: Any = None, padding_values: Any = None, drop_remainder: Any = False
    ) -> "Dataset":
        """`batch`, with each tensor padded to its shape, where None or -1 stands for the longest in the batch."""
        shapes = self.output_shapes if padded_shapes is None else padded_shapes
        fills = map_structure(lambda spec: b"" if spec.dtype == text else 0, self.specs)
        fills = flatten_up_to(self.specs, fills if padding_values is None else padding_values)
        specs = map_structure(_padded_spec, self.specs, shapes)
        joins = [
            lambda run, column, spec=spec, fill=fill: _padded(column, spec, run[fill])
            for spec, fill in zip(flatten(specs), fills, strict=True)
        ]
        return self._batches(batch_size, drop_remainder, specs, joins, *fills)

    def _batches(self, size: Any, drops: Any, specs: Any, joins: list[Any], *sources: Any) -> "Dataset":
        def elements(run: Pass) -> Generator[Element]:
            source, count = iter(self.elements(run)), _positive(run[size], "batch_size")
            while (group := list(itertools.islice(source, count))) and (len(group) == count or not run[drops]):
                yield tuple(join(run, column) for join, column in zip(joins, zip(*group, strict=True), strict=True))

        rows = int(size) if drops is True and not isinstance(size, Tensor) else None
        return Dataset(elements, map_structure(lambda spec: spec.batched(rows), specs), self, size, drops, *sources)

    def unbatch(self) -> "Dataset":
        """An element for each row of each element."""

        def rows(element: Element) -> Iterable[Element]:
            if len({np.shape(part)[:1] or object() for part in element}) > 1:
                raise InvalidArgumentError(f"tensors of the shapes {[*map(np.shape, element)]} have no rows in common")
            return zip(*element, strict=True)

        specs = map_structure(Spec.sliced, self.specs)
        return Dataset(lambda run: itertools.chain.from_iterable(map(rows, self.elements(run))), specs, self)

    # Iterators

    def make_one_shot_iterator(self) -> Iterator:
        """An iterator that needs no initialiser, and cannot start again."""
        return Iterator(self.specs, one_shot=self)

    def make_initializable_iterator(self, shared_name: Any = None) -> Iterator:
        """An iterator that starts whenever its `initializer` runs, which may feed the dataset's placeholders."""
        iterator = Iterator(self.specs)
        iterator._initializer = iterator.make_initializer(self)
        return iterator


def _limit(count: Any) -> int | None:
    return None if count is None or count < 0 else int(count)


def _positive(size: Any, name: str) -> int:
    if size < 1:
        raise InvalidArgumentError(f"a dataset's {name} must be at least 1, not {size}")
    return int(size)


def _stacked(column: Any, dtype: np.dtype) -> np.ndarray:
    try:
        return np.stack([np.asarray(row, dtype) for row in column]) if dtype == text else np.array(column, dtype)
    except ValueError:
        shapes = list(dict.fromkeys(map(np.shape, column)))
        raise InvalidArgumentError(f"cannot batch tensors of the shapes {shapes[:2]}; try padded_batch") from None


def _padded_spec(spec: Spec, shape: Any) -> Spec:
    sizes = [None if size == -1 else size for size in shape] if isinstance(shape, list | tuple) else shape
    padded = specs_from(spec.dtype, None if sizes == -1 else sizes)
    if padded.shape is None or not compatible(spec.shape, (None,) * len(padded.shape)):
        raise ShapeError(f"tensors of the shape {spec.shape} cannot be padded to {shape}")
    return padded


def _padded(column: Any, spec: Any, fill: Any) -> np.ndarray:
    longest = np.max([np.shape(row) for row in column], 0) if spec.shape else ()
    sizes = [most if size is None else size for size, most in zip(spec.shape, longest, strict=True)]
    if np.any(np.greater(longest, sizes)):
        raise InvalidArgumentError(f"a tensor is larger than the shape {spec.shape} that it is to be padded to")
    batch: Any = np.full([len(column), *sizes], as_bytes(fill), spec.dtype)
    for at, row in enumerate(column):
        batch[at, *map(slice, np.shape(row))] = row
    return batch


def TextLineDataset(
    filenames: Any, compression_type: str | None = None, buffer_size: Any = None, num_parallel_reads: Any = None
) -> Dataset:
    """An element for each line of one file or several, without its end."""
    refuse_options("TextLineDataset", num_parallel_reads=None if num_parallel_reads == 1 else num_parallel_reads)
    if compression_type not in (None, "", "GZIP"):
        raise ArgumentError.unknown("compression_type", compression_type, ["GZIP"])
    names = filenames if isinstance(filenames, Dataset) else Dataset.from_tensors(_as_names(filenames))

    def elements(run: Pass) -> Generator[Element]:
        for name in (name for (group,) in names.elements(run) for name in np.asarray(group, text).ravel().tolist()):
            if not os.path.isfile(name):
                raise NotFoundError(f"there is no file {os.fsdecode(name)}")
            with gzip.open(name) if compression_type else open(name, "rb") as file:
                yield from ((line.rstrip(b"\n").replace(b"\r", b""),) for line in file)

    return Dataset(elements, Spec(text, ()), names)


def _as_names(names: Any) -> Any:
    return [os.fspath(name) if isinstance(name, os.PathLike) else name for name in flatten(names)]


def CsvDataset(
    filenames: Any, record_defaults: Any, compression_type: str | None = None, buffer_size: Any = None,
    header: bool = False, field_delim: str = ",", use_quote_delim: bool = True, na_value: str = "",
    select_cols: Any = None,
) -> Dataset:  # fmt: skip
    """An element for each line of CSV files, with a tensor for each column; see `decode_csv`."""
    names = Dataset.from_tensor_slices(_as_names(filenames))
    lines = names.flat_map(lambda name: TextLineDataset(name, compression_type).skip(int(header)))
    settings = field_delim, use_quote_delim, None, na_value, select_cols
    return lines.map(lambda line: decode_csv(line, record_defaults, *settings))
