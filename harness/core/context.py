"""What a system is told about the run that it is part of."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.core.files import digest, locked, safe_name
from harness.core.progress import Progress
from harness.core.spelling import Style


@dataclass(frozen=True)
class Context:
    source: str
    target: str | None
    """None in a classification task."""
    related: str | None
    seed: int
    device: str
    """`cpu` or `cuda`."""
    model_dir: Path
    """All that `predict` needs goes here."""
    checkpoint_dir: Path
    """For carrying on after an interruption. Deleted once training has finished."""
    cache_dir: Path
    code_hash: str
    progress: Progress = field(default_factory=Progress)
    style: Style = field(default_factory=Style)
    """The spelling and spacing wanted for the input that is being predicted."""
    stats: dict[str, Any] = field(default_factory=dict)
    """JSON values put here are kept in the run's record."""
    rank: int = 0
    world_size: int = 1
    """The number of processes under `torchrun`. Only rank 0's files are kept."""

    def count(self, what: str, number: int = 1) -> None:
        """Add to one of the record's counts of things dropped, cut or replaced."""
        if number:
            self.stats[what] = self.stats.get(what, 0) + int(number)

    def stage(self, name: str, inputs: object, build: Callable[[Path], None]) -> Path:
        """The folder that `build` fills, made once and shared between runs and resumes.

        `inputs` is a JSON value that covers all that the result depends on: content hashes,
        options and, if it is random, the seed. The system's code is covered already.
        """
        folder = self.cache_dir / f"{safe_name(name)}-{digest(name, inputs, self.code_hash)}"
        with locked(folder.with_name(f"{folder.name}.lock")):
            if not folder.exists():
                draft = folder.with_name(f"{folder.name}.partial")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                build(draft)
                draft.rename(folder)
        return folder
