"""Training speed beside fairseq's, with one model shape, vocabulary, batch size and dropout.

python benchmarks/training.py TASK [--steps N] [--long-steps N]

A long run of a small model then shows whether the speed stays level.
"""

import argparse
import tempfile
from pathlib import Path

from measure import HARNESS, TRAIN_ONLY, print_machine, sets, timed

SHARED = {
    "width": 192,
    "heads": 4,
    "feed_forward": 512,
    "encoder_layers": 3,
    "decoder_layers": 2,
    "vocab_size": 8000,
    "batch_tokens": 1500,
    "dropout": 0.1,
    "noise_ramp_epochs": 0,
    "subword_sampling": 0,
    "checkpoint_seconds": 10_000,
}
SMALL = {"width": 128, "feed_forward": 384, "batch_tokens": 1000, "learning_rate": 0.008, "precision": "fp32"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--long-steps", type=int, default=2300)
    asked = parser.parse_args()
    engines = {
        "fairseq": {"engine": "fairseq"},
        "harness": {},
        "harness in fp32": {"precision": "fp32"},
    }
    print_machine()
    speeds = {}
    with tempfile.TemporaryDirectory() as workspace:
        (plugin := Path(workspace, "train.py")).write_text(TRAIN_ONLY)
        for name, own in engines.items():
            options = sets(**SHARED, **own, max_steps=asked.steps)
            run = timed(
                HARNESS, "run", plugin, "--task", asked.task, "--workspace", workspace, "--json", *options
            )
            stats = run.json["stats"]
            speeds[name] = stats["train_tokens"] / stats["train_seconds"]
            print(
                f"{name}: {speeds[name]:,.0f} target tokens/s ({speeds[name] / speeds['fairseq']:.2f}x), "
                f"dev loss {stats['curve'][-1]['dev_loss']:.2f} after {stats['train_tokens']:,} tokens",
                flush=True,
            )
        long_run(plugin, asked, workspace)


def long_run(plugin, asked, workspace):
    """In fp32 at width 128, where units die and their momentum decays to denormal floats."""
    options = sets(**SHARED | SMALL, max_steps=asked.long_steps)
    run = timed(HARNESS, "run", plugin, "--task", asked.task, "--workspace", workspace, "--json", *options)
    curve = run.json["stats"]["curve"]
    early, late = (
        (b["step"] - a["step"]) / (b["seconds"] - a["seconds"]) for a, b in (curve[:2], curve[-2:])
    )
    print(f"a long run: {early:.1f} steps/s early, {late:.1f} late ({late / early:.2f}x)")


if __name__ == "__main__":
    main()
