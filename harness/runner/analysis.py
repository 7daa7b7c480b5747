"""Looking into stored runs: what `compare`, `show` and `report` need beyond the database."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.core.errors import HarnessError
from harness.core.record import Record
from harness.core.workspace import Workspace
from harness.metrics import METRICS, Metric, scoring
from harness.runner.results import Scoring, Slot
from harness.runner.tasks import kept_task
from leaderboard import comparison
from leaderboard.board import Board
from leaderboard.comparison import Difference, LengthBand, Marked
from leaderboard.report import Texts


@dataclass(frozen=True)
class Example:
    line: int
    lead: float
    source: str
    reference: str
    outputs: tuple[Marked, Marked]


@dataclass(frozen=True)
class Details:
    metric: Metric
    lengths: list[LengthBand]
    wins: tuple[list[Example], list[Example]]
    spelling: tuple[dict[str, float], dict[str, float]]


def differences(
    first: Sequence[Record], second: Sequence[Record], workspace: Workspace, test: str | None
) -> dict[str, dict[str, Difference]]:
    """The first runs' mean less the second's, wherever all were scored on one test set in one way."""
    found: dict[str, dict[str, Difference]] = {}
    for name, model in first[0].tests.items():
        results = [run.tests.get(name) for run in (*first, *second)]
        signatures = [own.signatures if own and own.test_hash == model.test_hash else {} for own in results]
        keys = [key for key, own in model.signatures.items() if all(s.get(key) == own for s in signatures)]
        if keys and test in (None, name):
            a, b = (
                [comparison.load_statistics(workspace.run(run.id), run.tests[name]) for run in side]
                for side in (first, second)
            )
            found[name] = {
                key: comparison.difference(key, [own[key] for own in a], [own[key] for own in b])
                for key in keys
            }
    if not found:
        raise HarnessError(
            f"{first[0].id} and {second[0].id} have no scores on the same test set. "
            "If references or settings have changed, run: harness rescore --task TASK"
        )
    return found


def details(
    first: Record, second: Record, workspace: Workspace, name: str, key: str, examples: int
) -> Details:
    slots, metric = [Slot(workspace, run, name) for run in (first, second)], METRICS[key]
    test = workspace.test_set(slots[0].result)
    sources, lines = test.scored(test.sources), test.scored([str(n + 1) for n in range(len(test.sources))])
    outputs = [test.scored(slot.read(workspace.test_set(slot.result))) for slot in slots]
    settings = Scoring.of(kept_task(slots[0].folder)).settings
    a, b = (own.statistics[key] for own in scoring.score(outputs, test.references, [metric], settings))
    leads = comparison.leads(metric, a, b)

    def wins(sign: int) -> list[Example]:
        best = [i for i in np.argsort(-sign * leads, kind="stable")[:examples] if sign * leads[i] > 0]
        return [
            Example(
                int(lines[i]),
                abs(leads[i]),
                sources[i],
                test.references[0][i],
                comparison.marked(outputs[0][i], outputs[1][i]),
            )
            for i in best
        ]

    costs = [spelling_cost(slot.record, name, workspace) for slot in slots]
    return Details(
        metric, comparison.by_length(metric, sources, a, b), (wins(1), wins(-1)), (costs[0], costs[1])
    )


def spelling_cost(record: Record, name: str, workspace: Workspace) -> dict[str, float]:
    """Empty where it cannot be known, or does not apply."""
    slot = Slot(workspace, record, name)
    if not (record.target and slot.result.scores and workspace.has_test_set(slot.result)):
        return {}
    test = workspace.test_set(slot.result)
    return scoring.spelling_cost(
        test.scored(slot.read(test)), test.references, Scoring.of(kept_task(slot.folder)).settings
    )


def board_texts(board: Board, workspace: Workspace, references: bool) -> Texts:
    slots = [Slot(workspace, row.first, board.test) for row in board.rows]
    tests = {slot.result.test_set: slot.result for slot in slots}
    loaded = {key: workspace.test_set(result) for key, result in tests.items()}
    outputs = [(test := loaded[slot.result.test_set]).scored(slot.read(test)) for slot in slots]
    return Texts(test.scored(test.sources), outputs, test.references if references else [])
