import pickle
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core import spool
from harness.core.text import by_word
from tests.support import TINY, lines_of, sets, toy_task, write

LINES = st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=9), min_size=1)


def lengths(lines):
    return np.array([*map(len, lines)])


@given(LINES)
def test_coding_by_word_equals_coding_each_line(lines):
    def code(words):
        return ["".join(f"<{part}>" for part in word.split()).encode() for word in words]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "IN_MEMORY", 0)
        patch.setattr(by_word, "_BLOCK_LINES", 3)
        patch.setattr(by_word, "_KNOWN_WORDS", 2)
        for kept in (lines, spool.spooled(lines)):
            found = [data[a:b] for data, offsets in by_word.coded(kept, code) for a, b in pairwise(offsets)]
            assert found == code(lines)


@given(LINES, st.data())
def test_spooled_lines_behave_as_a_list(lines, data):
    rows, part = data.draw(st.lists(st.integers(0, len(lines) - 1))), data.draw(st.slices(len(lines)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "IN_MEMORY", 0)
        patch.setattr(spool, "_BLOCK_LINES", 3)
        kept = spool.spooled(lines)
        assert isinstance(kept, spool.Spooled) and list(kept) == lines and kept != [*lines, ""]
        assert (kept[part], kept[-1]) == (lines[part], lines[-1])
        assert spool.picked(kept, rows) == [lines[row] for row in rows]
        assert spool.together([kept, lines]) == lines + lines
        some = spool.picked(kept, rows)
        assert spool.digest_lines(some) == spool.digest_lines(list(some))
        assert spool.filled(some).tolist() == [bool(lines[row]) for row in rows]
        assert spool.measured(some, lengths).tolist() == [len(lines[row]) for row in rows]
        assert pickle.loads(pickle.dumps(kept)) == lines


@pytest.mark.parametrize("system", ["clean+memory", "end-sentence"])
def test_a_spooled_corpus_gives_the_same_run(cli, monkeypatch, system):
    toy_task()
    write("toy.train.xx", ["", *lines_of("toy.train.xx")[1:], "", ""])
    Path("toy.toml").write_text(Path("toy.toml").read_text().replace("[[dev]]", "[[train]]"))
    options = sets(**TINY) if system == "end-sentence" else []

    def run(workspace):
        found = cli.json("run", system, "--task", "toy.toml", "--workspace", workspace, *options)
        return found["fingerprint"], found["tests"]["main"]["scores"]

    in_memory = run("a")
    monkeypatch.setattr(spool, "IN_MEMORY", 5)
    assert run("b") == in_memory
