"""Option values that suit a corpus, a device, an engine or a paper. docs/systems.md has the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import cast

from harness.core.data import Pairs
from systems.translation.options import TranslatorOptions

Recipe = dict[str, object]


@dataclass(frozen=True)
class Corpus:
    """What a recipe follows. Sizes are in characters, since words differ too much between languages."""

    pairs: int
    characters: int
    """Of both sides together."""
    dev_length: float
    """The mean length of a development source, as a multiple of a training source's."""

    @classmethod
    def of(cls, train: Sequence[Pairs], dev: Pairs) -> "Corpus":
        pairs = sum(map(len, train))
        sources = sum(len(line) for corpus in train for line in corpus.sources)
        targets = sum(len(line) for corpus in train for line in corpus.targets)
        dev_length = fmean(map(len, dev.sources)) * pairs / sources if dev and sources else 1.0
        return cls(pairs, sources + targets, dev_length)


def _shape(width: int, heads: int, feed_forward: int, encoder: int, decoder: int) -> Recipe:
    return {
        "width": width,
        "heads": heads,
        "feed_forward": feed_forward,
        "encoder_layers": encoder,
        "decoder_layers": decoder,
    }


_TINY: Recipe = {**_shape(64, 4, 256, 2, 2), "batch_tokens": 500, "learning_rate": 0.01}
_QUICK: Recipe = {**_shape(128, 4, 384, 3, 2), "batch_tokens": 1000, "learning_rate": 0.008}
_FEW_EPOCHS: Recipe = {"encoder_layers": 2, "dropout": 0.0, "subword_sampling": 0.0}
_GPU: Recipe = {**_shape(256, 4, 1024, 6, 3), "batch_tokens": 4000, "learning_rate": 0.004}
_BASE: Recipe = _shape(512, 8, 2048, 6, 6)
_LARGE_CORPUS: Recipe = {"vocab_size": 16_000, "dropout": 0.1, "subword_sampling": 0.0, "weight_decay": 0.1}
_GPU_LARGE: Recipe = {**_BASE, "batch_tokens": 8000, "learning_rate": 0.002, "warmup_steps": 1000}
_TINY_PAIRS, _LARGE_PAIRS, _QUICK_MINUTES = 2_000, 300_000, 6
_CHARACTERS_A_MINUTE = 1_000_000
"""A corpus with more than that for each minute of the budget is seen only a few times."""
_SMALL_CHARACTERS, _SMALL_EPOCHS = 2_500_000, 40
_CHARACTERS_A_SUBWORD, _FEWEST_SUBWORDS, _MOST_SUBWORDS = 200, 1_500, 8_000
_EPOCHS, _FULL_PAIRS, _FEWEST_EPOCHS = 60, 50_000, 10
"""A corpus of more pairs than that gets fewer epochs."""
_LONGER_DEV = 1.2
_LAST_PHASE_OF_SEVERAL = 0.4

# Plain Adam with nothing of ours added: what fairseq can do, and what the papers did.
PLAIN: Recipe = {
    "optimizer": "adam",
    "schedule": "inverse-sqrt",
    "average": 0.0,
    "subword_sampling": 0.0,
    "noise_ramp_epochs": 0,
    "join_pairs": 0.0,
    "aligned_embeddings": False,
}
_FAIRSEQ: Recipe = {
    **PLAIN,
    "learning_rate": 0.002,
    "warmup_steps": 800,
    "dropout": 0.1,
    "weight_decay": 0.05,
}
_FAIRSEQ_BRIEFLY: Recipe = {**_FAIRSEQ, "learning_rate": 0.003, "warmup_steps": 100}
_BRIEF_STEPS = 1_000
_PAPER: Recipe = {
    **_BASE,
    **PLAIN,
    "warmup_steps": 4000,
    "weight_decay": 0.0,
    "max_epochs": None,
    "last_phase": 0.0,
    "keep": "loss",
    "search": "beam",
    "memory": "off",
    "length_penalty": 1.0,
}
PRESETS: dict[str, Recipe] = {
    "word-noise": {
        **_PAPER,
        "subwords": "moses-bpe",
        "vocab_size": 16_000,
        "dropout": 0.2,
        "learning_rate": 5e-4,
        "clip_norm": 1.0,
        "batch_tokens": 8000,
        "patience": 5,
    },
    "end-sentence": {
        **_PAPER,
        "subwords": "unigram",
        "vocab_size": 20_000,
        "dropout": 0.1,
        "attention_dropout": 0.15,
        # Noam's schedule is the inverse square root, peaking at factor / sqrt(width * warm-up).
        "learning_rate": 0.2 / (512 * 4000) ** 0.5,
        "batch_sentences": 256,
    },
}
_FINE_TUNING: Recipe = {
    "optimizer": "adam",
    "average": 0.0,
    "weight_decay": 0.01,
    "max_epochs": 10,
}


