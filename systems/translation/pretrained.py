"""Fine-tuning a transformers sequence-to-sequence model."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.core.data import Pairs
from harness.core.errors import HarnessError
from harness.core.files import blocks, write_json
from harness.core.spelling import canonical
from systems.neural.learner import Model
from systems.neural.loop import Curriculum, fit
from systems.neural.tokens import Bitext, Tokens
from systems.translation import hub
from systems.translation.engine import Engine, Renew, Translation
from systems.translation.language_tokens import language_tokens, parse_codes
from systems.translation.search import TorchSearch

_LANGUAGES_FILE = "language_tokens.json"
_IGNORED = -100
_UNKNOWN_WARNING = 0.01


class _Codec:
    """A pretrained tokenizer. Where there are language tokens, a sentence is [language, pieces, EOS]."""

    def __init__(self, tokenizer: Any, tokens: dict[str, str]) -> None:
        self.tokenizer, self.tokens = tokenizer, tokens

    def prefix(self, language: str) -> list[int]:
        return [self.tokenizer.convert_tokens_to_ids(self.tokens[language])] if self.tokens else []

    def encode(self, lines: Iterable[str], language: str, side: str = "text") -> Iterator[list[int]]:
        prefix = self.prefix(language)
        side = "text" if prefix else side  # With language tokens of our own, both sides are alike.
        for block in blocks(map(canonical, lines), 2_000):
            encoded = self.tokenizer(
                **{side: block}, add_special_tokens=not prefix, split_special_tokens=True, verbose=False
            )
            yield from (
                [*prefix, *ids, self.tokenizer.eos_token_id] if prefix else ids for ids in encoded.input_ids
            )

    def sources(self, corpora: Sequence[Pairs], size: int) -> Tokens:
        return Tokens.pack(
            (ids for pairs in corpora for ids in self.encode(pairs.sources, pairs.source)), size
        )

    def bitext(self, corpora: Sequence[Pairs], size: int) -> Bitext:
        targets = (
            ids for pairs in corpora for ids in self.encode(pairs.targets, pairs.target, "text_target")
        )
        return Bitext(self.sources(corpora, size), Tokens.pack(targets, size))


class _FineTuned(Model):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Bitext, smoothing: float) -> Tensor:
        pad, device = self.model.config.pad_token_id, self.model.device
        source, labels = (
            torch.from_numpy(ids).to(device)
            for ids in (batch.source.padded(pad), batch.target.padded(_IGNORED))
        )
        start = torch.full_like(labels[:, :1], self.model.generation_config.decoder_start_token_id)
        previous = torch.cat([start, labels[:, :-1].masked_fill(labels[:, :-1] == _IGNORED, pad)], dim=1)
        logits = self.model(
            input_ids=source, attention_mask=source != pad, decoder_input_ids=previous, use_cache=False
        ).logits
        return torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), reduction="sum", label_smoothing=smoothing
        )


class PretrainedEngine(Engine):
    def check(self, train: Sequence[Pairs]) -> None:
        name = str(self.options.pretrained)
        positions = getattr(hub.load_config(name), "max_position_embeddings", None)
        if positions and positions < self.options.max_tokens:
            raise HarnessError(f"{name} reads at most {positions} tokens. Pass --set max_tokens={positions}.")
        self._language_tokens(hub.load_tokenizer(name), train)

    def _language_tokens(self, tokenizer: Any, train: Sequence[Pairs]) -> dict[str, str]:
        languages = dict.fromkeys(
            [self.source, self.target, *(code for pairs in train for code in pairs.columns())]
        )
        special = {
            *tokenizer.all_special_tokens,
            *tokenizer.get_added_vocab(),
            *getattr(tokenizer, "lang_token_to_id", ()),
        }
        tokens = language_tokens(
            languages, special, parse_codes(self.options.language_codes), self.options.add_languages
        )
        if len({pairs.target for pairs in train} | {self.target}) > 1:
            related = str(self.context.related)
            if not tokens:  # Without tags, the answer would come in whichever language has more data.
                return {language: f"__{language}__" for language in languages}
            if tokens[related] == tokens[self.target]:
                raise HarnessError(
                    f"{self.target} and {related} are both targets, so each needs its own token."
                )
        return tokens

    def train(self, train: Sequence[Pairs], dev: Pairs, renew: Renew) -> None:
        name, context = str(self.options.pretrained), self.context
        context.progress.update(f"Loading {name}")
        torch.manual_seed(context.seed)
        tokenizer, model = hub.load_tokenizer(name), hub.load_model(name)
        codec = _Codec(tokenizer, self._language_tokens(tokenizer, train))
        added = self._add_tokens(codec, model)
        size = model.get_input_embeddings().num_embeddings
        train_tokens, dev_tokens = codec.bitext(train, size), codec.bitext([dev], size)
        self._report_unknown(train_tokens, tokenizer.unk_token_id)
        # A layer that is dropped has no gradient, which data-parallel training cannot wait for.
        for module in model.modules():
            if hasattr(module, "layerdrop"):
                module.layerdrop = 0.0
        if self.options.lora_rank:
            model = self._with_adapters(model, added)
        corpus = Curriculum(
            train_tokens, dev_tokens, self.options.max_tokens, lambda n: codec.sources(renew(n), size)
        )
        fit(_FineTuned(model), corpus, self.options, context)
        if self.options.lora_rank:
            model = model.merge_and_unload()
        if prefix := codec.prefix(self.target):
            model.generation_config.forced_bos_token_id = prefix[0]
        model.save_pretrained(context.model_dir)
        tokenizer.save_pretrained(context.model_dir)
        write_json(context.model_dir / _LANGUAGES_FILE, codec.tokens)

    def _add_tokens(self, codec: _Codec, model: Any) -> list[int]:
        """New language tokens start as the related language's, or else as the mean of the others."""
        tokenizer, tokens = codec.tokenizer, codec.tokens
        new = [
            token
            for token in tokens.values()
            if tokenizer.convert_tokens_to_ids(token) == tokenizer.unk_token_id
        ]
        if not new:
            return []
        old = [language for language, token in tokens.items() if token not in new]
        like = [
            codec.prefix(language)[0]
            for language in ([self.context.related] if self.context.related in old else old)
        ]
        # M2M-100 keeps its language tokens just past its vocabulary, where a new token would land.
        tokenizer.add_tokens([*getattr(tokenizer, "lang_token_to_id", ()), *new], special_tokens=True)
        ids: list[int] = tokenizer.convert_tokens_to_ids(new)
        if max(ids) >= model.get_input_embeddings().num_embeddings:
            model.resize_token_embeddings(max(ids) + 1, mean_resizing=False)
        table = model.get_input_embeddings().weight.data
        if like:
            table[ids] = table[like].mean(0)
        return ids

    def _with_adapters(self, model: Any, added: list[int]) -> Any:
        import peft

        rank = self.options.lora_rank
        config = peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", trainable_token_indices=added or None
        )
        return peft.get_peft_model(model, config)

    def _report_unknown(self, corpus: Bitext, unknown: int | None) -> None:
        for side, tokens in (("source", corpus.source), ("target", corpus.target)):
            rate = self.context.stats[f"unknown_{side}_rate"] = float(np.mean(tokens.ids == unknown))
            report = self.context.progress.warn if rate > _UNKNOWN_WARNING else self.context.progress.note
            report(f"{rate:.1%} of the {side} tokens are unknown to {self.options.pretrained}.")

    @cached_property
    def _codec(self) -> _Codec:
        folder = self.context.model_dir
        return _Codec(hub.load_tokenizer(str(folder)), json.loads((folder / _LANGUAGES_FILE).read_bytes()))

    @cached_property
    def _search(self) -> TorchSearch:
        return TorchSearch(self)

    def lengths(self, lines: Sequence[str]) -> list[int]:
        return [len(ids) for ids in self._codec.encode(lines, self.source)]

    def translate(self, lines: Sequence[str], no_repeat: int) -> list[Translation]:
        tokenizer, prefix = self._codec.tokenizer, self._codec.prefix(self.target)
        outputs = self._search.run(list(self._codec.encode(lines, self.source)), prefix, no_repeat)
        return [
            Translation(
                tokenizer.decode(ids[len(prefix) :], skip_special_tokens=True),
                tokenizer.eos_token_id not in ids,
            )
            for ids in outputs
        ]
