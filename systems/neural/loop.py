"""The training loop.

Every random choice is seeded by (seed, epoch) or (seed, step), so the step number is all that a
resumed run needs in order to make the same choices as one that was never interrupted.
"""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from harness.core.errors import HarnessError, HopelessError
from harness.core.heap import keeping_freed_memory
from harness.core.plugin.context import Context
from systems.neural import checkpoint, machine, schedule, threads
from systems.neural.learner import Learner
from systems.neural.micro_batches import too_large
from systems.neural.model import Model
from systems.neural.options import TrainingOptions
from systems.neural.tokens import Bitext, Ints, Tokens, Weights, repeated

_VALIDATION_STEPS = (50, 2_000)
"""Validation comes once an epoch, but within these bounds."""
_ORDER, _NOISE = 0, 1
_MOST_THREADS, _THREAD_TOKENS = 4, 250
"""With more threads, or fewer tokens for each, they mostly wait for the interpreter."""


@dataclass
class Position:
    step: int = 0
    seconds: float = 0.0
    tokens: int = 0
    best_loss: float = math.inf
    best_step: int = 0
    stale: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class TrainingSet:
    train: Bitext
    dev: Bitext
    max_tokens: int
    """Pairs with a longer side are left out, and counted."""
    vocabulary: str
    """Stands for what the ids mean. A checkpoint made under another is refused."""
    batch_tokens: int = 1
    """Target tokens in a batch, unless the options count it in sentences."""
    fresh_sources: Callable[[int], Tokens] | None = None
    """Other sources for an epoch after the first; empty to keep the first's."""
    weights: Weights | None = None
    """How often each training row comes in an epoch. None for once."""


