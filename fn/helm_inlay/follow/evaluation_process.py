"""This module runs in the follower's worker process, where time and memory are limited."""

from __future__ import annotations

import time

from helm_inlay.engine import followed
from helm_inlay.expr import cel, cel_runtime, jsonpath  # noqa: F401
from helm_inlay.model.data import Map
from helm_inlay.model.errors import UserError

# The modules above are loaded now, so that no ConfigMap's time limit has to pay for that.


def data_for(annotation: str, live: Map | None) -> Map:
    """Return the `data` or else the `error`, and the `seconds` of processor time that it took."""
    started = time.process_time()
    try:
        data = followed.parse(annotation).data_for(live)
        answer: Map = {"data": {key: str.__str__(text) for key, text in data.items()}}
    except UserError as failure:
        error = failure.errors[0]
        answer = {"error": str.__str__(error.message), "public": error.public}
    return {**answer, "seconds": time.process_time() - started}
