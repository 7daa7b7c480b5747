"""How runs and boards look in a terminal."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from harness.cli.grid import table
from harness.cli.terminal import as_text, say
from harness.core.record import DEV, Record
from harness.core.workspace import Workspace
from harness.metrics import METRICS
from harness.metrics.classification import Confusion, per_class
from leaderboard import tables
from leaderboard.board import Board

if TYPE_CHECKING:
    from harness.runner.analysis import Details
    from leaderboard.comparison import Difference, Marked

_LONG_START = 12


def board(shown: tables.Table) -> None:
    say(shown.title, "bold")
    rows = [[as_text(own.text, "bold" if own.best else "") for own in row] for row in shown.rows]
    _shorten([row[shown.header.index("Name")] for row in rows])
    table(shown.header, rows, shown.labels, shown.rules)
    say(shown.note, "dim", wrap=True)


def _shorten(names: Sequence[Text]) -> None:
    """File names often share a long start, such as `newstest2021.ha-en.hyp.`, which would make them fold."""
    start = names[0].plain if sys.stdout.isatty() and len(names) > 1 else ""
    while start and not all(name.plain.startswith(f"{start}.") for name in names):
        start = start.rpartition(".")[0]
    for name in names if len(start) >= _LONG_START else ():
        name.plain = f"…{name.plain[len(start) + 1 :]}"


def scores(titles: Sequence[str], rows: Sequence[tuple[Sequence[object], Mapping[str, float]]]) -> None:
    """A table of words, then a column for each metric."""
    keys = [key for key in METRICS if any(key in own for _, own in rows)]
    labels = [[*map(as_text, words)] for words, _ in rows]
    for column in zip(*labels, strict=True):
        _shorten(column)
    numbers = [[f"{own[key]:.2f}" if key in own else "" for key in keys] for _, own in rows]
    cells = [[*words, *own] for words, own in zip(labels, numbers, strict=True)]
    table([*titles, *(METRICS[key].label for key in keys)], cells, len(titles))


def outcome(record: Record, workspace: Workspace, boards: Sequence[Board]) -> None:
    """A run's scores, its place on each board, and its submission files."""
    say(
        f"{record.id}: {record.name} on {record.task}, {record.status}{', withdrawn' * record.withdrawn}",
        "bold",
    )
    if record.error:
        say(record.error, "red")
    places = {
        own.test: f"{tables.rank_text(row.rank)} of {len(own.rows)}"
        for own in boards
        for row in own.rows
        if any(run.id == record.id for run in row.runs)
    }
    if record.tests:
        rows = [
            ((name, places.get(name, "" if r.scores else "no references")), r.scores)
            for name, r in record.tests.items()
        ]
        scores(["Test", "Rank"], rows)
    for name, result in record.tests.items():
        if result.overlap:
            say(f"Train-test overlap in {name}: {result.overlap:,} of {result.segments:,} sources")
    for name, result in record.tests.items():
        say(f"Submission for {name}: {workspace.run(record.id).path / result.submission}")


def particulars(record: Record, spelling: Mapping[str, Mapping[str, float]]) -> None:
    """The rest of `harness show`."""
    for name, result in record.tests.items():
        if result.confusion:
            _classes(name, result.confusion)
        _spelling_cost(name, spelling[name])
    sections: dict[str, Mapping[str, object]] = {
        "Run": {
            key: getattr(record, key)
            for key in ("system", "team", "role", "seed", "device", "created", "code_hash")
        },
        "Options": record.options,
        "Statistics": {key: value for key, value in record.stats.items() if key != "curve"},
        "Seconds": record.steps,
        "Signatures": {
            key: value for result in record.tests.values() for key, value in result.signatures.items()
        },
        "Data": record.data_hashes,
        "Versions": record.versions,
    }
    for title, values in sections.items():
        items = [
            f"{k}={round(v, 6) if isinstance(v, float) else v}"
            for k, v in values.items()
            if v not in (None, "")
        ]
        if items:
            say(f"\n{title}", "bold")
            say(("\n" if title == "Signatures" else "  ").join(items), wrap=True)


def _classes(name: str, confusion: Confusion) -> None:
    classes = per_class(confusion)
    say(f"\n{name}: by class", "bold")
    rows = [[c.label, f"{c.precision:.1f}", f"{c.recall:.1f}", f"{c.f1:.1f}", c.support] for c in classes]
    table(["Class", "Precision", "Recall", "F1", "Rows"], rows)
    say(f"\n{name}: confusion matrix (rows are true, columns predicted)", "bold")
    labels = [c.label for c in classes]
    counts = [
        [f"{n}. {true}", *(confusion.get(true, {}).get(said, 0) for said in labels)]
        for n, true in enumerate(labels, 1)
    ]
    table(["", *(str(n) for n in range(1, len(labels) + 1))], counts)


def _spelling_cost(whom: str, gains: Mapping[str, float]) -> None:
    if any(round(gain, 2) for gain in gains.values()):
        costs = ", ".join(f"{gain:.2f} {METRICS[key].label}" for key, gain in gains.items())
        say(f"Unicode spelling costs {whom}: {costs}")


def comparison(name: str, differences: Mapping[str, "Difference"], details: "Details | None") -> None:
    say(f"\n{name}", "bold")
    rows = [
        [METRICS[key].label, *(f"{score:.2f}" for score in d.scores), f"{d.delta:+.2f}", f"{d.p:.3f}"]
        for key, d in differences.items()
    ]
    table(["Metric", "A", "B", "A − B", "p"], rows)
    if details is None:
        return
    say(f"\n{details.metric.label} by source length", "bold")
    bands = [
        [band.words, band.segments, *(f"{score:.2f}" for score in band.scores)] for band in details.lengths
    ]
    table(["Words", "Segments", "A", "B"], bands)
    for side, gains in zip("AB", details.spelling, strict=True):
        _spelling_cost(side, gains)
    for side, examples in zip("AB", details.wins, strict=True):
        for example in examples:
            say(
                f"\n{side} leads by {example.lead:.1f} {details.metric.label} on segment {example.line}",
                "bold",
            )
            say(f"Source     {example.source}\nReference  {example.reference}", "dim")
            for label, output in zip("AB", example.outputs, strict=True):
                say(Text(f"{label:<11}") + _marked(output))


def _marked(stretches: "Marked") -> Text:
    """Brackets as well as colour, so that the marks survive a pipe."""
    return Text(" ").join(as_text(f"[{text}]" if own else text, "cyan" * own) for text, own in stretches)


def sweep(records: Sequence[Record], axes: Sequence[str]) -> None:
    """Development scores, since that is where systems are chosen."""
    rows = [
        (
            (run.id, run.seed, *map(run.options.get, axes), run.status),
            run.tests[DEV].scores if DEV in run.tests else {},
        )
        for run in records
    ]
    say("Scores on dev", "bold")
    scores(["Run", "Seed", *axes, "Status"], rows)
