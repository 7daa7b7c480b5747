"""Decoding speed beside fairseq's, with one run's weights in both, on the task's development data.

python benchmarks/decoding.py WORKSPACE RUN TASK
"""

import argparse
import json
import logging
import re
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import sacrebleu
import torch
from measure import HARNESS, TRAIN_ONLY, print_machine, sets, timed
from safetensors.torch import load_file

from harness.core.progress import Progress, log
from harness.core.workspace import Workspace
from harness.runner.plugins import find_plugin
from harness.runner.prediction import kept_style, predict_lines, revive
from systems.translation.fairseq_programs import find_environment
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


def fairseq_twin(workspace, record, task, scratch):
    """A fairseq run of the same shape, given `record`'s weights. Both name their parameters alike."""
    options = sets(**{key: record.options[key] for key in SHAPE}, engine="fairseq", max_steps=1, beam=1)
    (scratch / "stop.py").write_text(TRAIN_ONLY)
    twin = timed(
        HARNESS, "run", scratch / "stop.py", "--task", task, "--workspace", scratch, "--json", *options
    ).json
    model = workspace.run(record.id).path / "model"
    weights = {name.removeprefix("model."): w for name, w in load_file(model / "model.safetensors").items()}
    table = weights.pop("shared.weight")
    projection = table.clone()
    projection[json.loads((model / "generation_config.json").read_text())["suppress_tokens"]] = table[PAD]
    weights |= {f"{side}.embed_tokens.weight": table for side in ("encoder", "decoder")}
    torch.save(weights | {"decoder.output_projection.weight": projection}, scratch / "weights.pt")
    own = scratch / "runs" / twin["id"] / "model"
    timed(find_environment(None) / "bin/python", "-c", TRANSPLANT, own / "fairseq.pt", scratch / "weights.pt")
    shutil.copy(model / "tokenizer.json", own)
    return Workspace(scratch).find(twin["id"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("workspace", "run", "task"):
        parser.add_argument(name)
    asked = parser.parse_args()
    print_machine()
    workspace = Workspace(Path(asked.workspace))
    record = workspace.find(asked.run)
    dev, style = workspace.test_set(record.tests["dev"]), kept_style(workspace.run(record.id))
    with tempfile.TemporaryDirectory() as name:
        scratch, speeds = Path(name), {}
        twin = fairseq_twin(workspace, record, asked.task, scratch)
        log.addHandler(logging.FileHandler(scratch / "log"))
        log.setLevel(logging.DEBUG)
        for decoder in ("fairseq", "torch", "ctranslate2"):
            run, home = (twin, Workspace(scratch)) if decoder == "fairseq" else (record, workspace)
            own = {"beam": record.options["beam"]} if decoder == "fairseq" else {"decoder": decoder}
            system = revive(
                find_plugin("baseline"), replace(run, options=run.options | own), home, Progress()
            )
            if decoder != "fairseq":
                system.predict(dev.sources[:1])  # Loads the model.
            began = time.perf_counter()
            outputs = predict_lines(system, decoder, dev.sources, style)
            seconds = time.perf_counter() - began
            if decoder == "fairseq":  # Its own timer, which leaves out start-up and loading.
                seconds = sum(
                    map(float, re.findall(r"Translated .* in ([\d.]+)s", (scratch / "log").read_text()))
                )
            speeds[decoder] = len(outputs) / seconds
            chrf = sacrebleu.corpus_chrf(outputs, dev.references).score
            ratio = speeds[decoder] / speeds["fairseq"]
            print(f"{decoder}: {speeds[decoder]:.0f} sentences/s ({ratio:.1f}x), chrF {chrf:.2f}", flush=True)


if __name__ == "__main__":
    main()
