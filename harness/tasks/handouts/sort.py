"""`task new --from` and `task add`: each file goes to the directions that it serves, or is listed."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.core.errors import FileError, HarnessError
from harness.core.progress import Progress
from harness.core.task import load_task, task_files
from harness.core.text.languages import base_language, usual_script
from harness.tasks.handouts.corpora import Found, Placement, Sorting, UnclearError
from harness.tasks.handouts.files import Handout, gather, unpacked_folder
from harness.tasks.handouts.identify import identify, statements
from harness.tasks.handouts.task_files import TaskFile

BLIND = "blind"
_PARTS = ("train", "dev", "test")
_NO_CORPUS = (".pdf", ".md", ".doc", ".docx", ".png", ".jpg", ".py", ".sh", ".html", ".bib")
_BY_HAND = (".xml", ".sgm", ".tmx", ".xls", ".ods", ".rar", ".7z")


class Sorter:
    def __init__(self, folder: Path, creates: bool, progress: Progress) -> None:
        """If it `creates`, a direction that has no task file in `folder` gets one."""
        self._folder, self._creates, self._progress = folder, creates, progress
        self._tasks = [TaskFile.open(path) for path in task_files(folder) if load_task(path).target]
        if folder.is_file() or not (creates or self._tasks):
            raise FileError(folder, "it is no folder of translation tasks.")
        self._placements: dict[Handout, Placement] = {}
        self._filled: dict[tuple[str, str], Handout] = {}
        """For a task and a side of its test set, the file that has just been put there."""

    def sort(self, roots: Sequence[Path], take: Mapping[str, str], workspace: Path) -> Sorting:
        files = gather(roots, self._folder, [unpacked_folder(self._folder), workspace])
        found = self._distinct(self._paired(list(self._identified(files, take))))
        pairs = [corpus for corpus in found if len(corpus.sides) == 2]
        if self._creates:  # An organiser may have test sets alone.
            tests = [corpus for corpus in found if corpus.part == "test"]
            self._draft([corpus for corpus in pairs if corpus.part == "train"] or tests)
        # A test set with both sides comes before a lone side, and sources before their references.
        for corpus in sorted(found, key=lambda c: (_PARTS.index(c.part), -len(c.sides), c.is_reference)):
            with self._listing_problems(corpus.files):
                for file in corpus.files:
                    placement = self._placements[file]
                    placement.taken_as = "; ".join(filter(None, [placement.taken_as, corpus.described(file)]))
                if corpus.part == "test":
                    self._place_test(corpus, found)
                else:
                    self._place_corpus(corpus)
        return Sorting(list(self._placements.values()), [task.path for task in self._tasks if task.save()])

    def _identified(self, files: Sequence[Handout], take: Mapping[str, str]) -> Iterator[Found]:
        stated = statements(take, files)
        for number, file in enumerate(files):
            self._progress.update("Reading the files", number / len(files))
            placement = self._placements[file] = Placement(str(file.shown))
            suffix, statement = file.path.suffix.lower(), stated.get(file)
            is_note = suffix in _NO_CORPUS or file.path.stem.lower() in ("readme", "license", "licence")
            if statement.part == "skip" if statement else is_note:
                placement.taken_as = "no corpus"
            elif suffix in _BY_HAND:
                placement.problem = f"{suffix} files are not sorted. Convert it, or name it in a task file."
            else:
                with self._listing_problems([file]):
                    yield from identify(file, "train" if self._creates else "test", statement)

    @contextmanager
    def _listing_problems(self, files: Iterable[Handout]) -> Iterator[None]:
        try:
            yield
        except HarnessError as error:
            for file in files:
                flag = shlex.quote(f"{'/'.join(file.shown.parts[-2:])}=PART:LANGUAGES")
                is_unclear = isinstance(error, UnclearError)
                self._placements[file].problem = (
                    f"{error}. Say what it is with --take {flag}" if is_unclear else str(error)
                )

    def _paired(self, found: Sequence[Found]) -> list[Found]:
        """Lone sides whose names differ only in the language become pairs."""
        groups: dict[object, list[Found]] = defaultdict(list)
        for number, corpus in enumerate(found):
            groups[(corpus.part, corpus.stem) if len(corpus.sides) == 1 else number].append(corpus)
        corpora = []
        for group in groups.values():
            with self._listing_problems([file for corpus in group for file in corpus.files]):
                corpora.append(_joined(group))
        return corpora

    def _distinct(self, found: Sequence[Found]) -> list[Found]:
        """A corpus that is handed out twice is trained on once."""
        first: dict[object, Found] = {}
        for number, corpus in enumerate(found):
            content = frozenset((side.language, side.content) for side in corpus.sides)
            earlier = first.setdefault(number if corpus.part == "test" else (corpus.part, content), corpus)
            for file in corpus.files if earlier is not corpus else ():
                self._placements[file].taken_as = f"a copy of {earlier.files[0].shown}"
        return list(first.values())

    def _draft(self, corpora: Sequence[Found]) -> None:
        for corpus in corpora:
            languages = corpus.languages
            directions = [languages, languages[::-1]] if len(languages) == 2 else [corpus.direction]
            for source, target in filter(None, directions):
                if not self._tasks_from(source, target):
                    self._tasks.append(TaskFile.draft(self._folder, source, target))

    def _tasks_from(self, source: str, target: str) -> list[TaskFile]:
        return [task for task in self._tasks if _same(task.source, source) and _same(task.target, target)]

    def _place_corpus(self, corpus: Found) -> None:
        """Monolingual text serves every task with its language."""
        if corpus.part == "dev" and len(corpus.sides) == 1:
            raise UnclearError("it seems to be development data, but no file is its other side")
        if len(corpus.sides) == 1 and not corpus.is_part_said:
            raise UnclearError("it has no other side, and its name does not say that it is for training")
        tasks = [task for task in self._tasks if len(_codes(task, corpus)) == len(corpus.sides)]
        if not tasks:
            raise HarnessError(f"no task has {' and '.join(corpus.languages)}.")
        for task in tasks:
            task.add_corpus(corpus, _codes(task, corpus))
            self._note(corpus, task)

    def _place_test(self, corpus: Found, found: Sequence[Found]) -> None:
        for task, is_reference in self._directions(corpus, found):
            codes, slot = _codes(task, corpus), (task.name, "references" if is_reference else "sources")
            if earlier := self._filled.get(slot):
                raise UnclearError(f"{task.name} has just got its test {slot[1]} from {earlier.shown}")
            usual = "test" if self._creates and len(corpus.sides) == 2 else BLIND
            name = task.test_naming(corpus, codes) or (_answered(task, corpus) if is_reference else usual)
            task.set_test(name, corpus, codes)
            self._filled[slot] = corpus.files[0]
            self._note(corpus, task)

    def _directions(self, corpus: Found, found: Sequence[Found]) -> list[tuple[TaskFile, bool]]:
        """The tasks that a test set serves, each with whether it is only the references."""
        if len(corpus.sides) == 2:
            source, target = corpus.direction or corpus.languages
            tasks, reverse = self._tasks_from(source, target), self._tasks_from(target, source)
            if corpus.direction:  # The reverse direction may have sentences of its own.
                has_own = corpus.is_one_way or any(
                    c.part == "test" and c.direction == (target, source) for c in found
                )
                reverse = [
                    task
                    for task in reverse
                    if not has_own and (not task.tests or task.test_naming(corpus, _codes(task, corpus)))
                ]
            served = [(task, False) for task in (*tasks, *reverse) if len(_codes(task, corpus)) == 2]
        elif corpus.direction:
            tasks = [task for task in self._tasks_from(*corpus.direction) if _codes(task, corpus)]
            served = [(task, corpus.is_reference) for task in tasks]
        else:
            served = self._by_language(corpus)
        if not served:
            raise HarnessError(f"no task translates {'-'.join(corpus.direction or corpus.languages)}.")
        return served

    def _by_language(self, corpus: Found) -> list[tuple[TaskFile, bool]]:
        """A lone file with no direction in its name is placed only where one place fits it."""
        (side,) = corpus.sides
        others = [code for code in corpus.nearby if not _same(code, side.language)]
        tasks = [
            task
            for task in self._tasks
            if not others
            or any(_same(code, other) for code in (task.source, task.target) for other in others)
        ]
        places = [
            (task, False) for task in tasks if _same(task.source, side.language) and not corpus.is_reference
        ]
        places += [
            (task, True)
            for task in tasks
            if _same(task.target, side.language) and side.rows in map(task.rows, task.tests)
        ]
        places = [
            place for place in places if place[0].test_naming(corpus, _codes(place[0], corpus))
        ] or places
        if len(places) > 1:
            ways = [f"the {'references' if flag else 'sources'} of {task.name}" for task, flag in places]
            raise UnclearError(f"it could be {' or '.join(ways)}")
        return places

    def _note(self, corpus: Found, task: TaskFile) -> None:
        for file in corpus.files:
            if task.name not in (tasks := self._placements[file].tasks):
                tasks.append(task.name)


def _joined(group: Sequence[Found]) -> Found:
    first, sides = group[0], [side for corpus in group for side in corpus.sides]
    if len(group) == 1:
        return first
    names = " and ".join(side.file.shown.name for side in sides)
    if len(sides) > 2 or sides[0].language == sides[1].language:
        raise UnclearError(f"{names} are named alike, but a corpus has two sides in two languages")
    if sides[0].rows != sides[1].rows:
        raise UnclearError(
            f"{names} seem to be a pair, but have {sides[0].rows:,} and {sides[1].rows:,} lines"
        )
    languages = {side.language for side in sides}
    direction = next((c.direction for c in group if c.direction and set(c.direction) == languages), None)
    is_one_way = any(corpus.is_one_way for corpus in group)
    return replace(first, sides=sides, direction=direction, is_reference=False, is_one_way=is_one_way)


def _answered(task: TaskFile, references: Found) -> str:
    """The test set that lone references belong to."""
    names = [BLIND] if BLIND in task.tests else list(task.tests)
    if len(names) != 1:
        raise UnclearError(
            f"it seems to be references, but {task.name} has no blind test set to go with them"
        )
    return names[0]


def _codes(task: TaskFile, corpus: Found) -> dict[str, str]:
    return {own: code for own in corpus.languages for code in (task.source, task.target) if _same(own, code)}


def _same(first: str, second: str) -> bool:
    return (base_language(first), usual_script(first)) == (base_language(second), usual_script(second))
