import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.text import by_word, retrieval
from harness.core.text.retrieval import Index
from tests.support import sentences


@given(st.lists(st.text("abcদেশ 水。", max_size=20), max_size=20))
def test_a_line_with_a_word_finds_itself(lines):
    found = Index.of(lines).nearest(lines, lines, 40)
    for row, line in enumerate(lines):
        assert not any(map(str.isalpha, line)) or (row, 1.0) in found[row]


@pytest.mark.parametrize(
    ("line", "query"),
    [
        ("The boat left at dawn.", "the boat left at dusk"),
        ("今天早上船离开了港口", "今天晚上船离开了港口"),
        ("নাওখন ৰাতিপুৱা গ\u09df", "নাওখন ৰাতিপুৱাতে গ\u09af\u09bc"),
    ],
)
def test_a_near_copy_is_first_in_any_script(line, query):
    lines = [*sentences(50), line, *sentences(50, 1)]
    ((nearest,),) = Index.of(lines).nearest([query], lines, 1)
    assert nearest.row == 50 and 0.7 < nearest.similarity < 1


def test_a_rare_word_is_found_among_more_common_ones_than_a_query_reads(tmp_path):
    lines = [*sentences(45_000), "sun moon heron"]
    Index.of(lines).save(tmp_path)
    heron, unknown, blank = Index.load(tmp_path).nearest(["moon sun heron", "zebra", ""], lines, 1)
    assert (heron[0].row, unknown, blank) == (45_000, [], [])


@pytest.mark.parametrize("cap", [2, 8_000])
@given(
    st.lists(st.text("abc ", max_size=12), max_size=30), st.lists(st.text("abc ", max_size=12), max_size=4)
)
def test_an_index_for_known_queries_answers_them_as_a_whole_one_does(cap, lines, queries):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(retrieval, "_POSTINGS", cap)
        patch.setattr(by_word, "_BLOCK_LINES", 4)
        whole, part = Index.of(lines), Index.of(lines, queries)
        assert part.nearest(queries, lines, 5) == whole.nearest(queries, lines, 5)
