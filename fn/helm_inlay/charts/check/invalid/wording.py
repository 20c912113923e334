"""This words the fault that a violation gives."""

from __future__ import annotations

from helm_inlay.charts.check.known_keys import closest
from helm_inlay.charts.render.install import Fault
from helm_inlay.charts.validate.schema import Violation
from helm_inlay.model.data import Data, KeyPath, show_path


def fault_of(kind: Data, violation: Violation, path: KeyPath) -> Fault:
    """`kind` is the object's, and `path` is where the user wrote what causes the violation."""
    is_our_key = violation.rule == "unknown" and path[-1:] == violation.path[-1:]
    meant = closest(str(path[-1]), violation.known) if is_our_key else ""
    # Without list indexes, the reason stays the same when an item moves.
    field = show_path(tuple(step for step in violation.path if isinstance(step, str)))
    subject = f"an item of {field}" if isinstance(violation.path[-1], int) else field
    verb = "refuses or drops" if violation.rule == "unknown" else "refuses"
    reason = f"the API server {verb} this: in the {kind}, {subject} {violation.problem}"
    return Fault("invalid", path, reason, (*path[:-1], meant) if meant else (), is_our_key)
