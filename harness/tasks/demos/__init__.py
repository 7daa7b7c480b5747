"""The built-in tasks: synthetic sentences from toy grammars.

They exist to show the tool. No speaker has checked them, and their scores say nothing about quality.
"""

from collections.abc import Sequence
from pathlib import Path

from harness.core.files import write_text
from harness.tasks.demos import classification, translation

_FILES = {"demo": translation.files, "demo-topics": classification.files}
NAMES = list(_FILES)


def suited(kinds: Sequence[str]) -> str:
    """The demo for a system of these kinds."""
    return "demo" if "translation" in kinds else "demo-topics"


def write_demo(name: str, folder: Path) -> Path:
    """Write the corpora, which share no sentence, and return the task file."""
    for file, text in _FILES[name]().items():
        write_text(folder / file, text)
    return folder / f"{name}.toml"
