"""From sentences to token ids and back, for pretrained sequence-to-sequence models."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harness.core.data import Pairs
from harness.core.files import blocks
from harness.core.text.spelling import canonical
from systems.neural.tokens import Bitext, Tokens


def special_tokens(tokenizer: Any) -> set[str]:
    """Language tokens are among these, though each family keeps them in another place."""
    languages = getattr(tokenizer, "lang_token_to_id", ())
    return {*tokenizer.all_special_tokens, *tokenizer.get_added_vocab(), *languages}


class HubCodec:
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

    def decode(self, ids: Sequence[int], language: str) -> str:
        return str(self.tokenizer.decode(ids[len(self.prefix(language)) :], skip_special_tokens=True))

    def sources(self, corpora: Sequence[Pairs], size: int) -> Tokens:
        return Tokens.pack(
            (ids for pairs in corpora for ids in self.encode(pairs.sources, pairs.source)), size
        )

    def bitext(self, corpora: Sequence[Pairs], size: int) -> Bitext:
        targets = (
            ids for pairs in corpora for ids in self.encode(pairs.targets, pairs.target, "text_target")
        )
        return Bitext(self.sources(corpora, size), Tokens.pack(targets, size))
