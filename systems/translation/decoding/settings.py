"""How a model decodes, once every `auto` is settled, and what a search gives."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from harness.core.files import write_json
from systems.translation.options import TranslatorOptions

MEMORY_FOLDER = "memory"
TOP_K = 10
"""Samples for minimum Bayes risk are drawn from this many of the likeliest tokens."""
_FILE = "decoding.json"
_LENGTH_PENALTY = 1.0


@dataclass(frozen=True)
class Decoding:
    search: Literal["beam", "mbr"] = "beam"
    length_penalty: float = _LENGTH_PENALTY
    memory: list[float] | None = None
    """The memory's weights, if it is on."""
    with_beam: bool = False
    """Whether minimum Bayes risk weighs the beam's hypotheses too.

    That suits a strong model, whose best hypothesis is often exact. A weak one's is short and empty.
    """
    end_penalty: float = 0.0
    """Taken off the log-probability of each token that ends a sentence, for a model that stops too soon."""
    n_best: bool = False
    """Whether an engine must give the whole beam with its scores, and not only the best hypothesis."""

    @property
    def temperature(self) -> float:
        return 0.6 if self.with_beam else 1.0

    @property
    def described(self) -> dict[str, object]:
        search = "mbr+beam" if self.search == "mbr" and self.with_beam else self.search
        return {
            "search": search,
            "memory": "on" if self.memory else "off",
            "length_penalty": self.length_penalty,
            **({"end_penalty": self.end_penalty} if self.end_penalty else {}),
        }

    @classmethod
    def untuned(cls, options: TranslatorOptions) -> "Decoding":
        penalty = _LENGTH_PENALTY if options.length_penalty is None else options.length_penalty
        return cls("mbr" if options.search == "mbr" else "beam", penalty)

    @classmethod
    def load(cls, folder: Path) -> "Decoding | None":
        return cls(**json.loads((folder / _FILE).read_bytes())) if (folder / _FILE).exists() else None

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, asdict(self))


class Hypothesis(NamedTuple):
    ids: list[int]
    """It begins with any language tag, and ends with EOS unless it was cut."""
    log_probability: float


class Translation(NamedTuple):
    text: str
    cut: bool
    """Whether decoding stopped at the length limit."""
    log_probability: float = 0.0
    tokens: int = 1

    def score(self, length_penalty: float) -> float:
        return float(self.log_probability / self.tokens**length_penalty)
