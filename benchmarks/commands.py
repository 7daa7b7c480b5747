"""How soon commands answer, beside an empty Python process. The board is synthetic.

python benchmarks/commands.py
"""

import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import HARNESS, print_machine, timed

SYSTEMS, SEGMENTS = 100, 2_000


def large_board(folder):
    rng = random.Random(0)
    lines = [[f"w{rng.randrange(3000)}" for _ in range(rng.randint(3, 12))] for _ in range(SEGMENTS)]
    for number in range(SYSTEMS + 1):  # File 0 is unspoiled: the source and the reference.
        spoiled = (" ".join(w if rng.random() >= number / 200 else w + "x" for w in line) for line in lines)
        (folder / str(number)).write_text("".join(f"{line}\n" for line in spoiled))
    task = folder / "task.toml"
    task.write_text('name = "large"\nsource = "xx"\ntarget = "en"\ntest.main = { xx = "0", en = "0" }')
    files = [folder / str(number) for number in range(1, SYSTEMS + 1)]
    timed(HARNESS, "submit", *files, "--task", task, "--workspace", folder / "large")


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        demo = timed(HARNESS, "run", "baseline", "--workspace", folder / "demo")
        print(f"run baseline (the demo): {demo.seconds:.0f} s")
        large_board(folder)
        commands = {
            "python -c pass": [sys.executable, "-c", "pass"],
            "--help": [HARNESS, "--help"],
            "leaderboard after the demo": [HARNESS, "leaderboard", "--workspace", folder / "demo"],
            f"leaderboard, {SYSTEMS} x {SEGMENTS:,}": [
                HARNESS,
                "leaderboard",
                "--workspace",
                folder / "large",
            ],
        }
        seconds = {
            key: median(timed(*command).seconds for _ in range(5)) for key, command in commands.items()
        }
    for title, own in seconds.items():
        print(f"{title}: {own:.2f} s ({own / seconds['python -c pass']:.0f}x)")


if __name__ == "__main__":
    main()
