import json
import subprocess
from pathlib import Path

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from harness import Workspace
from harness.core.text.loops import is_looping
from tests.support import HARNESS, TINY, lines_of, sentences, sets, spawn, toy_task, write

QUICK = 'metrics = ["chrf"]'


@pytest.fixture(scope="module")
def demo_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo")
    done = subprocess.run(
        [HARNESS, "run", "baseline", "--json", "--workspace", root], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "tokens/s" in done.stderr and "\x1b" not in done.stderr
    record = json.loads(done.stdout)
    return root, root / "runs" / record["id"], record


def test_the_baseline_learns_the_demo(cli, demo_run):
    scores = [
        record["tests"]["synthetic"]["scores"]["chrf"] for record in (demo_run[2], cli.json("run", "copy"))
    ]
    assert scores[0] > 90 > scores[1] + 30


def test_the_saved_model_opens_in_transformers_and_holds_no_pickle(demo_run):
    root, folder, record = demo_run
    tokenizer, model = (
        AutoTokenizer.from_pretrained(folder / "model"),
        AutoModelForSeq2SeqLM.from_pretrained(folder / "model"),
    )
    sources, run = lines_of(root / "cache/demo/test.as")[:20], Workspace(root).show(record["id"])
    batch = tokenizer(sources, return_tensors="pt", padding=True)
    greedy, by_beam = (
        tokenizer.batch_decode(model.generate(**batch, **settings), skip_special_tokens=True)
        for settings in ({"num_beams": 1}, {})
    )
    run.options.update(decoder="torch", beam=1)
    assert greedy == run.predict(sources)
    # Each library ends a beam search by a rule of its own.
    assert sum(map(str.__eq__, by_beam, lines_of(record["tests"]["synthetic"]["submission"]))) >= 17
    assert not list(folder.rglob("*.pt"))


def test_long_blank_and_unseen_input_gives_one_line_each(cli, demo_run):
    root, _, record = demo_run
    known = lines_of(root / "cache/demo/test.as")
    outcome = cli(
        "predict",
        record["id"],
        "--workspace",
        root,
        "--input",
        write("in", [" ".join(known * 3), "", "😀" * 900]),
    )
    long, blank, _ = outcome.out.split("\n")[:-1]
    assert (blank, "Inputs split: 2" in outcome.err) == ("", True)
    assert len(long.split()) > 50


def test_ctranslate2_equals_torch_when_greedy(cli):
    options = {**TINY, "max_steps": 150, "beam": 1, "precision": "fp32"}
    runs = [
        cli.json("run", "baseline", "--task", toy_task(extra=QUICK), *sets(**options, decoder=d))
        for d in ("torch", "ctranslate2")
    ]
    first, second = (lines_of(run["tests"]["main"]["submission"]) for run in runs)
    assert first == second and len(set(first)) > 20


@pytest.mark.parametrize("search", ["beam", "mbr"])
def test_a_barely_trained_model_does_not_loop(cli, search):
    options = sets(**TINY, max_steps=3, search=search, memory="off", length_penalty=2)
    record = cli.json("run", "baseline", "--task", toy_task(extra=QUICK), *options)
    assert search == "mbr" or record["stats"]["loops_decoded_again"] > 0
    assert not any(map(is_looping, lines_of(record["tests"]["main"]["submission"])))


def test_output_is_in_the_target_language_and_the_test_sets_style(cli):
    def letters(lines, marker):
        return [" ".join(f"{word}{marker}" for word in line.split()) + " ।" for line in lines]

    task = toy_task("toy", "en", "as", extra=f'related = "bn"\n{QUICK}')
    for part in ("train", "dev", "test"):
        write(f"toy.{part}.as", letters(lines_of(f"toy.{part}.en"), "\u09af\u09bc"))
    write("more.en", sentences(300, 5, longest=6))
    write("more.bn", letters(lines_of("more.en"), "ব"))
    write("style", ["হ\u09df।"])
    write(task, task.read_text() + 'style = "style"\n[[train]]\nen = "more.en"\nbn = "more.bn"')
    tests = cli.json("run", "baseline", "--task", task, *sets(**TINY, max_steps=250))["tests"]
    main, dev = (Path(tests[name]["submission"]).read_text() for name in ("main", "dev"))
    assert main.count("\u09df") > 10 * main.count("ব") and "\u09bc" not in main
    assert (" ।" in dev, " ।" in main, "।" in main, "\u09df" in dev) == (True, False, True, False)


def test_early_stopping_keeps_the_best_step(cli):
    options = {**TINY, "max_steps": 5_000, "patience": 2, "dropout": 0, "subword_sampling": 0}
    stats = cli.json("run", "baseline", "--task", toy_task(extra=QUICK, train=10), *sets(**options))["stats"]
    assert (
        stats["best_step"]
        == min(stats["curve"], key=lambda point: point["dev_loss"])["step"]
        == stats["train_steps"] - 100
    )


def test_minutes_end_training_and_long_pairs_are_counted(cli):
    task = toy_task(extra=QUICK)
    write("toy.train.en", [" ".join(sentences(100)), *lines_of("toy.train.en")[1:]])
    stats = cli.json(
        "run", "baseline", "--task", task, *sets(**TINY, max_minutes=0.01, max_epochs="none", patience=10**6)
    )["stats"]
    assert stats["train_seconds"] >= 0.6 and stats["long_pairs_dropped"] == 1


def test_bf16_learns_as_fp32_does(cli):
    command = ("run", "baseline", "--task", toy_task(extra=QUICK), *sets(**TINY, max_steps=40))
    half, full = (cli.json(*command, *sets(precision=p))["stats"]["curve"][-1] for p in ("bf16", "fp32"))
    assert half["train_loss"] != full["train_loss"] == pytest.approx(half["train_loss"], rel=0.05)


def test_a_loss_that_turns_nan_fails_with_advice(cli):
    error = cli.fails(
        "run", "baseline", "--task", toy_task(), *sets(**TINY, learning_rate=1e30, max_steps=20)
    )
    assert "The loss became nan" in error and "lower learning_rate" in error
    assert cli.json("show", "baseline")["status"] == "failed"


def test_a_task_without_pairs_is_told_what_to_add(cli):
    task = write("t.toml", f'name = "t"\nsource = "as"\ntarget = "en"\ntest.a.as = "{write("a", ["x"])}"')
    assert '[[train]]\nas = "train.as"' in cli.fails("run", "baseline", "--task", task)


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        (
            "word-noise",
            {
                "subwords": "moses-bpe",
                "vocab_size": 16_000,
                "dropout": 0.2,
                "batch_tokens": 8_000,
                "patience": 5,
            },
        ),
        ("end-sentence", {"vocab_size": 20_000, "attention_dropout": 0.15, "batch_sentences": 256}),
    ],
)
def test_presets_are_the_papers_and_run(cli, preset, expected):
    record = cli.json(
        "run", "baseline", "--task", toy_task(extra=QUICK), *sets(**TINY, preset=preset, max_steps=2)
    )
    assert record["options"].items() >= {**expected, "optimizer": "adam", "schedule": "inverse-sqrt"}.items()
    tokenizer = AutoTokenizer.from_pretrained(Path("workspace/runs", record["id"], "model"))
    assert tokenizer.decode(tokenizer("sun moon").input_ids, skip_special_tokens=True) == "sun moon"


def test_a_data_method_overrides_augment(cli):
    code = """from harness import Pairs, TrainingData, Corpora
from systems import Translator

class Doubled(Translator):
    def augment(self, data):
        return TrainingData(Corpora([*data.train.parts] * 2), data.dev)
"""
    record = cli.json(
        "run", write("doubled.py", code), "--task", toy_task(extra=QUICK), *sets(**TINY, max_steps=2)
    )
    assert record["stats"]["train_pairs"] == 120


def test_two_threads_share_each_batch_and_give_the_same_model_every_time(cli, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    options = sets(**TINY, max_steps=8, noise_ramp_epochs=0, search="beam", memory="off", length_penalty=1)
    command = ("run", "baseline", "--task", toy_task(train=300, extra='metrics = ["chrf"]'), *options)
    records = [json.loads(spawn(*command, "--json").communicate()[0]) for _ in range(2)]
    first, second = (path.read_bytes() for path in Path("workspace/runs").glob("*/model/model.safetensors"))
    shared, alone = (record["stats"]["curve"][-1]["dev_loss"] for record in (records[0], cli.json(*command)))
    assert first == second and shared != alone and shared == pytest.approx(alone, abs=0.05)
