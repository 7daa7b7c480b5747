"""fairseq's training log, turned into a run's progress and statistics. Its losses are in bits."""

import json
import math
import re
import time
from collections.abc import Iterable
from typing import Any

from harness.core.errors import HarnessError
from harness.core.files import write_json
from harness.core.plugin.context import Context
from systems.neural import schedule
from systems.neural.options import TrainingOptions

_ENTRY = re.compile(r"\| (train_inner|valid) \| (\{.*\})$")
_RESUMED = re.compile(r"Loaded checkpoint .* @ (\d+) updates")


class TrainingLog:
    def __init__(self, options: TrainingOptions, context: Context) -> None:
        self.options, self.context, self.stats = options, context, context.stats
        self.saved, self.loss, self.clock = context.checkpoint_dir / "curve.json", 0.0, 0.0
        self.curve: list[dict[str, float]] = (
            json.loads(self.saved.read_bytes()) if self.saved.exists() else []
        )

    def follow(self, lines: Iterable[str]) -> None:
        self._rewind(0)
        for line in lines:
            if resumed := _RESUMED.search(line):
                self._rewind(int(resumed[1]))
                self.context.progress.note(f"Carrying on from step {resumed[1]}")
            elif "Start iterating over samples" in line and not self.clock:
                self.clock = time.monotonic()
            elif entry := _ENTRY.search(line):
                values = {key.removeprefix(f"{entry[1]}_"): v for key, v in json.loads(entry[2]).items()}
                (self._validated if entry[1] == "valid" else self._trained)(values)

    def _rewind(self, step: int) -> None:
        """Go back to the checkpoint at `step`. fairseq validates at each one, so the curve has it."""
        kept = self.stats["curve"] = [point for point in self.curve if point["step"] <= step]
        last = kept[-1] if kept else {"seconds": 0.0, "tokens": 0}
        self.stats.update(resumed_from_step=step, train_steps=step)
        self.stats.update(train_seconds=last["seconds"], train_tokens=last["tokens"])

    def _trained(self, values: dict[str, Any]) -> None:
        """One update's entry."""
        stats, step = self.stats, int(values["num_updates"])
        now = time.monotonic()
        seconds, self.clock = now - self.clock, now
        stats["train_tokens"] += round(float(values["wpb"]))
        stats["train_steps"], self.loss = step, float(values["loss"]) * math.log(2)
        stats["train_seconds"] += seconds
        share = schedule.spent(self.options, step, float(values.get("update", 0)), stats["train_seconds"])
        speed = stats["train_tokens"] / stats["train_seconds"]
        detail = f"step {step}, loss {self.loss:.2f}, {speed:,.0f} tokens/s"
        self.context.progress.update("Training", min(share, 1.0), detail)

    def _validated(self, values: dict[str, Any]) -> None:
        stats, step, loss = self.stats, int(values["num_updates"]), float(values["nll_loss"]) * math.log(2)
        if not math.isfinite(loss):
            raise HarnessError(f"The loss became {loss}. Start again with a lower learning_rate.")
        so_far = {"step": step, "seconds": stats["train_seconds"], "tokens": stats["train_tokens"]}
        stats["curve"].append({**so_far, "train_loss": self.loss, "dev_loss": loss})
        write_json(self.saved, stats["curve"])
        self.context.progress.note(f"Step {step}: development loss {loss:.3f}")
