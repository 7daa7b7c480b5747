"""Bringing a run folder of format 1 up to date, once its record has been migrated.

Statistics of labels leave the folder, since they gave the labels away. A result is scored again wherever
today's rules give other scores.
"""

import shutil
from collections.abc import Sequence
from dataclasses import replace

from harness.core.errors import HarnessError
from harness.core.readers import rows
from harness.core.readers.lines import filled_length
from harness.core.task import Task
from harness.core.testset import DEV, TestSet
from harness.core.text.labels import HIDDEN, label_key
from harness.evaluation.repair import find_test_set
from harness.evaluation.score import blank_references, rules_of, score_runs
from harness.metrics import scoring
from harness.tasks.find import kept_task
from harness.tasks.labels import with_labels
from harness.workspace.record import Result
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage


def upgrade_runs(runs: Sequence[StoredRun], storage: Storage) -> None:
    """A run that cannot be upgraded just now still opens, and is tried again next time."""
    for run in runs:
        try:
            if not run.is_locked:
                with run.editing():
                    if run.record.needs_upgrade:
                        _upgrade(run, storage)
        except (HarnessError, OSError) as error:
            storage.progress.warn(f"{run.id} is from an earlier version, and could not be upgraded: {error}")


def _upgrade(run: StoredRun, storage: Storage) -> None:
    record, task = run.record, kept_task(run)
    if record.origin != "submitted" and (run.plugin_folder / f"{record.system}.py").exists():
        record.origin = "file"
    if record.held_out_version and DEV in record.tests:
        record.tests[DEV].direction = _stand_in(task)
    for name, result in list(record.tests.items()):
        if (test := find_test_set(run, name, storage)) and result.scores:
            _score_as_today(run, name, test, storage)
        elif test and test.format == "text":
            test = _as_read_today(test)
            result.sources_hash, result.test_hash, result.segments = (
                test.sources_hash,
                test.hash,
                len(test.sources),
            )
            result.test_set = storage.test_sets.keep(test)
    if record.target is None:
        shutil.rmtree(run.path / "statistics", ignore_errors=True)
        record.tests = {name: replace(result, statistics=None) for name, result in record.tests.items()}
    run.keep_task(task.model_dump(mode="json"))
    record.needs_upgrade = False
    run.save()


def _score_as_today(run: StoredRun, name: str, stored: TestSet, storage: Storage) -> None:
    old, test = run.record.tests[name], _as_read_today(stored)
    if old.direction:
        languages = _held_out_languages(kept_task(run))
        test = replace(test, source=languages[0], target=languages[1])
        run.record.held_out = storage.test_sets.keep(test)
    if not test.references:
        run.record.tests[name] = Result(
            old.submission, test.sources_hash, storage.test_sets.keep(test), test.hash, len(test.sources)
        )
        storage.progress.note(
            f"{run.id} has no score for {name} any more: that test set's labels are hidden."
        )
        return
    if (storage.known_tasks.board_settings(run.record.task) or {}).get("tokenize") == "13a":
        old.settings["tokenize"] = "13a"  # The task file asks for it by name.
    rules = rules_of(run, name)
    signatures = scoring.signatures(test.references, rules.metrics, rules.settings, blank_references(test))
    if test.format == "labels" or test != stored or signatures != old.signatures:
        score_runs([run], name, test, rules)
    new = run.record.tests[name]
    new.unscored = len(test.unscored)
    if changed := [key for key, score in new.scores.items() if abs(score - old.scores[key]) > 1e-9]:
        changes = ", ".join(
            f"{new.scales[k].label} {old.scores[k]:.2f} to {new.scores[k]:.2f}" for k in changed
        )
        storage.progress.note(f"{run.id} was scored again on {name}, by today's rules: {changes}.")


def _as_read_today(test: TestSet) -> TestSet:
    if test.format == "labels":
        answers = set(test.references[0])
        if set(map(label_key, answers)) == {HIDDEN}:
            return replace(test, references=[], labels=sorted(set(test.labels) - answers))
        # The stored labels are those of training and test together. Of two forms, the other is training's.
        taught = set(test.labels) - answers
        forms = set(map(label_key, taught))
        return with_labels(
            test, sorted(taught | {label for label in answers if label_key(label) not in forms})
        )
    if test.format == "text":
        size = max(map(filled_length, [test.sources, *test.references]))
        references = [column for lines in test.references for column in _unpacked(lines[:size])]
        test = replace(test, sources=test.sources[:size], references=references)
    return test.without_blank_references()


def _unpacked(references: list[str]) -> list[list[str]]:
    """A list of references in a cell used to be read as one text."""
    values = rows.nested_values(references)
    return (rows.as_columns(values) if values else None) or [references]


def _held_out_languages(task: Task) -> tuple[str, str]:
    present = [spec.parts.keys() or {task.source, task.answer} for spec in task.train]
    related = task.related or ""
    candidates = [(task.source, task.answer), (related, task.answer), (task.source, related)]
    return next((keys for keys in candidates if set(keys) in present), candidates[0])


def _stand_in(task: Task) -> str | None:
    languages = _held_out_languages(task)
    return None if languages == (task.source, task.answer) else "-".join(languages)
