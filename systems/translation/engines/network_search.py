"""Searching with our own network in torch, which can sample, read the memory and average models."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import regex
import torch

from harness.core.heap import keeping_freed_memory
from systems.neural.machine import autocast, compute_type, device_of
from systems.neural.threads import side_by_side
from systems.neural.tokens import Bitext, Tokens, like_lengths
from systems.translation.decoding import memory, search
from systems.translation.decoding.settings import Decoding, Hypothesis
from systems.translation.engines.base import Engine
from systems.translation.engines.export import load_network
from systems.translation.engines.search import Batch, Search
from systems.translation.network import Network
from systems.translation.vocabulary import EOS

_ROW_TOKENS = 12_000
"""Hypotheses times source tokens in a batch, on a CPU."""
_FIT_TOKENS = 600
_FULL_STOP = regex.compile(r"\p{Sentence_Terminal}$")


class NetworkSearch(Search):
    def __init__(self, engine: Engine, members: Sequence[Engine]) -> None:
        """The networks of `members` are averaged. The first one's states and memory serve for all."""
        super().__init__(engine)
        self._device = device_of(engine.context)
        self._networks: list[Network] = [
            load_network(member.options, member.context.model_dir).to(self._device) for member in members
        ]
        self._store = memory.Store(members[0].context.model_dir)

    def batch_tokens(self, decoding: Decoding) -> int:
        rows = self.engine.options.samples if decoding.search == "mbr" else self.engine.options.beam
        return _ROW_TOKENS * (8 if self._device.type == "cuda" else 1) // max(rows, 5)

    def _search(
        self, batches: list[Batch], prefix: list[int], decoding: Decoding, no_repeat: int
    ) -> Iterator[list[list[Hypothesis]]]:
        options = self.engine.options
        count = options.samples if decoding.search == "mbr" else options.beam
        bias = -decoding.end_penalty * self._endings if decoding.end_penalty else None

        @torch.inference_mode()
        def searched(batch: Batch) -> list[list[Hypothesis]]:
            limits = [self.engine.output_limit(len(ids)) for ids in batch.ids]
            recalled = (self._entries(batch.lines), decoding.memory) if decoding.memory else None
            state = search.Hypotheses(self._networks, self._tokens(batch.ids), count, prefix, recalled, bias)
            if decoding.search == "mbr":
                return search.sample(state, limits, count, decoding.temperature, self.engine.context.seed)
            return [
                sorted(n_best, key=lambda h: -h.log_probability / len(h.ids) ** decoding.length_penalty)
                for n_best in search.beam_search(state, limits, count, no_repeat)
            ]

        with keeping_freed_memory():
            yield from side_by_side(searched, batches, self._device)

    @cached_property
    def _endings(self) -> torch.Tensor:
        """1 for each output that ends a sentence. After a full stop, the end is all but certain."""
        codec, outputs = self.engine.codec, self._networks[0].outputs
        texts = {n: codec.decode([n], self.engine.target) for n in outputs.tolist()}
        return outputs.new_tensor([n == EOS or bool(_FULL_STOP.search(text)) for n, text in texts.items()])

    def fit_memory(self, lines: Sequence[str], pairs: Bitext) -> list[float]:
        first = self._networks[0]

        @torch.no_grad()
        def evidence(rows: list[int]) -> memory.Evidence:
            batch = pairs.take(np.array(rows))
            states = [network.states(batch) for network in self._networks]
            logits = [
                x @ network.shared.weight[network.outputs].T
                for x, network in zip(states, self._networks, strict=True)
            ]
            labels = first.output_index[torch.from_numpy(batch.target.ids).to(self._device)]
            return memory.evidence(
                self._entries([lines[row] for row in rows]),
                batch.target,
                states[0],
                search.mean_probabilities(logits),
                labels.clamp(max=len(first.outputs) - 1),
            )

        groups = like_lengths(pairs.target.lengths.tolist(), _FIT_TOKENS)
        with keeping_freed_memory():
            return memory.fit_weights(list(side_by_side(evidence, groups, self._device)))

    def _entries(self, lines: Sequence[str]) -> memory.Entries:
        """Keys are compared by cosine, for which half precision is exact enough."""
        with autocast(self._device, compute_type(self._device, self.engine.options.precision)):
            return self._store.entries(self._networks[0], lines)

    @staticmethod
    def _tokens(sentences: Sequence[Sequence[int]]) -> Tokens:
        packed = Tokens.pack(sentences, max(map(max, sentences)))
        return Tokens(packed.ids.astype("int64"), packed.offsets)