def suited(asked: TranslatorOptions, corpus: Corpus, device: str) -> Recipe:
    """The defaults for what the user asked for, on this corpus."""
    if asked.preset and asked.preset in PRESETS:
        return PRESETS[asked.preset]
    stopping: Recipe = {"keep": "loss"} if "patience" in asked.model_fields_set else {}
    if asked.pretrained:
        return {**_FINE_TUNING, **stopping, "learning_rate": 5e-4 if asked.lora_rank else 1e-4}
    subwords = round(corpus.characters / _CHARACTERS_A_SUBWORD / 500) * 500
    minutes = asked.max_minutes or inf
    in_a_hurry = device != "cuda" and minutes < _QUICK_MINUTES
    recipe: Recipe = {
        **stopping,
        "vocab_size": min(max(subwords, _FEWEST_SUBWORDS), _MOST_SUBWORDS),
        "max_epochs": max(_FEWEST_EPOCHS, round(_EPOCHS * min(1, _FULL_PAIRS / max(corpus.pairs, 1)))),
        "join_pairs": 0.5 if corpus.dev_length > _LONGER_DEV else 0.0,
    }
    if corpus.pairs >= _LARGE_PAIRS:
        recipe |= _LARGE_CORPUS
    if corpus.pairs < _TINY_PAIRS:
        recipe |= _TINY
    elif corpus.characters < _SMALL_CHARACTERS:
        recipe |= {**_QUICK, "max_epochs": min(_SMALL_EPOCHS, cast(int, recipe["max_epochs"]))}
    elif device == "cuda":
        recipe |= _GPU_LARGE if corpus.pairs >= _LARGE_PAIRS else _GPU
    elif in_a_hurry:
        recipe |= {**_QUICK, "aligned_embeddings": True}
        if corpus.characters > minutes * _CHARACTERS_A_MINUTE:
            recipe |= _FEW_EPOCHS
    if asked.max_steps:
        recipe["max_epochs"] = None
    if asked.engine == "fairseq":
        is_brief = in_a_hurry or (asked.max_steps or inf) < _BRIEF_STEPS or corpus.pairs < _TINY_PAIRS
        recipe |= _FAIRSEQ_BRIEFLY if is_brief else _FAIRSEQ
    return recipe


def for_several(asked: TranslatorOptions, alone: Sequence[TranslatorOptions], pooled: Recipe) -> Recipe:
    """What changes when tasks share the model. `alone` is for each by itself, and `pooled` for all.

    The model's size follows all the data, but a language needs no more subwords than it would have alone:
    half of a task's.
    A last phase would give each task a copy of its own, which for a pretrained model is gigabytes.
    """
    if asked.preset in PRESETS:
        return {}
    if asked.pretrained:
        return {"last_phase": 0.0}
    subwords = round(fmean(options.vocab_size for options in alone) * (len(alone) + 1) / 2 / 500) * 500
    return {
        "last_phase": _LAST_PHASE_OF_SEVERAL,
        "vocab_size": min(subwords, cast(int, pooled["vocab_size"])),
    }


def for_pivot(asked: TranslatorOptions, corpus: Corpus, device: str) -> Recipe:
    """Close languages differ mostly within words, so the pivot model's subwords are short.

    It is decoded greedily and by sampling, so no search is tuned.
    """
    recipe: Recipe = {
        **suited(asked, corpus, device),
        "vocab_size": 2000,
        "max_epochs": 20,
        "noise_ramp_epochs": 20,
    }
    recipe |= {"keep": "loss", "join_pairs": 0.0, "last_phase": 0.0}
    recipe |= {"search": "beam", "memory": "off", "length_penalty": 1.0}
    if device == "cpu" and corpus.pairs >= _TINY_PAIRS:
        recipe |= {**_QUICK, "max_steps": None if asked.max_minutes else 5000}
    return recipe
