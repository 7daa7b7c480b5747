import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import TINY, sets, spawn, toy_task, wait_for, write

OPTIONS = sets(**TINY, max_steps=160, batch_tokens=100, noise_ramp_epochs=2, checkpoint_seconds=0.2)
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "harness"]


def command(name):
    return ["run", "baseline", "--task", str(toy_task(extra='metrics = ["chrf"]')), "--name", name, *OPTIONS]


def products(record):
    weights = Path("workspace/runs", record["id"], "model/model.safetensors")
    return weights.read_bytes(), Path(record["tests"]["main"]["submission"]).read_bytes()


def has_checkpoint():
    return any(Path("workspace").glob("runs/*/checkpoints/checkpoint.pt"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda stop: stop.name)
def test_a_resumed_run_equals_an_uninterrupted_one(cli, stop):
    process = spawn(*command("cut"), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(has_checkpoint, process)
    process.send_signal(signal.SIGSTOP)
    assert cli.json("sql", "SELECT status FROM runs") == [{"status": "running"}]
    assert "still running" in cli.fails("resume", "cut")
    process.send_signal(stop)
    process.send_signal(signal.SIGCONT)
    error = process.communicate()[1]
    assert stop == signal.SIGKILL or (process.returncode == 1 and "harness resume baseline-" in error)
    assert cli.json("sql", "SELECT status FROM runs") == [{"status": "interrupted"}]
    resumed = cli.json("resume", "cut")
    assert 0 < resumed["stats"]["resumed_from_step"] < resumed["stats"]["train_steps"] == 160
    assert products(resumed) == products(cli.json(*command("whole")))


def test_a_run_that_cannot_write_its_checkpoint_fails_cleanly_and_resumes(cli):
    process = spawn(
        *command("full"), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150_000,) * 2)
    )
    error = process.communicate()[1]
    assert process.returncode == 1 and "File too large" in error and "Traceback" not in error
    assert not list(Path("workspace").glob("runs/*/checkpoints/*"))
    assert products(cli.json("resume", "full")) == products(cli.json(*command("whole")))


def test_two_processes_make_one_run_and_resume_it(cli):
    process = subprocess.Popen([*TORCHRUN, *command("pair")], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    wait_for(has_checkpoint, process)
    process.terminate()
    process.communicate()
    done = subprocess.run(
        [*TORCHRUN, "resume", "pair", "--json"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    record = json.loads(done.stdout)
    assert (
        len(list(Path("workspace").glob("runs/*")))
        == len(list(Path("workspace").glob("runs/*/submissions/main/*")))
        == 1
    )
    alone = cli.json(*command("alone"))["stats"]
    assert record["stats"]["resumed_from_step"] > 0
    assert record["stats"]["train_epochs"] == 2 * alone["train_epochs"]
    assert record["stats"]["train_tokens"] == pytest.approx(2 * alone["train_tokens"], rel=0.05)
    assert record["stats"]["curve"][-1]["dev_loss"] < 1.2 * alone["curve"][-1]["dev_loss"]


def test_a_checkpoint_keeps_its_vocabulary_and_data_when_a_stage_is_built_differently(cli):
    code = """from dataclasses import replace
from harness import Corpora
from systems import Translator

class Varying(Translator):
    def augment(self, data):
        pairs = data.train.pairs(*self.direction)
        word = open("word").read()
        return replace(data, train=Corpora([replace(pairs, targets=[f"{t} {word}" for t in pairs.targets])]))
"""
    write("word", "first")
    run = ["run", write("varying.py", code), *command("cut")[2:]]
    process = spawn(*run)
    wait_for(lambda: any(Path("workspace").glob("runs/*/checkpoints/data.npz")), process)
    process.kill()
    process.communicate()
    whole = cli.json(*(word.replace("cut", "whole") for word in map(str, run)))
    write("word", "quite another ending")
    shutil.rmtree("workspace/cache")
    assert products(cli.json("resume", "cut")) == products(whole)
