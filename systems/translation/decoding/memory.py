"""Nearest-neighbour decoding (Khandelwal et al., 2021) over a few retrieved pairs (Dai et al., 2023).

Each target token of the training pairs nearest to a source is an entry. At each step, one softmax divides
the probability between the entries, each of which gives its share to its own token, and the model.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harness.core.files import write_json
from harness.core.text.retrieval import Index
from systems.neural.tokens import Bitext, Tokens, positions
from systems.translation.decoding.settings import MEMORY_FOLDER
from systems.translation.network import Network
from systems.translation.vocabulary import EOS

PAIRS = 12
HISTORY = 4
"""How many of the tokens before an entry are compared with those that were just written."""
FIRST_WEIGHTS = [12.0, 4.0, 0.5, 0.0, 0.0, 16.0]
"""Where fitting starts. One for each of `Entries.features`, then the model's score."""
_ABSENT = -1e4
_PRIOR = 1.0
"""The pull of the first weights, in nats for each unit squared. It matters only on a few sentences."""


class Store:
    """The training pairs as tokens, and an index of their sources."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / MEMORY_FOLDER

    def write(self, sources: Sequence[str], pairs: Bitext) -> None:
        self._folder.mkdir(exist_ok=True)
        Index.of(sources).save(self._folder)
        pairs.save(self._folder / "pairs")
        write_json(self._folder / "sources.json", sources)

    @cached_property
    def _loaded(self) -> tuple[Index, list[str], Bitext]:
        sources = json.loads((self._folder / "sources.json").read_bytes())
        return Index.load(self._folder), sources, Bitext.load(self._folder / "pairs")

    def entries(self, network: Network, lines: Sequence[str]) -> "Entries":
        index, sources, pairs = self._loaded
        found = index.nearest(lines, sources, PAIRS)
        neighbours = [neighbour for nearest in found for neighbour in nearest]
        # With no neighbour at all, one pair is read so that the shapes hold. No sentence gets it.
        batch = pairs.take(np.array([neighbour.row for neighbour in neighbours] or [0]))
        lengths, device = batch.target.lengths, network.outputs.device
        owners = np.repeat(np.arange(len(lines)), list(map(len, found)))
        sizes = np.bincount(owners, lengths[: len(owners)], len(lines)).astype(np.int64)
        columns = np.arange(max(sizes.max(), 1))
        real = columns < sizes[:, None]
        places = torch.from_numpy(np.where(real, (np.cumsum(sizes) - sizes)[:, None] + columns, 0)).to(device)
        similarity = np.repeat([neighbour.similarity for neighbour in neighbours] or [0.0], lengths)
        values = network.output_index[torch.from_numpy(batch.target.ids).to(device)][places]
        writable = values < len(network.outputs)
        return Entries(
            functional.normalize(network.states_by_length(batch), dim=1)[places],
            values.where(writable, EOS),
            histories(batch.target).to(device)[places],
            torch.from_numpy(similarity).float().to(device)[places],
            torch.from_numpy(real).to(device) & writable,
        )


def histories(targets: Tokens) -> Tensor:
    """[tokens, HISTORY]: the tokens before each, the latest first. Before a sentence's start is EOS."""
    places, back = positions(targets.lengths)[:, None], np.arange(1, HISTORY + 1)
    earlier = targets.ids[np.maximum(np.arange(len(places))[:, None] - back, 0)]
    return torch.from_numpy(np.where(places >= back, earlier, EOS))


