"""An API server that is busy or starting asks its clients to come back, which is no failure yet."""

from __future__ import annotations

import time

_TOO_MANY_REQUESTS = 429
_RETRIES = 10  # client-go makes as many.
_USUAL_SECONDS, _TOTAL_SECONDS = 1, 30


class Patience:
    """This counts how often, and for how long, one request has been put off."""

    def __init__(self) -> None:
        self._retries = self._seconds = 0

    def wait(self, status: int, retry_after: str) -> bool:
        """Wait as long as the server asks, or return False if the refusal should be reported.

        As in client-go, a server's error is waited out only if it comes with `Retry-After`.
        """
        is_named = retry_after.isdecimal()
        if status != _TOO_MANY_REQUESTS and not (status >= 500 and is_named):
            return False
        pause = int(retry_after) if is_named else _USUAL_SECONDS
        self._retries += 1
        self._seconds += pause
        if self._retries > _RETRIES or self._seconds > _TOTAL_SECONDS:
            return False
        time.sleep(pause)
        return True
