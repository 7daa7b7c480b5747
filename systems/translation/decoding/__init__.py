"""Turning a trained network into translations: beam search, sampling and the memory."""
