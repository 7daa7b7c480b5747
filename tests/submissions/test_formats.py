import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from harness.core.errors import FileError
from harness.core.readers.lines import one_line
from harness.core.testset import TestSet
from submissions import formats
from submissions.base import File
from submissions.formats import documents, sgml, wmt_jsonl, wmt_xml
from tests.support import lines_of, write

XML = """<dataset id="d"><collection id="c">
<doc id="a" origlang="as"><src lang="as"><p><seg id="1">one</seg></p><p><seg id="5">two</seg></p></src>
<ref lang="en" translator="A"><p><seg id="5">SECRET 2</seg><seg id="1">SECRET 1</seg></p></ref>
<hyp lang="en" system="SECRET"><p><seg id="1">x</seg><seg id="5">y</seg></p></hyp><!-- SECRET -->
<supplemental type="note"><p><seg id="1">note</seg></p></supplemental></doc></collection>
<doc id="b" origlang="as" testsuite="t"><src lang="as"><p><seg id="1">three</seg></p></src></doc></dataset>"""
SGML = """<SRCSET setid=s srclang='any'><DOC docid="a&amp;b" docid="x"><P><SEG id=1>R&D < 3</SEG></P>
<p><seg id="2">two</seg></p></DOC><doc docid="c"><seg id="1">three</seg></doc></SRCSET>"""
# WMT's rules, stated apart from the code that checks them.
DTD = """<!ELEMENT dataset (collection*, doc*)> <!ELEMENT collection (doc*)> <!ELEMENT p (seg+)>
<!ELEMENT doc (src, ref*, hyp*, supplemental*)> <!ELEMENT src (p+)> <!ELEMENT hyp (p+)>
<!ELEMENT supplemental (p+)> <!ELEMENT seg (#PCDATA)> <!ATTLIST supplemental type CDATA #REQUIRED>
<!ATTLIST dataset id CDATA #REQUIRED> <!ATTLIST collection id CDATA #REQUIRED>
<!ATTLIST doc id CDATA #REQUIRED origlang NMTOKEN #REQUIRED testsuite CDATA #IMPLIED>
<!ATTLIST src lang NMTOKEN #REQUIRED> <!ATTLIST hyp lang NMTOKEN #REQUIRED system CDATA #REQUIRED>
<!ATTLIST seg id NMTOKEN #REQUIRED>"""
JSONL = [{"doc_id": str(n), "tgt_lang": "en_US", "src_text": text} for n, text in enumerate("abc")]
TESTS = {
    "text": TestSet("text", "as", "en", ["one", "two", "three"]),
    "xml": wmt_xml.read_test(File("t.xml", XML.encode()), "as", "en"),
    "sgml": sgml.read_test(File("t.sgm", SGML.encode()), "as", "en"),
    "jsonl": wmt_jsonl.read_test(File("t.jsonl", "\n".join(map(json.dumps, JSONL)).encode()), "as", "en"),
}
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("<>&\"'\x01\ufeff"))
TRICKY = st.sampled_from(["</seg>", "&amp;", "&lt;p&gt;", "]]>", "<!--"])


def written(test, outputs, system="team"):
    writer = formats.FORMATS[test.format]
    return File(f"out{writer.SUFFIX}", writer.write(test, outputs, system).encode())


@pytest.mark.parametrize("kind", TESTS)
@given(st.lists((TEXT | TRICKY).map(one_line).map(str.strip), min_size=3, max_size=3), TEXT)
def test_what_is_written_is_read_back(kind, outputs, system):
    reading = formats.read(written(TESTS[kind], outputs, system), TESTS[kind])
    expected = [wmt_xml.xml_text(line).strip() for line in outputs] if kind in ("xml", "sgml") else outputs
    assert (reading.problems, reading.outputs[0].segments) == ([], expected)


@given(st.lists(TEXT, min_size=3, max_size=3), TEXT)
def test_written_xml_is_valid_and_holds_no_other_text(tmp_path, outputs, system):
    data = written(TESTS["xml"], outputs, system).data
    etree.DTD(str(write(tmp_path / "wmt.dtd", DTD))).assertValid(etree.fromstring(data))
    assert b"SECRET" not in data
    assert etree.fromstring(data).xpath("//hyp//seg/@id") == ["1", "5", "1"]


def test_references_align_by_id_and_test_suites_are_not_scored():
    assert (TESTS["xml"].references, TESTS["xml"].unscored) == ([["SECRET 1", "SECRET 2"]], [2])


def test_lenient_sgml():
    assert (TESTS["sgml"].sources[0], TESTS["sgml"].ids) == (
        "R&D < 3",
        [("a&b", "1"), ("a&b", "2"), ("c", "1")],
    )


def test_entities_are_never_expanded(tmp_path):
    doctype = f'<!DOCTYPE dataset [<!ENTITY e SYSTEM "{write(tmp_path / "own.txt", "text").as_uri()}">]>'
    with pytest.raises(FileError, match="DOCTYPE"):
        wmt_xml.read_test(File("t.xml", (doctype + XML.replace("one", "&e;")).encode()), "as", "en")