@dataclass(frozen=True)
class Entries:
    """Each is [sentences, entries, ...]."""

    keys: Tensor
    """The decoder's state before the token, at length 1."""
    values: Tensor
    """The token, as an index of the network's outputs."""
    histories: Tensor
    similarity: Tensor
    """Of the entry's source to the sentence."""
    real: Tensor

    def take(self, sentences: Tensor) -> "Entries":
        return Entries(*(getattr(self, field.name)[sentences] for field in fields(self)))

    def features(self, states: Tensor, history: Tensor, model: Tensor) -> list[Tensor]:
        """Each is [sentences, hypotheses, entries]. `model` has a probability for each output."""
        cosine = functional.normalize(states, dim=2) @ self.keys.mT
        agrees, run = torch.ones_like(cosine, dtype=torch.bool), torch.zeros_like(cosine)
        for back in range(HISTORY):
            agrees &= history[:, :, back, None] == self.histories[:, None, :, back]
            run += agrees
        likelihood = model.gather(2, self.values[:, None].expand_as(cosine)).clamp(min=1e-9).log()
        similarity = self.similarity[:, None].expand_as(cosine)
        return [cosine, similarity, run, run * similarity, likelihood]

    def mixed(self, weights: Sequence[float], states: Tensor, history: Tensor, model: Tensor) -> Tensor:
        """The model's probabilities with the entries' mixed in."""
        shares = _shares(
            torch.tensor(weights).to(model), self.features(states, history, model), self.real[:, None]
        )
        values = self.values[:, None].expand(-1, model.shape[1], -1)
        return (model * shares[..., -1:]).scatter_add_(2, values, shares[..., :-1])


def _shares(weights: Tensor, features: Sequence[Tensor], real: Tensor) -> Tensor:
    """[..., entries + 1]: each entry's share of the probability, and last the model's."""
    scores = torch.zeros_like(features[0])
    for weight, feature in zip(weights, features, strict=False):
        scores = scores + weight * feature
    scores = scores.masked_fill(~real, _ABSENT)
    return torch.cat([scores, weights[-1].expand(*scores.shape[:-1], 1)], dim=-1).softmax(-1)


@dataclass(frozen=True)
class Evidence:
    """Development tokens, each with the entries whose states are nearest to its own."""

    features: Tensor
    """[features, tokens, entries]"""
    real: Tensor
    right: Tensor
    """Whether the entry has the reference's token."""
    model: Tensor
    """[tokens]: the model's probability of that token."""


def evidence(
    entries: Entries, targets: Tokens, states: Tensor, model: Tensor, labels: Tensor, most: int = 64
) -> Evidence:
    """`states`, `model` and `labels` are packed: a row for each token of `targets`."""
    real = torch.from_numpy(np.arange(targets.lengths.max()) < targets.lengths[:, None]).to(states.device)
    places = torch.from_numpy(Tokens(np.arange(len(labels)), targets.offsets).padded(0)).to(states.device)
    features = torch.stack(
        entries.features(states[places], histories(targets).to(labels)[places], model[places])
    )[:, real]
    owners = real.nonzero()[:, 0]
    present, right = entries.real[owners], entries.values[owners] == labels[:, None]
    spare = max(0, most - present.shape[1])
    features, present, right = (functional.pad(x, (0, spare)) for x in (features, present, right))
    kept = _shares(torch.tensor(FIRST_WEIGHTS).to(model), list(features), present)[:, :-1].topk(most).indices
    return Evidence(
        features.gather(2, kept.expand(len(features), -1, -1)),
        present.gather(1, kept),
        right.gather(1, kept),
        model.gather(1, labels[:, None])[:, 0],
    )


def fit_weights(batches: Sequence[Evidence]) -> list[float]:
    """Those under which the development references are likeliest."""
    features = list(torch.cat([batch.features for batch in batches], dim=1))
    real, right, model = (
        torch.cat([getattr(batch, name) for batch in batches]) for name in ("real", "right", "model")
    )
    first = torch.tensor(FIRST_WEIGHTS).to(model)
    weights = first.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        shares = _shares(weights, features, real)
        likelihood = (shares[:, :-1] * right).sum(1) + shares[:, -1] * model
        value = (
            _PRIOR * (weights - first).square().sum() / 2 - likelihood.clamp(min=1e-12).log().sum()
        ) / len(model)
        value.backward()
        return value

    with torch.enable_grad():
        optimizer.step(loss)
    return [round(weight, 3) for weight in weights.tolist()]
