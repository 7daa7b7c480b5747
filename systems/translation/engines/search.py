"""Batched search over a saved model, by CTranslate2 or by transformers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from harness.core.errors import HarnessError
from harness.core.machine import usable_cores
from systems.neural.tokens import like_lengths
from systems.translation.decoding.settings import TOP_K, Decoding, Hypothesis
from systems.translation.engines.base import Engine
from systems.translation.vocabulary import BOS, PAD, SPECIALS, UNK, Vocabulary

CTRANSLATE2_FOLDER = "ctranslate2"
Ids = list[int]


class Batch(NamedTuple):
    """Sources of like length, the longest first."""

    lines: list[str]
    ids: list[Ids]


class Search(ABC):
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._divisor = 1
        """Of the batches' size. It doubles whenever memory runs out."""

    def run(
        self, lines: Sequence[str], sources: Sequence[Ids], prefix: Ids, decoding: Decoding, no_repeat: int
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses, the best first. Each begins with `prefix`."""
        outputs: dict[int, list[Hypothesis]] = {}
        while rows := [row for row in range(len(sources)) if row not in outputs]:
            lengths = [len(sources[row]) for row in rows]
            groups = [
                [rows[n] for n in g]
                for g in like_lengths(lengths, self.batch_tokens(decoding) // self._divisor)
            ]
            batches = [
                Batch([lines[row] for row in group], [sources[row] for row in group]) for group in groups
            ]
            try:
                for group, result in zip(
                    groups, self._search(batches, prefix, decoding, no_repeat), strict=True
                ):
                    outputs.update(zip(group, result, strict=True))
                    detail = f"{len(outputs):,} of {len(sources):,} lines"
                    self.engine.context.progress.update("Translating", len(outputs) / len(sources), detail)
            except RuntimeError as error:
                if type(error).__name__ != "OutOfMemoryError":  # torch's, which CTranslate2 does without.
                    raise
                if len(groups) == len(rows):
                    raise HarnessError(
                        "The GPU's memory is too small to translate one sentence. "
                        "Free the card, or pass --device cpu."
                    ) from None
                self._divisor *= 2
        return [outputs[index] for index in range(len(sources))]

    @abstractmethod
    def batch_tokens(self, decoding: Decoding) -> int:
        """Source tokens in a batch."""

    @abstractmethod
    def _search(
        self, batches: list[Batch], prefix: Ids, decoding: Decoding, no_repeat: int
    ) -> Iterator[list[list[Hypothesis]]]:
        """For each batch, each source's hypotheses."""


class CTranslate2Search(Search):
    """Beam search alone."""

    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        import ctranslate2

        super().__init__(engine)
        self._vocabulary = vocabulary
        # Small models gain more from one batch a core than from sharing a batch.
        cores = int(os.environ.get("OMP_NUM_THREADS") or usable_cores())
        folder = str(engine.context.model_dir / CTRANSLATE2_FOLDER)
        # Loading limits the calling thread to one OpenMP thread, which would bind torch afterwards too.
        with ThreadPoolExecutor(1) as aside:
            loading = aside.submit(
                ctranslate2.Translator,
                folder,
                inter_threads=min(cores, 16),
                intra_threads=1,
                max_queued_batches=-1,
            )
        self._translator = loading.result()

    def batch_tokens(self, decoding: Decoding) -> int:
        return 350

    def _search(
        self, batches: list[Batch], prefix: Ids, decoding: Decoding, no_repeat: int
    ) -> Iterator[list[list[Hypothesis]]]:
        pieces, options = self._vocabulary.pieces, self.engine.options
        pending = [
            self._translator.translate_batch(
                [[pieces[index] for index in source] for source in batch.ids],
                target_prefix=[[pieces[index] for index in prefix]] * len(batch.ids) if prefix else None,
                beam_size=options.beam,
                num_hypotheses=options.beam if decoding.n_best else 1,
                length_penalty=decoding.length_penalty,
                no_repeat_ngram_size=no_repeat,
                suppress_sequences=[[SPECIALS[index]] for index in (BOS, PAD, UNK)],
                min_decoding_length=len(prefix) + 1,
                max_decoding_length=self.engine.output_limit(len(batch.ids[0])),
                max_input_length=0,
                return_end_token=True,
                return_scores=True,
                asynchronous=True,
            )
            for batch in batches
        ]
        for batch in pending:
            yield [self._hypotheses(line.result(), decoding.length_penalty) for line in batch]

    def _hypotheses(self, result: Any, length_penalty: float) -> list[Hypothesis]:
        return [
            Hypothesis(
                [self._vocabulary.ids[piece] for piece in pieces], score * len(pieces) ** length_penalty
            )
            for pieces, score in zip(result.hypotheses, result.scores, strict=True)
        ]


class TransformersSearch(Search):
    def __init__(self, engine: Engine) -> None:
        from systems.neural.hub import load_model
        from systems.neural.machine import device_of

        super().__init__(engine)
        self._device = device_of(engine.context)
        model = load_model(str(engine.context.model_dir), trusted=engine.options.trust_remote_code)
        self._model = model.to(self._device).eval()

    def batch_tokens(self, decoding: Decoding) -> int:
        tokens = 4_000 if self._device.type == "cuda" else 1_000
        return 5 * tokens // self.engine.options.samples if decoding.search == "mbr" else tokens

    def _search(
        self, batches: list[Batch], prefix: Ids, decoding: Decoding, no_repeat: int
    ) -> Iterator[list[list[Hypothesis]]]:
        import torch

        from systems.neural.hub import fits_fp16, quiet
        from systems.neural.machine import autocast, compute_type

        pad, settings = self._model.config.pad_token_id, self._settings(decoding)
        precision = self.engine.options.precision if self._device.type == "cuda" else "fp32"
        kind = compute_type(self._device, precision, fits_fp16(self._model.config))
        for batch in batches:
            longest = len(batch.ids[0])
            padded = torch.tensor(
                [ids + [pad] * (longest - len(ids)) for ids in batch.ids], device=self._device
            )
            with (
                autocast(self._device, kind, repeated=True),
                torch.random.fork_rng([]),
                quiet(),
            ):
                torch.manual_seed(self.engine.context.seed)
                found = self._model.generate(
                    input_ids=padded,
                    attention_mask=padded != pad,
                    no_repeat_ngram_size=no_repeat,
                    forced_bos_token_id=prefix[0] if prefix else None,
                    forced_eos_token_id=None,
                    min_new_tokens=len(prefix) + 1,
                    max_length=1 + self.engine.output_limit(longest),
                    **settings,
                )
            outputs = [[index for index in ids[1:] if index != pad] for ids in found.tolist()]
            count = settings["num_return_sequences"]
            beams = [outputs[n : n + count] for n in range(0, len(outputs), count)]
            yield [
                self._scored(source, beam, len(prefix))
                if decoding.n_best
                else [Hypothesis(ids, 0.0) for ids in beam]
                for source, beam in zip(batch.ids, beams, strict=True)
            ]

    def _scored(self, source: Ids, beam: list[Ids], forced: int) -> list[Hypothesis]:
        """`generate` gives scores only with every step's whole distribution, which is gigabytes."""
        import torch

        start, hypotheses = self._model.generation_config.decoder_start_token_id, []
        with torch.inference_mode():
            encoded = self._model.get_encoder()(input_ids=torch.tensor([source], device=self._device))
            for ids in beam:
                written = torch.tensor([[start, *ids]], device=self._device)
                logits = self._model(encoder_outputs=encoded, decoder_input_ids=written[:, :-1]).logits
                loss = torch.nn.functional.cross_entropy(
                    logits[0, forced:], written[0, 1 + forced :], reduction="sum"
                )
                hypotheses.append(Hypothesis(ids, -float(loss)))
        return hypotheses

    def _settings(self, decoding: Decoding) -> dict[str, Any]:
        options = self.engine.options
        if decoding.search == "mbr":
            sampling = {"do_sample": True, "top_k": TOP_K, "temperature": decoding.temperature}
            return {**sampling, "num_beams": 1, "num_return_sequences": options.samples}
        count = options.beam if decoding.n_best else 1
        ranking = {"length_penalty": decoding.length_penalty} if options.beam > 1 else {}
        return {"do_sample": False, "num_beams": options.beam, "num_return_sequences": count, **ranking}