def test_a_test_set_in_another_direction_is_refused():
    with pytest.raises(FileError, match="<src> is in 'as', but the task's source is 'en'"):
        wmt_xml.read_test(File("t.xml", XML.encode()), "en", "as")


@pytest.mark.parametrize(
    ("kind", "old", "new", "code"),
    [
        ("xml", '<seg id="5">y', '<seg id="6">y', "ids"),
        ("xml", '<seg id="5">y</seg>', "", "line-count"),
        ("xml", 'lang="en"', 'lang="eng_Latn"', "structure"),
        ("xml", "</dataset>", "", "structure"),
        ("sgml", '<seg id="2">', '<seg id="1">', "ids"),
        ("sgml", "y</seg>", "y", "structure"),
        ("jsonl", '"y"', '"y\\n\\nmore"', "structure"),
        ("jsonl", '"doc_id": "1"', '"doc_id": "0"', "ids"),
        ("text", "y\n", "", "line-count"),
    ],
)
def test_faults_are_errors(kind, old, new, code):
    file = written(TESTS[kind], ["x", "y", "z"])
    problems = formats.read(
        File(file.name, file.data.replace(old.encode(), new.encode())), TESTS[kind]
    ).problems
    assert ("error", code) in {(problem.level, problem.code) for problem in problems}


@pytest.mark.parametrize(
    ("document", "translated"),
    [
        ("Hello there. Mr. Smith came.\nYes\n\n No ", "[Hello there.] [Mr. Smith came.]\n[Yes]\n\n [No] "),
        ('<p class="a">R&amp;D<br>two</p>\n<p>3</p>', '<p class="a">[R&amp;D]<br>[two]</p>\n<p>[3]</p>'),
        (
            '```json\n{"k": "v", "n": [1, "w"]}\n```',
            '```json\n{\n  "k": "[v]",\n  "n": [\n    1,\n    "[w]"\n  ]\n}\n```',
        ),
    ],
)
def test_documents_are_translated_piece_by_piece(document, translated):
    assert documents.transform(document, lambda piece: f"[{piece}]") == translated


@given(
    st.lists(st.sampled_from(["word", ". ", " ", "\n", "\n\n", "<p>", "</p>", "Long"])).map("".join),
    st.sampled_from(["", "x"]),
)
def test_a_document_keeps_its_shape(document, translation):
    assert documents.transform(document, lambda piece: piece) == document
    assert documents.shape(documents.transform(document, lambda _: translation), document) == documents.shape(
        document, document
    )


def test_real_documents_keep_their_shape(shared):
    paths = (shared / "data/formats/jsonl").glob("wmt2*")
    texts = [json.loads(line)["hypothesis"] for path in paths for line in lines_of(path)]
    assert len(texts) > 200
    for text in texts:
        assert documents.shape(documents.transform(text, lambda piece: piece[::-1]), text) == documents.shape(
            text, text
        )


def test_wrapping_the_sample_gives_wmts_own_file(shared):
    folder = shared / "data/formats/xml-tools"
    test = formats.read_test(folder / "sample-src.xml", "en", "ha")
    ours = etree.fromstring(written(test, lines_of(folder / "sample-hyp.ha")).data)
    theirs = etree.parse(folder / "sample-hyp.xml")
    for path in ("//hyp//seg/text()", "//hyp//seg/@id", "//doc/@id"):
        assert ours.xpath(path) == theirs.xpath(path)


@pytest.mark.parametrize(
    ("target", "corpus", "submission", "bleu", "chrf"),
    [
        ("ha", {"file": "xml-ocelot/sample-src-ref.xml"}, "xml-ocelot/sample-hyp.xml", 81.141, 89.180),
        ("de", {"en": "sgml/*-src.en.sgm", "de": "sgml/*-ref.de.sgm"}, "sgml/*.en-de.sgm", 42.431, 66.444),
    ],
)
def test_known_scores(cli, shared, target, corpus, submission, bleu, chrf):
    find = lambda pattern: next((shared / "data/formats").glob(pattern))  # noqa: E731
    table = "".join(f'{key} = "{find(name)}"\n' for key, name in corpus.items())
    task = write("t.toml", f'name = "t"\nsource = "en"\ntarget = "{target}"\n[test.t]\n{table}')
    scores = cli.json("submit", find(submission), "--task", task)[0]["tests"]["t"]["scores"]
    assert (round(scores["bleu"], 3), round(scores["chrf"], 3)) == (bleu, chrf)


def test_ocelots_samples(shared):
    folder = shared / "data/formats/xml-ocelot"
    test = formats.read_test(folder / "sample-src-multirefs.xml", "en", "ha")
    assert len(test.references) == 2
    assert {p.level for p in formats.read(File.open(folder / "sample-hyp.invalid.xml"), test).problems} >= {
        "error"
    }
    collections = formats.read_test(folder / "multi-src-ref.xml", "fr", "de")
    assert len(formats.read(File.open(folder / "multi-hypA.xml"), collections).outputs[0].segments) == 56
