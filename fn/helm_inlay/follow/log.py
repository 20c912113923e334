"""The follower's log has one line on stderr for each write and each new failure."""

from __future__ import annotations

import os
import sys
import time
from traceback import extract_tb

from helm_inlay.follow.client import ApiError
from helm_inlay.model.errors import InlayError, UserError

_LONGEST_LINE = 2000


def log(subject: str, text: str) -> None:
    """Tenants choose parts of the text, so it cannot start another line or steer a terminal."""
    line = "".join(c if c.isprintable() else " " for c in f"{subject}: {text}"[:_LONGEST_LINE])
    sys.stderr.write(f"{timestamp()} {line}\n")


def log_failure(subject: str, error: InlayError) -> None:
    detail = f" ({error.detail})" if isinstance(error, ApiError) and error.detail else ""
    log(subject, f"error: {error.message}{detail}")


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def as_failure(error: Exception) -> InlayError:
    """Describe any exception. The text of one that is not ours may quote data, and is left out."""
    if isinstance(error, UserError):
        return error.errors[0].copy()
    place = extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(place.filename)}:{place.lineno}"
    return InlayError(
        f"internal error ({type(error).__name__} at {where})",
        remedy="please report it",
        public=True,
    )
