"""BERT-flow (Li et al., 2020): an invertible map from sentence embeddings to a standard Gaussian.

As in Glow, a linear layer that is set from the data comes first. Additive couplings follow, each with
its own scaling.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from harness.core.progress import Progress
from systems.methods.end_sentence.options import FlowOptions
from systems.neural.embeddings import Vectors
from systems.neural.machine import flushing_denormals


class _Coupling(nn.Module):
    """Shifts one half of the coordinates by a function of the other, scales all, and swaps the halves."""

    def __init__(self, size: int, options: FlowOptions) -> None:
        super().__init__()
        self.half_size, hidden = size // 2, options.flow_hidden
        last = nn.Linear(hidden, size - self.half_size)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.shift = nn.Sequential(
            nn.Linear(self.half_size, hidden), nn.ReLU(), nn.Dropout(options.flow_dropout), last
        )
        self.log_scale = nn.Parameter(torch.zeros(size))

    def forward(self, x: Tensor) -> Tensor:
        kept, moved = x[:, : self.half_size], x[:, self.half_size :]
        return torch.cat([moved + self.shift(kept), kept], dim=1) * self.log_scale.exp()

    def inverse(self, z: Tensor) -> Tensor:
        z = z / self.log_scale.exp()
        moved, kept = z[:, : -self.half_size], z[:, -self.half_size :]
        return torch.cat([kept, moved - self.shift(kept)], dim=1)


class Flow(nn.Module):
    mean: Tensor
    whitening: Tensor

    def __init__(self, embeddings: Vectors, options: FlowOptions) -> None:
        from sklearn.covariance import ledoit_wolf

        super().__init__()
        # Shrinkage keeps the covariance invertible with fewer sentences than dimensions.
        variances, axes = np.linalg.eigh(ledoit_wolf(embeddings.astype(np.float64))[0])
        variances = variances.clip(1e-6 * variances.max() + 1e-12)
        self.whitening_log_determinant = float(-0.5 * np.log(variances).sum())
        self.register_buffer("mean", torch.from_numpy(embeddings.mean(0)))
        self.register_buffer("whitening", torch.from_numpy(axes / np.sqrt(variances) @ axes.T).float())
        self.couplings = [_Coupling(embeddings.shape[1], options) for _ in range(options.flow_layers)]
        self.layers = nn.Sequential(*self.couplings)

    def forward(self, x: Tensor) -> Tensor:
        z: Tensor = self.layers((x - self.mean) @ self.whitening)
        return z

    def inverse(self, z: Tensor) -> Tensor:
        for coupling in reversed(self.couplings):
            z = coupling.inverse(z)
        x: Tensor = torch.linalg.solve(self.whitening, z, left=False) + self.mean
        return x

    def loss(self, x: Tensor) -> Tensor:
        """The negative log-likelihood, in nats for each dimension."""
        log_determinant = self.whitening_log_determinant + sum(
            layer.log_scale.sum() for layer in self.couplings
        )
        loss: Tensor = 0.5 * (self(x).square().mean() + math.log(math.tau)) - log_determinant / x.shape[1]
        return loss


def fit_flow(embeddings: Vectors, options: FlowOptions, seed: int, progress: Progress) -> Flow:
    """By maximum likelihood. The flow is small enough for a CPU."""
    torch.manual_seed(seed)
    flow, x = Flow(embeddings, options), torch.from_numpy(embeddings)
    rate, decay = options.flow_learning_rate, options.flow_weight_decay
    optimizer = torch.optim.AdamW(flow.parameters(), rate, weight_decay=decay, fused=True)
    with flushing_denormals():
        for step in range(options.flow_steps):
            progress.update("Fitting the flow", step / options.flow_steps)
            optimizer.zero_grad()
            flow.loss(x[torch.randint(len(x), (options.flow_batch,))]).backward()
            optimizer.step()
    return flow.eval().requires_grad_(False)
