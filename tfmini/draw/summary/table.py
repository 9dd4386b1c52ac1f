"""A table of layers that shows itself as text and as HTML."""

import html
from dataclasses import dataclass

from tfmini.draw.figure import Figure
from tfmini.draw.summary.view import TableView
from tfmini.draw.themes import Theme
from tfmini.io.atomic import FilePath


@dataclass(frozen=True, repr=False)
class Summary:
    """A table that shows itself in Jupyter and prints as text. `parameters` counts shared weights once."""

    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    parameters: int
    trainable: int

    @property
    def _all_rows(self) -> list[tuple[str, ...]]:
        totals = {"Total": self.parameters}
        if self.trainable < self.parameters:
            totals["Trainable"] = self.trainable
        gap = [""] * (len(self.headings) - 2)
        return [self.headings, *self.rows, *((name, *gap, f"{count:,}") for name, count in totals.items())]

    def figure(self, theme: str | Theme = "lecture") -> Figure:
        """The table as a picture to mark, caption or put on a slide. A target is a layer's name."""
        return Figure(TableView(self._all_rows, len(self._all_rows) - len(self.rows) - 1), theme)

    def save(self, path: FilePath) -> None:
        """Write the table to `path` as a picture: .svg, .png, .pdf or .tex."""
        self.figure().save(path)

    def __repr__(self) -> str:
        rows = self._all_rows
        *widths, last = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([*map(str.ljust, row, widths), row[-1].rjust(last)]).rstrip() for row in rows]
        rule, end = "-" * len(lines[0]), len(self.rows) + 1
        return "\n".join([lines[0], rule, *lines[1:end], rule, *lines[end:]])

    def _repr_html_(self) -> str:
        def line(row: tuple[str, ...], tag: str) -> str:
            # Jupyter would read the text between two dollar signs of one element as mathematics.
            cells = [html.escape(cell).replace("$", "<span>$</span>") for cell in row]
            sides = ["left"] * (len(row) - 1) + ["right"]
            styled = [
                f'<{tag} style="text-align: {side}">{cell}</{tag}>' for cell, side in zip(cells, sides, strict=True)
            ]
            return f"<tr>{''.join(styled)}</tr>"

        rows, end = self._all_rows, len(self.rows) + 1
        body, foot = "".join(line(row, "td") for row in rows[1:end]), "".join(line(row, "th") for row in rows[end:])
        parts = f"<thead>{line(rows[0], 'th')}</thead><tbody>{body}</tbody><tfoot>{foot}</tfoot>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{parts}</table>'
