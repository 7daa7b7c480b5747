"""Google Cloud Translation Basic (v2). Every answer is kept, so that nothing is paid for twice."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from harness.core.errors import HarnessError
from harness.core.files import digest
from harness.core.locks import locked
from harness.core.plugin.context import Context

KEY_VARIABLE = "GOOGLE_API_KEY"
URL_VARIABLE = "HARNESS_GOOGLE_URL"
"""Not an option, so that somebody else's task file cannot send the key elsewhere."""
_URL = "https://translation.googleapis.com/language/translate/v2"
_STRINGS, _CHARACTERS, _BYTES = 128, 5_000, 99_000
"""For one request: the limit, the recommendation, and the 100 KB limit less room for the other fields."""
_RETRIES, _BACKOFF_SECONDS = 7, 1.0
"""The waits double. Together they outlast a quota for one minute."""
_BUSY = (429, 500, 502, 503, 504)


class Google:
    def __init__(self, context: Context) -> None:
        self._context, self._url = context, os.environ.get(URL_VARIABLE) or _URL
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self._pool = _connections(self._url)
        if not re.fullmatch(r"[!-~]+", self._key):
            raise HarnessError(f"translator=google needs your API key in the environment, as {KEY_VARIABLE}.")

    def translate(self, lines: Sequence[str], source: str, target: str) -> list[str]:
        """A text too long for a request gives a blank."""
        context, keys = self._context, {line: digest(self._url, source, target, line) for line in lines}
        path = context.cache_dir / "google.sqlite"
        # The lock keeps runs of a sweep from buying the same lines side by side.
        with (
            locked(path.with_suffix(".lock"), "Google's answers", context.progress),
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
        headers = {"Content-Type": "application/json", "X-Goog-Api-Key": self._key}
        try:
            response = self._pool.request("POST", self._url, body=body, headers=headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise HarnessError(f"Cannot reach Google: {error}. Its answers so far are kept.") from None
        if response.status != 200:
            reason = " ".join(response.data.decode(errors="replace").replace(self._key, "***").split())
            raise HarnessError(f"Google answered with status {response.status}: {reason[:300]}")
        return _translations(response.data, len(lines))


class _Retry(urllib3.Retry):
    """Google answers 403 for a rate limit, which passes, and for much else that does not."""

    def increment(self, method: str | None = None, url: str | None = None, *args: Any, **kwargs: Any) -> Self:
        response = kwargs.get("response")
        if response is not None and b"Daily Limit Exceeded" in response.data:
            raise HarnessError("Google's daily limit is reached. Its answers so far are kept.")
        if response is not None and response.status == 403 and b"Rate Limit Exceeded" not in response.data:
            return urllib3.Retry.increment(self.new(total=0), method, url, *args, **kwargs)
        return super().increment(method, url, *args, **kwargs)


def _connections(url: str) -> urllib3.PoolManager:
    """A request that timed out may have been billed, so it is not sent again."""
    retries = _Retry(
        _RETRIES,
        connect=1,
        read=0,
        allowed_methods=["POST"],
        status_forcelist=[403, *_BUSY],
        backoff_factor=_BACKOFF_SECONDS,
        raise_on_status=False,
    )
    parts = urlsplit(url)
    if (proxy := getproxies().get(parts.scheme)) and not proxy_bypass(parts.netloc):
        return urllib3.ProxyManager(proxy, retries=retries, timeout=60)
    return urllib3.PoolManager(retries=retries, timeout=60)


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
