"""Finding the amount of noise that gives paraphrases a wanted similarity to their originals."""

from collections.abc import Callable

_LARGEST_SIGMA = 4.0
_HALVINGS = 6
_LEAST_COST = 0.02
"""In the paper, noise takes the cosine from a round trip's 0.90 to 0.88."""


def calibrate(similarity_at: Callable[[float], float], target: float) -> tuple[float, float]:
    """(sigma, the similarity without noise), by bisection.

    A weak translator is below the target before any noise. The noise may then cost what it does in the paper.
    """
    noiseless = similarity_at(0.0)
    goal, low, high = min(target, noiseless - _LEAST_COST), 0.0, _LARGEST_SIGMA
    for _ in range(_HALVINGS):
        sigma = (low + high) / 2
        low, high = (sigma, high) if similarity_at(sigma) > goal else (low, sigma)
    return (low + high) / 2, noiseless
