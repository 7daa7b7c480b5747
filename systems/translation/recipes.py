"""Option values that suit a corpus, a device, an engine or a paper. docs/systems.md has the reasons."""

from systems.translation.options import TranslatorOptions

Recipe = dict[str, object]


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
_GPU: Recipe = {**_shape(256, 4, 1024, 6, 3), "batch_tokens": 4000, "learning_rate": 0.004}
_BASE: Recipe = _shape(512, 8, 2048, 6, 6)
_LARGE_CORPUS: Recipe = {"vocab_size": 16_000, "dropout": 0.1, "subword_sampling": 0.0, "weight_decay": 0.1}
_GPU_LARGE: Recipe = {**_BASE, "batch_tokens": 8000, "learning_rate": 0.002, "warmup_steps": 1000}
_TINY_PAIRS, _SMALL_PAIRS, _LARGE_PAIRS, _QUICK_MINUTES = 2_000, 8_000, 300_000, 4

# Plain Adam with nothing of ours added: what fairseq can do, and what the papers did.
PLAIN: Recipe = {
    "optimizer": "adam",
    "schedule": "inverse-sqrt",
    "average": 0.0,
    "subword_sampling": 0.0,
    "noise_ramp_epochs": 0,
}
_FAIRSEQ: Recipe = {**PLAIN, "learning_rate": 0.003, "dropout": 0.1, "weight_decay": 0.05}
_PAPER: Recipe = {
    **_BASE,
    **PLAIN,
    "warmup_steps": 4000,
    "weight_decay": 0.0,
    "max_epochs": None,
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
    "patience": 3,
    "length_penalty": 1.0,
}


def suited(asked: TranslatorOptions, pairs: int, device: str) -> Recipe:
    """The defaults for what the user asked for, on a corpus of this many pairs."""
    if asked.preset and asked.preset in PRESETS:
        return PRESETS[asked.preset]
    if asked.pretrained:
        return {**_FINE_TUNING, "learning_rate": 5e-4 if asked.lora_rank else 1e-4}
    recipe = dict(_LARGE_CORPUS) if pairs >= _LARGE_PAIRS else {}
    if pairs < _TINY_PAIRS:
        recipe |= _TINY
    elif pairs < _SMALL_PAIRS:
        recipe |= _QUICK
    elif device == "cuda":
        recipe |= _GPU_LARGE if pairs >= _LARGE_PAIRS else _GPU
    elif asked.max_minutes and asked.max_minutes < _QUICK_MINUTES:
        recipe |= _QUICK
    if asked.max_steps:
        recipe["max_epochs"] = None
    return recipe | _FAIRSEQ if asked.engine == "fairseq" else recipe


def for_pivot(asked: TranslatorOptions, pairs: int, device: str) -> Recipe:
    """Close languages differ mostly within words, so the pivot model's subwords are short."""
    recipe: Recipe = {**suited(asked, pairs, device), "vocab_size": 2000, "max_epochs": 20}
    if device == "cpu" and pairs >= _TINY_PAIRS:
        recipe |= {**_QUICK, "max_steps": None if asked.max_minutes else 5000}
    return recipe
