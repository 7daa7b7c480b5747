"""TER's greedy search for shifts, compiled. Its limits and tie-breaking are sacrebleu's.

The edit-distance table is kept as a band around the diagonal: `table[i, j - low[i] + 1]` is the cost
of turning `i` output words into `j` reference words. Cells outside the beam hold `_FAR`.
The code is plain loops, because numba compiles those several times faster than array expressions.
"""

import math
from functools import lru_cache

import numpy as np

from harness.core.compiled import compiled
from harness.metrics.aggregation import Array

_BEAM = 25
_LONGEST_SHIFT = 10
_FARTHEST_SHIFT = 50
_CANDIDATES = 1_000
_FAR = 1 << 30


def count_edits(output: Array, reference: Array) -> int:
    """Shifts, insertions, deletions and substitutions between two arrays of word numbers."""
    rows, columns = len(output), len(reference)
    if not rows or not columns:
        return rows + columns
    low, high, first_row = _band(rows, columns)
    table, scratch = np.full((2, rows + 1, len(first_row)), _FAR, np.int32)
    table[0] = first_row
    notes = np.empty((4, max(rows, columns)), np.int64)
    return int(_search(output.copy(), reference, low, high, table, scratch, notes))


@lru_cache(maxsize=1 << 12)
def _band(rows: int, columns: int) -> tuple[Array, Array, Array]:
    """Where each row of the table begins and ends, and the first row's cells."""
    slope = columns / rows
    beam = math.ceil(slope / 2 + _BEAM) if slope / 2 > _BEAM else _BEAM
    diagonal = (np.arange(rows + 1) * slope).astype(np.int64)
    first_row = np.append(_FAR, np.arange(min(2 * beam + math.ceil(slope), columns) + 2))
    return np.maximum(diagonal - beam, 0), np.minimum(diagonal + beam, columns + 1), first_row


@compiled
def _fill(
    words: Array, reference: Array, low: Array, high: Array, known: Array, table: Array, start: int
) -> int:
    """Fill the rows of `table` after `start`, going on from that row of `known`. Returns the distance."""
    above = known[start]
    for i in range(start + 1, len(low)):
        row, word, first, offset = table[i], words[i - 1], low[i], low[i] - low[i - 1]
        cost = _FAR
        for k in range(high[i] - first):
            across = above[k + offset] + (word != reference[first + k - 1])
            cost = min(min(across, above[k + offset + 1] + 1), cost + 1)
            row[k + 1] = cost
        above = row
    return int(above[len(reference) - low[-1] + 1])


@compiled
def _align(
    words: Array, reference: Array, low: Array, table: Array, aligned: Array, wrong: Array, missed: Array
) -> None:
    """Trace the table back: each reference word's place in the output, and which words are errors."""
    i, j = len(words), len(reference)
    while i > 0 or j > 0:
        if i > 0:
            cost, k = table[i, j - low[i] + 1], j - low[i - 1]
            differs = j > 0 and words[i - 1] != reference[j - 1]
            if j > 0 and table[i - 1, k] + differs == cost:
                i, j = i - 1, j - 1
                aligned[j], wrong[i], missed[j] = i, differs, differs
                continue
            if table[i - 1, k + 1] + 1 == cost:
                i -= 1
                wrong[i] = 1
                continue
        j -= 1
        aligned[j], missed[j] = i - 1, 1


@compiled
def _shift(words: Array, start: int, length: int, target: int, shifted: Array) -> int:
    """Move a span so that it stands before `target`. Returns the first position that may have changed."""
    to = target - length if target > start + length else min(target, len(words) - length)
    for i in range(len(words)):
        rest = i if i < to else i - length
        shifted[i] = words[start + i - to if to <= i < to + length else rest + length * (rest >= start)]
    return min(start, to)


@compiled
def _search(
    words: Array,
    reference: Array,
    low: Array,
    high: Array,
    table: Array,
    scratch: Array,
    notes: Array,
) -> int:
    aligned, wrong, missed, shifted = notes[0], notes[1], notes[2], notes[3]
    shifts = tried = changed = len(words) * 0  # A literal 0 would make numba compile `_fill` twice.
    while True:
        distance = _fill(words, reference, low, high, table, table, changed)
        _align(words, reference, low, table, aligned, wrong, missed)
        best_gain = best_length = best_start = best_target = shifts * 0
        # Moving n words saves at most 2n edits, and those that the beam may have added to the distance.
        added = max(0, distance - (2 * _BEAM - 2 - abs(len(words) - len(reference))))
        for start in range(len(words)):
            for match in range(
                max(0, start - _FARTHEST_SHIFT), min(len(reference), start + _FARTHEST_SHIFT + 1)
            ):
                errors = misses = 0
                for length in range(
                    1, min(_LONGEST_SHIFT, min(len(words) - start, len(reference) - match)) + 1
                ):
                    if words[start + length - 1] != reference[match + length - 1]:
                        break
                    errors += wrong[start + length - 1]
                    misses += missed[match + length - 1]
                    if errors == 0 or misses == 0 or start <= aligned[match] < start + length:
                        continue
                    previous = -1
                    for beside in range(match - 1, match + length):
                        target = aligned[beside] + 1 if beside >= 0 else 0
                        if target == previous:
                            continue
                        previous, tried = target, tried + 1
                        # The greatest gain, then the longest span, the earliest span, the earliest target.
                        earlier = length == best_length and start == best_start and target < best_target
                        needed = best_gain + (length <= best_length and not earlier)
                        if 2 * length + added < needed:
                            continue
                        same = _shift(words, start, length, target, shifted)
                        gain = distance - _fill(shifted, reference, low, high, table, scratch, same)
                        if gain >= needed:
                            best_gain, best_length, best_start, best_target = gain, length, start, target
                    if tried >= _CANDIDATES:
                        return shifts + distance
        if best_gain <= 0:
            return shifts + distance
        changed = _shift(words, best_start, best_length, best_target, shifted)
        for i in range(len(words)):
            words[i] = shifted[i]
        shifts += 1
