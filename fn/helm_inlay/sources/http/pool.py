"""Every request to a cluster, a registry or a chart repository goes through a connection pool."""

from __future__ import annotations

import ssl
from collections.abc import Mapping

import urllib3

from helm_inlay.model.data import Data, Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.http.credentials import login_in, user_and_password

CONNECTIONS_PER_SERVER = 16
_SERVERS = 64


class ProxyUrlError(InlayError):
    """A proxy's URL cannot be used. The message does not quote it, as it may hold a password."""


class ConnectionPool:
    """A pool holds the open connections that have the same proxy and TLS. Threads may share it.

    `server_name` is the name that a certificate must have, if that is not the URL's host.
    `proxy_tls` checks an https:// proxy, in place of the system's certificate authorities.
    """

    def __init__(
        self,
        proxy: str,
        tls: ssl.SSLContext | None,
        *,
        server_name: str = "",
        proxy_tls: ssl.SSLContext | None = None,
    ) -> None:
        options: Map = {"maxsize": CONNECTIONS_PER_SERVER, "num_pools": _SERVERS}
        if tls:
            options |= {
                "ssl_context": tls,
                "cert_reqs": tls.verify_mode,
                "server_hostname": server_name or None,
            }
        try:
            self._manager = _new_manager(proxy, proxy_tls, options)
        except ValueError:
            raise ProxyUrlError(
                "the proxy is not an http, https or socks5 URL",
                remedy="fix HTTPS_PROXY or HTTP_PROXY",
            ) from None

    def send(
        self,
        url: str,
        headers: Mapping[str, str],
        body: str = "",
        *,
        stream: bool = False,
        connect_retries: int | None = None,
    ) -> urllib3.BaseHTTPResponse:
        """Send a GET, or a POST if there is a `body`, and follow no redirect.

        With `stream`, the caller reads the reply's body. Failures are urllib3's exceptions.
        """
        # A ProxyManager's own `urlopen` would join repeated headers, such as Impersonate-Group.
        return urllib3.PoolManager.urlopen(
            self._manager,
            "POST" if body else "GET",
            url,
            body=body or None,
            headers=headers,
            redirect=False,
            preload_content=not stream,
            timeout=network.timeout(),
            retries=_retry_policy(connect_retries),
        )

    def send_once(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, silence: float
    ) -> urllib3.BaseHTTPResponse:
        """Send a request without retries, for a caller that has a schedule of its own.

        The caller reads the reply's body. The server may stay silent for `silence` seconds.
        """
        return urllib3.PoolManager.urlopen(
            self._manager,
            method,
            url,
            body=body,
            headers=headers,
            redirect=False,
            preload_content=False,
            timeout=urllib3.Timeout(connect=network.timeout(), read=silence),
            retries=False,
        )

    def silence_unverified_warning(self) -> None:
        """Keep urllib3 from warning of unverified servers. Its own switch affects the process."""
        classes = self._manager.pool_classes_by_scheme
        pool: Data = classes["https"]

        class Accepted(pool.ConnectionCls):  # type: ignore[misc]
            """This connection tells urllib3 that it is verified."""

            def connect(self) -> None:
                super().connect()
                self.is_verified = True

        quiet = type(pool.__name__, (pool,), {"ConnectionCls": Accepted})
        self._manager.pool_classes_by_scheme = {**classes, "https": quiet}


def _new_manager(proxy: str, proxy_tls: ssl.SSLContext | None, options: Map) -> urllib3.PoolManager:
    if not proxy:
        return urllib3.PoolManager(**options)
    url = urllib3.util.parse_url(proxy)
    if url.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        user, password = user_and_password(proxy)
        # With the `h`, the proxy looks the server's name up, as it always does for Go's client.
        return SOCKSProxyManager(
            f"socks5h://{url.netloc}", user or None, password or None, **options
        )
    headers = {"Proxy-Authorization": login} if (login := login_in(proxy)) else None
    return urllib3.ProxyManager(
        f"{url.scheme}://{url.netloc}",
        proxy_headers=headers,
        proxy_ssl_context=proxy_tls,
        **options,
    )


def _retry_policy(connect_retries: int | None) -> urllib3.Retry:
    """Retry a failure that may pass a few times, each time after the server's `Retry-After`."""
    return urllib3.Retry(
        total=network.RETRIES,
        connect=connect_retries,
        read=1,
        other=0,
        redirect=False,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=0.2,
        retry_after_max=int(network.timeout()) + 1,
        raise_on_status=False,
    )
