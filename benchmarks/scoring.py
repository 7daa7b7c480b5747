"""`harness score` beside the plain libraries, whole process against whole process.

python benchmarks/scoring.py REFERENCE_SCRIPT REF HYP...
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import HARNESS, print_machine, timed


def score(reference, outputs, **variables):
    return timed(HARNESS, "score", *outputs, "--ref", reference, "--lang", "en", "--json", **variables)


def tenfold(path, folder):
    """Each copy's lines are marked, so that no line is met twice."""
    lines = path.read_text().rstrip("\n").split("\n")
    (folder / path.name).write_text("".join(f"{line} {copy}\n" for copy in range(10) for line in lines))
    return folder / path.name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "script", help="Scores with sacrebleu, nltk and rouge-score; takes the same arguments."
    )
    parser.add_argument("reference", type=Path)
    parser.add_argument("outputs", type=Path, nargs="+")
    asked = parser.parse_args()
    print_machine()
    peer = timed(sys.executable, asked.script, *asked.outputs, "--ref", asked.reference, "--lang", "en")
    print(f"the libraries: {peer.seconds:.1f} s, {peer.megabytes:,.0f} MB")
    with tempfile.TemporaryDirectory() as name:
        for title in ("first use, compiling TER's kernel", "later uses"):
            ours = score(asked.reference, asked.outputs, NUMBA_CACHE_DIR=name)
            ratio = peer.seconds / ours.seconds
            print(f"{title}: {ours.seconds:.1f} s ({ratio:.1f}x), {ours.megabytes:,.0f} MB")
        print(f"one file: {score(asked.reference, asked.outputs[:1], NUMBA_CACHE_DIR=name).seconds:.1f} s")
        reference, *outputs = (tenfold(path, Path(name)) for path in (asked.reference, *asked.outputs))
        large = score(reference, outputs, NUMBA_CACHE_DIR=name)
        print(f"ten times the lines: {large.seconds:.1f} s, {large.megabytes:,.0f} MB")


if __name__ == "__main__":
    main()
