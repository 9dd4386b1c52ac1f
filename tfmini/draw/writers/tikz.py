"""The TikZ writer: a standalone LaTeX document whose tikzpicture can be pasted into slides."""

import re
import unicodedata
import zlib
from collections.abc import Iterator

from tfmini.draw.scene import Arrow, Circle, Dash, Image, Label, Leaf, Point, Polygon, Scene, leaves
from tfmini.draw.scene.raster import pixels
from tfmini.draw.text import in_fonts
from tfmini.draw.text.mathtext import SYMBOLS
from tfmini.draw.text.mathtext.tokens import COLOURING, WORDS, colour_of, plain_words, tokens_of
from tfmini.draw.themes import Theme
from tfmini.errors import ArgumentError

_LONGEST = 16_000
_PREAMBLE = r"""\documentclass{standalone}
\usepackage{tikz,amsmath,amssymb,iftex}
\iftutex\else\usepackage[T1]{fontenc}\usepackage{mathptmx,helvet,bm}\fi
\setcounter{MaxMatrixCols}{99}"""
_OPENING = r"""\begin{document}
\begin{tikzpicture}[x=1bp, y=-1bp, every node/.style={inner sep=0}]
\medmuskip=2.5mu \thickmuskip=3mu"""
_COMMANDS = {character: f"\\{name}" for name, character in SYMBOLS.items() if not character.isascii()}
_COMMANDS |= {"−": "-", "′": "{}'", "ℝ": r"\mathbb{R}", "⋅": r"\cdot", "√": r"\surd", "ᵀ": "{}^T"}
# For the commands that need a package, or a definition, of their own.
_STAND_INS = {r"\bm": r"\boldsymbol", r"\mathscr": r"\mathcal", r"\coloneqq": ":=", r"\nonumber": " "}
_STAND_INS |= {rf"\arg{end}": rf"\operatorname*{{arg\,{end}}}" for end in ("max", "min")}
_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "−": r"\textminus{}",
    "×": r"\texttimes{}",
    **{character: f"{character}{{}}" for character in "-`'<>,"},  # these would join into dashes and quotes
}
_LATIN = re.compile("[ -~¡-¬®-ÿıłŁœŒđ–—‘’“”•€]")
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"


def to_tikz(scene: Scene, theme: Theme) -> str:
    page = scene.page
    if max(page.width, page.height, *map(abs, page)) > _LONGEST:
        raise ArgumentError(f"TeX cannot draw more than {_LONGEST:,} points across; save this figure as .pdf or .svg")
    fill = "none" if theme.transparent else _colour(theme.page)
    body = [rf"\path[fill={fill}] ({page.left},{page.top}) rectangle ({page.right},{page.bottom});"]
    body += [command for item in leaves(scene.items) for command in _commands(item, theme)]
    colours = sorted({colour for command in body for colour in re.findall(r"=tfmini([0-9A-F]{6})", command)})
    definitions = [rf"\definecolor{{tfmini{colour}}}{{HTML}}{{{colour}}}" for colour in colours]
    fonts = [rf"\iftutex\usepackage{{fontspec}}\setsansfont{{{theme.fonts.words}}}\fi"] if theme.fonts.words else []
    return "\n".join([_PREAMBLE, *fonts, _OPENING, *definitions, *body, r"\end{tikzpicture}", "\\end{document}\n"])


def _commands(item: Leaf, theme: Theme) -> Iterator[str]:
    if isinstance(item, Image):
        yield _image(item, theme)
        return
    paint = theme[item.role]
    if isinstance(item, Arrow):
        shaft, head = item.shaft_and_head()
        if item.opacity < 1:
            yield rf"\begin{{scope}}[opacity={item.opacity:.2f}{', transparency group' * bool(head)}]"
        yield rf"\path[{_stroke(paint.stroke, item.width, item.dash)}] {_path(shaft, item.curved)};"
        if head:
            yield rf"\path[fill={_colour(paint.stroke)}] {_path(head)} -- cycle;"
        if item.opacity < 1:
            yield r"\end{scope}"
        return
    left, top, right, bottom = item.bounds
    rectangle = f"{_at((left, top))} rectangle {_at((right, bottom))}"
    if isinstance(item, Label):
        if item.backed:
            yield rf"\path[fill={_colour(theme.page)}, rounded corners=3bp] {rectangle};"
        yield from _nodes(item, paint.text, theme)
        return
    paint = theme.paint(item.role, item.strength)
    style = _stroke(paint.stroke, item.line, item.dash) + (f", fill={_colour(paint.fill)}" if paint.fill else "")
    if isinstance(item, Polygon):
        yield rf"\path[{style}, line join=round, opacity={item.opacity:.2f}] {_path(item.points)} -- cycle;"
        return
    if isinstance(item, Circle):
        yield rf"\path[{style}] {_at((item.x, item.y))} circle[radius={item.radius:.2f}bp];"
    else:
        yield rf"\path[{style}, rounded corners={item.corner:.2f}bp] {rectangle};"
    if item.text:
        yield from _nodes(Label(item.x, item.y, item.text), paint.text, theme)


