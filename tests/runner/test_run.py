import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.tasks import demos
from tests.support import lines_of, plugin, sentences, topic_task, toy_task, write


def test_a_run_writes_scores_ranks_and_records(cli):
    record = cli.json(
        "run", plugin(train="print('chatter')"), "--task", toy_task(), "--team", "Us", "--seed", 7
    )
    assert (record["status"], record["seed"], list(record["tests"])) == ("finished", 7, ["main", "dev"])
    result = record["tests"]["main"]
    assert Path(result["submission"]).name == "Us_primary_xx_to_en.txt"
    assert lines_of(result["submission"]) == lines_of("toy.test.en")
    assert (result["scores"]["chrf"], result["scores"]["ter"]) == (100, 0)
    assert record["code_hash"] and record["data_hashes"]["train"] and record["versions"]["torch"]
    assert cli.json("show", record["id"][:8]) == cli.json("show", "lower") == record
    text = cli("run", "copy", "--task", "toy").out
    assert "2 of 2" in text and "submissions/main/team_primary_xx_to_en.txt" in text


def test_a_task_with_only_a_blind_test_has_a_board_and_gets_scores_later(cli):
    record = cli.json("run", plugin(), "--task", toy_task(references=False))
    assert record["tests"]["main"]["scores"] == {}
    assert [row["test"] for row in cli.json("leaderboard")] == ["dev"]
    cli("rescore", "--task", toy_task())
    assert [(row["test"], row["scores"]["chrf"]) for row in cli.json("leaderboard")] == [("main", 100)]


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        ("return inputs[1:]", "returned 39 lines for 40 inputs"),
        ("return 'x' * 40", "returned one str, not a list of 40"),
        ("return None", "returned None"),
        ("return [1] * len(inputs)", "returned int for line 1"),
        ("return 1 / 0", "ZeroDivisionError: division by zero"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_a_bad_prediction_fails_the_run_but_keeps_the_model(cli, predict, message):
    path = plugin(predict=predict, train="(self.context.model_dir / 'weights').write_text('w')")
    error = cli.fails("run", path, "--task", toy_task())
    assert message in error and "Traceback" not in error and "harness resume lower-" in error
    assert (cli.json("show", "lower")["status"], cli.json("leaderboard")) == ("failed", [])
    assert list(Path("workspace").glob("runs/*/model/weights"))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("toy.train.en", ["one"], "toy.train.en: it has 1 lines but"),
        ("toy.train.xx", "", "toy.train.xx: it is empty"),
        ("toy.test.en", None, "toy.test.en: no such file"),
        ("lower.py", "def broken(:", "SyntaxError"),
        ("lower.py", "import absent_module", "lower.py, line 1"),
        ("lower.py", "x = 1", "must define one subclass"),
        ("lower.py", "import harness\nclass A(harness.System): pass", "must define predict and train"),
        (
            "toy.toml",
            'name = "t"\nsource = "xx"\ntarget = "en"\nmetrics = ["blue"]\ntest.a.xx = "toy.test.xx"',
            "'bleu'",
        ),
    ],
)
def test_bad_input_is_refused_before_a_run_exists(cli, file, content, message):
    command = ("run", plugin(), "--task", toy_task())
    Path(file).unlink() if content is None else write(file, content)
    assert message in cli.fails(*command)
    assert not Path("workspace/runs").exists()


def test_options_are_checked_and_layered(cli):
    path = plugin(
        body="""
        class Options(Options):
            ratio: float = 0.1
            size: int | None = 3
            tags: list[str] = []
        """
    )
    task = toy_task(extra="systems.lower = { ratio = 0.5, size = 9 }")
    options = cli.json("run", path, "--task", task, "--set", "size=none", "--set", 'tags=["a"]')["options"]
    assert options == {"ratio": 0.5, "size": None, "tags": ["a"]}
    assert "Did you mean 'ratio'?" in cli.fails("run", path, "--task", task, "--set", "ration=1", status=2)
    assert "ratio: Input should be a valid number" in cli.fails(
        "run", path, "--task", task, "--set", "ratio=x", status=2
    )


