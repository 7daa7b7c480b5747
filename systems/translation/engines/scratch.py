"""The default engine: our own Transformer, trained from scratch."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from harness.core.data import Pairs
from harness.core.files import digest
from systems.neural.tokens import Bitext, Ints
from systems.translation.codec import Codec, prepare
from systems.translation.engines.base import Engine, Renew, Translation
from systems.translation.vocabulary import EOS, SPECIALS

if TYPE_CHECKING:
    from systems.translation.engines.search import Search


class ScratchEngine(Engine):
    def train(self, train: Sequence[Pairs], dev: Pairs, renew: Renew) -> None:
        codec, train_tokens, dev_tokens = prepare(train, dev, self.options, self.context)
        import torch

        from systems.neural.checkpoint import kept_data
        from systems.neural.loop import TrainingSet, fit
        from systems.translation.engines.export import export
        from systems.translation.network import Network

        train_tokens, dev_tokens = kept_data(self.context.checkpoint_dir) or (train_tokens, dev_tokens)
        halves = codec.vocabulary.halves()
        torch.manual_seed(self.context.seed)
        network = Network(self.options, halves, _outputs(halves, train_tokens, dev_tokens))
        limits = (self.options.max_tokens, digest(codec.vocabulary.pieces), self.options.batch_tokens)
        corpus = TrainingSet(train_tokens, dev_tokens, *limits, lambda n: codec.sources(renew(n)))
        fit(network, corpus, self.options, self.context)
        export(network.cpu(), codec.vocabulary, codec.prefix(self.target), self.context.model_dir)

    @cached_property
    def _codec(self) -> Codec:
        return Codec(self.context.model_dir, self.options)

    @cached_property
    def _search(self) -> "Search":
        from systems.translation.engines import search

        decoder = self.options.decoder
        if decoder == "ctranslate2" or (decoder == "auto" and self.context.device == "cpu"):
            return search.CTranslate2Search(self, self._codec.vocabulary)
        return search.TorchSearch(self)

    def lengths(self, lines: Sequence[str]) -> list[int]:
        return [len(ids) for ids in self._codec.encode(lines, self.source)]

    def translate(self, lines: Sequence[str], no_repeat: int) -> list[Translation]:
        sources = list(self._codec.encode(lines, self.source))
        outputs = self._search.run(sources, self._codec.prefix(self.target), no_repeat)
        return [Translation(self._codec.decode(ids, self.target), EOS not in ids) for ids in outputs]


def _outputs(halves: Ints, *corpora: Bitext) -> Ints:
    """The ids that the model may write: special ones, those in targets, and their halves."""
    wanted = np.arange(len(halves)) < len(SPECIALS)
    for corpus in corpora:
        for start in range(0, len(corpus.target.ids), 1 << 22):
            wanted[corpus.target.ids[start : start + (1 << 22)]] = True
    parts = halves[wanted]
    wanted[parts[parts >= 0]] = True
    return np.flatnonzero(wanted)
