"""Colours by role. Scenes name roles only, so one figure can be written in any theme."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tfmini.draw.arguments import one_of
from tfmini.draw.text.fonts import Fonts, installed
from tfmini.errors import ArgumentError
from tfmini.extras import require

WHITE, BLACK = "#FFFFFF", "#000000"
Scale = Literal["grey", "heat", "signed"]


class Paint(NamedTuple):
    """Shapes use all three colours, arrows `stroke`, and free labels `text`."""

    fill: str | None
    stroke: str
    text: str


def channels(colour: str) -> list[int]:
    return [int(colour[at : at + 2], 16) for at in (1, 3, 5)]


def blend(start: str, end: str, fraction: float) -> str:
    mixed = (round(a + (b - a) * fraction) for a, b in zip(channels(start), channels(end), strict=True))
    return "#{:02X}{:02X}{:02X}".format(*mixed)


def is_light(colour: str) -> bool:
    red, green, blue = channels(colour)
    return 0.299 * red + 0.587 * green + 0.114 * blue > 132


def legible_on(colour: str) -> str:
    return BLACK if is_light(colour) else WHITE


def _ink(colour: str) -> Paint:
    return Paint(None, colour, colour)


_SLATE, _NIGHT, _CHALK = "#344C5E", "#1B232B", "#E4EBF0"
# role: (lecture, high contrast). The second keeps text at 7:1 or better, in hues that the colour-blind tell apart.
_ROLES = {
    "input": (Paint("#84AEAD", "#5F7F7E", WHITE), Paint("#BFE3F7", BLACK, BLACK)),
    "product": (Paint("#E1ECEC", "#A5ADAD", "#84AEB0"), Paint(WHITE, BLACK, BLACK)),
    "neuron": (Paint("#D06930", "#984B20", WHITE), Paint("#E69F00", BLACK, BLACK)),
    "activation": (Paint("#9BB808", "#748A06", WHITE), Paint("#F0E442", BLACK, BLACK)),
    "output": (Paint(_SLATE, "#233543", WHITE), Paint("#003A5D", BLACK, WHITE)),
    "cost": (Paint("#C00000", "#8A0000", WHITE), Paint("#A80000", BLACK, WHITE)),
    "placeholder": (Paint(None, "#C00000", "#84AEB0"), _ink(BLACK)),
    "function": (Paint("#D9A521", "#A17A17", WHITE), Paint("#F7D9A0", BLACK, BLACK)),
    "reduction": (Paint("#4F81A3", "#395E77", WHITE), Paint("#56B4E9", BLACK, BLACK)),
    "structure": (Paint("#EDE7DA", "#B3AB98", "#7A705A"), Paint("#DDDDDD", BLACK, BLACK)),
    "update": (Paint("#8A6A9B", "#644C71", WHITE), Paint("#E3B5D0", BLACK, BLACK)),
    "scope": (Paint("#F5F8F8", "#A5ADAD", _SLATE), Paint("#F4F4F4", BLACK, BLACK)),
    "frozen": (Paint("#DCEBF5", "#7FA6C2", _SLATE), Paint("#E6F2FA", "#004C7A", BLACK)),
    "unused": (Paint("#F2F2F2", "#B5B5B5", "#8C8C8C"), Paint(WHITE, "#767676", "#555555")),
    "waiting": (Paint("#B9B9B9", "#939393", WHITE), Paint("#DDDDDD", "#767676", BLACK)),
    "cell": (Paint("#E1ECEC", "#84AEAD", _SLATE), Paint(WHITE, BLACK, BLACK)),
    "blank": (Paint(WHITE, _SLATE, _SLATE), Paint(WHITE, BLACK, BLACK)),
    "blank gradient": (Paint("#F6EEFA", "#7B4B94", "#7B4B94"), Paint("#E6F2FA", "#004C7A", "#004C7A")),
    "weight": (Paint(WHITE, "#9AB803", _SLATE), Paint(WHITE, "#333333", BLACK)),
    "positive": (Paint("#D06930", "#D06930", WHITE), Paint("#D55E00", "#D55E00", BLACK)),
    "negative": (Paint("#2F6C99", "#2F6C99", WHITE), Paint("#004C7A", "#004C7A", WHITE)),
    "edge": (_ink("#9AB803"), _ink("#333333")),
    "signal": (_ink("#D06930"), _ink("#333333")),
    "passed": (_ink("#A9CCE3"), _ink("#56B4E9")),
    "gradient": (_ink("#7B4B94"), _ink("#004C7A")),
    "note": (_ink(_SLATE), _ink(BLACK)),
    "remark": (_ink(_SLATE), _ink(BLACK)),
    "mark": (_ink("#C00000"), _ink("#A80000")),
}
_LECTURE, _HIGH_CONTRAST = ({role: paints[column] for role, paints in _ROLES.items()} for column in (0, 1))
_DARK = _LECTURE | {
    "input": Paint("#4E8381", "#9CC7C5", WHITE),
    "product": Paint("#2C3C44", "#7F9598", "#B5D6D6"),
    "neuron": Paint("#C75F26", "#F0A070", WHITE),
    "activation": Paint("#6F8600", "#B9D633", WHITE),
    "output": Paint("#C9D8E4", WHITE, _NIGHT),
    "cost": Paint("#C62828", "#FF8A80", WHITE),
    "placeholder": Paint(None, "#FF7B72", "#B5D6D6"),
    "function": Paint("#9C7410", "#EBC25A", WHITE),
    "reduction": Paint("#41739A", "#8DB8D6", WHITE),
    "structure": Paint("#403C33", "#A39B86", "#E6DFCC"),
    "update": Paint("#7E5C91", "#C0A3CF", WHITE),
    "scope": Paint("#232E37", "#66767F", _CHALK),
    "frozen": Paint("#24394A", "#7FA6C2", _CHALK),
    "unused": Paint("#262D34", "#59626A", "#8F99A1"),
    "waiting": Paint("#474F56", "#6B747C", "#B4BCC3"),
    "cell": Paint("#2C3C44", "#6B9190", _CHALK),
    "blank": Paint(_NIGHT, _CHALK, _CHALK),
    "blank gradient": Paint("#30283A", "#D2A8F0", "#D2A8F0"),
    "weight": Paint(_NIGHT, "#9AB803", _CHALK),
    "positive": Paint("#F08A4B", "#F08A4B", BLACK),
    "negative": Paint("#5AA9E6", "#5AA9E6", BLACK),
    "signal": _ink("#F08A4B"),
    "passed": _ink("#4F7896"),
    "gradient": _ink("#D2A8F0"),
    "note": _ink(_CHALK),
    "remark": _ink(_CHALK),
    "mark": _ink("#FF7B72"),
}
_BASES = {"lecture": (_LECTURE, WHITE), "high_contrast": (_HIGH_CONTRAST, WHITE), "dark": (_DARK, _NIGHT)}
# Roles that take another's colour, unless they are given their own.
_FOLLOWERS = {"remark": "note", "signal": "neuron"}


class Theme:
    """A look of your own, for the `theme` argument of any picture or plot.

    base:        "lecture", "high_contrast" or "dark"; by default the first or the last, as suits the page
    colours:     by role, such as {"neuron": "#0055A4", "edge": "grey"}. Give one colour, and an outline and a text
                 colour are chosen to suit it; or give all three, as (fill, outline, text)
    page:        the colour behind everything
    transparent: leave the page unpainted. Give `page` the colour of your slide, as pale fills are mixed with it
    font:        the family of an installed font, for words; `math_font` is for mathematics
    """

    def __init__(
        self,
        base: str | None = None,
        colours: Mapping[str, str | Sequence[str]] | None = None,
        page: str | None = None,
        transparent: bool = False,
        font: str | None = None,
        math_font: str | None = None,
    ) -> None:
        one_of("base", base, [*_BASES, None])
        page = None if page is None else _colour(page)
        paints, usual_page = _BASES[base or ("dark" if page and not is_light(page) else "lecture")]
        self.page, self.transparent = page or usual_page, bool(transparent)
        self.fonts = Fonts(*(None if family is None else installed(family) for family in (font, math_font)))
        self.paints = {role: p._replace(fill=self.page) if p.fill == usual_page else p for role, p in paints.items()}
        if not isinstance(colours, Mapping | None):
            raise ArgumentError(f"colours maps roles to colours, as in {{'neuron': '#0055A4'}}, not {colours!r:.60}")
        colours = dict(colours or {})
        for role in colours:
            one_of("a role in colours", role, _ROLES)
        followed = {role: colours[leader] for role, leader in _FOLLOWERS.items() if leader in colours}
        for role, given in (followed | colours).items():
            self.paints[role] = self._repainted(self.paints[role], given)
        if "edge" in colours and "weight" not in colours:
            self.paints["weight"] = self["weight"]._replace(stroke=self["edge"].stroke)

    def __getitem__(self, role: str) -> Paint:
        return self.paints[role]

    def paint(self, role: str, strength: float | None = None) -> Paint:
        """The role's colours. A `strength` below 1 thins the fill towards the page, under text that can be read.

        One above 1 darkens it, as for the shaded side of a volume.
        """
        paint = self.paints[role]
        if strength is None or paint.fill is None:
            return paint
        fill = blend(self.page, paint.fill, strength) if strength <= 1 else blend(BLACK, paint.fill, 1 / strength)
        return Paint(fill, paint.stroke, legible_on(fill))

    def ink(self, colour: str) -> str:
        """For words in a colour that a caption names: lighter, if it would be lost on a dark page."""
        return colour if is_light(self.page) or is_light(colour) else blend(colour, WHITE, 0.55)

    def scale(self, name: Scale) -> list[str]:
        """Evenly spaced colours, for the levels from 0 to 1."""
        low, high = (self[role].fill or self[role].stroke for role in ("negative", "positive"))
        return {"grey": [BLACK, WHITE], "heat": [self.page, high], "signed": [low, self.page, high]}[name]

    def _repainted(self, usual: Paint, given: str | Sequence[str]) -> Paint:
        if isinstance(given, list | tuple) and len(given) == 3 and all(isinstance(one, str) for one in given):
            fill, stroke, text = map(_colour, given)
            return Paint(fill, stroke, text) if usual.fill else Paint(None, stroke, stroke)
        colour = _colour(given)
        if usual.fill is None:
            return _ink(colour)
        outline = colour if usual.stroke == usual.fill else blend(colour, legible_on(self.page), 0.3)
        return Paint(colour, outline, legible_on(colour))

    def __repr__(self) -> str:
        return f"<Theme on {'a transparent page' if self.transparent else self.page}>"


def _colour(given: object) -> str:
    """As "#RRGGBB", so that nothing else of the user's reaches a file."""
    if isinstance(given, str) and re.fullmatch(r"#([0-9A-Fa-f]{3}){1,2}", given):
        return (given if len(given) == 7 else re.sub(r"(\w)", r"\1\1", given)).upper()
    colours = require("matplotlib.colors", "plots", f'A colour such as {given!r:.40}, unlike "#0055A4",')
    if given in ("none", "transparent") or not colours.is_color_like(given):
        raise ArgumentError(
            f'{given!r:.60} is not a colour such as "#0055A4" or "navy"; for no page at all, give transparent=True'
        )
    return colours.to_hex(given).upper()


THEMES = {name: Theme(name) for name in _BASES} | {"transparent": Theme(transparent=True)}


def theme_named(theme: str | Theme | None) -> Theme:
    """What a `theme` argument stands for."""
    theme = "lecture" if theme is None else theme
    if isinstance(theme, Theme):
        return theme
    if not isinstance(theme, str) or theme not in THEMES:
        raise ArgumentError(f"theme takes {', '.join(map(repr, THEMES))} or a tf.draw.Theme, not {theme!r:.60}")
    return THEMES[theme]
