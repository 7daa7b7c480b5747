"""Batched beam search over a saved model, by CTranslate2 or by transformers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from harness.core.machine import usable_cores
from systems.neural.tokens import like_lengths
from systems.translation.engines.base import Engine
from systems.translation.vocabulary import BOS, PAD, SPECIALS, UNK, Vocabulary

CTRANSLATE2_FOLDER = "ctranslate2"
Ids = list[int]


class Search(ABC):
    batch_tokens = 1_000

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def run(self, sources: Sequence[Ids], prefix: Ids, no_repeat: int) -> list[Ids]:
        """The best output for each source. It begins with `prefix`, and ends with EOS unless it was cut."""
        groups = like_lengths([len(ids) for ids in sources], self.batch_tokens)
        results = self._search([[sources[index] for index in group] for group in groups], prefix, no_repeat)
        outputs: dict[int, Ids] = {}
        for group, result in zip(groups, results, strict=True):
            outputs.update(zip(group, result, strict=True))
            detail = f"{len(outputs):,} of {len(sources):,} lines"
            self.engine.context.progress.update("Translating", len(outputs) / len(sources), detail)
        return [outputs[index] for index in range(len(sources))]

    @abstractmethod
    def _search(self, batches: list[list[Ids]], prefix: Ids, no_repeat: int) -> Iterator[list[Ids]]:
        """Each batch's outputs. The first source of a batch is its longest."""


class CTranslate2Search(Search):
    batch_tokens = 600

    def __init__(self, engine: Engine, vocabulary: Vocabulary) -> None:
        import ctranslate2

        super().__init__(engine)
        self._vocabulary = vocabulary
        # Small models gain more from one batch a core than from sharing a batch.
        cores = int(os.environ.get("OMP_NUM_THREADS") or usable_cores())
        folder = str(engine.context.model_dir / CTRANSLATE2_FOLDER)
        self._translator = ctranslate2.Translator(folder, inter_threads=min(cores, 16), intra_threads=1)

    def _search(self, batches: list[list[Ids]], prefix: Ids, no_repeat: int) -> Iterator[list[Ids]]:
        pieces, ids, options = self._vocabulary.pieces, self._vocabulary.ids, self.engine.options
        pending = [
            self._translator.translate_batch(
                [[pieces[index] for index in source] for source in batch],
                target_prefix=[[pieces[index] for index in prefix]] * len(batch) if prefix else None,
                beam_size=options.beam,
                length_penalty=options.length_penalty,
                no_repeat_ngram_size=no_repeat,
                suppress_sequences=[[SPECIALS[index]] for index in (BOS, PAD, UNK)],
                min_decoding_length=len(prefix) + 1,
                max_decoding_length=self.engine.output_limit(len(batch[0])),
                max_input_length=0,
                return_end_token=True,
                asynchronous=True,
            )
            for batch in batches
        ]
        for batch in pending:
            yield [[ids[piece] for piece in line.result().hypotheses[0]] for line in batch]


class TorchSearch(Search):
    def __init__(self, engine: Engine) -> None:
        from systems.neural.hub import load_model
        from systems.neural.machine import device_of

        super().__init__(engine)
        self._device = device_of(engine.context)
        self._model = load_model(str(engine.context.model_dir)).to(self._device).eval()
        if self._device.type == "cuda":
            self.batch_tokens *= 4

    def _search(self, batches: list[list[Ids]], prefix: Ids, no_repeat: int) -> Iterator[list[Ids]]:
        import torch

        from systems.neural.machine import uses_bf16

        options, pad = self.engine.options, self._model.config.pad_token_id
        bf16 = self._device.type == "cuda" and uses_bf16(self._device, options.precision)
        for batch in batches:
            longest = len(batch[0])
            padded = torch.tensor([ids + [pad] * (longest - len(ids)) for ids in batch], device=self._device)
            with torch.autocast(self._device.type, torch.bfloat16, enabled=bf16):
                outputs = self._model.generate(
                    input_ids=padded,
                    attention_mask=padded != pad,
                    do_sample=False,
                    num_beams=options.beam,
                    **({"length_penalty": options.length_penalty} if options.beam > 1 else {}),
                    no_repeat_ngram_size=no_repeat,
                    forced_bos_token_id=prefix[0] if prefix else None,
                    forced_eos_token_id=None,
                    min_new_tokens=len(prefix) + 1,
                    max_length=1 + self.engine.output_limit(longest),
                )
            yield [[index for index in ids[1:] if index != pad] for ids in outputs.tolist()]
