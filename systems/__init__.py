"""The built-in systems, and the training code that they share."""

from systems.translation.options import TranslatorOptions
from systems.translation.translator import Translator

__all__ = ["Translator", "TranslatorOptions"]
