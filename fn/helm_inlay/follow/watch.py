"""A watch lists a collection of the API server, and then reports each change to it."""

from __future__ import annotations

import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol
from urllib.parse import urlencode

import urllib3

from helm_inlay.follow.client import JSON, ApiError, Client
from helm_inlay.follow.log import as_failure
from helm_inlay.follow.patience import Patience
from helm_inlay.model import limits
from helm_inlay.model.data import Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.kube.paths import collection_path, permission_for

_PAGE_SIZE = 50  # The annotations of an object may have 256 KiB.
# The server ends each watch after about this long. A connection that stays silent for longer is
# dead, although nothing has closed it.
_WATCH_SECONDS = (90, 150)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 10.0
_EXPIRED = 410
_METADATA = f"{JSON};as=PartialObjectMetadata%s;g=meta.k8s.io;v=v1,{JSON}"


class Collection(NamedTuple):
    """A collection is the objects of one resource, in a namespace or in the whole cluster."""

    api_version: str
    base: str
    plural: str
    namespace: str

    @property
    def path(self) -> str:
        return collection_path(self.base, {"name": self.plural}, self.namespace)

    def permission(self, verb: str) -> str:
        return permission_for(verb, self.api_version, {"name": self.plural}, self.namespace)


class Listener(Protocol):
    """A listener is told what a watch sees, on the watch's own thread."""

    def listed(self, collection: Collection, items: Iterator[Map]) -> None:
        """Anything may have changed. The watch is current once this has taken all the items."""

    def changed(self, item: Map, *, is_deleted: bool) -> None: ...

    def failed(self, error: InlayError) -> None:
        """The watch has failed in a new way. It keeps trying."""


class Watch:
    """A watch runs on a thread of its own until it is stopped, whatever fails.

    It reports only metadata. Without a label `selector` it lists no items, so that a large
    collection costs nothing.
    """

    def __init__(
        self, client: Client, find: Callable[[], Collection], listener: Listener, selector: str = ""
    ) -> None:
        self._client, self._find, self._listener, self._selector = client, find, listener, selector
        self._query = {"labelSelector": selector} if selector else {}
        self._stopped = threading.Event()
        self._reply: urllib3.BaseHTTPResponse | None = None
        self._version = ""
        self._failure = ""
        self._patience = Patience()
        self.thread = threading.Thread(target=self._run, daemon=True)

    def stop(self) -> None:
        self._stopped.set()
        if reply := self._reply:
            with suppress(OSError, ValueError, RuntimeError):  # It has just ended by itself.
                reply.shutdown()

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                collection = self._find()
                self._listener.listed(collection, self._items(collection))
                while not self._stopped.is_set() and self._watch(collection):
                    pass
            except Exception as error:
                failure = as_failure(error)
                if failure.message != self._failure and not self._stopped.is_set():
                    self._listener.failed(failure)
                self._failure = failure.message
            is_long_after = time.monotonic() - started > _LONGEST_PAUSE
            pause = _FIRST_PAUSE if is_long_after else min(pause * 2, _LONGEST_PAUSE)
            self._stopped.wait(pause * random.uniform(0.5, 1))

    def _items(self, collection: Collection) -> Iterator[Map]:
        for page in pages(self._client, collection, self._selector):
            self._version = page["metadata"]["resourceVersion"]
            if not self._selector:
                return
            yield from page["items"] or ()

    def _watch(self, collection: Collection) -> bool:
        """Report changes until the server ends the watch. Return whether it can be resumed."""
        seconds, started = random.randint(*_WATCH_SECONDS), time.monotonic()
        query = {**self._query, "watch": "true", "allowWatchBookmarks": "true"}
        query |= {"resourceVersion": self._version, "timeoutSeconds": str(seconds)}
        path, permission = f"{collection.path}?{urlencode(query)}", collection.permission("watch")
        accept, silence = _METADATA % "", seconds + network.timeout()
        try:
            with self._client.open("GET", path, permission, None, accept, silence) as self._reply:
                self._failure = ""
                for line in () if self._stopped.is_set() else _lines(self._reply):
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        self._wait_or_fail(event["object"], permission)
                        return True
                    self._take(event)
                self._patience = Patience()
        except ApiError as error:
            # Proxies cut connections. If the server is really gone, the next list will say so.
            if error.status == _EXPIRED or (self._reply and not error.status):
                return False
            raise
        finally:
            self._reply = None
        # A server that ends a watch early is shutting down, and may come back with other data.
        return time.monotonic() - started >= seconds - 1

    def _wait_or_fail(self, status: Map, permission: str) -> None:
        """A server may accept a watch, and only then say that it should be started again later."""
        code = int(status.get("code", 500))
        if not self._patience.wait(code, str(get(status, ("details", "retryAfterSeconds")))):
            raise ApiError(f"the API server answers HTTP {code} to {permission}", code)

    def _take(self, event: Map) -> None:
        item, self._patience = event["object"], Patience()
        self._version = item["metadata"]["resourceVersion"]
        if event["type"] != "BOOKMARK":
            self._listener.changed(item, is_deleted=event["type"] == "DELETED")


def pages(client: Client, collection: Collection, selector: str) -> Iterator[Map]:
    """Yield each page of a list of metadata. Without a selector, a page has only one item."""
    query = {"labelSelector": selector, "limit": str(_PAGE_SIZE if selector else 1)}
    while True:
        path = f"{collection.path}?{urlencode(query)}"
        page = client.request("GET", path, collection.permission("list"), None, _METADATA % "List")
        yield page
        if not page["metadata"].get("continue"):
            return
        query["continue"] = page["metadata"]["continue"]


def config_maps_in(namespace: str) -> Collection:
    return Collection("v1", "/api/v1", "configmaps", namespace)


def _lines(reply: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """Yield each line as soon as it is whole."""
    rest = b""
    while chunk := reply.read1(16384):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from filter(None, lines)
        if len(rest) > limits.FILE_BYTES:
            raise ValueError
