"""This module turns a context's address, proxy, TLS and credentials into HTTP requests."""

from __future__ import annotations

import ssl
import threading

import urllib3

from helm_inlay.sources.http import network, tls
from helm_inlay.sources.http.pool import ConnectionPool, ProxyUrlError
from helm_inlay.sources.http.proxy import proxy_for
from helm_inlay.sources.kube.context import Context
from helm_inlay.sources.kube.identity import Identity


class Connection:
    """A connection sends requests to one context's API server. Threads may share it."""

    def __init__(self, context: Context) -> None:
        try:
            if urllib3.util.parse_url(context.server).scheme not in ("http", "https"):
                raise ValueError
            self.proxy = context.cluster.text("proxy-url") or proxy_for(context.server)
        except ValueError:
            raise context.cluster.error("its `server` is not an http or https URL") from None
        self._context = context
        self._identity = Identity(context)
        self._lock = threading.Lock()
        self._pools: dict[bytes, ConnectionPool] = {}

    def log_in(self) -> tuple[ConnectionPool, urllib3.HTTPHeaderDict]:
        """Return the pool and headers for a request. A new client certificate needs a new pool."""
        headers, key_pair = self._identity.headers_and_key_pair()
        with self._lock:
            if key_pair not in self._pools:
                self._pools = {key_pair: self._new_pool(key_pair)}
            return self._pools[key_pair], headers

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        pool, headers = self.log_in()
        headers.update({"Accept": "application/json", "User-Agent": "helm-inlay"})
        return pool.send(self._context.server + path, headers)

    def _new_pool(self, key_pair: bytes) -> ConnectionPool:
        context = self._context
        server_tls = _tls_of(context, key_pair) if context.is_secure else None
        server_name = context.cluster.text("tls-server-name") if context.is_secure else ""
        # kubectl checks a proxy against the cluster's certificate authority too.
        proxy_tls = _tls_of(context, b"") if self.proxy.lower().startswith("https:") else None
        try:
            pool = ConnectionPool(
                self.proxy, server_tls, server_name=server_name, proxy_tls=proxy_tls
            )
        except ProxyUrlError:
            raise context.cluster.error(
                "its proxy is not an http, https or socks5 URL",
                "fix `proxy-url`, or else HTTPS_PROXY",
            ) from None
        if context.cluster.flag("insecure-skip-tls-verify"):
            pool.silence_unverified_warning()
        return pool


def _tls_of(context: Context, key_pair: bytes) -> ssl.SSLContext:
    cluster = context.cluster
    authority = cluster.content("certificate-authority")
    is_unverified = cluster.flag("insecure-skip-tls-verify")
    if authority and is_unverified:
        raise cluster.error(
            "it has both a certificate authority and `insecure-skip-tls-verify`", "remove one"
        )
    try:
        settings = tls.new_context(authority, is_unverified=is_unverified)
    except (ssl.SSLError, ValueError):
        raise cluster.error("its certificate authority is not a certificate in PEM") from None
    settings.hostname_checks_common_name = False  # kubectl reads only the alternative names.
    try:
        if key_pair:
            tls.load_key_pair(settings, key_pair)
    except ssl.SSLError:
        raise context.user.error(
            "its client certificate and key are not a pair in PEM without a password"
        ) from None
    return settings


def describe_failure(error: Exception, by_proxy: bool) -> str:
    cause: BaseException = error
    if isinstance(cause, urllib3.exceptions.MaxRetryError):
        cause = cause.reason or cause
    if at_proxy := isinstance(cause, urllib3.exceptions.ProxyError):
        cause = cause.args[-1]
    text = network.without_credentials(str(cause))
    if isinstance(cause, urllib3.exceptions.SSLError | ssl.SSLError):
        return f"the TLS handshake failed ({text}); check the kubeconfig's certificates"
    if "timed out" in text:
        return f"timed out; check the connection, or raise {network.TIMEOUT_VARIABLE}"
    if at_proxy or isinstance(cause, urllib3.exceptions.NewConnectionError):
        addresses = "the proxy and the server's address" if by_proxy else "the server's address"
        return f"cannot connect ({text.rpartition(': ')[2]}); check {addresses}"
    return f"the connection broke before the reply was whole ({type(cause).__name__})"