def _image(item: Image, theme: Theme) -> str:
    """An inline image of PDF's, which needs no second file. A rectangle for each pixel would fill TeX's memory."""
    colours, bounds = pixels(item, theme), item.bounds
    place = f"{bounds.width:.2f} 0 0 {bounds.height:.2f} {bounds.left:.2f} {-bounds.bottom:.2f} cm"
    header = f"/W {colours.shape[1]} /H {colours.shape[0]} /CS /RGB /BPC 8 /F [/AHx /Fl]"
    data = zlib.compress(colours.tobytes()).hex("\n", -60)
    return rf"\csname pgfsys@invoke\endcsname{{q {place} BI {header} ID {data}> EI Q}}"


def _nodes(label: Label, colour: str, theme: Theme) -> Iterator[str]:
    label = Label(label.x, label.y, in_fonts(label.text, theme.fonts), align=label.align)
    size = label.text.size
    font = rf"\fontsize{{{size:g}}}{{{size:g}}}\sffamily" + r"\bfseries" * label.text.bold
    for line, x, y in label.lines():
        anchor, x = ("base", label.x) if label.align == "centre" else ("base west", x)
        words = "".join(_formula(piece, theme) if is_formula else _words(piece) for piece, is_formula in line.pieces)
        yield rf"\node[anchor={anchor}, text={_colour(colour)}, font={font}] at {_at((x, y))} {{{words}}};"


def _formula(source: str, theme: Theme) -> str:
    """The source has been typeset once already, so it holds no command but the known ones."""

    def convert(token: str) -> str:
        if words := WORDS.fullmatch(token):
            face = words[1] if words[1] not in ("text", "mbox") else "textrm"
            return f"\\{face}{{{_words(plain_words(words[2]))}}}"
        if (command := COLOURING.fullmatch(token)) and (colour := colour_of(token)):
            return f"\\{command[1]}[HTML]{{{theme.ink(colour)[1:]}}}"
        if display := re.fullmatch(r"(\\(?:begin|end))\{(align|split|gather|equation)\*?\}", token):
            return f"{display[1]}{{{'aligned' if display[2] in ('align', 'split') else 'gathered'}}}"
        if token in _COMMANDS:
            return _COMMANDS[token]
        return _STAND_INS.get(token, token) if token.isascii() else rf"\textit{{{_words(token)}}}"

    # LaTeX's blackboard alphabet has only capitals.
    source = re.sub(r"\\mathbb(?=\s*\{?\s*[a-z0-9])", r"\\mathbf", source)
    source = re.sub(r"(?<=[_^])\s*\\operatorname(?=\s*\{)", r"\\mathrm", source)  # as a script it needs braces
    # A command that ends in a letter needs a space after it.
    parts = (part + " " * bool(re.search(r"\\[A-Za-z]+$", part)) for part in map(convert, tokens_of(source)))
    return f"${''.join(parts)}$"


def _words(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character in _COMMANDS:
        return rf"\ensuremath{{{{{_COMMANDS[character]}}}}}"
    parts = unicodedata.normalize("NFD", character)
    if _LATIN.match(character) or (character < "\u0180" and parts[0].isascii() and parts[-1] in _ACCENTS):
        return character
    # pdfLaTeX has no glyph for it and would stop; XeLaTeX and LuaLaTeX take it as it is.
    return rf"\ifdefined\Umathcode {character}\else{{\tiny[U+{ord(character):04X}]}}\fi{{}}"


def _path(points: list[Point], curved: bool = False) -> str:
    places = [_at(point) for point in points]
    if not curved:
        return " -- ".join(places)
    curves = zip(places[1::3], places[2::3], places[3::3], strict=True)
    return places[0] + "".join(f" .. controls {first} and {second} .. {end}" for first, second, end in curves)


def _stroke(colour: str, width: float, dash: Dash | None) -> str:
    pattern = f", dash pattern=on {dash[0]}bp off {dash[1]}bp" if dash else ""
    return f"draw={_colour(colour) if width else 'none'}, line width={width:.2f}bp{pattern}"


def _colour(code: str) -> str:
    return "tfmini" + code[1:]


def _at(point: Point) -> str:
    return f"({point[0]:.2f},{point[1]:.2f})"
