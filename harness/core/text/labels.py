"""Class labels that differ only in form: `Sport` and `sport`, `1` and `1.0`."""

import re
import unicodedata
from collections.abc import Iterable

HIDDEN = "-1"
"""What Hugging Face data sets write in place of a test row's label."""


def label_key(label: str) -> str:
    """Equal for labels that differ only in case, spacing, Unicode spelling or a number's format."""
    folded = unicodedata.normalize("NFKC", label).casefold().replace("i\u0307", "i")
    spaced = " ".join(folded.replace("_", " ").split()) or folded.strip()
    return re.sub(r"^\+?(-?)0*(\d+)(?:\.0+)?$", r"\1\2", spaced)


class LabelSet:
    """A task's labels, each in the form that the task uses."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._forms: dict[str, list[str]] = {}
        for label in sorted(set(labels)):
            for key in _keys(label):
                self._forms.setdefault(key, []).append(label)

    def __bool__(self) -> bool:
        return bool(self._forms)

    def __contains__(self, label: str) -> bool:
        return label in self._forms.get(label_key(label), ())

    def twins(self) -> list[list[str]]:
        """Groups of labels in the set that differ only in form."""
        return [forms for forms in self._forms.values() if len(forms) > 1]

    def standard(self, label: str) -> str:
        """The set's form of `label` if it has exactly one, and otherwise `label` itself."""
        forms = {form for key in _keys(label) for form in self._forms.get(key, ())}
        return forms.pop() if len(forms) == 1 else label


def _keys(label: str) -> set[str]:
    """A capital I is that of a dotless i in Turkish and Azerbaijani."""
    return {label_key(label), label_key(label.replace("I", "ı"))}
