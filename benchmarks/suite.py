"""The tasks that the translator's defaults are chosen on, and what each part of decoding adds.

python benchmarks/suite.py DATA WORKSPACE [--only TASK ...] [--set KEY=VALUE ...] [--test]

DATA holds `tasks/` and `data/`. Scores are on development data, unless you pass --test.
"""

import argparse
from pathlib import Path

from measure import print_machine

from harness import Workspace

MINUTES = {
    "mni-en": 20,
    "en-mni": 20,
    "as-en": 20,
    "americasnlp/es-cni": 5,
    "americasnlp/es-bzd": 5,
    "americasnlp/es-hch": 5,
    "workbook": 3,
}
WORKBOOK = "data/indic/train/Category II/English-Kokborok Training Data 2026.xlsx"
PARTS = {
    "beam": {"search": "beam", "memory": "off"},
    "beam, memory": {"search": "beam", "memory": "on"},
}


def task_file(name, data, workspace, folder):
    if name != "workbook":
        return data / "tasks" / f"{name}.toml"
    path = folder / "workbook.toml"
    if not path.exists():
        columns = {"en": "English", "trp": "Kokborok"}
        workspace.new_task("en", "trp", train=str(data / WORKBOOK), columns=columns, out=path)
    return path


def print_row(name, run, on_test):
    test = next(iter(run.scores)) if on_test else "dev"
    scores, novel = run.scores[test], run.novel(test)
    cells = [
        f"{part[key]:.1f}" for part in (scores, novel.scores if novel else scores) for key in ("bleu", "chrf")
    ]
    print(" | ".join([run.task, test, name, *cells]), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--only", nargs="+", choices=MINUTES, default=MINUTES)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--test", action="store_true")
    asked = parser.parse_args()
    workspace, options = Workspace(asked.workspace), dict(item.split("=", 1) for item in asked.set)
    print_machine()
    print("Task | Set | System | BLEU | chrF | Novel BLEU | Novel chrF")
    for name in asked.only:
        task = task_file(name, asked.data.resolve(), workspace, asked.workspace)
        print_row("memory", workspace.run("memory", task), asked.test)
        run = workspace.run("baseline", task, options={"max_minutes": MINUTES[name], **options})
        for part, decoding in PARTS.items():
            print_row(part, workspace.run("baseline", start_from=run, options=decoding), asked.test)
        print_row(f"tuned in {run.stats['tuning_seconds']:.0f} s: {run.stats['decoding']}", run, asked.test)


if __name__ == "__main__":
    main()
