"""Scores in scripts without spaces, and with references that are missing."""

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import harness
from tests.support import lines_of, write

LETTERS = {
    "zh": "河水市场村里学校",
    "ja": "あめがふるカタナ川水",
    "th": "กขคงน้ำาเแ",
    "km": "កខគងាេ្",
    "my": "ကခဂငာိ်",
    "lo": "ກຂຄງາເ",
    "bo": "ཀཁགངི་",
    "as": "কখগৰাি ",
    "ur": "ابپت ",
    "sat": "ᱚᱛᱜᱝ ",
    "ko": "가나다 ",
    "en": "abc .😀",
}
CHINESE = ["今天的风很大，船没有出海。", "孩子们在河边玩了一个下午。"]


@given(st.sampled_from(list(LETTERS)), st.booleans(), st.data())
def test_a_perfect_output_scores_100_in_every_script(language, is_code_known, data):
    letters = LETTERS[language]
    first = " ".join(letters[:4]) if " " in letters else letters
    lines = [
        f"{first} {first}" if " " in letters else first,
        *data.draw(st.lists(st.text(letters), max_size=4)),
    ]
    scores = harness.score(lines, [lines], language if is_code_known else "qaa").scores
    assert [scores[key] for key in ("bleu", "chrf", "chrf++", "rouge-l")] == pytest.approx([100] * 4)
    assert scores["ter"] == 0 and scores["meteor"] >= 50


@pytest.mark.parametrize(
    ("language", "text", "tokenizer"),
    [
        *((code, CHINESE[0], "zh") for code in ("zh", "zho_Hans", "cmn", "zh-TW", "yue", "qaa")),
        *((code, "今日は風が強いです。", "char") for code in ("ja", "jpn_Jpan", "qaa")),
        *((code, "วันนี้ลมแรงมาก", "char") for code in ("th", "tha_Thai", "qaa", "pi")),
        ("ko", "오늘은 바람이 강하다", "13a"),
        ("ja-Latn", "kyou wa kaze ga tsuyoi", "13a"),
        ("en", "The sign said 河 and nothing else at all.", "13a"),
    ],
)
def test_the_tokeniser_follows_the_code_or_else_the_references(language, text, tokenizer):
    assert f"|tok:{tokenizer}|" in harness.score([text], [[text]], language).signatures["bleu"]


def test_chinese_equals_sacrebleu_and_one_wrong_word_costs_little():
    output = [CHINESE[0].replace("今天", "昨天"), CHINESE[1]]
    ours, ter = harness.score(output, [CHINESE], "zh"), sacrebleu.TER(normalized=True, asian_support=True)
    assert ours.scores["bleu"] == pytest.approx(
        sacrebleu.BLEU(trg_lang="zh").corpus_score(output, [CHINESE]).score
    )
    assert ours.scores["ter"] == pytest.approx(ter.corpus_score(output, [CHINESE]).score)
    assert ours.signatures["ter"] == str(ter.get_signature())
    assert ours.scores["rouge-l"] > 90 and ours.scores["meteor"] > 90
    assert "tok:13a" in harness.score(output, [CHINESE], "zh", tokenize="13a").signatures["bleu"]


def test_the_real_chinese_systems_get_sacrebleus_scores(cli, shared):
    folder = shared / "data/wmt24/en-zh"
    files = [folder / f"system-outputs/{name}.txt" for name in ("ONLINE-B", "GPT-4")]
    rows = cli.json("score", *files, "--ref", folder / "reference.zh", "--lang", "zh", "--metrics", "bleu")
    assert [round(row["scores"]["bleu"], 2) for row in rows] == [48.28, 41.13]


def test_segments_without_a_reference_are_left_out_as_americasnlp_does(shared):
    folder = shared / "data/americasnlp/tar"
    output, references = (
        lines_of(folder / "outputs/test.helsinki21-B-0dev.tar"),
        lines_of(folder / "test.tar"),
    )
    assert round(harness.score(output, [references], "tar").scores["chrf"], 2) == 18.41


def test_a_tokeniser_that_is_not_installed_is_named_before_training(cli, monkeypatch):
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ko_mecab.MeCab", None)
    task = write(
        "t.toml", 'name = "t"\nsource = "en"\ntarget = "ko"\ntokenize = "ko-mecab"\ntest.t.en = "t.toml"'
    )
    assert "pip install 'sacrebleu[ko]'" in cli.fails("run", "copy", "--task", task)


def test_a_blank_reference_does_not_cancel_the_brevity_penalty():
    output, first = ["the boat left the"], ["the boat left the shore at dawn"]
    assert harness.score(output * 2, [first * 2, ["", first[0]]], "en").scores == pytest.approx(
        harness.score(output, [first], "en").scores
    )


def test_a_segment_without_a_reference_is_counted_and_enters_the_signature():
    scored = harness.score(["a b c d", "anything", "e f"], [["a b c d", None, "e f"]], "en")
    assert (scored.scores["rouge-l"], scored.scores["ter"], scored.unscored) == (100, 0, 1)
    assert scored.signatures["bleu"].endswith("|unscored:1")


def test_another_release_of_sacrebleu_changes_no_signature(monkeypatch):
    before = harness.score(["a"], [["a"]], "en").signatures
    monkeypatch.setattr(sacrebleu, "__version__", "2.6.9")
    assert harness.score(["a"], [["a"]], "en").signatures == before


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    from harness.core.compiled import compiled

    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    def doubled(number):
        return 2 * number

    assert compiled(doubled)(4) == 8
