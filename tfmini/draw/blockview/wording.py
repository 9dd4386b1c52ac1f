"""What pictures and summaries say about a block."""

import re
from collections.abc import Iterator
from typing import Any

from tfmini.draw.text import counted, shortened, times
from tfmini.graph.shapes import Shape
from tfmini.io.architecture.description import Block, count_parameters

_SHORT_FORMS = {"Normalization": "Norm", "MultiHeadAttention": "Attention", "Pooling": "Pool", "Average": "Avg"}
_LONGEST, _MOST_SETTINGS = 26, 3


def title_of(block: Block) -> str:
    if isinstance(formula := block.settings.get("formula"), tuple) and len(formula) > 1:
        return "Formula"
    if block.family == "activation" and block.activation:
        return block.activation
    return shortened(re.sub("|".join(_SHORT_FORMS), lambda word: _SHORT_FORMS[word[0]], block.title), _LONGEST)


def given_name(block: Block) -> str:
    """The block's name, unless that only repeats its kind."""
    name = str(block.settings.get("name", "") if "layers" in block.settings else block.name)
    name = re.split(r"/|\.(?!\d)", name)[-1]  # PyTorch's "encoder.layers.0" is "layers.0"
    stem = re.sub(r"[\W_]", "", re.sub(r"[_ ]\d+$", "", name)).lower()
    usual = (block.kind, block.title, block.activation, "layer", "inputs", "var")
    if (block.within and name.startswith(f"{block.within[-1].title}.")) or re.fullmatch(r"[\d._]*", name):
        return ""  # only its place in a Sequential
    return "" if stem in (re.sub(r"[\W_]", "", word).lower() for word in usual) else shortened(name, _LONGEST)


def settings_of(block: Block) -> list[str]:
    """Short phrases, for the settings that say what the layer is or that differ from the usual."""
    known = list(_phrases(block.settings))
    if known or block.family != "other":
        return [shortened(phrase, _LONGEST) for phrase in known]
    own = [f"{key} {value}" for key, value in block.settings.items() if key not in ("name", "training")]
    return [shortened(phrase, _LONGEST) for phrase in own[:_MOST_SETTINGS]]


def _phrases(settings: Any) -> Iterator[str]:
    if settings.get("layers"):
        yield counted(settings["layers"], "layer")
    if "layer" in settings:
        yield str(settings["layer"])
    if isinstance(formula := settings.get("formula"), tuple):
        yield from formula if len(formula) <= _MOST_SETTINGS else (formula[0], "…", formula[-1])
    if "kernel_size" in settings:
        filters = f"{counted(settings['filters'], 'filter')} " if "filters" in settings else ""
        yield filters + _window(settings["kernel_size"])
    if "pool_size" in settings:
        yield _window(settings["pool_size"])
    slide = [
        f"{word} {_steps(settings[key], ' × ')}"
        for key, word in (("strides", "stride"), ("dilation_rate", "dilation"), ("groups", "groups"))
        if _steps(settings.get(key, 1)) != "1"
    ]
    if (padding := settings.get("padding", "valid")) != "valid" and _steps(padding) != "0":
        slide.append(padding if isinstance(padding, str) else f"padding {_steps(padding)}")
    yield from [", ".join(slide)] if len(slide) == 2 and len("".join(slide)) < 14 else slide
    if "units" in settings:
        yield counted(settings["units"], "unit")
    if "input_dim" in settings:
        yield counted(settings["input_dim"], "token")
    if "num_heads" in settings:
        yield counted(settings["num_heads"], "head") + f" of {settings.get('key_dim')}" * ("key_dim" in settings)
    if "rate" in settings:
        yield f"rate {settings['rate']}"
    flags = {"use_causal_mask": "causal", "go_backwards": "backwards", "mask_zero": "0 is padding"}
    yield from (words for key, words in flags.items() if settings.get(key))


def _window(size: Any) -> str:
    sizes = size if isinstance(size, list | tuple) else [size]
    return times(sizes) if len(sizes) > 1 else f"{sizes[0]} wide"


def _steps(value: Any, between: str = ", ") -> str:
    """One number, if it is the same for each axis and side."""
    numbers = re.findall(r"\d+", str(value))
    return numbers[0] if len(set(numbers)) == 1 else between.join(numbers) or str(value)


def without_batch(shape: Shape) -> tuple[Any, ...]:
    """The shape of one observation."""
    return ("?",) if shape is None else shape[1:] if shape and not isinstance(shape[0], int) else shape


def shapes_of(block: Block, with_noun: bool = False) -> str:
    shapes = [times(lettered(without_batch(shape), block.channels_first)) or "1" for shape in block.shapes]
    if len(shapes) == 1 and " " not in shapes[0] and with_noun:
        size = int(shapes[0]) if shapes[0].isdigit() else shapes[0]
        return counted(size, "unit" if block.settings.get("units") == size else "value")
    return ", ".join(shapes[:_MOST_SETTINGS]) + ", …" * (len(shapes) > _MOST_SETTINGS)


def lettered(shape: tuple[Any, ...], channels_first: bool = False) -> list[str]:
    """The sizes of one observation. An open one is an image's height or width, or else a sequence's length."""
    letters = "hw?" if len(shape) == 3 else "T" + "?" * len(shape)
    letters = "?" + letters if channels_first else letters
    return [str(dim or letter) for dim, letter in zip(shape, letters, strict=False)]


def parameters_of(block: Block, is_shared: bool) -> str:
    count = count_parameters([block])
    return f"{count:,} {parameter_noun(block, count, is_shared)}" if count else ""


def parameter_noun(block: Block, count: int, is_shared: bool) -> str:
    """The count under a title such as "Conv2D × 3" is that of all three."""
    return "shared" if is_shared else "in all" if block.settings.get("layers") == 0 else "param" + "s" * (count != 1)
