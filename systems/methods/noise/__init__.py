"""Noise on a related language, so that a model trained on it can read a low-resource one."""
