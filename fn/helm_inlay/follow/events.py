"""A ConfigMap's failure is reported as one log line and one Event."""

from __future__ import annotations

import hashlib

from helm_inlay.follow.client import ApiError, Client
from helm_inlay.follow.fair_queue import Key
from helm_inlay.follow.log import log_failure, timestamp
from helm_inlay.follow.watch import Collection
from helm_inlay.model.errors import InlayError

_LONGEST_MESSAGE = 1000
_WITHHELD = "the followed value cannot be used; the follower's log says why"


def report(client: Client, key: Key, uid: str, error: InlayError) -> None:
    """Those who may read Events may not be allowed to read the object, so no Event quotes it."""
    namespace, name = key
    log_failure("/".join(key), error)
    message, now = (error.message if error.public else _WITHHELD)[:_LONGEST_MESSAGE], timestamp()
    # Followers that meet the same failure in the same minute choose one name, and make one Event.
    digest = hashlib.sha256(ascii((uid, message, now[:-4])).encode()).hexdigest()
    involved = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": name}
    event = {
        "metadata": {"name": f"{name[:200].rstrip('.-')}.{digest[:16]}"},
        "involvedObject": {**involved, "uid": uid},
        "type": "Warning",
        "reason": "FollowFailed",
        "message": message,
        "source": {"component": "helm-inlay"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    events = Collection("v1", "/api/v1", "events", namespace)
    try:
        client.request("POST", events.path, events.permission("create"), event)
    except ApiError as refusal:
        if refusal.status not in (0, 409):
            log_failure("/".join(key), refusal)
