"""This module reads objects from a cluster. A reply that is not complete is an error."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from urllib.parse import quote, urlencode

import urllib3

from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Data, Map
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.http.pool import CONNECTIONS_PER_SERVER
from helm_inlay.sources.kube.connection import Connection, describe_failure
from helm_inlay.sources.kube.context import find_context
from helm_inlay.sources.kube.paths import (
    api_path,
    collection_path,
    object_path,
    permission_for,
    resource_of,
)

_PAGE_SIZE = 500
_CORE = "/api/v1"


class ClusterApi:
    """This is one cluster's API. It reads each object only once, and several at a time.

    All the runs of a command share it, and so need only one login and one set of connections.
    """

    def __init__(self, context: str, caches: Caches) -> None:
        self.context = context
        self.timeout = network.timeout()
        self._settings = find_context(context, caches)
        self._connection = Connection(self._settings)
        self._connection.log_in()  # A slow login must not count against the first read's time.
        self._threads = ThreadPoolExecutor(CONNECTIONS_PER_SERVER)
        self._requests: dict[object, Future[Data]] = {}
        self._lock = threading.Lock()
        self._outage = ""  # Once the server has failed, this says why, and nothing more is sent.

    def start(self, api_version: str, kind: str, namespace: str, name: str) -> Future[Data]:
        """Start to read an object in the background. Only the discovery of its kind is awaited."""
        base, resource = self._resource(api_version, kind)
        is_namespace_assumed = resource["namespaced"] and not namespace
        namespace = namespace or self._settings.namespace if resource["namespaced"] else ""
        path = object_path(collection_path(base, resource, namespace), kind, name)
        subject = f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
        permission = permission_for("get", api_version, resource, namespace)
        request = self._start_once(path, lambda: self._get(path, subject, permission))
        if not is_namespace_assumed:
            return request
        return self._start_once((path, "assumed"), lambda: _found_or_error(request, namespace))

    def object(self, api_version: str, kind: str, namespace: str, name: str) -> Data:
        return self._wait(self.start(api_version, kind, namespace, name))

    def objects(self, api_version: str, kind: str, namespace: str, selector: str) -> list[Map]:
        """Read all pages of a list. Its members are kept, so `object` need not fetch them again."""
        base, resource = self._resource(api_version, kind)
        namespace = namespace if resource["namespaced"] else ""
        path = collection_path(base, resource, namespace)
        permission = permission_for("list", api_version, resource, namespace)
        found: list[Map] = []
        query = {"limit": str(_PAGE_SIZE), "labelSelector": selector, "continue": ""}
        while True:
            url = f"{path}?{urlencode({k: v for k, v in query.items() if v})}"
            try:
                page = self._wait(
                    self._start_once(
                        url, partial(self._get, url, f"the list of {kind}", permission)
                    )
                )
            except AbsentError as error:
                raise (error.required() if query["continue"] else error) from None
            if not isinstance(page.get("items"), list):
                raise self._error(f"the list of {kind}", "the reply is not a list")
            found += [{"apiVersion": api_version, "kind": kind, **item} for item in page["items"]]
            token = page.get("metadata", {}).get("continue")
            if not token:
                break
            if token == query["continue"]:
                raise self._error(f"the list of {kind}", "the server repeats a page")
            query["continue"] = token
        for item in found:
            metadata = item["metadata"]
            done: Future[Data] = Future()
            done.set_result(item)
            collection = collection_path(base, resource, metadata.get("namespace", ""))
            self._requests.setdefault(f"{collection}/{quote(metadata['name'], safe='')}", done)
        return found

    def identify(self) -> tuple[str, str]:
        """Return the `server` and the `uid` of a `Binding`."""
        authority = b"".join(self._settings.cluster.content("certificate-authority").split())
        digest = hashlib.sha256(self._settings.server.encode() + b" " + authority).hexdigest()
        path = f"{_CORE}/namespaces/kube-system"
        request = partial(self._get, path, "the namespace kube-system", None)
        namespace = self._wait(self._start_once((path, "identity"), request))
        return f"sha256:{digest[:32]}", str(namespace.get("metadata", {}).get("uid", ""))

    def _resource(self, api_version: str, kind: str) -> tuple[str, Map]:
        """Return the path of the kind's API, and the kind's entry in that API's discovery."""
        base = api_path(api_version)
        try:
            resources = self._discover(base, api_version)
        except AbsentError:
            # A wrong address also answers 404, and `optional` would then skip every read.
            try:
                self._discover(_CORE, "v1")
            except AbsentError:
                raise self._error(
                    "the API v1", "HTTP 404, this is no API server; check the server's address"
                ) from None
            raise
        if resource := resource_of(kind, resources):
            return base, resource
        raise AbsentError(f"the context {self.context!r} serves no kind {kind} in {api_version}")

    def _discover(self, base: str, api_version: str) -> list[Map]:
        subject, permission = f"the API {api_version}", f"get on the non-resource URL {base}"
        listing = self._wait(self._start_once(base, lambda: self._get(base, subject, permission)))
        if not isinstance(resources := listing.get("resources"), list):
            raise self._error(subject, "the reply is not a list of resources")
        return resources

    def _start_once(self, key: Data, request: Callable[[], Data]) -> Future[Data]:
        with self._lock:
            if key not in self._requests:
                self._requests[key] = self._threads.submit(request)
            return self._requests[key]

    def _wait(self, request: Future[Data]) -> Data:
        try:
            if not self._outage or request.done():
                return request.result(self.timeout * (network.RETRIES + 2))
        except TimeoutError:
            self._outage = "the reply never ended (timed out)"
        except InlayError as error:  # Each layer that asks gets a copy, to add its context to.
            raise (error.copy() if isinstance(error, AbsentError) else error.required()) from None
        raise self._error("the cluster", self._outage)

    def _get(self, path: str, subject: str, permission: str | None) -> Map:
        """Without a `permission` to ask for, what is refused or absent is an empty map."""
        if self._outage:
            raise self._error(subject, self._outage)
        try:
            reply = self._connection.get(path)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            self._outage = describe_failure(error, bool(self._connection.proxy))
            raise self._error(subject, self._outage) from None
        if permission is None and reply.status in (403, 404):
            return {}
        if reply.status == 404:
            raise AbsentError(
                f"{subject} is not in the context {self.context!r}",
                remedy="create it",
                offer_optional=True,
            )
        if reply.status != 200:
            raise self._error(
                subject, f"HTTP {reply.status}, {self._advice(reply.status, permission or '')}"
            )
        try:
            content = json.loads(reply.data)
        except ValueError:
            content = None
        if not isinstance(content, dict) or content.get("kind") in (None, "Status"):
            raise self._error(subject, "the reply is cut short or is not a Kubernetes object")
        return content

    def _advice(self, status: int, permission: str) -> str:
        if acting_as := self._settings.user.text("as"):
            permission += f" to {acting_as!r}, and let the kubeconfig's user impersonate as it asks"
        advice = {
            401: "the credentials were refused; log in again, or renew them by running kubectl",
            403: f"forbidden; grant {permission}",
            429: "the server is overloaded; try again later",
        }
        return advice.get(status, "check the API server")

    def _error(self, subject: str, problem: str) -> InlayError:
        return InlayError(
            f"cannot read {subject} in the context {self.context!r}: {problem}", public=True
        )


def _found_or_error(request: Future[Data], namespace: str) -> Data:
    """Fail if the object is absent from a namespace that we only assumed.

    It may well be in another one, so `optional` must not skip it.
    """
    if isinstance(error := request.exception(), AbsentError):
        raise InlayError(
            f"{error.reason}",
            remedy=f"neither it nor the release has a namespace, so {namespace!r} was tried: "
            "give `namespace`",
        )
    return request.result()
