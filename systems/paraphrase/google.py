"""Google Cloud Translation Basic (v2). Every answer is kept, so that nothing is paid for twice."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from harness.core.context import Context
from harness.core.errors import HarnessError
from harness.core.files import digest, locked

KEY_VARIABLE = "GOOGLE_API_KEY"
URL_VARIABLE = "HARNESS_GOOGLE_URL"
"""Not an option, so that somebody else's task file cannot send the key elsewhere."""
_URL = "https://translation.googleapis.com/language/translate/v2"
_STRINGS, _CHARACTERS, _BYTES = 128, 5_000, 99_000
"""For one request: the limit, the recommendation, and the 100 KB limit less room for the other fields."""
_WAITS = (1, 2, 4, 8, 16, 32, 64)
"""Seconds. Together they outlast a quota for one minute."""


class Google:
    def __init__(self, context: Context) -> None:
        self._context, self._url = context, os.environ.get(URL_VARIABLE) or _URL
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]+", self._key):
            raise HarnessError(f"translator=google needs your API key in the environment, as {KEY_VARIABLE}.")

    def translate(self, lines: Sequence[str], source: str, target: str) -> list[str]:
        """A text too long for a request gives a blank."""
        context, keys = self._context, {line: digest(self._url, source, target, line) for line in lines}
        path = context.cache_dir / "google.sqlite"
        # The lock keeps runs of a sweep from buying the same lines side by side.
        with (
            locked(path.with_suffix(".lock")),
            closing(sqlite3.connect(path, isolation_level="IMMEDIATE")) as store,
        ):
            store.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)")
            find = "SELECT answer FROM answers WHERE key = ?"
            known = {line: row[0] for line, key in keys.items() for row in store.execute(find, [key])}
            new = [line for line in keys if line not in known and line.strip() and _size(line) <= _BYTES]
            if new:
                context.progress.note(
                    f"Sending {sum(map(len, new)):,} characters to Google, which bills them"
                )
            for batch in _requests(new):
                context.progress.update(f"Translating {source} to {target}", len(known) / len(keys))
                answers = dict(zip(batch, self._ask(batch, source, target), strict=True))
                with store:
                    rows = [(keys[line], answer) for line, answer in answers.items()]
                    store.executemany("INSERT INTO answers VALUES (?, ?)", rows)
                known |= answers
                context.count("google_characters", sum(map(len, batch)))
        return [known.get(line, "") for line in lines]

    def _ask(self, lines: list[str], source: str, target: str) -> list[str]:
        # Without "text", answers come HTML-escaped.
        body = json.dumps({"q": lines, "source": source, "target": target, "format": "text"}).encode()
        request = Request(self._url, body, {"Content-Type": "application/json"})
        request.add_unredirected_header("X-Goog-Api-Key", self._key)
        for wait in (*_WAITS, 0):
            try:
                with urlopen(request, timeout=60) as response:
                    return _translations(response.read(), len(lines))
            except HTTPError as error:
                reason = " ".join(error.read().decode(errors="replace").replace(self._key, "***").split())
                if "Daily Limit Exceeded" in reason:
                    raise HarnessError(
                        "Google's daily limit is reached. Its answers so far are kept."
                    ) from None
                if not (wait and ("Rate Limit Exceeded" in reason or error.code == 429 or error.code >= 500)):
                    raise HarnessError(f"Google answered with status {error.code}: {reason[:300]}") from None
                self._context.progress.note(f"Google is busy (status {error.code}); waiting {wait} s")
                time.sleep(wait)
            except (OSError, HTTPException) as error:
                raise HarnessError(f"Cannot reach Google: {error}. Its answers so far are kept.") from None
        raise AssertionError("The last try returns or raises.")


def _translations(body: bytes, count: int) -> list[str]:
    try:
        texts = [
            " ".join(item["translatedText"].split()) for item in json.loads(body)["data"]["translations"]
        ]
    except (ValueError, KeyError, TypeError):
        raise HarnessError("Google's answer holds no translations.") from None
    if len(texts) != count:
        raise HarnessError(f"Google answered {count} texts with {len(texts)} translations.")
    return texts


def _size(line: str) -> int:
    return len(json.dumps(line)) + 2


def _requests(lines: Sequence[str]) -> Iterator[list[str]]:
    """A text longer than the recommendation goes alone; 5,000 characters never reach 100 KB."""
    batch: list[str] = []
    for line in lines:
        if batch and (len(batch) == _STRINGS or sum(map(len, batch)) + len(line) > _CHARACTERS):
            yield batch
            batch = []
        batch.append(line)
    if batch:
        yield batch
