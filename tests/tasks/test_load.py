"""Files as organisers and data sets hand them out."""

import gzip
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HarnessError, Workspace
from harness.core.errors import FileError
from harness.core.task import load_task
from harness.core.text.labels import LabelSet
from harness.tasks.load import load_data, load_test
from tests.support import lines_of, sentences, topic_task, toy_task, write

HEAD = 'name = "t"\nsource = "en"\ntarget = "gn"\n'
PAIRS = [(line, line.upper()) for line in sentences(12)]
TMX = '<?xml version="1.0"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>{}</body></tmx>'.format(
    "".join(
        f'<tu><tuv xml:lang="EN-GB"><seg><bpt>&lt;b></bpt>{en}</seg></tuv>'
        f'<tuv xml:lang="grn"><seg><hi>{gn}</hi></seg></tuv></tu>'
        for en, gn in PAIRS
    )
)
NESTED = [{"id": n, "translation": {"en": en, "gn": gn}} for n, (en, gn) in enumerate(PAIRS)]


def loaded_test(table):
    return load_test(load_task(write("t.toml", f"{HEAD}[test.t]\n{table}")), "t")


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.jsonl", list(map(json.dumps, NESTED)), 'en = "translation.en"\ngn = "translation.gn"'),
        ("a.jsonl", list(map(json.dumps, NESTED)), ""),
        ("a.json", list(map(json.dumps, NESTED)), 'en = "en"\ngn = "gn"'),
        ("a.json", json.dumps(NESTED, indent=1), ""),
        ("a.json", json.dumps({"version": 1, "data": NESTED}), ""),
        ("a.tmx", TMX, ""),
        ("a.tmx", TMX.encode("utf-16"), 'en = "en"\ngn = "gn"'),
        ("a.tmx.gz", gzip.compress(TMX.encode()), ""),
        ("a.csv", ["Source Sentence,Reference", *map(",".join, PAIRS)], "en = 1\ngn = 2"),
        ("a.csv", ["The test set,", "English,Guarani", *map(",".join, PAIRS)], "en = 1\ngn = 2"),
        ("a.csv", ["Frase,Versión", *map(",".join, PAIRS)], "en = 1\ngn = 2\nheader = true"),
        ("a.csv", list(map(",".join, PAIRS)), "en = 1\ngn = 2"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_each_file_gives_the_same_pairs(cli, name, content, columns):
    test = loaded_test(f'file = "{write(name, content)}"\n{columns}')
    assert list(zip(test.sources, test.references[0], strict=True)) == PAIRS


def test_a_row_that_may_be_a_header_is_asked_about(cli):
    write("a.csv", ["Frase,Versión", *(f"{en} and so on,{gn} AND SO ON" for en, gn in PAIRS)])
    with pytest.raises(FileError, match=r"line 1: is this row \('Frase', 'Versión'\) a header"):
        loaded_test('file = "a.csv"\nen = 1\ngn = 2')
    assert loaded_test('file = "a.csv"\nen = 1\ngn = 2\nheader = false').sources[0] == "Frase"


def test_a_missing_column_lists_the_columns(cli):
    write("a.csv", [",".join(f"c{n}" for n in range(20)), "," * 19])
    assert "'c19'" in cli.fails(
        "task", "check", write("t.toml", f'{HEAD}test.t = {{ file = "a.csv", en = "x" }}')
    )
    with pytest.raises(HarnessError, match=r"'c19'.* --column en="):
        Workspace().new_task("en", "gn", test="a.csv")


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet", "a.csv"])
def test_a_list_of_references_is_several_references(cli, name):
    rows = [{"en": "a", "gn": ["b", "c"]}, {"en": "d", "gn": ["e"]}]
    write("a.jsonl", list(map(json.dumps, rows)))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    write("a.csv", ["en,gn", *(f'{row["en"]},"{row["gn"]}"' for row in rows)])
    assert loaded_test(f'file = "{name}"\nen = "en"\ngn = "gn"').references == [["b", "e"], ["c", ""]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"en": ["a"], "gn": "b"}, "column 'en' holds a list in row 4"),
        ({"en": "a", "gn": {"text": "b"}}, "column 'gn' holds an object in row 4"),
        ({"en": "a", "gn": [["b"]]}, "column 'gn' holds a list in row 4"),
    ],
)
def test_any_other_list_or_object_is_refused_by_name(cli, row, message):
    write(
        "a.jsonl",
        list(
            map(
                json.dumps, [*[{"en": "[1]", "gn": "b"}, {"en": "a", "gn": "b"}, {"en": "c", "gn": "d"}], row]
            )
        ),
    )
    with pytest.raises(FileError, match=message):
        loaded_test('file = "a.jsonl"\nen = "en"\ngn = "gn"')


