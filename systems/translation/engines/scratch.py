"""The default engine: our own Transformer, trained from scratch."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from harness.core.data import Pairs
from harness.core.files import digest, digest_file
from systems.neural.tokens import Bitext, Ints
from systems.translation.codec import Codec, prepare
from systems.translation.decoding.settings import MEMORY_FOLDER, Decoding, Translation
from systems.translation.engines.base import Engine, Renew, row_weights
from systems.translation.engines.search import CTranslate2Search, Search, TransformersSearch
from systems.translation.vocabulary import EOS, SPECIALS

if TYPE_CHECKING:
    from systems.translation.engines.network_search import NetworkSearch


class ScratchEngine(Engine):
    members: Sequence[Engine] = ()
    """The engines whose networks are averaged, if this one stands for an ensemble."""

    @property
    def samples_cheaply(self) -> bool:
        return True

    @property
    def delays_ends(self) -> bool:
        return True

    @property
    def has_memory(self) -> bool:
        return ((self.members or [self])[0].context.model_dir / MEMORY_FOLDER).is_dir()

    @property
    def output_space(self) -> str:
        """Equal for models whose predictions can be averaged."""
        names = ("tokenizer.json", "moses.json", "ctranslate2/target_vocabulary.json")
        files = [self.context.model_dir / name for name in names]
        return digest([digest_file(file) for file in files if file.exists()], self.options.max_tokens)

    def check(self, train: Sequence[Pairs]) -> None:
        """Whatever the options allow can be done."""

    def train(self, train: Sequence[Pairs], dev: Sequence[Pairs], renew: Renew) -> None:
        codec, train_tokens, dev_tokens = prepare(train, dev, self.options, self.context)
        import torch

        from systems.neural.checkpoint import kept_data
        from systems.neural.loop import TrainingSet, fit
        from systems.translation.engines.export import export, load_weights
        from systems.translation.network import Network

        if kept := kept_data(self.context.checkpoint_dir):
            train_tokens, dev_tokens = kept.train, kept.dev
        options, halves, prefix = self.options, codec.vocabulary.halves(), codec.prefix(self.target)
        weights = row_weights(train)
        torch.manual_seed(self.context.seed)
        network = Network(options, halves, _outputs(halves, train_tokens, dev_tokens), tagged=bool(prefix))
        if self.context.start_dir:
            load_weights(network, self.context.start_dir)
        elif options.aligned_embeddings and not kept:
            from systems.translation.embeddings import aligned

            rows = train_tokens.rows_within(options.max_tokens)
            if len(rows := rows if weights is None else rows[weights[-1, rows] > 0]):
                table = network.shared.weight.detach()
                table.copy_(torch.from_numpy(aligned(table.numpy(), train_tokens, rows)))
        limits = (options.max_tokens, digest(codec.vocabulary.pieces), options.batch_tokens)
        fit(
            network,
            TrainingSet(train_tokens, dev_tokens, *limits, lambda n: codec.sources(renew(n)), weights),
            options,
            self.context,
        )
        export(network.cpu(), codec.vocabulary, prefix, self.context.model_dir)

    def keep_memory(self, train: Sequence[Pairs]) -> None:
        from systems.translation.decoding.memory import Store

        corpora = [pairs for pairs in train if pairs.target == self.target]
        lines, tokens = [line for pairs in corpora for line in pairs.sources], self.codec.bitext(corpora)
        if len(rows := tokens.rows_within(self.options.max_tokens)):
            kept = tokens if len(rows) == len(tokens) else tokens.take(rows)
            Store(self.context.model_dir).write([lines[row] for row in rows], kept)

    def fit_memory(self, dev: Pairs) -> list[float]:
        return self._network_search.fit_memory(dev.sources, self.codec.bitext([dev]))

    def translate(
        self, lines: Sequence[str], decoding: Decoding, no_repeat: int = 0
    ) -> list[list[Translation]]:
        codec = self.codec
        is_plain = decoding.search == "beam" and not (decoding.memory or decoding.end_penalty or self.members)
        search = self._plain_search if is_plain else self._network_search
        found = search.run(lines, list(codec.encode(lines, self.source)), self.prefix, decoding, no_repeat)
        return [
            [
                Translation(codec.decode(ids, self.target), EOS not in ids, score, len(ids))
                for ids, score in hypotheses
            ]
            for hypotheses in found
        ]

    @cached_property
    def codec(self) -> Codec:
        first = (self.members or [self])[0]
        return Codec(first.context.model_dir, first.options)

    @cached_property
    def _plain_search(self) -> Search:
        decoder = self.options.decoder
        if decoder == "ctranslate2" or (decoder == "auto" and self.context.device == "cpu"):
            return CTranslate2Search(self, self.codec.vocabulary)
        return TransformersSearch(self) if decoder == "transformers" else self._network_search

    @cached_property
    def _network_search(self) -> "NetworkSearch":
        from systems.translation.engines.network_search import NetworkSearch

        return NetworkSearch(self, self.members or [self])


def _outputs(halves: Ints, *corpora: Bitext) -> Ints:
    """The ids that the model may write: special ones, those in targets, and their halves."""
    wanted = np.arange(len(halves)) < len(SPECIALS)
    for corpus in corpora:
        for start in range(0, len(corpus.target.ids), 1 << 22):
            wanted[corpus.target.ids[start : start + (1 << 22)]] = True
    parts = halves[wanted]
    wanted[parts[parts >= 0]] = True
    return np.flatnonzero(wanted)
