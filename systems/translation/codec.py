"""From pairs of sentences to token arrays and back, for models trained from scratch."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.data import Corpora, Pairs
from harness.core.plugin.context import Context
from harness.core.text.spelling import canonical
from systems.neural.tokens import Bitext, Tokens
from systems.translation.options import TranslatorOptions
from systems.translation.vocabulary import Vocabulary, tag

if TYPE_CHECKING:
    from systems.translation.moses import FirstMoses, Moses

_FILES = ("tokenizer.json", "tokenizer_config.json", "moses.json", "truecaser.en")
_VOCABULARY_PAIRS = 200_000
"""Beyond this many pairs, the vocabulary is learned on an even sample."""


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
        return self.vocabulary.encode(_cleaned(line, language, self._moses) for line in lines)

    def decode(self, ids: Sequence[int], language: str) -> str:
        text = self.vocabulary.decode(ids)
        return self._moses.undo(text, language) if self._moses else text

    def sources(self, corpora: Sequence[Pairs]) -> Tokens:
        sentences = (ids for pairs in corpora for ids in self.encode(pairs.sources, pairs.source))
        return Tokens.pack(sentences, len(self.vocabulary))

    def bitext(self, corpora: Sequence[Pairs]) -> Bitext:
        targets = (
            prefix + ids
            for pairs in corpora
            for prefix in [self.prefix(pairs.target)]
            for ids in self.encode(pairs.targets, pairs.target)
        )
        return Bitext(self.sources(corpora), Tokens.pack(targets, len(self.vocabulary)))


def prepare(
    train: Sequence[Pairs], dev: Pairs, options: TranslatorOptions, context: Context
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
        return codec, codec.bitext(train), codec.bitext([dev])

    def build(folder: Path) -> None:
        context.progress.update("Learning the vocabulary")
        (folder / "codec").mkdir()
        _learn(folder / "codec", train, options)
        context.progress.update("Encoding the corpus")
        codec = Codec(folder / "codec", options)
        codec.bitext(train).save(folder / "train")
        codec.bitext([dev]).save(folder / "dev")

    inputs = [Corpora([*train, dev]).digest(), dev.source, dev.target, options.subwords, options.vocab_size]
    folder = context.stage("tokens", inputs, build)
    shutil.copytree(folder / "codec", context.model_dir, dirs_exist_ok=True)
    return Codec(folder / "codec", options), Bitext.load(folder / "train"), Bitext.load(folder / "dev")


def _learn(folder: Path, train: Sequence[Pairs], options: TranslatorOptions) -> None:
    stride = -(-sum(map(len, train)) // _VOCABULARY_PAIRS)
    sample = [
        (language, line)
        for pairs in train
        for language, lines in pairs.columns().items()
        for line in lines[::stride]
    ]
    preprocessing = None
    if options.subwords == "moses-bpe":
        from systems.translation import moses

        preprocessing = moses.Moses.learn(folder, sample, {pairs.target for pairs in train})
    lines = [_cleaned(line, language, preprocessing) for language, line in sample]
    targets = sorted({pairs.target for pairs in train})
    tags = [tag(language) for language in targets] if len(targets) > 1 else []
    Vocabulary.learn(lines, options.subwords, options.vocab_size, tags).save(folder)


def _cleaned(line: str, language: str, moses: "Moses | FirstMoses | None") -> str:
    return moses.apply(canonical(line), language) if moses else canonical(line)
