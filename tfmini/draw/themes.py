"""Colours by role. Scenes name roles only, so one figure can be written in any theme."""

from typing import NamedTuple

from tfmini.draw.arguments import one_of

WHITE, BLACK = "#FFFFFF", "#000000"


class Paint(NamedTuple):
    """Shapes use all three colours, arrows `stroke`, and free labels `text`."""

    fill: str | None
    stroke: str
    text: str

    def faded(self, strength: float) -> "Paint":
        """The fill thinned towards white, under whichever text colour can then be read."""
        if self.fill is None:
            return self
        channels = [round(255 - (255 - int(self.fill[i : i + 2], 16)) * strength) for i in (1, 3, 5)]
        light = 0.299 * channels[0] + 0.587 * channels[1] + 0.114 * channels[2] > 132
        return Paint("#{:02X}{:02X}{:02X}".format(*channels), self.stroke, BLACK if light else self.text)


Theme = dict[str, Paint]


def _ink(colour: str) -> Paint:
    return Paint(None, colour, colour)


# role: (lecture, high contrast). The second keeps text at 7:1 or better, in hues that the colour-blind tell apart.
_ROLES = {
    "input": (Paint("#84AEAD", "#5F7F7E", WHITE), Paint("#BFE3F7", BLACK, BLACK)),
    "product": (Paint("#E1ECEC", "#A5ADAD", "#84AEB0"), Paint(WHITE, BLACK, BLACK)),
    "neuron": (Paint("#D06930", "#984B20", WHITE), Paint("#E69F00", BLACK, BLACK)),
    "activation": (Paint("#9BB808", "#748A06", WHITE), Paint("#F0E442", BLACK, BLACK)),
    "output": (Paint("#344C5E", "#233543", WHITE), Paint("#003A5D", BLACK, WHITE)),
    "placeholder": (Paint(None, "#C00000", "#84AEB0"), _ink(BLACK)),
    "function": (Paint("#D9A521", "#A17A17", WHITE), Paint("#F7D9A0", BLACK, BLACK)),
    "reduction": (Paint("#4F81A3", "#395E77", WHITE), Paint("#56B4E9", BLACK, BLACK)),
    "structure": (Paint("#EDE7DA", "#B3AB98", "#7A705A"), Paint("#DDDDDD", BLACK, BLACK)),
    "update": (Paint("#8A6A9B", "#644C71", WHITE), Paint("#E3B5D0", BLACK, BLACK)),
    "scope": (Paint("#F5F8F8", "#A5ADAD", "#344C5E"), Paint("#F4F4F4", BLACK, BLACK)),
    "unused": (Paint("#F2F2F2", "#B5B5B5", "#8C8C8C"), Paint(WHITE, "#767676", "#555555")),
    "blank": (Paint(WHITE, "#344C5E", "#344C5E"), Paint(WHITE, BLACK, BLACK)),
    "blank gradient": (Paint("#F6EEFA", "#7B4B94", "#7B4B94"), Paint("#E6F2FA", "#004C7A", "#004C7A")),
    "weight": (Paint(WHITE, "#9AB803", "#344C5E"), Paint(WHITE, "#333333", BLACK)),
    "positive": (Paint("#D06930", "#D06930", WHITE), Paint("#D55E00", "#D55E00", BLACK)),
    "negative": (Paint("#2F6C99", "#2F6C99", WHITE), Paint("#004C7A", "#004C7A", WHITE)),
    "edge": (_ink("#9AB803"), _ink("#333333")),
    "signal": (_ink("#D06930"), _ink("#333333")),
    "passed": (_ink("#A9CCE3"), _ink("#56B4E9")),
    "gradient": (_ink("#7B4B94"), _ink("#004C7A")),
    "note": (_ink("#344C5E"), _ink(BLACK)),
    "remark": (_ink("#344C5E"), _ink(BLACK)),
    "mark": (_ink("#C00000"), _ink("#A80000")),
}
THEMES = {
    name: {role: paints[column] for role, paints in _ROLES.items()}
    for column, name in enumerate(["lecture", "high_contrast"])
}


def theme_named(name: str) -> Theme:
    one_of("theme", name, THEMES)
    return THEMES[name]
