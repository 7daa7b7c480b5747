"""One form for each of a classification task's labels, and what to do about labels that training lacks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from harness.core.errors import FileError, listing
from harness.core.testset import TestSet
from harness.core.text.labels import HIDDEN, LabelSet, label_key
from harness.core.text.spelling import canonical

_BLIND = "If the labels are hidden, mark the test set as blind: delete its `label` line from the task file."


def label_set(declared: Sequence[str] | None, columns: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """The labels that the task declares, or else those of the (file, labels) `columns`, as first written.

    One file that writes a label in two cases may mean two classes, so that is the user's to settle.
    """
    forms: dict[str, str] = {}
    for file, labels in columns:
        if declared:
            _require_declared(file, labels, declared)
        elif twins := LabelSet(map(canonical, labels)).twins():
            _refuse_twins(file, twins)
        earlier = LabelSet(forms.values())
        for label, _ in Counter(filter(None, labels)).most_common():
            if earlier.standard(label) not in earlier:
                forms.setdefault(label_key(label), label)
    return sorted(set(declared or forms.values()))


def with_labels(test: TestSet, known: Sequence[str]) -> TestSet:
    """The test set with its labels in the form of the `known` ones. A hidden label is no reference."""
    usual = LabelSet(known)
    unseen = {
        label_key(label): label
        for lines in test.references
        for label in lines
        if usual.standard(label) not in usual
    }

    def standard(label: str) -> str:
        if (form := usual.standard(label)) in usual:
            return form
        return "" if known and label_key(label) == HIDDEN else unseen[label_key(label)]

    test = replace(test, references=[list(map(standard, lines)) for lines in test.references])
    test = test.without_blank_references()
    return replace(test, labels=sorted(set(known).union(*test.references)))


def require_some_seen(file: str, labels: Sequence[str], known: Sequence[str]) -> None:
    """Refuse labels that share none with training: every system would score 0."""
    given, usual = set(filter(None, labels)), LabelSet(known)
    if known and len(labels) > 1 and set(map(label_key, given)) == {HIDDEN} and HIDDEN in usual:
        raise FileError(file, f"every label is {HIDDEN}. {_BLIND}", code="label")
    if any(usual.standard(label) in usual for label in given) or not (
        known or set(map(label_key, given)) == {HIDDEN}
    ):
        return
    message = (
        f"none of its labels ({listing(sorted(given), 5)}) is a training label "
        f"({listing(known, 5) or 'none'}). {_BLIND}"
    )
    raise FileError(file, message, code="label")


def _refuse_twins(file: str, twins: Sequence[Sequence[str]]) -> None:
    for forms in twins:
        if len({re.sub(r"[\s_]|\.0+$", "", form) for form in forms}) > 1:
            first, second = forms[:2]
            message = (
                f"it has the labels '{first}' and '{second}'. List the classes in the task file, as in "
                f'labels = ["{first}", ...]: with one of the two if they are one class, and with both if not.'
            )
            raise FileError(file, message, code="label")


def _require_declared(file: str, labels: Sequence[str], declared: Sequence[str]) -> None:
    usual = LabelSet(declared)
    if strays := sorted(label for label in set(labels) if label and usual.standard(label) not in usual):
        message = f"'{strays[0]}' is not one of the task's labels: {listing(declared)}."
        raise FileError(file, message, code="label")
