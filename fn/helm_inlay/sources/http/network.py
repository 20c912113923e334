"""All network clients, Git and S3 among them, share this timeout and number of retries."""

from __future__ import annotations

import os
import re

from helm_inlay.model import limits
from helm_inlay.model.errors import InlayError

TIMEOUT_VARIABLE = "HELM_INLAY_TIMEOUT"
RETRIES = 3
CHECK_CONNECTION = f"check the connection, or raise {TIMEOUT_VARIABLE}"


class UnreachableError(InlayError):
    """A server is not there or stayed silent, so asking again would only take as long again."""


def timeout() -> float:
    """Return the number of seconds for which a server may stay silent."""
    text = os.environ.get(TIMEOUT_VARIABLE) or str(limits.NETWORK_SECONDS)
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) == 0:
        raise InlayError(f"{TIMEOUT_VARIABLE} must be a number of seconds, such as 30", public=True)
    return float(text)


def without_credentials(text: str) -> str:
    """Take the user and password out of every URL in the text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
