"""Reading a formula, token by token, into a row. Whatever it does not know is refused by name."""

import re
from typing import NamedTuple

from tfmini.draw.text.fonts import Face
from tfmini.draw.text.mathtext import rows
from tfmini.draw.text.mathtext.rows import AXIS, SCRIPT, Row
from tfmini.draw.text.mathtext.symbols import (
    ALPHABETS,
    COLOURS,
    FUNCTIONS,
    OPERATORS,
    RELATIONS,
    SPACES,
    SYMBOLS,
    SYNONYMS,
    WITH_LIMITS,
    in_alphabet,
)
from tfmini.draw.text.mathtext.tokens import COLOURING, WORDS, colour_of, plain_words, tokens_of
from tfmini.errors import ArgumentError

_FACES: dict[str, Face] = {"mathrm": "serif", "mathit": "italic", "mathbf": "heavy", "mathsf": "sans"}
_FACES |= {"boldsymbol": "heavy italic", "textbf": "heavy", "textit": "italic", "textsf": "sans"}
_ACCENTS = {"hat": ("\u0302", "ˆ"), "tilde": ("\u0303", "˜"), "dot": ("\u0307", "˙"), "ddot": ("\u0308", "¨")}
_SIZES = {"big": 0.67, "Big": 0.9, "bigg": 1.2, "Bigg": 1.5}
_MATRICES = {"matrix": "..", "pmatrix": "()", "bmatrix": "[]", "Bmatrix": "{}", "vmatrix": "||", "Vmatrix": "‖‖"}
_DISPLAYS = {"aligned": "rl", "align": "rl", "split": "rl", "gathered": "c", "gather": "c", "equation": "c"}
# LaTeX takes these as an argument, as in x^\max, only inside braces.
_NEED_BRACES = {*FUNCTIONS, *WITH_LIMITS, *_ACCENTS, *SPACES, "sqrt", "bar", "vec", "left"}
_OPERATORS = {*FUNCTIONS, *WITH_LIMITS, "sum", "prod", "int", "operatorname", "operatorname*", "mathop"}
_DEEPEST = 40


class _Style(NamedTuple):
    face: Face | None = None  # by default, letters slant and the rest is upright
    spaced: bool = True  # around signs, which in a script it is not
    display: bool = False


def formula(source: str) -> Row:
    """Typeset `source`, the text between two dollar signs."""
    parser = _Parser(source)
    row = parser.sequence(_Style())
    parser.expect("")
    return row


