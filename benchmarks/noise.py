"""Word noise beside a rapidfuzz scan for each replaced word; or, without a task, at the paper's scale.

python benchmarks/noise.py [TASK] [--sentences N]
"""

import argparse
import random
import resource
import time
from collections import Counter
from itertools import accumulate
from pathlib import Path

from measure import print_machine
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from harness.core.machine import usable_cores
from harness.core.task import load_task
from harness.core.text.spelling import canonical
from harness.tasks.load import load_data
from systems.methods.noise.word_noise import WordNoiseOptions, add_word_noise
from systems.methods.noise.words import WORD, word_counts

OPTIONS = WordNoiseOptions()
SCANS = 2_000


def beside_a_scan(path):
    task = load_task(Path(path))
    train = load_data(task).data.train
    lines, vocabulary = train.pairs(task.related, task.target).sources, word_counts(train.text(task.source))
    began = time.perf_counter()
    noised = [line for line, _ in add_word_noise(lines, vocabulary, OPTIONS, 0, usable_cores())]
    ours = time.perf_counter() - began
    pairs = (
        zip(WORD.findall(canonical(a)), WORD.findall(b), strict=True)
        for a, b in zip(lines, noised, strict=True)
    )
    replaced, words = [old for own in pairs for old, new in own if old != new], list(vocabulary)
    began = time.perf_counter()
    for word in random.Random(0).sample(replaced, SCANS):
        process.extract(
            word, words, scorer=Levenshtein.distance, score_cutoff=OPTIONS.max_distance, limit=None
        )
    scan = (time.perf_counter() - began) / SCANS * len(replaced)
    print(f"{len(lines):,} sentences, {len(words):,} words in the vocabulary, {len(replaced):,} replaced")
    print(f"harness {ours:.1f} s; scans {scan:.0f} s, scaled up from {SCANS:,} of them: {scan / ours:.0f}x")


def synthetic_words(count, rng):
    letters, words = [chr(code) for code in range(0x995, 0x9A9)], {}
    while len(words) < count:
        syllables = (
            rng.choice(letters) + rng.choice(["", *"ািীুেো"])
            for _ in range(rng.randint(1, 4) + rng.randint(0, 3))
        )
        words["".join(syllables)] = None
    return list(words)


def at_scale(sentences):
    rng = random.Random(0)
    vocabulary = Counter(
        {word: 200_000 // rank for rank, word in enumerate(synthetic_words(180_000, rng), 1)}
    )
    related = synthetic_words(500_000, rng)
    zipf = list(accumulate(1 / rank for rank in range(1, len(related) + 1)))
    lines = [" ".join(rng.choices(related, cum_weights=zipf, k=12)) for _ in range(sentences)]
    began = time.perf_counter()
    changed = sum(count for _, count in add_word_noise(lines, vocabulary, OPTIONS, 0, usable_cores()))
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{sentences:,} sentences, {len(word_counts(lines)):,} distinct words, {len(vocabulary):,} candidates"
    )
    print(
        f"{seconds:.0f} s, peak {peak:,.0f} MB with the corpus, {changed / sum(map(len, lines)):.1%} changed"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?")
    parser.add_argument("--sentences", type=int, default=1_000_000)
    asked = parser.parse_args()
    print_machine()
    beside_a_scan(asked.task) if asked.task else at_scale(asked.sentences)
