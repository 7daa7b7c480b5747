"""The metrics, by key."""

from collections.abc import Iterable

from harness.core.errors import HarnessError, suggest
from harness.metrics.base import Metric
from harness.metrics.bleu import Bleu
from harness.metrics.chrf import Chrf
from harness.metrics.classification import Accuracy, MacroF1
from harness.metrics.meteor import Meteor
from harness.metrics.rouge import RougeL
from harness.metrics.ter import Ter

METRICS: dict[str, Metric] = {
    metric.key: metric
    for metric in (Bleu(), Meteor(), RougeL(), Chrf(0), Chrf(2), Ter(), Accuracy(), MacroF1())
}


def choose(keys: Iterable[str] | None, kind: str | None = None) -> list[Metric]:
    """The metrics with these keys, or all of this kind of task."""
    known = {key: metric for key, metric in METRICS.items() if kind in (None, metric.kind)}
    chosen = list(known) if keys is None else list(dict.fromkeys(key.strip().lower() for key in keys))
    if unknown := [key for key in chosen if key not in known]:
        raise HarnessError(
            f"There is no {kind + ' ' if kind else ''}metric '{unknown[0]}'. {suggest(unknown[0], known)}"
        )
    return [known[key] for key in chosen]
