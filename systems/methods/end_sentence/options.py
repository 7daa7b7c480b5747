"""The options of end-sentence generation."""

from typing import Literal

from pydantic import Field

from harness.core.plugin.component import Options
from systems.methods.weighing import WeightOptions


class FlowOptions(Options):
    """The defaults are the paper's Table 1."""

    flow_layers: int = Field(2, gt=0)
    """Coupling layers in the flow."""
    flow_hidden: int = Field(768, gt=0)
    """Hidden size of each coupling layer."""
    flow_dropout: float = Field(0.1, ge=0, lt=1)
    """Dropout on those hidden states."""
    flow_steps: int = Field(10_000, ge=0)
    """Updates of the flow, by AdamW."""
    flow_batch: int = Field(64, gt=0)
    """Embeddings in a batch."""
    flow_learning_rate: float = Field(1e-5, gt=0)
    """The flow's constant learning rate."""
    flow_weight_decay: float = Field(0.01, ge=0)
    """The flow's decoupled weight decay."""


class Vec2SeqOptions(Options):
    vec2seq_width: int = Field(256, gt=0, multiple_of=8)
    """Size of a decoder's states."""
    vec2seq_layers: int = Field(2, gt=0)
    """Depth of a decoder."""
    vec2seq_vocab_size: int = Field(4000, gt=0)
    """A ceiling on a decoder's vocabulary."""
    vec2seq_epochs: float = Field(6, gt=0)
    """A decoder's passes over its language's sentences."""
    vec2seq_noise: float = Field(0.3, ge=0)
    """Standard deviation of the noise on vectors in training, which prepares a decoder for unseen ones."""


class VectorOptions(Vec2SeqOptions, FlowOptions):
    encoder: str = "sentence-transformers/distiluse-base-multilingual-cased-v2"
    """The sentence encoder: a hub name or a folder."""


class EndSentenceOptions(VectorOptions, WeightOptions):
    writer: Literal["edit", "vec2seq"] = "edit"
    """An end is an edit of its middle sentence, or is decoded from its vector as in the paper."""
    ends: int = Field(20, ge=1, le=100)
    """Edits of each pair. An epoch takes two of them, times `weight`."""
    formula: Literal["renormalised", "plain"] = "renormalised"
    """The paper's equation 1, or 2m - s as it is."""
    filter: Literal["adequacy", "form", "none"] = "form"
    """form drops malformed pairs. adequacy also drops poor translations. none is the paper's recipe."""
    adequacy_quantile: float = Field(0.8, ge=0, le=1)
    """A new pair must score above this share of real held-out pairs."""
    tag_synthetic: bool = False
    """Start the source of each new pair with a mark, so that the model can tell it from a real one."""
    generation_seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the edits, flows and decoders. It is not the run's seed, so that runs share their new pairs."""
