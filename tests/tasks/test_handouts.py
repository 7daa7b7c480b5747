"""`harness task new --from` and `harness task add`."""

import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest

from harness.core.task import load_task
from harness.tasks.load import load_data
from tests.support import lines_of, plugin, sentences, write

_BENGALI = str.maketrans("abcdefghijklmnopqrstuvwxyz", "কখগঘঙচছজঝঞটঠডঢণতথদধনপফবভমর")
_DEVANAGARI = {ord("a") + n: 0x905 + n for n in range(26)}
_MEETEI = {ord("a") + n: 0xABC0 + n for n in range(26)}


def text(language, seed=0, count=60):
    lines = sentences(count, seed)
    if language == "en":
        return [f"the {line} of the day" for line in lines]
    scripts = {"as": _BENGALI, "mni": _BENGALI, "mni-Mtei": _MEETEI, "bodo": _DEVANAGARI}
    return [line.translate(scripts[language]) if language in scripts else line[::-1] for line in lines]


def table(path, languages, header=(), title=(), seed=0):
    rows = [*([title] if title else []), *([header] if header else [])]
    rows += zip(*(text(language, seed) for language in languages), strict=True)
    if not path.endswith(".xlsx"):
        return write(path, [";".join(row) for row in rows])
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.create_sheet()
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return book.save(path)


def zipped(name, files):
    with zipfile.ZipFile(name, "w") as archive:
        for inner, lines in files.items():
            archive.writestr(inner, "".join(f"{line}\n" for line in lines))
    return name


def loaded(name):
    return load_data(load_task(Path(f"tasks/{name}.toml")))


def problems(result):
    return {Path(file["file"]).name: file["problem"] for file in result["files"] if file["problem"]}


def assert_pairs(source, target, seed=0):
    data = loaded(f"{source}-{target}").data
    pairs = [corpora.pairs(source, target) for corpora in (data.train, data.dev)]
    found = {pair for part in pairs for pair in zip(part.sources, part.targets, strict=True)}
    assert len(found) > 50 and found <= set(zip(text(source, seed), text(target, seed), strict=True))


@pytest.mark.parametrize(
    ("name", "languages", "header", "title"),
    [
        ("English-Khasi Training Data 2027.xlsx", ("kha", "en"), ("Khasi", "English"), ()),
        ("English - Khasi.xlsx", ("kha", "en"), (), ()),
        ("en_kha.csv", ("en", "kha"), ("Source Sentence", "Target Sentence"), ()),
        ("Category I/data.xlsx", ("en", "as"), ("ENGLISH", "Assamese sentence"), ("Release of January",)),
        ("English-Assamese/pairs.csv", ("as", "en"), (), ()),
        ("English-Bodo.xlsx", ("en", "bodo"), ("en", "bodo"), ()),
        ("English-Manipuri (Meitei Mayek).xlsx", ("mni-Mtei", "en"), ("Manipuri", "English"), ()),
        ("English-Manipuri (Bengali script).xlsx", ("mni", "en"), (), ()),
    ],
)
def test_a_table_gives_both_directions(cli, name, languages, header, title):
    table(f"train/{name}", languages, header, title)
    assert not problems(cli.json("task", "new", "--from", "train", "-o", "tasks"))
    assert_pairs(*languages)
    assert_pairs(*languages[::-1])


@pytest.mark.parametrize(
    "names",
    [
        ("tar/train.en", "tar/train.tar"),
        ("en-tar-train-en.txt", "en-tar-train-tar.txt"),
        ("train.en-tar.en", "train.en-tar.tar"),
        ("English/corpus.txt", "tar/corpus.txt"),
        ("en-tar/train.src", "en-tar/train.tgt"),
        ("train_en.txt", "train_tar.txt"),
    ],
)
@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_text_files_are_paired(cli, names, packing):
    for name, language in zip(names, ("en", "tar"), strict=True):
        write(f"given/{name}", text(language))
    write("given/README.md", "Notes")
    given = Path(shutil.make_archive("release", packing, "given")).name if packing else "given"
    assert not problems(cli.json("task", "new", "--from", given, "-o", "tasks"))
    assert_pairs("tar", "en")


def test_what_cannot_be_told_is_named_with_its_flag_and_the_flag_settles_it(cli):
    table("train/English-Khasi.xlsx", ("en", "kha"))
    table("train/copy/English-Khasi.xlsx", ("en", "kha"))
    table("train/Mizo-Khasi.xlsx", ("kha", "lus"))
    table("train/swapped.xlsx", ("as", "en"), ("English", "Assamese"))
    write("train/short.en", text("en")[1:])
    write("train/short.lus", text("lus"))
    write("train/scores.tsv", ["lang\tscore", *(f"kha\t{n}" for n in range(9))])
    found = problems(cli.json("task", "new", "--from", "train", "-o", "tasks"))
    assert found.keys() == {"Mizo-Khasi.xlsx", "swapped.xlsx", "short.en", "short.lus", "scores.tsv"}
    assert "--take train/Mizo-Khasi.xlsx=" in found["Mizo-Khasi.xlsx"]
    assert "Bengali script" in found["swapped.xlsx"] and "59 and 60 lines" in found["short.en"]
    cli("task", "new", "--from", "train", "-o", "tasks", "--take", "Mizo-*.xlsx=train:kha,lus")
    assert_pairs("kha", "lus")
    assert len(load_task(Path("tasks/en-kha.toml")).train) == 1
    assert "not among the files" in cli.fails("task", "new", "--from", "train", "--take", "x=skip", status=2)


