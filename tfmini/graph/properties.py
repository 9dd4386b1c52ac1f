"""What an op says about itself. Other parts ask these questions, and never an op's name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False, kw_only=True)
class Properties:
    """Keywords of `tf.op` that say what kind of op it is. Leaving one out is always safe.

    writes:       the result becomes the new value of the first input, a variable.
    pure:         the same inputs always give the same result, so the compiler may call the forward once and keep
                  what it did to stand-ins for arrays. Unless declared, only tfmini's own ops are pure.
    pole:         the value or the slope can be infinite at a finite input, as for log at 0. Unless declared, any
                  user's op may have one.
    linear:       the result is a linear function of the float inputs, so a gradient of 0 stays 0.
    rearranges:   each element of the result is a copy of an element of an input. Implies `linear`.
    reshapes:     it gives the same elements, each once, in another shape or order of axes. Implies `rearranges`.
    selects:      it may leave elements out, as a slice or a maximum does. A pole among those adds no gradient.
    masks:        it leaves elements out by a condition. Not even a NaN among those adds any. Implies `selects`.
    reduces:      it combines the elements along its attribute `axis`, which stays only if it has `keepdims`.
    core_ranks:   it works on each item of a batch alone; an item has so many last axes in the inputs, and in the
                  result. A determinant has (2, 0).
    commutative:  the order of the inputs does not change the value.
    activation:   it is a function that a neuron applies to its net input.
    random:       it draws random numbers.
    shape_inputs: the positions of the inputs that only give the result its shape.
    hidden:       pictures and equations leave it out.
    onnx:         the ONNX operator with the same inputs and attributes, or `rule(g, *inputs, **attrs)`, which adds
                  operators as in `g.Mul(x, x)`. Without it, the exporter follows the forward with symbols.
    notation:     the op in LaTeX, with #1, #2, ... for its inputs.
    family:       its colour in pictures.
    """

    writes: bool = False
    pure: bool | None = None
    pole: bool | None = None
    linear: bool = False
    rearranges: bool = False
    reshapes: bool = False
    selects: bool = False
    masks: bool = False
    reduces: bool = False
    core_ranks: tuple[int, int] | None = None
    commutative: bool = False
    activation: bool = False
    random: bool = False
    shape_inputs: Sequence[int] = ()
    hidden: bool = False
    onnx: str | Callable[..., Any] | None = None
    notation: str | None = None
    family: str = "function"

    def complete(self, built_in: bool) -> None:
        """Fill in what was left out, and what follows from the rest."""
        self.pure = built_in if self.pure is None else self.pure
        self.rearranges = self.rearranges or self.reshapes
        self.linear = self.linear or self.rearranges
        self.selects = self.selects or self.masks
        self.pole = not (built_in or self.linear) if self.pole is None else self.pole