class _Parser:
    def __init__(self, source: str) -> None:
        self.source, self.depth = source, 0
        self.tokens = ["", *tokens_of(source)[::-1]]

    @property
    def next(self) -> str:
        return self.tokens[-1]

    def error(self, problem: str) -> Exception:
        return ArgumentError(f"cannot typeset ${self.source}$: {problem}. Write \\$ for a dollar sign.")

    def skip(self, token: str) -> bool:
        return self.next == token and bool(self.tokens.pop())

    def expect(self, token: str) -> None:
        if self.next == token:
            self.tokens.pop()
        elif "}" in (token, self.next):
            raise self.error("its braces do not match")
        elif self.next in ("&", "\\\\"):
            raise self.error(f"{self.next} belongs in an environment such as aligned or bmatrix")
        else:
            raise self.error(f"{token} is missing" if token else f"{self.next} closes nothing")

    def at_end(self) -> bool:
        return self.next in ("", "}", "&", r"\right", r"\middle") or self.next.startswith(("\\\\", r"\end{"))

    def sequence(self, style: _Style, row: Row | None = None, until: str = "") -> Row:
        row = row or Row()
        while not self.at_end() and self.next != until:
            if self.next in (r"\displaystyle", r"\textstyle"):
                style = style._replace(display=self.tokens.pop() == r"\displaystyle")
                continue
            start = len(row.runs), len(row.rules)
            if self.next not in "^_":
                self.atom(row, style)
            if self.next in ("^", "_"):
                self.scripts(row, Row(row.runs[start[0] :], row.rules[start[1] :]), style)
        return row

    def argument(self, style: _Style) -> Row:
        if self.at_end() or self.next in "^_":
            raise self.error("an argument is missing")
        if SYNONYMS.get(self.next[1:], self.next[1:]) in _NEED_BRACES:
            raise self.error(f"{self.next} needs braces around it here, as in LaTeX")
        self.atom(row := Row(), style)
        return row

    def small(self, style: _Style) -> Row:
        return self.argument(_Style(style.face, spaced=False))

    def both_scripts(self, style: _Style) -> tuple[Row, Row]:
        found: dict[str, Row] = {}
        while self.next in ("^", "_"):
            if (sign := self.tokens.pop()) in found:
                raise self.error(f"two {sign} in a row need braces")
            found[sign] = self.small(style)
        return found.get("^", Row()), found.get("_", Row())

    def scripts(self, row: Row, base: Row, style: _Style) -> None:
        """A subscript and a superscript start at the same x, one above the other, and further apart on a tall base."""
        over, under = self.both_scripts(style)
        x, slanted = row.width, bool(row.runs) and row.runs[-1].face.endswith("italic")
        is_tall = base.reach > 0.66 and bool(base.rules)
        row.put(under, x, base.bottom if is_tall else 0.3 if over.runs else 0.2, SCRIPT)
        row.put(over, x + 0.09 * slanted * bool(over.runs), base.top + 0.35 if is_tall else -0.42, SCRIPT)

    def atom(self, row: Row, style: _Style) -> None:
        if (depth := self.depth + 1) > _DEEPEST:
            raise self.error(f"it is nested more than {_DEEPEST} deep")
        self.depth, token = depth, self.tokens.pop()
        name = SYNONYMS.get(token[1:], token[1:])
        if token == "{":
            row.then(self.sequence(style))
            self.expect("}")
        elif token in "%#$\\":
            raise self.error(f"{token} needs a backslash before it" if token != "\\" else "it ends in a backslash")
        elif token == r"\mid" and style.spaced:
            row.write(" | ", "serif")
        elif token == r"\colon" or (token == ":" and self.skip("=")) or token == r"\coloneqq":
            row.write(": " if token == r"\colon" else " := ", "serif")
        elif not name:
            _character(row, {"-": "−", "'": "′", "~": " ", "*": "∗"}.get(token, token), style)
        elif name in _OPERATORS:
            self.operator(row, name, style)
        elif name in SYMBOLS or name in tuple("{}_%#&$"):
            _character(row, SYMBOLS.get(name, name), style)
        elif name in SPACES:
            row.write(SPACES[name], "serif")
        elif name in ("mathbin", "mathrel", "bmod"):
            sign = Row().write("mod", "serif") if name == "bmod" else self.argument(style._replace(spaced=False))
            row.write(" ", "serif").then(sign).write(" ", "serif")
        elif words := WORDS.fullmatch(token):
            if command := re.search(r"\\[A-Za-z]+", text := plain_words(words[2])):
                raise self.error(f"{command[0]} cannot stand inside \\{words[1]}; close its braces first")
            row.write(text, _FACES.get(words[1], "serif"))
        elif COLOURING.fullmatch(token):
            self.coloured(row, token, style)
        else:
            row.then(self.construct(name, style))
        self.depth -= 1

    def coloured(self, row: Row, token: str, style: _Style) -> None:
        """\\color lasts to the end of its group, and \\textcolor for one argument."""
        before, row.pen = row.pen, colour_of(token)
        if row.pen is None:
            raise self.error(f"{token} needs a code, as in \\color{{#C00000}}, or one of {', '.join(COLOURS)}")
        if token.startswith(r"\textcolor"):
            if self.skip("{"):  # in the same row, so that a sign keeps its spaces
                self.sequence(style, row)
                self.expect("}")
            else:
                row.then(self.argument(style))
            row.pen = before

    def operator(self, row: Row, name: str, style: _Style) -> None:
        """A function's name or a large sign, with its scripts and the spaces around it."""
        if name in SYMBOLS:
            sign = Row().write(SYMBOLS[name], "serif")
            sign = Row().put(sign, 0, 0.08, 1.45) if style.display else sign
        elif name in FUNCTIONS or name in WITH_LIMITS:
            sign = Row().write(name.replace("argm", "arg m"), "serif")
        else:
            sign = self.argument(_Style(None if name == "mathop" else "serif", spaced=False))
        stacks = style.display and name not in (*FUNCTIONS, "int", "operatorname")
        stacks = self.skip(r"\limits") or (not self.skip(r"\nolimits") and stacks)
        row.write(" " * (bool(row.runs) and row.runs[-1].text[-1] not in " ([{|‖−/"), "serif")
        if stacks:
            row.then(rows.with_limits(sign, *self.both_scripts(style)))
        else:
            row.then(sign)
            self.scripts(row, sign, style)
        is_followed = not self.at_end() and self.next not in (*"([')],=", r"\left")
        row.write(" " * is_followed, "serif")

    def bracket(self, after: str) -> str:
        token = self.tokens.pop() if self.next else ""
        name = SYNONYMS.get(token[1:], token[1:])
        sign = SYMBOLS.get(name, name) if name else {"<": "⟨", ">": "⟩"}.get(token, token.strip("{}"))
        if sign not in rows.BRACKETS:
            raise self.error(f"\\{after} must be followed by a bracket, or by a full stop for none")
        return sign

    def between_brackets(self, style: _Style) -> Row:
        signs, parts = [self.bracket("left")], [self.sequence(style)]
        while self.skip(r"\middle"):
            signs.append(self.bracket("middle"))
            parts.append(self.sequence(style))
        self.expect(r"\right")
        inner, reach = parts[0], max(part.reach for part in parts)
        for sign, part in zip(signs[1:], parts[1:], strict=True):
            inner.then(rows.bracket(sign, reach)).then(part)
        return rows.bracketed(signs[0], inner, self.bracket("right"))

    def optional(self, style: _Style) -> Row:
        if not self.skip("["):
            return Row()
        row = self.sequence(style._replace(spaced=False), until="]")
        self.expect("]")
        return row

    def construct(self, name: str, style: _Style) -> Row:
        """A command that takes arguments."""
        if name in _FACES:
            return self.argument(style._replace(face=_FACES[name]))
        if name in ALPHABETS:
            row = Row()
            for letter in "".join(run.text for run in self.argument(style).runs):
                row.write(in_alphabet(letter, name), "serif")
            return row
        if name in _ACCENTS:
            return rows.accented(self.argument(style), *_ACCENTS[name])
        if name.rstrip("lrm") in _SIZES:
            return rows.bracket(self.bracket(name), _SIZES[name.rstrip("lrm")])
        if name.startswith("begin{"):
            return self.environment(name[6:-1], style)
        inline = style._replace(display=False)
        match name:
            case "left":
                return self.between_brackets(style)
            case "frac" | "dfrac" | "tfrac" | "binom":
                scale = 1 if name == "dfrac" or (style.display and name != "tfrac") else 0.85
                row = rows.fraction(self.argument(inline), self.argument(inline), scale, bar=name != "binom")
                return rows.bracketed("(", row, ")") if name == "binom" else row
            case "sqrt":
                degree = self.optional(style)
                return rows.root(self.argument(style), degree)
            case "overset" | "underset":
                script, base = self.small(style), self.argument(style._replace(spaced=False))
                row = rows.with_limits(base, *((script, Row()) if name == "overset" else (Row(), script)))
                return rows.centred((row, 0, 1), margin=0.25 * any(run.text in RELATIONS for run in base.runs))
            case "underbrace" | "overbrace":
                return rows.with_limits(rows.braced(self.argument(style), name[0] == "o"), *self.both_scripts(style))
            case "xrightarrow":
                under, over = self.optional(style), self.small(style)
                length = SCRIPT * max(over.width, under.width) + 1.2
                return rows.with_limits(Row([], rows.arrow(0.25, length - 0.25, AXIS, 0.2), length), over, under)
            case "substack":
                self.expect("{")
                return rows.table(self.cells("}", style), "c", (0,), 0.1)
            case "phantom":
                return Row(width=self.argument(style).width)
            case "bar" | "vec" | "underline" | "boxed":
                return _ruled(self.argument(style), name)
        raise self.error(f"\\{name} is not among the commands that figures know")

    def environment(self, name: str, style: _Style) -> Row:
        end, inline = rf"\end{{{name}}}", style._replace(display=False)
        if name in _MATRICES:
            opening, closing = tuple(_MATRICES[name])
            entries = rows.table(self.cells(end, inline), "c", (0.7,), 0.28)
            return rows.bracketed(opening, rows.centred((entries, 0, 1), margin=0.05), closing, entries.reach + 0.12)
        if name == "cases":
            entries = rows.table(self.cells(end, inline), "l", (1,), 0.3)
            return rows.bracketed("{", entries, ".", entries.reach + 0.12)
        if name == "array":
            alignments = "".join(run.text for run in self.argument(style).runs)
            lines = self.cells(end, inline)
            if not re.fullmatch("[lcr]+", alignments) or max(map(len, lines)) > len(alignments):
                raise self.error(f"an array takes l, c or r for each of its columns, not {alignments!r}")
            return rows.table(lines, alignments, (0.8,), 0.28)
        if alignments := _DISPLAYS.get(name.rstrip("*"), ""):
            lines = self.cells(end, style._replace(display=True), continued=True)
            return rows.table(lines, alignments, (0, 1.5), 0.5)
        raise self.error(f"{name} is not among the environments that figures know")

    def cells(self, end: str, style: _Style, continued: bool = False) -> list[list[Row]]:
        """The entries up to `end`, line by line. If `continued`, each second entry carries on from the first."""
        lines: list[list[Row]] = [[]]
        while True:
            is_relation = SYMBOLS.get(SYNONYMS.get(self.next[1:], self.next[1:]), self.next) in RELATIONS
            space = " " * (continued and len(lines[-1]) % 2 == 1 and is_relation)
            lines[-1].append(self.sequence(style, Row().write(space, "serif")))
            if self.next.startswith("\\\\"):
                self.tokens.pop()
                if self.next == end:
                    break
                lines.append([])
            elif not self.skip("&"):
                break
        self.expect(end)
        return lines


