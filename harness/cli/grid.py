"""Tables that fit the terminal without losing a character."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

from harness.cli.terminal import as_text, output

_FOLDED_WIDTH = 16
"""Words are not folded narrower than this."""
_REPEATED = 2
"""Columns of words that name a row in every part of a table."""


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1, rules: Iterable[int] = ()
) -> None:
    """The first `labels` columns hold words, and fold. A rule is drawn above each row in `rules`.

    Columns for which there is no room go into further parts below.
    """
    lines, above, console = [[*map(as_text, row)] for row in (header, *rows)], set(rules), output()
    widest = [max(cell.cell_len for cell in column) for column in zip(*lines, strict=True)]
    needs = [min(width, _FOLDED_WIDTH) if n < labels else width for n, width in enumerate(widest)]
    for number, part in enumerate(_parts(needs, min(labels, _REPEATED), console.width)):
        roomy = sum(widest[n] + 2 for n in part) <= console.width
        grid = Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, roomy, 0, 0))
        grid.header_style, grid.border_style = "bold", "dim"
        for n in part:
            words = n < labels
            grid.add_column(
                lines[0][n], justify="left" if words else "right", no_wrap=not words, overflow="fold"
            )
        for index, row in enumerate(lines[1:], start=1):
            grid.add_row(*(row[n] for n in part), end_section=index in above)
        with console.capture() as drawn:
            console.print(grid)
        # rich pads each line to the widest, which a pager would fold into blank lines.
        trimmed = "\n".join(line.rstrip(" ") for line in drawn.get().split("\n"))
        console.file.write(f"\n{trimmed}" if number else trimmed)


def _parts(needs: Sequence[int], repeated: int, width: int) -> list[list[int]]:
    """Column numbers, in as few groups as fit. Each group starts with the `repeated` first."""
    parts = [list(range(repeated))]
    for column in range(repeated, len(needs)):
        if len(parts[-1]) > repeated and sum(needs[n] + 1 for n in parts[-1]) + needs[column] > width:
            parts.append(list(range(repeated)))
        parts[-1].append(column)
    return parts
