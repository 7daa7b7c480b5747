"""`harness task new`: the text of a task file, from the user's files."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from harness.core.errors import FileError, UsageError, listing
from harness.core.files import write_text
from harness.core.readers import tables
from harness.core.readers.lines import require_file, suffix_of
from harness.core.task import load_task
from harness.core.testset import LABEL
from harness.core.text.languages import language_name
from harness.tasks.load import load_data
from submissions.formats import format_of, names_its_parts

_ADVICE = {
    "translation": """\
# Optional settings, with their defaults:
# rank_by = "chrf"
# tokenize = "auto"     # BLEU's tokeniser, which follows the target's script. Or 13a, intl, char, zh, ...
# normalize = "none"    # or nfc: score with one Unicode spelling
""",
    "classification": """\
# Optional settings, with their defaults:
# rank_by = "accuracy"
""",
}
_COMMENTS = {
    "train": "# Training data. Two languages are aligned pairs; one is monolingual text.",
    "dev": "# Development data, for tuning and for choosing between systems.",
    "test": "# A test set. Without references, a submission is written but not scored.",
}


@dataclass(frozen=True)
class Draft:
    name: str
    source: str
    target: str | None
    related: str | None
    corpora: Mapping[str, Sequence[str]]
    """For train, dev and test: corpora, each as `FILE` or `FILE,FILE`, where a file may be `LANG=FILE`."""
    columns: Mapping[str, str]
    header: bool | None = None
    ask: Callable[[str, str], str] | None = None
    """Given a question and the flag that would settle it, gets the user's answer."""

    @property
    def keys(self) -> list[str]:
        return [self.source, self.target or LABEL, *filter(None, [self.related])]


def write_task(draft: Draft, path: Path) -> None:
    """The file appears only if all that it names can be read."""
    if path.exists():
        raise FileError(path, "it exists already. Choose another name with -o.")
    with trial_file(path, _text(draft, path.resolve().parent)) as trial:
        load_data(load_task(trial))
        trial.replace(path)


@contextmanager
def trial_file(path: Path, text: str) -> Iterator[Path]:
    """A hidden task file beside `path`, where its relative paths mean the same."""
    trial = path.with_name(f".{os.urandom(6).hex()}.toml")
    try:
        write_text(trial, text)
        yield trial
    finally:
        trial.unlink(missing_ok=True)


def opening(name: str, source: str, target: str | None, related: str | None = None) -> str:
    """A task file with no corpus yet."""
    kind = "translation" if target else "classification"
    head = {"name": name, "kind": kind, "source": source, "target": target, "related": related}
    return f"# Paths are relative to this file.\n{_assignments(head)}\n{_ADVICE[kind]}"


def _text(draft: Draft, home: Path) -> str:
    blocks = [opening(draft.name, draft.source, draft.target, draft.related)]
    for part, corpora in draft.corpora.items():
        names: list[str] = []
        for corpus in corpora:
            values = _corpus(draft, corpus, home, is_test=part == "test")
            name = Path(str(next(iter(values.values())))).name.split(".")[0]
            names.append(name if name not in (*names, "dev", "") else f"{name}{len(names) + 1}")
            header = f"[test.{tomlkit.key(names[-1]).as_string()}]" if part == "test" else f"[[{part}]]"
            comment = f"{_COMMENTS[part]}\n" if len(names) == 1 else ""
            blocks.append(f"{comment}{header}\n{_assignments(values)}")
        if part == "dev" and not corpora and draft.corpora["train"]:
            blocks.append("# There is no [[dev]], so a slice of the training data is held out.\n")
    return "\n".join(blocks)


def _corpus(draft: Draft, corpus: str, home: Path, is_test: bool) -> dict[str, object]:
    values: dict[str, object] = {}
    items = [corpus] if Path(corpus).exists() else corpus.split(",")
    for position, item in enumerate(items):
        key, _, rest = item.partition("=")
        path = Path(rest if key in draft.keys and rest else item)
        require_file(path)
        relative = os.path.relpath(path.resolve(), home)
        if suffix_of(path) in tables.SUFFIXES or format_of(path) == "xml":
            return {"file": relative, **_columns(draft, path, is_test)}
        if not (key in draft.keys and rest):
            stated = [suffix[1:] for suffix in path.suffixes if suffix[1:] in draft.keys]
            if not stated and len(items) == 1 and not is_test:
                raise UsageError(f"Say which language {path} is in, as in {draft.source}={path}")
            key = stated[-1] if stated else draft.keys[min(position, 1)]
        if key in values:
            raise UsageError(f"Two files of '{corpus}' are in {key}. Say which is which, as in {key}=FILE.")
        values[key] = relative
    return values


def _columns(draft: Draft, path: Path, is_test: bool) -> dict[str, object]:
    if names_its_parts(path):
        return {}
    found: dict[str, object] = {}
    for key in draft.keys[: 2 if is_test else 3]:
        given = draft.columns.get(key, "")
        usual = [key, language_name(key), *(["text"] if key == draft.source and not draft.target else [])]
        options: list[str | int] = [int(given)] if given.isdecimal() else [*filter(None, [given, *usual])]
        column = next((name for name in options if tables.has_column(path, name)), None)
        if column and len(found) < 2:
            found[key] = column
    for key in draft.keys[: 1 if is_test else 2]:
        if key not in found and len(found) < 2:
            answer = _ask_column(draft, key, path)
            found[key] = int(answer) if answer.isdecimal() else answer
    if draft.header is not None:
        found["header"] = draft.header
    if is_test and not draft.target and "id" not in draft.keys and tables.has_column(path, "id"):
        ids = tables.read_table(path, ["id"]).columns[0]
        if all(ids) and len(set(ids)) == len(ids):
            found["id_column"] = "id"
    return found


def _ask_column(draft: Draft, key: str, path: Path) -> str:
    columns = listing(repr(cell[:40]) for cell in tables.first_row(path))
    question, flag = (
        f"Which column of {path.name} is '{key}'? It has {columns}",
        f"--column {key}=NAME_OR_NUMBER",
    )
    if draft.ask is None:
        raise UsageError(f"{question}. Pass {flag}.")
    return draft.ask(question, flag)


def _assignments(values: Mapping[str, object]) -> str:
    return tomlkit.dumps({key: value for key, value in values.items() if value is not None})