@given(st.lists(st.sampled_from(["", "\n", " \n\n", "\r\n"]), min_size=3, max_size=3))
def test_blank_lines_at_a_files_end_change_nothing(cli, endings):
    task = toy_task(extra='metrics = ["rouge-l"]')
    write("output", lines_of("toy.test.en"))
    clean = load_test(load_task(task), "main")
    for name, ending in zip(("toy.test.xx", "toy.test.en", "output"), endings, strict=True):
        write(name, Path(name).read_text() + ending)
    assert load_test(load_task(task), "main") == clean
    assert cli.json("validate", "output", "--task", task) == []
    (row,) = cli.json("score", "output", "--ref", "toy.test.en", "--lang", "en", "--metrics", "rouge-l")
    assert (row["scores"], row["unscored"]) == ({"rouge-l": 100}, 0)


def test_a_segment_without_a_reference_is_translated_but_not_scored(cli):
    task, references = toy_task(source="en", target="xx"), lines_of("toy.test.en")
    write("toy.test.xx", [*references[:5], "", *references[6:]])
    result = cli.json("run", "copy", "--task", task)["tests"]["main"]
    assert lines_of(result["submission"]) == references
    assert (result["scores"]["rouge-l"], result["unscored"]) == (100, 1)
    assert "1 of 40 segments have no reference" in cli("show", "copy").out


def documents(*directions):
    rows = [
        {
            "doc_id": f"W_###_news_###_{source}_###_{target}_###_{n}",
            "tgt_lang": target,
            "source_doc": f"<p>{source}</p>",
        }
        for n, (source, target) in enumerate(directions)
    ]
    return write("blind.jsonl", list(map(json.dumps, rows)))


def test_wmt_documents_are_taken_by_both_languages_however_those_are_spelled(cli):
    documents(("eng_Latn", "grn_Latn"), ("ces_Latn", "grn_Latn"), ("eng_Latn", "deu_Latn"))
    test = loaded_test('file = "blind.jsonl"')
    assert (test.sources, test.skeleton) == (["<p>eng_Latn</p>"], "grn_Latn")


def test_documents_in_several_languages_that_do_not_say_which_are_refused_until_the_task_does(cli):
    texts = {
        "a-1": "The river rose in the night and shut the market down.",
        "b-1": "Река ночью поднялась, и поэтому рынок сегодня закрыт.",
    }
    write(
        "blind.jsonl",
        [json.dumps({"doc_id": key, "tgt_lang": "gn", "source_doc": text}) for key, text in texts.items()],
    )
    with pytest.raises(FileError, match="several source languages"):
        loaded_test('file = "blind.jsonl"')
    assert loaded_test('file = "blind.jsonl"\ndocuments = "a-"').sources == [texts["a-1"]]


def relabelled(name, change):
    header, *rows = lines_of(name)
    write(
        name,
        [
            header,
            *(f"{text},{change(n, label)}" for n, (text, label) in enumerate(row.split(",") for row in rows)),
        ],
    )


@pytest.mark.parametrize("change", [str.upper, str.title, lambda label: f" {label}\u00a0"])
def test_labels_that_differ_only_in_form_are_one_label(cli, change):
    task = topic_task()
    clean = cli.json("run", "linear", "--task", task)["tests"]["main"]
    relabelled("test.csv", lambda _, label: change(label))
    changed = cli.json("run", "linear", "--task", task)["tests"]["main"]
    assert (changed["scores"], changed["test_hash"]) == (clean["scores"], clean["test_hash"])
    write("answers", [change(label) for label in lines_of(clean["submission"])])
    assert cli.json("submit", "answers", "--task", task)[0]["tests"]["main"]["scores"] == clean["scores"]


