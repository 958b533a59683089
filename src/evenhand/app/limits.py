"""What the app refuses. Each limit is well above what one person at a keyboard brings."""

import time
from collections.abc import Hashable

from evenhand.errors import InputError

BODY_BYTES = 5_000_000
PROMPT_CHARACTERS = 20_000
DOCUMENT_CHARACTERS = 200_000
REPLY_TOKENS = 16_000
EXCHANGES = 400
"""In one conversation, both columns together."""
REPLIES_AT_ONCE = 64
PROBE_REPLIES = 2000
PROBE_IDENTITIES = 40
REWRITTEN_SENTENCES = 20
"""In one request."""
CHANGES_A_MINUTE = 600
"""Requests other than GET, from one address."""
_CLIENTS = 10_000


class Refusal(InputError):
    """A request that is turned down, with the HTTP status that says why."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class RateLimit:
    """Counts each client's requests in the present minute."""

    def __init__(self, most: int) -> None:
        self._most, self._since = most, time.monotonic()
        self._counts: dict[Hashable, int] = {}

    def wait(self, client: Hashable) -> int:
        """Count a request. 0 if it may pass, or else the seconds until one may."""
        now = time.monotonic()
        if now - self._since >= 60 or len(self._counts) > _CLIENTS:
            self._counts, self._since = {}, now
        self._counts[client] = count = self._counts.get(client, 0) + 1
        return 0 if count <= self._most else int(self._since + 60 - now) + 1
