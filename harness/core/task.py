"""The task file: languages, corpora, test sets, and how they are scored."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from harness.core.errors import FileError, explain, suggest
from harness.core.lines import open_lines
from harness.core.record import DEV

LABEL = "label"
_RESERVED = ("file", "sheet", "style", LABEL)
Column = Annotated[str, Field(min_length=1)] | Annotated[int, Field(gt=0, strict=True)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class CorpusSpec(_Table):
    """Other keys are language codes or `label`. They name files or, with `file`, columns."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Column | Annotated[list[Column], Field(min_length=1)]] = Field(init=False)

    file: Path | None = None
    sheet: str | None = None
    style: Path | None = None

    @property
    def parts(self) -> dict[str, list[str | int]]:
        return {key: v if isinstance(v, list) else [v] for key, v in self.__pydantic_extra__.items()}

    def within(self, folder: Path) -> "CorpusSpec":
        """The same corpus with absolute paths."""
        paths: dict[str, object] = {
            key: folder / path for key in ("file", "style") if (path := getattr(self, key))
        }
        if not self.file:
            paths |= {key: [str(folder / str(name)) for name in names] for key, names in self.parts.items()}
        return self.model_copy(update=paths)


class SubmissionRules(_Table):
    """The organisers' rules, which may change from year to year."""

    name: str | None = None
    contrastive_runs: int = Field(2, ge=0)
    description: str = Field("system_description.pdf", pattern=r"^\w[\w.-]*$")

    @field_validator("name")
    @classmethod
    def _known_fields(cls, name: str | None) -> str | None:
        known = r"([\w.-]|\{(team|role|source|target|task)\})+"
        if name is not None and not (
            re.fullmatch(known, name) and name.count("{team}") == name.count("{role}") == 1
        ):
            raise ValueError("use {team} and {role} once each, with any of {source}, {target} and {task}")
        return name


class Task(_Table):
    name: str = Field(min_length=1)
    kind: Literal["translation", "classification"] = "translation"
    source: str
    target: str | None = None
    related: str | None = None
    train: list[CorpusSpec] = []
    dev: list[CorpusSpec] = []
    test: dict[str, CorpusSpec] = {}
    metrics: list[str] | None = Field(None, min_length=1)
    rank_by: str | None = None
    tokenize: Literal["13a", "intl", "char", "zh", "none"] = "13a"
    normalize: Literal["none", "nfc", "nfkc"] = "none"
    submission: SubmissionRules = SubmissionRules()
    systems: dict[str, dict[str, Any]] = {}

    @property
    def answer(self) -> str:
        """The corpus key that holds what a system must produce."""
        return self.target or LABEL

    @property
    def languages(self) -> list[str]:
        return [code for code in (self.source, self.target, self.related) if code]

    def corpora(self) -> Iterator[tuple[str, CorpusSpec]]:
        """Every corpus, with the words that point to it in the task file."""
        for part, specs in (("train", self.train), (DEV, self.dev)):
            yield from ((f"[[{part}]] {number}", spec) for number, spec in enumerate(specs, start=1))
        yield from ((f"[test.{name}]", spec) for name, spec in self.test.items())

    @field_validator("source", "target", "related")
    @classmethod
    def _is_code(cls, code: str | None) -> str | None:
        if code is not None and (code in _RESERVED or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", code)):
            raise ValueError(f"'{code}' is not a language code such as as, lus or mni-Mtei")
        return code

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.kind == "translation") != bool(self.target):
            raise ValueError("a translation task needs a target, and a classification task has none")
        if len(set(self.languages)) < len(self.languages):
            raise ValueError("source, target and related must differ")
        if DEV in self.test:
            raise ValueError("the test name 'dev' is reserved for the development data, given as [[dev]]")
        for place, spec in self.corpora():
            if problem := self._problem(spec, is_test=place.startswith("[test")):
                raise ValueError(f"{place}: {problem}")
        return self

    def _problem(self, spec: CorpusSpec, is_test: bool) -> str | None:
        keys, allowed = spec.parts.keys(), {*self.languages, self.answer}
        if unknown := sorted(keys - allowed):
            return f"unknown key '{unknown[0]}'. {suggest(unknown[0], [*allowed, *_RESERVED[:3]])}"
        if not keys and not spec.file:
            return "it names no file"
        if len(keys) > 2:
            return "a corpus has one language, or two"
        if not spec.file and any(isinstance(name, int) for names in spec.parts.values() for name in names):
            return "column numbers need a `file`"
        if spec.sheet and not spec.file:
            return "`sheet` needs a `file`"
        if spec.style and not is_test:
            return "`style` belongs to test sets"
        if keys and (is_test or LABEL in keys) and keys - {self.answer} != {self.source}:
            return f"it must have '{self.source}', and may have only '{self.answer}' beside it"
        if any(
            len(names) > 1 and (key != self.target or len(keys) == 1) for key, names in spec.parts.items()
        ):
            return "only the target side of pairs can be a list"
        return None


def load_task(path: Path) -> Task:
    """Read a task file, making its paths absolute. No corpus is opened."""
    try:
        task = Task.model_validate(tomllib.loads("".join(open_lines(path))))
    except tomllib.TOMLDecodeError as error:
        raise FileError(path, f"it is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise FileError(path, explain(error, [*Task.model_fields, *SubmissionRules.model_fields])) from None
    folder = path.resolve().parent
    return task.model_copy(
        update={
            "train": [spec.within(folder) for spec in task.train],
            "dev": [spec.within(folder) for spec in task.dev],
            "test": {name: spec.within(folder) for name, spec in task.test.items()},
        }
    )
