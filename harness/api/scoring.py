"""Scoring text that belongs to no task. Nothing is stored."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from harness.core.errors import HarnessError, UsageError, naming_path, suggest
from harness.core.readers.aligned import read_aligned
from harness.core.readers.lines import filled_length
from harness.core.settings import Normalize, Tokenize
from harness.core.testset import TestSet
from harness.core.text.labels import LabelSet
from harness.metrics import scoring
from harness.metrics.base import Metric, Settings
from harness.metrics.registry import MetricOptions, MetricReference, choose
from harness.metrics.scoring import Scores

_MISSING = ("None", "nan", "<NA>")
"""How None and pandas' two kinds of gap are written."""


def score(
    outputs: Iterable[str],
    references: Iterable[Iterable[str | None]],
    lang: str,
    *,
    sources: Iterable[str] | None = None,
    metrics: Iterable[MetricReference] | None = None,
    options: MetricOptions | None = None,
    tokenize: Tokenize = "auto",
    normalize: Normalize = "none",
) -> Scores:
    """Score one system's lines against one or more lists of references, in which None or "" is missing.

    `options` holds those of each metric that has any, as in `{"bertscore": {"layer": 8}}`.
    """
    lines, given = _lines(outputs, "outputs"), [] if sources is None else [_lines(sources, "sources")]
    streams = [_lines(stream, "each list of references") for stream in references]
    if not (streams or given):
        raise UsageError("Give at least one list of references.")
    size = max(map(filled_length, [lines, *streams, *given]))
    if min(map(len, [lines, *streams, *given])) < size:
        counts = " and ".join(f"{len(stream):,}" for stream in (*streams, *given))
        raise HarnessError(f"Cannot score {len(lines):,} lines against {counts} reference lines.")
    for stream in (lines, *streams, *given):
        del stream[size:]
    return _score([lines], streams, given, _metrics(metrics, options), _settings(lang, tokenize, normalize))[
        0
    ]


def score_files(
    files: Sequence[str | Path],
    references: Sequence[str | Path],
    lang: str,
    *,
    source: str | Path | None = None,
    metrics: Iterable[MetricReference] | None = None,
    options: MetricOptions | None = None,
    tokenize: Tokenize = "auto",
    normalize: Normalize = "none",
) -> list[Scores]:
    """Like `score`, for text files. The references are prepared once for all of them."""
    if not (files and (references or source)):
        raise UsageError("Give at least one file, and one file of references.")
    with naming_path(files[0]):
        paths = [Path(path) for path in (*references, *files, *filter(None, [source]))]
        texts = list(map(list, read_aligned(paths, list)))
    first, last = len(references), len(references) + len(files)
    settings = _settings(lang, tokenize, normalize)
    return _score(texts[first:last], texts[:first], texts[last:], _metrics(metrics, options), settings)


def _lines(values: Iterable[str | None], what: str) -> list[str]:
    is_table = getattr(values, "ndim", 1) > 1
    if isinstance(values, str | bytes | Path | Mapping | set) or is_table or not isinstance(values, Iterable):
        raise UsageError(
            f"{what.capitalize()} must be a list of lines, as in score(outputs, [references], lang)."
        )
    lines: list[Any] = [
        value if isinstance(value, str) or str(value) not in _MISSING else "" for value in values
    ]
    if not all(isinstance(line, str) for line in lines):
        raise UsageError(f"{what.capitalize()} must hold strings only.")
    return [line.rstrip() for line in lines]


def _settings(lang: str, tokenize: str, normalize: str) -> Settings:
    if not (isinstance(lang, str) and lang):
        raise UsageError("lang must be the outputs' language code, such as 'en'.")
    for value, allowed in ((tokenize, get_args(Tokenize)), (normalize, get_args(Normalize))):
        if value not in allowed:
            raise UsageError(f"There is no setting '{value}'. {suggest(str(value), allowed)}")
    return Settings(lang, tokenize, normalize)


def _metrics(keys: Iterable[MetricReference] | None, options: MetricOptions | None) -> list[Metric]:
    if not keys:
        return choose(None, "translation", options)
    return choose(keys.split(",") if isinstance(keys, str) else keys, options=options)


def _score(
    outputs: list[list[str]],
    references: list[list[str]],
    sources: list[list[str]],
    metrics: list[Metric],
    settings: Settings,
) -> list[Scores]:
    """`sources` holds one list of lines, or none."""
    test = TestSet(
        "text", "", settings.language, (sources or outputs)[0], references
    ).without_blank_references()
    if references and not test.references:
        raise HarnessError("Every reference is blank.")
    outputs = [test.scored(lines) for lines in outputs]
    if references and all(metric.kind == "classification" for metric in metrics):
        labels = LabelSet(test.references[0])
        outputs = [list(map(labels.standard, lines)) for lines in outputs]
    given = test.scored(test.sources) if sources else None
    return scoring.score(outputs, test.references, metrics, settings, len(test.unscored), given)