def test_blank_sources_stay_blank_and_line_breaks_are_counted(cli):
    task = toy_task(references=False)
    write("toy.test.xx", ["A", "", "B"])
    record = cli.json(
        "run", plugin(predict="return [f'{line}\\n\\u2028!' for line in inputs]"), "--task", task
    )
    assert lines_of(record["tests"]["main"]["submission"]) == ["A !", "", "B !"]
    assert record["stats"]["line_breaks_replaced"] == 2 + 12


def test_overlap_is_counted_shown_and_stored(cli):
    task = toy_task(references=False)
    write("toy.test.xx", [*lines_of("toy.train.xx")[:3], "NEW"])
    assert "overlap in main: 3 of 4" in cli("run", "copy", "--task", task).out
    assert cli.json("show", "copy")["tests"]["main"]["overlap"] == 3


def test_references_reach_neither_the_system_nor_its_folder(cli):
    task = toy_task()
    write("toy.test.en", ["SECRET"] * 40)
    cli(
        "run",
        plugin(
            train="assert 'SEC' 'RET' not in (seen := repr((data, vars(self)))) and 'toy.test' not in seen"
        ),
        "--task",
        task,
    )
    assert not [path for path in Path("workspace/runs").rglob("*.*") if b"SECRET" in path.read_bytes()]


def test_a_failure_in_scoring_keeps_the_predictions(cli, monkeypatch):
    count = "open('calls', 'a').write('x')\nreturn inputs"
    with monkeypatch.context() as patch:
        patch.setattr("harness.metrics.scoring.score", lambda *_: Path("/dev/full").write_text("x"))
        assert "workspace: No space left" in cli.fails(
            "run", plugin(predict=count, train=count[:29]), "--task", toy_task()
        )
    assert Path("calls").read_text() == "xx"
    assert cli.json("resume", "lower")["status"] == "finished"
    assert Path("calls").read_text() == "xxx"


def test_resume_refuses_changed_data(cli):
    cli.fails("run", plugin(predict="return None"), "--task", toy_task())
    write("toy.train.en", sentences(60, seed=9))
    assert "The train data has changed" in cli.fails("resume", "lower")


def test_predict_works_after_the_plugin_and_the_data_are_gone(cli):
    Path("old").mkdir()
    cli("run", plugin(), "--task", toy_task())
    for path in [*Path().glob("toy.*"), Path("lower.py")]:
        shutil.move(path, "old")
    assert cli("predict", "lower", "--input", write("new", ["A B", "", "C"])).out == "a b\n\nc\n"
    late = write("late.toml", 'name = "toy"\nsource = "xx"\ntarget = "en"\ntest.blind.xx = "new"')
    tests = cli.json("predict", "lower", "--task", late)["tests"]
    assert (list(tests), lines_of(tests["blind"]["submission"])) == (
        ["main", "blind", "dev"],
        ["a b", "", "c"],
    )
    assert "was trained for xx to en" in cli.fails("predict", "lower", "--task", toy_task("back", "en", "xx"))


def test_without_dev_the_same_slice_is_held_out_for_every_seed(cli):
    toy_task()
    task = write(
        "t.toml",
        'name = "t"\nsource = "xx"\ntarget = "en"\n[[train]]\nxx = "toy.train.xx"\nen = "toy.train.en"',
    )
    train = """
    dev = data.dev.pairs('xx', 'en')
    assert len(dev) == 6 and not set(dev) & set(data.train.pairs('xx', 'en'))
    """
    first, second = (cli.json("run", plugin(train=train), "--task", task, "--seed", seed) for seed in (1, 2))
    assert first["tests"]["dev"]["test_hash"] == second["tests"]["dev"]["test_hash"]


