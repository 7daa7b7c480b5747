"""The shared translator on the task's data as it is."""

from systems.translation.translator import Translator


class Baseline(Translator):
    """A Transformer trained on the task's pairs and the related language's."""

    version = 1