@pytest.fixture
def tasks(cli):
    table("train/English-Khasi.xlsx", ("en", "kha"))
    table("train/English-Assamese.xlsx", ("en", "as"))
    cli("task", "new", "--from", "train", "-o", "tasks")
    path = Path("tasks/en-as.toml")
    write(path, f'# Mine.\nrank_by = "bleu"  # As in the call.\n{path.read_text()}')
    return path


def test_sources_then_a_correction_then_references(cli, tasks):
    before = tasks.read_text()
    sources = {"Assamese/en-as.txt": text("en", 1), "Assamese/as-en.txt": text("as", 2), "en-lus.txt": ["x"]}
    result = cli.json("task", "add", "tasks", "--from", zipped("testset.zip", sources))
    assert problems(result) == {"en-lus.txt": "no task translates en-lus."}
    assert tasks.read_text().startswith(before) and loaded("as-en").tests["blind"].sources == text("as", 2)
    assert not cli.json("task", "add", "tasks", "--from", "testset.zip")["tasks"]

    cli(
        "task",
        "add",
        "tasks",
        "--from",
        zipped("testset.zip", sources | {"Assamese/en-as.txt": text("en", 3)}),
    )
    cli("task", "add", "tasks", "--from", write("gold/en-as.txt", text("as", 3)))
    test = loaded("en-as").tests["blind"]
    assert (test.sources, test.references) == (text("en", 3), [text("as", 3)])
    assert tasks.read_text().startswith(before) and not loaded("as-en").tests["blind"].references


def test_a_table_of_references_serves_its_own_direction_alone(cli, tasks):
    cli(
        "task", "add", "tasks", "--from", write("as-en.txt", text("as", 2)), write("en-as.txt", text("en", 1))
    )
    table("en-as Assamese Gold.xlsx", ("en", "as"), ("Source Sentence", "Target Sentence"), seed=1)
    cli("task", "add", "tasks", "--from", "en-as Assamese Gold.xlsx")
    assert loaded("en-as").tests["blind"].references == [text("as", 1)]
    assert loaded("as-en").tests["blind"].sources == text("as", 2)


@pytest.mark.parametrize(
    ("name", "lines", "cause"),
    [
        ("en-as.ref.txt", text("as", 1)[1:], "59"),
        ("new/en-as.txt", text("as", 1), "Bengali script"),
        ("test.en", text("en", 4), "the sources of en-as or the sources of en-kha"),
    ],
)
def test_a_file_that_does_not_fit_changes_nothing(cli, tasks, name, lines, cause):
    cli("task", "add", "tasks", "--from", write("en-as.txt", text("en", 1)))
    before = tasks.read_text()
    assert cause in cli.fails("task", "add", "tasks", "--from", write(name, lines))
    assert tasks.read_text() == before


def test_an_archive_cannot_write_outside_its_folder(cli):
    assert "outside" in cli.fails("task", "new", "--from", zipped("bad.zip", {"../../../train.en": ["x"]}))
    assert not Path("train.en").exists()


def test_a_folder_of_tasks_from_training_to_the_board(cli, tasks):
    assert [report["task"] for report in cli.json("task", "check", "tasks")] == [
        "as-en",
        "en-as",
        "en-kha",
        "kha-en",
    ]
    assert [len(cli.json("run", system, "--task", "tasks")) for system in ("copy", "memory")] == [4, 4]
    write("later/en-as.txt", text("en", 1))
    write("later/en-as.ref.txt", text("en", 1))  # Copying is perfect here, and must still not be chosen.
    cli("task", "add", "tasks", "--from", "later", "--take", "en-as.ref.txt=ref:en,as")
    cli("predict", "copy", "--task", "tasks/en-as.toml")
    outcome = cli("pack", "--team", "T", "--task", "tasks", "--best", "-o", "send")
    assert "primary memory" in outcome.err and "Not in the archive: en-kha has no test set" in outcome.err
    with zipfile.ZipFile("send/T.zip") as archive:
        assert archive.read("T/T_contrastive1_en_to_as.txt").decode().split("\n")[:-1] == text("en", 1)
    assert "English-Assamese.xlsx" in Path("send/T-description.tex").read_text()
    write("send/T-description.md", ["My edits."])
    cli("pack", "--team", "T", "--task", "tasks", "--best", "-o", "send")
    assert lines_of("send/T-description.md") == ["My edits."]
    cli("validate", "send/T.zip", "--task", "tasks")
    assert len(cli.json("submit", "send/T.zip", "--task", "tasks")) == 2
    assert {row["task"] for row in cli.json("leaderboard", "--task", "tasks", "--test", "dev")} == {
        path.stem for path in Path("tasks").glob("*.toml")
    }
    cli("report", "--task", "tasks", "-o", "site")


def test_directions_share_the_minutes(cli, tasks):
    body = "class Options(Options):\n    max_minutes: float = 1"
    runs = cli.json("run", plugin(body=body), "--task", "tasks", "--set", "max_minutes=60")
    assert [run["options"]["max_minutes"] for run in runs] == [15] * 4


def test_the_real_handouts(cli, shared):
    given = [shared / "data" / name for name in ("indic", "formats/xlsx", "americasnlp")]
    result = cli.json("task", "new", "--from", *given, "-o", "tasks")
    assert len(result["tasks"]) == 18 and "known-scores.tsv" in problems(result)
    assert len(loaded("en-trp").tests["blind"].sources) == 1_000
    assert len(load_task(Path("tasks/en-nag.toml")).train) == 1
    assert loaded("es-cni").hashes == load_data(load_task(shared / "tasks/americasnlp/es-cni.toml")).hashes
