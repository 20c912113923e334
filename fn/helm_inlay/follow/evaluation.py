"""An evaluator works out a ConfigMap's data in a worker process.

Tenants write the annotation and the object. So not only CEL but also JSONPath and YAML could take
long, or fill a cache, and none of them runs in the follower's own process.
"""

from __future__ import annotations

import threading

from helm_inlay.expr.worker import OverrunError, Worker
from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError

# The worker caches what it compiles and writes. It is replaced once that may have this many bytes.
_TEXT_BUDGET = 4 * limits.MIB
_COST_OF_A_PROGRAM = 1000
_COST_OF_A_CALL = 400


class Evaluator:
    """An evaluator gives each ConfigMap `seconds` of processor time. Threads may share it."""

    def __init__(self, seconds: float) -> None:
        self._worker = Worker("helm_inlay.follow.evaluation_process", seconds, forgives=True)
        self._lock = threading.Lock()
        self._seen: set[int] = set()
        self._spent = 0

    def data_for(self, annotation: str, live: Map | None) -> tuple[Map | InlayError, float]:
        """Return the data or why there is none, and the processor time that it took."""
        with self._lock:
            self._spent += _COST_OF_A_CALL
            if hash(annotation) not in self._seen:
                self._seen.add(hash(annotation))
                self._spent += len(annotation) + _COST_OF_A_PROGRAM
            if self._spent > _TEXT_BUDGET:
                self._seen, self._spent = set(), 0
                self.rest()
        try:
            answer = self._worker.call("data_for", annotation, live)
        except OverrunError as error:
            reason = f"the value cannot be worked out: {error.reason}"
            raise OverrunError(reason, remedy="simplify what selects it", public=True) from None
        if "error" in answer:
            return InlayError(answer["error"], public=answer["public"]), answer["seconds"]
        return answer["data"], answer["seconds"]

    def rest(self) -> None:
        self._worker.rest()
