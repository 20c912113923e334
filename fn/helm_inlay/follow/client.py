"""The follower's client of the API server caches no answer, and outlives any credential."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import urllib3

from helm_inlay.follow.patience import Patience
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.http.pool import ConnectionPool
from helm_inlay.sources.kube.connection import Connection, describe_failure
from helm_inlay.sources.kube.context import find_context

JSON = "application/json"
_BODY_TYPES = {"PATCH": "application/merge-patch+json", "POST": JSON}
_SECONDS_BETWEEN_LOGINS = 2


class ApiError(InlayError):
    """A request failed. `status` is 0 if no answer came.

    Tenants may see the message, so it quotes neither the server nor our kubeconfig. `detail` is for
    the log alone. `missing` is the name of the object that the server says is not there.
    """

    def __init__(self, reason: str, status: int = 0, detail: str = "", missing: str = "") -> None:
        super().__init__(reason, public=True)
        self.status, self.detail, self.missing = status, detail, missing


class Client:
    """A client sends requests to one context's API server. Threads may share it."""

    def __init__(self, context: str) -> None:
        self._name = context
        self._lock = threading.Lock()
        self._is_stale = False
        self._connect()

    def request(
        self, method: str, path: str, permission: str, body: Map | None = None, accept: str = JSON
    ) -> Map:
        """`permission` says what RBAC must grant for the request."""
        with self.open(method, path, permission, body, accept, network.timeout()) as reply:
            if not isinstance(content := json.loads(reply.data), dict):
                raise ValueError
            return content

    @contextmanager
    def open(
        self, method: str, path: str, permission: str, body: Map | None, accept: str, silence: float
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """Yield a successful reply. A failure to read or parse it becomes an `ApiError` too.

        If the server asks for it, the request is sent again a few times.
        """
        server, connection, pool, headers = self._log_in()
        headers.update({"Accept": accept, "User-Agent": "helm-inlay"})
        if body:
            headers["Content-Type"] = _BODY_TYPES[method]
        content = json.dumps(body).encode() if body else None
        patience = Patience()
        try:
            while True:
                with pool.send_once(method, server + path, headers, content, silence) as reply:
                    if reply.status in (200, 201):
                        yield reply
                        return
                    self._is_stale |= reply.status == 401
                    refusal = _refusal(reply, permission)
                if not patience.wait(reply.status, reply.headers.get("Retry-After", "")):
                    raise refusal
        except (urllib3.exceptions.HTTPError, OSError) as error:
            self._is_stale |= isinstance(error, urllib3.exceptions.SSLError)
            detail = describe_failure(error, bool(connection.proxy))
            raise ApiError("the API server does not answer", detail=detail) from None
        except (ValueError, RecursionError):
            raise ApiError("the API server's reply is not a Kubernetes object", 200) from None

    def _log_in(self) -> tuple[str, Connection, ConnectionPool, urllib3.HTTPHeaderDict]:
        """After a refusal, read the kubeconfig again and give its exec plugin another chance."""
        try:
            with self._lock:
                if self._is_stale and time.monotonic() > self._connected + _SECONDS_BETWEEN_LOGINS:
                    self._connect()
                server, connection = self._server, self._connection
            return server, connection, *connection.log_in()
        except InlayError as error:
            self._is_stale = True
            raise ApiError("the follower cannot log in", detail=str(error)) from None

    def _connect(self) -> None:
        self._connected = time.monotonic()
        context = find_context(self._name, Caches())
        self._server, self._connection = context.server, Connection(context)
        self._is_stale = False


def _refusal(reply: urllib3.BaseHTTPResponse, permission: str) -> ApiError:
    if reply.status == 403:
        return ApiError(f"HTTP 403, forbidden; grant the follower {permission}", 403)
    try:
        name = get(json.loads(reply.data), ("details", "name"))
    except ValueError:
        name = ""
    missing = name if reply.status == 404 and isinstance(name, str) else ""
    reason = f"the API server answers HTTP {reply.status} to {permission}"
    return ApiError(reason, reply.status, missing=missing)
