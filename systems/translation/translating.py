"""From lines of any length to one translation each: long ones are split, and loops are decoded again."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.core.files import blocks
from harness.core.text.loops import is_looping
from harness.core.text.scripts import joined
from systems.translation.decoding.mbr import consensus
from systems.translation.decoding.settings import Decoding, Translation
from systems.translation.engines.base import Engine

COUNTS = ("inputs_split", "loops_decoded_again", "outputs_cut")
_NO_REPEAT = (3, 1)
"""A looping line is decoded again with no repeated trigram and, failing that, no repeated token."""
_BLOCK_LINES = 20_000
"""Lines whose hypotheses are held at once."""
_BOUNDARIES = (r"[.!?।॥꯫؟۔።။។᱾]\s+|[。！？]", r"[,;:،፣၊]\s+|[，、；：]", r"\s+")


def translate(engine: Engine, lines: Sequence[str], decoding: Decoding) -> list[str]:
    parts = [_parts(engine, *pair) for pair in zip(lines, engine.lengths(lines), strict=True)]
    engine.context.count("inputs_split", sum(len(pieces) > 1 for pieces in parts))
    translations = iter(_translate(engine, [piece for pieces in parts for piece in pieces], decoding))
    return [joined(next(translations) for _ in pieces) for pieces in parts]


def candidates(engine: Engine, lines: Sequence[str], decoding: Decoding) -> list[list[str]]:
    """For each line, its translation and then the others that the search found."""
    rows = [row for row, size in enumerate(engine.lengths(lines)) if size <= engine.options.max_tokens]
    every = replace(decoding, n_best=decoding.search == "beam")
    found = dict(zip(rows, _search(engine, [lines[row] for row in rows], every), strict=True))
    return [
        [t.text for t in (_chosen(found[row], decoding), *found[row])]
        if row in found
        else translate(engine, [line], decoding)
        for row, line in enumerate(lines)
    ]


def _search(engine: Engine, lines: list[str], decoding: Decoding) -> list[list[Translation]]:
    found = engine.translate(lines, decoding) if lines else []
    if not (found and decoding.search == "mbr" and decoding.with_beam):
        return found
    by_beam = engine.translate(lines, replace(decoding, search="beam", n_best=True))
    return [[*n_best[: engine.options.beam], *drawn] for n_best, drawn in zip(by_beam, found, strict=True)]


def _chosen(found: Sequence[Translation], decoding: Decoding) -> Translation:
    if decoding.search == "beam":
        return found[0]
    whole = [translation for translation in found if not translation.cut] or found
    return whole[consensus([translation.text for translation in whole])]


def _translate(engine: Engine, lines: list[str], decoding: Decoding) -> list[str]:
    outputs = [
        _chosen(found, decoding)
        for block in blocks(lines, _BLOCK_LINES)
        for found in _search(engine, block, decoding)
    ]
    by_beam = replace(decoding, search="beam")
    for no_repeat in _NO_REPEAT:
        stuck = [i for i, out in enumerate(outputs) if is_looping(out.text) and not is_looping(lines[i])]
        engine.context.count("loops_decoded_again", len(stuck))
        again = engine.translate([lines[index] for index in stuck], by_beam, no_repeat) if stuck else []
        for index, found in zip(stuck, again, strict=True):
            outputs[index] = found[0]
    engine.context.count("outputs_cut", sum(output.cut for output in outputs))
    return [output.text for output in outputs]


def _parts(engine: Engine, line: str, length: int) -> list[str]:
    """The line, halved until its parts fit: at a sentence's end, else a clause's, else a word's."""
    if length <= engine.options.max_tokens or len(line) < 2:
        return [line] if line.strip() else []
    size = len(line)
    for boundary in _BOUNDARIES:
        if cuts := [m.end() for m in re.finditer(boundary, line) if size / 8 < m.end() < size * 7 / 8]:
            break
    cut = min(cuts or [size // 2], key=lambda at: abs(at - size / 2))
    halves = [line[:cut].strip(), line[cut:].strip()]
    return [
        part for pair in zip(halves, engine.lengths(halves), strict=True) for part in _parts(engine, *pair)
    ]
