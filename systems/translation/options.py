"""The options of every translation system. `recipes` fits their defaults to a corpus, engine or paper."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from harness.core.plugin.component import COMMA_LIST, CONSENT, Options
from systems.neural.options import TrainingOptions

Paper = Literal["word-noise", "end-sentence"]


class DecodingOptions(Options):
    search: Literal["auto", "beam", "mbr"] = "auto"
    """mbr takes the sample that agrees best with the others, by chrF. auto chooses on development data."""
    memory: Literal["auto", "on", "off"] = "auto"
    """Decode with the nearest training pairs at hand. auto does so if development data gains."""
    samples: int = Field(32, ge=2, le=256)
    """Samples for each sentence, with search=mbr."""
    beam: int = Field(5, gt=0)
    """Beam size; 1 is greedy."""
    length_penalty: float | None = Field(None, ge=0)
    """Hypotheses are ranked by log-probability over length to this power. By default it is tuned."""


class TranslatorOptions(DecodingOptions, TrainingOptions):
    keep: Literal["last", "loss"] = "last"
    """The weights at the end of the schedule, or those with the lowest development loss."""
    batch_tokens: int = Field(1500, gt=0)
    """Target tokens in a batch, for each process."""
    engine: Literal["torch", "fairseq"] = "torch"
    """What trains a model from scratch."""
    preset: Paper | None = None
    """A paper's architecture, schedule and preprocessing."""
    subwords: Literal["bpe", "unigram", "moses-bpe"] = "bpe"
    """SentencePiece's two models, or NFKC, Moses tokenising, truecasing and subword-nmt."""
    vocab_size: int = Field(8000, gt=0)
    """A ceiling on the joint vocabulary; for moses-bpe, on the merges."""
    max_tokens: int = Field(256, ge=8, le=1024)
    """Longer training pairs are dropped, longer inputs split, longer outputs cut. All are counted."""
    width: int = Field(192, ge=4, multiple_of=2)
    """Size of embeddings and states."""
    heads: int = Field(4, gt=0)
    """Attention heads."""
    feed_forward: int = Field(512, gt=0)
    """Size of the feed-forward layers."""
    encoder_layers: int = Field(3, gt=0)
    """Depth of the encoder."""
    decoder_layers: int = Field(2, gt=0)
    """Depth of the decoder."""
    aligned_embeddings: bool = False
    """Start from embeddings that are counted from the pairs, not from random ones."""
    dropout: float = Field(0.2, ge=0, lt=1)
    """Dropout on embeddings and on each sublayer's output."""
    attention_dropout: float = Field(0.0, ge=0, lt=1)
    """Dropout on attention weights."""
    subword_sampling: float = Field(0.1, ge=0, lt=1)
    """Chance that a training token is split in two."""
    noise_ramp_epochs: int = Field(20, ge=0)
    """Epochs over which dropout and subword_sampling grow from zero."""
    join_pairs: float = Field(0.0, ge=0, le=1)
    """Chance that a batch's pairs are joined two by two, so that short sentences teach long ones."""
    last_phase: float = Field(0.2, ge=0, lt=1)
    """The share of the budget that goes last to the task's own real pairs, where there is other data too."""
    sampling_temperature: float = Field(2.0, ge=1)
    """With several tasks: 1 samples them by their sizes, and more evens them out."""
    train_on_dev: bool = False
    """Train on the development pairs too, for a final run. Its development scores are then not ranked."""
    decoder: Literal["auto", "ctranslate2", "torch", "transformers"] = "auto"
    """What does plain beam search with the torch engine's model. auto is CTranslate2 on a CPU, else torch."""
    pretrained: str | None = None
    """A transformers sequence-to-sequence model to fine-tune: a hub name or a folder."""
    lora_rank: int = Field(0, ge=0)
    """With pretrained: train LoRA adapters of this rank, not all weights."""
    language_codes: Annotated[str, COMMA_LIST] = ""
    """With pretrained: the model's code for a task language, as in as:bn_IN,mni:bn_IN."""
    add_languages: bool = False
    """With pretrained: add a token for each language that the model lacks."""
    trust_remote_code: Annotated[bool, CONSENT] = False
    """With pretrained: run the Python code that comes with the model."""
    fairseq_env: Annotated[str | None, CONSENT] = None
    """The environment that holds fairseq. By default, the one from `make fairseq`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        if self.pretrained and (self.engine == "fairseq" or self.preset in get_args(Paper)):
            raise ValueError(
                "pretrained brings its own model, so it cannot go with engine=fairseq or a preset"
            )
        if not self.pretrained and (self.lora_rank or self.language_codes or self.add_languages):
            raise ValueError("lora_rank, language_codes and add_languages need pretrained=NAME_OR_FOLDER")
        return self