def fit(model: Model, data: TrainingSet, options: TrainingOptions, context: Context) -> None:
    """Train until the budget or the patience ends, and leave `model` with the weights to keep."""
    device = machine.device_of(context)
    with keeping_freed_memory(), machine.flushing_denormals(), machine.process_group(context, device):
        if kept := machine.from_leader(checkpoint.kept_data(context.checkpoint_dir)):
            data = replace(data, train=kept.train, dev=kept.dev, weights=kept.weights)
        most = min(_MOST_THREADS, data.batch_tokens // _THREAD_TOKENS) if model.in_threads else 1
        with threads.workers(device, most) as workers:
            try:
                _Training(Learner(model, options, workers, context), data, context).run()
            except torch.OutOfMemoryError:  # Not for a batch, then, but for the weights or the optimiser.
                raise too_large() from None
    torch.cuda.empty_cache()


class _Epoch(NamedTuple):
    number: int
    corpus: Bitext
    batches: list[Ints]


class _Training:
    def __init__(self, learner: Learner, data: TrainingSet, context: Context) -> None:
        train, dev, max_tokens = data.train, data.dev, data.max_tokens
        self.learner, self.options, self.context = learner, learner.options, context
        self.data, self.dev = data, dev
        self.rows, dev_rows = train.rows_within(max_tokens), dev.rows_within(max_tokens)
        if not len(self.rows) or not len(dev_rows):
            part = "development" if len(self.rows) else "training"
            raise HarnessError(
                f"Every {part} pair is longer than max_tokens={max_tokens}. Raise that option."
            )
        context.stats["long_pairs_dropped"] = len(train) - len(self.rows)
        self.dev_batches = self._batches(dev, dev_rows, self._batch_count(dev, dev_rows), epoch=0)
        count = self._batch_count(train, self._rows(0))  # The same in every epoch, so a step tells its epoch.
        self.batch_count, self.epoch = count, _Epoch(-1, train, [])
        self.steps_per_epoch = count / context.world_size
        self.interval = int(np.clip(self.steps_per_epoch, *_VALIDATION_STEPS))
        self.at = Position()

    def _corpus(self, epoch: int) -> Bitext:
        """The epoch's pairs. One whose fresh source is too long keeps its first."""
        train, renew = self.data.train, self.data.fresh_sources
        if not (epoch and renew and (fresh := renew(epoch))):
            return train
        if len(fresh) != len(train):
            raise HarnessError(
                f"Epoch {epoch + 1} has {len(fresh):,} pairs, but the first had {len(train):,}."
            )
        return Bitext(fresh.unless(fresh.lengths > self.data.max_tokens, train.source), train.target)

    def _rows(self, epoch: int) -> Ints:
        return repeated(self.rows, self.data.weights, epoch, self.context.seed)

    def _batch_count(self, corpus: Bitext, rows: Ints) -> int:
        return corpus.batch_count(rows, self.data.batch_tokens, self.options.batch_sentences)

    def _batches(self, corpus: Bitext, rows: Ints, count: int, epoch: int) -> list[Ints]:
        rng = np.random.default_rng([self.context.seed, _ORDER, epoch])
        return corpus.batches(rows, count, bool(self.options.batch_sentences), rng)

    @property
    def epochs(self) -> float:
        return self.at.step / self.steps_per_epoch

    @property
    def spent(self) -> float:
        return schedule.spent(self.options, self.at.step, self.epochs, self.at.seconds)

    @property
    def done(self) -> bool:
        return self.spent >= 1 or self.at.stale >= self.options.patience

    def run(self) -> None:
        self._restore()
        began = time.monotonic() - self.at.seconds
        next_save = self.at.seconds + self.options.checkpoint_seconds
        with checkpoint.deferred_interrupts() as interrupted:
            while not self.done:
                loss = self._step()
                # All processes must agree on the time, since the rate and the end follow from it.
                clock = time.monotonic() - began if self.context.rank == 0 else 0.0
                self.at.seconds, loss, stop = machine.summed(clock, loss, interrupted.is_set())
                self._report(loss)
                if self.at.step % self.interval == 0 or self.done:
                    self._validate(loss)
                if stop or self.done or self.at.seconds >= next_save:
                    next_save = self.at.seconds + max(self.options.checkpoint_seconds, 10 * self._save())
                if stop:
                    raise KeyboardInterrupt
        self.learner.become_best()

    def _step(self) -> float:
        """Learn from one batch; return this process's share of the loss for each token."""
        context, at = self.context, self.at
        index = at.step * context.world_size + context.rank
        number, place = divmod(index, self.batch_count)
        if number != self.epoch.number:
            batches = self._batches(self.data.train, self._rows(number), self.batch_count, number)
            self.epoch = _Epoch(number, self._corpus(number), batches)
        rng = np.random.default_rng([context.seed, _NOISE, index])
        torch.manual_seed(int(rng.integers(2**62)))
        rows = self.epoch.batches[place % len(self.epoch.batches)]
        batch = self.learner.model.perturb(self.epoch.corpus.take(rows), self.epochs, rng)
        (tokens,) = machine.summed(len(batch.target.ids))
        rate = schedule.learning_rate(self.options, at.step + 1, self.spent)
        loss = self.learner.learn(batch, tokens, rate, at.step + 1)
        at.step += 1
        at.tokens += int(tokens)
        return loss / tokens

    def _validate(self, train_loss: float) -> None:
        context, at = self.context, self.at
        batches = [self.dev.take(rows) for rows in self.dev_batches[context.rank :: context.world_size]]
        total = self.learner.judge(batches)
        total, tokens = machine.summed(total, sum(len(batch.target.ids) for batch in batches))
        loss = self._finite(total / tokens)
        at.stale += 1
        if loss < at.best_loss or self.options.keep == "last":
            at.best_loss, at.best_step, at.stale = loss, at.step, 0
            self.learner.keep_as_best()
        at.curve.append({"step": at.step, "seconds": at.seconds, "train_loss": train_loss, "dev_loss": loss})
        context.progress.note(f"Step {at.step}, epoch {self.epochs:.1f}: development loss {loss:.3f}")

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise HopelessError(
                f"The loss became {loss} at step {self.at.step}. Start again with a lower learning_rate "
                f"(it was {self.options.learning_rate:g}), more warmup_steps, or precision=fp32."
            )
        return loss

    def _report(self, loss: float) -> None:
        speed = self.at.tokens / self.at.seconds
        detail = (
            f"step {self.at.step}, loss {self._finite(loss):.2f}, {speed:,.0f} {self.learner.model.unit}/s"
        )
        self.context.progress.update("Training", min(self.spent, 1.0), detail)

    def _save(self) -> float:
        """Write a checkpoint; return the seconds that it took."""
        began = time.monotonic()
        if self.context.rank == 0:
            state = {**self.learner.state(), "at": asdict(self.at), "vocabulary": self.data.vocabulary}
            checkpoint.save(self.context.checkpoint_dir, state)
            kept = checkpoint.KeptData(self.data.train, self.data.dev, self.data.weights)
            checkpoint.keep_data(self.context.checkpoint_dir, kept)
        self._publish()
        return time.monotonic() - began

    def _restore(self) -> None:
        if state := machine.from_leader(checkpoint.load(self.context.checkpoint_dir)):
            if state.get("vocabulary", self.data.vocabulary) != self.data.vocabulary:
                raise HarnessError(
                    "The checkpoint was made with another vocabulary or other labels than the model has now. "
                    "Restore the pretrained model that the run began with, or start a new run."
                )
            self.learner.restore(state)
            self.at = Position(**state["at"])
            self.context.progress.note(f"Carrying on from step {self.at.step}")
        self.context.stats["resumed_from_step"] = self.at.step
        self._publish()

    def _publish(self) -> None:
        self.context.stats.update(
            parameters=sum(weight.numel() for weight in self.learner.weights),
            train_steps=self.at.step,
            train_seconds=self.at.seconds,
            train_tokens=self.at.tokens,
            train_epochs=self.epochs,
            best_step=self.at.best_step,
            computed_in=str(self.learner.parts.dtype).removeprefix("torch."),
            curve=list(self.at.curve),
        )
