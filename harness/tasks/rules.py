"""How a task is scored."""

from dataclasses import dataclass

from harness.core.errors import HarnessError
from harness.core.task import Task
from harness.metrics.base import Metric, Settings
from harness.metrics.registry import choose
from harness.metrics.tokenizers import tokenizer_signature


@dataclass(frozen=True)
class Rules:
    metrics: list[Metric]
    settings: Settings
    rank_by: str

    @classmethod
    def of(cls, task: Task) -> "Rules":
        """Raises `HarnessError` if the task cannot be scored as it asks."""
        metrics = choose(task.metrics, task.kind)
        keys = [metric.key for metric in metrics]
        usual = "chrf" if "chrf" in keys else keys[0]
        rank_by = choose([task.rank_by or usual], task.kind)[0].key
        if rank_by not in keys:
            raise HarnessError(f"{task.name} ranks by {rank_by}, which is not among its metrics.")
        if task.tokenize != "auto":
            tokenizer_signature(task.tokenize)
        return cls(metrics, Settings(task.target or task.source, task.tokenize, task.normalize), rank_by)