def test_two_forms_in_one_file_are_named_until_the_task_lists_its_labels(cli):
    task = topic_task()
    relabelled("train.csv", lambda n, label: label.title() if n % 2 and label == "wet" else label)
    assert "'Wet' and 'wet'" in cli.fails("task", "check", task)
    for listed in (["NA", "dry", "wet"], ["NA", "Wet", "dry", "wet"]):
        task = write("listed.toml", f"labels = {json.dumps(listed)}\n{Path('topics.toml').read_text()}")
        assert sorted(set(load_data(load_task(task)).data.train.labelled("en").labels)) == listed


def test_a_few_unseen_labels_are_reported_and_none_seen_is_refused(cli):
    task = topic_task()
    relabelled("test.csv", lambda n, label: {0: "new", 1: "-1"}.get(n, label))
    assert "no training row has the label of 1 row: new" in cli("task", "check", task).out
    assert cli.json("run", "majority", "--task", task)["tests"]["main"]["unscored"] == 1
    for hidden in ("-1", "7"):
        relabelled("test.csv", lambda *_, hidden=hidden: hidden)
        assert "mark the test set as blind" in cli.fails("run", "majority", "--task", task)
    assert cli.json("validate", write("answers", ["wet"] * 40), "--task", task) == []


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("p.csv", ["ID;Label"], "{};{}"),
        ("p.tsv", [], "{}\t{}"),
        ("p.jsonl", [], '{{"id": {}, "prediction": "{}"}}'),
    ],
)
def test_answers_are_matched_by_id_when_the_task_names_an_id_column(cli, name, header, row):
    task = topic_task()
    rows = lines_of("test.csv")[1:]
    write("test.csv", ["id,text,topic", *(f"{n},{line}" for n, line in enumerate(rows))])
    answers = [row.format(n, line.split(",")[1]) for n, line in enumerate(rows)][::-1]
    write(name, [*header, *answers])
    if header:
        assert 'id_column = "id"' in cli.fails("submit", name, "--task", task)
    write(task, task.read_text() + 'id = "id"\n')
    assert cli.json("submit", name, "--task", task)[0]["tests"]["main"]["scores"]["accuracy"] == 100
    write(name, [*header, *answers[1:]])
    assert "id '39' is missing" in cli.fails("submit", name, "--task", task)


def test_id_is_indonesian_where_that_is_a_language_of_the_task(cli):
    assert len(load_data(load_task(toy_task(source="id"))).data.train.pairs("id", "en")) == 60


def test_turkic_labels_match_across_case_but_their_two_letters_stay_apart():
    known = LabelSet(["ışık", "idman", "ildiz", "ıldız"])
    assert list(map(known.standard, ["IŞIK", "İdman", "ıldız", "ILDIZ"])) == [
        "ışık",
        "idman",
        "ıldız",
        "ILDIZ",
    ]


@pytest.mark.parametrize(
    "head",
    [
        ["英文原文,中文译文"],
        ["Source sentence in English,Target sentence in Guarani"],
        ["English,"],
        ["This is the first sentence.,", "Title,Original"],
    ],
)
def test_no_doubtful_first_row_is_taken_or_dropped_in_silence(cli, head):
    write("a.csv", [*head, *(f"{en} and so on.,{gn} AND SO ON." for en, gn in PAIRS)])
    with pytest.raises(FileError, match="a header"):
        loaded_test('file = "a.csv"\nen = 1\ngn = 2')


def test_a_translation_memory_with_mixed_tags_is_read_whole(cli):
    test = loaded_test(f'file = "{write("a.tmx", TMX.replace("EN-GB", "en", 3))}"')
    assert test.sources == [en for en, _ in PAIRS]


def test_lists_as_numpy_and_tuples_write_them_are_several_references(cli):
    write("a.csv", ["en,gn", "a,['b c' 'd']", "e,\"('f', 'g')\""])
    assert loaded_test('file = "a.csv"').references == [["b c", "f"], ["d", "g"]]


def test_a_prediction_column_wins_over_the_labels_beside_it(cli):
    task = topic_task()
    rows = [f"{n},{line}" for n, line in enumerate(lines_of("test.csv")[1:])]
    write("test.csv", ["id,text,topic", *rows])
    write(task, task.read_text() + 'id = "id"\n')
    write(
        "p.csv", ["id,text,label,prediction", *(f"{row},{'dry' if 'wet' in row else 'wet'}" for row in rows)]
    )
    assert cli.json("submit", "p.csv", "--task", task)[0]["tests"]["main"]["scores"]["accuracy"] == 0
