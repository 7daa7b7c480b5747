"""Build METEOR's synonym table from WordNet 3.0.

    python scripts/build_synonyms.py WORDNET

WORDNET is `corpora/wordnet.zip` or `corpora/wordnet` from nltk's data (conda-forge: `nltk_data`).
METEOR compares lower-case single words, so no other synonyms are kept.
"""

import gzip
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

TABLE = Path(__file__).resolve().parents[1] / "harness" / "metrics" / "data" / "synonyms.tsv.gz"
PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


def synsets(data: str) -> Iterator[list[str]]:
    for line in data.splitlines():
        if not line.startswith(" "):  # The licence is indented.
            fields = line.split()
            words = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
            yield [re.sub(r"\(.*\)$", "", word) for word in words]


def build(wordnet: Path) -> str:
    folder = zipfile.Path(wordnet, "wordnet/") if wordnet.is_file() else wordnet
    table: dict[str, set[str]] = defaultdict(set)
    for pos, name in PARTS_OF_SPEECH.items():
        for words in synsets((folder / f"data.{name}").read_text()):
            for word in words:
                table[f"{pos}:{word.lower()}"] |= {w for w in words if "_" not in w and w == w.lower()}
        for line in (folder / f"{name}.exc").read_text().splitlines():
            form, *bases = line.split()
            table[f"{pos}>{form}"] = set(bases)
    # Tokens never hold "_", but an irregular form may lead to a base that does.
    reached = {f"{key[0]}:{base}" for key, bases in table.items() if key[1] == ">" for base in bases}
    kept = sorted(key for key, words in table.items() if words and ("_" not in key or key in reached))
    return "".join(f"{key}\t{' '.join(sorted(table[key]))}\n" for key in kept)


if __name__ == "__main__":
    TABLE.write_bytes(gzip.compress(build(Path(sys.argv[1])).encode(), mtime=0))
    print(f"Wrote {TABLE} ({TABLE.stat().st_size:,} bytes)")
