"""Decoding speed beside fairseq's, with one run's weights in both, on the task's development data.

python benchmarks/decoding.py WORKSPACE RUN TASK

RUN must have search=beam, memory=off and a length_penalty.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from pathlib import Path

import sacrebleu
import torch
from measure import HARNESS, TRAIN_ONLY, print_machine, sets, timed
from safetensors.torch import load_file

from harness import Progress, Workspace
from harness.core.task import load_task
from harness.tasks.load import load_data
from systems.translation.engines.fairseq_programs import find_environment
from systems.translation.vocabulary import PAD

SHAPE = ("width", "heads", "feed_forward", "encoder_layers", "decoder_layers", "vocab_size", "length_penalty")
TRANSPLANT = """
import sys, torch
checkpoint = torch.load(sys.argv[1], weights_only=False)
checkpoint["model"].update(torch.load(sys.argv[2]))
checkpoint["cfg"]["model"].share_all_embeddings = False
checkpoint["cfg"]["model"].share_decoder_input_output_embed = False
torch.save(checkpoint, sys.argv[1])
"""


class FairseqTimer(Progress):
    """fairseq's own timer, which leaves out start-up and loading."""

    seconds = 0.0

    def log(self, message):
        self.seconds += sum(map(float, re.findall(r"Translated .* in ([\d.]+)s", message)))


def fairseq_twin(run, task, scratch):
    """A fairseq run of the same shape, given `run`'s weights. Both name their parameters alike."""
    options = sets(**{key: run.options[key] for key in SHAPE}, engine="fairseq", max_steps=1, beam=1)
    (scratch / "stop.py").write_text(TRAIN_ONLY)
    twin = timed(
        HARNESS, "run", scratch / "stop.py", "--task", task, "--workspace", scratch, "--json", *options
    ).json
    model = run.path / "model"
    weights = {name.removeprefix("model."): w for name, w in load_file(model / "model.safetensors").items()}
    table = weights.pop("shared.weight")
    projection = table.clone()
    projection[json.loads((model / "generation_config.json").read_text())["suppress_tokens"]] = table[PAD]
    weights |= {f"{side}.embed_tokens.weight": table for side in ("encoder", "decoder")}
    torch.save(weights | {"decoder.output_projection.weight": projection}, scratch / "weights.pt")
    theirs = scratch / "runs" / twin["id"] / "model"
    timed(
        find_environment(None) / "bin/python", "-c", TRANSPLANT, theirs / "fairseq.pt", scratch / "weights.pt"
    )
    shutil.copy(model / "tokenizer.json", theirs)
    return twin["id"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("workspace", "run", "task"):
        parser.add_argument(name)
    asked = parser.parse_args()
    print_machine()
    dev = load_data(load_task(Path(asked.task))).tests["dev"]
    with tempfile.TemporaryDirectory() as name:
        scratch, speeds, timer = Path(name), {}, FairseqTimer()
        original = Workspace(asked.workspace).show(asked.run)
        twin = fairseq_twin(original, asked.task, scratch)
        for decoder in ("fairseq", "ctranslate2", "torch", "transformers"):
            if decoder == "fairseq":
                run = Workspace(scratch, timer).show(twin)
                run.options["beam"], run.record.system, run.record.origin = (
                    original.options["beam"],
                    "baseline",
                    "built-in",
                )
            else:
                run = Workspace(asked.workspace).show(asked.run)
                run.options["decoder"] = decoder
                run.predict(dev.sources[:1])  # Loads the model.
            began = time.perf_counter()
            outputs = run.predict(dev.sources)
            seconds = timer.seconds if decoder == "fairseq" else time.perf_counter() - began
            speeds[decoder] = len(outputs) / seconds
            chrf = sacrebleu.corpus_chrf(outputs, dev.references).score
            ratio = speeds[decoder] / speeds["fairseq"]
            print(f"{decoder}: {speeds[decoder]:.0f} sentences/s ({ratio:.1f}x), chrF {chrf:.2f}", flush=True)


if __name__ == "__main__":
    main()
