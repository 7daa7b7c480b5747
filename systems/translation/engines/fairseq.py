"""Training and translating with fairseq's own programs, on our vocabulary.

fairseq is given token ids as its words, so no text can be mistaken for one of its symbols.
"""

import math
import re
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from harness.core.data import Pairs
from harness.core.errors import HarnessError
from systems.neural.tokens import Bitext, repeated
from systems.translation.codec import Codec, prepare
from systems.translation.decoding.settings import Decoding, Translation
from systems.translation.engines import fairseq_programs as programs
from systems.translation.engines.base import Engine, Renew, row_weights
from systems.translation.engines.fairseq_log import TrainingLog
from systems.translation.options import TranslatorOptions
from systems.translation.recipes import PLAIN
from systems.translation.vocabulary import SPECIALS, UNK

_STEPS_A_SECOND = {"cpu": 1.5, "cuda": 15}
"""Roughly, on a small model. fairseq times its checkpoints by steps."""
_SIDES = {"source-lang": "src", "target-lang": "tgt"}


def training_flags(options: TranslatorOptions, seed: int, device: str) -> dict[str, object]:
    """The model and schedule of our own engine, in fairseq's words."""
    values: dict[str, object] = {"arch": "transformer", "share-all-embeddings": True}
    for side, layers in (("encoder", options.encoder_layers), ("decoder", options.decoder_layers)):
        values[f"{side}-layers"] = layers
        values[f"{side}-embed-dim"] = options.width
        values[f"{side}-ffn-embed-dim"] = options.feed_forward
        values[f"{side}-attention-heads"] = options.heads
        values[f"{side}-normalize-before"] = True
    return values | {
        "dropout": options.dropout,
        "attention-dropout": options.attention_dropout,
        "criterion": "label_smoothed_cross_entropy",
        "label-smoothing": options.label_smoothing,
        "optimizer": "adam",
        "adam-betas": "(0.9, 0.98)",
        "weight-decay": options.weight_decay,
        "clip-norm": options.clip_norm,
        "lr": options.learning_rate,
        "lr-scheduler": "inverse_sqrt",
        "warmup-updates": max(options.warmup_steps, 1),
        "max-tokens": None if options.batch_sentences else max(options.batch_tokens, options.max_tokens),
        "batch-size": options.batch_sentences,
        "required-batch-size-multiple": 1,
        "max-source-positions": options.max_tokens + 2,
        "max-target-positions": options.max_tokens + 2,
        "max-update": options.max_steps,
        "max-epoch": options.max_epochs and math.ceil(options.max_epochs),
        "stop-time-hours": options.max_minutes and options.max_minutes / 60,
        "patience": options.patience,
        "seed": seed,
        "cpu": device == "cpu",
        "fp16": options.precision == "fp16",
        "num-workers": 0,
        "distributed-world-size": 1,
        "log-format": "json",
        "log-interval": 1,
    }