def _character(row: Row, character: str, style: _Style) -> None:
    before = "".join(run.text for run in row.runs[-3:]).rstrip()[-1:]
    binary = character in OPERATORS and before not in ("", *RELATIONS, *OPERATORS, *"([{,")
    if style.spaced and (character in RELATIONS or binary):
        row.write(" " * bool(row.runs and not row.runs[-1].text.endswith(" ")), "serif")
        row.write(character, "serif").write(" ", "serif")
    elif character.isalpha() and not "Α" <= character <= "Ω" and character < "\u2100":
        row.write(character, style.face or "italic")
    else:
        face: Face = "heavy" if style.face in ("heavy", "heavy italic") else "serif"
        row.write(character + " " * (style.spaced and character in ",;:"), face)


def _ruled(inner: Row, name: str) -> Row:
    """With a line over it, under it or around it."""
    top, bottom, right = min(inner.top, -0.46) - 0.14, inner.bottom + 0.14, inner.width
    if name == "boxed":
        corners = [(0.05, top - 0.1), (right + 0.55, top - 0.1), (right + 0.55, bottom + 0.1), (0.05, bottom + 0.1)]
        return Row([], [[*corners, corners[0]]], right + 0.6).put(inner, 0.3)
    if name == "vec":
        inner.rules += rows.arrow(0.08, max(right + 0.08, 0.45), top - 0.04)
    else:
        inner.rules.append([(0.08, top), (right + 0.08, top)] if name == "bar" else [(0, bottom), (right, bottom)])
    return inner
