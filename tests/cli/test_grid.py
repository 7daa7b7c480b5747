import io
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from harness.cli import grid


def drawn(width, *arguments):
    console = Console(file=io.StringIO(), width=width)
    with mock.patch.object(grid, "output", lambda: console):
        grid.table(*arguments)
    return console.file.getvalue()


@given(st.integers(60, 130), st.integers(1, 30), st.integers(1, 4))
def test_no_name_or_number_is_cut_at_any_width(width, metrics, labels):
    header = [*(f"Word{n}" for n in range(labels)), *(f"M{n}" for n in range(metrics))]
    rows = [
        [*(f"name-{row}-{n} " + "with options " * row for n in range(labels))]
        + [f"{100 * row + n}.5 ±0.{n}" for n in range(metrics)]
        for row in range(3)
    ]
    text = drawn(width, header, rows, labels)
    assert all(len(line) <= width and not line.endswith(" ") for line in text.split("\n"))
    assert all(word in text.split() for row in (header, *rows) for own in row for word in own.split())


def test_each_part_of_a_wide_table_names_its_rows():
    parts = drawn(26, ["Name", "BLEU", "chrF", "TER"], [["first", "10.0 ±0.1", "20.0 ±0.2", "30.0 ±0.3"]])
    assert [line.split() for line in parts.split("\n") if "first" in line] == [
        ["first", "10.0", "±0.1", "20.0", "±0.2"],
        ["first", "30.0", "±0.3"],
    ]
