import csv
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core import limits
from harness.core.errors import FileError
from harness.core.files import folder_name, replacing, safe_name
from harness.core.readers.lines import read_lines
from tests.support import write

LINE = st.text(st.characters(codec="utf-8", exclude_characters="\n\0\ufeff"), min_size=1).map(
    lambda s: f"{s}."
)


@given(
    st.lists(LINE, min_size=1), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans(), st.booleans()
)
def test_endings_marks_and_compression_change_nothing(tmp_path, lines, ending, bom, last, packed):
    data = ("\ufeff" * bom + ending.join(lines) + ending * last).encode()
    path = write(tmp_path / "a.gz", gzip.compress(data)) if packed else write(tmp_path / "a", data)
    assert read_lines(path) == lines


@given(st.lists(st.text('a ,;"\t').map(str.rstrip), min_size=1), st.sampled_from(",;\t"))
def test_a_column_from_a_spreadsheet_is_read_as_its_cells(tmp_path, cells, separator):
    with (path := tmp_path / "a.CSV").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([cell] for cell in cells)
    assert read_lines(path) == cells


@pytest.mark.parametrize("inner", ["\u2028", "\x85", "\f", "\r"])
def test_only_lf_ends_a_line(tmp_path, inner):
    assert read_lines(write(tmp_path / "a", f"a{inner}b\n\nc\n")) == [f"a{inner}b", "", "c"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a", b"fine\ncaf\xe9\n", "a, line 2: byte 0xE9 is not UTF-8"),
        ("a", "text\n".encode("utf-16-le"), "line 1: .* Save the file as UTF-8"),
        ("a", b"ok\n" + b"x" * (limits.LINE_BYTES + 1), "line 2: the line is longer than the limit"),
        ("a.gz", gzip.compress(b"some text\n" * 100)[:-10], "not a whole gzip file"),
        ("a.gz", gzip.compress((b"x" * 9_999 + b"\n") * 5_000), "unpacks to more than"),
    ],
    ids=["latin-1", "utf-16", "long line", "cut gzip", "gzip bomb"],
)
def test_bad_files_are_named(tmp_path, name, data, message):
    with pytest.raises(FileError, match=message):
        read_lines(write(tmp_path / name, data))


def test_a_failed_write_leaves_the_old_content(tmp_path):
    path = write(tmp_path / "a", "old")
    with pytest.raises(OSError, match="full"), replacing(path) as file:
        file.write(b"ne")
        raise OSError("full")
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["old"]


@given(st.text(), st.text())
def test_any_text_makes_one_harmless_and_distinct_folder_name(tmp_path, first, second):
    assert (tmp_path / safe_name(first)).resolve().parent == tmp_path.resolve()
    assert (folder_name(first).lower() == folder_name(second).lower()) == (first == second)


def test_a_file_whose_lines_end_with_cr_alone_is_named(tmp_path):
    with pytest.raises(FileError, match="CR alone"):
        read_lines(write(tmp_path / "old-mac", "one\rtwo\rthree\r"))


def test_a_failed_write_names_its_path(tmp_path):
    with pytest.raises(OSError, match=r"No space left on device: .*/mine"), replacing(tmp_path / "mine"):
        raise OSError(28, "No space left on device")


@pytest.mark.parametrize(
    "fault", [b"\xff", b"\0", b"x" * (limits.LINE_BYTES + 1)], ids=["byte", "nul", "long"]
)
def test_a_fault_far_into_a_file_is_given_its_line(tmp_path, fault):
    (tmp_path / "a").write_bytes(b"a few words\n" * 20_000 + b"and " + fault + b"\nmore\n")
    with pytest.raises(FileError, match="line 20001:"):
        read_lines(tmp_path / "a")
