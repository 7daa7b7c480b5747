"""The classifier that all neural classification systems share."""

from functools import cached_property
from typing import TYPE_CHECKING

from harness.core.data import TrainingData
from harness.core.errors import HarnessError
from harness.core.files import digest
from systems.classification.base import LabelSystem
from systems.classification.options import ClassifierOptions
from systems.neural import hub
from systems.neural.embeddings import unknown_rate

if TYPE_CHECKING:
    from systems.classification.network import Network


class Classifier(LabelSystem):
    """Fine-tunes a pretrained encoder.

    Subclass it and override `augment` to try a data method.
    """

    version = 1
    distributed = True
    model_options = ("pretrained", "pooling")
    Options = ClassifierOptions
    options: ClassifierOptions

    def check(self, data: TrainingData) -> None:
        super().check(data)
        name, source = str(self.context.start_dir or self.options.pretrained), self.context.source
        if not data.dev.labelled(source):
            raise HarnessError(
                "Early stopping needs labelled development rows. Add [[dev]] to the task file."
            )
        hub.load_config(name, seq2seq=False)
        texts = data.train.labelled(source).texts
        self.context.stats["unknown_source_rate"] = unknown_rate(name, "pretrained", source, texts)
        self.context.uses.append(hub.identity(name))

    def train(self, data: TrainingData) -> None:
        import torch

        from systems.classification.network import Network
        from systems.neural.loop import TrainingSet, fit
        from systems.neural.machine import device_of

        augmented, context, options = self.augment(data), self.context, self.options
        train, dev = (corpora.labelled(context.source) for corpora in (augmented.train, augmented.dev))
        context.progress.update(f"Loading {options.pretrained}")
        torch.manual_seed(context.seed)
        network = Network(
            str(context.start_dir or options.pretrained), sorted({*train.labels, *dev.labels}), options
        )
        has_head = context.start_dir is not None and network.load_head(context.start_dir)
        corpus = TrainingSet(
            network.rows(train),
            network.rows(dev),
            options.max_tokens,
            digest(network.tokenizer.get_vocab(), network.labels),
        )
        context.stats.update(train_rows=len(train), train_rows_cut=network.count_cut(train.texts))
        if options.pooling == "layers" and not has_head:
            network.to(device_of(context)).standardise(corpus.train.source)
        fit(network, corpus, options, context)
        network.save(context.model_dir)

    @cached_property
    def _network(self) -> "Network":
        from systems.classification.network import Network
        from systems.neural.machine import device_of

        return Network.load(self.context.model_dir, self.options).to(device_of(self.context)).eval()

    def predict(self, inputs: list[str]) -> list[str]:
        self.context.count("inputs_cut", self._network.count_cut(inputs))
        return self._network.classify(inputs)
