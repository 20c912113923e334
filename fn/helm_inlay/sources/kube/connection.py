"""The way to one context's server, which every run and thread of a process shares."""

from __future__ import annotations

import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

import urllib3

from helm_inlay.model.data import Data, Map, to_json
from helm_inlay.sources.http import network, tls
from helm_inlay.sources.http.proxy import proxy_for
from helm_inlay.sources.kube.context import Context
from helm_inlay.sources.kube.identity import Identity

_WORKERS = 16

_guard = threading.Lock()
_connections: dict[str, Connection] = {}


def connect(context: Context) -> Connection:
    """A fleet's many runs then need one login, and no more threads and sockets than one run."""
    try:
        if urllib3.util.parse_url(context.server).scheme not in ("http", "https"):
            raise ValueError
        proxy = proxy_for(context)
    except ValueError:
        raise context.cluster.error("its `server` is not an http or https URL") from None
    sections = [[part.file, part.fields] for part in (context.cluster, context.user)]
    key = to_json([context.name, proxy, sections])
    with _guard:
        if key not in _connections:
            _connections[key] = Connection(context, proxy)
        connection = _connections[key]
    connection.prepare()  # so that a login does not count against the first read's time
    return connection


class Connection:
    def __init__(self, context: Context, proxy: str) -> None:
        self.threads = ThreadPoolExecutor(_WORKERS)
        self.proxy = proxy
        self._context = context
        self._identity = Identity(context)
        self._guard = threading.Lock()
        self._pools: dict[bytes, urllib3.PoolManager] = {}

    def prepare(self) -> tuple[urllib3.PoolManager, urllib3.HTTPHeaderDict]:
        headers, key_pair = self._identity.current()
        with self._guard:
            if key_pair not in self._pools:
                self._pools = {key_pair: self._new_pool(key_pair)}
            return self._pools[key_pair], headers

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        pool, headers = self.prepare()
        headers.update({"Accept": "application/json", "User-Agent": "helm-inlay"})
        # A ProxyManager's own `urlopen` would join the headers of several groups into one.
        return urllib3.PoolManager.urlopen(
            pool,
            "GET",
            self._context.server + path,
            headers=headers,
            redirect=False,
            retries=network.retry_policy(),
            timeout=network.timeout(),
        )

    def _new_pool(self, key_pair: bytes) -> urllib3.PoolManager:
        options: Map = {"maxsize": _WORKERS}
        if self._context.is_secure:
            settings = tls.settings(self._context, key_pair)
            options |= {
                "ssl_context": settings,
                "cert_reqs": settings.verify_mode,
                "server_hostname": self._context.cluster.text("tls-server-name") or None,
            }
        try:
            pool = self._through_proxy(options) if self.proxy else urllib3.PoolManager(**options)
        except ValueError:
            raise self._context.cluster.error(
                "its proxy is not an http, https or socks5 URL",
                "fix `proxy-url`, or else HTTPS_PROXY",
            ) from None
        if self._context.cluster.flag("insecure-skip-tls-verify"):
            _without_warning(pool)
        return pool

    def _through_proxy(self, options: Map) -> urllib3.PoolManager:
        url = urlsplit(self.proxy)
        address = url.netloc.rpartition("@")[2]
        user, password = unquote(url.username or ""), unquote(url.password or "")
        if url.scheme in ("socks5", "socks5h"):
            from urllib3.contrib.socks import SOCKSProxyManager

            # With the `h`, the proxy looks the server's name up, as it always does for kubectl.
            return SOCKSProxyManager(
                f"socks5h://{address}", user or None, password or None, **options
            )
        login = urllib3.make_headers(proxy_basic_auth=f"{user}:{password}") if user else None
        trust: ssl.SSLContext | None = None
        if url.scheme == "https":  # kubectl checks a proxy against the cluster's authority too
            trust = tls.settings(self._context, b"")
        return urllib3.ProxyManager(
            f"{url.scheme}://{address}", proxy_headers=login, proxy_ssl_context=trust, **options
        )


def _without_warning(manager: urllib3.PoolManager) -> None:
    """urllib3 prints one for each unverified server, unless the whole process turns that off."""
    pool: Data = manager.pool_classes_by_scheme["https"]

    class Accepted(pool.ConnectionCls):  # type: ignore[misc]
        def connect(self) -> None:
            super().connect()
            self.is_verified = True

    quiet = type(pool.__name__, (pool,), {"ConnectionCls": Accepted})
    manager.pool_classes_by_scheme = {**manager.pool_classes_by_scheme, "https": quiet}
