"""What a file is taken to be."""

from dataclasses import dataclass, field
from pathlib import Path

from harness.core.errors import HarnessError
from harness.tasks.handouts.files import Handout
from harness.tasks.handouts.names import Direction


class UnclearError(HarnessError):
    """A file cannot be told. The message says why; the flag that settles it is added later."""


@dataclass(frozen=True)
class Side:
    file: Handout
    language: str
    content: str
    """A digest of its lines."""
    rows: int
    column: str | int | None = None


@dataclass
class Found:
    """One corpus, or a lone side of one."""

    part: str
    sides: list[Side]
    direction: Direction | None = None
    """The direction that it is meant for, where that is said."""
    is_reference: bool = False
    nearby: list[str] = field(default_factory=list)
    stem: object = None
    is_part_said: bool = True
    is_one_way: bool = False
    """Whether a side is called the reference, so that it is no test set for the reverse direction."""
    settings: dict[str, object] = field(default_factory=dict)
    """For a table: `sheet` and `header`, where they are needed."""

    @property
    def languages(self) -> list[str]:
        return [side.language for side in self.sides]

    @property
    def files(self) -> list[Handout]:
        return list(dict.fromkeys(side.file for side in self.sides))

    def described(self, file: Handout) -> str:
        sides = [
            f"{side.language} in column {side.column!r}" if side.column else side.language
            for side in self.sides
            if side.file == file
        ]
        sheet = f" of sheet {self.settings['sheet']!r}" if "sheet" in self.settings else ""
        kind = "references" if self.is_reference and len(self.sides) == 1 else self.part
        return f"{kind}: {', '.join(sides)}{sheet}; {self.sides[0].rows:,} rows"


@dataclass
class Placement:
    file: str
    taken_as: str = ""
    tasks: list[str] = field(default_factory=list)
    """The tasks that name it."""
    problem: str | None = None
    """Why it is in no task, and the flag that would settle that."""


@dataclass(frozen=True)
class Sorting:
    files: list[Placement]
    tasks: list[Path]
    """The task files that were written or changed."""
