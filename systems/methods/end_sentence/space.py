"""One language's way from sentences to Gaussian vectors and back, as three stages."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from harness.core.files import blocks, digest, replacing
from harness.core.plugin.context import Context
from harness.core.spool import digest_lines
from harness.metrics import scoring
from harness.metrics.base import Settings
from harness.metrics.registry import choose
from systems.methods.end_sentence.flow import fit_flow
from systems.methods.end_sentence.options import EndSentenceOptions, FlowOptions, Vec2SeqOptions
from systems.methods.end_sentence.vec2seq import MAX_TOKENS, Vec2Seq, training_options
from systems.neural import hub
from systems.neural.embeddings import SentenceEncoder, Vectors
from systems.neural.loop import TrainingSet, fit
from systems.neural.machine import device_of
from systems.neural.tokens import Bitext, Tokens
from systems.translation.vocabulary import Vocabulary

_EMBEDDING_BLOCK, _WRITING_BLOCK = 2_000, 400
_LEAST_BATCHES = 10


class Space:
    """Rows are the training sentences, then the held-out ones. No key depends on the task's direction."""

    def __init__(
        self,
        language: str,
        train: Sequence[str],
        held_out: Sequence[str],
        options: EndSentenceOptions,
        context: Context,
    ) -> None:
        self.language, self.train, self.held_out = language, train, held_out
        self._options, self._context = options, context
        flow, decoder = (
            options.model_dump(include=set(group.model_fields)) for group in (FlowOptions, Vec2SeqOptions)
        )
        texts = [language, digest_lines(train), digest_lines(held_out)]
        self._embeddings_key = digest(texts, hub.identity(options.encoder))
        self._flow_key = digest(self._embeddings_key, flow, options.generation_seed)
        self.key = digest(self._flow_key, decoder)

    @cached_property
    def vectors(self) -> Vectors:
        """Every row in the flow's Gaussian space."""
        embeddings = self._context.stage("embeddings", self._embeddings_key, self._embed, resumable=True)

        def build(folder: Path) -> None:
            x = np.concatenate([np.load(path) for path in sorted(embeddings.glob("*.npy"))])
            size, seed = len(self.train), self._options.generation_seed
            flow = fit_flow(x[:size], self._options, seed, self._context.progress)
            self._record("flow_held_out_loss", float(flow.loss(torch.from_numpy(x[size:]))))
            np.save(folder / "vectors.npy", flow(torch.from_numpy(x)).numpy())

        vectors: Vectors = np.load(self._context.stage("flow", self._flow_key, build) / "vectors.npy")
        return vectors

    def _embed(self, folder: Path) -> None:
        encoder = SentenceEncoder(self._options.encoder, self._context.device)
        lines, cut = [*self.train, *self.held_out], 0
        for start in range(0, len(lines), _EMBEDDING_BLOCK):
            block, path = lines[start : start + _EMBEDDING_BLOCK], folder / f"{start:09}.npy"
            cut += encoder.count_cut(block)
            self._context.progress.update(f"Embedding {self.language}", start / len(lines))
            if not path.exists():
                with replacing(path) as file:
                    np.save(file, encoder.embed(block))
        self._record("embedded_sentences_cut", cut)

    @cached_property
    def decoder(self) -> Path:
        """The folder of the trained decoder and its vocabulary."""
        vectors = self.vectors

        def build(folder: Path) -> None:
            self._context.progress.note(f"Training the decoder for {self.language}")
            options, seed = self._options, self._options.generation_seed
            vocabulary = Vocabulary.learn(self.train, "bpe", options.vec2seq_vocab_size, tags=[])
            vocabulary.save(folder)
            sentences = Tokens.pack(vocabulary.encode([*self.train, *self.held_out]), len(vocabulary))
            every = Bitext(Tokens(np.arange(len(vectors)), np.arange(len(vectors) + 1)), sentences)
            train, dev = map(every.take, np.split(np.arange(len(vectors)), [len(self.train)]))
            torch.manual_seed(seed)
            model, training = Vec2Seq(options, len(vocabulary), vectors), training_options(options)
            staged = replace(self._context, seed=seed, checkpoint_dir=folder / "checkpoints", stats={})
            batch_tokens = min(training.batch_tokens, len(train.target.ids) // _LEAST_BATCHES + 1)
            corpus = TrainingSet(train, dev, MAX_TOKENS, digest(vocabulary.pieces), batch_tokens)
            fit(model, corpus, training, replace(staged, rank=0, world_size=1))
            save_file(model.state_dict(), folder / "model.safetensors")
            self._measure(self._written(folder, vectors[len(self.train) :]))
            shutil.rmtree(staged.checkpoint_dir)

        return self._context.stage("decoder", self.key, build, resumable=True)

    def sentences(self, vectors: Vectors) -> list[str]:
        return self._written(self.decoder, vectors)

    def _written(self, folder: Path, vectors: Vectors) -> list[str]:
        vocabulary, lines = Vocabulary.load(folder), list[str]()
        model = Vec2Seq(self._options, len(vocabulary), vectors[:0])
        model.load_state_dict(load_file(folder / "model.safetensors"))
        model.to(device_of(self._context)).eval()
        for rows in blocks(range(len(vectors)), _WRITING_BLOCK):
            self._context.progress.update(f"Writing {self.language}", rows[0] / len(vectors))
            lines += [" ".join(vocabulary.decode(ids).split()) for ids in model.write(vectors[rows])]
        return lines

    def _measure(self, rebuilt: list[str]) -> None:
        (scored,) = scoring.score(
            [rebuilt], [self.held_out], choose(["bleu", "chrf"]), Settings(self.language)
        )
        bleu, chrf = scored.scores.values()
        self._record("reconstruction_bleu", bleu)
        self._record("reconstruction_chrf", chrf)
        self._context.progress.note(
            f"Held-out {self.language} is rebuilt at BLEU {bleu:.1f}, chrF {chrf:.1f}"
        )

    def _record(self, what: str, value: float) -> None:
        self._context.stats[f"{what}_{self.language}"] = value
