"""`harness run --from RUN`."""

from pathlib import Path

import pytest

from tests.support import TINY, lines_of, sets, toy_task

QUICK = 'metrics = ["chrf"]'


@pytest.fixture
def first(cli):
    options = sets(**TINY, max_steps=60, search="beam", memory="off")
    return cli.json("run", "baseline", "--task", toy_task(extra=QUICK), "--name", "first", *options)


def model_file(record, name="model.safetensors"):
    return Path("workspace/runs", record["id"], "model", name).read_bytes()


def test_decoding_options_train_nothing_and_the_new_run_stands_alone(cli, first):
    weights = model_file(first)
    second = cli.json("run", "baseline", "--from", "first", *sets(search="mbr", samples=4))
    assert (second["parent"], second["stats"]["train_steps"], model_file(second)) == (first["id"], 0, weights)
    assert len(cli.json("leaderboard")) == 2
    cli("delete", "first", "--yes")
    answers = lines_of(second["tests"]["main"]["submission"])
    assert cli.json("predict", second["id"], "--input", "toy.test.xx") == answers


def test_training_goes_on_from_the_weights(cli, first):
    weights = model_file(first)
    more = cli.json("run", "baseline", "--from", "first", *sets(max_steps=5, learning_rate=1e-5))
    before, after = (run["stats"]["curve"][-1]["dev_loss"] for run in (first, more))
    assert more["stats"]["train_steps"] == 5 and after == pytest.approx(before, abs=0.02)
    assert model_file(first) == weights != model_file(more)


def test_another_task_is_fine_tuned_with_the_same_vocabulary(cli, first):
    task = toy_task("back", "en", "xx", extra=QUICK)
    for part in ("dev", "test"):
        for language in ("en", "xx"):
            path = Path(f"back.{part}.{language}")
            path.write_text(path.read_text().replace("\n", " 1\n"))
    tuned = cli.json("run", "baseline", "--from", "first", "--task", task, *sets(max_steps=40, samples=4))
    assert model_file(tuned, "tokenizer.json") == model_file(first, "tokenizer.json")
    assert all(line.isupper() for line in lines_of(tuned["tests"]["main"]["submission"]))


def test_what_cannot_go_on_is_refused_before_a_run_exists(cli, first):
    assert "width=32, which cannot change" in cli.fails(
        "run", "baseline", "--from", "first", *sets(width=64), status=2
    )
    assert "without --from" in cli.fails("run", "copy", "--from", "first", status=2)
    assert len(cli.json("runs")) == 1


def test_a_final_run_is_not_ranked_on_development_data(cli, first):
    outcome = cli(
        "run", "baseline", "--from", "first", "--name", "final", *sets(train_on_dev=True, max_steps=5)
    )
    assert "trained on" in outcome.out
    assert cli.json("show", "final")["stats"]["train_pairs"] == first["stats"]["train_pairs"] + 12
    cli("run", "baseline", "--from", "final", "--name", "later", *sets(beam=1))
    assert [row["name"] for row in cli.json("leaderboard", "--test", "dev")] == ["first"]
    assert "trained on this data" in cli("leaderboard", "--test", "dev").out
    assert len(cli.json("leaderboard", "--test", "main")) == 3
