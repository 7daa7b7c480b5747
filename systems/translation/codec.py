"""From pairs of sentences to token arrays and back, for models trained from scratch."""

import math
import shutil
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.data import Corpora, Pairs
from harness.core.plugin.context import Context
from harness.core.spool import picked
from harness.core.text.spelling import canonical
from systems.neural.tokens import Bitext, Tokens, as_ids
from systems.translation.options import TranslatorOptions
from systems.translation.vocabulary import Vocabulary, tag

if TYPE_CHECKING:
    from systems.translation.moses import FirstMoses, Moses

_FILES = ("tokenizer.json", "tokenizer_config.json", "moses.json", "truecaser.en")
_VOCABULARY_PAIRS = 200_000
"""Beyond this many pairs, the vocabulary is learned on an even sample."""
_FAIRNESS = 0.3
"""With several tasks, a language's share of that sample goes with its size to this power."""


class Codec:
    """The text pipeline saved in a folder."""

    def __init__(self, folder: Path, options: TranslatorOptions) -> None:
        self.vocabulary = Vocabulary.load(folder)
        self._moses: Moses | FirstMoses | None = None
        if options.subwords == "moses-bpe":
            from systems.translation import moses

            self._moses = moses.load(folder)

    def prefix(self, language: str) -> list[int]:
        """What a target in this language starts with: its tag, if the model writes several languages."""
        return [self.vocabulary.ids[tag(language)]] if tag(language) in self.vocabulary.ids else []

    def encode(self, lines: Iterable[str], language: str) -> Iterator[list[int]]:
        return (ids.tolist() for ids in self._ids(lines, language))

    def _ids(self, lines: Iterable[str], language: str) -> Iterator["array[int]"]:
        moses = self._moses
        return self.vocabulary.encode((_cleaned(line, language, moses) for line in lines) if moses else lines)

    def decode(self, ids: Sequence[int], language: str) -> str:
        text = self.vocabulary.decode(ids)
        return self._moses.undo(text, language) if self._moses else text

    def sources(self, corpora: Sequence[Pairs]) -> Tokens:
        sentences = (ids for pairs in corpora for ids in self._ids(pairs.sources, pairs.source))
        return Tokens.pack(sentences, len(self.vocabulary))

    def bitext(self, corpora: Sequence[Pairs]) -> Bitext:
        targets = (
            prefix + ids
            for pairs in corpora
            for prefix in [as_ids(self.prefix(pairs.target))]
            for ids in self._ids(pairs.targets, pairs.target)
        )
        return Bitext(self.sources(corpora), Tokens.pack(targets, len(self.vocabulary)))


def prepare(
    train: Sequence[Pairs], dev: Sequence[Pairs], options: TranslatorOptions, context: Context
) -> tuple[Codec, Bitext, Bitext]:
    """Learn the vocabulary and encode both corpora, or find that done. The codec goes to `model_dir`.

    A run that has a checkpoint keeps the vocabulary that it began with, whatever the cache holds by now. One
    that starts from another run's model keeps that model's.
    """
    if context.start_dir:
        for name in _FILES:
            if (context.start_dir / name).exists():
                shutil.copyfile(context.start_dir / name, context.model_dir / name)
    if context.start_dir or any(context.checkpoint_dir.glob("checkpoint*.pt")):
        codec = Codec(context.model_dir, options)
        return codec, codec.bitext(train), codec.bitext(dev)

    def build(folder: Path) -> None:
        context.progress.update("Learning the vocabulary")
        (folder / "codec").mkdir()
        _learn(folder / "codec", train, options, _fair_sample(train) if len(dev) > 1 else _even_sample(train))
        context.progress.update("Encoding the corpus")
        codec = Codec(folder / "codec", options)
        codec.bitext(train).save(folder / "train")
        codec.bitext(dev).save(folder / "dev")

    directions = [(pairs.source, pairs.target) for pairs in (*train, *dev)]
    inputs = [Corpora([*train, *dev]).digest(), directions, len(dev), options.subwords, options.vocab_size]
    folder = context.stage("tokens", inputs, build)
    shutil.copytree(folder / "codec", context.model_dir, dirs_exist_ok=True)
    return Codec(folder / "codec", options), Bitext.load(folder / "train"), Bitext.load(folder / "dev")


def _even_sample(train: Sequence[Pairs]) -> list[tuple[str, str]]:
    """Lines, each with its language, as often as they are trained on."""
    share = min(
        1 / min(1, max(p.weight for p in train)), _VOCABULARY_PAIRS / sum(p.weight * len(p) for p in train)
    )
    return [
        (language, line)
        for pairs in train
        for language, lines in pairs.columns().items()
        for line in _resampled(lines, share * pairs.weight)
    ]


def _resampled(lines: Sequence[str], times: float) -> Sequence[str]:
    rows = [min(int(n / times), len(lines) - 1) for n in range(math.ceil(len(lines) * times))]
    return picked(lines, rows)


def _fair_sample(train: Sequence[Pairs]) -> list[tuple[str, str]]:
    """A small language's lines are repeated and a large one's thinned, so that each gets subwords."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    for pairs in train:
        for language, lines in pairs.columns().items():
            texts[language] |= dict.fromkeys(lines)
    sizes = {language: sum(map(len, text)) + 1 for language, text in texts.items()}
    characters = sum(sizes.values()) * min(1, 2 * _VOCABULARY_PAIRS / sum(map(len, texts.values())))
    whole, sample = sum(size**_FAIRNESS for size in sizes.values()), []
    for language, text in texts.items():
        times = characters * sizes[language] ** (_FAIRNESS - 1) / whole
        sample += [(language, line) for line in _resampled(list(text), times)]
    return sample


def _learn(
    folder: Path, train: Sequence[Pairs], options: TranslatorOptions, sample: Sequence[tuple[str, str]]
) -> None:
    preprocessing = None
    if options.subwords == "moses-bpe":
        from systems.translation import moses

        preprocessing = moses.Moses.learn(folder, sample, {pairs.target for pairs in train})
    lines = (_cleaned(line, language, preprocessing) for language, line in sample)
    targets = sorted({pairs.target for pairs in train})
    tags = [tag(language) for language in targets] if len(targets) > 1 else []
    Vocabulary.learn(lines, options.subwords, options.vocab_size, tags).save(folder)


def _cleaned(line: str, language: str, moses: "Moses | FirstMoses | None") -> str:
    return moses.apply(canonical(line), language) if moses else canonical(line)
