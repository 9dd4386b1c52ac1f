"""Cutting a formula into tokens, for the typesetter and for the TikZ writer."""

import re

from tfmini.draw.text.mathtext.symbols import COLOURS, SYMBOLS, SYNONYMS

_TOKEN = re.compile(
    r"\\(?:text(?:rm|bf|it|sf)?|mbox)\s*\{(?:\\.|[^{}\\])*\}|\\(?:begin|end)\{[A-Za-z]*\*?\}"
    r"|\\(?:text)?color\s*(?:\[\w*\])?\{[^{}]*\}"
    r"|\\operatorname\*|\\[A-Za-z]+|\\\\(?:\[[\d.]+(?:pt|e[mx]|mm)\])?|\\.|\S"
)
WORDS = re.compile(r"\\(text(?:rm|bf|it|sf)?|mbox)\s*\{(.*)\}")
COLOURING = re.compile(r"\\((?:text)?color)\s*(\[\w*\])?\{(.*)\}")


def tokens_of(source: str) -> list[str]:
    """A \\left or \\right that has no partner in its group is left out, so its bracket is an ordinary one."""
    tokens = _TOKEN.findall(source)
    lone = set[int]()
    groups: list[list[int]] = [[]]  # in each open group, the places of the \left that wait for their \right
    for at, token in enumerate(tokens):
        is_new_cell = token == "&" or token.startswith("\\\\")
        if (is_new_cell or token == "}" or token.startswith(r"\end{")) and len(groups) > 1:
            groups.pop()
        if is_new_cell or token == "{" or token.startswith(r"\begin{"):
            groups.append([])
        elif token == r"\left":
            groups[-1].append(at)
            lone.add(at)
        elif token == r"\right":
            lone ^= {groups[-1].pop() if groups[-1] else at}
    lone |= {at + 1 for at in lone if tokens[at + 1 : at + 2] == ["."]}
    return [token for at, token in enumerate(tokens) if at not in lone]


def plain_words(text: str) -> str:
    """What stands in \\text{...}, with its escapes undone and its signs put in. Other commands stay as they are."""

    def character(match: re.Match[str]) -> str:
        return match[2] or SYMBOLS.get(SYNONYMS.get(match[1], match[1]), match[0])

    return re.sub(r"\\(?:([A-Za-z]+)|(.))", character, text)


def colour_of(token: str) -> str | None:
    """The code for \\color{red}, \\color{#C00000} or \\color[HTML]{C00000}, if the colour is known."""
    _, _, model, name, _ = COLOURING.split(token)
    code = COLOURS.get(name.lower(), name) if not model else f"#{name}" * (model == "[HTML]")
    return code.upper() if re.fullmatch("#[0-9A-Fa-f]{6}", code) else None
