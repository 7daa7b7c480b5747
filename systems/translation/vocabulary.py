"""A joint subword vocabulary, learned by SentencePiece or subword-nmt and kept as a `tokenizer.json`.

Training, decoding and transformers' `AutoTokenizer` all read that one file, so they cannot disagree.
"""

import contextlib
import io
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from harness.core.files import blocks, write_json
from harness.core.text.by_word import coded
from harness.core.text.spelling import KHANDA_TA, OLD_KHANDA_TA, canonical
from systems.neural.tokens import Ints, as_ids

SPECIALS = ("<s>", "<pad>", "</s>", "<unk>")
BOS, PAD, EOS, UNK = range(4)
_WORD_END = "</w>"


def tag(language: str) -> str:
    return f"__{language}__"


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.ids: dict[str, int] = tokenizer.get_vocab()
        self.pieces = sorted(self.ids, key=self.ids.__getitem__)

    @classmethod
    def learn(cls, lines: Iterable[str], method: str, size: int, tags: Sequence[str]) -> "Vocabulary":
        """`size` is a ceiling, though every character of `lines` gets a place."""
        tokenizer = (
            _subword_nmt(list(lines), size) if method == "moses-bpe" else _sentencepiece(lines, method, size)
        )
        tokenizer.add_special_tokens([*SPECIALS, *tags])
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"$A {SPECIALS[EOS]}", special_tokens=[(SPECIALS[EOS], EOS)]
        )
        return cls(tokenizer)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")))

    def save(self, folder: Path) -> None:
        (folder / "tokenizer.json").write_text(self._tokenizer.to_str(), encoding="utf-8")
        roles = dict(zip(("bos_token", "pad_token", "eos_token", "unk_token"), SPECIALS, strict=True))
        inputs = ["input_ids", "attention_mask"]
        config = {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": inputs, **roles}
        write_json(folder / "tokenizer_config.json", config)

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, lines: Iterable[str]) -> Iterator["array[int]"]:
        """Each line's ids, ending with EOS. No piece spans a space, so each distinct word is cut up once."""
        end = as_ids([EOS]).tobytes()
        for data, offsets in coded(lines, self._cut):
            yield from (as_ids(data[start:stop] + end) for start, stop in pairwise(offsets.tolist()))

    def _cut(self, words: Iterable[str]) -> Iterator[bytes]:
        """Each word's ids. The tokenizer is twice as fast on a hundred words together as on each alone."""
        respelled = (
            map(canonical, words) if self._tokenizer.normalizer else map(" ".join, map(str.split, words))
        )
        tokenizer, texts = self._by_line, ["\n".join([*block, ""]) for block in blocks(respelled, 100)]
        line_end = tokenizer.token_to_id("\n")
        for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False):
            ids, start = as_ids(encoding.ids), 0
            for end in np.flatnonzero(np.asarray(ids) == line_end).tolist():
                yield ids[start:end].tobytes()
                start = end + 1

    @cached_property
    def _by_line(self) -> Tokenizer:
        """A copy that takes each line by itself, and writes a token for its end."""
        tokenizer = Tokenizer.from_str(self._tokenizer.to_str())
        tokenizer.encode_special_tokens = True  # A "</s>" in a user's text is text.
        tokenizer.add_tokens([AddedToken("\n", normalized=False)])
        return tokenizer

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(ids), skip_special_tokens=True))

    def halves(self) -> Ints:
        """[size, 2]: the two commonest pieces that make up each piece, or -1 where there are none."""
        table = np.full((len(self), 2), -1)
        whole = self._tokenizer.get_added_tokens_decoder()
        for piece, index in self.ids.items():
            if index not in whole and (ways := _splits(piece, self.ids)):
                table[index] = min(([self.ids[left], self.ids[right]] for left, right in ways), key=max)
        return table


def _splits(piece: str, known: dict[str, int]) -> list[tuple[str, str]]:
    if piece.startswith("<0x") or piece in SPECIALS:
        return []
    cuts = ((piece[:at], piece[at:]) for at in range(1, len(piece.removesuffix(_WORD_END))))
    return [(left, right) for left, right in cuts if left in known and right in known]


def _sentencepiece(lines: Iterable[str], method: str, size: int) -> Tokenizer:
    import sentencepiece

    if method == "bpe":  # It needs only each word's count, which takes far less memory than the text.
        words = Counter(chain.from_iterable(map(str.split, lines)))
        rows, alphabet = [f"{word}\t{count}" for word, count in words.items()], set(" ").union(*words)
    else:
        alphabet = set().union(*(rows := list(lines)))
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(rows),
        input_format="tsv" if method == "bpe" else "text",
        model_writer=trained,
        model_type=method,
        vocab_size=max(size, len(SPECIALS) + 256 + len(alphabet) + 1),
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,  # Letters unseen in training become bytes, not <unk>.
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        bos_id=BOS,
        pad_id=PAD,
        eos_id=EOS,
        unk_id=UNK,
        num_threads=4,  # Fixed, since the unigram model depends on it.
        minloglevel=2,
    )
    model = sentencepiece.SentencePieceProcessor(model_proto=trained.getvalue())
    ids = {model.id_to_piece(index): index for index in range(len(model))}
    if method == "unigram":
        scored = [(piece, model.get_score(index)) for piece, index in ids.items()]
        tokenizer = Tokenizer(models.Unigram(scored, unk_id=UNK, byte_fallback=True))
    else:
        merges = [split for piece in ids for split in _splits(piece, ids)]
        tokenizer = Tokenizer(models.BPE(ids, merges, unk_token=SPECIALS[UNK], byte_fallback=True))
    # `spelling.canonical` again, for those who use the saved tokenizer by itself.
    respell = [normalizers.Replace(OLD_KHANDA_TA, KHANDA_TA), normalizers.Replace(Regex(r"\s+"), " ")]
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), *respell, normalizers.Strip()])
    # A cut after each "<" keeps text such as "<s>" from matching a special piece.
    cuts = [pre_tokenizers.Metaspace(), pre_tokenizers.Split("<", "merged_with_previous")]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(cuts)
    tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
    return tokenizer


def _subword_nmt(lines: Sequence[str], merges: int) -> Tokenizer:
    from subword_nmt.learn_bpe import learn_bpe

    codes = io.StringIO()
    with contextlib.redirect_stderr(io.StringIO()):
        learn_bpe(io.StringIO("\n".join(lines)), codes, merges)
    pairs = [line.partition(" ")[::2] for line in codes.getvalue().split("\n")[1:-1]]
    letters = [letter + end for letter in sorted(set().union(*lines) - {" "}) for end in ("", _WORD_END)]
    pieces = dict.fromkeys([*SPECIALS, *letters, *("".join(pair) for pair in pairs)])
    ids = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(ids, pairs, unk_token=SPECIALS[UNK], end_of_word_suffix=_WORD_END))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.decoder = decoders.BPEDecoder(_WORD_END)
    return tokenizer