class FairseqEngine(Engine):
    @cached_property
    def _environment(self) -> Path:
        return programs.find_environment(self.options.fairseq_env)

    @cached_property
    def codec(self) -> Codec:
        return Codec(self.context.model_dir, self.options)

    def check(self, train: Sequence[Pairs]) -> None:
        super().check(train)
        if self.options.search == "mbr":
            raise HarnessError("engine=fairseq supports only search=beam.")
        if self.options.precision == "bf16":  # Its flag of that name is for TPUs.
            raise HarnessError("engine=fairseq has no bf16. On a GPU, it has precision=fp16.")
        for key, value in PLAIN.items():
            if getattr(self.options, key) != value:
                raise HarnessError(f"engine=fairseq supports only {key}={value}.")
        programs.find_environment(self.options.fairseq_env)

    def train(self, train: Sequence[Pairs], dev: Sequence[Pairs], renew: Renew) -> None:
        if self.context.world_size > 1:
            raise HarnessError("engine=fairseq cannot train under torchrun. Use the default engine.")
        programs.require_device(self._environment, self.context.device)
        _, train_tokens, dev_tokens = prepare(train, dev, self.options, self.context)
        work, stats = self.context.checkpoint_dir, self.context.stats
        usable = train_tokens.rows_within(self.options.max_tokens)
        stats["long_pairs_dropped"] = len(train_tokens) - len(usable)
        _mend_checkpoints(work)
        if (weights := row_weights(train)) is not None:  # fairseq reads its corpus once.
            train_tokens = train_tokens.take(repeated(usable, weights[-1], 0, self.context.seed))
        self.binarise(work, train_tokens, dev_tokens)
        values = training_flags(self.options, self.context.seed, self.context.device)
        values |= {"save-dir": ".", "no-epoch-checkpoints": True, "keep-interval-updates": 1}
        interval = math.ceil(self.options.checkpoint_seconds * _STEPS_A_SECOND[self.context.device])
        values["save-interval-updates"] = interval
        # fairseq validates at each checkpoint too, so its patience must count those.
        steps = max(1, len(train_tokens.target.ids) // self.options.batch_tokens)
        by_loss = self.options.keep == "loss"
        values["patience"] = self.options.patience * (1 + min(steps, 2_000) // interval) if by_loss else None
        if self.context.start_dir and not (work / "checkpoint_last.pt").exists():
            shutil.copyfile(self.context.start_dir / "fairseq.pt", work / "start.pt")
            values["finetune-from-model"] = "start.pt"
        arguments = ["bin", *programs.flags(values)]
        lines = programs.run(
            self._environment, "train", arguments, work, self.context.progress, own_checkpoint=True
        )
        TrainingLog(self.options, self.context).follow(lines)
        shutil.copyfile(
            work / f"checkpoint_{'best' if by_loss else 'last'}.pt", self.context.model_dir / "fairseq.pt"
        )

    def binarise(self, folder: Path, train: Bitext, dev: Bitext) -> None:
        for name, corpus in (("train", train), ("valid", dev)):
            rows = corpus.rows_within(self.options.max_tokens)
            _write_ids(folder / f"{name}.src", (corpus.source.sentence(row)[:-1] for row in rows))
            _write_ids(folder / f"{name}.tgt", (corpus.target.sentence(row)[:-1] for row in rows))
        self._preprocess(folder, {"trainpref": "train", "validpref": "valid"})

    def _preprocess(self, folder: Path, parts: dict[str, object]) -> None:
        self.context.progress.update("fairseq-preprocess")
        words = range(len(SPECIALS), len(self.codec.vocabulary))
        (folder / "dictionary").write_text("".join(f"{word} 1\n" for word in words))
        shutil.rmtree(folder / "bin", ignore_errors=True)
        values = {**_SIDES, **parts, "srcdict": "dictionary", "joined-dictionary": True, "destdir": "bin"}
        list(
            programs.run(
                self._environment, "preprocess", programs.flags(values), folder, self.context.progress
            )
        )

    def translate(
        self, lines: Sequence[str], decoding: Decoding, no_repeat: int = 0
    ) -> list[list[Translation]]:
        sources, prefix = list(self.codec.encode(lines, self.source)), self.prefix
        values = {
            "path": "model.pt",
            "beam": self.options.beam,
            "nbest": self.options.beam if decoding.n_best else 1,
            "lenpen": decoding.length_penalty,
            "no-repeat-ngram-size": no_repeat,
            "prefix-size": len(prefix),
            "min-len": len(prefix) + 1,
            "max-len-a": 3,
            "max-len-b": 20,
            "max-tokens": 2_000,
            "cpu": self.context.device == "cpu",
            "num-workers": 0,
            "no-progress-bar": True,
        }
        outputs: dict[int, list[Translation]] = defaultdict(list)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # A link, since fairseq cuts paths at ":".
            (folder / "model.pt").symlink_to(self.context.model_dir / "fairseq.pt")
            _write_ids(folder / "test.src", (ids[:-1] for ids in sources))
            _write_ids(folder / "test.tgt", [prefix or [UNK]] * len(sources))
            self._preprocess(folder, {"testpref": "test"})
            arguments = ["bin", *programs.flags(values)]
            for line in programs.run(
                self._environment, "generate", arguments, folder, self.context.progress, own_checkpoint=True
            ):
                if found := re.match(r"H-(\d+)\t([^\t]*)\t(.*)", line):
                    index, ids = int(found[1]), [int(word) for word in found[3].split() if word.isdecimal()]
                    cut = len(ids) >= self.output_limit(len(sources[index]))
                    # fairseq prints the base-2 score that it ranks by, and leaves out the end token.
                    score = float(found[2]) * math.log(2) * (len(ids) + 1) ** decoding.length_penalty
                    outputs[index].append(
                        Translation(self.codec.decode(ids, self.target), cut, score, len(ids) + 1)
                    )
                    self.context.progress.update(
                        "Translating", len(outputs) / len(sources), f"{len(outputs):,} lines"
                    )
        return [outputs[index] for index in range(len(sources))]


def _mend_checkpoints(folder: Path) -> None:
    """fairseq writes one checkpoint atomically and then copies it to the other names. Finish such a copy."""
    paths = sorted(folder.glob("checkpoint*.pt"), key=lambda path: path.stat().st_mtime_ns)
    whole = [path for path in paths if zipfile.is_zipfile(path)]
    for path in {*paths, folder / "checkpoint_last.pt"}.difference(whole) if whole else ():
        shutil.copyfile(whole[-1], path)


def _write_ids(path: Path, sentences: Iterable[Iterable[object]]) -> None:
    with path.open("w") as file:
        file.writelines(" ".join(map(str, ids)) + "\n" for ids in sentences)
