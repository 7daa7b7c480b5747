"""From an encoder's states to a score for each class."""

import torch
from torch import Tensor, nn

_GAIN = 10
"""The new layer has all to learn, so it moves this many times faster than the encoder."""
_LEAST_SPREAD = 0.1
"""As a share of its layer's mean, so that a unit which hardly varied in the sample is not blown up."""


class Head(nn.Linear):
    """One linear layer over the mean of the last `layers` layers' states.

    Several layers are first standardised, since a few outlying units would drown the rest.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, layers: int, width: int, classes: int) -> None:
        super().__init__(width, classes)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        self.register_buffer("centre", torch.zeros(layers, width), persistent=layers > 1)
        self.register_buffer("spread", torch.ones(layers, width), persistent=layers > 1)

    def standardise(self, sample: Tensor) -> None:
        """`sample` is [rows, layers, width]."""
        spread = sample.std(0, correction=0)
        self.centre = sample.mean(0)
        self.spread = spread.maximum(_LEAST_SPREAD * spread.mean(1, keepdim=True)).clamp(min=1e-3)

    def forward(self, states: Tensor) -> Tensor:
        """[rows, layers, width] -> [rows, classes]"""
        return _GAIN * super().forward(((states - self.centre) / self.spread).mean(1)).float()
