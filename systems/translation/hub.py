"""Loading transformers models and tokenizers, by hub name or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.core.errors import HarnessError


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().split("\n")[0]
        raise HarnessError(f"Cannot load '{name}' as a sequence-to-sequence model: {reason}") from None


def load_config(name: str) -> Any:
    from transformers import AutoConfig

    with _loading(name):
        config = AutoConfig.from_pretrained(name)
        if not config.is_encoder_decoder:
            raise ValueError(f"it is a {config.model_type} model, which has no encoder and decoder.")
    return config


def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    with _loading(name):
        return AutoTokenizer.from_pretrained(name)


def load_model(name: str) -> Any:
    """In fp32, whatever it was saved in: small updates vanish in half precision."""
    from transformers import AutoModelForSeq2SeqLM

    with _loading(name):
        return AutoModelForSeq2SeqLM.from_pretrained(name, dtype="float32")
