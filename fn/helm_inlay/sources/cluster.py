"""GET objects from one cluster: each once, in parallel, and whole or not at all."""

from __future__ import annotations

import json
import logging
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

import urllib3
from kubernetes import client, config

from helm_inlay.model.data import Data, Map
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources import kubeconfig, network

_WORKERS = 16
_PAGE = 500
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Cluster:
    def __init__(self, context: str) -> None:
        self.context = context
        self.timeout = network.timeout()
        self._pool = ThreadPoolExecutor(_WORKERS)
        self._requests: dict[object, Future[Data]] = {}
        self._guard = threading.Lock()
        self._outage = ""
        self._api = self._connect()

    def start(self, api_version: str, kind: str, namespace: str, name: str) -> Future[Data]:
        """Set off the read of one object. A kind's first read waits for its discovery."""
        base, resource = self._resource(api_version, kind)
        if not name or name in (".", "..") or "/" in name:
            raise InlayError(f"{name!r} cannot be the name of a {kind}")
        assumed = resource["namespaced"] and not namespace
        namespace = namespace or self._default_namespace() if resource["namespaced"] else ""
        path = f"{_collection(base, resource, namespace)}/{quote(name, safe='')}"
        subject = f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"
        need = _permission("get", api_version, resource, namespace)
        request = self._once(path, lambda: self._get(path, subject, need))
        if not assumed:
            return request
        return self._once((path, "assumed"), lambda: _found_or_error(request, namespace))

    def object(self, api_version: str, kind: str, namespace: str, name: str) -> Data:
        return self._wait(self.start(api_version, kind, namespace, name))

    def objects(self, api_version: str, kind: str, namespace: str, selector: str) -> list[Map]:
        """A whole list. Its members are not read again."""
        base, resource = self._resource(api_version, kind)
        namespace = namespace if resource["namespaced"] else ""
        path = _collection(base, resource, namespace)
        need = _permission("list", api_version, resource, namespace)
        found: list[Map] = []
        query = {"limit": str(_PAGE), "labelSelector": selector, "continue": ""}
        while True:
            url = f"{path}?{urlencode({k: v for k, v in query.items() if v})}"
            try:
                page = self._wait(
                    self._once(url, partial(self._get, url, f"the list of {kind}", need))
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
            home = _collection(base, resource, metadata.get("namespace", ""))
            self._requests.setdefault(f"{home}/{quote(metadata['name'], safe='')}", done)
        return found

    def _connect(self) -> Data:
        settings = client.Configuration()
        logging.disable(logging.CRITICAL)  # the client logs what a credential plugin prints
        try:
            if self.context in kubeconfig.contexts():
                config.load_kube_config(
                    kubeconfig.paths(), self.context, settings, persist_config=False
                )
            elif self.context == kubeconfig.IN_CLUSTER:
                config.load_incluster_config(settings)
            else:
                known = ", ".join(sorted(kubeconfig.contexts())) or "none"
                raise InlayError(
                    f"the kubeconfig has no context {self.context!r} (it has: {known})", public=True
                )
            settings.connection_pool_maxsize = _WORKERS
            settings.retries = network.retry_policy()
            return client.ApiClient(settings)
        except InlayError:
            raise
        except Exception as error:  # the client has no common error type
            detail = (
                str(error)
                if isinstance(error, config.ConfigException | OSError)
                else type(error).__name__
            )
            raise InlayError(
                f"cannot use the context {self.context!r}: {detail}", public=True
            ) from None

    def _default_namespace(self) -> str:
        if self.context not in kubeconfig.contexts() and _POD_NAMESPACE.exists():
            return _POD_NAMESPACE.read_text().strip()
        return kubeconfig.contexts().get(self.context) or "default"

    def _resource(self, api_version: str, kind: str) -> tuple[str, Map]:
        if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+", api_version):
            raise InlayError(f"{api_version!r} is not an apiVersion such as v1 or apps/v1")
        base = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        need = f"get on the non-resource URL {base}"
        listing = self._wait(
            self._once(base, lambda: self._get(base, f"the API {api_version}", need))
        )
        if not isinstance(listing.get("resources"), list):
            raise self._error(f"the API {api_version}", "the reply is not a list of resources")
        for resource in listing["resources"]:
            if resource["kind"] == kind and "/" not in resource["name"]:
                return base, resource
        raise AbsentError(f"the context {self.context!r} serves no kind {kind} in {api_version}")

    def _once(self, key: Data, request: Callable[[], Data]) -> Future[Data]:
        with self._guard:
            if key not in self._requests:
                self._requests[key] = self._pool.submit(request)
            return self._requests[key]

    def _wait(self, request: Future[Data]) -> Data:
        try:
            if not self._outage or request.done():
                return request.result(self.timeout * (network.RETRIES + 2))
        except TimeoutError:
            self._outage = "the reply never ended (timed out)"
        except InlayError as error:  # many layers may ask, and each adds its own context
            raise (error.copy() if isinstance(error, AbsentError) else error.required()) from None
        raise self._error("the cluster", self._outage)

    def _get(self, path: str, subject: str, need: str) -> Map:
        if self._outage:
            raise self._error(subject, self._outage)
        try:
            request = self._api.param_serialize(
                "GET",
                path,
                header_params={"Accept": "application/json"},
                auth_settings=["BearerToken"],
            )
            reply = self._api.call_api(*request, _request_timeout=(self.timeout, self.timeout))
            body = reply.read()
        except Exception as error:  # urllib3, ssl and the client each have their own
            self._outage = _describe(error)
            raise self._error(subject, self._outage) from None
        if reply.status == 404:
            raise AbsentError(
                f"{subject} is not in the context {self.context!r}",
                remedy="create it",
                offer_optional=True,
            )
        if reply.status != 200:
            advice = {
                401: (
                    "the credentials were refused; "
                    "log in again, or check the kubeconfig's exec plugin"
                ),
                403: f"forbidden; grant {need}",
                429: "the server is overloaded; try again later",
            }
            raise self._error(
                subject, f"HTTP {reply.status}, {advice.get(reply.status, 'check the API server')}"
            )
        try:
            content = json.loads(body)
        except ValueError:
            content = None
        if not isinstance(content, dict) or content.get("kind") in (None, "Status"):
            raise self._error(subject, "the reply is cut short or is not a Kubernetes object")
        return content

    def _error(self, subject: str, problem: str) -> InlayError:
        return InlayError(
            f"cannot read {subject} in the context {self.context!r}: {problem}", public=True
        )


def _found_or_error(request: Future[Data], namespace: str) -> Data:
    """A miss in a namespace that nobody named proves nothing, so `optional` must not skip it."""
    if isinstance(error := request.exception(), AbsentError):
        raise InlayError(
            f"{error.reason}",
            remedy=f"neither it nor the release has a namespace, so {namespace!r} was tried: "
            "give `namespace`",
        )
    return request.result()


def _collection(base: str, resource: Map, namespace: str) -> str:
    if namespace and not re.fullmatch(r"[a-z0-9-]+", namespace):
        raise InlayError(
            f"{namespace!r} is not a namespace", remedy="give the live object its own `namespace`"
        )
    return (
        f"{base}/namespaces/{namespace}/{resource['name']}"
        if namespace
        else f"{base}/{resource['name']}"
    )


def _permission(verb: str, api_version: str, resource: Map, namespace: str) -> str:
    group = api_version.rpartition("/")[0]
    scope = f"in the namespace {namespace}" if namespace else "in a ClusterRole"
    return f'the verb `{verb}` on `{resource["name"]}` (API group "{group}") {scope}'


def _describe(error: Exception) -> str:
    cause = getattr(error, "reason", None) or error
    text = str(cause)
    if "SSL" in text or "CERTIFICATE" in text:
        return f"the TLS handshake failed ({text}); check the kubeconfig's certificates"
    if "timed out" in text:
        return f"timed out; check the connection, or raise {network.TIMEOUT_VARIABLE}"
    if isinstance(cause, urllib3.exceptions.NewConnectionError):
        return f"cannot connect ({text.rpartition(': ')[2]}); check the server's address"
    return f"the connection broke before the reply was whole ({type(cause).__name__})"
