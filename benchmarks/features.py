"""Every feature that needs no network's training, through the command line, Python and the site.

python benchmarks/features.py [--only FEATURE ...]

The data is synthetic, at a usual size and at ten times that. The last column is how much longer the large
input takes in Python: over 10 would mean that time grows faster than the job.
"""

import argparse
import random
import sys
import tempfile
import time
from contextlib import chdir
from itertools import accumulate
from pathlib import Path

import openpyxl
from measure import HARNESS, print_machine, timed
from rush import COMPETITION, Server, upload

import harness

PAIRS, SEGMENTS, SYSTEMS = 10_000, 1_000, 30
TASK = """name = "rush"
source = "xx"
target = "en"
train = [{ file = "train.xlsx", xx = "Source", en = "English" }]
test.blind = { xx = "source", en = "reference" }
"""
OPENPYXL = "import openpyxl; list(openpyxl.load_workbook('train.xlsx', read_only=True).active.values)"
ON_TASK = ("--task", "task.toml")


def make_data(scale, systems=SYSTEMS):
    rng = random.Random(0)
    words = ["".join(rng.choices("abdeiklmnoprstu", k=rng.randint(2, 9))) for _ in range(20_000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def sentence():
        return " ".join(rng.choices(words, cum_weights=zipf, k=rng.randint(4, 30))) + "."

    def write(name, lines):
        Path(name).write_text("".join(f"{line}\n" for line in lines))

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["Source", "English"])
    for line in (sentence() for _ in range(PAIRS * scale)):
        sheet.append([line[::-1], line])
    book.save("train.xlsx")
    references = [sentence() for _ in range(SEGMENTS * scale)]
    write("reference", references)
    write("source", (line[::-1] for line in references))
    for number in range(systems):
        share = 0.2 + number / (2 * systems)
        spoiled = (
            " ".join(rng.choice(words) if rng.random() < share else w for w in line.split())
            for line in references
        )
        write(f"T{number}_primary_xx_to_en.txt", spoiled)
    write("task.toml", [TASK])
    write("rush.toml", [COMPETITION])
    return [f"T{number}_primary_xx_to_en.txt" for number in range(systems)]


def features(files):
    """Each one's command, and its call on a workspace. Later ones use what earlier ones have stored."""
    return {
        "task check": (("task", "check", "task.toml"), lambda w: w.check_task("task.toml")),
        "score": (
            ("score", files[0], "--ref", "reference", "--lang", "en"),
            lambda _: harness.score_files(files[:1], ["reference"], "en"),
        ),
        "validate": (("validate", files[0], *ON_TASK), lambda w: w.validate(files[:1], task="task.toml")),
        "submit": (("submit", *files, *ON_TASK), lambda w: w.submit(files, task="task.toml")),
        "run memory": (("run", "memory", *ON_TASK), lambda w: w.run("memory", "task.toml")),
        "predict": (
            ("predict", "memory", "--input", "source"),
            lambda w: w.show("memory").predict(Path("source").read_text().splitlines()),
        ),
        "augment clean": (
            ("augment", "clean", *ON_TASK, "-o", "a"),
            lambda w: w.augment("clean", "task.toml", "b"),
        ),
        "leaderboard": (("leaderboard",), lambda w: [board.table() for board in w.leaderboard()]),
        "compare": (("compare", *files[:2]), lambda w: w.compare(*files[:2])),
        "sql": (("sql", "FROM scores"), lambda w: w.sql("FROM scores")),
        "report": (("report", "-o", "c"), lambda w: w.report("d")),
        "pack": (
            ("pack", "--team", "Ours", *ON_TASK, "--best", "-o", "e"),
            lambda w: w.pack(task="task.toml", team="Ours", best=True, out="f"),
        ),
    }


def seconds(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def site_seconds(files):
    token = timed(
        HARNESS, "team", "add", "T", "--competition", "rush.toml", "--workspace", "workspace", "--json"
    )
    server = Server(Path.cwd())
    try:
        sent = upload(server, token.json["token"], Path(files[0]).read_bytes(), 0)[1]
        server.get("/boards")
        return {"validate": sent, "leaderboard": seconds(server.get, "/boards")}
    finally:
        server.process.terminate()
        server.process.wait()


def measured(scale, only):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        files, workspace, costs = make_data(scale), harness.Workspace("python"), {}
        for name, (command, call) in features(files).items():
            if not only or name in only:
                costs[name] = (
                    timed(HARNESS, *command, HARNESS_WORKSPACE="workspace"),
                    seconds(call, workspace),
                )
        site = {} if only else site_seconds(files)
        peer = timed(sys.executable, "-c", OPENPYXL).seconds
    if "task check" in costs:
        print(
            f"Size {scale}: task check takes {costs['task check'][0].seconds / peer:.2f} times "
            "an openpyxl pass"
        )
    return costs, site


def report_size(runs):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        workspace = harness.Workspace("python")
        workspace.submit(make_data(1, runs), task="task.toml")
        return workspace.report("site").stat().st_size / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=())
    asked = parser.parse_args()
    print_machine()
    print(f"harness --help: {timed(HARNESS, '--help').seconds:.2f} s")
    sizes = [measured(scale, asked.only) for scale in (1, 10)]
    print("Feature | Command, s | Its peak MB | Python, s | Site, s | Growth")
    for name in sizes[0][0]:
        cells = [
            " / ".join(f"{costs[name][0].seconds:.2f}" for costs, _ in sizes),
            " / ".join(f"{costs[name][0].megabytes:,.0f}" for costs, _ in sizes),
            " / ".join(f"{costs[name][1]:.2f}" for costs, _ in sizes),
            " / ".join(f"{site[name]:.2f}" for _, site in sizes if name in site),
            f"{sizes[1][0][name][1] / sizes[0][0][name][1]:.1f}",
        ]
        print(" | ".join([name, *cells]))
    if not asked.only or "report" in asked.only:
        for runs in (SYSTEMS, 10 * SYSTEMS):
            print(f"The report's first page with {runs} runs: {report_size(runs):.0f} KB")


if __name__ == "__main__":
    main()
