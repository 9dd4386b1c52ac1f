"""Back and Next without a script, for a notebook that is not trusted.

Jupyter then keeps images, inline styles and <details>, and little else. Each frame holds the next one in a closed
<details>, which covers it once opened. Both buttons are in the <summary>, so Next opens it and Back closes it.
"""

from collections.abc import Sequence
from html import escape

from tfmini.draw.player.frame import Frame
from tfmini.draw.text import printable
from tfmini.draw.writers.svg import as_image

# Each of these frames is stored whole in the notebook, and browsers nest elements only so deep.
_MOST_CHARACTERS, _MOST_FRAMES = 90_000, 60
_BAR = 44  # pixels


def unscripted(frames: Sequence[Frame], alone: bool) -> str:
    """It starts at the first frame, since the last would give the answers away."""
    theme, count, size = frames[0].theme, 1, len(frames[0].svg)
    while not alone and count < min(len(frames), _MOST_FRAMES) and size < _MOST_CHARACTERS:
        count, size = count + 1, size + len(frames[count].svg)
    button = (
        f"position:absolute;top:0;width:80px;max-height:{_BAR}px;line-height:{_BAR}px;overflow:hidden;"
        f"text-align:center;cursor:pointer;border-radius:6px;background:{theme['cell'].fill}"
    )
    # A closed <details> has no height, so neither has its Back.
    opening = (
        '<details style="position:absolute;top:0;left:0;width:100%;margin:0"><summary style="display:block;margin:0">'
        f'<span style="{button};left:0;height:100%;z-index:1">Back</span>'
        f'<span style="{button};left:88px">Next</span></summary>'
    )
    sheets = [
        f'<div style="position:relative;background:{theme.page}">'
        f'<div style="margin-left:184px;line-height:{_BAR}px">{at} / {len(frames)}</div>'
        f'<div style="height:5.2em;overflow:auto">{escape(printable(frame.caption))}</div>'
        f"{as_image(frame.svg, f'Frame {at}')}"
        for at, frame in enumerate(frames[:count], 1)
    ]
    advice = "Allow JavaScript" if alone else "Run this cell again, or trust the notebook,"
    gain = (
        "the other frames" if count == 1 else f"the frames after {count}" if count < len(frames) else "the full player"
    )
    return (
        f'<div style="background:{theme.page};color:{theme["note"].text};font-size:16px;padding:8px">'
        f"{opening.join(sheets)}{'</div></details>' * (count - 1)}</div>"
        f'<div style="font-size:14px">{advice} to see {gain}.</div></div>'
    )
