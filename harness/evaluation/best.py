"""`pack --best`: each direction's runs in the order of their development scores."""

from harness.core.data import DEV_TRAINED
from harness.core.task import Task
from harness.core.testset import DEV
from harness.tasks.load import load_data
from harness.tasks.rules import Rules
from harness.workspace.run import StoredRun
from harness.workspace.storage import Storage


def best_runs(task: Task, storage: Storage) -> list[StoredRun]:
    """The primary run and the contrastive ones. A run that cannot be compared with them is named."""
    rules, dev = Rules.of(task), load_data(task, storage).tests.get(DEV)
    key, scores, signature = rules.rank_by, dict[str, float](), None
    runs = [run for run in storage.runs() if run.record.task == task.name and run.record.seed is not None]
    for run in reversed(runs):  # The latest run's way of scoring counts.
        record, result = run.record, run.record.tests.get(DEV)
        if record.withdrawn or (record.source, record.target) != (task.source, task.target):
            continue
        if record.status != "finished":
            reason = f"it is {record.status}"
        elif DEV_TRAINED in record.stats:
            reason = "it trained on the development data. Name it with --primary"
        elif not (dev and result and result.test_hash == dev.hash and key in result.scores):
            reason = f"it has no {key} on the development data as it is now"
        elif (signature := signature or result.signatures[key]) != result.signatures[key]:
            reason = "it was scored in another way. Run harness rescore"
        else:
            scores[run.id] = result.scores[key] * (1 if result.scales[key].higher_is_better else -1)
            continue
        storage.progress.warn(f"{run.id} is passed over for {task.name}: {reason}.")
    ranked = sorted((run for run in runs if run.id in scores), key=lambda run: -scores[run.id])
    distinct: dict[object, StoredRun] = {}
    for run in ranked:
        distinct.setdefault((run.record.fingerprint, run.record.seed), run)
    chosen = list(distinct.values())[: 1 + task.submission.contrastive_runs]
    if chosen:
        listed = [f"{run.record.name} ({run.id}) {abs(scores[run.id]):.1f}" for run in chosen]
        rest = f"; contrastive {', '.join(listed[1:])}" if listed[1:] else ""
        storage.progress.note(f"{task.name}, by development {key}: primary {listed[0]}{rest}")
    return chosen
