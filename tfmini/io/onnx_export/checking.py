"""The check that a user's op computes in ONNX what its forward does."""

from collections.abc import Iterator

import numpy as np

from tfmini.errors import UnsupportedError
from tfmini.graph import Node
from tfmini.io.onnx_export.builder import OnnxBuilder
from tfmini.io.onnx_export.single_ops import translated


def check_against_forward(node: Node) -> None:
    """Export this node alone, and refuse it unless that model and the op's forward agree on probe inputs."""
    from tfmini.io.onnx_reference import evaluator  # slow to import, and most graphs have no ops of a user's

    g, compared = OnnxBuilder(), False
    inputs = [g.input(g.unique_name("input"), source.dtype, source.shape) for source in node.inputs]
    try:
        g.output(g.unique_name("output"), translated(g, node, inputs))
    except (AttributeError, TypeError, ValueError, IndexError) as error:
        raise UnsupportedError(f"the ONNX form of its op, {node.op.name}, fails with {error!r:.200}") from error
    model = evaluator(g.model())
    for arrays in _probes(node):
        with np.errstate(all="ignore"):
            try:
                wanted = _forward(node, arrays)
            except Exception:  # a probe need not lie in the op's domain
                continue
            try:
                (got,) = model.run(None, {one.name: array for one, array in zip(inputs, arrays, strict=True)})
            except Exception as error:
                raise UnsupportedError(f"the ONNX form of its op, {node.op.name}, fails: {error!s:.200}") from error
            known = np.isfinite(wanted)
            # A rare draw, such as a dropout of 1%, shows only in many tries.
            tries = 0 if compared else min(200, 20_000 // (wanted.size + 1))
            repeats = all(_forward(node, arrays).tobytes() == wanted.tobytes() for _ in range(tries))
            if not repeats or np.shape(got) != wanted.shape or not _are_close(np.asarray(got)[known], wanted[known]):
                raise UnsupportedError(
                    f"in ONNX its op, {node.op.name}, gives other numbers than its forward does; "
                    "an op that draws random numbers or keeps a state cannot be exported"
                )
        compared |= bool(known.any())
    if not compared:
        raise UnsupportedError(f"its op, {node.op.name}, cannot be checked: its forward fails on all probe inputs")


def _forward(node: Node, arrays: list[np.ndarray]) -> np.ndarray:
    return np.asarray(node.op.forward(*map(np.array, arrays), **node.attrs)).astype(node.dtype)


def _are_close(got: np.ndarray, wanted: np.ndarray) -> bool:
    if wanted.dtype.kind != "f":
        return np.array_equal(got, wanted)
    tolerance = 1e-4 if wanted.itemsize > 2 else 1e-2
    typical = float(np.median(np.abs(wanted))) if wanted.size else 0
    return np.allclose(got, wanted, tolerance, tolerance * typical + 1e-6)


def _probes(node: Node) -> Iterator[list[np.ndarray]]:
    """Inputs of several signs and sizes. Open dimensions vary too."""
    rng = np.random.default_rng(0)
    ranges = [(-3, 3), (0, 1), (-1, 1), (0, 30), (-100, 100), (0, 1000), (0, 0)]
    for open_size, (low, high) in zip([6, 4, 1, 12, 5, 3, 2], ranges, strict=True):
        arrays = []
        for source in node.inputs:
            shape = [dim if isinstance(dim, int) else open_size for dim in source.shape or ()]
            draw = rng.uniform(low, high, shape)
            array = draw if source.dtype.kind == "f" else draw > 0.5 if source.dtype.kind == "b" else np.rint(draw)
            arrays.append(source.attrs["value"] if source.is_constant else np.asarray(array).astype(source.dtype))
        yield arrays