def test_classification(cli):
    record = cli.json(
        "run",
        plugin(predict="return ['wet' if 'rain' in t else 'dry' for t in inputs]"),
        "--task",
        topic_task(),
    )
    true = [line.split(",")[1] for line in lines_of("test.csv")[1:]]
    result = record["tests"]["main"]
    assert Path(result["submission"]).name == "team_primary_topics.txt"
    assert result["scores"]["accuracy"] == pytest.approx(100 - 2.5 * true.count("NA"))
    assert result["confusion"]["NA"] == {"dry": true.count("NA")}
    assert "confusion matrix" in cli("show", "lower").out
    assert "Accuracy" in cli("compare", "lower", "lower").out


def test_an_installed_plugin_is_found_by_its_entry_point(cli, monkeypatch, tmp_path):
    plugin("their_module", body='"""Theirs."""')
    write("theirs-1.dist-info/METADATA", "Name: theirs\nVersion: 1\n")
    write(
        "theirs-1.dist-info/entry_points.txt",
        "[harness.systems]\ntheirs = their_module:Mine\nbad = absent:X\n",
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert {"name": "theirs", "kinds": ["translation", "classification"], "summary": "Theirs."} in cli.json(
        "systems"
    )
    assert cli.json("run", "theirs", "--task", toy_task())["tests"]["main"]["scores"]["chrf"] == 100


def test_the_demos_test_sentences_are_not_in_its_training_data(tmp_path):
    for name in demos.NAMES:
        demos.write_demo(name, tmp_path)
    seen = {
        line
        for name in ("train.as", "train.en", "related.en", "text.as")
        for line in lines_of(tmp_path / name)
    }
    assert not seen & {*lines_of(tmp_path / "test.as"), *lines_of(tmp_path / "test.en")}
    rows = [
        row.split("\t")[0] for part in ("train", "test") for row in lines_of(tmp_path / f"{part}.tsv")[1:]
    ]
    assert len({*rows, *lines_of(tmp_path / "pairs.az")}) == 80 + 100 + 600


def test_a_submission_from_the_real_xml_holds_only_the_source_and_its_own_output(cli, shared):
    record = cli.json("run", "copy", "--task", shared / "tasks/wmt21-hi-bn.toml")
    text = Path(record["tests"]["florestest2021"]["submission"]).read_text()
    assert ("<ref" in text, text.count("<hyp"), text.count("<doc ")) == (False, 139, 139)
    assert "UEdin" not in json.dumps(record) + text


def test_a_full_disk_names_the_path(cli):
    error = cli.fails("run", plugin(train="with open('/dev/full', 'w') as file: file.write('x')"))
    assert "No space left" in error and "/model" in error


def test_resume_follows_a_task_that_has_moved_and_makes_the_demo_again(cli):
    path = plugin(train="open('mended')")
    cli.fails("run", path, "--task", toy_task(), "--name", "moved")
    cli.fails("run", path, "--name", "demo")
    Path("elsewhere").mkdir()
    for file in Path().glob("toy.*"):
        shutil.move(file, "elsewhere")
    shutil.rmtree("workspace/cache")
    write("mended", "")
    assert "pass --task" in cli.fails("resume", "moved")
    assert cli.json("resume", "moved", "--task", "elsewhere/toy.toml")["status"] == "finished"
    assert cli.json("resume", "demo")["status"] == "finished"


@given(st.lists(st.sampled_from(["export", ".", "workspace/..", "link"]), min_size=1, max_size=3))
@settings(max_examples=12)
def test_a_tasks_inputs_are_never_written_to(cli, folders):
    files = {"train.xx": ["A", "B"], "train.en": ["a", "b"], "dev.xx": ["C"], "dev.en": ["c"]}
    for name, lines in files.items():
        write(name, lines)
    Path("workspace").mkdir(exist_ok=True)
    if not Path("link").exists():
        Path("link").symlink_to(".")
    corpora = "".join(f'[[{part}]]\nxx = "{part}.xx"\nen = "{part}.en"\n' for part in ("train", "dev"))
    task = write("t.toml", f'name = "t"\nsource = "xx"\ntarget = "en"\n{corpora}')
    before = {name: Path(name).stat().st_ino for name in files}
    for folder in folders:
        cli("augment", "copy", "--task", task, "-o", folder, status=0 if folder == "export" else 1)
    assert {name: Path(name).stat().st_ino for name in files} == before
