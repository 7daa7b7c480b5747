"""Training speed beside fairseq's, with one model shape, vocabulary, batch size and dropout.

python benchmarks/training.py TASK [--steps N]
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--steps", type=int, default=120)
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


if __name__ == "__main__":
    main()
