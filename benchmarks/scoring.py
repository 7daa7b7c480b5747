"""`harness score` beside the plain libraries, whole process against whole process.

python benchmarks/scoring.py REFERENCE_SCRIPT REF HYP... [--compiled-peers PYTHON]

PYTHON has `bleuscore` and `sacrebleu-mojo`, which needs version 3.12.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import HARNESS, print_machine, timed

READ = "import json, sys; ref, *outputs = (open(path).read().split('\\n')[:-1] for path in sys.argv[1:])\n"
COMPILED = {
    "bleuscore": (
        "bleu",
        "from bleuscore import compute\n"
        "print(json.dumps([[100 * compute([[line] for line in ref], lines, 4, False, 'closest')['bleu']] "
        "for lines in outputs]))",
    ),
    "sacrebleu-mojo": (
        "bleu,chrf",
        "from sacrebleu_mojo import corpus_bleu, corpus_chrf\n"
        "print(json.dumps([[f(lines, [ref]).score for f in (corpus_bleu, "
        "corpus_chrf)] for lines in outputs]))",
    ),
}


def score(reference, outputs, *flags, **variables):
    return timed(
        HARNESS, "score", *outputs, "--ref", reference, "--lang", "en", "--json", *flags, **variables
    )


def quickest(measure, *arguments, **variables):
    return min((measure(*arguments, **variables) for _ in range(5)), key=lambda cost: cost.seconds)


def beside_compiled(python, reference, outputs):
    for name, (metrics, code) in COMPILED.items():
        peer = quickest(timed, python, "-c", READ + code, reference, *outputs)
        ours = quickest(score, reference, outputs, "--metrics", metrics)
        gap = max(
            abs(own - theirs)
            for file, row in zip(ours.json, peer.json, strict=True)
            for own, theirs in zip(file["scores"].values(), row, strict=True)
        )
        print(
            f"{metrics}: {ours.seconds:.2f} s, {name} {peer.seconds:.2f} s "
            f"({peer.seconds / ours.seconds:.2f}x). "
            f"Scores differ by at most {gap:.0e}."
        )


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
    parser.add_argument("--compiled-peers", metavar="PYTHON")
    asked = parser.parse_args()
    print_machine()
    peer = timed(sys.executable, asked.script, *asked.outputs, "--ref", asked.reference, "--lang", "en")
    print(f"the libraries: {peer.seconds:.1f} s, {peer.megabytes:,.0f} MB")
    with tempfile.TemporaryDirectory() as name:
        for title, measure in (
            ("first use, compiling TER's kernel", score),
            ("later", partial(quickest, score)),
        ):
            ours = measure(asked.reference, asked.outputs, NUMBA_CACHE_DIR=name)
            ratio = peer.seconds / ours.seconds
            print(f"{title}: {ours.seconds:.2f} s ({ratio:.1f}x), {ours.megabytes:,.0f} MB")
        one = quickest(score, asked.reference, asked.outputs[:1], NUMBA_CACHE_DIR=name)
        print(f"one file: {one.seconds:.2f} s")
        if asked.compiled_peers:
            beside_compiled(asked.compiled_peers, asked.reference, asked.outputs)
        reference, *outputs = (tenfold(path, Path(name)) for path in (asked.reference, *asked.outputs))
        large = score(reference, outputs, NUMBA_CACHE_DIR=name)
        print(f"ten times the lines: {large.seconds:.1f} s, {large.megabytes:,.0f} MB")
        if asked.compiled_peers:
            beside_compiled(asked.compiled_peers, reference, outputs)


if __name__ == "__main__":
    main()
